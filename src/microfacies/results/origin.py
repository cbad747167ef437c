"""Which data a folder's decisions were made on. Other data would push it out of the results."""

import os
from collections.abc import Mapping
from pathlib import Path

from microfacies.catalog.files import list_data
from microfacies.catalog.marks import hash_source
from microfacies.catalog.specimen import Catalog
from microfacies.errors import MicrofaciesError
from microfacies.record import Run
from microfacies.results import memory
from microfacies.results.decisions import Decisions
from microfacies.results.history import read_history
from microfacies.results.store import read_run

_SAMPLES = 16


def sample_files(catalog: Catalog) -> dict[str, str]:
    """A mark for each of a few files, by which the data is known again at any place."""
    sources = [source for specimen in catalog.specimens for source in specimen.sources]
    spread = sources[:: -(-len(sources) // _SAMPLES) or 1]
    return {
        source.name: mark for source in spread if source.files and (mark := hash_source(source))
    }


def keep_origin(folder: Path, root: Path | None, kind: str, samples: Mapping[str, str]) -> None:
    """For data that is being labelled, and so has no run to say it."""
    origin = {"data": root and str(root), "kind": kind, "samples": samples}
    memory.revise(folder, "origin", lambda _: origin)


def check_origin(folder: Path, data: object) -> None:
    """Refuse `data` where `folder` holds a review of other data."""
    labelled = memory.recall(folder, "origin")
    if not (labelled or Decisions(read_history(folder)).live):
        return
    origins = [origin for origin in (labelled and Run(**labelled), read_run(folder)) if origin]
    if origins and not any(_is_same(origin, data) for origin in origins):
        raise MicrofaciesError(
            f"{folder} holds the labels of other data, reviewed from "
            f"{origins[0].data or 'arrays'}. Give -o another folder."
        )


def _is_same(origin: Run, data: object) -> bool:
    earlier, samples = origin.data, origin.samples
    if not isinstance(data, str | os.PathLike):
        return earlier is None
    path = Path(os.path.abspath(data))  # noqa: PTH100 - as the catalog names it
    if not path.exists():  # The catalog has the better message.
        return True
    if earlier is None:
        return False
    listing = list_data(path, origin.kind)
    is_in_place = listing.root.resolve() == Path(earlier).resolve()
    if not samples:  # Only the place is known.
        return is_in_place or not Path(earlier).exists()
    alike = [hash_source(s) == samples[s.name] for s in listing.sources if s.name in samples]
    if is_in_place:  # Some of it may have been imaged again.
        return any(alike) or not alike or len(listing.sources) == 1 < len(samples)
    if 2 * sum(alike) > len(alike):
        return True
    return 2 * len(set(samples.values()) & set(map(hash_source, listing.sources))) > len(samples)
