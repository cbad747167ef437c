"""Images and plugs to rows of numbers, for scikit-learn's pipelines.

Neither transformer learns anything, so neither can carry a test fold into training.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from microfacies.api.features import cut_any_size, make_sources
from microfacies.catalog.build import detect_array_kind
from microfacies.catalog.files import list_data
from microfacies.catalog.specimen import Kind, Source
from microfacies.embedding.backbone import load_backbone
from microfacies.embedding.vectors import Embedding
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.methods.features import NAMES, grey_of, measure
from microfacies.readers.ct.detection import detect_ct
from microfacies.runtime.executor import Executor, count_cores
from microfacies.runtime.progress import Progress
from microfacies.views.view import Recipe, View

__all__ = ["DunhamFeatures", "TextureEmbedding"]


class _ImageTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    #: For a pipeline that was pickled without it.
    kind: Kind | None = None

    def __init__(
        self, *, kind: Kind | None = None, whole_image: bool = False, n_jobs: int | None = None
    ) -> None:
        self.kind = kind
        self.whole_image = whole_image
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Any], y: object = None) -> Self:  # noqa: N803 - scikit-learn's name
        """Do nothing, as there is nothing to learn."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _compute_rows(
        self, items: Iterable[Any], vector: Callable[[View], ArrayLike], pixels: int | None = None
    ) -> NDArray[np.float64]:
        """Give each item the mean `vector` of its views: one field, or many tiles or slices."""

        def compute_row(source: Source) -> Any:
            try:
                source, kind = _find_kind(source, self.kind)
                recipe = Recipe(kind, least_pixels=pixels, masks_overlays=not self.whole_image)
                vectors = [vector(view) for view in cut_any_size(source, recipe)]
            except UnreadableError as error:  # Rows must match labels, so none can be left out.
                raise UnreadableError(f"{source.name}: {error}") from error
            return np.array(vectors, np.float64).mean(axis=0)

        jobs = self.n_jobs or 1
        executor = Executor(jobs if jobs > 0 else max(1, count_cores() + 1 + jobs))
        return np.array(list(executor.map(compute_row, _list_sources(items))))


class DunhamFeatures(_ImageTransformer):
    """The thin-section paper's 23 features, as `microfacies.features` gives them.

    Parameters
    ----------
    kind : "thin-section" or "ct", optional
        What the images are. By default each one's file or shape tells.
    whole_image : bool
        Whether to measure scale bars, captions and frames too.
    n_jobs : int, optional
        The number of cores: None is one, and -1 is all.

    Examples
    --------
    >>> spot = np.pad(np.full((2, 3), 255, np.uint8), 2)
    >>> DunhamFeatures().transform([spot])[0, 3:5].tolist()
    [1.0, 6.0]
    """

    def transform(self, X: Iterable[Any]) -> NDArray[np.float64]:  # noqa: N803
        """Give a row for each picture or plug in `X`, a list or a column of paths or arrays."""
        return self._compute_rows(
            X, lambda view: [*measure(grey_of(view), view.mask).features.values()]
        )

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(NAMES, object)


class TextureEmbedding(_ImageTransformer):
    """The vector of the `texture` method: the mean and log deviation of a backbone's channels.

    Each view is brought to about 336×336 pixels. A plug gives the mean over its slices.

    Parameters
    ----------
    backbone : str or path, optional
        A timm model's name or folder. A pickle names it, without its weights.
    kind, whole_image, n_jobs
        As for `DunhamFeatures`.

    Examples
    --------
    >>> field = np.random.default_rng(0).integers(256, size=(96, 128), dtype=np.uint8)
    >>> TextureEmbedding().transform([field]).shape
    (1, 2112)
    """

    def __init__(
        self,
        *,
        backbone: str | None = None,
        kind: Kind | None = None,
        whole_image: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(kind=kind, whole_image=whole_image, n_jobs=n_jobs)
        self.backbone = backbone

    def transform(self, X: Iterable[Any]) -> NDArray[np.float64]:  # noqa: N803
        """Give a row for each picture or plug in `X`, a list or a column of paths or arrays."""
        embedding = self._load_embedding()
        return self._compute_rows(X, embedding, embedding.pixels)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        blank = View(np.zeros((64, 64), np.uint8), (0, 0, 64, 64))
        channels = range(len(self._load_embedding()(blank)) // 2)
        return np.array([f"{of}_{n}" for of in ("mean", "log_deviation") for n in channels], object)

    def _load_embedding(self) -> Embedding:
        backbone = None if self.backbone is None else os.fspath(self.backbone)
        return Embedding(load_backbone(backbone, Progress()))


def _find_kind(source: Source, given: Kind | None) -> tuple[Source, Kind]:
    """Tell a plug from a photomicrograph as the commands do, and find the plug's files."""
    path = source.content
    if not isinstance(path, Path):
        return source, given or detect_array_kind(np.asarray(path))
    if not path.exists() or not (given == "ct" if given else detect_ct(path)):
        return source, "thin-section"
    scans = list_data(path, "ct").sources
    if len(scans) != 1:
        raise UnreadableError(f"It holds {len(scans)} scans. Give one plug for each row.")
    return scans[0], "ct"


def _list_sources(images: Any) -> Sequence[Source]:
    if hasattr(images, "to_numpy"):
        images = images.to_numpy(object)
    is_one = isinstance(images, str | os.PathLike)
    if isinstance(images, np.ndarray) and images.dtype.kind in "OU":
        images = images[:, 0] if images.shape[1:] == (1,) else images
    elif isinstance(images, np.ndarray):
        is_one = images.ndim < 3 or (images.ndim == 3 and images.shape[2] in (3, 4))
    items = [] if is_one else list(images)
    if not items:
        raise MicrofaciesError(
            f"X is {'one image or path' if is_one else 'empty'}. Give a list of images or paths."
        )
    return make_sources(items)
