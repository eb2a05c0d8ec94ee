"""The rows' patterns, from the root of a tree down to its branches.

At a node, a row's pattern has a bit for each player on the path whose conditions it fails. A branch is a leaf, or a
subtree with few splits. A row's key there is its pattern at the top of the branch, and above that a bit for each split
at which it goes left. The key decides the pattern at each of the leaves, so one pass over the rows serves them all.
"""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import copy_marked, shifted
from shapcli.solvers.compiling.sizes import STEP
from shapcli.solvers.tree.arguments import MAX_BRANCH_SPLITS, MAX_TABLE_WIDTH, Branch, Matrix, Shape
from shapcli.solvers.tree.kernels.splits import left_step, next_node, split_at

NO_BRANCH = -1


@compiled
def count_splits(nodes: Nodes, shape: Shape, top: int, key_bits: int, widest: int) -> int:
    """Those of the branch from `top`. NO_BRANCH if its keys would be too long, or one of several leaves too wide."""
    if nodes.column[top] < 0:
        return 0
    most = min(key_bits - shape.width[top], MAX_BRANCH_SPLITS) if shape.widest[top] <= widest else 0
    splits = 0
    node = top
    while node != shape.skip[top] and splits <= most:
        splits += nodes.column[node] >= 0
        node = next_node(nodes, shape, node)
    return splits if splits <= most else NO_BRANCH


@compiled
def list_leaves(nodes: Nodes, shape: Shape, top: int, splits: int, holder: Ints, branch: Branch) -> None:
    """Fills in `branch`. `holder` has the players above it, by slot."""
    for leaf in range(splits + 1):
        for slot in range(shape.width[top]):
            branch.holders[leaf * MAX_TABLE_WIDTH + slot] = holder[slot]
    for at in range((splits + 1) << splits):
        branch.marks[at] = 0
    node = top
    first = bit = 0
    while node != shape.skip[top]:
        if nodes.column[node] < 0:
            branch.leaves[first] = node
            first += 1
        else:
            first_right = first + _count_leaves(nodes, shape, nodes.left[node])
            for leaf in range(first, first + _count_leaves(nodes, shape, node)):
                branch.holders[leaf * MAX_TABLE_WIDTH + shape.slot[node]] = shape.player[nodes.column[node]]
                for turns in range(1 << splits):
                    fails = (turns >> bit & 1) == (leaf >= first_right)
                    branch.marks[(leaf << splits) + turns] |= fails << shape.slot[node]
            bit += 1
        node = next_node(nodes, shape, node)


@compiled
def pattern_at(branch: Branch, splits: int, width: int, leaf: int, key: int) -> int:
    """`width` is that of the branch's top."""
    return key & ((1 << width) - 1) | branch.marks[(leaf << splits) + (key >> width)]


@compiled
def make_keys(nodes: Nodes, shape: Shape, top: int, rows: Matrix, patterns: Ints) -> None:
    """In place, from the patterns at the top of a branch."""
    mark = 1 << shape.width[top]
    node = top
    while node != shape.skip[top]:
        if nodes.column[node] >= 0:
            _mark(nodes, node, rows, patterns, patterns, mark, False)
            mark <<= 1
        node = next_node(nodes, shape, node)


@compiled
def split_patterns(nodes: Nodes, shape: Shape, node: int, rows: Matrix, own: Ints, left: Ints) -> None:
    """A node's own patterns become its right child's. A child marks the rows that go the other way."""
    _mark(nodes, node, rows, own, left, 1 << shape.slot[node], True)


@compiled
def _count_leaves(nodes: Nodes, shape: Shape, top: int) -> int:
    leaves = 0
    node = top
    while node != shape.skip[top]:
        leaves += nodes.column[node] < 0
        node = next_node(nodes, shape, node)
    return leaves


@compiled
def _mark(nodes: Nodes, node: int, rows: Matrix, own: Ints, left: Ints, mark: int, has_left: bool) -> None:
    values = shifted(rows.values, rows.start[nodes.column[node]])
    split = threshold, missing_left, set_at, sets = split_at(nodes, node)
    # Each case becomes a loop of its own, with its constants folded in.
    if set_at:
        _mark_steps(split, values, rows.size, own, left, mark, has_left)
    elif missing_left:
        _mark_steps((threshold, True, set_at, sets), values, rows.size, own, left, mark, has_left)
    else:
        _mark_steps((threshold, False, set_at, sets), values, rows.size, own, left, mark, has_left)


@compiled
def _mark_steps(split: Any, values: Floats, size: int, own: Ints, left: Ints, mark: int, has_left: bool) -> None:
    for step in range((size + STEP - 1) // STEP):
        lefts = left_step(split, shifted(values, step * STEP))
        here = shifted(own, step * STEP)
        if has_left:
            copy_marked(shifted(left, step * STEP), here, ~lefts, mark)
        copy_marked(here, here, lefts, mark)
