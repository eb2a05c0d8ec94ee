"""Which way rows go at a node, and walks over whole trees that need nothing more."""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import at_most, at_most_or_missing, shifted
from shapcli.solvers.compiling.sizes import STEP
from shapcli.solvers.tree.arguments import MAX_WIDTH, Matrix, Output, Shape


@compiled
def split_at(nodes: Nodes, node: int) -> Any:
    """A node's test, read once for many rows."""
    return nodes.threshold[node], nodes.missing_left[node] != 0, nodes.set_at[node], nodes.sets


@compiled
def goes_left(split: Any, value: float) -> bool:
    threshold, missing_left, set_at, sets = split
    if set_at == 0 or value != value:
        return (value <= threshold) | (missing_left & (value != value))
    if not -1 < value < 32 * sets[set_at]:
        return False
    return sets[set_at + 1 + (int(value) >> 5)] >> (int(value) & 31) & 1 == 1


@compiled
def left_step(split: Any, values: Floats) -> int:
    """`goes_left` for the next STEP values, as bits."""
    threshold, missing_left, set_at, _ = split
    if set_at == 0:
        return at_most_or_missing(values, threshold) if missing_left else at_most(values, threshold)
    bits = 0
    for at in range(STEP):
        bits |= goes_left(split, values[at]) << at
    return bits


@compiled
def next_node(nodes: Nodes, shape: Shape, node: int) -> int:
    """From left to right, a node before its children."""
    return nodes.left[node] if nodes.column[node] >= 0 else shape.skip[node]


@compiled
def left_share(nodes: Nodes, node: int) -> float:
    """The part of a node's training data that went left; half, if none came."""
    left, right = nodes.cover[nodes.left[node]], nodes.cover[nodes.right[node]]
    return left / (left + right) if left + right > 0 else 0.5


@compiled
def predict(nodes: Nodes, shape: Shape, output: Output, rows: Matrix, sums: Floats) -> None:
    for tree in range(output.size):
        for row in range(rows.size):
            node = output.roots[tree]
            while nodes.column[node] >= 0:
                value = rows.values[rows.start[nodes.column[node]] + row]
                node = nodes.left[node] if goes_left(split_at(nodes, node), value) else nodes.right[node]
            sums[row] += output.values[node] - output.centre[tree]


@compiled
def survey(nodes: Nodes, shape: Shape, count: int, roots: Ints, space: Any, leaves: Ints) -> None:
    """Fills in `shape`, and counts each tree's leaves by width."""
    path, holder, slot_of = space
    for tree in range(count):
        node, by_width = roots[tree], shifted(leaves, tree * MAX_WIDTH)
        shape.skip[node] = -1
        while node >= 0:
            depth, width = shape.depth[node], shape.width[node]
            path[depth] = node
            if nodes.column[node] < 0:
                by_width[min(width, MAX_WIDTH - 1)] += 1
                while depth >= 0 and shape.widest[path[depth]] < width:
                    shape.widest[path[depth]] = width
                    depth -= 1
                node = shape.skip[node]
                continue
            player, left, right = shape.player[nodes.column[node]], nodes.left[node], nodes.right[node]
            if slot_of[player] >= width or holder[slot_of[player]] != player:
                slot_of[player], holder[width] = width, player
                width += 1
            shape.slot[node] = slot_of[player]
            shape.depth[left] = shape.depth[right] = depth + 1
            shape.width[left] = shape.width[right] = width
            shape.skip[left], shape.skip[right] = right, shape.skip[node]
            node = left
