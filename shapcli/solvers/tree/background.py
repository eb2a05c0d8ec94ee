"""The interventional game. Leaves with few players on their path get tables; the others are reached pair by pair."""

from functools import partial

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.solvers.tree.forest import Forest, Grove, Solution, sum_shares
from shapcli.solvers.tree.layout import STATE, WIDTHS, Masses, Matrix, Spectrum, Terms
from shapcli.solvers.tree.machine_code import scratch
from shapcli.solvers.tree.spectra import expand, new_terms, no_terms
from shapcli.solvers.tree.tables import (
    MAX_MASSES,
    NO_TABLES,
    Limits,
    add_tables,
    new_masses,
    shapley_weights,
    table_limits,
)

#: Fixed, so that the number of threads never decides whether residuals are exact.
TERM_SHARES = 4


class Background:
    def __init__(self, forest: Forest, columns: Floats) -> None:
        self.forest, self.reference = forest, forest.matrix(columns)
        self.counts: dict[tuple[int, int, bytes], Masses] = {}
        self.counts_held = 0

    def values(self, output: int, columns: Floats, threads: int) -> Solution:
        forest, grove = self.forest, self.forest.grove(output)
        limit, _ = limits = self._table_limits(grove, columns.shape[1])

        def add(share: Grove, rows: Matrix, phi: Floats, base: Floats) -> None:
            if limit != NO_TABLES:
                counts = partial(self._counts, output, limit)
                add_tables(forest, share, limits, rows, counts, self.reference.size, phi, base)
            if (wider := forest.widths[share.trees] > limit).any():
                self._follow_pairs(share[wider], limit, rows, no_terms(forest), phi, base)

        return self._averaged(output, sum_shares(forest, grove.shares(threads), columns, threads, add))

    def spectra(self, output: int, row: Floats, threads: int) -> tuple[Solution | None, list[Spectrum | None]]:
        """For one row: its values, and the spectrum of each share of the trees unless it costs too much."""
        found: dict[int, Spectrum | None] = {}
        shares = self.forest.grove(output).shares(TERM_SHARES)

        def add(share: Grove, rows: Matrix, phi: Floats, base: Floats) -> None:
            terms = new_terms(self.forest, len(shares))
            self._follow_pairs(share, NO_TABLES, rows, terms, phi, base)
            found[share.trees[0]] = expand(self.forest, terms, 1 / self.reference.size)

        sums = sum_shares(self.forest, shares, row, threads, add)
        return self._averaged(output, sums), [found[first] for first in sorted(found)]

    def _averaged(self, output: int, sums: Solution) -> Solution:
        size = self.reference.size
        return Solution(sums.values / size, sums.base / size + self.forest.constant(output))

    def _table_limits(self, grove: Grove, rows: int) -> Limits:
        references = self.reference.size
        # The more leaves a tree has, the fewer pairs reach each; the more players a path has, the more do.
        pairs = rows * references * self.forest.leaves[grove.trees].sum(axis=1).mean() ** -0.6
        by_pairs = np.minimum(
            20 * pairs**0.9 * 1.3 ** np.maximum(WIDTHS - 7, 0), (2 * rows + references / 4) * 1.5**WIDTHS
        )
        return table_limits(self.forest, grove, rows, references, by_pairs)

    def _counts(self, output: int, limit: int, batch: Grove) -> Masses:
        forest, key = self.forest, (output, limit, batch.trees.tobytes())
        if key in self.counts:
            return self.counts[key]
        counts = new_masses(forest, batch, limit, self.reference.size)
        space = scratch(forest.levels * self.reference.stride, np.uint16), scratch(4 << limit, np.int32)
        forest.run("patterns:count", batch, limit, self.reference, space, counts)
        if self.counts_held + len(counts.masses) <= MAX_MASSES:
            self.counts[key], self.counts_held = counts, self.counts_held + len(counts.masses)
        return counts

    def _follow_pairs(self, grove: Grove, limit: int, rows: Matrix, terms: Terms, phi: Floats, base: Floats) -> None:
        forest, reference = self.forest, self.reference
        side, sizes = int(forest.widths.max()) + 1, (rows.size, reference.size, max(rows.size, reference.size))
        orders = tuple(np.arange(size, dtype=np.uint32) for size in sizes)
        claimed = tuple(np.zeros((3, len(forest.players) + 1), np.int64))
        space = scratch(7 * forest.levels * STATE, np.int32), orders, claimed, np.zeros(2 * rows.stride)
        worth = side, shapley_weights(side)
        for batch in forest.batches(grove, rows.size + reference.size):
            forest.run("pairs:explain", batch, limit, rows, reference, worth, space, terms, phi, base)
