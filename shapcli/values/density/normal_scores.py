"""Takes a column to roughly standard normal scores, and any score back to a value that the column holds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shapcli.core.arrays import Floats, Ints, ratio

#: Scores are turned back by a table of this many cells, which covers -REACH to REACH.
CELLS = 1 << 13
REACH = 6.0
#: A value with less of the weight than this would have no interval of scores of its own after rounding.
LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class Scoring:
    values: Floats  # distinct, in order
    scores: Floats
    value_of_cell: Ints  # (CELLS,) the position in `values` for each cell

    @classmethod
    def by_rank(cls, column: Floats, weights: Floats | None = None) -> Self:
        """Normal scores: a standard normal draw comes back as each value as often as the column holds it."""
        from scipy.special import ndtri

        present = ~np.isnan(column)
        values, ranks = np.unique(column[present], return_inverse=True)
        counts = np.bincount(ranks, None if weights is None else weights[present])
        counts = np.maximum(counts, LEAST_SHARE * counts.sum())
        below = np.r_[0, np.cumsum(counts)]
        total = below[-1]
        edges = ndtri(below / total)
        means = -np.diff(np.exp(-(edges**2) / 2)) / np.sqrt(2 * np.pi) * total / counts
        # Ties narrow the spread. Widening it again must leave each score within its own interval.
        widened = ratio(means, np.sqrt(counts @ means**2 / total))
        return cls._of(values, np.clip(widened, (edges[:-1] + means) / 2, (edges[1:] + means) / 2), edges[1:-1])

    @classmethod
    def by_size(cls, column: Floats) -> Self:
        """Standard scores: a draw comes back as the nearest value."""
        values, rows = np.unique(column, return_index=True)
        scores = standardized(column)[rows]
        return cls._of(values, scores, (scores[1:] + scores[:-1]) / 2)

    @classmethod
    def _of(cls, values: Floats, scores: Floats, edges: Floats) -> Self:
        return cls(values, scores, np.searchsorted(edges, ((np.arange(CELLS) + 0.5) / CELLS * 2 - 1) * REACH))

    def score(self, column: Floats) -> Floats:
        """NaN stays NaN, and a value beyond the ends scores as the end does."""
        return np.where(np.isnan(column), np.nan, np.interp(column, self.values, self.scores))


def standardized(column: Floats) -> Floats:
    """Whatever the units: squares of very large or small values would leave the range of a float."""
    shifted = column - column[0]
    small = ratio(shifted, np.abs(shifted).max())
    return ratio(small - small.mean(), small.std())


def cells_of(scores: Floats) -> Ints:
    return np.clip((scores + REACH) * (CELLS / (2 * REACH)), 0, CELLS - 1).astype(np.intp)
