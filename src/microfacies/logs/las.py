"""One well's log as a LAS 2.0 file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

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


@dataclass(frozen=True)
class _Curve:
    mnemonic: str
    description: str
    format: str
    value: Callable[[Verdict], float | None]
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
    las.well["WELL"].value = ascii_text(str(well.name))
    las.append_curve("DEPT", depths, unit=unit, descr="Depth")
    curves = _curves(log)
    for curve in curves:
        values = np.array([*(curve.value(found) for _, found in well.intervals), None], float)
        description = ascii_text(curve.description)
        las.append_curve(curve.mnemonic, values[places], unit=curve.unit, descr=description)
    counts = {cover.depth: len(found.specimens) for cover, found in well.intervals}
    taken = np.array([counts.get(depth) for depth, _ in rows], float)
    las.append_curve("SPECIMENS", taken, descr="Number of specimens taken at this very depth")

    digest = log.run.model_sha256
    parameters = [
        ("PROG", "", f"microfacies {__version__}", "Written by"),
        ("THICK", unit, well.thickness, "Thickness that one specimen covers"),
        *([("MODEL", "", f"sha256 {digest}", "Model")] if digest else []),
        *((f"FACIES_{code}", "", code, ascii_text(name)) for name, code in log.legend.items()),
    ]
    for parameter in parameters:
        las.params.append(lasio.HeaderItem(*parameter))
    las.other = "\n".join(
        ascii_text(f"Null at {cover.depth} {unit}, {DISAGREE} - {', '.join(found.specimens)}")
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


def ascii_text(text: str) -> str:
    r"""`text` as one line that a header can hold. Other scripts are written as escapes.

    >>> print(ascii_text("Grès:\nfin"), ascii_text("井"))
    Gres; fin \u4e95
    """
    letters = unicodedata.normalize("NFKD", " ".join(text.split())).translate(_PLAINER)
    plain = "".join(c for c in letters if c.isprintable() and not unicodedata.combining(c))
    return plain.encode("ascii", "backslashreplace").decode()[:_LONGEST_TEXT]


def _curves(log: Log) -> list[_Curve]:
    sources = ", ".join(f"{at} {name}" for at, name in enumerate(SOURCES, start=1))
    provenance = [
        _Curve("REVIEWED", "1 where a person has reviewed it", "%.0f", lambda v: v.reviewed),
        _Curve(
            "SOURCE",
            f"Who gave the answer ({sources})",
            "%.0f",
            lambda v: SOURCES.index(v.source) + 1 if v.source else None,
        ),
    ]
    if log.quantity:
        return _number_curves(log.quantity) + provenance
    stems = {name: _mnemonic(name) for name in log.run.classes}
    uses = Counter(stems.values())
    if any(not stem or uses[stem] > 1 for stem in stems.values()):
        stems = {name: str(log.legend[name]) for name in stems}
    return [
        _Curve(
            "FACIES",
            "Facies code, see the parameters for the legend",
            "%.0f",
            lambda v: log.legend[v.answer] if isinstance(v.answer, str) else None,
        ),
        _Curve("CONF", "Model's confidence, if it gave this code", "%.4f", lambda v: v.confidence),
        *provenance,
        *(
            _Curve(f"P_{stem}", f"Model's probability of {name}", "%.4f", _figure(f"p_{name}"))
            for name, stem in stems.items()
        ),
    ]


def _number_curves(quantity: str) -> list[_Curve]:
    name, unit = quantity, ""
    if bracketed := re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]{1,12})[)\]]", quantity):
        name, unit = bracketed[1], re.sub(r"[ .;]", "", ascii_text(bracketed[2]))
    stem = _mnemonic(name)
    if stem in ("", "DEPT", "REVIEWED", "SOURCE", "SPECIMENS"):
        stem = "VALUE"
    return [
        _Curve(
            stem,
            f"{quantity}, as measured or else as predicted",
            "%.10g",
            lambda v: v.answer if isinstance(v.answer, float) else None,
            unit,
        ),
        _Curve(f"{stem}_PRED", "Model's prediction", "%.6g", _figure("predicted"), unit),
        _Curve(f"{stem}_LO", "Lower end of its 90% interval", "%.6g", _figure("lower"), unit),
        _Curve(f"{stem}_HI", "Upper end of its 90% interval", "%.6g", _figure("upper"), unit),
    ]


def _figure(name: str) -> Callable[[Verdict], float | None]:
    return lambda found: found.figures.get(name)


def _mnemonic(name: str) -> str:
    letters = re.sub(r"\\(x..|u.{4}|U.{8})", " ", ascii_text(name)).upper()
    return "_".join(re.findall(r"[A-Z0-9]+", letters))[:_LONGEST_MNEMONIC].strip("_")
