"""The interventional game. Leaves with few players on their path get tables; the others are reached pair by pair."""

from functools import cache

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.core.spectrum import coalition_sizes
from shapcli.solvers.tree.forest import Forest, Grove, Solution, quadrature, sum_shares
from shapcli.solvers.tree.layout import BUNDLE, BUNDLE_ENTRIES, LANES, MAX_TABLE_WIDTH, STATE, WORD, Matrix, Terms
from shapcli.solvers.tree.machine_code import KERNELS, scratch
from shapcli.solvers.tree.terms import no_terms

#: The most counts of reference patterns that are held for one tree, and that are kept for later blocks of rows.
MAX_COUNTS = 1 << 25
NO_TABLES = -1


class Background:
    def __init__(self, forest: Forest, columns: Floats) -> None:
        self.forest, self.reference = forest, forest.matrix(columns)
        self.counts: dict[tuple[int, int, bytes], Ints] = {}
        self.counts_held = 0

    def values(self, output: int, columns: Floats, threads: int) -> Solution:
        forest, grove = self.forest, self.forest.grove(output)
        limit = self._table_limit(grove, columns.shape[1])

        def add(share: Grove, rows: Matrix, phi: Floats, base: Floats) -> None:
            if limit != NO_TABLES:
                self._add_tables(output, share, limit, rows, phi, base)
            if (wider := forest.widths[share.trees] > limit).any():
                follow_pairs(forest, share[wider], limit, rows, self.reference, no_terms(forest), phi, base)

        return self.averaged(output, sum_shares(forest, grove, columns, threads, add))

    def averaged(self, output: int, sums: Solution) -> Solution:
        size = self.reference.size
        return Solution(sums.values / size, sums.base / size + self.forest.constant(output))

    def _table_limit(self, grove: Grove, rows: int) -> int:
        """The width up to which tables are the cheaper way. The costs are in nanoseconds a leaf, roughly."""
        leaves, references = self.forest.leaves[grove.trees], self.reference.size
        widths = np.arange(leaves.shape[1])
        by_table = 2.0**widths * (0.5 * widths + 2) + 0.4 * (rows + references)
        # The more leaves a tree has, the fewer pairs reach each; and pairs that move together cost as one.
        pairs = rows * references * leaves.sum(axis=1).mean() ** -0.6
        by_pairs = np.minimum(10 * pairs**0.9, (2 * rows + references) * 1.5**widths)
        savings = np.cumsum(leaves.sum(axis=0) * (by_pairs - by_table))[:-1]
        savings[np.cumsum(leaves << widths, axis=1).max(axis=0)[:-1] > MAX_COUNTS] = 0
        return int(savings.argmax()) if savings.max() > 0 else NO_TABLES

    def _add_tables(self, output: int, share: Grove, limit: int, rows: Matrix, phi: Floats, base: Floats) -> None:
        forest, patterns = self.forest, 1 << limit
        tables = scratch(WORD * LANES + (BUNDLE_ENTRIES + patterns) * MAX_TABLE_WIDTH)
        players, starts, holder, lane_of = np.zeros((4, max(BUNDLE, MAX_TABLE_WIDTH) + 1), np.int64)
        bundle = players, starts, scratch(BUNDLE * rows.stride, np.uint16), tables[WORD * LANES :]
        work = scratch(patterns * LANES), scratch(patterns), scratch(patterns)
        space = scratch(forest.levels * rows.stride, np.uint16), holder, lane_of, bundle, work
        for batch in forest.batches(share, rows.size + self.reference.size + 16 * patterns):
            counts = self._counts(output, batch, limit)
            KERNELS.run(
                "tables:explain",
                forest.nodes,
                forest.shape,
                batch.output,
                limit,
                rows,
                counts,
                _powers(),
                space,
                phi,
                base,
            )

    def _counts(self, output: int, batch: Grove, limit: int) -> Ints:
        forest, key = self.forest, (output, limit, batch.trees.tobytes())
        if key in self.counts:
            return self.counts[key]
        counts = np.zeros((forest.leaves[batch.trees, : limit + 1] << np.arange(limit + 1)).sum(), np.int32)
        space = scratch(forest.levels * self.reference.stride, np.uint16), scratch(4 << limit, np.int32)
        KERNELS.run("tables:count", forest.nodes, forest.shape, batch.output, limit, self.reference, space, counts)
        if self.counts_held + len(counts) <= MAX_COUNTS:
            self.counts[key], self.counts_held = counts, self.counts_held + len(counts)
        return counts


def follow_pairs(
    forest: Forest, grove: Grove, limit: int, rows: Matrix, reference: Matrix, terms: Terms, phi: Floats, base: Floats
) -> None:
    side, states = int(forest.widths.max()) + 1, 7 * forest.levels
    orders = (np.arange(each.size, dtype=np.uint32) for each in (rows, reference))
    role, claims, keys = np.zeros((3, len(forest.players) + 1), np.int64)
    space = np.zeros(states * STATE, np.int64), np.zeros(states), *orders, role, claims, keys, np.zeros(2 * rows.stride)
    worth = side, _shapley_weights(side)
    for batch in forest.batches(grove, rows.size + reference.size):
        KERNELS.run(
            "pairs:explain",
            forest.nodes,
            forest.shape,
            batch.output,
            limit,
            rows,
            reference,
            worth,
            space,
            terms,
            phi,
            base,
        )


@cache
def _shapley_weights(side: int) -> Floats:
    """a! b! / (a + b + 1)!: the chance that a player comes after a given others and before b more."""
    a, b = np.ogrid[:side, :side]
    return np.cumprod(np.where(b == 0, 1, b) / (a + b + 1), axis=1)


@cache
def _powers() -> tuple[Ints, Floats, Floats]:
    _, t, weights = quadrature(LANES)
    k = np.arange(MAX_TABLE_WIDTH + 2)[:, None]
    return coalition_sizes(MAX_TABLE_WIDTH), t**k, weights * (1 - t) ** (k - 1.0) / t
