"""The entries of pairs in a leaf's table. They follow those of its players, as (1, 0), (2, 0), (2, 1), ... by slot.

With Z as in `kernels.entries`, and B_k(F) = integral_0^1 (1 - t)^(|F| - k) Z(F) / t^2 dt, a pair's index is

    B_0(F) - B_1(F + i) - B_1(F + j) + B_2(F + i + j)

whether or not F already holds i or j.
"""

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import choose, load, lowest_bit, shifted, spread, store
from shapcli.solvers.compiling.sizes import LANES
from shapcli.solvers.tree.arguments import MAX_TABLE_WIDTH, Leaf, Table, TableConstants, Tabulation
from shapcli.solvers.tree.kernels.subset_sums import integrate


@compiled
def tabulate_pairs(width: int, constants: TableConstants, work: Tabulation, table: Table) -> None:
    """For every pattern, from the Z in `work.sums`."""
    size = max(1 << width, LANES)
    for fewer in range(3):
        integrate(
            width, fewer, constants.sizes, constants.falling_twice, work.sums, shifted(work.integrals, fewer * size)
        )
    own = work.integrals
    one_fewer = shifted(own, size)
    two_fewer = shifted(own, 2 * size)
    for pattern in range(1 << width):
        entry = shifted(table.entries, pattern * LANES)
        figure = width
        for one in range(width):
            with_one = pattern | 1 << one
            first = own[pattern] - one_fewer[with_one]
            for other in range(one):
                second = one_fewer[pattern | 1 << other] - two_fewer[with_one | 1 << other]
                entry[table.place_of[figure]] = first - second
                figure += 1


@compiled
def pairs_of_pattern(
    leaf: Leaf, failed: int, meeting: int, apart: Ints, constants: TableConstants, sums: Floats, entry: Floats,
    place_of: Ints,
) -> None:  # fmt: skip
    """For the one pattern F, by a sum over the reference's patterns G that are `apart` from it.

    `sums` has a line of slots for each slot, for the pairs within G, and a last one for a player of G with one of F.
    """
    width = leaf.width
    worths = shifted(constants.pair_worth, 3 * (MAX_TABLE_WIDTH + 1) * constants.sizes[failed])
    across = shifted(sums, width * MAX_TABLE_WIDTH)
    for vector in range(2 * width):
        store(sums, vector * LANES, 0.0)
    low = high = spread(0.0)
    within_failed = 0.0
    for at in range(meeting):
        other = int(leaf.patterns[apart[at]])
        mass = leaf.masses[apart[at]] * leaf.value
        worth = shifted(worths, 3 * constants.sizes[other])
        low += choose(other, mass * worth[1], 0.0)
        high += choose(other >> LANES, mass * worth[1], 0.0)
        within_failed += mass * worth[2]
        own_low = choose(other, mass * worth[0], 0.0)
        own_high = choose(other >> LANES, mass * worth[0], 0.0)
        later = other & (other - 1)
        while later:
            line = shifted(sums, lowest_bit(later) * MAX_TABLE_WIDTH)
            store(line, 0, load(line, 0) + own_low)
            store(line, LANES, load(line, LANES) + own_high)
            later &= later - 1
    store(across, 0, low)
    store(across, LANES, high)
    figure = width
    for one in range(width):
        line = shifted(sums, one * MAX_TABLE_WIDTH)
        is_failed = failed >> one & 1
        with_failed = within_failed if is_failed else across[one]
        with_others = across if is_failed else line
        store(line, 0, choose(failed, with_failed, load(with_others, 0)))
        store(line, LANES, choose(failed >> LANES, with_failed, load(with_others, LANES)))
        for partner in range(one):
            entry[place_of[figure]] = line[partner]
            figure += 1
