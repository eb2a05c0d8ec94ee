"""One leaf's table: for each pattern that a row may have, what each player gets.

A row with pattern F and a reference row with pattern G reach the leaf when the coalition holds G and none of F. With

    Z(F)   = sum over G apart from F of mass(G) t^|G|
    A_k(F) = integral_0^1 (1 - t)^(|F| - k) Z(F) / t dt

a player's value is the leaf's times A_0(F) - A_1(F + i), whether or not F already holds i.
"""

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import choose, gather, shifted, spread, store
from shapcli.solvers.compiling.sizes import LANES, STEP
from shapcli.solvers.tree.arguments import MAX_TABLE_WIDTH, Leaf, Table, TableConstants, Tabulation
from shapcli.solvers.tree.kernels.pair_tables import pairs_of_pattern, tabulate_pairs
from shapcli.solvers.tree.kernels.subset_sums import integrate, sum_masses


@compiled
def tabulate_all(leaf: Leaf, constants: TableConstants, work: Tabulation, table: Table) -> None:
    """An entry for every pattern."""
    own = work.integrals
    fewer = shifted(own, max(1 << leaf.width, LANES))
    sum_masses(leaf, constants, work.sums)
    integrate(leaf.width, 0, constants.sizes, constants.falling, work.sums, own)
    integrate(leaf.width, 1, constants.sizes, constants.falling, work.sums, fewer)
    for plane in range(table.planes):
        start = plane * table.plane
        held = 0
        for lane in range(LANES):
            work.marks[lane] = 0
        for slot in range(leaf.width):
            if start <= table.place_of[slot] < start + LANES:
                work.marks[table.place_of[slot] - start] = 1 << slot
                held |= 1 << (table.place_of[slot] - start)
        _fill_plane(1 << leaf.width, held, work.marks, own, fewer, shifted(table.entries, start))
    if table.has_pairs:
        tabulate_pairs(leaf.width, constants, work, table)


@compiled
def _fill_plane(size: int, held: int, marks: Ints, own: Floats, fewer: Floats, entries: Floats) -> None:
    """`held` are the lanes of the leaf's players, and `marks` their bits in a pattern."""
    a, b, c, d, e, f, g, h = marks[0], marks[1], marks[2], marks[3], marks[4], marks[5], marks[6], marks[7]
    for at in range(size):
        with_each = gather(fewer, (at | a, at | b, at | c, at | d, at | e, at | f, at | g, at | h))
        store(entries, at * LANES, choose(held, spread(own[at]) - with_each, 0.0))


@compiled
def tabulate_seen(leaf: Leaf, constants: TableConstants, work: Tabulation, table: Table, own: Ints, rows: int) -> int:
    """An entry for each pattern that some row has, by a sum over the reference's. It returns how many there are."""
    seen = work.lists
    apart = shifted(work.lists, rows)
    by_slot = work.sums
    known = _number_patterns(own, rows, work.numbers, seen)
    for number in range(known):
        failed = seen[number]
        work.numbers[failed] = 0
        meeting = 0
        for at in range(leaf.size):
            apart[meeting] = at
            meeting += leaf.patterns[at] & failed == 0
        weights = shifted(constants.worth, 2 * (MAX_TABLE_WIDTH + 1) * constants.sizes[failed])
        low = high = spread(0.0)
        loss = 0.0
        for at in range(meeting):
            other = leaf.patterns[apart[at]]
            mass = leaf.masses[apart[at]]
            gain = mass * weights[2 * constants.sizes[other]]
            low += choose(other, gain, 0.0)
            high += choose(other >> LANES, gain, 0.0)
            loss += mass * weights[2 * constants.sizes[other] + 1]
        store(by_slot, 0, choose(failed, loss, low) * leaf.value)
        store(by_slot, LANES, choose(failed >> LANES, loss, high) * leaf.value)
        entry = shifted(table.entries, number * LANES)
        for plane in range(table.planes):
            store(entry, plane * table.plane, 0.0)
        for slot in range(leaf.width):
            entry[table.place_of[slot]] = by_slot[slot]
        if table.has_pairs:
            pairs_of_pattern(leaf, failed, meeting, apart, constants, work.for_pairs, entry, table.place_of)
    return known


@compiled
def _number_patterns(patterns: Ints, size: int, numbers: Ints, seen: Ints) -> int:
    """Lists the patterns that occur. Each row gets its pattern's place in the list instead."""
    known = 0
    for row in range(size):
        if numbers[patterns[row]] == 0:
            seen[known] = patterns[row]
            known += 1
            numbers[patterns[row]] = known
        patterns[row] = numbers[patterns[row]] - 1
    for row in range(size, size + -size % STEP):
        patterns[row] = 0
    return known
