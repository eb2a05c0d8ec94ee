"""The Walsh-Hadamard spectrum of one row's game, kept sparse: a tree couples only the players on one path."""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.tree.kernels.build import compiled
from shapcli.solvers.tree.layout import Index, Terms


@compiled
def _number(index: Index, key: int) -> int:
    """A set's number, which is new if the set is; 0 once the index is full."""
    cell = key & index.mask
    while index.cells[cell] and index.keys[index.cells[cell]] != key:
        cell = (cell + 1) & index.mask
    if index.cells[cell] == 0 and index.keys[0] < index.capacity:
        index.keys[0] += 1
        index.cells[cell], index.keys[index.keys[0]] = index.keys[0], key
    return index.cells[cell]


@compiled
def add_term(terms: Terms, key: int, claims: Ints, size: int, weight: float) -> None:
    known = terms.numbers.keys[0]
    number = _number(terms.numbers, key)
    terms.allowance[1] -= 1
    if number > known:
        terms.allowance[0] -= 1 << min(size, 40)
    if number == 0 or terms.allowance[0] < 0:
        terms.allowance[1] = -1
        return
    if number > known:
        terms.starts[number] = terms.starts[known] + size
        for at in range(size):
            terms.claims[terms.starts[known] + at] = claims[at]
    terms.weights[number] += weight


@compiled
def expand(terms: Terms, index: Index, spectrum: Any, space: Any) -> None:
    """Adds the terms to the spectrum. A term is its weight times the product of (1 + chi) / 2 over the players that
    are present and (1 - chi) / 2 over those absent. A set is remembered as a smaller one plus a player."""
    coefficients, smaller, added = spectrum
    keys, numbers, parts = space
    for term in range(1, terms.numbers.keys[0] + 1):
        start, size = terms.starts[term - 1], terms.starts[term] - terms.starts[term - 1]
        parts[0] = terms.weights[term] / (1 << size)
        for at in range(size):
            claim = terms.claims[start + at]
            key, sign = terms.member_keys[claim & ~1], 1 - 2 * (claim & 1)
            for without in range(1 << at):
                within, known = without + (1 << at), index.keys[0]
                keys[within], parts[within] = keys[without] ^ key, parts[without] * sign
                number = numbers[within] = _number(index, keys[within])
                coefficients[number] += parts[within]
                if number > known:
                    smaller[number], added[number] = numbers[without], claim >> 1


@compiled
def energies(index: Index, spectrum: Any, n_players: int, members: Ints, whole: Floats, shared: Floats) -> None:
    """Sums c(T)^2 by member of T, and c(T)^2 / |T| by pair of members, each pair in one of its two orders."""
    coefficients, smaller, added = spectrum
    for number in range(1, index.keys[0] + 1):
        size, rest, energy = 0, number, coefficients[number] * coefficients[number]
        while rest:
            members[size], rest = added[rest], smaller[rest]
            size += 1
        for one in range(size):
            whole[members[one]] += energy
            for other in range(one):
                shared[members[one] * n_players + members[other]] += energy / size
