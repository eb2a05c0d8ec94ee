"""The leaf that a mix of two rows reaches, as the one bit that the masks of all its players have in common."""

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import intersect, lowest_bit, shifted
from shapcli.solvers.compiling.sizes import LANES, WORD
from shapcli.solvers.tree.arguments import TILE, ChainSpace, LeafBits, Matrix, Output, Pairing, Shape, Slots
from shapcli.solvers.tree.kernels.splits import goes_left, next_node, split_at

#: A word's values: one for each bit, and one for none.
VALUES = WORD + 1


@compiled
def number(nodes: Nodes, shape: Shape, output: Output, leaves: LeafBits) -> None:
    """Gives the leaves their bits."""
    bit = 0
    for tree in range(output.size):
        node = output.roots[tree]
        while node >= 0:
            leaves.first[node] = bit
            if nodes.column[node] < 0:
                leaves.values[bit // WORD * VALUES + bit % WORD] = output.values[node] - output.centre[tree]
                bit += 1
            node = next_node(nodes, shape, node)
        node = output.roots[tree]
        while node >= 0:
            leaves.stop[node] = leaves.first[shape.skip[node]] if shape.skip[node] >= 0 else bit
            node = next_node(nodes, shape, node)
        bit += -bit % WORD


@compiled
def fill(
    nodes: Nodes, shape: Shape, output: Output, leaves: LeafBits, rows: Matrix, starts: Ints, row_of: Ints, bits: Ints
) -> None:
    """Clears the leaves that each entry cannot reach. A player's entries run from `starts`, and each is of some row."""
    for tree in range(output.size):
        node = output.roots[tree]
        while node >= 0:
            column = nodes.column[node]
            if column >= 0:
                split = split_at(nodes, node)
                player = shape.player[column]
                for entry in range(starts[player], starts[player + 1]):
                    left = goes_left(split, rows.values[rows.start[column] + row_of[entry]])
                    missed = nodes.right[node] if left else nodes.left[node]
                    _clear(shifted(bits, entry * leaves.words), leaves.first[missed], leaves.stop[missed])
            node = next_node(nodes, shape, node)


@compiled
def evaluate(leaves: LeafBits, pairing: Pairing, slots: Slots, space: ChainSpace, sums: Floats) -> None:
    """Adds the trees' sum to `sums`, by line, slot and step. The rows of a slot share the work on its reference row."""
    for slot in range(slots.size):
        other = shifted(pairing.reference.entry, slots.components[slot] * pairing.n_players)
        step = 0
        while step < slots.steps:
            members = shifted(slots.members, slot * slots.slot_stride + step * slots.step_stride)
            length = _find_chain(members, slots, slots.steps - step, pairing.n_players, pairing.players, space)
            for start in range(0, leaves.words, TILE):
                _narrow_by_absent(leaves, start, pairing, other, space)
                for line in range(slots.lines):
                    at = line * slots.size + slot
                    own_sums = shifted(sums, at * slots.steps + step)
                    _follow(leaves, start, pairing, slots.rows[at], other, length, space, own_sums)
            step += length


@compiled
def _find_chain(members: Ints, slots: Slots, most: int, count: int, players: Ints, space: ChainSpace) -> int:
    """How many coalitions in a row each hold the one before. Fills in their order and sizes."""
    order, waiting, sizes, _, _ = space
    for player in range(count):
        waiting[player] = player
    joined = 0
    length = 0
    while length < most:
        coalition = shifted(members, length * slots.step_stride)
        held = 0
        for place in range(joined):
            held += coalition[players[order[place]] * slots.player_stride]
        if held < joined:
            break
        still = 0
        for place in range(count - joined):
            # Written to both lists and kept in one, which is cheaper than a branch.
            player = order[joined] = waiting[still] = waiting[place]
            member = coalition[players[player] * slots.player_stride] != 0
            joined += member
            still += 1 - member
        sizes[length] = joined
        length += 1
    for place in range(joined, count):
        order[place] = waiting[place - joined]
    return length


@compiled
def _narrow_by_absent(leaves: LeafBits, start: int, pairing: Pairing, other: Ints, space: ChainSpace) -> None:
    """For the tile of words from `start`, and the reference row whose entries are `other`."""
    order, _, sizes, _, absent = space
    width = min(TILE, leaves.words - start)
    for place in range(pairing.n_players - 1, sizes[0] - 1, -1):
        mask = shifted(pairing.reference.bits, other[order[place]] * leaves.words + start)
        _narrow(shifted(absent, place * TILE), shifted(absent, (place + 1) * TILE), mask, width)


@compiled
def _follow(
    leaves: LeafBits, start: int, pairing: Pairing, row: int, other: Ints, length: int, space: ChainSpace, sums: Floats
) -> None:
    """Along a chain, for one row and one tile. Each player's mask is read once, however long the chain is."""
    order, _, sizes, present, absent = space
    width = min(TILE, leaves.words - start)
    own = shifted(pairing.rows.entry, row * pairing.n_players)
    twin = shifted(pairing.twin, row * pairing.n_players)
    allowed = shifted(absent, pairing.n_players * TILE)
    joined = 0
    value = 0.0
    for step in range(length):
        changed = step == 0
        for place in range(joined, sizes[step]):
            player = order[place]
            _narrow(present, allowed, shifted(pairing.rows.bits, own[player] * leaves.words + start), width)
            allowed = present
            changed |= twin[player] != other[player]
        joined = sizes[step]
        if changed:
            value = _reached(shifted(leaves.values, start * VALUES), allowed, shifted(absent, joined * TILE), width)
        sums[step] += value


@compiled
def _narrow(target: Ints, one: Ints, other: Ints, width: int) -> None:
    for vector in range(width // LANES):
        at = vector * LANES
        intersect(shifted(target, at), shifted(one, at), shifted(other, at))


@compiled
def _reached(values: Floats, one: Ints, other: Ints, width: int) -> float:
    """The sum of the leaves that two masks both allow. Four sums take turns, since each waits for its last addition."""
    first = second = third = fourth = 0.0
    for four in range(width >> 2):
        at = 4 * four
        own = shifted(values, at * VALUES)
        first += own[lowest_bit(one[at] & other[at])]
        second += own[VALUES + lowest_bit(one[at + 1] & other[at + 1])]
        third += own[2 * VALUES + lowest_bit(one[at + 2] & other[at + 2])]
        fourth += own[3 * VALUES + lowest_bit(one[at + 3] & other[at + 3])]
    return (first + second) + (third + fourth)


@compiled
def _clear(words: Ints, first: int, stop: int) -> None:
    for word in range(first // WORD, (stop - 1) // WORD + 1):
        lowest = max(first - word * WORD, 0)
        highest = min(stop - word * WORD, WORD) - 1
        words[word] &= ~((-1 << lowest) & ~(-2 << highest))
