"""The `features` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from microfacies.cli.flags import DATA_FLAGS, Data, taking
from microfacies.cli.terminal import finish, given

EXAMPLES = (
    "Examples:\n\n"
    "microfacies features sections -o features.csv\n\n"
    "microfacies features sections/TS-12.jpg -o TS-12.csv --plots figures"
)
#: The shared flags that say which pixels are read. The others concern labels and specimens.
_READING = (
    "labels",
    "path_column",
    "kind",
    "bar",
    "jobs",
    "cluster",
    "slices",
    "axis",
    "variable",
    "raw_",
)


@taking([flag for flag in DATA_FLAGS if flag.name.startswith(_READING)])
def features(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.csv", help="The table.")],
    whole_image: Annotated[
        bool, typer.Option("--whole-image", help="Measure scale bars, captions and frames too.")
    ] = False,
    plots: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw what was measured in each image.")
    ] = None,
    **options: Any,
) -> None:
    """Measure the 23 texture features of each image."""
    from microfacies.api.features import feature_table

    table = feature_table(data, output, whole_image=whole_image, plots=plots, **given(options))
    count = len(table.rows)
    where = f"Features of {count:,} image{'s' * (count != 1)}: {output}"
    finish(
        {"notes": table.notes, "failed": table.failed}, where + f"\nPlots: {plots}" * bool(plots)
    )
