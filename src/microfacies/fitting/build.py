"""From the final fit to a model, with what it keeps of its training set."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from microfacies.catalog.sheets.sheet import parse_number
from microfacies.embedding.groups import Identity
from microfacies.fitting.fitted import Fitted
from microfacies.fitting.folds import Split
from microfacies.fitting.model import Model
from microfacies.fitting.novelty import ExampleView, name_example
from microfacies.fitting.study import Study
from microfacies.fitting.trials import Trial
from microfacies.runtime.resources import Runtime
from microfacies.views.jpeg import encode_jpeg
from microfacies.views.reading import read_thumbnail

_SIDE = 256


def build_model(
    method: str,
    study: Study,
    fitted: Fitted,
    split: Split,
    trials: Sequence[Trial],
    run: Mapping[str, Any],
) -> Model:
    """Make a model, dated today, of the final fit on `split`, which `trials` have scored."""
    items = [study.items[at] for at in (*split.training, *split.validation)]
    sizes = [view.pixel_size_um for item in items for view in item.views if view.pixel_size_um]
    tested = [] if study.target.names else [answer for t in trials for _, answer in t.tested]
    return Model(
        method,
        study.recipe,
        fitted,
        [Identity.of(item).thin() for item in items],
        run,
        date=datetime.date.today(),
        objectives=sorted({s.objective for i in items for s in i.specimen.sources if s.objective}),
        pixel_sizes_um=(min(sizes), max(sizes)) if sizes else None,
        estimates=[(parse_number(each.label) or 0, each.columns["predicted"]) for each in tested],
    )


def add_pictures(model: Model, study: Study, runtime: Runtime) -> Model:
    """Give a model a small picture of each of its examples, for a user who passes them on."""
    sources = {s.name: s for item in study.items for s in reversed(item.specimen.sources)}
    examples = model.fitted.novelty.examples if model.fitted.novelty else []

    def picture(example: ExampleView) -> bytes:
        x, y, width, height = example["box"]
        source, box = sources[example["path"]], (x, y, width, height)
        return encode_jpeg(read_thumbnail(source, model.recipe, example["index"], box, _SIDE))

    pictures = runtime.executor.map(picture, examples)
    return replace(model, pictures=dict(zip(map(name_example, examples), pictures, strict=True)))
