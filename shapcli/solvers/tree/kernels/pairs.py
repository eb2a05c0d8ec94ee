"""Interventional values of trees of any depth, by following the pairs of rows that can reach each node.

A state is some rows and some reference rows that get to a node together, on condition that certain players are
present and others absent. Where the two sides part at a split on a player that is still free, one state follows
the rows and claims it present, and another follows the reference and claims it absent. At a leaf the state is one
term of the game, whose Shapley values depend only on the number of claims of each kind.
"""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.tree.kernels.build import compiled
from shapcli.solvers.tree.kernels.lanes import shifted
from shapcli.solvers.tree.kernels.spectrum import add_term
from shapcli.solvers.tree.kernels.splits import goes_left, left_share, split_at
from shapcli.solvers.tree.layout import STATE, Matrix, Output, Shape, Terms

FREE, PRESENT, ABSENT = 0, 1, 2
#: In place of a node: the subtree below a claim is done.
RELEASE = -1


@compiled
def explain(
    nodes: Nodes, shape: Shape, output: Output, limit: int, rows: Matrix, reference: Matrix, worth: Any, space: Any,
    terms: Terms, phi: Floats, base: Floats,
) -> None:  # fmt: skip
    """Adds to `phi` and the base value what the leaves wider than `limit` give, summed over the reference rows.

    The terms of a single row are recorded for as long as they have an allowance. With no reference rows, the training
    counts stand in; that takes exponential time, so it ends with the allowance.
    """
    side, weights = worth  # a! b! / (a + b + 1)!, by a and b
    states, masses, xs, zs, role, claims, keys, earned = space
    counted = reference.size > 0
    for tree in range(output.size):
        for row in range(2 * rows.stride):
            earned[row] = 0.0
        whole = (0, reference.size, float(max(reference.size, 1)))
        top = _push(states, masses, 0, output.roots[tree], -1, (0, rows.size), whole)
        present = absent = 0
        while top and (counted or terms.allowance[1] >= 0):
            top -= 1
            state, mass = shifted(states, top * STATE), masses[top]
            node, claim, x0, x1, z0, z1 = state[0], state[1], state[2], state[3], state[4], state[5]
            if node != RELEASE and shape.widest[node] <= limit:
                continue
            if claim >= 0:
                # A player gets what its rows earn between the claim and its release.
                player, kind, step = claim >> 1, claim & 1, -1 if node == RELEASE else 1
                credit, so_far = shifted(phi, player * rows.stride), shifted(earned, kind * rows.stride)
                for at in range(x0, x1):
                    credit[xs[at]] -= step * so_far[xs[at]]
                present, absent = present + step * (1 - kind), absent + step * kind
                role[player] = FREE if node == RELEASE else PRESENT + kind
                if node == RELEASE:
                    continue
                claims[present + absent - 1] = claim
                keys[present + absent] = keys[present + absent - 1] ^ terms.member_keys[claim]
                state[0] = RELEASE
                top += 1
            column = nodes.column[node]
            if column < 0:
                value = (output.values[node] - output.centre[tree]) * mass
                gain = value * weights[(present - 1) * side + absent] if present else 0.0
                loss = value * weights[present * side + absent - 1] if absent else 0.0
                for at in range(x0, x1):
                    earned[xs[at]] += gain
                    earned[rows.stride + xs[at]] -= loss
                base[0] += value * (x1 - x0) / rows.size if present == 0 else 0.0
                if terms.allowance[1] >= 0 and value != 0:
                    add_term(terms, keys[present + absent], claims, present + absent, value)
                continue
            player, split = shape.player[column], split_at(nodes, node)
            xm = (
                x0
                if role[player] == ABSENT
                else _partition(split, shifted(rows.values, rows.start[column]), xs, x0, x1)
            )
            zm, left_mass = z0, 0.0
            if role[player] != PRESENT and counted:
                zm = _partition(split, shifted(reference.values, reference.start[column]), zs, z0, z1)
                left_mass = zm - z0
            elif role[player] != PRESENT:
                left_mass = mass * left_share(nodes, node)
            sides = ((x0, xm), (xm, x1), (x0, x1)), ((z0, zm, left_mass), (zm, z1, mass - left_mass), (z0, z1, mass))
            top = _branch(states, masses, top, nodes.left[node], nodes.right[node], player, role[player], sides)


@compiled
def _branch(states: Ints, masses: Floats, top: int, left: int, right: int, player: int, role: int, sides: Any) -> int:
    (x_left, x_right, x_all), (z_left, z_right, z_all) = sides
    if role == PRESENT:
        z_left = z_right = z_all
    elif role == ABSENT:
        x_left = x_right = x_all
    top = _push(states, masses, top, right, -1, x_right, z_right)
    top = _push(states, masses, top, left, -1, x_left, z_left)
    if role == FREE:
        top = _push(states, masses, top, right, 2 * player, x_right, z_left)
        top = _push(states, masses, top, right, 2 * player + 1, x_left, z_right)
        top = _push(states, masses, top, left, 2 * player, x_left, z_right)
        top = _push(states, masses, top, left, 2 * player + 1, x_right, z_left)
    return top


@compiled
def _push(states: Ints, masses: Floats, top: int, node: int, claim: int, xs: Any, zs: Any) -> int:
    """An empty state is written too, and then overwritten: that is cheaper than a branch."""
    state = shifted(states, top * STATE)
    state[0], state[1] = node, claim
    state[2], state[3] = xs
    state[4], state[5], masses[top] = zs
    return top + ((xs[1] > xs[0]) & (zs[2] > 0))


@compiled
def _partition(split: Any, values: Floats, order: Ints, start: int, stop: int) -> int:
    """Moves the rows that go left to the front of a range, and says where they end."""
    middle = start
    for at in range(start, stop):
        row = order[at]
        order[at], order[middle] = order[middle], row
        middle += goes_left(split, values[row])
    return middle
