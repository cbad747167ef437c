"""The demo: the whole job, on synthetic rock."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from microfacies.api.options import FitOptions
from microfacies.api.predict import predict
from microfacies.api.train import train
from microfacies.catalog.build import PathLike
from microfacies.errors import MicrofaciesError
from microfacies.fitting.model import Model
from microfacies.outputs.tables import write_csv
from microfacies.results.results import Results
from microfacies.runtime.atomic import replacing
from microfacies.runtime.lock import lock_folder
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import open_runtime
from microfacies.synthetic.collection import Order, write_plug, write_section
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


def demo(
    folder: PathLike = "microfacies-demo",
    *,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Demonstration]:
    """Write synthetic thin sections and plugs under `folder`; for each kind, train and predict."""
    root = Path(folder)
    is_empty = not root.exists() or (root.is_dir() and not any(root.iterdir()))
    if not is_empty and not (root / _MARKER).exists():
        raise MicrofaciesError(f"{root} is in use. Give the demo a new or empty folder.")
    with replacing(root / _MARKER) as marker:
        marker.write_text("`microfacies demo` drew all the rock here. None of it is real.\n")
    with lock_folder(root):
        return [_run(s, root / s.title.replace(" ", "-"), seed, jobs, progress) for s in _SETS]


def _run(
    rocks: _Rocks, folder: Path, seed: int, jobs: int | None, progress: Progress | None
) -> Demonstration:
    known = rocks.per_class * len(rocks.classes)
    orders = []
    for number, label in enumerate(rocks.classes * (rocks.per_class + _NEW_PER_CLASS)):
        parent = folder / "labelled" / label if number < known else folder / "new"
        orders.append(
            Order(
                parent / f"{rocks.prefix}-{number + 1:02}", label, 1000 * seed + number, marked=True
            )
        )
    paths = []
    with (
        open_runtime(jobs, progress) as runtime,
        runtime.progress.task(f"Drawing {rocks.title}", len(orders)) as advance,
    ):
        for path in runtime.executor.map(rocks.write, orders):
            paths.append(path)
            advance()
    truth = folder / "new-labels.csv"
    rows = [{"path": p.name, "label": o.label} for p, o in zip(paths, orders, strict=True)]
    write_csv(rows[known:], truth, first=())
    for name, well, own in (("labelled", "A-1", paths[:known]), ("new", "A-2", paths[known:])):
        depths = [
            {"path": path.relative_to(folder / name).as_posix(), "well": well, "Depth (m)": depth}
            for path, depth in zip(own, count(1000, 0.5), strict=False)
        ]
        write_csv(depths, folder / f"{name}-depths.csv", first=())

    model_path = folder / "rock.model"
    options: FitOptions = {"slices": rocks.slices, "jobs": jobs, "progress": progress}
    model = train(folder / "labelled", model_path, embed_examples=True, **options)
    results = predict(
        model_path, folder / "new", folder / "results", labels=truth, jobs=jobs, progress=progress
    )
    return Demonstration(rocks.title, folder, model, results)
