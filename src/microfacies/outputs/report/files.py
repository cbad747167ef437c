"""Where the report and the maps go. A user's own files may have the same names."""

from pathlib import Path

from microfacies.results.overwrite_guard import is_free, is_own, own_path
from microfacies.runtime.atomic import remove, sweep

REPORT, MAPS = "report.html", "maps"


def remove_report(folder: Path) -> None:
    for path in folder.glob("report*.html"):
        if is_own(folder, path):
            remove(path)
    sweep(own_path(folder, REPORT))


def takes_maps(folder: Path, data: str | None) -> bool:
    """False where `maps` is a file, or is the data folder."""
    maps = folder / MAPS
    is_data = data is not None and maps.resolve() == Path(data).resolve()
    return (is_free(maps) or maps.is_dir()) and not is_data
