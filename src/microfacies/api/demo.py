"""The demo: the whole job, on synthetic rock."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Unpack

from microfacies.api.keywords import takes_options
from microfacies.api.predict import predict
from microfacies.api.train import train
from microfacies.errors import MicrofaciesError
from microfacies.fitting.model import Model
from microfacies.options import DEFAULTS, DemoOptions, JobOptions, PathLike
from microfacies.outputs.tables import write_csv
from microfacies.results.results import Results
from microfacies.runtime.resources import open_runtime
from microfacies.runtime.writing import lock_folder, write_atomically
from microfacies.synthetic.files import Order, write_plug, write_section
from microfacies.synthetic.plugs import LITHOLOGIES
from microfacies.synthetic.sections import TEXTURES

_MARKER = "SYNTHETIC.txt"
_NEW_PER_CLASS = 2


@dataclass(frozen=True)
class Demonstration:
    title: str
    folder: Path
    model: Model
    results: Results
    #: What each new specimen was drawn as, which `predict` is not told.
    truth: dict[str, str]


@dataclass(frozen=True)
class _Rocks:
    title: str
    prefix: str
    classes: tuple[str, ...]
    per_class: int
    write: Callable[[Order], Path]
    slices: int | None = None


_SETS = (
    _Rocks("thin sections", "TS", TEXTURES, 12, write_section),
    _Rocks("plugs", "P", LITHOLOGIES, 12, partial(write_plug, shape=(40, 256, 256)), slices=10),
)


@takes_options
def demo(
    folder: PathLike = "microfacies-demo", **options: Unpack[DemoOptions]
) -> list[Demonstration]:
    """Draw synthetic thin sections and plugs; for each kind, train on some and predict the rest.

    Parameters
    ----------
    folder
        Where the images, the models and the results go: a new or empty folder, or an earlier demo.

    Returns
    -------
    list of Demonstration
        For each kind, its `title`, `folder`, `model`, `results` and `truth`.

    Examples
    --------
    >>> [part.title for part in demo("my-demo")]  # doctest: +SKIP
    ['thin sections', 'plugs']
    """
    seed = options.pop("seed", DEFAULTS["seed"])
    root = Path(folder)
    is_empty = not root.exists() or (root.is_dir() and not any(root.iterdir()))
    if not is_empty and not (root / _MARKER).exists():
        raise MicrofaciesError(f"{root} is in use. Give the demo a new or empty folder.")
    with write_atomically(root / _MARKER) as marker:
        marker.write_text("`microfacies demo` drew all the rock here. None of it is real.\n")
    with lock_folder(root):
        return [_demonstrate(rocks, root, seed, options) for rocks in _SETS]


def _demonstrate(rocks: _Rocks, root: Path, seed: int, options: JobOptions) -> Demonstration:
    folder = root / rocks.title.replace(" ", "-")
    known = rocks.per_class * len(rocks.classes)
    orders = []
    for number, label in enumerate(rocks.classes * (rocks.per_class + _NEW_PER_CLASS)):
        parent = folder / "labelled" / label if number < known else folder / "new"
        stem = parent / f"{rocks.prefix}-{number + 1:02}"
        orders.append(Order(stem, label, 1000 * seed + number, marked=True))
    paths = []
    with (
        open_runtime(options.get("jobs"), options.get("progress")) as runtime,
        runtime.progress.task(f"Drawing {rocks.title}", len(orders)) as advance,
    ):
        for path in runtime.executor.map(rocks.write, orders):
            paths.append(path)
            advance()
    truth = {
        path.name: order.label for path, order in zip(paths[known:], orders[known:], strict=True)
    }
    rows = [{"path": name, "label": label} for name, label in truth.items()]
    write_csv(rows, folder / "new-labels.csv", first=())
    for name, well, own in (("labelled", "A-1", paths[:known]), ("new", "A-2", paths[known:])):
        depths = [
            {"path": path.relative_to(folder / name).as_posix(), "well": well, "Depth (m)": depth}
            for path, depth in zip(own, count(1000, 0.5), strict=False)
        ]
        write_csv(depths, folder / f"{name}-depths.csv", first=())

    model_path = folder / "rock.model"
    model = train(
        folder / "labelled", model_path, embed_examples=True, slices=rocks.slices, **options
    )
    sheet = folder / "new-depths.csv"
    results = predict(model_path, folder / "new", folder / "results", labels=sheet, **options)
    return Demonstration(rocks.title, folder, model, results, truth)
