"""Interventional values of trees of any depth, by following the pairs of rows that can reach each node.

A state is some rows and some reference rows that get to a node together, on condition that certain players are
present and others absent. Where the two sides part at a split on a player that is still free, one state follows
the rows and claims it present, and another follows the reference and claims it absent. At a leaf the state is one
term of the game, whose Shapley values and interaction indices depend only on the number of claims of each kind.
"""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import shifted
from shapcli.solvers.tree.arguments import (
    STATE,
    Matrix,
    Output,
    PairLines,
    PairsSpace,
    RowWeights,
    Shape,
    Terms,
    Totals,
)
from shapcli.solvers.tree.kernels.pair_lines import line_of
from shapcli.solvers.tree.kernels.spectrum import number_of
from shapcli.solvers.tree.kernels.splits import goes_left, split_at

FREE, PRESENT, ABSENT = 0, 1, 2
NO_CLAIM = -1
#: In place of a node: the subtree below a claim is done.
RELEASE = -1


@compiled
def explain(
    nodes: Nodes, shape: Shape, output: Output, limit: int, rows: Matrix, reference: Matrix, side: int, weights: Floats,
    space: PairsSpace, terms: Terms, pairs: PairLines, totals: Totals,
) -> None:  # fmt: skip
    """Adds to the totals what the leaves wider than `limit` give, summed over the reference rows.

    `weights` is a square of a! b! / (a + b + 1)!. The terms of a single row are recorded while they have an allowance.
    """
    states, xs, zs, reference_weights, spare, role, claims, keys, earned = space
    phi, base = totals
    by_pairs = shifted(earned, 2 * rows.stride)  # by how many of the two are absent
    for tree in range(output.size):
        for row in range((5 if pairs.size else 2) * rows.stride):
            earned[row] = 0.0
        top = _push(states, 0, output.roots[tree], NO_CLAIM, 0, rows.size, 0, reference.size)
        present = absent = 0
        while top:
            top -= 1
            state = shifted(states, top * STATE)
            node, claim, x0, x1, z0, z1 = state[0], state[1], state[2], state[3], state[4], state[5]
            if limit >= 0 and node != RELEASE and shape.widest[node] <= limit:
                continue
            if claim != NO_CLAIM:
                # A player gets what its rows earn between the claim and its release.
                player, kind, step = claim >> 1, claim & 1, -1 if node == RELEASE else 1
                credit, so_far = shifted(phi, player * rows.stride), shifted(earned, kind * rows.stride)
                for at in range(x0, x1):
                    credit[xs[at]] -= step * so_far[xs[at]]
                present, absent = present + step * (1 - kind), absent + step * kind
                # So does its pair with each player that was claimed before.
                for earlier in range(present + absent - (node != RELEASE) if pairs.size else 0):
                    credit = shifted(phi, line_of(pairs, player, claims[earlier] >> 1) * rows.stride)
                    so_far = shifted(by_pairs, (kind + (claims[earlier] & 1)) * rows.stride)
                    for at in range(x0, x1):
                        credit[xs[at]] -= step * so_far[xs[at]]
                role[player] = FREE if node == RELEASE else PRESENT + kind
                if node == RELEASE:
                    continue
                claims[present + absent - 1] = claim
                keys[present + absent] = keys[present + absent - 1] ^ terms.member_keys[claim]
                state[0] = RELEASE
                top += 1
            # The state goes on by itself for as long as it has one way to go.
            while nodes.column[node] >= 0 and (limit < 0 or shape.widest[node] > limit):
                column = nodes.column[node]
                player = shape.player[column]
                split = split_at(nodes, node)
                left, right = nodes.left[node], nodes.right[node]
                xm = zm = 0
                if role[player] != ABSENT:
                    xm = _partition(split, shifted(rows.values, rows.start[column]), xs, spare, x0, x1)
                if role[player] == PRESENT:
                    top = _push(states, top, right, NO_CLAIM, xm, x1, z0, z1 if xm > x0 else z0)
                    node, x1 = (left, xm) if xm > x0 else (right, x1)
                else:
                    zm = _partition(split, shifted(reference.values, reference.start[column]), zs, spare, z0, z1)
                    if role[player] == FREE:
                        top = _part(states, top, left, right, player, x0, xm, x1, z0, zm, z1)
                        break
                    top = _push(states, top, right, NO_CLAIM, x0, x1 if zm > z0 else x0, zm, z1)
                    node, z1 = (left, zm) if zm > z0 else (right, z1)
            if nodes.column[node] >= 0 or (limit >= 0 and shape.widest[node] <= limit):
                continue
            value = (output.values[node] - output.centre[tree]) * _mass(reference_weights, zs, z0, z1)
            gain, loss = weights[max(present - 1, 0) * side + absent], weights[present * side + max(absent - 1, 0)]
            for at in range(x0, x1):
                earned[xs[at]] += value * gain
                earned[rows.stride + xs[at]] -= value * loss
            for kind in range(max(2 - present, 0), min(absent, 2) + 1 if pairs.size else 0):
                index = weights[(present - 2 + kind) * side + absent - kind]
                index *= -value if kind == 1 else value
                for at in range(x0, x1):
                    by_pairs[kind * rows.stride + xs[at]] += index
            base[0] += value * (x1 - x0) / rows.size if present == 0 else 0.0
            if terms.allowance[0] >= 0 and value != 0:
                add_term(terms, keys[present + absent], claims, present + absent, value)


@compiled
def _mass(weights: RowWeights, order: Ints, start: int, stop: int) -> float:
    if not weights.given:
        return float(stop - start)
    mass = 0.0
    for at in range(start, stop):
        mass += weights.of_row[order[at]]
    return mass


@compiled
def _part(
    states: Ints, top: int, left: int, right: int, player: int, x0: int, xm: int, x1: int, z0: int, zm: int, z1: int
) -> int:
    """The states that follow a split on a free player."""
    if xm < x1:
        top = _push(states, top, right, NO_CLAIM, xm, x1, zm, z1)
        top = _push(states, top, right, 2 * player, xm, x1, z0, zm)
        top = _push(states, top, left, 2 * player + 1, xm, x1, z0, zm)
    if xm > x0:
        top = _push(states, top, left, NO_CLAIM, x0, xm, z0, zm)
        top = _push(states, top, left, 2 * player, x0, xm, zm, z1)
        top = _push(states, top, right, 2 * player + 1, x0, xm, zm, z1)
    return top


@compiled
def _push(states: Ints, top: int, node: int, claim: int, x0: int, x1: int, z0: int, z1: int) -> int:
    """An empty state is written too, and then overwritten: that is cheaper than a branch."""
    state = shifted(states, top * STATE)
    state[0], state[1], state[2], state[3], state[4], state[5] = node, claim, x0, x1, z0, z1
    return top + ((x1 > x0) & (z1 > z0))


@compiled
def _partition(split: Any, values: Floats, order: Ints, spare: Ints, start: int, stop: int) -> int:
    """Moves the rows that go left to the front of a range, and says where they end."""
    threshold, missing_left, set_at, sets = split
    # Each case becomes a loop of its own, with its constants folded in.
    if set_at:
        return _move(split, values, order, spare, start, stop)
    if missing_left:
        return _move((threshold, True, set_at, sets), values, order, spare, start, stop)
    return _move((threshold, False, set_at, sets), values, order, spare, start, stop)


@compiled
def _move(split: Any, values: Floats, order: Ints, spare: Ints, start: int, stop: int) -> int:
    middle, moved = start, 0
    for at in range(start, stop):
        row = order[middle] = spare[moved] = order[at]
        left = goes_left(split, values[row])
        middle, moved = middle + left, moved + 1 - left
    for at in range(moved):
        order[middle + at] = spare[at]
    return middle


@compiled
def add_term(terms: Terms, key: int, claims: Ints, size: int, weight: float) -> None:
    known = terms.numbers.keys[0]
    number = number_of(terms.numbers, key)
    terms.weights[number] += weight
    if number > known:
        terms.allowance[0] -= 1 << min(size, 40)
    if number == 0 or terms.allowance[0] < 0:
        terms.allowance[0] = -1
    elif number > known:
        terms.starts[number] = terms.starts[known] + size
        for at in range(size):
            terms.claims[terms.starts[known] + at] = claims[at]
