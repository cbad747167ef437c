"""The commands. Each calls the API's verb and prints its summary."""

import io
import sys
from collections.abc import Callable, Container
from pathlib import Path
from typing import Annotated, Any, Unpack

import click

import microfacies
from microfacies import options as table
from microfacies.cli.flags import PATH, Command
from microfacies.cli.terminal import finish, show
from microfacies.errors import MicrofaciesError
from microfacies.outputs import summary


def _format_examples(*examples: str) -> str:
    """Click keeps the lines of a paragraph that starts with a backspace."""
    return "\b\nExamples:" + "".join(f"\n  microfacies {example}" for example in examples)


def _command(*examples: str, without: Container[str] = ()) -> Callable[[Any], None]:
    """Add a command, with `examples` under its help, and flags for its options but `without`."""
    return lambda run: app.add_command(Command(run, _format_examples(*examples), without))


def _take_path(name: str, metavar: str, required: bool = True) -> click.Argument:
    return click.Argument([name], required, metavar=metavar, type=PATH)


def _take_output(metavar: str, text: str, **how: Any) -> click.Option:
    usual: dict[str, Any] = {"metavar": metavar, "help": text, "required": True, "type": PATH}
    return click.Option(["--output", "-o"], **usual | how)


@click.group(
    epilog=_format_examples(
        "demo", "train sections -o rock.model", "predict rock.model new-sections -o results"
    )
    + "\n\nExit status: 0 done; 1 done, but some specimens could not be read; 2 nothing done.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(microfacies.__version__, message="microfacies %(version)s")
def app() -> None:
    """Classify carbonate rock from thin sections and micro-CT scans.

    DATA is a file, or a folder of specimens. MODEL is a file from `train`.
    """


Data = Annotated[Path, _take_path("data", "DATA")]
Folder = Annotated[Path, _take_output("DIR", "The results folder.")]
ModelFile = Annotated[Path, _take_path("model", "MODEL")]
_LOGS = "A .las, .csv, .xlsx, .png or .pdf file, or a folder for all five. Repeat it for several."
_LABELLED = "Where the labels and the model of unlabelled DATA go."
#: These concern labels and specimens, where `features` only reads pixels.
_OF_SPECIMENS = {n for n, option in table.OPTIONS.items() if option.role not in (None, "path")}


@_command("demo my-demo")
def demo(
    folder: Annotated[Path, _take_path("folder", "[DIR]", required=False)] = Path(
        "microfacies-demo"
    ),
    **options: Unpack[table.DemoOptions],
) -> None:
    """Make synthetic rocks, train on some, and predict the others."""
    for part in microfacies.demo(folder, **options):
        rows = part.results.specimen_rows
        right = sum(row["predicted"] == part.truth[row["specimen"]] for row in rows)
        show([f"Synthetic {part.title}. These figures say nothing about real rock.\n"])
        show(summary.format_scores(part.model.record))
        show(summary.format_predictions(rows, part.model.classes))
        show([f"{right} of these {len(rows)} new specimens are right.\n"])
        show([f"The images, the model and results/report.html are in {part.folder}\n"])


@_command("inspect scans --labels plugs.xlsx -o check")
def inspect(data: Data, output: Folder, **options: Unpack[table.DataOptions]) -> None:
    """Show what was found, what was skipped and what will be analysed."""
    results = microfacies.inspect(data, output, **options)
    show(summary.format_inventory(results.specimen_rows, results.record))
    finish(results.record, f"Tables and contact sheet: {output}")


@_command(
    "train sections -o rock.model",
    "train scans --labels plugs.xlsx --target Lithology -o plugs.model",
)
def train(
    data: Data,
    output: Annotated[Path, _take_output("MODEL", "The model file.")],
    **options: Unpack[table.TrainOptions],
) -> None:
    """Fit a model, and print its score on specimens that it did not see.

    Without --labels, DATA/<class>/<specimen> gives the labels.
    """
    model = microfacies.train(data, output, **options)
    show(summary.format_scores(model.record))
    finish(model.record, f"Model: {output}")


@_command(
    "evaluate sections -o scores",
    "evaluate sections --labels labels.csv --group-by well -o scores",
    "evaluate sections --method texture --method mlp -o scores",
    "evaluate other-well --model rock.model -o scores",
)
def evaluate(
    data: Data,
    output: Annotated[
        Path | None, _take_output("DIR", "The results folder.", required=False)
    ] = None,
    **options: Unpack[table.EvaluateOptions],
) -> None:
    """Cross-validate, or score a saved model on another labelled set."""
    results = microfacies.evaluate(data, output, **options)
    show(summary.format_scores(results.record))
    finish(results.record, f"Results: {output}" if output else "Give -o DIR to keep the results.")


@_command(
    "predict rock.model new-sections -o results",
    "predict rock.model new-sections --specimens folders -o results",
)
def predict(
    model: ModelFile, data: Data, output: Folder, **options: Unpack[table.PredictOptions]
) -> None:
    """Classify new specimens, and refer the doubtful ones."""
    results = microfacies.predict(model, data, output, **options)
    show(summary.format_predictions(results.specimen_rows, results.record.classes))
    finish(results.record, f"Results: {output}")


@_command("info rock.model")
def info(model: ModelFile) -> None:
    """Show what a model was trained on, and how it scored."""
    loaded = microfacies.load_model(model)
    show(summary.format_facts(loaded.word_facts()))
    show(summary.format_scores(loaded.record))
    show(summary.format_notes(loaded.record))


@_command("cache --clear")
def cache(**options: Unpack[table.CacheOptions]) -> None:
    """Show where finished work is kept, and how much; or clear it."""
    facts = microfacies.cache(**options)
    size = f"{facts['bytes'] / 1e6:.0f} MB, of at most {facts['limit'] / 1e9:g} GB"
    show([f"{'Cleared. ' * ('clear' in options)}{facts['folder']} holds {size}."])


@_command(
    "features sections -o features.csv",
    "features sections/TS-12.jpg -o TS-12.csv --plots figures",
    without={"specimens", "pixel_size_um", *_OF_SPECIMENS},
)
def features(
    data: Data,
    output: Annotated[Path, _take_output("FILE.csv", "The table.")],
    **options: Unpack[table.FeatureOptions],
) -> None:
    """Measure the 23 texture features of each image."""
    from microfacies.api.features import tabulate_features

    (run, rows), plots = tabulate_features(data, output, **options), options.get("plots")
    where = f"Features of {len(rows):,} image{'s' * (len(rows) != 1)}: {output}"
    finish(run, where + f"\nPlots: {plots}" * bool(plots))


@_command("review results", "review unlabelled-sections --specimens folders -o labelling")
def review(
    data: Annotated[Path, _take_path("data", "DIR|DATA")],
    output: Annotated[Path | None, _take_output("DIR", _LABELLED, required=False)] = None,
    **options: Unpack[table.ReviewOptions],
) -> None:
    """Label specimens, or correct a model's answers, in a browser.

    Give a results folder or, with -o, specimens to label.
    """
    microfacies.review(data, output, **options)


@_command(
    "export results -o log.las",
    "export results -o log.las -o log.pdf --well A-1 --depth-unit ft",
    "export results -o delivery/",
)
def export(
    folder: Annotated[Path, _take_path("folder", "DIR")],
    output: Annotated[list[str], _take_output("FILE", _LOGS, type=str, multiple=True)],
    **options: Unpack[table.ExportOptions],
) -> None:
    """Write a results folder as a log by depth: LAS, tables or a plot.

    A review decision wins over the sheet's label, which wins over the model.
    """
    from microfacies.api.export import export_log

    log, files, notes = export_log(folder, output, options)
    show(summary.format_log(log))
    show(notes, stderr=True)
    show(f"Log: {file}" for file in files)
    if log.unplaced:
        sys.exit(1)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A Windows pipe cannot spell every name.
    try:
        app(prog_name="microfacies")
    except MicrofaciesError as error:
        show([f"Error: {error}"], stderr=True)
        sys.exit(2)
    except OSError as error:  # Such as a full disk under a library's temporary files, or a pipe.
        show([f"Error: {error}. Check the disk's free space, and its permissions."], stderr=True)
        sys.exit(2)
