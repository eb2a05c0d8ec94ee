"""The loops of `lookups`. See `solvers.tree.kernels` for what a kernel may do."""

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.core.lookups import ABOVE, EQUAL, Keys
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import shifted
from shapcli.solvers.parts.layout import (
    CELL,
    FIRST_KEY,
    KEY_BITS,
    SIGNATURE,
    Codes,
    Columns,
    Cuts,
    Layout,
    Numbering,
    Reference,
    Side,
    Space,
)


@compiled
def find_cells(layout: Layout, first: int, count: int, columns: Columns, sums: Keys, zeros: Keys, cells: Ints) -> None:
    """Fills `cells`, (tables, rows), for `count` tables from the `first` on."""
    codes = layout.codes
    for table in range(first, first + count):
        for row in range(columns.size):
            for at in range(_width(layout.cuts, table)):
                sums[at] = 0
            for code in range(codes.first[table], codes.first[table + 1]):
                sums[codes.target[code]] += codes.multiplier[code] * _read(codes, code, columns, row)
            cells[(table - first) * columns.size + row] = _cell(layout.cuts, table, sums, zeros)


@compiled
def find_patterns(codes: Codes, table: int, columns: Columns, numbering: Numbering, count: Ints) -> None:
    """Numbers the rows by their codes at a table."""
    for row in range(columns.size):
        numbering.signatures[row] = 0
    for code in range(codes.first[table], codes.first[table + 1]):
        salt = codes.salt[code]
        for row in range(columns.size):
            numbering.signatures[row] += salt * _read(codes, code, columns, row)
    count[0] = _number(numbering, columns.size)


@compiled
def find_worths(layout: Layout, table: int, columns: Columns, reference: Reference, space: Space) -> None:
    """Finds the rows' patterns at a table, and the worth of each coalition for each of them."""
    width = _width(layout.cuts, table)
    seats = layout.first_seat[table + 1] - layout.first_seat[table]
    n_outputs = layout.n_outputs
    values = shifted(layout.values, layout.first_cell[table] * n_outputs)
    own = space.own
    other = space.other
    find_patterns(layout.codes, table, columns, space.patterns, space.n_patterns)
    n_own = space.n_patterns[0]
    _find_addends(layout.codes, table, seats, width, columns, n_own, space.patterns.first, own)
    first = reference.first[table]
    n_other = reference.first[table + 1] - first
    _find_addends(layout.codes, table, seats, width, reference.columns, n_other, shifted(reference.rows, first), other)

    for coalition in range(1 << seats):
        own_groups = _merge(own, n_own, coalition, seats, width)
        other_groups = _merge(other, n_other, ~coalition, seats, width)
        for group in range(other_groups):
            space.masses[group] = 0.0
        for pattern in range(n_other):
            space.masses[other.numbering.numbers[pattern]] += reference.masses[first + pattern]

        found = shifted(space.worths, coalition * n_own * n_outputs)
        for group in range(own_groups):
            worth = shifted(found, own.numbering.first[group] * n_outputs)
            sums = shifted(own.sums, group * width)
            for output in range(n_outputs):
                worth[output] = 0.0
            for against in range(other_groups):
                cell = _cell(layout.cuts, table, sums, shifted(other.sums, against * width))
                for output in range(n_outputs):
                    worth[output] += space.masses[against] * values[cell * n_outputs + output]
        for pattern in range(n_own):
            alike = own.numbering.first[own.numbering.numbers[pattern]]
            for output in range(n_outputs):
                found[pattern * n_outputs + output] = found[alike * n_outputs + output]


@compiled
def add_values(
    layout: Layout,
    first: int,
    count: int,
    columns: Columns,
    reference: Reference,
    space: Space,
    values: Floats,
    base: Floats,
) -> None:
    """Adds to `values`, (players, rows, outputs), and to `base` those of `count` tables from the `first` on."""
    n_outputs = layout.n_outputs
    for table in range(first, first + count):
        find_worths(layout, table, columns, reference, space)
        for output in range(n_outputs):
            base[output] += space.worths[output]
        seats = layout.first_seat[table + 1] - layout.first_seat[table]
        for seat in range(seats):
            _find_shares(seat, seats, space.n_patterns[0] * n_outputs, space.worths, space.shares)
            own = shifted(values, layout.seated[layout.first_seat[table] + seat] * columns.size * n_outputs)
            for output in range(n_outputs):
                for row in range(columns.size):
                    own[row * n_outputs + output] += space.shares[space.patterns.numbers[row] * n_outputs + output]


@compiled
def _find_shares(seat: int, seats: int, n_games: int, worths: Floats, shares: Floats) -> None:
    """Shapley's formula: the marginal contribution to S has the weight |S|! (n - |S| - 1)! / n!."""
    for game in range(n_games):
        shares[game] = 0.0
    for coalition in range(1 << seats):
        if coalition >> seat & 1:
            continue
        weight = 1 / seats
        size = 0
        for member in range(seats):
            if coalition >> member & 1:
                size += 1
                weight *= size / (seats - size)
        without = shifted(worths, coalition * n_games)
        joined = shifted(worths, (coalition | 1 << seat) * n_games)
        for game in range(n_games):
            shares[game] += weight * (joined[game] - without[game])


@compiled
def _width(cuts: Cuts, table: int) -> int:
    """How many sums a row has."""
    return FIRST_KEY + cuts.first[table + 1] - cuts.first[table]


@compiled
def _read(codes: Codes, code: int, columns: Columns, row: int) -> np.uint64:
    value = columns.values[codes.column[code] * columns.size + row]
    if codes.test[code] == ABOVE:
        return np.uint64(value > codes.threshold[code])
    if codes.test[code] == EQUAL:
        return np.uint64(value == codes.threshold[code])
    return np.uint64(np.int64(value))


@compiled
def _cell(cuts: Cuts, table: int, one: Keys, other: Keys) -> np.int64:
    """Of the row whose sums are those of `one` plus those of `other`."""
    cell = np.int64(one[CELL] + other[CELL])
    first = cuts.first[table]
    for cut in range(first, cuts.first[table + 1]):
        key = one[FIRST_KEY + cut - first] + other[FIRST_KEY + cut - first]
        slot = cuts.start[cut] + np.int64(key >> cuts.shift[cut])
        while cuts.keys[slot] < key:
            slot += 1
        stored = cuts.statistics[slot]
        default = cuts.default[cut]
        statistic = stored if cuts.keys[slot] == key else default
        cell += cuts.stride[cut] * (statistic > cuts.border[cut])
    return cell


@compiled
def _find_addends(
    codes: Codes, table: int, seats: int, width: int, columns: Columns, size: int, rows: Ints, side: Side
) -> None:
    """For `size` patterns, each given as a row that has it."""
    for at in range(size * seats * width):
        side.addends[at] = 0
    for code in range(codes.first[table], codes.first[table + 1]):
        for pattern in range(size):
            addends = shifted(side.addends, (pattern * seats + codes.seat[code]) * width)
            value = _read(codes, code, columns, rows[pattern])
            addends[SIGNATURE] += codes.salt[code] * value
            addends[codes.target[code]] += codes.multiplier[code] * value


@compiled
def _merge(side: Side, size: int, coalition: int, seats: int, width: int) -> int:
    """Numbers the patterns by the coalition's codes alone, and finds the sums of each group. Returns how many."""
    signatures = side.numbering.signatures
    for pattern in range(size):
        signatures[pattern] = 0
    for seat in range(seats):
        if coalition >> seat & 1:
            for pattern in range(size):
                signatures[pattern] += side.addends[(pattern * seats + seat) * width + SIGNATURE]
    count = _number(side.numbering, size)
    for at in range(count * width):
        side.sums[at] = 0
    for seat in range(seats):
        if coalition >> seat & 1:
            for group in range(count):
                addends = shifted(side.addends, (side.numbering.first[group] * seats + seat) * width)
                for at in range(CELL, width):
                    side.sums[group * width + at] += addends[at]
    return count


@compiled
def _number(numbering: Numbering, size: int) -> int:
    """Returns how many of the first `size` signatures are distinct."""
    signatures, slots, numbers, first = numbering
    bits = 1
    while 1 << bits < 2 * size:
        bits += 1
    for slot in range(1 << bits):
        slots[slot] = -1
    count = 0
    for at in range(size):
        slot = int(np.int64(signatures[at] >> np.uint64(KEY_BITS - bits)))
        while slots[slot] >= 0 and signatures[slots[slot]] != signatures[at]:
            slot = (slot + 1) & ((1 << bits) - 1)
        if slots[slot] < 0:
            slots[slot] = at
            numbers[at] = count
            first[count] = at
            count += 1
        numbers[at] = numbers[slots[slot]]
    return count
