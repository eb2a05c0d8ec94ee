"""Trees together with the players that their columns belong to."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from math import ceil
from threading import Event, local
from typing import TypeVar

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, spans
from shapcli.core.errors import Unsuitable
from shapcli.core.tree_checks import check_features
from shapcli.core.trees import LEAF, Trees
from shapcli.solvers.compiling.machine_code import scratch
from shapcli.solvers.compiling.sizes import LANES, WORD
from shapcli.solvers.tree.arguments import MAX_WIDTH, Matrix, Output, Rule, Shape, Totals
from shapcli.solvers.tree.kernels import run_kernel

Item = TypeVar("Item")
Result = TypeVar("Result")
#: Leaves times rows in one call of a kernel.
CALL_WORK = 1 << 27
#: The quadrature holds a path's depth times its players.
MAX_PATH_PLAYERS = 2000
_thread = local()


@dataclass(frozen=True)
class Subforest:
    """Some of the trees of one output. Their sum is `constant` plus what the kernels find."""

    trees: Ints
    output: Output

    @cached_property
    def constant(self) -> float:
        return float(self.output.centre.sum())

    def __getitem__(self, chosen: slice | Bools) -> "Subforest":
        roots = np.ascontiguousarray(self.output.roots[chosen])
        centre = np.ascontiguousarray(self.output.centre[chosen])
        return Subforest(self.trees[chosen], Output(len(roots), roots, centre, self.output.values))

    def split(self, count: int) -> list["Subforest"]:
        """Trees are dealt out in turn, since a booster's early trees differ in size from its late ones."""
        return [self[first::count] for first in range(min(count, len(self.trees)))]


class Forest:
    """Only the columns that some tree splits on are kept, and only their players."""

    def __init__(self, trees: Trees, player_of_column: Ints) -> None:
        self.trees = trees
        self.nodes = trees.nodes
        n_columns = len(player_of_column)
        split_columns = self.nodes.column[self.nodes.column != LEAF]
        check_features(split_columns, n_columns)
        self.columns = np.flatnonzero(np.bincount(split_columns))
        self.players, kept_player = np.unique(player_of_column[self.columns], return_inverse=True)
        #: By column: its place among those that are kept.
        self.place = np.zeros(n_columns, np.int64)
        self.place[self.columns] = np.arange(len(self.columns))
        player = np.zeros(n_columns, np.int64)
        player[self.columns] = kept_player

        self.shape, self.leaves = self._survey(player)
        #: By tree: the width of its widest leaf.
        self.widths = self.shape.widest[trees.roots]
        if self.widths.max() > MAX_PATH_PLAYERS:
            raise Unsuitable(f"a path through its trees has more than {MAX_PATH_PLAYERS:,} features", surprising=True)
        #: Enough for a stack over any path.
        self.levels = int(self.shape.depth.max()) + 2
        self._serving: dict[int, Subforest] = {}

    def _survey(self, player: Ints) -> tuple[Shape, Ints]:
        """The shape, and (trees, widths): how many leaves have each width."""
        n_nodes = len(self.nodes.column)
        roots = self.trees.roots
        shape = Shape(player, *(np.zeros(n_nodes, np.int32) for _ in Shape._fields[1:]))
        leaves = np.zeros((len(roots), MAX_WIDTH), np.int64)
        path = np.zeros(n_nodes + 1, np.int32)
        holder, slot_of = np.zeros((2, len(self.players) + 1), np.int32)
        run_kernel("splits:survey", self.nodes, shape, len(roots), roots, (path, holder, slot_of), leaves)
        return shape, leaves

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        """(outputs of a tree, trees): the lowest and highest leaf."""
        values = np.where(self.nodes.column == LEAF, self.trees.values, np.nan)
        return np.fmin.reduceat(values, self.trees.roots, axis=1), np.fmax.reduceat(values, self.trees.roots, axis=1)

    @cached_property
    def _largest(self) -> Floats:
        return np.abs(self._extremes).max(axis=0)

    def serving(self, output: int) -> Subforest:
        """All the trees that add to an output."""
        if output not in self._serving:
            self._serving[output] = self._find_serving(output)
        return self._serving[output]

    def _find_serving(self, output: int) -> Subforest:
        own = output % len(self.trees.values)
        trees = np.flatnonzero(self.trees.first_output == output - own)
        lowest, highest = self._extremes
        centre = np.clip(0.0, lowest[own, trees], highest[own, trees])
        return Subforest(trees, Output(len(trees), self.trees.roots[trees], centre, self.trees.values[own]))

    def constant(self, output: int) -> float:
        return self.trees.bias[output] + self.serving(output).constant

    def magnitude(self, output: int) -> float:
        """No partial sum of the output is larger."""
        largest = self._largest[output % len(self.trees.values)]
        return abs(self.trees.bias[output]) + largest[self.serving(output).trees].sum()

    def run(self, kernel: str, subforest: Subforest, *arguments: object) -> None:
        run_kernel(kernel, self.nodes, self.shape, subforest.output, *arguments)

    def batches(self, subforest: Subforest, work_per_leaf: int) -> Iterator[Subforest]:
        """A few trees at a time, since a running kernel cannot be interrupted."""
        most_leaves = int(self.leaves[subforest.trees].sum(axis=1).max(initial=1))
        size = CALL_WORK // (most_leaves << work_per_leaf.bit_length())
        for span in spans(len(subforest.trees), size):
            if not getattr(_thread, "abandoned", Event()).is_set():
                yield subforest[span]

    def matrix(self, columns: Floats) -> Matrix:
        """From (kept columns, rows)."""
        size = columns.shape[1]
        values = _by_word(len(columns), size)
        values[:, :size] = columns
        stride = values.shape[1]
        return Matrix(size, stride, self.place * stride, values)

    def predict(self, output: int, columns: Floats) -> Floats:
        sums = np.zeros(columns.shape[1])
        self.run("splits:predict", self.serving(output), self.matrix(columns), sums)
        return sums + self.constant(output)


@dataclass(frozen=True)
class Solution:
    values: Floats  # (kept players and then any pairs, rows)
    base: float


def in_threads(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    if min(threads, len(items)) < 2:
        yield from map(function, items)
        return
    abandoned = Event()  # on Ctrl-C, each thread stops after its batch
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_thread, "abandoned", abandoned)) as pool:
        try:
            yield from pool.map(function, items)
        finally:
            abandoned.set()


def sum_parts(
    forest: Forest,
    parts: list[Subforest],
    columns: Floats,
    threads: int,
    add: Callable[[Subforest, Matrix, Totals], None],
    n_pairs: int = 0,
) -> Solution:
    """Shapley values add up over trees, so each thread takes a part of them. If parts are few, it takes some rows."""
    size = columns.shape[1]
    lines = len(forest.players) + n_pairs
    threads_per_part = max(1, threads // len(parts))
    row_spans = list(spans(size, max(WORD, ceil(size / threads_per_part))))
    matrices = [forest.matrix(columns[:, span]) for span in row_spans]

    def solve(task: tuple[int, Subforest]) -> Totals:
        at, part = task
        totals = Totals(phi=_by_word(lines, matrices[at].size), base=np.zeros(1))
        add(part, matrices[at], totals)
        return totals

    tasks = list(product(range(len(row_spans)), parts))
    values = np.zeros((lines, size))
    base = 0.0
    for (at, _), totals in zip(tasks, in_threads(solve, tasks, threads), strict=True):
        values[:, row_spans[at]] += totals.phi[:, : matrices[at].size]
        if at == 0:  # every span of rows finds the same base value
            base += totals.base[0]
    return Solution(values, base)


def _by_word(count: int, rows: int) -> Floats:
    """Zeros, (count, rows rounded up to whole words)."""
    stride = ceil(rows / WORD) * WORD
    return scratch(count * stride).reshape(count, stride)


@cache
def quadrature(size: int) -> Rule:
    """Exact for polynomials of degree below twice its size."""
    points, weights = np.polynomial.legendre.leggauss(size)
    spare = -size % LANES
    return Rule(
        size=size,
        padded=size + spare,
        points=np.pad((points + 1) / 2, (0, spare), "edge"),  # from [-1, 1] to [0, 1]
        weights=np.pad(weights / 2, (0, spare)),
    )
