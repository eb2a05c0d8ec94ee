"""Tables by pattern, for the leaves whose paths have few players. They serve both games.

What a leaf gives a row depends only on which players' conditions the row fails: its pattern F. So with mass(G) the
weight of the reference that has the pattern G, the leaf's values are worked out once for each F, as

    phi(F) = sum over G apart from F of mass(G) phi(the game that is won when G is present and F is absent)

and then looked up. The cost is linear in rows plus reference rows, as in Woodelf (Nadel and Wettenstein 2025).
Neighbouring leaves add up their tables, so that a row is looked up once for all of them.
`kernels.entries` has the sum as an integral.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.core.interactions import count_pairs
from shapcli.core.spectrum import coalition_sizes
from shapcli.solvers.compiling.machine_code import scratch
from shapcli.solvers.compiling.sizes import LANE_BITS, LANES, WORD
from shapcli.solvers.tree.arguments import (
    BUNDLE,
    BUNDLE_ENTRIES,
    BUNDLE_FIGURES,
    MAX_BRANCH_SPLITS,
    MAX_POINTS,
    MAX_TABLE_WIDTH,
    POWERS,
    Branch,
    Bundle,
    Limits,
    Masses,
    Matrix,
    PairLines,
    TableConstants,
    TablesSpace,
    Tabulation,
    Totals,
)
from shapcli.solvers.tree.costs import most_masses
from shapcli.solvers.tree.forest import Forest, Subforest, quadrature

#: Working out an entry of a table takes about as long as looking up this many rows.
ROWS_PER_ENTRY = 16


def new_masses(forest: Forest, subforest: Subforest, limit: int, references: int | None) -> Masses:
    leaves = forest.leaves[subforest.trees, : limit + 1].sum(axis=0)
    size = leaves @ most_masses(references)[: limit + 1] + 1
    return Masses(
        starts=np.zeros(leaves.sum() + 1, np.int64), patterns=np.zeros(size, np.uint16), masses=np.empty(size)
    )


def add_tables(
    forest: Forest,
    subforest: Subforest,
    limits: Limits,
    rows: Matrix,
    masses: Callable[[Subforest], Masses],
    references: int,
    pairs: PairLines,
    totals: Totals,
) -> None:
    """`masses` weighs the patterns of some trees, by reading `references` rows."""
    space = _workspace(forest, limits, rows, pairs.size > 0)
    patterns = 1 << limits.widest
    work = rows.size + references + ROWS_PER_ENTRY * min(patterns, references or patterns)
    for batch in forest.batches(subforest, work):
        forest.run("tables:explain", batch, limits, rows, masses(batch), table_constants(), space, pairs, totals)


@cache
def shapley_weights(side: int) -> Floats:
    """a! b! / (a + b + 1)!: the chance that a player comes after a given others and before b more."""
    a, b = np.ogrid[:side, :side]
    return np.cumprod(np.where(b == 0, 1, b) / (a + b + 1), axis=1)


def new_branch() -> Branch:
    leaves = MAX_BRANCH_SPLITS + 1
    return Branch(
        leaves=np.zeros(leaves, np.int64),
        values=np.zeros(leaves),
        holders=np.zeros(leaves * MAX_TABLE_WIDTH, np.int64),
        marks=np.zeros(leaves << MAX_BRANCH_SPLITS, np.int64),
    )


def _workspace(forest: Forest, limits: Limits, rows: Matrix, with_pairs: bool) -> TablesSpace:
    patterns = 1 << limits.widest
    full_entries = max(1 << limits.widest_full, LANES)
    largest_table = max((1 << limits.key_bits) + full_entries, min(patterns, rows.size))
    plane = (BUNDLE_ENTRIES + largest_table) * LANES
    most_lanes = BUNDLE_FIGURES if with_pairs else MAX_TABLE_WIDTH
    players = max(limits.widest, limits.key_bits)
    lanes = max(most_lanes, players + with_pairs * count_pairs(players))
    # A branch claims its lanes behind those of the bundle, before it is known whether they fit.
    filled, claimed, planes, starts, holder, lines, place_of = np.zeros((7, max(BUNDLE, 2 * lanes) + 1), np.int64)
    tables = scratch(-(-lanes // LANES) * plane)
    # An odd number of cache lines apart, the buffers of patterns do not compete for the same places in the cache.
    buffers = np.arange(BUNDLE + forest.levels) * (rows.stride + WORD // 2)
    return TablesSpace(
        patterns=scratch(buffers[-1] + rows.stride, np.uint16),
        holder=holder,
        lines=lines,
        place_of=place_of,
        branch=new_branch(),
        bundle=Bundle(
            filled, claimed, most_lanes, planes, starts, buffers, plane, tables, found=scratch(LANES * LANES)
        ),
        tabulation=Tabulation(
            sums=scratch(full_entries * MAX_POINTS),
            integrals=scratch(3 * full_entries),
            marks=np.zeros(LANES, np.int64),
            numbers=np.zeros(patterns, np.uint32),
            lists=np.zeros(rows.stride + patterns + 1, np.uint32),
            for_pairs=scratch((MAX_TABLE_WIDTH + 1) * MAX_TABLE_WIDTH),
        ),
    )


@cache
def table_constants() -> TableConstants:
    rules = [quadrature(max(1, count)) for count in range(MAX_POINTS + 1)]
    # By number of points, power, point and lane.
    t = np.array([rule.points for rule in rules])[:, None, :, None]
    weights = np.array([rule.weights for rule in rules])[:, None, :, None]
    power = np.arange(POWERS)[:, None, None]
    falling = weights * (1 - t) ** (power - 2.0 + coalition_sizes(LANE_BITS)) / t
    lowest_bits = np.arange(LANES)
    one_fewer = np.roll(shapley_weights(MAX_TABLE_WIDTH + 1), 1, axis=1)
    two_fewer = np.roll(one_fewer, 1, axis=1)
    across = -np.roll(one_fewer, 1, axis=0)
    return TableConstants(
        sizes=coalition_sizes(MAX_TABLE_WIDTH),
        apart=1.0 * (lowest_bits[:, None] & lowest_bits == 0),
        rising=t**power,
        falling=falling,
        falling_twice=falling / t,
        worth=np.ascontiguousarray(np.stack([one_fewer, -one_fewer.T], axis=2)),
        pair_worth=np.ascontiguousarray(np.stack([two_fewer, across, two_fewer.T], axis=2)),
    )
