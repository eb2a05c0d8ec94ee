"""Path-dependent TreeSHAP (Lundberg et al. 2020): where a split's player is absent, both sides count.

For a player j on the path to a leaf, let h_j say whether the row meets its conditions, and let c_j be the fraction of
training data that does. The leaf adds its value times

    prod over j in S of h_j * prod over j outside S of c_j

to the worth of S, and so gives player i its value times

    (h_i - c_i) integral_0^1 prod over j other than i of (h_j t + c_j (1 - t)) dt

Leaves with few players on their path get tables; for the others, Gauss-Legendre quadrature gives the integral exactly.
"""

from functools import cached_property, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.trees import LEAF
from shapcli.solvers.compiling.machine_code import scratch
from shapcli.solvers.compiling.sizes import LANES, WORD
from shapcli.solvers.tree.arguments import (
    MAX_TABLE_WIDTH,
    MAX_WIDTH,
    SINGLE_ROWS,
    WIDTHS,
    CoalitionWords,
    EdgeSpace,
    Masses,
    Matrix,
    PairLines,
    QuadratureSpace,
    Spectrum,
    SplitOrder,
    Totals,
)
from shapcli.solvers.tree.costs import NO_TABLES, cost_of_quadrature, table_limits
from shapcli.solvers.tree.forest import Forest, Solution, Subforest, in_threads, quadrature, sum_parts
from shapcli.solvers.tree.interactions import NO_LINES
from shapcli.solvers.tree.spectra import MAX_SETS, member_keys, new_spectrum
from shapcli.solvers.tree.tables import add_tables, new_masses

#: The most coefficients of leaves that are worked out for one row's residuals.
MAX_LEAF_COEFFICIENTS = 1 << 32
#: Coalitions are sorted by this many players.
SORTING_PLAYERS = 16


class OrderedTrees(NamedTuple):
    """Trees whose quadrature takes the same number of vectors."""

    subforest: Subforest
    points: int
    order: SplitOrder


class TrainingCounts:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.ordered: dict[int, list[OrderedTrees]] = {}

    def prepare(self, output: int) -> None:
        """Lists the splits once, so that a single row passes over them with no walk."""
        forest = self.forest
        subforest = forest.serving(output)
        vectors = np.maximum(1, -(-forest.widths[subforest.trees] // (2 * LANES)))
        groups = []
        for count in sorted(set(vectors.tolist())):
            part = subforest[vectors == count]
            node, earlier = np.zeros((2, forest.leaves[part.trees].sum()), np.int32)
            starts = np.zeros(len(part.trees) + 1, np.int64)
            share, fraction = np.zeros((2, len(node)))
            order = SplitOrder(starts, node, earlier, share, fraction, base=np.zeros(1))
            by_node = np.zeros((2, len(forest.nodes.column)))
            forest.run("single_rows:order_splits", part, np.zeros(forest.levels, np.int64), *by_node, order)
            groups.append(OrderedTrees(part, count * LANES, order))
        self.ordered[output] = groups

    def values(self, output: int, columns: Floats, threads: int, pairs: PairLines = NO_LINES) -> Solution:
        forest = self.forest
        subforest = forest.serving(output)
        size = columns.shape[1]
        if output in self.ordered and size <= SINGLE_ROWS and not pairs.size:
            found = sum_parts(forest, [subforest], columns, 1, partial(self._integrate_singly, self.ordered[output]))
            return Solution(found.values, found.base + forest.constant(output))
        limits = table_limits(forest, subforest, size, None, cost_of_quadrature(forest, size))

        def add(part: Subforest, rows: Matrix, totals: Totals) -> None:
            if limits.widest != NO_TABLES:
                add_tables(forest, part, limits, rows, partial(self._masses, limits.widest), 0, pairs, totals)
            widths = forest.widths[part.trees]
            wider = widths > limits.widest
            points = np.maximum(1, (widths + 1) // 2)  # the integrand's degree is below the width
            for count in sorted(set(points[wider].tolist())):
                self._integrate(part[wider & (points == count)], limits.widest, count, rows, pairs, totals)

        found = sum_parts(forest, subforest.split(threads), columns, threads, add, pairs.size)
        return Solution(found.values, found.base + forest.constant(output))

    def spectra(self, output: int, row: Floats, threads: int) -> tuple[Solution | None, list[Spectrum | None]]:
        """For one row: no values, and the spectrum of each thread's trees unless it costs too much."""
        forest = self.forest
        subforest = forest.serving(output)
        subsets = 1 << int(forest.widths[subforest.trees].max())
        if subsets > MAX_SETS or (forest.leaves[subforest.trees] << WIDTHS).sum() > MAX_LEAF_COEFFICIENTS:
            return None, [None]
        matrix = forest.matrix(row)
        keys = member_keys(len(forest.players))

        def find(part: Subforest) -> Spectrum | None:
            spectrum = new_spectrum(forest)
            numbers = scratch(subsets + WORD, np.int32)
            sums = scratch(subsets + WORD)
            product = scratch(subsets + WORD)
            stack = scratch(forest.levels * 2 * MAX_WIDTH)
            for batch in forest.batches(part, subsets):
                forest.run("spectrum:of_paths", batch, matrix, keys, spectrum, (numbers, sums, product), stack)
            return spectrum

        return None, list(in_threads(find, subforest.split(threads), threads))

    def coalition_values(self, output: int, rows: Matrix, row_of: Ints, members: Bools, threads: int) -> Floats:
        """(slots, coalitions), where each slot has a row. `members` is (slots, coalitions, kept players)."""
        forest = self.forest
        slots, count, _ = members.shape
        # In this order, the coalitions of a word agree on the busiest players, and so skip the same subtrees.
        order = np.argsort(members[..., self._busiest] @ (1 << np.arange(len(self._busiest))), axis=1)
        words = _as_words(np.take_along_axis(members, order[..., None], axis=1), row_of)

        def evaluate(part: Subforest) -> Floats:
            sums = scratch(words.size * WORD)
            alive = np.zeros(forest.levels, np.int64)
            weights = scratch(forest.levels * WORD)
            for batch in forest.batches(part, len(sums)):
                forest.run("coalitions:evaluate", batch, rows, words, (alive, weights), sums)
            return sums.reshape(slots, -1)[:, :count]

        by_part = list(in_threads(evaluate, forest.serving(output).split(threads), threads))
        values = np.empty((slots, count))
        np.put_along_axis(values, order, np.sum(by_part, axis=0) + forest.constant(output), axis=1)
        return values

    @cached_property
    def _busiest(self) -> Ints:
        """The players with the most splits, in rising order."""
        column = self.forest.nodes.column
        splits = np.bincount(self.forest.shape.player[column[column != LEAF]], minlength=len(self.forest.players))
        return np.argsort(splits)[-SORTING_PLAYERS:]

    def _masses(self, limit: int, batch: Subforest) -> Masses:
        masses = new_masses(self.forest, batch, limit, None)
        stack = scratch(self.forest.levels * (MAX_TABLE_WIDTH + 1))
        self.forest.run("patterns:weigh", batch, limit, stack, masses)
        return masses

    @cached_property
    def _most_nodes(self) -> int:
        return int(np.diff(self.forest.trees.roots, append=len(self.forest.nodes.column)).max())

    def _integrate_singly(self, groups: list[OrderedTrees], _: Subforest, rows: Matrix, totals: Totals) -> None:
        players = len(self.forest.players)
        nodes = self._most_nodes
        products, parts_left, slopes = scratch(3 * nodes * LANES).reshape(3, -1)
        space = EdgeSpace(np.zeros(nodes, np.int64), products, parts_left, slopes, scratch(players * LANES))
        for part, points, order in groups:
            self.forest.run("single_rows:by_quadrature", part, order, rows, quadrature(points), players, space, totals)

    def _integrate(
        self, subforest: Subforest, limit: int, points: int, rows: Matrix, pairs: PairLines, totals: Totals
    ) -> None:
        levels = self.forest.levels
        rule = quadrature(points)
        places = 2 * levels
        space = QuadratureSpace(
            path=np.zeros(levels, np.int64),
            place=np.zeros(levels, np.int64),
            lefts=np.zeros(levels, np.int64),
            earlier=np.zeros(levels, np.int64),
            leans=scratch(levels * WORD),
            pull=scratch(levels * rule.padded),
            slope=scratch(levels * rule.padded),
            met=np.zeros(levels, np.int64),
            fraction=scratch(levels),
            inverse=scratch(levels * rule.padded),
            share=scratch(places),
            reach=scratch(places),
            planes=scratch(places * points * WORD),
            advance=np.zeros(places, np.int64),
            latest=np.zeros(levels, np.int64),
            integrand=scratch(points * WORD),
            unmet=scratch(WORD),
            for_unmet=scratch(rule.padded),
        )
        for batch in self.forest.batches(subforest, rows.size):
            self.forest.run("quadrature:explain", batch, limit, rows, rule, space, pairs, totals)


def _as_words(members: Bools, row_of: Ints) -> CoalitionWords:
    slots, count, players = members.shape
    words_per_slot = ceil(count / WORD)
    # The spare lanes hold everyone, so they follow a single path.
    padded = np.pad(members, [(0, 0), (0, words_per_slot * WORD - count), (0, 0)], constant_values=True)
    by_player = padded.reshape(slots * words_per_slot, WORD, players).transpose(0, 2, 1)
    bits = np.ascontiguousarray(np.packbits(by_player, axis=2, bitorder="little")).view(np.int64)
    return CoalitionWords(len(bits), players, np.repeat(row_of, words_per_slot).astype(np.int64), bits)
