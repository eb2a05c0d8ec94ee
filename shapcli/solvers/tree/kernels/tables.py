"""Values from a table per leaf, at a cost linear in rows plus reference rows.

At a leaf, a row's pattern has a bit for each player on the path whose conditions it fails. A row with pattern F and
a reference row with pattern G reach the leaf when the coalition holds G and none of F. With
Z(F) = sum over G apart from F of mass(G) t^|G|, a player's value is the leaf's times

    integral_0^1 (1 - t)^|F| (Z(F) - Z(F + i)) / t dt    for i outside F,
    -integral_0^1 (1 - t)^(|F| - 1) Z(F) dt              for i in F.
"""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.tree.kernels.build import compiled
from shapcli.solvers.tree.kernels.lanes import copy_marked, load, shifted, spread, store, total
from shapcli.solvers.tree.kernels.splits import left_bits, split_at
from shapcli.solvers.tree.layout import BUNDLE, BUNDLE_ENTRIES, LANES, MAX_TABLE_WIDTH, WORD, Matrix, Output, Shape


@compiled
def _split_patterns(nodes: Nodes, shape: Shape, node: int, rows: Matrix, patterns: Ints, top: int) -> None:
    """`patterns` is a stack. The node's own, on top, become its right child's, and its left child's go above them."""
    split, mark = split_at(nodes, node), 1 << shape.slot[node]
    values, own = shifted(rows.values, rows.start[nodes.column[node]]), shifted(patterns, top * rows.stride)
    for word in range((rows.size + WORD - 1) // WORD):
        lefts, here = left_bits(split, shifted(values, word * WORD)), shifted(own, word * WORD)
        copy_marked(shifted(here, rows.stride), here, ~lefts, mark)
        copy_marked(here, here, lefts, mark)


@compiled
def count(nodes: Nodes, shape: Shape, output: Output, limit: int, reference: Matrix, space: Any, counts: Ints) -> None:
    """Counts reference rows by pattern, for one leaf after another whose width is within `limit`."""
    patterns, spare = space
    for tree in range(output.size):
        node, top = output.roots[tree], 0
        for row in range(reference.size):
            patterns[row] = 0
        while node >= 0:
            if shape.width[node] <= limit and nodes.column[node] >= 0:
                _split_patterns(nodes, shape, node, reference, patterns, top)
                node, top = nodes.left[node], top + 1
                continue
            if shape.width[node] <= limit:
                if output.values[node] != output.centre[tree]:
                    _tally(shifted(patterns, top * reference.stride), reference.size, shape.width[node], spare, counts)
                counts = shifted(counts, 1 << shape.width[node])
            node, top = shape.skip[node], top - 1


@compiled
def _tally(patterns: Ints, size: int, width: int, spare: Ints, counts: Ints) -> None:
    # Four counters per pattern take turns, since each has to wait for its own last update.
    fours = size >> 2 if size >> width > 8 else 0
    for four in range(fours):
        for turn in range(4):
            spare[4 * patterns[4 * four + turn] + turn] += 1
    for row in range(4 * fours, size):
        counts[patterns[row]] += 1
    for at in range(4 << width if fours else 0):
        counts[at >> 2] += spare[at]
        spare[at] = 0


@compiled
def explain(
    nodes: Nodes, shape: Shape, output: Output, limit: int, rows: Matrix, counts: Ints, powers: Any, space: Any,
    phi: Floats, base: Floats,
) -> None:  # fmt: skip
    """Adds to `phi` and the base value what the leaves within `limit` give, summed over the reference rows.

    The tables of consecutive leaves form a bundle, in which each player has a lane.
    """
    patterns, holder, lane_of, bundle, work = space
    players, starts, kept, tables = bundle
    leaves = used = entries = 0
    for tree in range(output.size):
        node, top = output.roots[tree], 0
        for row in range(rows.size):
            patterns[row] = 0
        while node >= 0:
            width = shape.width[node]
            if width <= limit and nodes.column[node] >= 0:
                holder[shape.slot[node]] = shape.player[nodes.column[node]]
                _split_patterns(nodes, shape, node, rows, patterns, top)
                node, top = nodes.left[node], top + 1
                continue
            value = output.values[node] - output.centre[tree]
            if width <= limit and value != 0:
                needed = used
                for slot in range(width):
                    needed += _lane(players, used, holder[slot]) == used
                if leaves == BUNDLE or needed > MAX_TABLE_WIDTH or entries >= BUNDLE_ENTRIES:
                    _look_up(bundle, leaves, used, rows, phi)
                    leaves = used = entries = 0
                for slot in range(width):
                    lane = lane_of[slot] = _lane(players, used, holder[slot])
                    players[lane], used = holder[slot], max(used, lane + 1)
                base[0] += value * counts[0]
                _tabulate(width, value, counts, powers, work, lane_of, shifted(tables, entries * MAX_TABLE_WIDTH))
                for word in range((rows.size + WORD - 1) // WORD):
                    source = shifted(patterns, top * rows.stride + word * WORD)
                    copy_marked(shifted(kept, (word * BUNDLE + leaves) * WORD), source, 0, 0)
                starts[leaves] = entries
                leaves, entries = leaves + 1, entries + (1 << width)
            if width <= limit:
                counts = shifted(counts, 1 << width)
            node, top = shape.skip[node], top - 1
    _look_up(bundle, leaves, used, rows, phi)


@compiled
def _lane(players: Ints, used: int, player: int) -> int:
    lane = 0
    while lane < used and players[lane] != player:
        lane += 1
    return lane


@compiled
def _tabulate(width: int, value: float, counts: Ints, powers: Any, work: Any, lane_of: Ints, table: Floats) -> None:
    """The lanes of `sums` are the points of the quadrature."""
    sizes, rising, falling = powers  # bits in a pattern; by k, t^k and weight * (1 - t)^(k - 1) / t
    sums, own, fewer = work
    everyone = (1 << width) - 1
    for pattern in range(everyone + 1):
        store(sums, (everyone - pattern) * LANES, load(rising, sizes[pattern] * LANES) * float(counts[pattern]))
    for slot in range(width):
        for half in range((everyone + 1) >> 1):
            low = half + (half >> slot << slot)
            store(sums, low * LANES, load(sums, low * LANES) + load(sums, (low + (1 << slot)) * LANES))
    for pattern in range(everyone + 1):
        z = load(sums, pattern * LANES) * value
        own[pattern] = total(z * load(falling, (sizes[pattern] + 1) * LANES))
        fewer[pattern] = total(z * load(falling, sizes[pattern] * LANES))
        store(table, pattern * MAX_TABLE_WIDTH, 0.0)
        store(table, pattern * MAX_TABLE_WIDTH + LANES, 0.0)
    for slot in range(width):
        column = shifted(table, lane_of[slot])
        for pattern in range(everyone + 1):
            column[pattern * MAX_TABLE_WIDTH] = own[pattern] - fewer[pattern | 1 << slot]


@compiled
def _look_up(bundle: Any, leaves: int, used: int, rows: Matrix, phi: Floats) -> None:
    players, starts, kept, tables = bundle
    found = shifted(tables, -WORD * LANES)
    for half in range((used + LANES - 1) // LANES):
        for word in range((rows.size + WORD - 1) // WORD):
            for four in range(WORD // 4):
                a = b = c = d = spread(0.0)
                for leaf in range(leaves):
                    table = shifted(tables, starts[leaf] * MAX_TABLE_WIDTH + half * LANES)
                    own = shifted(kept, (word * BUNDLE + leaf) * WORD + 4 * four)
                    a += load(table, own[0] * MAX_TABLE_WIDTH)
                    b += load(table, own[1] * MAX_TABLE_WIDTH)
                    c += load(table, own[2] * MAX_TABLE_WIDTH)
                    d += load(table, own[3] * MAX_TABLE_WIDTH)
                for at, sums in enumerate((a, b, c, d)):
                    store(found, (4 * four + at) * LANES, sums)
            for lane in range(min(LANES, used - half * LANES)):
                credit = shifted(phi, players[half * LANES + lane] * rows.stride + word * WORD)
                for row in range(WORD):
                    credit[row] += found[row * LANES + lane]
