"""The `review` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import microfacies
from microfacies.cli.flags import DATA_FLAGS, taking
from microfacies.cli.terminal import given

EXAMPLES = (
    "Examples:\n\n"
    "microfacies review results\n\n"
    "microfacies review unlabelled-sections --specimens folders -o labelling"
)
_DATA = "A results folder or, with -o, specimens to label."
_OUTPUT = "Where the labels and the model of unlabelled DATA go."
_EXAMPLES = "The model's training data, for pictures of the nearest examples."


@taking(DATA_FLAGS)
def review(
    data: Annotated[Path, typer.Argument(metavar="DIR|DATA", help=_DATA)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help=_OUTPUT)
    ] = None,
    examples: Annotated[Path | None, typer.Option(metavar="DIR", help=_EXAMPLES)] = None,
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Stored with each decision (your login).")
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="The port on 127.0.0.1 (8462, or a free one).")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
    **options: Any,
) -> None:
    """Label specimens, or correct a model's answers, in a browser."""
    microfacies.review(
        data, output, examples=examples, reviewer=reviewer, port=port, browser=not no_browser,
        **given(options),
    )  # fmt: skip
