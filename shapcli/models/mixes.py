"""Made-up rows on which a shortcut is checked: it is used on mixes of a row and a reference row, not on real rows."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from shapcli.core.arrays import Floats, Ints
from shapcli.core.players import Players
from shapcli.models.frames import float_matrix

CHECK_MIXES = 256
#: A very wide table gets fewer, to keep to this many cells.
CHECK_CELLS = 1 << 20
LEAST_MIXES = 16
NO_ROW = -1
#: A draw of up to this many cells is kept for the next call of its size.
REMEMBERED_PICKS = 1 << 14
#: How many rows are spread over a table to stand for it, and the most columns whose extremes join them.
SPREAD_ROWS = 96
EXTREME_COLUMNS = 32


@dataclass(frozen=True)
class Mixes:
    pool: pd.DataFrame
    #: (mixes, players): the row of the pool that each player's cells come from.
    picks: Ints
    players: Players
    #: (mixes,): the explained row in each, by its position among those given.
    row: Ints

    @classmethod
    def of(cls, rows: pd.DataFrame, reference: pd.DataFrame, players: Players, count: int = CHECK_MIXES) -> Self:
        """`count` mixes, spread over the rows and over all sizes of coalition. With no reference, rows mix."""
        drawn = _draw(len(rows), len(reference), len(players), count)
        pool = rows if len(drawn.used_rows) == len(rows) else rows.iloc[drawn.used_rows]
        if len(reference):
            pool = pd.concat([pool, reference], ignore_index=True)
        return cls(pool, drawn.picks, players, drawn.row)

    def with_matrix(self, rows: Floats, count: int) -> tuple[Self, Floats]:
        """Mixes of some rows with this pool, which must have a `matrix`, and those mixes as a matrix."""
        assert self.matrix is not None
        reference = self.matrix[:: -(-len(self.matrix) // count)]
        draw = _draw_again if count * len(self.players) <= REMEMBERED_PICKS else _draw
        drawn = draw(len(rows), len(reference), len(self.players), count)
        pool = np.concatenate([rows[drawn.used_rows], reference])
        frame = pd.DataFrame(pool, columns=self.pool.columns, copy=False)
        mixes = type(self)(frame, drawn.picks, self.players, drawn.row)
        return mixes, mixes.take(pool, self.players.of_column)

    @cached_property
    def matrix(self) -> Floats | None:
        """The pool, if it is all numbers."""
        return float_matrix(self.pool)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The mixes as the model's own columns."""
        return pick_cells(self.pool, self.picks[:, self.players.of_column])

    def behind_rows(self, count: int) -> pd.DataFrame:
        """The first rows of the pool as they are, and then the mixes."""
        return pick_cells(self.pool, np.r_[_unmixed(count, self.players), self.picks][:, self.players.of_column])

    def take(self, encoded: Floats, player: Ints) -> Floats:
        """The mixes of the pool's (rows, encoded columns), where each encoded column belongs to a `player`."""
        # One index into the flat array is several times as fast as one for each axis.
        cells = self.picks.take(player, axis=1)
        cells *= encoded.shape[1]
        cells += np.arange(len(player))
        return encoded.ravel().take(cells)


class _Drawn(NamedTuple):
    #: The rows that lead the pool. The reference follows them.
    used_rows: Ints
    picks: Ints
    row: Ints


def _draw(rows: int, references: int, players: int, count: int) -> _Drawn:
    rng = np.random.default_rng(0)
    row = np.arange(count) * rows // count
    used, own = np.unique(row, return_inverse=True)
    if references:
        other = len(used) + np.resize(rng.permutation(references), count)
    else:
        other = rng.integers(len(used), size=count)
    present = rng.random((count, players)) < rng.random((count, 1))
    return _Drawn(used, np.where(present, own[:, None], other[:, None]), row)


_draw_again = lru_cache(maxsize=16)(_draw)


def _unmixed(count: int, players: Players) -> Ints:
    return np.tile(np.arange(count)[:, None], len(players))


def most_mixes(players: Players) -> int:
    """How many mixes one check may take."""
    return min(CHECK_MIXES, max(LEAST_MIXES, CHECK_CELLS // len(players.of_column)))


def trial_mixes(rows: pd.DataFrame, reference: pd.DataFrame, players: Players) -> Mixes:
    """Mixes of some rows with the telling rows of the reference, and then each of those rows as it is."""
    mixes = Mixes.of(rows, telling_rows(reference), players, most_mixes(players))
    real = len(mixes.pool)
    picks = np.r_[mixes.picks, _unmixed(real, players)]
    return Mixes(mixes.pool, picks, players, np.r_[mixes.row, np.full(real, NO_ROW)])


def pick_cells(table: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """Points that take each cell from its own row of the table. `rows` is (points, columns)."""
    dtype, *others = set(table.dtypes.tolist())
    if not others and isinstance(dtype, np.dtype):
        cells = np.take_along_axis(table.to_numpy(), rows, axis=0)
        return pd.DataFrame(cells, columns=table.columns, dtype=dtype, copy=False)
    columns = {}
    for (name, column), picks in zip(table.items(), rows.T, strict=True):
        cells = column.array.take(picks)
        # Only a Series, which is slow to make, keeps pandas from giving objects another type.
        columns[name] = pd.Series(cells, dtype=object, copy=False) if column.dtype == object else cells
    return pd.DataFrame(columns, copy=False)


def spread_sample(frame: pd.DataFrame, size: int) -> pd.DataFrame:
    return frame.iloc[:: max(1, len(frame) // size)].iloc[:size]


def telling_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """A few rows on which a fault is likely to show: an even spread, and those with a gap or an extreme value."""
    if len(frame) <= SPREAD_ROWS:
        return frame
    chosen = {*np.linspace(0, len(frame) - 1, SPREAD_ROWS, dtype=int).tolist()}
    for _, column in frame.iloc[:, :: -(-frame.shape[1] // EXTREME_COLUMNS)].items():
        gaps = column.isna().to_numpy()
        chosen.add(int(gaps.argmax()))
        if column.dtype.kind in "iuf" and not gaps.all():
            chosen |= {int(column.argmin()), int(column.argmax())}
    return frame.iloc[sorted(chosen)]
