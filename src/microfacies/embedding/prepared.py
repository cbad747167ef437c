"""The rows that the texture method learns one view from, by name."""

from dataclasses import dataclass

import numpy as np

from microfacies.arrays import Floats

#: Top less bottom, left less right, and one diagonal less the other.
CONTRASTS = 3


@dataclass(frozen=True)
class PreparedRows:
    """Names the parts of an array from `Embedding.prepare`, or of a stack of such arrays.

    >>> prepared = PreparedRows(np.arange(6)[:, None])
    >>> prepared.view.tolist(), prepared.with_copies.tolist(), prepared.contrasts.tolist()
    ([0], [[0], [1], [2]], [[3], [4], [5]])
    >>> prepared.limit_copies(2).tolist()
    [[0], [1], [3], [4], [5]]
    """

    rows: Floats

    @property
    def view(self) -> Floats:
        """The view's own vector."""
        return self.rows[..., 0, :]

    @property
    def with_copies(self) -> Floats:
        """The view's vector, then those of its turned and relit copies."""
        return self.rows[..., :-CONTRASTS, :]

    @property
    def contrasts(self) -> Floats:
        """The differences between the vectors of the view's halves."""
        return self.rows[..., -CONTRASTS:, :]

    def limit_copies(self, most: int) -> Floats:
        """Give the same rows with at most `most` in `with_copies`, the view's own among them."""
        return np.concatenate([self.with_copies[..., :most, :], self.contrasts], axis=-2)
