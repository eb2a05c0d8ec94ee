"""Tables by pattern, for the leaves whose paths have few players. They serve both games."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.core.spectrum import coalition_sizes
from shapcli.solvers.tree.forest import Forest, Grove, quadrature
from shapcli.solvers.tree.layout import BUNDLE, BUNDLE_ENTRIES, LANES, MAX_TABLE_WIDTH, WIDTHS, WORD, Masses, Matrix
from shapcli.solvers.tree.machine_code import scratch

#: The most masses of patterns that are held for one tree, and that are kept for later blocks of rows.
MAX_MASSES = 1 << 24
NO_TABLES = -1
#: A saving of fewer nanoseconds is not worth loading, or compiling, one more kernel.
LEAST_SAVING = 2e7


class Limits(NamedTuple):
    """The widest leaf that gets a table, and the widest whose table has every pattern."""

    any: int
    full: int


def table_limits(forest: Forest, grove: Grove, rows: int, references: int | None, otherwise: Floats) -> Limits:
    """Where tables are the cheaper way. Costs are by width, in nanoseconds a leaf, roughly."""
    leaves, widths = forest.leaves[grove.trees, : MAX_TABLE_WIDTH + 1], WIDTHS[: MAX_TABLE_WIDTH + 1]
    full = 2.0**widths * (0.6 * widths + 3)
    # Of the patterns that could occur, few do.
    seen = np.minimum(2 * 1.5**widths, rows / 2)
    sparse = rows + seen * (20 + 0.25 * (np.minimum(2 * 1.5**widths, references) if references else 2.0**widths))
    costs = np.minimum(full, sparse) + 0.4 * rows + 0.3 * (references or 0) + 100
    savings = np.cumsum(leaves.sum(axis=0) * (otherwise[widths] - costs))
    savings[np.cumsum(leaves * _most_masses(references)[widths], axis=1).max(axis=0) > MAX_MASSES] = 0
    # Both routes walk the top of the trees, which a small saving does not pay for.
    least = max(LEAST_SAVING, 0.1 * forest.leaves[grove.trees].sum(axis=0) @ otherwise)
    limit = int(savings.argmax()) if savings.max() > least else NO_TABLES
    return Limits(limit, min(limit, int(widths[full <= sparse].max(initial=0))))


def new_masses(forest: Forest, grove: Grove, limit: int, references: int | None) -> Masses:
    leaves = forest.leaves[grove.trees, : limit + 1].sum(axis=0)
    size = leaves @ _most_masses(references)[: limit + 1] + 1
    return Masses(np.zeros(leaves.sum() + 1, np.int64), np.zeros(size, np.uint16), np.empty(size))


def add_tables(
    forest: Forest,
    grove: Grove,
    limits: Limits,
    rows: Matrix,
    masses: Callable[[Grove], Masses],
    others: int,
    *sums: Floats,
) -> None:
    """`masses` weighs the patterns of some trees, by reading `others` rows. `sums` are the values and the base."""
    patterns, full = 1 << limits.any, 1 << limits.full
    plane = (BUNDLE_ENTRIES + max(full, min(patterns, rows.size))) * LANES
    players, starts, holder, lane_of = np.zeros((4, max(BUNDLE, MAX_TABLE_WIDTH) + 1), np.int64)
    # An odd number of cache lines apart, the buffers of patterns do not compete for the same places in the cache.
    buffers = np.arange(BUNDLE + forest.levels) * (rows.stride + WORD // 2)
    bundle = players, starts, buffers, plane, scratch(2 * plane), scratch(LANES * LANES)
    lists = np.zeros(rows.stride + 2 * patterns + 1, np.uint32)
    work = scratch((full + 1) * LANES), scratch(full), np.zeros(patterns, np.uint32), lists
    space = scratch(buffers[-1] + rows.stride, np.uint16), holder, lane_of, bundle, work
    for batch in forest.batches(grove, rows.size + others + 16 * min(patterns, others or patterns)):
        forest.run("tables:explain", batch, limits, rows, masses(batch), _constants(), space, *sums)


@cache
def shapley_weights(side: int) -> Floats:
    """a! b! / (a + b + 1)!: the chance that a player comes after a given others and before b more."""
    a, b = np.ogrid[:side, :side]
    return np.cumprod(np.where(b == 0, 1, b) / (a + b + 1), axis=1)


def _most_masses(references: int | None) -> Ints:
    """By width. Two leaves that share a tally may list a pattern twice."""
    return np.minimum(2 << WIDTHS, references) if references else 1 << WIDTHS


@cache
def _constants() -> tuple[Ints, Floats, Floats, Floats]:
    *_, t, weights = quadrature(LANES)
    k = np.arange(MAX_TABLE_WIDTH + 2)[:, None]
    one_fewer = np.roll(shapley_weights(MAX_TABLE_WIDTH + 1), 1, axis=1)
    worth = np.ascontiguousarray(np.stack([one_fewer, -one_fewer.T], axis=2))
    return coalition_sizes(MAX_TABLE_WIDTH), t**k, weights * (1 - t) ** (k - 1.0) / t, worth
