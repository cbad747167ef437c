"""From a verb's options to what the layers below take: a runtime, a layout and a recipe."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from microfacies.catalog.build import Layout
from microfacies.catalog.sheets.columns import Columns
from microfacies.catalog.specimen import Kind
from microfacies.errors import MicrofaciesError
from microfacies.options import OPTIONS, DataOptions
from microfacies.readers.ct.scan import Hints, parse_shape
from microfacies.runtime.resources import Runtime, open_runtime
from microfacies.views.view import Recipe


def make_runtime(options: DataOptions) -> AbstractContextManager[Runtime]:
    return open_runtime(options.get("jobs"), options.get("progress"), options.get("cluster"))


def make_layout(options: DataOptions, kind: Kind | None = None) -> Layout:
    """How to understand the data. `kind` is the model's, where there is a model."""
    if kind and options.get("kind") not in (None, kind):
        raise MicrofaciesError(f"The model is for {kind} images, not {options['kind']}.")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    columns = Columns(**{o.role: given[n] for n, o in OPTIONS.items() if o.role and n in given})
    hints = {name: given.get(name) for name in vars(Hints())}
    hints["raw_shape"] = parse_shape(shape) if (shape := options.get("raw_shape")) else None
    kind, size = kind or options.get("kind"), options.get("pixel_size_um")
    return Layout(kind, options.get("specimens"), columns, size, Hints(**hints))


def make_recipe(options: DataOptions, usual: Recipe) -> Recipe:
    """`usual`, with any slice count and axis that are given, as those follow the data at hand."""
    slices = int(options.get("slices") or usual.slices)
    return replace(usual, slices=slices, axis=options.get("axis") or usual.axis)
