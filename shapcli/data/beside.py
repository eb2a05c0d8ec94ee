"""Columns of the rows that are no features, and travel with them block by block."""

import re
from collections.abc import Callable

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.core.errors import InputError
from shapcli.data.column_types import Numbers
from shapcli.data.conversion import Columns
from shapcli.data.names import tidy
from shapcli.data.reader import Reader
from shapcli.data.table import Part
from shapcli.data.trial import Trial

#: Takes the table's name, the column's name, a part that has this column alone, and the rows to read.
ColumnReader = Callable[[str, str, Part, Ints], np.ndarray]
#: Sums of weights and of their squares must stay within the range of a float.
MAX_WEIGHT = 1e100
_EXPONENT_OR_NO_DIGIT = re.compile(r"[eE].*|\D")


def read_numbers(source: str, name: str, part: Part, rows: Ints) -> Floats:
    """NaN where a cell is missing."""
    columns = Columns([name], [Numbers()])
    converted = Reader(columns, Trial(columns, None)).convert(source, part, rows)
    return converted.frame.iloc[:, 0].to_numpy(float, na_value=np.nan)


def read_rounded(source: str, name: str, part: Part, rows: Ints) -> Floats:
    """(rows, 2): each number, and how far rounding can have moved it.

    Writers drop trailing zeros, so one cell does not show its own precision. The column does: it was rounded either
    to the most decimals, or to the most significant digits, that any of its cells has.
    """
    numbers = read_numbers(source, name, part, np.arange(part.size))
    cells = part.cells({0}).iloc[:, 0].to_numpy().astype(str).tolist()
    digits = np.array(list(map(_significant_digits, cells)))
    is_number = np.isfinite(numbers)
    has_size = is_number & (numbers != 0)
    # A digit's place is its power of ten: 0.0250 leads at -2 and ends at -4.
    leading_place = np.floor(np.log10(np.abs(numbers), where=has_size, out=np.zeros(len(numbers))))
    ending_place = leading_place - digits + 1

    if_by_decimals = ending_place[is_number].min(initial=np.inf)
    most_digits = digits[has_size].max(initial=1)
    if_by_digits = np.where(has_size, leading_place - most_digits + 1, -np.inf)
    rounded_at = np.maximum(if_by_decimals, if_by_digits)
    return np.column_stack([numbers, 10.0**rounded_at / 2])[rows]


def _significant_digits(cell: str) -> int:
    """All the digits of a zero count."""
    figures = _EXPONENT_OR_NO_DIGIT.sub("", cell)
    return len(figures.lstrip("0")) or len(figures)


def read_weights(source: str, name: str, parts: list[Part]) -> Floats:
    """Of all of a table, whose parts have this column alone."""
    weights = np.concatenate([read_numbers(source, name, part, np.arange(part.size)) for part in parts])
    check_numbers(source, name, "weight", weights, np.arange(len(weights)))
    if not weights.any():
        raise InputError(f"{source}: the weight {name!r} is 0 in every row.", "Check --weight.")
    if weights.max() > MAX_WEIGHT or weights.max() < 1 / MAX_WEIGHT:
        raise InputError(f"{source}: the largest weight in {name!r} is {weights.max():g}.", "Scale them to near 1.")
    return weights


def check_numbers(source: str, name: str, role: str, numbers: Floats, rows: Ints) -> None:
    """`rows` are their positions in the table."""
    if role not in RULES:
        return
    bound, rule = RULES[role]
    is_valid = np.isfinite(numbers) & (numbers > bound)
    if not is_valid.all():
        at = is_valid.argmin()
        held = "missing" if np.isnan(numbers[at]) else f"{numbers[at]:g}"
        raise InputError(f"{source}: {name!r} is {held} in row {rows[at]} (counted from 0).", rule)


def read_labels(source: str, name: str, part: Part, rows: Ints) -> np.ndarray:
    """As they are written, and None where a cell is blank."""
    cells = part.cells({0}).iloc[rows, 0].to_numpy(object)
    return np.array([tidy(cell) or None for cell in cells], object) if part.style.kind == "written" else cells


#: By the column's role. Several columns of one role are told apart after a colon, as in `label:0`.
READERS: dict[str, ColumnReader] = {
    "label": read_labels,
    "number": read_numbers,
    "recorded": read_rounded,
    "offset": read_numbers,
    "exposure": read_numbers,
}
#: By role: what its numbers must lie above, and that in words. None of them may be missing.
RULES = {
    "weight": (np.nextafter(0, -1), "A weight is a number of 0 or more."),
    "offset": (-np.inf, "Every row needs a finite offset."),
    "exposure": (0, "Every row needs an exposure above 0."),
}
