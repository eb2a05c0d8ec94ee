"""The Walsh-Hadamard spectrum of one row's game, kept sparse: a tree couples only the players on one path."""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import choose, load, shifted, spread, store
from shapcli.solvers.compiling.sizes import LANES
from shapcli.solvers.tree.arguments import MAX_WIDTH, Index, Matrix, Output, Shape, Spectrum, SpectrumSums, Terms
from shapcli.solvers.tree.kernels.splits import goes_left, left_share, split_at

#: For the first three players: the lanes whose subset holds them.
HOLDING = 0xF0CCAA


@compiled
def number_of(index: Index, key: int) -> int:
    """A set's number, which is new if the set is; 0 once the index is full."""
    cell = key & index.mask
    while index.cells[cell] and index.keys[index.cells[cell]] != key:
        cell = (cell + 1) & index.mask
    if index.cells[cell] == 0 and index.keys[0] < index.capacity:
        index.keys[0] += 1
        index.cells[cell], index.keys[index.keys[0]] = index.keys[0], key
    return index.cells[cell]


@compiled
def _with_player(spectrum: Spectrum, smaller: int, player: int, key: int) -> int:
    """The number of the set that is another set plus a player."""
    index = spectrum.numbers
    known = index.keys[0]
    number = number_of(index, index.keys[smaller] ^ key if smaller else key)
    if number > known:
        spectrum.smaller[number], spectrum.added[number] = smaller, player
    return number


@compiled
def of_terms(terms: Terms, spectrum: Spectrum, space: Any) -> None:
    """A term is its weight times (1 + chi) / 2 for each player that is present, and (1 - chi) / 2 if it is absent."""
    numbers, parts = space  # by subset of the term's players
    for term in range(1, terms.numbers.keys[0] + 1):
        start, size = terms.starts[term - 1], terms.starts[term] - terms.starts[term - 1]
        parts[0] = terms.weights[term] / (1 << size)
        spectrum.coefficients[0] += parts[0]
        for at in range(size):
            claim = terms.claims[start + at]
            key, sign = terms.member_keys[claim & ~1], 1 - 2 * (claim & 1)
            for without in range(1 << at):
                number = numbers[without + (1 << at)] = _with_player(spectrum, numbers[without], claim >> 1, key)
                part = parts[without + (1 << at)] = parts[without] * sign
                spectrum.coefficients[number] += part
        if spectrum.numbers.keys[0] == spectrum.numbers.capacity:
            return


@compiled
def of_paths(
    nodes: Nodes,
    shape: Shape,
    output: Output,
    row: Matrix,
    keys: Ints,
    spectrum: Spectrum,
    by_subset: Any,
    stack: Floats,
) -> None:
    """In the path-dependent game, a leaf is its value times (h + c) / 2 + chi (h - c) / 2 for each player on its path.

    Coefficients are summed by subset of the path's players. Those of a player go to the spectrum once the split that
    brought it in is left behind. `stack` has h and c for each player, by pending node.
    """
    numbers, sums, product = by_subset
    for tree in range(output.size):
        node, top = output.roots[tree], 0
        while node >= 0 and spectrum.numbers.keys[0] < spectrum.numbers.capacity:
            own, column, width = shifted(stack, top * 2 * MAX_WIDTH), nodes.column[node], shape.width[node]
            if column >= 0:
                slot, player, left = shape.slot[node], shape.player[column], shifted(own, 2 * MAX_WIDTH)
                if slot == width:
                    own[2 * slot] = own[2 * slot + 1] = 1.0
                    for without in range(1 << slot):
                        numbers[without + (1 << slot)] = _with_player(
                            spectrum, numbers[without], player, keys[2 * player]
                        )
                for at in range(2 * width + 2):
                    left[at] = own[at]
                met = 1.0 * goes_left(split_at(nodes, node), row.values[row.start[column]])
                share = left_share(nodes, node)
                left[2 * slot], left[2 * slot + 1] = own[2 * slot] * met, own[2 * slot + 1] * share
                own[2 * slot], own[2 * slot + 1] = own[2 * slot] * (1 - met), own[2 * slot + 1] * (1 - share)
                node, top = nodes.left[node], top + 1
                continue
            _add_leaf(output.values[node] - output.centre[tree], width, own, product, sums)
            node, top = shape.skip[node], top - 1
            for subset in range(1 << (shape.width[node] if node >= 0 else 0), 1 << width):
                spectrum.coefficients[numbers[subset]] += sums[subset]
                sums[subset] = 0.0
    spectrum.coefficients[0] += sums[0]
    sums[0] = 0.0


@compiled
def _add_leaf(value: float, width: int, fractions: Floats, product: Floats, sums: Floats) -> None:
    """Each player doubles the product. The first three do so within the lanes."""
    first = choose((1 << (1 << min(width, 3))) - 1, spread(value / (1 << width)), 0.0)
    for slot in range(min(width, 3)):
        h, c = fractions[2 * slot], fractions[2 * slot + 1]
        first = first * choose(HOLDING >> LANES * slot, h - c, h + c)
    store(product, 0, first)
    for slot in range(3, width):
        h, c = fractions[2 * slot], fractions[2 * slot + 1]
        for vector in range((1 << slot) // LANES):
            without = load(product, vector * LANES)
            store(product, vector * LANES + (1 << slot), without * (h - c))
            store(product, vector * LANES, without * (h + c))
    for vector in range(((1 << width) + LANES - 1) // LANES):
        store(sums, vector * LANES, load(sums, vector * LANES) + load(product, vector * LANES))


@compiled
def merge(part: Spectrum, total: Spectrum, numbers: Ints) -> None:
    total.coefficients[0] += part.coefficients[0]
    for own in range(1, part.numbers.keys[0] + 1):
        smaller, keys = part.smaller[own], part.numbers.keys
        key = keys[own] ^ keys[smaller] if smaller else keys[own]
        numbers[own] = _with_player(total, numbers[smaller], part.added[own], key)
        total.coefficients[numbers[own]] += part.coefficients[own]


@compiled
def summarise(spectrum: Spectrum, n_players: int, members: Ints, sums: SpectrumSums) -> None:
    empty, alone, odd, shared = sums
    for number in range(1, spectrum.numbers.keys[0] + 1):
        size, rest, coefficient = 0, number, spectrum.coefficients[number]
        while rest:
            members[size], rest = spectrum.added[rest], spectrum.smaller[rest]
            size += 1
        part = coefficient / size
        empty[0] += -coefficient if size & 1 else coefficient
        for one in range(size):
            alone[members[one]] += coefficient * coefficient
            odd[members[one]] += part * (size & 1)
            for other in range(one):
                shared[members[one] * n_players + members[other]] += coefficient * part
