"""The games of lookup tables, against reference rows or against a tree's training counts."""

from collections.abc import Iterator
from math import prod

import numpy as np

from shapcli.core.arrays import Floats, Ints, spans
from shapcli.core.lookups import Table, columns_of
from shapcli.core.spectrum import memberships
from shapcli.solvers.compiling.machine_code import KERNELS
from shapcli.solvers.parts.layout import FIRST_KEY, Columns, Reference, Side, Space, lay_out, new_numbering, players_of
from shapcli.solvers.parts.small_games import SmallGame, SmallGames

#: Tables times rows whose cells are held at once.
HELD_CELLS = 1 << 18
#: Tables times patterns times coalitions in one call of a kernel, which cannot be interrupted.
CALL_WORK = 1 << 22
#: Along an axis of a tree's means: the position after the two sides of its split.
AVERAGED = 2


class Lookups:
    """Tables together with the players that their columns belong to. Rows are given as (columns, rows)."""

    def __init__(self, tables: list[Table], player: Ints) -> None:
        self.tables = tables
        self.player = player
        self.members = [players_of(table, player) for table in tables]
        self.layout = lay_out(tables, player, self.members)
        #: The most sums that a row has at one table.
        self.most_sums = FIRST_KEY + int(np.diff(self.layout.cuts.first).max())

    @property
    def magnitude(self) -> Floats:
        """(outputs,): no partial sum is larger."""
        return np.maximum.reduceat(np.abs(self.layout.values), self.layout.first_cell).sum(axis=0)

    def __call__(self, rows: Floats) -> Floats:
        """(rows, outputs)."""
        layout = self.layout
        sums = [layout.values[cells + layout.first_cell[part, None]].sum(axis=0) for part, cells in self.cells(rows)]
        return np.sum(sums, axis=0)

    def cells(self, rows: Floats) -> Iterator[tuple[slice, Ints]]:
        """For some tables at a time, (tables, rows): each row's position in the flattened table."""
        columns = _columns(rows)
        sums, zeros = np.zeros((2, self.most_sums), np.uint64)
        for part in spans(len(self.tables), HELD_CELLS // columns.size):
            cells = np.empty((part.stop - part.start, columns.size), np.int64)
            _run("find_cells", self.layout, part.start, len(cells), columns, sums, zeros, cells)
            yield part, cells


class AgainstReference(SmallGames):
    """v(S) = the weighted mean over reference rows z of the table at (x on S, z elsewhere).

    For each coalition, the rows collapse to their distinct patterns on it, and the reference to those off it.
    """

    def __init__(self, lookups: Lookups, n_players: int, reference: Floats, weights: Floats | None = None) -> None:
        super().__init__(lookups.members, n_players, lookups.layout.n_outputs)
        self.lookups = lookups
        columns = _columns(reference)
        numbering = new_numbering(columns.size)
        count = np.zeros(1, np.int64)
        rows = []
        masses = []
        for table in range(len(self.members)):
            _run("find_patterns", lookups.layout.codes, table, columns, numbering, count)
            rows.append(numbering.first[: count[0]].copy())
            masses.append(np.bincount(numbering.numbers, weights))
        total = columns.size if weights is None else weights.sum()
        first = np.cumsum([0, *map(len, rows)])
        self.reference = Reference(columns, first, np.concatenate(rows), np.concatenate(masses) / total)
        self.most_patterns = max(map(len, rows))

    def games(self, rows: Floats) -> Iterator[SmallGame]:
        """Each is overwritten by the next."""
        columns = _columns(rows)
        space = self._space(columns.size)
        for table, players in enumerate(self.members):
            _run("find_worths", self.lookups.layout, table, columns, self.reference, space)
            shape = 1 << len(players), int(space.n_patterns[0]), self.n_outputs
            yield SmallGame(space.worths[: prod(shape)].reshape(shape), space.patterns.numbers)

    def values(self, rows: Floats) -> tuple[Floats, Floats]:
        """Without a return to Python for each table, which would take longer than a few rows do."""
        columns = _columns(rows)
        space = self._space(columns.size)
        values = np.zeros((self.n_players, columns.size, self.n_outputs))
        base = np.zeros(self.n_outputs)
        for part in spans(len(self.members), CALL_WORK // ((columns.size + self.most_patterns) << self.widest)):
            count = part.stop - part.start
            _run("add_values", self.lookups.layout, part.start, count, columns, self.reference, space, values, base)
        return values.transpose(1, 2, 0), base

    def _space(self, n_rows: int) -> Space:
        return Space(
            patterns=new_numbering(n_rows),
            n_patterns=np.zeros(1, np.int64),
            own=self._side(n_rows),
            other=self._side(self.most_patterns),
            masses=np.empty(self.most_patterns),
            worths=np.empty(n_rows * self.n_outputs << self.widest),
            shares=np.empty(n_rows * self.n_outputs),
        )

    def _side(self, size: int) -> Side:
        n_sums = size * self.lookups.most_sums
        return Side(np.empty(n_sums * self.widest, np.uint64), new_numbering(size), np.empty(n_sums, np.uint64))


class AgainstCounts(SmallGames):
    """v(S) = a symmetric tree's output, where a split is followed only if all the players that it reads are in S.

    Any other split averages its two sides by their training counts.
    """

    def __init__(self, lookups: Lookups, n_players: int) -> None:
        super().__init__(lookups.members, n_players, lookups.layout.n_outputs)
        self.lookups = lookups

    def games(self, rows: Floats) -> Iterator[SmallGame]:
        for part, by_table in self.lookups.cells(rows):
            for table, players, cells in zip(self.lookups.tables[part], self.members[part], by_table, strict=True):
                depth = len(table.axes)
                reached = np.bincount(cells) > 0
                sides = memberships(np.flatnonzero(reached), depth)[::-1]  # (axes, leaves)
                strides = 3 ** np.arange(depth)[::-1]
                places = (self._followed(table, players) * strides) @ (sides - AVERAGED) + AVERAGED * strides.sum()
                yield SmallGame(_means(table).take(places, axis=0), (np.cumsum(reached) - 1)[cells])

    def _followed(self, table: Table, players: Ints) -> np.ndarray:
        """(coalitions, axes)."""
        bit = {player: 1 << seat for seat, player in enumerate(players.tolist())}
        needed = np.array([sum({bit[self.lookups.player[at]] for at in columns_of(axis)}) for axis in table.axes], int)
        return np.arange(1 << len(players))[:, None] & needed == needed


def _means(table: Table) -> Floats:
    """(3^depth, outputs): the tree's output where each split goes left, goes right, or is averaged."""
    assert table.cover is not None
    means = table.values
    cover = table.cover.ravel()
    for level in reversed(range(len(table.axes))):
        left = cover[0::2]
        cover = left + cover[1::2]
        share = np.divide(left, cover, out=np.full(len(cover), 0.5), where=cover > 0)[:, None, None]
        means = means.reshape(1 << level, 2, -1)
        means = np.concatenate([means, share * means[:, :1] + (1 - share) * means[:, 1:]], axis=1)
    return means.reshape(3 ** len(table.axes), -1)


def _columns(rows: Floats) -> Columns:
    return Columns(rows.shape[1], np.ascontiguousarray(rows, float))


def _run(kernel: str, *arguments: object) -> None:
    KERNELS.run(f"{__package__}.kernel:{kernel}", *arguments)
