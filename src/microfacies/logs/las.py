"""One well's log as a LAS 2.0 file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from microfacies.logs.intervals import DECIMALS, sample_intervals
from microfacies.logs.log import DISAGREE, Log, WellLog
from microfacies.results.answers import SOURCES, Verdict
from microfacies.version import __version__

NULL = -999.25
#: Letters that have no form without their accent, and the colon that ends a header's value.
_PLAINER = str.maketrans(
    dict(zip("øØłŁđĐðÐ\u0131μ×–—−\u2018\u2019“”:", "oOlLdDdDiux---''\"\";", strict=True))
    | {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ß": "ss", "þ": "th", "Þ": "Th"}
)
_LONGEST_TEXT, _LONGEST_MNEMONIC = 160, 20


class _Curve(NamedTuple):
    mnemonic: str
    description: str
    #: One for each of the well's intervals.
    values: Sequence[object]
    format: str = "%.0f"
    unit: str = ""


def write_las(log: Log, well: WellLog, path: Path) -> None:
    import lasio

    rows = list(sample_intervals([cover for cover, _ in well.intervals]))
    depths = np.array([depth for depth, _ in rows])
    # The last place of each curve's values is the null.
    places = [len(well.intervals) if at is None else at for _, at in rows]
    unit = str(well.unit).upper()
    las = lasio.LASFile()
    if "DLM" in las.version:
        del las.version["DLM"]  # It belongs to LAS 3.
    las.well["NULL"].value = NULL
    las.well["WELL"].value = to_ascii(str(well.name))
    las.append_curve("DEPT", depths, unit=unit, descr="Depth")
    curves = _list_curves(log, [found for _, found in well.intervals])
    for curve in curves:
        values = np.array([*curve.values, None], float)[places]
        las.append_curve(curve.mnemonic, values, curve.unit, to_ascii(curve.description))
    counts = {cover.depth: len(found.specimens) for cover, found in well.intervals}
    taken = np.array([counts.get(depth) for depth, _ in rows], float)
    las.append_curve("SPECIMENS", taken, descr="Number of specimens taken at this very depth")

    digest = log.run.model_sha256
    parameters = [
        ("PROG", "", f"microfacies {__version__}", "Written by"),
        ("THICK", unit, well.thickness, "Thickness that one specimen covers"),
        *([("MODEL", "", f"sha256 {digest}", "Model")] if digest else []),
        *((f"FACIES_{code}", "", code, to_ascii(name)) for name, code in log.legend.items()),
    ]
    for parameter in parameters:
        las.params.append(lasio.HeaderItem(*parameter))
    las.other = "\n".join(
        to_ascii(f"Null at {cover.depth} {unit}, {DISAGREE} - {', '.join(found.specimens)}")
        for cover, found in well.intervals
        if found.reason == DISAGREE
    )

    decimals = next(n for n in range(3, DECIMALS + 2) if all(round(d, n) == d for d, _ in rows))
    formats = [f"%.{decimals}f", *(curve.format for curve in curves), "%.0f"]
    with path.open("w", encoding="ascii", newline="\r\n") as file:
        las.write(
            file,
            version=2,
            wrap=False,
            STRT=formats[0] % depths[0],
            STOP=formats[0] % depths[-1],
            STEP="0",
            column_fmt=dict(enumerate(formats)),
            len_numeric_field=12,
        )


def to_ascii(text: str) -> str:
    r"""`text` as one line that a header can hold. Other scripts are written as escapes.

    >>> print(to_ascii("Grès:\nfin"), to_ascii("井"))
    Gres; fin \u4e95
    """
    letters = unicodedata.normalize("NFKD", " ".join(text.split())).translate(_PLAINER)
    plain = "".join(c for c in letters if c.isprintable() and not unicodedata.combining(c))
    return plain.encode("ascii", "backslashreplace").decode()[:_LONGEST_TEXT]


def _list_curves(log: Log, found: Sequence[Verdict]) -> list[_Curve]:
    """The curves between the depth and the count of specimens, for a well's answers."""
    legend = ", ".join(f"{at} {name}" for at, name in enumerate(SOURCES, start=1))
    sources = [SOURCES.index(each.source) + 1 if each.source else None for each in found]
    provenance = [
        _Curve("REVIEWED", "1 where a person has reviewed it", [each.reviewed for each in found]),
        _Curve("SOURCE", f"Who gave the answer ({legend})", sources),
    ]
    figures = {name: [each.figures.get(name) for each in found] for name in log.figures}
    if log.quantity:
        stem, unit = _split_quantity(log.quantity)
        answers = [each.answer if isinstance(each.answer, float) else None for each in found]
        meaning = f"{log.quantity}, as measured or else as predicted"
        return [
            _Curve(stem, meaning, answers, "%.10g", unit),
            _Curve(f"{stem}_PRED", "Model's prediction", figures["predicted"], "%.6g", unit),
            _Curve(f"{stem}_LO", "Lower end of its 90% interval", figures["lower"], "%.6g", unit),
            _Curve(f"{stem}_HI", "Upper end of its 90% interval", figures["upper"], "%.6g", unit),
            *provenance,
        ]
    stems = {name: _abbreviate(name) for name in log.run.classes}
    uses = Counter(stems.values())
    if any(not stem or uses[stem] > 1 for stem in stems.values()):
        stems = {name: str(log.legend[name]) for name in stems}
    codes = [log.legend[each.answer] if isinstance(each.answer, str) else None for each in found]
    confidences = [each.confidence for each in found]
    return [
        _Curve("FACIES", "Facies code, see the parameters for the legend", codes),
        _Curve("CONF", "Model's confidence, if it gave this code", confidences, "%.4f"),
        *provenance,
        *(
            _Curve(f"P_{stem}", f"Model's probability of {name}", figures[f"p_{name}"], "%.4f")
            for name, stem in stems.items()
        ),
    ]


def _split_quantity(quantity: str) -> tuple[str, str]:
    """The mnemonic and the unit of a quantity such as "Porosity (%)"."""
    name, unit = quantity, ""
    if bracketed := re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]{1,12})[)\]]", quantity):
        name, unit = bracketed[1], re.sub(r"[ .;]", "", to_ascii(bracketed[2]))
    stem = _abbreviate(name)
    return "VALUE" if stem in ("", "DEPT", "REVIEWED", "SOURCE", "SPECIMENS") else stem, unit


def _abbreviate(name: str) -> str:
    letters = re.sub(r"\\(x..|u.{4}|U.{8})", " ", to_ascii(name)).upper()
    return "_".join(re.findall(r"[A-Z0-9]+", letters))[:_LONGEST_MNEMONIC].strip("_")
