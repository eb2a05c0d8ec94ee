"""Array aliases and small helpers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def spans(total: int, size: int) -> Iterator[slice]:
    """Slices of at most `size` (and at least one) items that cover `total` items."""
    size = max(1, size)
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def equal_rows(patterns: NDArray[Any]) -> Iterator[tuple[NDArray[Any], Ints]]:
    """Each distinct row of a matrix, with the positions at which it occurs."""
    if (patterns == patterns[0]).all():
        yield patterns[0], np.arange(len(patterns))
        return
    distinct, which, counts = np.unique(patterns, axis=0, return_inverse=True, return_counts=True)
    positions = np.split(np.argsort(which.ravel(), kind="stable"), np.cumsum(counts)[:-1])
    yield from zip(distinct, positions, strict=True)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, and 0 where bottom is 0."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)
