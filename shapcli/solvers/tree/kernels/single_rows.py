"""Values of one row at a time, from what was worked out beforehand. The other kernels need many rows to pay."""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import choose, load, shifted, spread, store, total
from shapcli.solvers.compiling.sizes import LANES
from shapcli.solvers.tree.arguments import (
    MAX_TABLE_WIDTH,
    EdgeSpace,
    Masses,
    MassesSpace,
    Matrix,
    Output,
    Rule,
    Shape,
    SplitOrder,
    TableConstants,
    Terms,
    Totals,
)
from shapcli.solvers.tree.kernels.pairs import add_term
from shapcli.solvers.tree.kernels.splits import goes_left, left_share, split_at


@compiled
def order_splits(
    nodes: Nodes, shape: Shape, output: Output, path: Ints, reach: Floats, fraction: Floats, order: SplitOrder
) -> None:
    """`reach` and `fraction` are by node: the part of the training data that gets there, and c for the edge to it."""
    count = 0
    for tree in range(output.size):
        node = output.roots[tree]
        reach[node] = fraction[node] = 1.0
        while node >= 0:
            if nodes.column[node] < 0:
                order.base[0] += reach[node] * (output.values[node] - output.centre[tree])
                node = shape.skip[node]
                continue
            level = shape.depth[node]
            path[level] = node
            while level and shape.slot[path[level - 1]] != shape.slot[node]:
                level -= 1
            share = left_share(nodes, node)
            order.node[count] = node
            order.earlier[count] = path[level] - output.roots[tree]
            order.share[count] = share
            order.fraction[count] = fraction[path[level]]
            for child, part in ((nodes.left[node], share), (nodes.right[node], 1 - share)):
                reach[child] = reach[node] * part
                fraction[child] = order.fraction[count] * part
            count += 1
            node = nodes.left[node]
        order.starts[tree + 1] = count


@compiled
def by_quadrature(
    nodes: Nodes, shape: Shape, output: Output, order: SplitOrder, rows: Matrix, rule: Rule, players: int,
    space: EdgeSpace, totals: Totals,
) -> None:  # fmt: skip
    """The path-dependent values, as in `kernels.quadrature`, but the lanes are the points of the quadrature."""
    totals.base[0] += order.base[0]
    space.met[0] = 1
    for row in range(rows.size):
        for vector in range(rule.padded // LANES):
            points = shifted(rule.points, vector * LANES)
            for tree in range(output.size):
                _pass_down(nodes, output, tree, order, rows, row, points, space)
                _pass_up(nodes, shape, output, tree, order, space)
            for player in range(players):
                weighted = load(space.by_player, player * LANES) * load(rule.weights, vector * LANES)
                totals.phi[player * rows.stride + row] += total(weighted)
                store(space.by_player, player * LANES, 0.0)


@compiled
def _pass_down(
    nodes: Nodes, output: Output, tree: int, order: SplitOrder, rows: Matrix, row: int, points: Floats, space: EdgeSpace
) -> None:
    """Gives each node its P, and each split its f and P df/dt."""
    root = output.roots[tree]
    t = load(points, 0)
    rest = spread(1.0) - t
    store(space.products, 0, 1.0)
    for at in range(order.starts[tree], order.starts[tree + 1]):
        node = order.node[at]
        own = (node - root) * LANES
        left = nodes.left[node] - root
        right = nodes.right[node] - root
        met = space.met[order.earlier[at]]
        is_left = goes_left(split_at(nodes, node), rows.values[rows.start[nodes.column[node]] + row])
        space.met[left] = met * is_left
        space.met[right] = met * (1 - is_left)
        lean = met * (is_left - order.share[at])
        inverse = spread(1.0) / (t + rest * order.fraction[at])
        part_left = t * inverse * lean + order.share[at]
        product = load(space.products, own)
        store(space.parts_left, own, part_left)
        store(space.slopes, own, product * inverse * inverse * (lean * order.fraction[at]))
        store(space.products, left * LANES, product * part_left)
        store(space.products, right * LANES, product * (spread(1.0) - part_left))


@compiled
def _pass_up(nodes: Nodes, shape: Shape, output: Output, tree: int, order: SplitOrder, space: EdgeSpace) -> None:
    """Each split's Q takes the place of its P."""
    root = output.roots[tree]
    for at in range(order.starts[tree + 1] - 1, order.starts[tree] - 1, -1):
        node = order.node[at]
        own = (node - root) * LANES
        on_right = _value_below(nodes, output, tree, nodes.right[node], space)
        difference = _value_below(nodes, output, tree, nodes.left[node], space) - on_right
        player = shape.player[nodes.column[node]] * LANES
        store(space.by_player, player, load(space.by_player, player) + load(space.slopes, own) * difference)
        store(space.products, own, on_right + load(space.parts_left, own) * difference)


@compiled
def _value_below(nodes: Nodes, output: Output, tree: int, node: int, space: EdgeSpace) -> Any:
    """Q. Lanes are chosen, since a branch would be a guess."""
    if_leaf = output.values[node] - output.centre[tree]
    return choose(-int(nodes.column[node] < 0), if_leaf, load(space.products, (node - output.roots[tree]) * LANES))


@compiled
def by_masses(
    nodes: Nodes, shape: Shape, output: Output, limit: int, rows: Matrix, found: Masses, constants: TableConstants,
    space: MassesSpace, terms: Terms, totals: Totals,
) -> None:  # fmt: skip
    """The interventional values of the leaves within `limit`: the one entry of each leaf's table that a row needs.

    The terms of a single row are recorded while they have an allowance.
    """
    stack, holder, by_slot, _ = space
    for row in range(rows.size):
        leaf = 0
        for tree in range(output.size):
            node = output.roots[tree]
            top = stack[0] = 0
            while node >= 0:
                width = shape.width[node]
                column = nodes.column[node]
                failed = stack[top]
                if width <= limit and column >= 0:
                    slot = shape.slot[node]
                    holder[slot] = shape.player[column]
                    is_left = goes_left(split_at(nodes, node), rows.values[rows.start[column] + row])
                    stack[top] = failed | is_left << slot
                    stack[top + 1] = failed | (1 - is_left) << slot
                    node = nodes.left[node]
                    top += 1
                    continue
                if width <= limit:
                    value = output.values[node] - output.centre[tree]
                    reached = _entry(found, leaf, failed, constants, by_slot)
                    for slot in range(width):
                        totals.phi[holder[slot] * rows.stride + row] += value * by_slot[slot]
                    totals.base[0] += value * reached if row == 0 else 0.0
                    if terms.allowance[0] >= 0 and value != 0:
                        _add_terms(found, leaf, failed, width, value, space, terms)
                    leaf += 1
                node = shape.skip[node]
                top -= 1


@compiled
def _entry(found: Masses, leaf: int, failed: int, constants: TableConstants, by_slot: Floats) -> float:
    """Fills in what each player gets of a leaf worth 1. Returns the mass of the reference that reaches it."""
    weights = shifted(constants.worth, 2 * (MAX_TABLE_WIDTH + 1) * constants.sizes[failed])
    low = high = spread(0.0)
    loss = reached = 0.0
    for at in range(found.starts[leaf], found.starts[leaf + 1]):
        other = found.patterns[at]
        mass = found.masses[at] * (other & failed == 0)
        gain = mass * weights[2 * constants.sizes[other]]
        low += choose(other, gain, 0.0)
        high += choose(other >> LANES, gain, 0.0)
        loss += mass * weights[2 * constants.sizes[other] + 1]
        reached += mass * (other == 0)
    store(by_slot, 0, choose(failed, loss, low))
    store(by_slot, LANES, choose(failed >> LANES, loss, high))
    return reached


@compiled
def _add_terms(
    found: Masses, leaf: int, failed: int, width: int, value: float, space: MassesSpace, terms: Terms
) -> None:
    """The players that the reference fails must be present, and those that the row fails absent."""
    for at in range(found.starts[leaf], found.starts[leaf + 1]):
        other = found.patterns[at]
        if other & failed:
            continue
        key = size = 0
        for slot in range(width):
            claim = space.claims[size] = 2 * space.holder[slot] + (failed >> slot & 1)
            is_claimed = (failed | other) >> slot & 1
            key ^= terms.member_keys[claim] * is_claimed
            size += is_claimed
        add_term(terms, key, space.claims, size, value * found.masses[at])
