"""Finds by experiment which player each output of some steps belongs to, whatever their library.

A row is mixed with a partner that differs from it in every player. For each bit of the players' numbers, one mix takes
the partner's cells where that bit is 0, and another where it is 1. An output that depends on one player alone is the
partner's in the one mix and the row's in the other, which spells out that player's number. Any two players differ in
some bit, so an output that depends on both fits neither side of it.

The partners' cells run through each player's representative values. So an output that needs two rare values together
shows, although no real row holds both.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Ints, spans
from shapcli.core.errors import InputError
from shapcli.core.players import Players
from shapcli.models.columnwise import InnerStep
from shapcli.models.input_form import from_polars
from shapcli.models.mixes import Mixes, pick_cells
from shapcli.models.model import Model, calling_model, transform
from shapcli.models.sparse import is_sparse

#: Steps are not probed on a table with more columns than this.
MAX_COLUMNS = 4096
#: A player has up to this many representative values. A wide table has fewer, to keep their pairs to this many cells.
MOST_VALUES = 64
LEAST_VALUES = 4
VALUE_PAIR_CELLS = 1 << 23
#: A few rows each get several partners, up to this many pairs in all.
FEW_ROWS_PAIRS = 1024
#: The most rows and cells, going in or coming out, in one call of the steps.
CALL_ROWS = 1 << 16
CALL_CELLS = 1 << 23
#: How a step fails on mixes, or shows that its output is no table.
FAILURES = (InputError, TypeError, ValueError)


@dataclass(frozen=True)
class Probe:
    """What the rows so far have shown of a model's first steps."""

    model: Model
    done: int
    players: Players
    #: The rows that partners take their cells from: each player's representative values.
    pool: pd.DataFrame
    #: (bits, 2, outputs): whether that bit of the output's player can still be 0, and 1.
    possible: Bools
    gives_sparse: bool

    @classmethod
    def of(cls, model: Model, done: int, trial: Mixes, reference: pd.DataFrame) -> Self | None:
        """None unless each output depends on one player, on all of these rows."""
        bits = (len(trial.players) - 1).bit_length()
        try:
            first = _as_numbers(_through(model, done, trial.pool.iloc[:2]))
        except FAILURES:
            return None
        possible = np.ones((bits, 2, first.shape[1]), bool)
        real = pd.concat([trial.pool, reference], ignore_index=True)
        cells_per_pair = (2 + 2 * bits) * max(real.shape[1], 0 if is_sparse(first) else first.shape[1])
        most_values = int(np.clip(np.sqrt(VALUE_PAIR_CELLS / cells_per_pair), LEAST_VALUES, MOST_VALUES))
        pool = _representatives(real, trial.players, most_values)
        probe = cls(model, done, trial.players, pool, possible, is_sparse(first))._extended(real)
        return probe and probe._extended(pool, len(pool))

    @property
    def steps(self) -> list[Any]:
        return self.model.steps[: self.done]

    @property
    def player(self) -> Ints:
        """(outputs,). One that has never changed adds nothing, so it can stand with the first player until it does."""
        return (1 << np.arange(len(self.possible))) @ ~self.possible[:, 0]

    def learn(self, rows: pd.DataFrame) -> tuple[Self, Bools]:
        """What further rows add to it, and (rows,): those that contradict it, and are left out of that."""
        if (probe := self._extended(rows)) is not None:
            return probe, np.zeros(len(rows), bool)
        if len(rows) == 1:
            return self, np.ones(1, bool)
        probe, first = self.learn(rows.iloc[: len(rows) // 2])
        probe, second = probe.learn(rows.iloc[len(rows) // 2 :])
        return probe, np.r_[first, second]

    def _extended(self, rows: pd.DataFrame, turns: int | None = None) -> Self | None:
        """Each row gets `turns` partners. With as many as the pool has rows, it meets every representative value."""
        turns = turns or min(len(self.pool), max(1, FEW_ROWS_PAIRS // len(rows)))
        probe = self
        try:
            for possible in self._evidence(rows, turns) if len(self.players) > 1 else ():
                probe = replace(probe, possible=probe.possible & possible)
                if not probe.possible.any(axis=1).all() or probe.player.max(initial=0) >= len(self.players):
                    return None
        except FAILURES:
            return None
        return probe

    def _evidence(self, rows: pd.DataFrame, turns: int) -> Iterator[Bools]:
        bits, _, width = self.possible.shape
        numbers = np.arange(len(self.players))
        # The row, its partner, and the two mixes of each bit.
        sides = [numbers >> bit & 1 == side for bit in range(bits) for side in (0, 1)]
        from_partner = np.array([numbers < 0, numbers >= 0, *sides])
        call_rows = min(CALL_ROWS, CALL_CELLS // max(0 if self.gives_sparse else width, rows.shape[1]))
        for part in spans(len(rows) * turns, call_rows // len(from_partner)):
            row_of_pair, turn = np.divmod(np.arange(part.start, part.stop), turns)
            table = pd.concat([self.pool, rows.iloc[row_of_pair[0] : row_of_pair[-1] + 1]], ignore_index=True)
            own = len(self.pool) + row_of_pair - row_of_pair[0]
            partners = self._partners(table, own, row_of_pair, turn)
            picks = np.where(from_partner[:, None], partners, own[:, None])
            mixes = pick_cells(table, picks.reshape(-1, len(numbers))[:, self.players.of_column])
            outputs = _as_numbers(_through(self.model, self.done, mixes))
            if outputs.shape != (len(mixes), width):
                raise ValueError("the output has another shape")
            row, partner, *mixed = (outputs[each] for each in spans(len(mixes), len(own)))
            as_row = np.array([_agree(each, row) for each in mixed]).reshape(bits, 2, width)
            as_partner = np.array([_agree(each, partner) for each in mixed]).reshape(bits, 2, width)
            yield as_partner & as_row[:, ::-1]

    def _partners(self, table: pd.DataFrame, own: Ints, row: Ints, turn: Ints) -> Ints:
        """(pairs, players): rows of the pool, which comes first in the table, that differ from `own` if any does."""
        # From turn to turn each player takes its next value. Where it starts is drawn for the row.
        starts = np.random.default_rng(0).integers(len(self.pool), size=(len(self.pool) + 1, len(self.players)))
        picks = (starts[row % len(starts)] + (row // len(starts) + turn)[:, None]) % len(self.pool)
        for column, player in enumerate(self.players.of_column):
            codes = pd.factorize(table.iloc[:, column])[0]
            first_unlike = np.argmax(codes[: len(self.pool)] != codes[0])
            unlike = np.where(codes[own] == codes[0], first_unlike, 0)
            picks[:, player] = np.where(codes[picks[:, player]] == codes[own], unlike, picks[:, player])
        return picks


@dataclass
class Probes:
    """The probes of one run, so that the members of a wrapper share those of the steps that they share."""

    found: list[Probe] = field(default_factory=list)
    refuted: list[list[Any]] = field(default_factory=list)

    def of(self, model: Model, done: int, trial: Mixes, reference: pd.DataFrame) -> Probe | None:
        steps = model.steps[:done]
        if any(_are_same(steps, each) for each in self.refuted) or reference.shape[1] > MAX_COLUMNS:
            return None
        if known := next((probe for probe in self.found if _are_same(steps, probe.steps)), None):
            return known
        if probe := Probe.of(model, done, trial, reference):
            self.found.append(probe)
        else:
            self.refuted.append(steps)
        return probe


@dataclass(frozen=True)
class ProbingMixes(Mixes):
    """Trial mixes, with what it takes to probe the steps of unknown classes."""

    reference: pd.DataFrame
    probes: Probes


def _representatives(table: pd.DataFrame, players: Players, most: int) -> pd.DataFrame:
    """Rows in which each column runs through its distinct cells, or an even spread of them that has the extremes."""
    by_player: list[list[int]] = [[] for _ in players.names]
    columns_of_player = np.bincount(players.of_column)
    for (_, cells), player in zip(table.items(), players.of_column, strict=True):
        codes = cells.factorize(sort=cells.dtype.kind in "iufmM")[0]
        distinct, rows = np.unique(codes, return_index=True)
        with_gap = rows[distinct < 0]
        filled = rows[distinct >= 0]
        count = min(len(filled), max(2, most // columns_of_player[player] - len(with_gap)))
        by_player[player] += [*with_gap, *filled[np.linspace(0, len(filled) - 1, count, dtype=int)]]
    size = min(most, max(map(len, by_player)))
    picks = np.column_stack([np.resize(rows, size) for rows in by_player])
    return pick_cells(table, picks[:, players.of_column])


def _are_same(steps: list[Any], others: list[Any]) -> bool:
    return len(steps) == len(others) and all(
        one == other if isinstance(one, InnerStep) else one is other for one, other in zip(steps, others, strict=True)
    )


def _through(model: Model, done: int, frame: pd.DataFrame) -> Any:
    with calling_model():
        return from_polars(transform(model.steps[:done], model.prepare(frame)))


def _as_numbers(output: Any) -> Any:
    """A matrix in which equal cells of a column have equal numbers. A sparse one stays so."""
    if is_sparse(output):
        matrix = output.tocsr().astype(float)
        matrix.data[np.isnan(matrix.data)] = np.inf  # which equals itself
        return matrix
    if np.ndim(output) != 2:
        raise TypeError("the output is no table")
    if isinstance(output, np.ndarray) and output.dtype.kind == "f":
        return output
    columns = [column for _, column in pd.DataFrame(output).items()]
    single = any(column.dtype == np.float32 for column in columns)
    numbers = [
        each.to_numpy(float, na_value=np.nan) if each.dtype.kind == "f" else each.factorize()[0] for each in columns
    ]
    return np.array(numbers, np.float32 if single else float).T


def _agree(one: Any, other: Any) -> Bools:
    """(outputs,): in every row, up to the rounding that a matrix product owes to a row's place in it."""
    if is_sparse(one):
        return np.bincount((one != other).nonzero()[1], minlength=one.shape[1]) == 0
    agree = np.all(one == other, axis=0)
    doubted = np.flatnonzero(~agree)
    one = one[:, doubted]
    other = other[:, doubted]
    rounding = 64 * np.finfo(one.dtype).eps
    typical = np.median(np.abs(np.nan_to_num(other, posinf=0, neginf=0)), axis=0)
    with np.errstate(invalid="ignore"):
        same = (one == other) | (np.abs(one - other) <= rounding * typical) | (np.isnan(one) & np.isnan(other))
    agree[doubted] = same.all(axis=0)
    return agree
