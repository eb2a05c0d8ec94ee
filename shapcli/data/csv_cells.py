"""Turns delimited text into columns of numbers or strings: by pandas if every line is one full row."""

import io
import re
from collections.abc import Sequence, Set
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from shapcli.core.arrays import Ints
from shapcli.core.libraries import release
from shapcli.data.delimited import MAX_FIELD
from shapcli.data.layout import CsvLayout, Record
from shapcli.data.numbers import MISSING, is_number
from shapcli.data.table import Style, side_by_side

#: pandas has a cost per column, which this many rows outweigh. With fewer, NumPy converts the csv module's records.
MIN_REGULAR_ROWS = 200
#: Past this many columns it pays to gather those of one dtype in one array.
WIDE = 50
#: Before 3.1 pandas must be asked to parse floats exactly. Since then it always does, and warns if asked.
EXACT = {"float_precision": "round_trip"} if release("pandas") < (3, 1) else {}
NEWLINE = ord("\n")
QUOTE = ord('"')


class CellParser:
    """Gives the columns at `positions` of a file with `width` columns, numbered from 0."""

    def __init__(self, layout: CsvLayout, width: int, positions: Sequence[int], style: Style) -> None:
        self.layout = layout
        self.separator = layout.separator
        self.width = width
        self.positions = list(positions)
        self.decimal = style.decimal
        self.missing = MISSING | style.markers

    def regular(self, data: bytes) -> tuple[bytes, int] | None:
        """The data less any trailing separators, and its number of rows. None unless each line is one full row.

        pandas cannot be left to judge that: it pads short lines, and does not say which line a row came from.
        """
        if len(data) < MIN_REGULAR_ROWS * self.width or self.width == 1 or not self.separator.isascii():
            return None
        codes = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(codes == NEWLINE)
        starts = np.r_[0, ends[:-1] + 1]
        longest = int((ends - starts).max())
        if len(ends) < MIN_REGULAR_ROWS or longest > MAX_FIELD or self._has_empty_row(data, starts, ends):
            return None
        separates = codes == ord(self.separator)
        if b'"' in data:
            quoted = np.logical_xor.accumulate(codes == QUOTE)
            if quoted[ends].any() or not self._quotes_open_fields(codes, quoted):
                return None
            separates &= ~quoted
        counts = np.add.reduceat(separates.view(np.uint8), starts, dtype=np.min_scalar_type(longest))
        spare = int(counts[0]) + 1 - self.width
        if spare < 0 or (counts != counts[0]).any():
            return None
        ending = self.separator.encode() * spare + b"\n"
        if spare and data.count(ending) != len(ends):
            return None
        return data.replace(ending, b"\n") if spare else data, len(ends)

    def from_regular(self, data: bytes, text: Set[int]) -> pd.DataFrame:
        words = {self.positions[at] for at in text} | self._wordy
        frame = self._read_csv(data, self.positions, words)
        # pandas has made bools of some words and NaN of others, so such columns are read again.
        if odd := [at for at, dtype in frame.dtypes.items() if at not in words and dtype.kind not in "if"]:
            frame = side_by_side(frame.drop(columns=odd), self._read_csv(data, odd, set(odd)))[self.positions]
        frame.columns = pd.RangeIndex(frame.shape[1])
        return frame.copy() if frame.shape[1] > WIDE else frame

    def from_records(self, records: list[Record], text: Set[int]) -> pd.DataFrame:
        cells = np.array(records, object)[:, self.positions]
        numbers = np.full(cells.shape, np.nan)
        is_text = np.isin(np.arange(cells.shape[1]), list(text))
        # Whole groups of columns convert at once; a group that does not is split until the culprits are found.
        pending = [np.flatnonzero(~is_text)]
        while pending:
            group = pending.pop()
            if (found := self._floats(cells[:, group])) is not None:
                numbers[:, group] = found
            elif len(group) == 1:
                is_text[group] = True
            else:
                pending.extend(np.array_split(group, min(len(group), 16)))
        integers = np.empty(cells.shape, np.int64)
        is_integer = np.zeros_like(is_text)
        for at in np.flatnonzero((numbers == np.trunc(numbers)).all(axis=0)).tolist():
            try:
                integers[:, at] = cells[:, at]
                is_integer[at] = True
            except OverflowError:
                is_text[at] = True
            except ValueError:  # written as 12.0, which is a float to pandas too
                pass
        kinds = (numbers, ~is_text & ~is_integer), (integers, is_integer), (cells, is_text)
        pieces = [
            pd.DataFrame(values[:, chosen], columns=np.flatnonzero(chosen), dtype=values.dtype)
            for values, chosen in kinds
        ]
        return side_by_side(*pieces)

    def _floats(self, cells: np.ndarray) -> np.ndarray | None:
        """None unless Python's float means the same by each cell as parse_number does."""
        flat = cells.ravel().tolist()
        joined = "".join(flat)
        if not joined.isascii() or "_" in joined or (self.decimal != "." and "." in joined):
            return None
        flat = list(map(dict.fromkeys(self.missing, "nan").get, flat, flat))
        if self.decimal == ",":
            flat = [cell.replace(",", ".") for cell in flat]
        with suppress(ValueError):
            return np.array(flat, float).reshape(cells.shape)
        return None

    def _read_csv(self, data: bytes, positions: list[int], text: set[int]) -> pd.DataFrame:
        # Categories are quickest, but pandas 3.1 makes numbers of them unless one is a word. This last row sees to it.
        guard = self.separator.join("x" if at in text else "0" for at in range(self.width))
        frame = pd.read_csv(
            io.BytesIO(data + guard.encode()),
            sep=self.separator,
            header=None,
            names=range(self.width),
            usecols=positions if len(positions) < self.width else None,
            dtype={at: "category" if at in self._repetitive else object for at in text},
            # With the mark in doubt, a number that has either one is left to parse_number.
            decimal=self.decimal or "\x7f",
            skipinitialspace=self.layout.spaced,
            keep_default_na=False,
            na_values={at: self.missing for at in positions if at not in text} if text else self.missing,
            low_memory=False,
            **EXACT,
        ).iloc[:-1]
        return frame if positions == sorted(positions) else frame[positions]

    def _has_empty_row(self, data: bytes, starts: Ints, ends: Ints) -> bool:
        blanks = self.separator.encode() + b'" \t\xc2\xa0\n'
        codes = np.frombuffer(data, np.uint8)
        is_blank = np.isin(np.arange(256), list(blanks))
        for offset in range(3):  # which rules out nearly every line
            maybe = np.flatnonzero(is_blank.take(codes.take(np.minimum(starts + offset, ends))))
            starts, ends = starts[maybe], ends[maybe]
        empty = re.compile(b"[%b]*\n" % re.escape(blanks[:-1]))
        return any(empty.match(data, start) for start in starts.tolist())

    def _quotes_open_fields(self, codes: np.ndarray, quoted: np.ndarray) -> bool:
        """A quote in the middle of a field, as in 5" disk, is plain text to a parser."""
        before = codes[:-1][quoted[1:] > quoted[:-1]]
        return bool(np.isin(before, list(f'{self.separator}\n"{" " * self.layout.spaced}'.encode())).all())

    @cached_property
    def _repetitive(self) -> set[int]:
        return {at for at in self.positions if 2 * len(set(self.layout.column(at))) < len(self.layout.sample)}

    @cached_property
    def _wordy(self) -> set[int]:
        """Columns that start with words, which saves reading them twice."""
        cells = ((at, record[at]) for record in self.layout.sample[:2] for at in self.positions if at < len(record))
        return {at for at, cell in cells if cell not in self.missing and not is_number(cell)}
