"""The path-dependent game: where a split's player is absent, both sides count, weighted by their training data."""

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.solvers.tree.forest import Forest, Grove, Solution, quadrature, sum_shares
from shapcli.solvers.tree.layout import WORD, Matrix
from shapcli.solvers.tree.machine_code import KERNELS, scratch


def path_values(forest: Forest, output: int, columns: Floats, threads: int) -> Solution:
    def add(share: Grove, rows: Matrix, phi: Floats, base: Floats) -> None:
        sizes = np.maximum(1, -(-forest.widths[share.trees] // 2))
        for size in sorted(set(sizes.tolist())):
            integers = [np.zeros(forest.levels, np.int64) for _ in range(5)]
            floats = [scratch(forest.levels * each) for each in (1, 1, 1, size, 4 * size, size * WORD, size * WORD)]
            for batch in forest.batches(share[sizes == size], rows.size):
                space = (*integers, *floats)
                KERNELS.run(
                    "quadrature:explain",
                    forest.nodes,
                    forest.shape,
                    batch.output,
                    rows,
                    quadrature(size),
                    space,
                    phi,
                    base,
                )

    found = sum_shares(forest, forest.grove(output), columns, threads, add)
    return Solution(found.values, found.base + forest.constant(output))


def coalition_values(forest: Forest, output: int, rows: Matrix, row_of: Ints, members: Bools) -> Floats:
    """(slots, coalitions), where each slot has a row. `members` is (slots, coalitions, kept players)."""
    slots, count, n_players = members.shape
    each = -(-count // WORD)
    # The spare lanes hold everyone, so they follow a single path.
    padded = np.pad(members, [(0, 0), (0, each * WORD - count), (0, 0)], constant_values=True)
    by_player = padded.reshape(slots * each, WORD, n_players).transpose(0, 2, 1)
    bits = np.ascontiguousarray(np.packbits(by_player, axis=2, bitorder="little")).view(np.int64)
    words = len(bits), n_players, np.repeat(row_of, each).astype(np.int64), bits
    sums, space = scratch(len(bits) * WORD), (np.zeros(forest.levels, np.int64), scratch(forest.levels * WORD))
    for batch in forest.batches(forest.grove(output), len(sums)):
        KERNELS.run("coalitions:evaluate", forest.nodes, forest.shape, batch.output, rows, words, space, sums)
    return sums.reshape(slots, -1)[:, :count] + forest.constant(output)
