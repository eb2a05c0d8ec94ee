"""Z(F) = sum over G apart from F of mass(G) t^|G|, and its integrals, for all patterns F of a leaf at once.

The lanes of a vector are eight patterns that differ only in their lowest bits. Each such group has a vector for each
point t of the quadrature. The sum over the higher bits is Yates' algorithm.
"""

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import load, shifted, spread, store
from shapcli.solvers.compiling.sizes import LANE_BITS, LANES
from shapcli.solvers.tree.arguments import MAX_POINTS, POWERS, Leaf, TableConstants


@compiled
def sum_masses(leaf: Leaf, constants: TableConstants, sums: Floats) -> None:
    """Z, times the leaf's value."""
    points = _count_points(leaf.width)
    groups = _count_groups(leaf.width)
    rising = shifted(constants.rising, points * POWERS * MAX_POINTS)
    for vector in range(groups * points):
        store(sums, vector * LANES, 0.0)
    for at in range(leaf.size):
        pattern = leaf.patterns[at]
        masses = load(constants.apart, pattern % LANES * LANES) * (leaf.value * leaf.masses[at])
        powers = shifted(rising, constants.sizes[pattern] * MAX_POINTS)
        largest_apart = shifted(sums, (groups - 1 - (pattern >> LANE_BITS)) * points * LANES)
        for point in range(points):
            store(largest_apart, point * LANES, load(largest_apart, point * LANES) + masses * powers[point])
    for bit in range(leaf.width - LANE_BITS):
        span = points * LANES << bit
        for run in range(groups >> (bit + 1)):
            without = shifted(sums, 2 * run * span)
            for vector in range(points << bit):
                at = vector * LANES
                store(without, at, load(without, at) + load(without, span + at))


@compiled
def integrate(width: int, fewer: int, sizes: Ints, falling: Floats, sums: Floats, integrals: Floats) -> None:
    """By pattern, for the power |F| - `fewer` of 1 - t. `falling` is one of those in `TableConstants`."""
    points = _count_points(width)
    for group in range(_count_groups(width)):
        weights = shifted(falling, (points * POWERS + sizes[group] + 2 - fewer) * MAX_POINTS * LANES)
        own = shifted(sums, group * points * LANES)
        found = spread(0.0)
        for point in range(points):
            found += load(own, point * LANES) * load(weights, point * LANES)
        store(integrals, group * LANES, found)


@compiled
def _count_points(width: int) -> int:
    """What is integrated for a player or a pair is a polynomial of degree below the width."""
    return max(1, (width + 1) >> 1)


@compiled
def _count_groups(width: int) -> int:
    return 1 << max(0, width - LANE_BITS)
