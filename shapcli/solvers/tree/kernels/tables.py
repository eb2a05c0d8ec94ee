"""Values from a table for each branch of a tree, at a cost linear in rows plus reference rows.

The tables of consecutive branches form a bundle, in which each player and any pair has a lane. Each vector of lanes
lies in a plane of its own. A bundle is looked up in one pass over the rows.
"""

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import load, shifted, spread, store, transpose
from shapcli.solvers.compiling.sizes import LANES
from shapcli.solvers.tree.arguments import (
    BUNDLE,
    BUNDLE_ENTRIES,
    MAX_TABLE_WIDTH,
    Branch,
    Bundle,
    Leaf,
    Limits,
    Masses,
    Matrix,
    Output,
    PairLines,
    Shape,
    Table,
    TableConstants,
    TablesSpace,
    Totals,
)
from shapcli.solvers.tree.kernels.branches import NO_BRANCH, count_splits, list_leaves, make_keys, split_patterns
from shapcli.solvers.tree.kernels.entries import tabulate_all, tabulate_seen
from shapcli.solvers.tree.kernels.pair_lines import line_of

#: The places in `Bundle.filled`.
BRANCHES = 0
LANES_USED = 1
ENTRIES = 2


@compiled
def explain(
    nodes: Nodes, shape: Shape, output: Output, limits: Limits, rows: Matrix, found: Masses, constants: TableConstants,
    space: TablesSpace, pairs: PairLines, totals: Totals,
) -> None:  # fmt: skip
    """Adds to the totals what the leaves within a limit give, summed over the masses of their patterns."""
    bundle = space.bundle
    stack = shifted(bundle.buffers, BUNDLE)  # where the patterns of the pending nodes start
    leaves_done = 0
    for tree in range(output.size):
        node = output.roots[tree]
        top = 0
        for row in range(stack[0], stack[0] + rows.stride):
            space.patterns[row] = 0
        while node >= 0:
            own = shifted(space.patterns, stack[top])
            if shape.width[node] <= limits.widest:
                splits = count_splits(nodes, shape, node, limits.key_bits, limits.widest_full)
                if splits == NO_BRANCH:
                    space.holder[shape.slot[node]] = shape.player[nodes.column[node]]
                    split_patterns(nodes, shape, node, rows, own, shifted(space.patterns, stack[top + 1]))
                    node = nodes.left[node]
                    top += 1
                    continue
                if splits or output.values[node] != output.centre[tree]:
                    list_leaves(nodes, shape, node, splits, space.holder, space.branch)
                    make_keys(nodes, shape, node, rows, own)
                    lanes = _claim_lanes(shape, splits, pairs, space)
                    if _is_full(bundle, lanes):
                        _look_up(bundle, space.patterns, rows, totals.phi)
                        lanes = _claim_lanes(shape, splits, pairs, space)
                    table = _join_bundle(bundle, lanes, shifted(stack, top), space.place_of, pairs.size > 0)
                    masses = Masses(shifted(found.starts, leaves_done), found.patterns, found.masses)
                    totals.base[0] += _read_leaves(output, tree, splits, masses, space.branch)
                    bundle.filled[ENTRIES] += _tabulate(
                        shape, node, splits, limits, masses, constants, space, pairs, table, own, rows.size
                    )
                leaves_done += splits + 1
            node = shape.skip[node]
            top -= 1
    _look_up(bundle, space.patterns, rows, totals.phi)


@compiled
def _is_full(bundle: Bundle, lanes: int) -> bool:
    return bundle.filled[BRANCHES] == BUNDLE or lanes > bundle.most_lanes or bundle.filled[ENTRIES] >= BUNDLE_ENTRIES


@compiled
def _join_bundle(bundle: Bundle, lanes: int, buffer: Ints, place_of: Ints, has_pairs: bool) -> Table:
    """The bundle takes the `buffer` that holds the branch's keys, and leaves a spare one in its place."""
    branch = bundle.filled[BRANCHES]
    bundle.filled[BRANCHES] += 1
    bundle.filled[LANES_USED] = lanes
    bundle.planes[branch] = (lanes + LANES - 1) // LANES
    bundle.starts[branch] = bundle.filled[ENTRIES] * LANES
    bundle.buffers[branch], buffer[0] = buffer[0], bundle.buffers[branch]
    return Table(
        shifted(bundle.tables, bundle.starts[branch]), bundle.plane, bundle.planes[branch], place_of, has_pairs
    )


@compiled
def _read_leaves(output: Output, tree: int, splits: int, found: Masses, branch: Branch) -> float:
    """Gives the branch its leaves' values, and returns what they add to the base value."""
    base = 0.0
    for leaf in range(splits + 1):
        branch.values[leaf] = output.values[branch.leaves[leaf]] - output.centre[tree]
        for at in range(found.starts[leaf], found.starts[leaf + 1]):
            if found.patterns[at] == 0:
                base += branch.values[leaf] * found.masses[at]
                break
    return base


@compiled
def _claim_lanes(shape: Shape, splits: int, pairs: PairLines, space: TablesSpace) -> int:
    """Adds the branch's figures behind those of the bundle, and returns how many lanes that makes."""
    lanes = space.bundle.filled[LANES_USED]
    for leaf in range(splits + 1):
        for figure in range(_list_lines(shape, space.branch, leaf, pairs, space.lines)):
            space.bundle.lines[lanes] = space.lines[figure]
            lanes += _lane(space.bundle, space.lines[figure]) == lanes
    return lanes


@compiled
def _list_lines(shape: Shape, branch: Branch, leaf: int, pairs: PairLines, lines: Ints) -> int:
    """Those of a leaf's figures, which are its players and then any pairs. It returns how many there are."""
    holder = shifted(branch.holders, leaf * MAX_TABLE_WIDTH)
    width = shape.width[branch.leaves[leaf]]
    figures = width
    for slot in range(width):
        lines[slot] = holder[slot]
        for earlier in range(slot if pairs.size else 0):
            lines[figures] = line_of(pairs, holder[slot], holder[earlier])
            figures += 1
    return figures


@compiled
def _lane(bundle: Bundle, line: int) -> int:
    lane = 0
    while bundle.lines[lane] != line:
        lane += 1
    return lane


@compiled
def _tabulate(
    shape: Shape, top: int, splits: int, limits: Limits, found: Masses, constants: TableConstants, space: TablesSpace,
    pairs: PairLines, table: Table, keys: Ints, rows: int,
) -> int:  # fmt: skip
    """The table of the branch that has been listed, whose leaves are the first of `found`. It returns its size."""
    size = 1 << (shape.width[top] + splits)
    # Where there are several leaves, each has a table behind the branch's for a moment.
    start = shifted(table.entries, size * LANES if splits else 0)
    own_table = Table(start, table.plane, table.planes, table.place_of, table.has_pairs)
    for at in range(splits + 1):
        width = shape.width[space.branch.leaves[at]]
        first = found.starts[at]
        count = found.starts[at + 1] - first
        leaf = Leaf(width, space.branch.values[at], count, shifted(found.patterns, first), shifted(found.masses, first))
        for figure in range(_list_lines(shape, space.branch, at, pairs, space.lines)):
            lane = _lane(space.bundle, space.lines[figure])
            space.place_of[figure] = lane // LANES * table.plane + lane % LANES
        if leaf.width > limits.widest_full:
            return tabulate_seen(leaf, constants, space.tabulation, table, keys, rows)
        tabulate_all(leaf, constants, space.tabulation, own_table)
        if splits:
            _add_leaf(space.branch, at, splits, shape.width[top], own_table.entries, table)
    return size


@compiled
def _add_leaf(branch: Branch, leaf: int, splits: int, width: int, own: Floats, table: Table) -> None:
    """Each key of the branch's table gets the leaf's entry for its pattern, as in `branches.pattern_at`."""
    for plane in range(table.planes):
        source = shifted(own, plane * table.plane)
        for turns in range(1 << splits):
            marks = branch.marks[(leaf << splits) + turns]
            target = shifted(table.entries, plane * table.plane + (turns << width) * LANES)
            for above in range(1 << width):
                entry = load(source, (above | marks) * LANES)
                store(target, above * LANES, load(target, above * LANES) + entry if leaf else entry)


@compiled
def _look_up(bundle: Bundle, patterns: Ints, rows: Matrix, phi: Floats) -> None:
    """Adds each row's entries to its values, and empties the bundle."""
    branches = bundle.filled[BRANCHES]
    lanes = bundle.filled[LANES_USED]
    bundle.filled[BRANCHES] = bundle.filled[LANES_USED] = bundle.filled[ENTRIES] = 0
    found = bundle.found
    first = 0
    for vector in range((lanes + LANES - 1) // LANES):
        while bundle.planes[first] <= vector:
            first += 1
        for eight in range((rows.size + LANES - 1) // LANES):
            a = b = c = d = e = f = g = h = spread(0.0)
            for branch in range(first, branches):
                table = shifted(bundle.tables, vector * bundle.plane + bundle.starts[branch])
                own = shifted(patterns, bundle.buffers[branch] + eight * LANES)
                a, b = a + load(table, own[0] * LANES), b + load(table, own[1] * LANES)
                c, d = c + load(table, own[2] * LANES), d + load(table, own[3] * LANES)
                e, f = e + load(table, own[4] * LANES), f + load(table, own[5] * LANES)
                g, h = g + load(table, own[6] * LANES), h + load(table, own[7] * LANES)
            store(found, 0, a), store(found, LANES, b)
            store(found, 2 * LANES, c), store(found, 3 * LANES, d)
            store(found, 4 * LANES, e), store(found, 5 * LANES, f)
            store(found, 6 * LANES, g), store(found, 7 * LANES, h)
            transpose(found, 0)  # from a vector per row to a vector per player
            for lane in range(min(LANES, lanes - vector * LANES)):
                at = bundle.lines[vector * LANES + lane] * rows.stride + eight * LANES
                store(phi, at, load(phi, at) + load(found, lane * LANES))
