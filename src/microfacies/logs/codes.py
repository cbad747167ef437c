"""The number that stands for each class in a log."""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from microfacies.catalog.specimen import spelling_key
from microfacies.errors import MicrofaciesError
from microfacies.results.database import begin_writing, select
from microfacies.targets import dunham

#: Delivered logs hold these numbers, so they must never change.
_DUNHAM = {
    **{"mudstone": 1, "wackestone": 2, "packstone": 3, "grainstone": 4},
    **{"floatstone": 5, "rudstone": 6, "boundstone": 7, "crystalline": 8},
}
_OTHERS = range(100, 1000)
#: `class` is JSON, because a folder's name need not be UTF-8.
_TABLES = {"facies_codes": "class TEXT PRIMARY KEY, code INTEGER NOT NULL UNIQUE"}


def assign_codes(
    model: Sequence[str], added: Sequence[str], kept: Mapping[str, int]
) -> dict[str, int]:
    """`kept`, with a code for each class that it lacks, by the class's spelling key.

    A code follows from the name alone, not from a place in a list, so that logs from other folders
    and from retrained models agree. Where two names want one code, the model's class has it.

    >>> assign_codes(["Packstone", "7"], ["W–P", "Oolite"], {})["w–p"]
    23
    """
    codes = dict(kept)
    taken = set(codes.values())
    for names in (model, added):
        for key in sorted(set(map(spelling_key, names)) - codes.keys(), key=_rank_name):
            start = zlib.crc32(key.encode(errors="replace")) % len(_OTHERS)
            wanted = chain(
                _find_natural_code(key), _OTHERS[start:], _OTHERS[:start], count(_OTHERS.stop)
            )
            codes[key] = next(code for code in wanted if code not in taken)
            taken.add(codes[key])
    return codes


def read_codes(folder: Path | None) -> dict[str, int]:
    """The codes that earlier exports from `folder` have used."""
    rows = select(folder, "facies_codes", "SELECT * FROM facies_codes") if folder else ()
    return {json.loads(key): code for key, code in rows}


def keep_codes(folder: Path, model: Sequence[str], added: Sequence[str]) -> dict[str, int]:
    """Like `assign_codes`, but no later class can take a code from one of these."""
    kept = read_codes(folder)
    if (codes := assign_codes(model, added, kept)) == kept:
        return codes
    # A full or read-only folder must still give its log, which carries its own legend.
    with suppress(MicrofaciesError), begin_writing(folder, _TABLES) as db:
        codes = assign_codes(model, added, read_codes(folder))
        rows = ((json.dumps(key), code) for key, code in codes.items())
        db.executemany("INSERT OR IGNORE INTO facies_codes VALUES (?, ?)", rows)
    return codes


def _find_natural_code(key: str) -> list[int]:
    if re.fullmatch(r"[0-9]{1,6}", key):
        return [int(key)]
    if between := dunham.parse_between(key):
        return [10 * _DUNHAM[between[0]] + _DUNHAM[between[1]]]
    return [_DUNHAM[key]] if key in _DUNHAM else []


def _rank_name(key: str) -> tuple[bool, int, str]:
    return not key.isdecimal(), len(key), key
