"""Images to rows of numbers, for scikit-learn's pipelines.

    pipeline = make_pipeline(DunhamFeatures(), StandardScaler(), SVC())
    pipeline.fit(paths, labels).predict(new_paths)

`X` is a sequence or a column of image files or arrays. Neither transformer learns anything, so
neither can carry a test fold into training.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from microfacies import methods
from microfacies.api.features import sources_of, views_of_any_size
from microfacies.catalog.specimen import Source
from microfacies.embedding.vectors import Embedding
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.methods.features import NAMES, grey_of, measure
from microfacies.methods.method import Options
from microfacies.methods.texture import Texture
from microfacies.runtime.executor import Executor, usable_cores
from microfacies.runtime.progress import Progress
from microfacies.views.view import Recipe, View

__all__ = ["DunhamFeatures", "TextureEmbedding"]


class _ImageTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, *, whole_image: bool = False, n_jobs: int | None = None) -> None:
        self.whole_image = whole_image
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Any], y: object = None) -> Self:  # noqa: N803 - scikit-learn's name
        """There is nothing to learn."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _rows(
        self, images: Iterable[Any], vector: Callable[[View], ArrayLike], pixels: int | None = None
    ) -> NDArray[np.float64]:
        """One row an image. That of a whole-section scan is the mean over its tiles."""
        recipe = Recipe("thin-section", least_pixels=pixels, masks_overlays=not self.whole_image)

        def row(source: Source) -> Any:
            try:
                vectors = [vector(view) for view in views_of_any_size(source, recipe)]
            except UnreadableError as error:  # Rows must match labels, so none can be left out.
                raise UnreadableError(f"{source.name}: {error}") from error
            return np.array(vectors, np.float64).mean(axis=0)

        jobs = self.n_jobs or 1
        executor = Executor(jobs if jobs > 0 else max(1, usable_cores() + 1 + jobs))
        return np.array(list(executor.map(row, _sources(images))))


class DunhamFeatures(_ImageTransformer):
    """The thin-section paper's 23 features, as `microfacies.features` gives them.

    Scale bars, captions and frames are left out, unless `whole_image` is set. `n_jobs` is the
    number of cores: None is one, and -1 is all.

    >>> spot = np.pad(np.full((2, 3), 255, np.uint8), 2)
    >>> DunhamFeatures().transform([spot])[0, 3:5].tolist()
    [1.0, 6.0]
    """

    def transform(self, X: Iterable[Any]) -> NDArray[np.float64]:  # noqa: N803
        return self._rows(X, lambda view: [*measure(grey_of(view), view.mask).features.values()])

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(NAMES, object)


class TextureEmbedding(_ImageTransformer):
    """The vector of the `texture` method: the mean and log deviation of a backbone's channels.

    Each image is brought to about 336×336 pixels. `backbone` is a timm model's name or folder, and
    the other parameters are those of `DunhamFeatures`. A pickle names the backbone, without its
    weights.
    """

    def __init__(
        self, *, backbone: str | None = None, whole_image: bool = False, n_jobs: int | None = None
    ) -> None:
        super().__init__(whole_image=whole_image, n_jobs=n_jobs)
        self.backbone = backbone

    def transform(self, X: Iterable[Any]) -> NDArray[np.float64]:  # noqa: N803
        embedding = self._embedding()
        return self._rows(X, embedding, embedding.pixels)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        blank = View(np.zeros((64, 64), np.uint8), (0, 0, 64, 64))
        channels = range(len(self._embedding()(blank)) // 2)
        return np.array([f"{of}_{n}" for of in ("mean", "log_deviation") for n in channels], object)

    def _embedding(self) -> Embedding:
        backbone = None if self.backbone is None else os.fspath(self.backbone)
        method = methods.create("texture", Options(backbone=backbone), Progress())
        assert isinstance(method, Texture)
        return method.embedding


def _sources(images: Any) -> Sequence[Source]:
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
    return sources_of(items)
