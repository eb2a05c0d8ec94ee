"""Turns some rows of a table into columns of the settled types. It keeps no state and calls no model."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Ints
from shapcli.core.errors import InputError
from shapcli.data.column_types import FLOAT, ColumnType, Doubt, Numbers, Question
from shapcli.data.numbers import BadCell
from shapcli.data.table import Part, distinct, is_plain, side_by_side

#: At most this many labels of a column are named in warnings.
NAMED_LABELS = 3
#: Of a column's bad cells, the first in the file is named if there are no more kinds than this.
RANKED_FAULTS = 1000


class Topic(NamedTuple):
    """Doubts that are decided together."""

    column: int
    question: Question
    group: Any


class Remark(NamedTuple):
    source: str
    column: str
    cell: Any
    warning: str


@dataclass
class Converted:
    """The result of one call of `Columns.convert`."""

    source: str
    part: Part
    #: Which of the part's rows these are.
    rows: Ints
    frame: pd.DataFrame = field(init=False)
    #: The cells that have two readings, and a mask of the rows that hold them.
    doubts: dict[Topic, dict[Any, Doubt]] = field(default_factory=lambda: defaultdict(dict))
    doubted_rows: dict[Topic, Bools] = field(default_factory=dict)
    #: For each column that was read cell by cell: the rows with a missing or infinite value or an unseen label, if any.
    odd: dict[int, Bools | None] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)
    #: Every column came as NumPy's own numbers, in its settled type.
    came_plain: bool = False

    def where(self, row: int) -> str:
        return f"{self.source}, {self.part.place(self.rows[row])}"


@dataclass(frozen=True)
class Columns:
    """Names and settled types. They are the first columns of each part."""

    names: Sequence[str]
    types: Sequence[ColumnType]

    @cached_property
    def text(self) -> frozenset[int]:
        return frozenset(at for at, each in enumerate(self.types) if not isinstance(each, Numbers))

    def convert(self, source: str, part: Part, rows: Ints | None = None, rivals: Collection[Topic] = ()) -> Converted:
        """A cell with two readings gets its first, or its rival if its topic is among `rivals`."""
        result = Converted(source, part, np.arange(part.size) if rows is None else rows)
        cells = part.cells(self.text)
        if cells.shape != (len(result.rows), len(self.names)):
            cells = cells.iloc[result.rows, : len(self.names)].reset_index(drop=True)
        dtypes = cells.dtypes.tolist()
        result.came_plain = dtypes == self._plain_dtypes
        if not result.came_plain:
            cells = self._in_settled_types(cells, dtypes, rivals, result)
        result.frame = cells.copy(deep=False)
        result.frame.columns = self._index
        return result

    @cached_property
    def _plain_dtypes(self) -> list[Any] | None:
        dtypes = [each.dtype for each in self.types]
        return dtypes if not self.text and all(map(is_plain, set(dtypes))) else None

    def _in_settled_types(
        self, cells: pd.DataFrame, dtypes: list[Any], rivals: Collection[Topic], result: Converted
    ) -> pd.DataFrame:
        changed: dict[int, pd.Series] = {}
        casts = defaultdict[tuple[Any, Any], list[int]](list)
        for at, (dtype, wanted) in enumerate(zip(dtypes, self.types, strict=True)):
            if isinstance(wanted, Numbers) and is_plain(dtype) and is_plain(wanted.dtype):
                if dtype != wanted.dtype:
                    casts[dtype, wanted.dtype].append(at)
            elif result.part.style.kind != "memory" or not wanted.stands(cells[at]):
                changed[at] = self._read_column(cells[at], at, rivals, result)
        pieces = [_cast(cells, group, dtype, changed) for (_, dtype), group in casts.items()]
        if changed:
            pieces.append(pd.DataFrame(changed, copy=False))
        if pieces:
            kept = cells.drop(columns=[at for piece in pieces for at in piece.columns])
            cells = side_by_side(kept, *pieces)
        return cells

    def advice(self, template: str, at: int, cell: Any = "") -> str:
        """A fix with its column and cell filled in, as they would be typed."""
        return template.replace("{column}", shlex.quote(self.names[at])).replace("{cell}", shlex.quote(str(cell)))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.names)

    def _read_column(self, column: pd.Series, at: int, rivals: Collection[Topic], result: Converted) -> pd.Series:
        """Each distinct cell is read once."""
        codes, cells = distinct(column)
        wanted = self.types[at].among(cells)
        values = self._read_cells(wanted, cells, codes, at, result)
        doubted = defaultdict[Topic, list[int]](list)
        for code, doubt in enumerate(values):
            if isinstance(doubt, Doubt):
                topic = Topic(at, doubt.question, doubt.group)
                result.doubts[topic][cells[code]] = doubt
                doubted[topic].append(code)
                values[code] = doubt.rival if topic in rivals else doubt.value
        result.doubted_rows |= {topic: np.isin(codes, each) for topic, each in doubted.items()}
        remarked = 0
        for code, (cell, value) in enumerate(zip(cells, values, strict=True)):
            if remarked <= NAMED_LABELS and (remark := wanted.remark(cell, value)):
                warning = f"{self._where(result, codes == code, at)}: {remark}."
                result.remarks.append(Remark(result.source, self.names[at], cell, warning))
                remarked += 1
        if codes.min() < 0:
            values.append(None)  # which the code -1 picks
        converted = wanted.series(values)
        odd = not_finite(converted) | np.array(list(map(wanted.is_unseen, values)), bool)
        result.odd[at] = odd[codes] if odd.any() else None
        return pd.Series(converted.array.take(codes), dtype=converted.dtype, copy=False)

    def _read_cells(self, wanted: ColumnType, cells: list[Any], codes: Ints, at: int, result: Converted) -> list[Any]:
        values = []
        faults: dict[int, BadCell] = {}
        for code, cell in enumerate(cells):
            try:
                values.append(wanted.read(cell, result.part.style))
            except BadCell as bad:
                faults[code] = bad.with_traceback(None)
                if len(faults) > RANKED_FAULTS:
                    break
        if not faults:
            return values
        is_bad = np.isin(codes, list(faults))
        fault = faults[codes[is_bad.argmax()]]
        fix = self.advice(fault.fix, at)
        if is_bad[0] and is_bad.sum() == 1 < len(is_bad) and result.rows[0] == 0:
            fix += " If this is a row of units or a second header, remove it."
        raise InputError(f"{self._where(result, is_bad, at)}: {fault.cause}.", fix)

    def _where(self, result: Converted, rows: Bools, at: int) -> str:
        return f"{result.where(int(rows.argmax()))}, column {self.names[at]!r}"


def not_finite(cells: pd.DataFrame | pd.Series) -> Bools:
    if all(map(is_plain, {cells.dtype} if isinstance(cells, pd.Series) else set(cells.dtypes.tolist()))):
        return ~np.isfinite(cells.to_numpy(float))
    return cells.isna().to_numpy()


def stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One frame from converted ones, in which a value may have forced a wider type."""
    if len(frames) == 1:
        return frames[0]
    wider = common_dtypes(frames)
    return pd.concat([widen(frame, wider) for frame in frames], ignore_index=True)


def common_dtypes(frames: list[pd.DataFrame]) -> dict[str, Any]:
    """For each column whose dtype differs among the frames, one that holds them all."""
    wider: dict[str, Any] = {}
    by_frame = [frame.dtypes.tolist() for frame in frames]
    if by_frame.count(by_frame[0]) == len(frames):
        return wider
    for name, *dtypes in zip(frames[0].columns, *by_frame, strict=True):
        if dtypes.count(dtypes[0]) == len(dtypes):
            continue
        if all(isinstance(each, pd.CategoricalDtype) for each in dtypes):
            categories = dict.fromkeys(label for each in dtypes for label in each.categories)
            wider[name] = pd.CategoricalDtype(list(categories), dtypes[0].ordered)
        elif all(is_plain(each) or (each.kind == "M" and isinstance(each, np.dtype)) for each in dtypes):
            wider[name] = np.result_type(*dtypes)
        else:
            wider[name] = pd.concat([frame[name].iloc[:1] for frame in frames]).dtype
    return wider


def widen(frame: pd.DataFrame, dtypes: dict[str, Any]) -> pd.DataFrame:
    if not dtypes:
        return frame
    frame = frame.astype(dtypes)
    for name, dtype in dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):  # astype leaves the same categories in another order alone
            frame[name] = frame[name].cat.set_categories(dtype.categories)
    return frame


def _cast(cells: pd.DataFrame, group: list[int], dtype: Any, changed: dict[int, pd.Series]) -> pd.DataFrame:
    """Many columns at once. Those whose values would change are put in `changed`, in a wider type."""
    values = cells.take(group, axis=1).to_numpy()
    with np.errstate(all="ignore"):
        result = values.astype(dtype)
    if dtype == FLOAT:
        return pd.DataFrame(result, columns=group, copy=False)
    same = ((result == values) | (result != result)).all(axis=0)
    for at in np.compress(~same, group).tolist():
        changed[at] = Numbers(dtype).cast(cells[at])
    return pd.DataFrame(result if same.all() else result[:, same], columns=np.compress(same, group), copy=False)
