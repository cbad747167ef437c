"""The commands. Each calls the API's verb and prints its summary."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import microfacies
from microfacies.cli import export, features, review
from microfacies.cli.flags import DATA_FLAGS, FIT_FLAGS, RULE_FLAGS, Data, EachFlagOnce, taking
from microfacies.cli.terminal import Bars, finish, given, show
from microfacies.errors import MicrofaciesError
from microfacies.outputs import summary

app = typer.Typer(
    cls=EachFlagOnce,
    help="Classify carbonate rock from thin sections and micro-CT scans.",
    epilog=(
        "Examples:\n\n"
        "microfacies demo\n\n"
        "microfacies train sections -o rock.model\n\n"
        "microfacies predict rock.model new-sections -o results\n\n"
        "Exit status: 0 done; 1 done, but some specimens could not be read; 2 nothing done."
    ),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The results folder.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Do not write report.html.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `train`.")]
_METHODS = "texture, mlp, cnn, cnn-spp, cnn-gap or cnn-spp-gap"


def _version(asked: bool) -> None:
    if asked:
        print(f"microfacies {microfacies.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Only `--version`, which its callback answers."""


@app.command(epilog="Example:\n\nmicrofacies demo my-demo")
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("microfacies-demo"),
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the rocks.")] = 0,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Cores to use (all).")] = None,
) -> None:
    """Make synthetic rocks, train on some, and predict the others."""
    for part in microfacies.demo(folder, seed=seed, jobs=jobs, progress=Bars()):
        rows = part.results.specimen_rows
        right = sum(row["predicted"] == row["label"] for row in rows)
        show([f"Synthetic {part.title}. These figures say nothing about real rock.\n"])
        show(summary.scores(part.model.run))
        show(summary.predictions(rows, part.model.classes))
        show([f"{right} of these {len(rows)} new specimens are right.\n"])
        show([f"The images, the model and results/report.html are in {part.folder}\n"])


@app.command(epilog="Example:\n\nmicrofacies inspect scans --labels plugs.xlsx -o check")
@taking(DATA_FLAGS)
def inspect(data: Data, output: Folder, **options: Any) -> None:
    """Show what was found, what was skipped and what will be analysed."""
    results = microfacies.inspect(data, output, **given(options))
    show(summary.inventory(results.specimen_rows, results.run))
    finish(results.run, f"Tables and contact sheet: {output}")


@app.command(
    epilog=(
        "Examples:\n\n"
        "microfacies train sections -o rock.model\n\n"
        "microfacies train scans --labels plugs.xlsx --target Lithology -o plugs.model"
    )
)
@taking(DATA_FLAGS + FIT_FLAGS)
def train(
    data: Data,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file.")
    ],
    method: Annotated[str, typer.Option(metavar="NAME", help=f"{_METHODS}.")] = "texture",
    embed_examples: Annotated[
        bool,
        typer.Option("--embed-examples", help="Put small pictures of the training rock in it."),
    ] = False,
    **options: Any,
) -> None:
    """Fit a model, and print its score on specimens that it did not see.

    Without --labels, DATA/<class>/<specimen> gives the labels.
    """
    model = microfacies.train(
        data, output, method=method, embed_examples=embed_examples, **given(options)
    )
    show(summary.scores(model.run))
    finish(model.run, f"Model: {output}")


@app.command(
    epilog=(
        "Examples:\n\n"
        "microfacies evaluate sections -o scores\n\n"
        "microfacies evaluate sections --labels labels.csv --group-by well -o scores\n\n"
        "microfacies evaluate other-well --model rock.model -o scores"
    )
)
@taking(DATA_FLAGS + FIT_FLAGS)
def evaluate(
    data: Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="The results folder.")
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"{_METHODS}. Repeat it to compare.")
    ] = None,
    nested: Annotated[
        bool, typer.Option("--nested", help="Train k×(k−1) models, each with a validation fold.")
    ] = False,
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Score this saved model.")
    ] = None,
    ignore_names: Annotated[
        bool,
        typer.Option(
            "--ignore-names", help="With --model: know training specimens by pixels only."
        ),
    ] = False,
    no_report: NoReport = False,
    **options: Any,
) -> None:
    """Cross-validate, or score a saved model on another labelled set."""
    results = microfacies.evaluate(
        data, output, method=method, nested=nested, model=model, ignore_names=ignore_names,
        report=not no_report, **given(options),
    )  # fmt: skip
    show(summary.scores(results.run))
    finish(results.run, f"Results: {output}" if output else "Give -o DIR to keep the results.")


@app.command(
    epilog=(
        "Examples:\n\n"
        "microfacies predict rock.model new-sections -o results\n\n"
        "microfacies predict rock.model new-sections --specimens folders -o results"
    )
)
@taking(DATA_FLAGS + RULE_FLAGS)
def predict(
    model: ModelFile,
    data: Data,
    output: Folder,
    no_report: NoReport = False,
    **options: Any,
) -> None:
    """Classify new specimens, and refer the doubtful ones."""
    results = microfacies.predict(model, data, output, report=not no_report, **given(options))
    show(summary.predictions(results.specimen_rows, results.run["classes"]))
    finish(results.run, f"Results: {output}")


@app.command(epilog="Example:\n\nmicrofacies info rock.model")
def info(model: ModelFile) -> None:
    """Show what a model was trained on, and how it scored."""
    facts = microfacies.info(model)
    show(summary.description(facts))
    show(summary.scores(facts["run"]))
    show(summary.remarks(facts["run"]))


@app.command(epilog="Example:\n\nmicrofacies cache --clear")
def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete all finished work.")] = False,
) -> None:
    """Show where finished work is kept, and how much; or clear it."""
    facts = microfacies.cache(clear=clear, progress=Bars())
    size = f"{facts['bytes'] / 1e6:.0f} MB, of at most {facts['limit'] / 1e9:g} GB"
    show([f"{'Cleared. ' * clear}{facts['folder']} holds {size}."])


app.command(epilog=features.EXAMPLES)(features.features)
app.command(epilog=review.EXAMPLES)(review.review)
app.command(epilog=export.EXAMPLES)(export.export)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A Windows pipe cannot spell every name.
    try:
        app(prog_name="microfacies")
    except MicrofaciesError as error:
        show([f"Error: {error}"], stderr=True)
        sys.exit(2)
