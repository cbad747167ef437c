"""The one place that decides how large a source's pixels are."""

from dataclasses import replace
from typing import NamedTuple

from microfacies.catalog.specimen import Source
from microfacies.readers.units import VoxelSize

BAR, OTHER_BAR = "scale bar", "scale bar of another field"


class Scale(NamedTuple):
    """The width of one of a source's own pixels, and how that is known."""

    um: float
    #: In words for the user: "given", `BAR`, `OTHER_BAR`, or the header that states it.
    origin: str


def decide_scale(source: Source, stated: VoxelSize | None) -> Scale | None:
    """The size that the user gave, else the one `stated` in the file, else a scale bar's.

    With none of them the scale is unknown. It is never guessed.
    """
    own = Scale(source.pixel_size_um, source.pixel_size_source) if source.pixel_size_um else None
    if stated and (own is None or own.origin in (BAR, OTHER_BAR)):
        return Scale(stated.um, stated.source)
    return own


def attach_scale(source: Source, scale: Scale | None) -> Source:
    """`source`, carrying to `decide_scale` any `scale` that was measured from a bar."""
    if scale is None:
        return source
    return replace(source, pixel_size_um=scale.um, pixel_size_source=scale.origin)
