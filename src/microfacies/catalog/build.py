"""The one way from what a user points at to a catalog."""

import math
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from microfacies.catalog.files import Listing, list_data
from microfacies.catalog.rows import catalog_sheet
from microfacies.catalog.sheets.columns import Columns
from microfacies.catalog.sheets.sheet import Sheet, header_key
from microfacies.catalog.sheets.table import read_sheet
from microfacies.catalog.specimen import Catalog, Kind, Source, Specimen, spelling_key
from microfacies.catalog.stems import find_splits
from microfacies.catalog.typos import describe_typos
from microfacies.catalog.unused_files import describe_skipped, fail_unread, group_by_reason
from microfacies.errors import MicrofaciesError, join_names
from microfacies.options import Labels, PathLike
from microfacies.readers.ct.detection import detect_ct, is_preview
from microfacies.readers.ct.scan import NO_HINTS, Hints

Arrays = NDArray[Any] | Sequence[NDArray[Any]]
#: A file or folder; one array; a list of arrays, one a specimen; or arrays by specimen name.
Data = PathLike | Arrays | Mapping[str, Arrays]


@dataclass(frozen=True)
class Layout:
    """What the user says of how the data is laid out."""

    kind: Kind | None = None
    specimens: Literal["files", "folders"] | None = None
    columns: Columns = field(default_factory=Columns)
    #: These two apply wherever a sheet gives nothing.
    pixel_size_um: float | None = None
    hints: Hints = NO_HINTS
    #: The header of the labels that a model learnt from, and whether they are measurements.
    model_target: tuple[str, bool] | None = None


def build_catalog(
    data: Data, labels: Labels | None, layout: Layout, labelled: bool | None
) -> Catalog:
    """List the specimens in `data`.

    With `labelled`, there must be labels, and class folders stand in for a sheet. With None, they
    do so where the folder is laid out that way.
    """
    if layout.pixel_size_um is not None and not 0 < layout.pixel_size_um < math.inf:
        raise MicrofaciesError(f"--pixel-size-um must be above zero, not {layout.pixel_size_um}.")
    if not isinstance(labels, str | os.PathLike) and layout.columns:
        raise MicrofaciesError(
            "--target, --group-by and the column flags name columns of a sheet. "
            "Give the sheet with --labels."
        )
    if isinstance(data, str | os.PathLike):
        catalog = _catalog_files(Path(os.path.abspath(data)), labels, layout, labelled)  # noqa: PTH100
    else:
        catalog = _catalog_arrays(data, labels, layout.kind)
    is_plain = layout.pixel_size_um is None and layout.hints == NO_HINTS
    if is_plain and not any(specimen.label for specimen in catalog.specimens):
        return catalog
    spelling = _choose_spellings([s.label for s in catalog.specimens if s.label])
    specimens = tuple(
        replace(
            specimen,
            label=specimen.label and spelling[spelling_key(specimen.label)],
            sources=tuple(s if is_plain else _apply_defaults(s, layout) for s in specimen.sources),
        )
        for specimen in catalog.specimens
    )
    typos = describe_typos(specimens, catalog.sheet)
    return replace(catalog, specimens=specimens, notes=(*catalog.notes, *typos))


def _choose_spellings(labels: list[str]) -> dict[str, str]:
    """The commonest spelling of each label, among those that differ only in case or spacing."""
    counts = Counter(" ".join(unicodedata.normalize("NFC", label).split()) for label in labels)
    rising = sorted(counts, key=lambda label: (counts[label], label.istitle(), label))
    return {spelling_key(label): label for label in rising}


def _apply_defaults(source: Source, layout: Layout) -> Source:
    own = {f.name: v for f in fields(Hints) if (v := getattr(source.hints, f.name)) is not None}
    return replace(
        source,
        pixel_size_um=source.pixel_size_um or layout.pixel_size_um,
        hints=replace(layout.hints, **own),
    )


def _catalog_files(
    data: Path, labels: Labels | None, layout: Layout, labelled: bool | None
) -> Catalog:
    if not data.exists():
        raise MicrofaciesError(f"There is no file or folder {data}.")
    listing = list_data(data, layout.kind or _detect_kind(data))
    if isinstance(labels, str | os.PathLike):
        sheet = read_sheet(Path(labels), layout.columns.get("path") or "path")
        return _match_sheet(sheet, listing, layout, bool(labelled))
    if labels is not None:
        raise MicrofaciesError("With a folder, `labels` is the path of a CSV, TSV or xlsx sheet.")
    if not listing.sources:
        wanted = "micro-CT scans" if listing.kind == "ct" else "images"
        by_cause = group_by_reason(listing.unread.items())
        causes = "".join(f" {join_names(names, 3)}: {why}" for why, names in by_cause.items())
        raise MicrofaciesError(f"There are no {wanted} under {data}.{causes}")
    return _catalog_folders(listing, layout, labelled)


def _match_sheet(sheet: Sheet, listing: Listing, layout: Layout, labelled: bool) -> Catalog:
    """A model's labels are in the column that it learnt from, if the sheet has it.

    Otherwise they are under `label`, but facies codes there are no measurements of a number.
    """
    columns, is_foreign = layout.columns, False
    name, is_number = layout.model_target or ("label", False)
    if not columns.get("label") and header_key(name) != "label":
        is_foreign = is_number and not sheet.find_column(name)
        if sheet.find_column(name) or (is_foreign and labelled):
            columns = columns | {"label": name}
    catalog = catalog_sheet(sheet, listing, columns, labelled)
    if not (is_foreign and "label" in catalog.headers):
        return catalog
    specimens = (
        replace(each, label=None, facts={**each.facts, "label": each.label or ""})
        for each in catalog.specimens
    )
    return replace(catalog, specimens=tuple(specimens))


def detect_array_kind(array: NDArray[Any]) -> Kind:
    """A 3D array is a plug, unless its last axis is short enough to be a picture's channels."""
    return "ct" if array.ndim == 3 and array.shape[2] > 4 else "thin-section"


def _detect_kind(data: Path) -> Kind:
    evidence = detect_ct(data)
    if evidence == "likely":
        raise MicrofaciesError(
            f"The images under {data} may be the slices of scans or separate photomicrographs. "
            "Say which with --kind ct or --kind thin-section."
        )
    return "ct" if evidence else "thin-section"


def _catalog_folders(listing: Listing, layout: Layout, labelled: bool | None) -> Catalog:
    """`<class>/<specimen>` where `labelled`; otherwise each file, or each folder, by itself."""
    names = [source.name for source in listing.sources]
    inner, splits = ({}, []) if labelled is False else find_splits([*names, *listing.unread])
    if labelled is None:
        tops = {inner.get(name, name).partition("/")[:2] for name in names}
        classes = sum(bool(slash) for _, slash in tops)
        labelled = classes > (0 if splits else max(1, len(tops) / 2))

    def find_class(name: str) -> str | None:
        top, slash, _ = inner.get(name, name).partition("/")
        return top if labelled and slash else None

    pools = listing.kind != "ct" and labelled
    pools = {"files": False, "folders": True, None: pools}[layout.specimens]
    members: defaultdict[str, list[Source]] = defaultdict(list)
    skipped, unread = list(listing.skipped), dict(listing.unread)
    for source in listing.sources:
        name, parts = source.name, source.name.split("/")
        if labelled and find_class(name) is None:
            if is_preview(Path(name)):
                skipped.append((name, "a preview"))
            else:
                unread[name] = "not in a class folder. Move it into one, or out of this folder."
        elif not pools:
            members[name].append(source)
        else:
            depth = 2 + name.count("/") - inner.get(name, name).count("/") if labelled else -1
            members["/".join(parts[:depth]) or listing.root.name].append(source)
    if not members:
        where = f" inside {join_names(splits)}" * bool(splits)
        raise MicrofaciesError(
            f"{listing.root} has no class folders{where}. Put each specimen in a folder named for "
            "its class, or give a sheet of paths and labels with --labels."
            + " If these are not scans, give --kind thin-section."
            * (listing.kind == "ct")
        )
    specimens = [
        Specimen(name, tuple(sources), find_class(sources[0].name), named=name != sources[0].name)
        for name, sources in members.items()
    ]
    failed = fail_unread(unread, listing.kind == "ct")
    specimens += [replace(each, label=find_class(each.name)) for each in failed]
    notes = describe_skipped(skipped)
    if splits and labelled:
        notes.append(
            f"The folders {join_names(splits)} are a split, not classes. The split is not kept: "
            "their specimens are pooled, and any folds are dealt anew. To keep it, train on the "
            "training part alone, and give the test part to `evaluate --model`."
        )
    skipped += [(name, problem.rstrip(".")) for name, problem in unread.items()]
    return Catalog(listing.root, listing.kind, tuple(specimens), tuple(skipped), tuple(notes))


def _catalog_arrays(
    data: Arrays | Mapping[str, Arrays], labels: Labels | None, kind: Kind | None
) -> Catalog:
    if isinstance(data, Mapping):
        named = {str(name): arrays for name, arrays in data.items()}
    else:
        named = {
            f"array {number}": array for number, array in enumerate(_list_arrays(data), start=1)
        }
    if isinstance(labels, str | os.PathLike):
        raise MicrofaciesError("With arrays, `labels` is a list or a dict of labels, not a sheet.")
    if isinstance(labels, Mapping):
        by_name = {str(name): label for name, label in labels.items()}
        given = [by_name.get(name) for name in named]
    else:
        given = [None] * len(named) if labels is None else list(labels)
    if not named or len(given) != len(named):
        raise MicrofaciesError(f"There are {len(named)} specimens and {len(given)} labels.")

    specimens = []
    for (name, content), label in zip(named.items(), given, strict=True):
        arrays = _list_arrays(content)
        if not arrays or not all(isinstance(array, np.ndarray) for array in arrays):
            raise MicrofaciesError(f'"{name}" is not a NumPy array or a list of them.')
        kind = kind or detect_array_kind(arrays[0])
        text = None if label is None or label != label else str(label).strip() or None
        sources = tuple(Source(name, array) for array in arrays)
        specimens.append(Specimen(name, sources, text, named=isinstance(data, Mapping)))
    return Catalog(None, kind or "thin-section", tuple(specimens))


def _list_arrays(arrays: Arrays) -> list[NDArray[Any]]:
    """The images or volumes given. One array is one of them, unless it has four axes."""
    return [arrays] if isinstance(arrays, np.ndarray) and arrays.ndim < 4 else list(arrays)
