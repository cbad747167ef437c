"""Small pictures of a model's examples, for a user who chooses to pass them on."""

from microfacies.fitting.familiar import Example, example_key
from microfacies.fitting.fitted import Fitted
from microfacies.fitting.study import Study
from microfacies.runtime.resources import Runtime
from microfacies.views.build import glimpse
from microfacies.views.jpeg import as_jpeg
from microfacies.views.view import Recipe

_SIDE = 256


def pictures_of(fitted: Fitted, study: Study, recipe: Recipe, runtime: Runtime) -> dict[str, bytes]:
    """JPEG files, by `example_key`."""
    sources = {s.name: s for item in study.items for s in reversed(item.specimen.sources)}
    examples = fitted.familiar.examples if fitted.familiar else []

    def picture(example: Example) -> bytes:
        x, y, width, height = example["box"]
        source = sources[example["path"]]
        return as_jpeg(glimpse(source, recipe, example["index"], (x, y, width, height), _SIDE))

    return dict(
        zip(map(example_key, examples), runtime.executor.map(picture, examples), strict=True)
    )
