"""Tries the model on the data, to learn what it takes and to name the cell that it cannot."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from shapcli.core.errors import InputError
from shapcli.inputs.column_types import ColumnType, Dates, Labels
from shapcli.inputs.conversion import Converter, Suspect, describe_unseen
from shapcli.inputs.dates import parse_date
from shapcli.inputs.numbers import BadCell
from shapcli.inputs.table import Part

#: Whether the model predicts for these rows.
Accepts = Callable[[pd.DataFrame], bool]
#: At most this many cells of a row are tried one by one.
TRIAL_CELLS = 100


def settle_dates(
    types: list[ColumnType], names: list[str], source: str, part: Part, accepts: Accepts
) -> list[ColumnType]:
    """Dates that are written as text stay so, unless the model takes them only as timestamps."""
    stamped = [_stamped(each) if isinstance(each, Dates) and each.dtype is None else each for each in types]
    if all(a is b for a, b in zip(types, stamped, strict=True)):
        return types

    def works(choice: list[ColumnType]) -> bool:
        converter = Converter(source, names, choice, [])
        row = converter.convert(part, slice(1))
        return accepts(_healed(row, choice, [at for each in converter.suspects for at in each.cells]))

    return types if works(types) or not works(stamped) else stamped


def check_suspects(suspects: list[Suspect], types: Sequence[ColumnType], accepts: Accepts) -> None:
    """Raises if one of the suspects' cells is what stops the model. Any other failure is reported later."""
    width = len(types)
    suspects = [replace(each, row=each.row.iloc[:, :width]) for each in suspects if min(each.cells) < width]
    if not suspects or accepts(pd.concat([each.row for each in suspects], ignore_index=True)):
        return
    suspect = next((each for each in suspects if not accepts(each.row)), None)
    cells = {} if suspect is None else {at: label for at, label in suspect.cells.items() if at < width}
    if suspect is None or not accepts(_healed(suspect.row, types, list(cells))):
        return
    for at, label in islice(cells.items(), TRIAL_CELLS):
        if not accepts(_healed(suspect.row, types, [other for other in cells if other != at])):
            where, labels = f"{suspect.where}, column {suspect.row.columns[at]!r}", types[at]
            if label is not None and isinstance(labels, Labels):
                fix = "The model cannot take it. Correct the label, or leave the row out."
                raise InputError(f"{where}: {describe_unseen(labels, label)}.", fix)
            if label is not None:
                raise InputError(f"{where}: the model cannot take the value {label}.", "Give a finite number.")
            fix = "Fill it in, leave the row out, or train the model with an imputer."
            raise InputError(f"{where}: the value is missing, and the model cannot take a missing value there.", fix)


def _stamped(dates: Dates) -> Dates:
    try:
        moment = parse_date(dates.example, dates.day_first)
    except BadCell:  # which the conversion reports, with its place
        return dates
    # The dtype that pandas would have parsed the training data to.
    example = pd.to_datetime(pd.Series([moment.replace(year=2000).isoformat()]))
    return Dates(example.dtype, example.iloc[0], dates.day_first)


def _healed(row: pd.DataFrame, types: Sequence[ColumnType], columns: list[int]) -> pd.DataFrame:
    """The row with an ordinary value in each of those columns."""
    cells: dict[Any, pd.Series] = dict(row.reset_index(drop=True).items())
    return pd.DataFrame(cells | {row.columns[at]: types[at].series([types[at].example]) for at in columns})
