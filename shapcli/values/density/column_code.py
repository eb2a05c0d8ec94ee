"""Any column as a state and, where the state leaves the value open, a score.

Each common category, each spike (such as the 0 of a mostly empty amount) and "missing" is a state of its own.
All other values share the last state, and are told apart by their score.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.schema import Schema
from shapcli.values.density.normal_scores import Scoring, standardized

UNKNOWN = -1
MAX_STATES = 64
#: Numbers count as categories when there are few of them and this many rows for each.
MAX_NUMERIC_STATES = 32
ROWS_PER_NUMERIC_STATE = 200
#: A spike holds this share of the rows, and this many times as many as the values beside it.
SPIKE_SHARE = 0.05
SPIKE_HEIGHT = 5
#: With a fourth moment above this (a normal's is 3), values are scored by rank instead of size.
HEAVY_TAILS = 6


@dataclass(frozen=True)
class ColumnCode:
    #: The distinct values of a column that is not numeric, most frequent first. They are numbered in this order.
    levels: pd.Index | None
    states: Floats  # the numbers that are states, in order, with NaN last
    state_rows: Ints  # a reference row that holds each
    scoring: Scoring | None
    scoring_rows: Ints

    @classmethod
    def of(cls, column: pd.Series, categories: bool) -> Self:
        numeric = column.dtype.kind in "iufMm" and not categories
        levels = None if numeric else pd.Index(column.astype(object).value_counts().index, dtype=object)
        numbers = _numbers(column, levels)
        values, rows, counts = np.unique(numbers, return_index=True, return_counts=True)
        own = _numeric_states(values, counts) if numeric else ~(values >= MAX_STATES)
        if (~own).sum() < 2:
            return cls(levels, values, rows, None, rows[:0])
        rest = numbers[np.isin(numbers, values[~own])]
        heavy = np.mean(standardized(rest) ** 4) > HEAVY_TAILS
        scoring = Scoring.by_rank(rest) if heavy or not numeric else Scoring.by_size(rest)
        return cls(levels, values[own], rows[own], scoring, rows[~own])

    @property
    def n_states(self) -> int:
        return len(self.states) + (self.scoring is not None)

    def numbers(self, column: pd.Series) -> Floats:
        return _numbers(column, self.levels)

    def read(self, column: pd.Series) -> tuple[Ints, Floats]:
        """Each cell's state, UNKNOWN if the reference has nothing like it, and its score, NaN if it has none."""
        numbers = self.numbers(column)
        states = pd.Index(self.states).get_indexer(numbers)
        others = (states == UNKNOWN) & np.isfinite(numbers)
        if self.scoring is not None:
            return np.where(others, len(self.states), states), self.scoring.score(np.where(others, numbers, np.nan))
        if len(finite := np.flatnonzero(np.isfinite(self.states))) > 1:
            states[others] = finite[np.abs(numbers[others, None] - self.states[finite]).argmin(axis=1)]
        return states, np.full(len(states), np.nan)


@dataclass(frozen=True)
class TableCode:
    columns: list[ColumnCode]

    @classmethod
    def of(cls, reference: pd.DataFrame, schema: Schema) -> Self:
        listed = {*schema.levels, *schema.categorical, *schema.codes}
        return cls([ColumnCode.of(column, at in listed) for at, (_, column) in enumerate(reference.items())])

    @property
    def sizes(self) -> Ints:
        return np.array([column.n_states for column in self.columns])

    @property
    def scored(self) -> Ints:
        """The columns that have scores."""
        return np.flatnonzero([column.scoring is not None for column in self.columns])

    def read(self, frame: pd.DataFrame) -> tuple[Ints, Floats]:
        """States, (rows, columns), and scores, (rows, scored columns)."""
        read = (code.read(column) for code, (_, column) in zip(self.columns, frame.items(), strict=True))
        states, scores = map(np.column_stack, zip(*read, strict=True))
        return states, np.ascontiguousarray(scores[:, self.scored])


def _numbers(column: pd.Series, levels: pd.Index | None) -> Floats:
    """NaN for a missing cell, and -inf for a category that the reference lacks."""
    if levels is not None:
        found = levels.get_indexer(column.astype(object))
        numbers = np.where(found < 0, -np.inf, found)
    elif column.dtype.kind in "Mm":
        numbers = column.dt.as_unit("us").array.asi8
    else:
        return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(column.isna(), np.nan, numbers)


def _numeric_states(values: Floats, counts: Ints) -> Bools:
    finite, rows = np.isfinite(values), counts.sum()
    if finite.sum() <= max(2, min(MAX_NUMERIC_STATES, rows // ROWS_PER_NUMERIC_STATE)):
        return np.ones(len(values), bool)
    padded = np.r_[1, np.where(finite, counts, 1), 1]
    return ~finite | (counts >= np.maximum(SPIKE_SHARE * rows, SPIKE_HEIGHT * np.maximum(padded[:-2], padded[2:])))
