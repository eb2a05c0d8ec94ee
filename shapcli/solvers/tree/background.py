"""Interventional TreeSHAP (Lundberg et al. 2020): an absent player takes its values from each reference row in turn.

The mix of a row and a reference row reaches a leaf when the p players whose conditions only the row meets are present,
and the a players whose conditions only the reference row meets are absent. Of the leaf's value,

    each of the p gets (p - 1)! a! / (p + a)!    and each of the a loses p! (a - 1)! / (p + a)!

Leaves with few players on their path sum this in tables; the others are reached pair by pair.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.solvers.compiling.machine_code import scratch
from shapcli.solvers.tree.arguments import (
    MAX_TABLE_WIDTH,
    SINGLE_ROWS,
    STATE,
    TALLIES,
    CountSpace,
    Masses,
    MassesSpace,
    Matrix,
    PairLines,
    PairsSpace,
    RowWeights,
    Spectrum,
    Terms,
    Totals,
)
from shapcli.solvers.tree.costs import (
    MAX_MASSES,
    NO_TABLES,
    TABLES_WITH_INTERACTIONS,
    cost_of_pairs,
    key_bits,
    single_row_limit,
    table_limits,
)
from shapcli.solvers.tree.forest import Forest, Solution, Subforest, sum_parts
from shapcli.solvers.tree.interactions import NO_LINES
from shapcli.solvers.tree.spectra import expand, new_terms, no_terms
from shapcli.solvers.tree.tables import add_tables, new_branch, new_masses, shapley_weights, table_constants

#: The parts in which terms are collected. Fixed, so that threads never decide whether residuals are exact.
TERM_PARTS = 4
#: A split leaves up to six states on the stack, and one to release its claim.
STATES_PER_LEVEL = 7


class KeptCounts(NamedTuple):
    """The reference's patterns at all of an output's leaves up to some width."""

    limit: int
    counts: Masses


class Background:
    def __init__(self, forest: Forest, columns: Floats, weights: Floats | None = None) -> None:
        self.forest = forest
        self.reference = forest.matrix(columns)
        self.weights = RowWeights(0, np.ones(1)) if weights is None else RowWeights(1, weights / weights.mean())
        #: Kept for later blocks of rows: by output, limit and trees.
        self.counts: dict[tuple[int, int, bytes], Masses] = {}
        self.counts_held = 0
        self.kept: dict[int, KeptCounts] = {}

    def prepare(self, output: int) -> None:
        """Counts the reference once, so that single rows need not go through it."""
        subforest = self.forest.serving(output)
        limit = single_row_limit(self.forest, subforest, self.reference.size)
        if limit != NO_TABLES and output not in self.kept:
            starts, patterns, masses = self._count(limit, subforest)
            self.kept[output] = KeptCounts(
                limit, Masses(starts, patterns[: starts[-1]].copy(), masses[: starts[-1]].copy())
            )

    def values(self, output: int, columns: Floats, threads: int, pairs: PairLines = NO_LINES) -> Solution:
        forest = self.forest
        if output in self.kept and columns.shape[1] <= SINGLE_ROWS and not pairs.size:
            return self._from_kept_counts(output, columns, no_terms(forest))
        subforest = forest.serving(output)
        sizes = columns.shape[1], self.reference.size
        walking = cost_of_pairs(forest, subforest, *sizes) / (TABLES_WITH_INTERACTIONS if pairs.size else 1)
        limits = table_limits(forest, subforest, *sizes, walking)

        def add(part: Subforest, rows: Matrix, totals: Totals) -> None:
            if limits.widest != NO_TABLES:
                counts = partial(self._counts, output, limits.widest)
                add_tables(forest, part, limits, rows, counts, self.reference.size, pairs, totals)
            wider = forest.widths[part.trees] > limits.widest
            if wider.any():
                self._follow_pairs(part[wider], limits.widest, rows, no_terms(forest), totals, pairs)

        return self._averaged(output, sum_parts(forest, subforest.split(threads), columns, threads, add, pairs.size))

    def spectra(self, output: int, row: Floats, threads: int) -> tuple[Solution | None, list[Spectrum | None]]:
        """For one row: its values, and the spectrum of each part of the trees unless it costs too much."""
        if output in self.kept:
            all_terms = new_terms(self.forest, 1)
            solution = self._from_kept_counts(output, row, all_terms)
            return solution, [expand(self.forest, all_terms, 1 / self.reference.size)]
        parts = self.forest.serving(output).split(TERM_PARTS)
        by_first_tree: dict[int, Spectrum | None] = {}

        def add(part: Subforest, rows: Matrix, totals: Totals) -> None:
            terms = new_terms(self.forest, len(parts))
            self._follow_pairs(part, NO_TABLES, rows, terms, totals)
            by_first_tree[part.trees[0]] = expand(self.forest, terms, 1 / self.reference.size)

        sums = sum_parts(self.forest, parts, row, threads, add)
        return self._averaged(output, sums), [by_first_tree[part.trees[0]] for part in parts]

    def _from_kept_counts(self, output: int, columns: Floats, terms: Terms) -> Solution:
        forest = self.forest
        limit, counts = self.kept[output]
        stack, holder, claims = np.zeros((3, forest.levels), np.int64)
        space = MassesSpace(stack, holder, np.zeros(MAX_TABLE_WIDTH), claims)

        def add(part: Subforest, rows: Matrix, totals: Totals) -> None:
            forest.run("single_rows:by_masses", part, limit, rows, counts, table_constants(), space, terms, totals)
            wider = forest.widths[part.trees] > limit
            if wider.any():
                self._follow_pairs(part[wider], limit, rows, terms, totals)

        return self._averaged(output, sum_parts(forest, [forest.serving(output)], columns, 1, add))

    def _averaged(self, output: int, sums: Solution) -> Solution:
        size = self.reference.size
        return Solution(sums.values / size, sums.base / size + self.forest.constant(output))

    def _counts(self, output: int, limit: int, batch: Subforest) -> Masses:
        key = output, limit, batch.trees.tobytes()
        if key in self.counts:
            return self.counts[key]
        counts = self._count(limit, batch)
        if self.counts_held + len(counts.masses) <= MAX_MASSES:
            self.counts[key] = counts
            self.counts_held += len(counts.masses)
        return counts

    def _count(self, limit: int, subforest: Subforest) -> Masses:
        forest = self.forest
        counts = new_masses(forest, subforest, limit, self.reference.size)
        bits = key_bits(self.reference.size)
        keys = 1 << max(limit, bits)
        space = CountSpace(
            stack=scratch(forest.levels * self.reference.stride, np.uint16),
            tallies=scratch(TALLIES * keys, np.int32),
            sums=scratch(TALLIES * keys),
            branch=new_branch(),
            keys=Masses(np.zeros(2, np.int64), np.zeros(keys + 1, np.uint16), np.zeros(keys + 1)),
            patterns=np.zeros(keys, np.uint16),
        )
        leaves_done = 0
        for batch in forest.batches(subforest, self.reference.size):
            remaining = counts._replace(starts=counts.starts[leaves_done:])
            forest.run("patterns:count", batch, limit, bits, self.reference, self.weights, space, remaining)
            leaves_done += forest.leaves[batch.trees, : limit + 1].sum()
        return counts

    def _follow_pairs(
        self, subforest: Subforest, limit: int, rows: Matrix, terms: Terms, totals: Totals, pairs: PairLines = NO_LINES
    ) -> None:
        forest = self.forest
        reference = self.reference
        role, claims, keys = np.zeros((3, len(forest.players) + 1), np.int64)
        space = PairsSpace(
            states=scratch(STATES_PER_LEVEL * forest.levels * STATE, np.int32),
            row_order=np.arange(rows.size, dtype=np.uint32),
            reference_order=np.arange(reference.size, dtype=np.uint32),
            reference_weights=self.weights,
            spare_order=np.zeros(max(rows.size, reference.size), np.uint32),
            role=role,
            claims=claims,
            keys=keys,
            earned=np.zeros(5 * rows.stride),
        )
        side = int(forest.widths.max()) + 1
        weights = shapley_weights(side)
        for batch in forest.batches(subforest, rows.size + reference.size):
            forest.run("pairs:explain", batch, limit, rows, reference, side, weights, space, terms, pairs, totals)
