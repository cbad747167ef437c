"""Where the report and the maps go. A user's own files may have the same names."""

from pathlib import Path

from microfacies.results.overwrite_guard import choose_own_path, is_free, is_own
from microfacies.runtime.atomic import remove, remove_partials

REPORT, MAPS = "report.html", "maps"


def remove_report(folder: Path) -> None:
    """Remove the reports in `folder` that we wrote and nobody has edited."""
    for path in folder.glob("report*.html"):
        if is_own(folder, path):
            remove(path)
    remove_partials(choose_own_path(folder, REPORT))


def can_write_maps(folder: Path, data: str | None) -> bool:
    """Whether `folder` has room for class maps: its `maps` is neither a file nor the `data`."""
    maps = folder / MAPS
    is_data = data is not None and maps.resolve() == Path(data).resolve()
    return (is_free(maps) or maps.is_dir()) and not is_data
