"""Reads a delimited file in parts. The csv module has the last word; pandas speeds up the parts that are regular."""

import io
import re
from collections.abc import Collection, Iterator, Sequence, Set
from functools import cached_property

import numpy as np
import pandas as pd

from shapcli.core.errors import InputError, listing
from shapcli.inputs.delimited import MAX_FIELD, Delimited
from shapcli.inputs.files import SharedFile
from shapcli.inputs.layout import Record
from shapcli.inputs.numbers import MISSING, find_decimal, is_number, shorten
from shapcli.inputs.table import Part, Style, Table, is_plain

#: A part has this many characters, and up to four times as many when the table is wide.
PART_CHARACTERS = 1 << 22
#: pandas has a cost per column, which this many rows outweigh.
MIN_REGULAR_ROWS = 200
#: Before 3.1 pandas must be asked to parse floats exactly. Since then it always does, and warns if asked.
EXACT = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
#: Past this size a float no longer holds every integer.
LARGE = 2.0**53
_MARKERS = dict.fromkeys(MISSING, "nan")


class CsvTable(Table):
    file: SharedFile

    def __init__(self, file: SharedFile, encoding: str, expected: Collection[str]) -> None:
        self.file, self.name, self.encoding = file, file.name, encoding
        text = Delimited(file.reader(), self.name, encoding, expected)
        self.layout = text.layout
        if self.layout.lacks_header:
            raise InputError(
                f"{self.name} has no header: line {self.layout.header_line} holds values, "
                f"{listing(map(shorten, text.names), 4)}.",
                "Add a first line that names the columns.",
            )
        self.names = [name or f"Unnamed: {at}" for at, name in enumerate(text.names)]
        index = next((at for at, name in enumerate(self.names) if not name.startswith("Unnamed: ")), 0)
        self.columns = [
            name for at, name in enumerate(self.names) if at >= index and (text.names[at] or any(self.sample(at)))
        ]

    def sample(self, position: int) -> list[str]:
        """A column's first cells."""
        return [record[position] for record in self.layout.sample if position < len(record)]

    def parts(self, positions: Sequence[int], text: Set[int]) -> Iterator[Part]:
        reader, rows = self.file.reader(), 0
        source = Delimited(reader, self.name, self.encoding, layout=self.layout)
        numeric = [position for at, position in enumerate(positions) if at not in text]
        cells = (record[at] for record in self.layout.sample for at in numeric if at < len(record))
        style = Style("written", find_decimal(cells, self.layout.separator))
        bulk = _Bulk(self, positions, style.decimal)
        while lines := source.read(PART_CHARACTERS * min(4, 1 + len(self.names) // 250)):
            part = CsvPart(source, lines, bulk, style)
            rows += part.size
            self.expected_rows = rows * self.file.size // reader.tell()
            if part.size:
                yield part


class CsvPart(Part):
    def __init__(self, source: Delimited, text: str, bulk: "_Bulk", style: Style) -> None:
        self.bulk, self.style, self.data = bulk, style, text.encode()
        self._cells: pd.DataFrame | None = None
        self.regular = bulk.regularise(self.data) if source.in_table else None
        self.records: list[Record] = []
        self.lines: Sequence[int]
        if self.regular is not None:
            self.lines = source.skip(self.regular[1])
        else:
            numbered = list(source.records(text))
            self.lines, self.records = [line for line, _ in numbered], [record for _, record in numbered]
        self.size = len(self.lines)

    def cells(self, text: Set[int]) -> pd.DataFrame:
        if self._cells is None or (text and any(map(is_plain, self._cells.dtypes.iloc[list(text)]))):
            if self.regular is not None:
                self._cells = self.bulk.parse(self.regular[0], text)
            else:
                self._cells = _from_records(self.records, self.bulk.positions, text, self.style.decimal)
        return self._cells

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}"

    def may_pad(self) -> bool:
        codes = np.frombuffer(b"\n" + self.data, np.uint8)
        before, after = codes[:-2], codes[2:]
        starts = (before < ord(",")) | (before == ord(self.bulk.separator))
        return bool((starts & (codes[1:-1] == ord("0")) & (after - np.uint8(ord("0")) < 10)).any())


class _Bulk:
    """Parses, with pandas, text in which every line is one full row."""

    def __init__(self, table: CsvTable, positions: Sequence[int], decimal: str | None) -> None:
        self.table, self.positions, self.decimal = table, list(positions), decimal
        self.separator, self.width = table.layout.separator, len(table.names)

    def regularise(self, data: bytes) -> tuple[bytes, int] | None:
        """The data less any trailing separators, and its number of rows. None if it takes a closer look."""
        if len(data) < MIN_REGULAR_ROWS * self.width or self.width == 1 or not self.separator.isascii():
            return None
        separator, window = self.separator.encode(), MAX_FIELD // 2
        if any(data.find(b"\n", start, start + window) < 0 for start in range(0, len(data), window)):
            return None
        skeleton = data.translate(None, bytes(set(range(256)) - {*separator, *b'"\n'}))
        if b'"' in skeleton:
            skeleton = re.sub(b'"[^"\n]*"', b"", skeleton.replace(b'""', b""))
        fields = skeleton.find(b"\n") + 1
        rows, spare = len(skeleton) // fields, separator * (fields - self.width) + b"\n"
        if rows < MIN_REGULAR_ROWS or fields < self.width or skeleton != (separator * (fields - 1) + b"\n") * rows:
            return None
        if fields > self.width:
            if data.count(spare) != rows:
                return None
            data = data.replace(spare, b"\n")
        return None if _may_have_empty_row(data, separator) else (data, rows)

    def parse(self, data: bytes, text: Set[int]) -> pd.DataFrame:
        words = {self.positions[at] for at in text} | self._wordy
        frame = self._read(data, self.positions, words)
        # pandas has made bools of some words and NaN of others, so such columns are read again.
        if odd := [at for at, dtype in frame.dtypes.items() if at not in words and dtype.kind not in "if"]:
            frame[odd] = self._read(data, odd, set(odd))
        frame.columns = pd.RangeIndex(frame.shape[1])
        return frame

    def _read(self, data: bytes, positions: list[int], text: set[int]) -> pd.DataFrame:
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=self.separator,
            header=None,
            names=range(self.width),
            usecols=positions,
            dtype=dict.fromkeys(text, str),
            # With the mark in doubt, a number that has either one is left to parse_number.
            decimal=self.decimal or "\x7f",
            skipinitialspace=self.table.layout.spaced,
            keep_default_na=False,
            na_values={at: MISSING for at in positions if at not in text},
            low_memory=False,
            **EXACT,
        )
        return frame if positions == sorted(positions) else frame[positions]

    @cached_property
    def _wordy(self) -> set[int]:
        """Columns that start with words, which saves reading them twice."""
        firsts = {at: self.table.sample(at)[:4] for at in self.positions}
        return {at for at, cells in firsts.items() if not all(c in MISSING or is_number(c) for c in cells)}


def _may_have_empty_row(data: bytes, separator: bytes) -> bool:
    empty = b"[" + re.escape(separator) + b'" \t\xc2\xa0]*\n'
    return bool(re.match(empty, data) or re.search(b"\n" + empty, data))


def _from_records(records: list[Record], positions: list[int], text: Set[int], decimal: str | None) -> pd.DataFrame:
    cells = np.array(records, object)[:, positions]
    numbers = np.empty(cells.shape)
    strings = set(text)
    pending = [np.array([at for at in range(len(positions)) if at not in text], int)]
    # Whole groups of columns convert at once; a group that does not is halved until the culprits are found.
    while pending:
        group = pending.pop()
        if (found := _plain_numbers(cells[:, group], decimal)) is not None:
            numbers[:, group] = found
        elif len(group) == 1:
            strings.add(int(group[0]))
        else:
            pending.extend(np.array_split(group, min(len(group), 16)))
    if not strings:
        return pd.DataFrame(numbers, copy=False)
    words = sorted(strings)
    plain = [at for at in range(len(positions)) if at not in strings]
    halves = pd.DataFrame(numbers[:, plain], columns=plain), pd.DataFrame(cells[:, words], columns=words, dtype=object)
    return pd.concat(halves, axis=1).sort_index(axis=1)


def _plain_numbers(cells: np.ndarray, decimal: str | None) -> np.ndarray | None:
    """None unless Python's float means the same by each cell as parse_number does."""
    flat = cells.ravel().tolist()
    joined = "".join(flat)
    if not joined.isascii() or "_" in joined or (decimal != "." and "." in joined):
        return None
    if decimal == ",":
        flat = [cell.replace(",", ".") for cell in flat]
    try:
        numbers = np.array(list(map(_MARKERS.get, flat, flat)), float)
    except ValueError:
        return None
    return None if (np.abs(numbers) >= LARGE).any() else numbers.reshape(cells.shape)
