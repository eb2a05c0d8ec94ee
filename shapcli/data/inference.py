"""Settles each column's type: by the user's word, by the model where it knows, and else by a table's cells."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from shapcli.core.errors import InputError
from shapcli.core.schema import Schema
from shapcli.data.column_types import BOOL, FLOAT, INTEGER, OBJECT, ColumnType, Dates, Numbers, Untouched
from shapcli.data.dates import find_day_first, is_date, parse_date
from shapcli.data.labels import Labels, Levels, Text
from shapcli.data.names import tidy
from shapcli.data.numbers import MISSING, TRUTHS, BadCell, is_number, is_padded
from shapcli.data.table import Part, Style, distinct, is_plain

#: The dtype that pandas gives text.
TEXT = pd.Series([""]).dtype
#: Among numbers or dates, a share of words up to this is a mistake. More make it a column of labels.
STRAY_SHARE = 0.05
#: Labels are categories, rather than free text, if each is used this often on average.
MIN_USES = 5
#: This many rows show whether a column of numbers has any, and whether they are all 0 or 1.
SURVEYED_ROWS = 256
#: What people and spreadsheets leave in place of a number: ?, -, #DIV/0!
_PLACEHOLDER = re.compile(r"\W+|#[A-Z/0]+[!?]")
_INTEGER = re.compile(r"[+-]?\d+")
_BINARY = {*TRUTHS, "0", "1", "0.0", "1.0"}


@dataclass(frozen=True)
class Knowledge:
    """What is known of the columns before any cell is read. `declared` are the values of --column-type."""

    schema: Schema
    names: list[str]
    declared: Mapping[int, str] = field(default_factory=dict)

    @property
    def text(self) -> set[int]:
        """The columns whose cells must be kept as they are written."""
        schema = self.schema
        declared = {at for at, kind in self.declared.items() if kind != "number"}
        return {*schema.levels, *schema.text, *schema.categorical, *declared}

    def is_numeric(self, at: int) -> bool:
        return at in self.schema.numeric or at in self.schema.codes or self.declared.get(at) == "number"


def shared_types(known: Knowledge, reference: Sequence[Part], rows: Part | None) -> list[ColumnType]:
    """One type for each column, from all of the reference and the first part of the rows. Either may be absent."""
    columns = range(len(known.names))
    found = infer_types(known, columns, reference or [rows])  # type: ignore[list-item]
    if not reference:
        found = [replace(each, complete=False) if isinstance(each, Labels) else each for each in found]
    elif rows and (rows.style.kind != "written" or None in found):
        rows_lead = reference[0].style.kind == "written" and rows.style.kind != "written"
        pairs = zip(found, infer_types(known, columns, [rows]), strict=True)
        found = [_reconcile(ours, theirs, rows_lead) for ours, theirs in pairs]
    return [_finish(known, at, each) for at, each in enumerate(found)]


def infer_types(known: Knowledge, columns: range, parts: Sequence[Part]) -> list[ColumnType | None]:
    """None for a column that is empty in `parts`, where nothing else says what it holds."""
    schema = known.schema
    types: dict[int, ColumnType | None] = {at: _levels(known, at) for at in schema.levels}
    types |= _plain_numbers(known, columns, parts)
    if rest := [at for at in columns if at not in types]:
        cells = [part.cells(known.text | set(rest)) for part in parts]
        for at in rest:
            types[at] = _from_cells(known, at, [frame[at] for frame in cells], parts[0].style)
    return [types[at] for at in columns]


def _plain_numbers(known: Knowledge, columns: range, parts: Sequence[Part]) -> dict[int, Numbers]:
    """The columns that came as numbers and need no closer look. A table can have very many."""
    kind = parts[0].style.kind
    text = known.text
    cells = [part.cells(text) for part in parts]
    dtypes = list(map(cache(_plain_dtype), zip(*(frame.dtypes.tolist() for frame in cells), strict=True)))
    plain = [at for at in columns if at not in text and dtypes[at] is not None]
    head = cells[0].iloc[:SURVEYED_ROWS].take(plain, axis=1).to_numpy(float)
    gaps = np.isnan(head)
    empty = gaps.all(axis=0).tolist()
    binary = (gaps | (head == 0) | (head == 1)).all(axis=0).tolist()
    whole = (gaps | (head == np.trunc(head))).all(axis=0).tolist()
    by_looks = [kind == "written" and not known.is_numeric(at) for at in plain]
    padded = any(np.compress(by_looks, whole)) and any(part.may_pad() for part in parts)
    numbers = cache(Numbers)  # columns of one type share it
    types = {}
    for index, at in enumerate(plain):
        dtype = dtypes[at]
        if not by_looks[index]:
            keeps_dtype = kind == "memory" or dtype == np.float32 or at not in known.schema.numeric
            types[at] = numbers(dtype if keeps_dtype else FLOAT, binary[index])
        elif not empty[index] and not (padded and whole[index]):
            types[at] = _written_numbers(dtype, binary[index], whole[index])
    return types


def _plain_dtype(by_part: tuple[Any, ...]) -> Any:
    """The one for a column that has these dtypes, or None unless they are all plain."""
    if not all(map(is_plain, by_part)):
        return None
    return by_part[0] if len(set(by_part)) == 1 else FLOAT


def _written_numbers(dtype: np.dtype, truths: bool, may_be_whole: bool) -> Numbers:
    """12.0 is a float, as it is to pandas, unless the model takes only integers."""
    fallback = Numbers(INTEGER, truths, by_looks=True) if dtype == FLOAT and may_be_whole else None
    return Numbers(dtype, truths, by_looks=True, fallback=fallback)


def _levels(known: Knowledge, at: int) -> Levels:
    given = known.schema.levels[at]
    levels = [level for level in dict.fromkeys(given) if not pd.isna(level)]
    # To an encoder, None and NaN are different categories.
    missing = None if [level for level in given if pd.isna(level)] == [None] else math.nan
    dtype = pd.Index(levels).dtype
    if at in known.schema.categorical:
        dtype = pd.CategoricalDtype(pd.Index(levels))
    elif dtype.kind not in "biufM":
        dtype = OBJECT
    return Levels(levels, dtype, known.declared.get(at), missing, len(levels) < len(given))


def _from_cells(known: Knowledge, at: int, columns: list[pd.Series], style: Style) -> ColumnType | None:
    schema = known.schema
    declared = known.declared.get(at)
    if declared == "text" or (at in schema.text and declared is None):
        return Text()
    counts = _count(columns)
    if style.kind != "written":
        found = _from_typed(counts, columns[0].dtype)
        if at in schema.codes and _is_category(columns[0].dtype):  # the model reads a categorical by its own codes
            return found
    elif declared == "label" or (at in schema.categorical and declared is None):
        found = _written_labels(counts, style)
    else:
        found = _from_written(counts, style)
    if declared == "date" and not (isinstance(found, Dates) and found.dtype is not None):
        return _timestamps([tidy(str(cell)) for cell in counts], style)
    if known.is_numeric(at):
        keeps_dtype = style.kind == "memory" or declared == "number"
        if isinstance(found, Labels) and declared == "number":
            found = found.fallback
        if isinstance(found, Numbers) and keeps_dtype:
            return replace(found, by_looks=False, fallback=None)
        if not (isinstance(found, Dates) and found.dtype is not None):
            return Numbers(FLOAT, all(map(_is_binary, counts)))
    return found


def _count(columns: list[pd.Series]) -> Counter[Any]:
    counts = Counter[Any]()
    for column in columns:
        codes, values = distinct(column)
        counts.update(dict(zip(values, np.bincount(codes + 1, minlength=1)[1:].tolist(), strict=True)))
    return counts


def _from_written(counts: Counter[str], style: Style) -> ColumnType | None:
    filled = Counter[str]()
    for cell, uses in counts.items():
        if (text := tidy(cell)) not in MISSING and text not in style.markers:
            filled[text] += uses
    if not filled:
        return None
    truths = all(map(_is_binary, filled))
    if truths and any(cell.lower() in TRUTHS for cell in filled):
        return Numbers(BOOL, truths=True, by_looks=True)
    if _mostly(is_number, filled):
        integers = all(map(_INTEGER.fullmatch, filled))
        numbers = _written_numbers(INTEGER if integers else FLOAT, truths, True)
        # As numbers, these would lose a leading zero or their last digits.
        is_code = any(is_padded(cell) or (len(cell) > 18 and cell.isdecimal()) for cell in filled)
        return replace(_written_labels(counts, style), fallback=numbers) if is_code else numbers
    is_a_date = partial(is_date, form=style.options.date_format)
    if _mostly(is_a_date, filled):
        dates = list(filter(is_a_date, filled))
        return Dates(None, dates[0], find_day_first(dates), fallback=_timestamps(dates, style))
    return _written_labels(counts, style)


def _written_labels(counts: Counter[str], style: Style) -> Labels:
    labels = [cell for cell, _ in counts.most_common() if cell.strip() and tidy(cell) not in style.markers]
    return Labels(labels, TEXT, complete=_are_categories(counts))


def _timestamps(dates: list[str], style: Style) -> Dates:
    """In the dtype that pandas would have parsed the training data to."""
    options = style.options
    day_first = find_day_first(dates)
    first = next((each for each in dates if is_date(each, options.date_format)), "")
    try:
        moment = parse_date(first, day_first, options.date_format)
    except BadCell:  # which the conversion reports, with its place
        moment = pd.Timestamp(0)
    example = pd.to_datetime(pd.Series([moment.replace(year=2000).isoformat()]))
    if moment.tzinfo and options.timezone:
        example = example.dt.tz_convert(options.timezone)
    return Dates(example.dtype, example.iloc[0], day_first, by_offset=bool(moment.tzinfo) and not options.timezone)


def _from_typed(counts: Counter[Any], dtype: Any) -> ColumnType | None:
    values = [value for value, _ in counts.most_common()]
    if isinstance(dtype, pd.CategoricalDtype):
        return Labels(dtype.categories.tolist(), dtype, complete=_are_categories(counts))
    if pd.api.types.is_numeric_dtype(dtype):
        return Numbers(dtype, all(map(_is_binary, values)))
    if dtype.kind == "M":
        return Dates(dtype, values[0] if values else pd.NaT)
    if not values:
        return None
    if all(isinstance(value, date) for value in values):
        return Dates(OBJECT, values[0])
    if all(isinstance(value, bool) for value in values):
        return Numbers(BOOL, truths=True)
    if dtype != OBJECT and not pd.api.types.is_string_dtype(dtype):
        return Untouched(dtype, values[0])
    if all(isinstance(value, str) and is_date(value) for value in values):
        return Dates(None, values[0], find_day_first(values))
    return Labels(values, dtype, complete=isinstance(values[0], str) and _are_categories(counts))


def _reconcile(reference: ColumnType | None, rows: ColumnType | None, rows_lead: bool) -> ColumnType | None:
    """The reference decides, unless the rows know what it cannot. They lead if they have types and it is text."""
    if reference is None or rows is None:
        return reference or rows
    if isinstance(reference, Numbers) and isinstance(rows, Numbers):
        if reference == rows:
            return reference
        if rows_lead:
            return replace(rows, truths=rows.truths or reference.truths) if reference.by_looks else reference
        if is_plain(reference.dtype) and is_plain(rows.dtype) and reference.dtype != BOOL:
            return replace(reference, dtype=np.result_type(reference.dtype, rows.dtype))
    if not rows_lead or (isinstance(reference, Numbers) and not reference.by_looks):
        return reference
    if isinstance(rows, Dates):
        return replace(rows, day_first=getattr(reference, "day_first", None))
    if isinstance(rows, Labels):
        is_plain_text = all(isinstance(each, str) for each in rows.known) and not _is_category(rows.dtype)
        if is_plain_text and isinstance(reference, Labels):
            return replace(reference, fallback=None)
        return replace(rows, complete=False)
    if isinstance(rows, Numbers) and not isinstance(reference.fallback, Numbers):
        return reference
    return rows


def _finish(known: Knowledge, at: int, found: ColumnType | None) -> ColumnType:
    """Adds what the model asks of a column."""
    schema = known.schema
    if at in schema.categorical and not (isinstance(found, Levels) or (found and _is_category(found.dtype))):
        found = _as_categorical(known, at, found)
    if isinstance(found, Labels):
        complete = found.complete and at not in schema.unused
        found = replace(found, declared=known.declared.get(at), knows=schema.knows.get(at), complete=complete)
    if at in schema.unused and isinstance(found, Numbers):
        return replace(found, lenient=True, by_looks=False, fallback=None)
    if at in schema.unused and isinstance(found, Dates) and found.dtype is None:
        return Text()
    return found or Numbers()


def _as_categorical(known: Knowledge, at: int, found: ColumnType | None) -> Labels:
    if known.schema.by_code:
        name = known.names[at]
        raise InputError(
            f"The model reads its column {name!r} by category codes, and does not record which label has which.",
            f"List them in training order with --levels {name}=a,b,c, or give --data as a Parquet file or a DataFrame "
            "in which the column has the category dtype that it had in training."
            + f" If it was trained on plain numbers, give --column-type {name}=number."
            * (at in known.schema.maybe_codes),
        )
    if isinstance(found, Labels):
        return replace(found, dtype=pd.CategoricalDtype(pd.Index(found.known)), fallback=None)
    # Numbers and bools keep their type, and each becomes a category when it is met.
    example = [False, True] if found and found.dtype == BOOL else [0] if isinstance(found, Numbers) else []
    return Labels(example, pd.CategoricalDtype(pd.Index([], OBJECT)))


def _is_category(dtype: Any) -> bool:
    return isinstance(dtype, pd.CategoricalDtype)


def _is_binary(value: Any) -> bool:
    if isinstance(value, str):
        return tidy(value) in MISSING or tidy(value).lower() in _BINARY
    return value in (0, 1)


def _mostly(test: Callable[[str], bool], counts: Counter[str]) -> bool:
    """Whether the cells that fail the test are so few, or so empty of meaning, that they must be mistakes."""
    total = counts.total()
    failed = 0
    words = 0
    for cell, uses in counts.items():
        if not test(cell):
            failed += uses
            words += 0 if _PLACEHOLDER.fullmatch(cell) else uses
            if words > max(1, STRAY_SHARE * total):
                return False
    return failed < total


def _are_categories(counts: Counter[Any]) -> bool:
    return counts.total() >= MIN_USES * max(len(counts), 4)
