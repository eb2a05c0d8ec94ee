"""Values from a table for each branch of a tree, at a cost linear in rows plus reference rows.

The tables of consecutive branches form a bundle, in which each player and any pair has a lane. Each vector of lanes
lies in a plane of its own. A bundle is looked up in one pass over the rows.
"""

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.tree.arguments import (
    BUNDLE,
    BUNDLE_ENTRIES,
    LANES,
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
from shapcli.solvers.tree.kernels.build import compiled
from shapcli.solvers.tree.kernels.entries import tabulate_all, tabulate_seen
from shapcli.solvers.tree.kernels.lanes import load, shifted, spread, store, transpose
from shapcli.solvers.tree.kernels.pair_lines import line_of


@compiled
def explain(
    nodes: Nodes, shape: Shape, output: Output, limits: Limits, rows: Matrix, found: Masses, constants: TableConstants,
    space: TablesSpace, pairs: PairLines, totals: Totals,
) -> None:  # fmt: skip
    """Adds to the totals what the leaves within a limit give, summed over the masses of their patterns."""
    bundle = space.bundle
    stack = shifted(bundle.buffers, BUNDLE)  # where the patterns of the pending nodes start
    leaves = branches = lanes = entries = 0
    for tree in range(output.size):
        node = output.roots[tree]
        centre = output.centre[tree]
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
                if splits or output.values[node] != centre:
                    list_leaves(nodes, shape, node, splits, space.holder, space.branch)
                    make_keys(nodes, shape, node, rows, own)
                    needed = _claim_lanes(shape, splits, lanes, pairs, space)
                    if branches == BUNDLE or needed > bundle.most_lanes or entries >= BUNDLE_ENTRIES:
                        _look_up(bundle, branches, lanes, space.patterns, rows, totals.phi)
                        needed = _claim_lanes(shape, splits, 0, pairs, space)
                        branches = entries = 0
                    lanes = needed
                    bundle.planes[branches] = (lanes + LANES - 1) // LANES
                    bundle.starts[branches] = entries * LANES
                    bundle.buffers[branches], stack[top] = stack[top], bundle.buffers[branches]
                    start = shifted(bundle.tables, entries * LANES)
                    table = Table(start, bundle.plane, bundle.planes[branches], space.place_of, pairs.size > 0)
                    masses = Masses(shifted(found.starts, leaves), found.patterns, found.masses)
                    entries += _tabulate(
                        shape, output, centre, node, splits, limits, masses, constants, space, pairs, table, own, rows,
                        totals.base,
                    )  # fmt: skip
                    branches += 1
                leaves += splits + 1
            node = shape.skip[node]
            top -= 1
    _look_up(bundle, branches, lanes, space.patterns, rows, totals.phi)


@compiled
def _claim_lanes(shape: Shape, splits: int, lanes: int, pairs: PairLines, space: TablesSpace) -> int:
    """Adds the branch's figures to the first `lanes` of the bundle, and returns how many lanes that makes."""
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
    figures = int(width)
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
    shape: Shape, output: Output, centre: float, top: int, splits: int, limits: Limits, found: Masses,
    constants: TableConstants, space: TablesSpace, pairs: PairLines, table: Table, keys: Ints, rows: Matrix,
    base: Floats,
) -> int:  # fmt: skip
    """The table of the branch that has been listed, whose leaves are the first of `found`. It returns its size."""
    size = 1 << (shape.width[top] + splits)
    # Where there are several leaves, each has a table behind the branch's for a moment.
    start = shifted(table.entries, size * LANES if splits else 0)
    own_table = Table(start, table.plane, table.planes, table.place_of, table.has_pairs)
    for at in range(splits + 1):
        node = space.branch.leaves[at]
        first = found.starts[at]
        count = found.starts[at + 1] - first
        value = output.values[node] - centre
        leaf = Leaf(shape.width[node], value, count, shifted(found.patterns, first), shifted(found.masses, first))
        base[0] += value * _mass_that_reaches(leaf)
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
def _mass_that_reaches(leaf: Leaf) -> float:
    for at in range(leaf.count):
        if leaf.patterns[at] == 0:
            return leaf.masses[at]
    return 0.0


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
def _look_up(bundle: Bundle, branches: int, lanes: int, patterns: Ints, rows: Matrix, phi: Floats) -> None:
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
