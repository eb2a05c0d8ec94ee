"""Path-dependent values of trees of any depth, for 64 rows at a time.

phi_i = sum over leaves of w (h_i - c_i) * integral_0^1 prod_{j != i} (h_j t + c_j (1 - t)) dt, where h says whether
the row meets a player's conditions and c is the training fraction that does. At each point t of the quadrature,
the product goes down the tree and the weighted sum comes up. An edge is credited with the change that it makes
to (h - c) / (h t + c (1 - t)), so a player's edges on a path add up to its term.
"""

from typing import Any

from shapcli.core.arrays import Floats
from shapcli.core.trees import Nodes
from shapcli.solvers.tree.kernels.build import compiled
from shapcli.solvers.tree.kernels.lanes import choose, load, shifted, spread, store
from shapcli.solvers.tree.kernels.splits import left_bits, left_share, split_at
from shapcli.solvers.tree.layout import LANES, WORD, Matrix, Output, Rule, Shape


@compiled
def explain(
    nodes: Nodes,
    shape: Shape,
    output: Output,
    limit: int,
    rows: Matrix,
    rule: Rule,
    space: Any,
    phi: Floats,
    base: Floats,
) -> None:
    """Adds to `phi`, which is laid out like `rows`, and to the base value what the leaves wider than `limit` give."""
    # By level, for the edge that leads down to it. Level 0 stands for a player that has not been split on.
    path, lefts, met, earlier, latest, shares, fraction, reach, inverse, factors, products, sums = space
    size = rule.size
    met[0], fraction[0], reach[0] = -1, 1.0, 1.0
    for point in range(size):
        inverse[point] = 1.0
    for at in range(size * WORD):
        products[at] = 1.0
    for tree in range(output.size):
        for word in range((rows.size + WORD - 1) // WORD):
            first = word * WORD
            vectors = (min(WORD, rows.size - first) + LANES - 1) // LANES
            node = output.roots[tree]
            while node >= 0:
                level, is_wide = shape.depth[node], shape.widest[node] > limit
                is_leaf = nodes.column[node] < 0 or not is_wide
                value = output.values[node] - output.centre[tree] if is_leaf and is_wide else 0.0
                if level:
                    parent = path[level - 1]
                    is_left, before = nodes.left[parent] == node, latest[shape.slot[parent]]
                    share = shares[level - 1] if is_left else 1 - shares[level - 1]
                    earlier[level], latest[shape.slot[parent]] = before, level
                    met[level] = met[before] & (lefts[level - 1] if is_left else ~lefts[level - 1])
                    fraction[level], reach[level] = fraction[before] * share, reach[level - 1] * share
                    own = shifted(factors, level * size * 4)
                    _edge_factors(rule, fraction[before], fraction[level], inverse, before, level, own)
                    _go_down(size, vectors, met[before], met[level], share, own, value, products, sums, level)
                if not is_leaf:
                    path[level], shares[level] = node, left_share(nodes, node)
                    values = shifted(rows.values, rows.start[nodes.column[node]] + first)
                    lefts[level] = left_bits(split_at(nodes, node), values)
                    node = nodes.left[node]
                    continue
                if word == 0:
                    base[0] += value * reach[level]
                node = shape.skip[node]
                stop = shape.depth[node] if node >= 0 else 1
                while level >= stop:
                    parent, before = path[level - 1], earlier[level]
                    credit = shifted(phi, shape.player[nodes.column[parent]] * rows.stride + first)
                    own = shifted(factors, level * size * 4)
                    _go_up(size, vectors, met[before], met[level], own, sums, level, credit)
                    latest[shape.slot[parent]] = before
                    level -= 1


@compiled
def _edge_factors(rule: Rule, was: float, now: float, inverse: Floats, before: int, level: int, own: Floats) -> None:
    """For rows that still meet the player's conditions, and rows that fail here: the product's factor, and the credit.

    `was` and `now` are c above and below the edge. Nothing is divided by c, which may be 0.
    """
    for point in range(rule.size):
        t, weight, old = rule.points[point], rule.weights[point], inverse[before * rule.size + point]
        factor = t + now * (1 - t)
        new = inverse[level * rule.size + point] = 1 / factor
        own[4 * point], own[4 * point + 1] = factor * old, now * (1 - t) * old
        own[4 * point + 2] = weight * ((1 - now) * new - (1 - was) * old)
        own[4 * point + 3] = -weight * old / (1 - t)


@compiled
def _go_down(
    size: int, vectors: int, had: int, met: int, share: float, own: Floats, value: float, products: Any, sums: Any,
    level: int,
) -> None:  # fmt: skip
    for vector in range(vectors):
        for point in range(size):
            at = level * size * WORD + (vector * size + point) * LANES
            product = load(products, at - size * WORD) * choose(
                met, own[4 * point], choose(had, own[4 * point + 1], share)
            )
            store(products, at, product)
            store(sums, at, product * value)
        had, met = had >> LANES, met >> LANES


@compiled
def _go_up(size: int, vectors: int, had: int, met: int, own: Floats, sums: Floats, level: int, credit: Floats) -> None:
    for vector in range(vectors):
        integral = spread(0.0)
        for point in range(size):
            at = level * size * WORD + (vector * size + point) * LANES
            below = load(sums, at)
            store(sums, at - size * WORD, load(sums, at - size * WORD) + below)
            integral += below * choose(met, own[4 * point + 2], own[4 * point + 3])
        store(credit, vector * LANES, load(credit, vector * LANES) + choose(had, integral, 0.0))
        had, met = had >> LANES, met >> LANES
