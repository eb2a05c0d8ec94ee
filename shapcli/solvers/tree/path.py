"""The path-dependent game: where a split's player is absent, both sides count, weighted by their training data."""

from functools import cached_property, partial

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.solvers.tree.forest import Forest, Grove, Solution, in_threads, quadrature, sum_shares
from shapcli.solvers.tree.layout import MAX_TABLE_WIDTH, MAX_WIDTH, WIDTHS, WORD, Masses, Matrix, Spectrum
from shapcli.solvers.tree.machine_code import scratch
from shapcli.solvers.tree.spectra import MAX_SETS, member_keys, new_spectrum
from shapcli.solvers.tree.tables import NO_TABLES, add_tables, new_masses, table_limits

#: The most coefficients of leaves that are worked out for one row's residuals.
MAX_LEAF_COEFFICIENTS = 1 << 32


class TrainingCounts:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest

    def values(self, output: int, columns: Floats, threads: int) -> Solution:
        forest, grove, size = self.forest, self.forest.grove(output), columns.shape[1]
        by_quadrature = np.full(len(WIDTHS), (0.4 + 0.1 * forest.widths.mean()) * size)
        limit, _ = limits = table_limits(forest, grove, size, None, by_quadrature)

        def add(share: Grove, rows: Matrix, phi: Floats, base: Floats) -> None:
            if limit != NO_TABLES:
                add_tables(forest, share, limits, rows, partial(self._masses, limit), 0, phi, base)
            widths = forest.widths[share.trees]
            points = np.maximum(1, (widths + 1) // 2) * (widths > limit)
            for count in sorted(set(points.tolist()) - {0}):
                self._integrate(share[points == count], limit, count, rows, phi, base)

        found = sum_shares(forest, grove.shares(threads), columns, threads, add)
        return Solution(found.values, found.base + forest.constant(output))

    def spectra(self, output: int, row: Floats, threads: int) -> tuple[Solution | None, list[Spectrum | None]]:
        """For one row: no values, and the spectrum of each thread's trees unless it costs too much."""
        forest, grove, matrix = self.forest, self.forest.grove(output), self.forest.matrix(row)
        subsets = 1 << int(forest.widths[grove.trees].max())
        if subsets > MAX_SETS or (forest.leaves[grove.trees] << WIDTHS).sum() > MAX_LEAF_COEFFICIENTS:
            return None, [None]

        def find(share: Grove) -> Spectrum | None:
            spectrum, keys = new_spectrum(forest), member_keys(len(forest.players))
            by_subset = scratch(subsets + WORD, np.int32), scratch(subsets + WORD), scratch(subsets + WORD)
            stack = scratch(forest.levels * 2 * MAX_WIDTH)
            for batch in forest.batches(share, subsets):
                forest.run("spectrum:of_paths", batch, matrix, keys, spectrum, by_subset, stack)
            return spectrum

        return None, list(in_threads(find, grove.shares(threads), threads))

    def coalition_values(self, output: int, rows: Matrix, row_of: Ints, members: Bools, threads: int) -> Floats:
        """(slots, coalitions), where each slot has a row. `members` is (slots, coalitions, kept players)."""
        forest, (slots, count, n_players) = self.forest, members.shape
        each = -(-count // WORD)
        # In this order, the coalitions of a word agree on the busiest players, and so skip the same subtrees.
        order = np.argsort(members[..., self._busiest] @ (1 << np.arange(len(self._busiest))), axis=1)
        members = np.take_along_axis(members, order[..., None], axis=1)
        # The spare lanes hold everyone, so they follow a single path.
        padded = np.pad(members, [(0, 0), (0, each * WORD - count), (0, 0)], constant_values=True)
        by_player = padded.reshape(slots * each, WORD, n_players).transpose(0, 2, 1)
        bits = np.ascontiguousarray(np.packbits(by_player, axis=2, bitorder="little")).view(np.int64)
        words = len(bits), n_players, np.repeat(row_of, each).astype(np.int64), bits

        def evaluate(share: Grove) -> Floats:
            sums, space = scratch(len(bits) * WORD), (np.zeros(forest.levels, np.int64), scratch(forest.levels * WORD))
            for batch in forest.batches(share, len(sums)):
                forest.run("coalitions:evaluate", batch, rows, words, space, sums)
            return sums.reshape(slots, -1)[:, :count]

        parts = list(in_threads(evaluate, forest.grove(output).shares(threads), threads))
        values = np.empty((slots, count))
        np.put_along_axis(values, order, np.sum(parts, axis=0) + forest.constant(output), axis=1)
        return values

    @cached_property
    def _busiest(self) -> Ints:
        """The players with the most splits, in rising order."""
        column, forest = self.forest.nodes.column, self.forest
        return np.argsort(np.bincount(forest.shape.player[column[column >= 0]], minlength=len(forest.players)))[-16:]

    def _masses(self, limit: int, batch: Grove) -> Masses:
        masses = new_masses(self.forest, batch, limit, None)
        self.forest.run("patterns:weigh", batch, limit, scratch(self.forest.levels * (MAX_TABLE_WIDTH + 1)), masses)
        return masses

    def _integrate(self, grove: Grove, limit: int, points: int, rows: Matrix, phi: Floats, base: Floats) -> None:
        levels, rule = self.forest.levels, quadrature(points)
        floats = (
            scratch(levels * each) for each in (1, 1, 1, rule.padded, 4 * rule.padded, points * WORD, points * WORD)
        )
        space = (*np.zeros((5, levels), np.int64), *floats)
        for batch in self.forest.batches(grove, rows.size):
            self.forest.run("quadrature:explain", batch, limit, rows, rule, space, phi, base)
