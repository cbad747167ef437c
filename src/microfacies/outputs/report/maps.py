"""A class map for each whole-section scan, as maps/<name>.png."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from microfacies.errors import UnreadableError
from microfacies.outputs.file_names import make_safe_stem
from microfacies.outputs.report.picture_cache import PictureCache
from microfacies.outputs.report.rows import group_views
from microfacies.record import Row
from microfacies.results.gallery import Gallery
from microfacies.results.overwrite_guard import is_free, is_own, write_own
from microfacies.results.results import Results
from microfacies.runtime.writing import remove
from microfacies.views.scans.tiles import is_section

MAPS = "maps"
_LONGEST_NAME = 100


class ClassMap(NamedTuple):
    """A map that has been written, and the rows of its tiles."""

    file_name: str
    tiles: Sequence[Row]


def find_scan_tiles(results: Results, gallery: Gallery) -> list[list[Row]]:
    """The tiles of each whole-section scan."""
    if results.record.kind == "ct":
        return []
    # Only headers that may be a scan's are read. A number's rows do not say which those are.
    share = next((f"share_{name}" for name in results.record.classes), None)
    if share:
        tiled = [row for row in results.select_rows() if row.get(share) is not None]
    else:
        answered = (view for view in results.view_rows if view["predicted"] is not None)
        names = {view["specimen"] for view in answered if view["index"]}
        tiled = [row for row in results.select_rows() if row["specimen"] in names]
    scans = []
    for views in group_views(results, tiled).values():
        by_path = defaultdict(list)
        for view in views:
            by_path[view["path"]].append(view)
        for tiles in by_path.values():
            with suppress(UnreadableError, OSError):
                if is_section(gallery.find_source(tiles[0]), gallery.recipe):
                    scans.append(tiles)
    return scans


def can_write_maps(folder: Path, data: str | None) -> bool:
    """Whether `folder` has room for class maps: its `maps` is neither a file nor the `data`."""
    maps = folder / MAPS
    is_data = data is not None and maps.resolve() == Path(data).resolve()
    return (is_free(maps) or maps.is_dir()) and not is_data


def write_maps(
    scans: Sequence[list[Row]], folder: Path, pictures: PictureCache
) -> dict[str, list[ClassMap]]:
    """Write a map for each of `scans`, in place of an earlier run's. Returns them by specimen."""
    place = folder / MAPS
    earlier = [path for path in place.glob("*.png") if is_own(folder, path)]
    for path in earlier:
        remove(path)
    maps, taken = defaultdict(list), set()
    for tiles, png in zip(
        scans, pictures.runtime.executor.map(pictures.draw_class_map, scans), strict=True
    ):
        if png:
            names = _propose_names(tiles[0]["path"])
            name = next(n for n in names if n.casefold() not in taken and is_free(place / n))
            taken.add(name.casefold())
            with write_own(folder, place / name) as partial:
                partial.write_bytes(png)
            maps[tiles[0]["specimen"]].append(ClassMap(name, tiles))
    if earlier and not maps:
        with suppress(OSError):  # It holds something of the user's.
            place.rmdir()
    return dict(maps)


def _propose_names(path: str) -> Iterator[str]:
    safe = make_safe_stem(path.removesuffix(PurePosixPath(path).suffix), _LONGEST_NAME) or "scan"
    return (f"{safe}-{n}.png" if n > 1 else f"{safe}.png" for n in count(1))
