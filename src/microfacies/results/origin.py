"""Which data a folder's decisions were made on. They go by name, and each well has its 1.jpg."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from microfacies.catalog.files import list_data
from microfacies.catalog.specimen import Catalog, Source
from microfacies.errors import MicrofaciesError
from microfacies.results import memory
from microfacies.results.decisions import history
from microfacies.results.store import stored_run
from microfacies.runtime.workstore import digest

_SAMPLES, _SAMPLE_BYTES = 16, 1 << 16


def samples_of(catalog: Catalog) -> dict[str, str]:
    """A mark for each of a few files, by which the data is known again at any place."""
    sources = [source for specimen in catalog.specimens for source in specimen.sources]
    spread = sources[:: -(-len(sources) // _SAMPLES) or 1]
    return {source.name: mark for source in spread if (mark := _mark(source))}


def keep_origin(folder: Path, root: Path | None, kind: str, samples: Mapping[str, str]) -> None:
    """For data that is being labelled, and so has no run to say it."""
    origin = {"data": root and str(root), "kind": kind, "samples": samples}
    memory.revise(folder, "origin", lambda _: origin)


def check_origin(folder: Path, data: object) -> None:
    """Refuse `data` where `folder` holds a review of other data."""
    labelled = memory.recall(folder, "origin")
    standing = {entry.specimen: entry for entry in history(folder)}
    if not (labelled or any(entry.decision or entry.note for entry in standing.values())):
        return
    origins = [origin for origin in (labelled, stored_run(folder)) if origin]
    if origins and not any(_is_same(origin, data) for origin in origins):
        raise MicrofaciesError(
            f"{folder} holds the labels of other data, reviewed from "
            f"{origins[0].get('data') or 'arrays'}. They go by name, so they could land on these "
            "specimens. Give -o another folder."
        )


def _is_same(origin: Mapping[str, Any], data: object) -> bool:
    earlier, samples = origin.get("data"), origin.get("samples")
    if not isinstance(data, str | os.PathLike):
        return earlier is None
    path = Path(os.path.abspath(data))  # noqa: PTH100 - as the catalog names it
    if not path.exists():  # The catalog has the better message.
        return True
    if earlier is None:
        return False
    listing = list_data(path, origin["kind"])
    is_in_place = listing.root.resolve() == Path(earlier).resolve()
    if not samples:  # Results of format 1 tell only the place.
        return is_in_place or not Path(earlier).exists()
    alike = [_mark(s) == samples[s.name] for s in listing.sources if s.name in samples]
    if is_in_place:  # Some of it may have been imaged again.
        return any(alike) or not alike or len(listing.sources) == 1 < len(samples)
    return 2 * sum(alike) > len(alike)


def _mark(source: Source) -> str | None:
    """From the middle of its largest file, since a scan may be gigabytes with air at both ends."""
    files = source.files
    if len(files) > 3:  # Slices, not a header and its voxels.
        files = (sorted(files)[len(files) // 2],)
    try:
        if not files:
            return None
        size, path = max((file.stat().st_size, file) for file in files)
        if not path.is_file():
            return None
        with path.open("rb") as file:
            file.seek(max(size - _SAMPLE_BYTES, 0) // 2)
            return digest(size, file.read(_SAMPLE_BYTES))
    except OSError:
        return None
