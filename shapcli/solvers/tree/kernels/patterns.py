"""How much of the reference has each pattern, leaf by leaf. `kernels.branches` says what patterns and keys are."""

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import shifted
from shapcli.solvers.tree.arguments import (
    MAX_TABLE_WIDTH,
    TALLIES,
    CountSpace,
    Masses,
    Matrix,
    Output,
    RowWeights,
    Shape,
)
from shapcli.solvers.tree.kernels.branches import (
    NO_BRANCH,
    count_splits,
    list_leaves,
    make_keys,
    pattern_at,
    split_patterns,
)
from shapcli.solvers.tree.kernels.splits import left_share


@compiled
def count(
    nodes: Nodes, shape: Shape, output: Output, limit: int, key_bits: int, reference: Matrix, weights: RowWeights,
    space: CountSpace, found: Masses,
) -> None:  # fmt: skip
    """Counts the reference rows, for the leaves whose width is within `limit`."""
    leaves = 0
    for tree in range(output.size):
        node = output.roots[tree]
        top = 0
        for row in range(reference.size):
            space.stack[row] = 0
        while node >= 0:
            width = shape.width[node]
            own = shifted(space.stack, top * reference.stride)
            if width <= limit:
                splits = count_splits(nodes, shape, node, key_bits, limit)
                if splits == NO_BRANCH:
                    split_patterns(nodes, shape, node, reference, own, shifted(own, reference.stride))
                    node = nodes.left[node]
                    top += 1
                    continue
                make_keys(nodes, shape, node, reference, own)
                rest = Masses(shifted(found.starts, leaves), found.patterns, found.masses)
                by_key = space.keys if splits else rest
                if weights.given:
                    _add_weights(own, reference.size, weights.of_row, space.sums)
                    _collect(own, reference.size, width + splits, space.sums, by_key, 0)
                else:
                    _tally(own, reference.size, space.tallies)
                    _collect(own, reference.size, width + splits, space.tallies, by_key, 0)
                if splits:
                    _share_out(nodes, shape, node, splits, space, rest)
                leaves += splits + 1
            node = shape.skip[node]
            top -= 1


@compiled
def _tally(patterns: Ints, size: int, tallies: Ints) -> None:
    # Four counters per pattern take turns, since each has to wait for its own last update.
    for four in range(size // TALLIES):
        own = shifted(patterns, TALLIES * four)
        tallies[TALLIES * own[0]] += 1
        tallies[TALLIES * own[1] + 1] += 1
        tallies[TALLIES * own[2] + 2] += 1
        tallies[TALLIES * own[3] + 3] += 1
    for row in range(size - size % TALLIES, size):
        tallies[TALLIES * patterns[row]] += 1


@compiled
def _add_weights(patterns: Ints, size: int, weights: Floats, sums: Floats) -> None:
    for row in range(size):
        sums[TALLIES * patterns[row] + row % TALLIES] += weights[row]


@compiled
def _collect(patterns: Ints, size: int, width: int, tallies: Ints | Floats, found: Masses, leaf: int) -> None:
    """Lists the patterns that have any mass, and clears their tallies."""
    end = found.starts[leaf]
    for at in range(min(size, 1 << width)):
        pattern = patterns[at] if size < 1 << width else at
        own = shifted(tallies, TALLIES * pattern)
        mass = own[0] + own[1] + own[2] + own[3]
        own[0] = own[1] = own[2] = own[3] = 0
        found.patterns[end] = pattern
        found.masses[end] = mass
        end += mass > 0
    found.starts[leaf + 1] = end


@compiled
def _share_out(nodes: Nodes, shape: Shape, top: int, splits: int, space: CountSpace, found: Masses) -> None:
    """From the masses of a branch's keys to those of its leaves' patterns."""
    branch = space.branch
    size = space.keys.starts[1]
    list_leaves(nodes, shape, top, splits, branch.holders, branch)  # whose players are of no interest
    for leaf in range(splits + 1):
        for at in range(size):
            space.patterns[at] = pattern_at(branch, splits, shape.width[top], leaf, space.keys.patterns[at])
        _add_weights(space.patterns, size, space.keys.masses, space.sums)
        _collect(space.patterns, size, shape.width[branch.leaves[leaf]], space.sums, found, leaf)


@compiled
def weigh(nodes: Nodes, shape: Shape, output: Output, limit: int, stack: Floats, found: Masses) -> None:
    """`count` for the path-dependent game, whose players meet their conditions independently, as in training."""
    leaf = 0
    for tree in range(output.size):
        node, top = output.roots[tree], 0
        while node >= 0:
            width, own = shape.width[node], shifted(stack, top * (MAX_TABLE_WIDTH + 1))
            if width <= limit and nodes.column[node] >= 0:
                own[width], left, share = 1.0, shifted(own, MAX_TABLE_WIDTH + 1), left_share(nodes, node)
                for slot in range(width + 1):
                    left[slot] = own[slot]
                left[shape.slot[node]] *= share
                own[shape.slot[node]] *= 1 - share
                node, top = nodes.left[node], top + 1
                continue
            if width <= limit:
                patterns = shifted(found.patterns, found.starts[leaf])
                masses = shifted(found.masses, found.starts[leaf])
                masses[0] = 1.0
                for slot in range(width):
                    for met in range(1 << slot):
                        failed = patterns[met + (1 << slot)] = met + (1 << slot)
                        masses[met], masses[failed] = masses[met] * own[slot], masses[met] * (1 - own[slot])
                found.starts[leaf + 1], leaf = found.starts[leaf] + (1 << width), leaf + 1
            node, top = shape.skip[node], top - 1
