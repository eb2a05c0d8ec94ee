"""What every table offers, whether it is a CSV file, a Parquet file or a frame in memory."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from shapcli.core.arrays import Ints
from shapcli.core.errors import InputError, listing, suggest
from shapcli.data.files import SharedFile
from shapcli.data.names import by_folded_name, fold_name
from shapcli.options.reading import ReadOptions

#: What a user may give as a table. SciPy's sparse matrices and the frames of polars and Arrow also count.
TableLike = pd.DataFrame | pd.Series | np.ndarray | Mapping[str, object] | Sequence[object] | str | os.PathLike[str]


@dataclass(frozen=True)
class Style:
    """How a table's cells are to be understood."""

    #: `written` cells are all text. `stored` and `memory` ones have types, and those in memory are the user's own.
    kind: Literal["written", "stored", "memory"]
    options: ReadOptions
    decimal: str | None = "."
    #: Whether a space after each separator has been dropped.
    spaced: bool = False

    @cached_property
    def markers(self) -> frozenset[str]:
        """The cells that are missing in any column, because the user says so."""
        given = self.options.markers if self.kind == "written" else frozenset()
        # A column of floats writes -999 as -999.0.
        return given | {f"{each}{self.decimal or '.'}0" for each in given if each.lstrip("-").isdecimal()}


class Part(ABC):
    """A run of rows, of the columns that were asked for. Those are known by their place in that request."""

    size: int
    style: Style

    @abstractmethod
    def cells(self, text: Set[int]) -> pd.DataFrame:
        """In a written table, a column is numbers if it is not in `text` and all its cells are plain; else strings."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Such as 'line 7'."""

    def may_pad(self) -> bool:
        """Whether a number in `cells` may have lost a leading zero."""
        return False


@dataclass
class FramePart(Part):
    frame: pd.DataFrame
    start: int
    style: Style

    def __post_init__(self) -> None:
        self.size = len(self.frame)
        self.frame.index = pd.RangeIndex(self.size)
        self.frame.columns = pd.RangeIndex(self.frame.shape[1])

    def cells(self, text: Set[int]) -> pd.DataFrame:
        return self.frame

    def place(self, row: int) -> str:
        return f"row {self.start + row}"


class Table(ABC):
    name: str
    options: ReadOptions
    #: Every column, and those of them that are not a row index.
    names: list[str]
    columns: list[str]
    file: SharedFile | None = None
    #: The labels of a DataFrame's rows.
    row_labels: pd.Index | None = None
    is_sheet: bool = False
    #: False for an array, whose columns can only be taken in order.
    named: bool = True
    #: Exact, or estimated from the parts read so far.
    expected_rows: int | None = None
    #: Set if the header looks like one more row. It stands once the user or the model has named a column by it.
    header_doubt: InputError | None = None

    @abstractmethod
    def parts(self, positions: Sequence[int], text: Set[int]) -> Iterator[Part]:
        """All the rows, in runs that are not empty. It can be called again. `text` are known to be labels."""

    @property
    def sha256(self) -> str | None:
        return self.file.sha256 if self.file else None

    def some_parts(self, positions: Sequence[int], text: Set[int]) -> Iterator[Part]:
        """The parts, of which there must be one."""
        is_empty = True
        for part in self.parts(positions, text) if positions else ():
            is_empty = False
            yield part
        if is_empty:
            raise self.header_doubt or InputError(f"{self.name} has no rows.", "Add at least one row below the header.")

    def find(self, name: str, role: str = "column") -> str:
        """This table's spelling of a column that the user named."""
        if (at := self.locate([name])[0]) is None:
            raise self.header_doubt or InputError(f"{self.name} has no {role} {name!r}.", suggest(name, self.names))
        self.header_doubt = None
        return self.names[at]

    def locate(self, wanted: Sequence[str]) -> list[int | None]:
        """The position of each wanted column: the one spelt so, or else the only one that is spelt alike."""
        exact = self._exact
        if len(exact) == len(self.names) and all(map(exact.__contains__, wanted)):
            return [exact[name] for name in wanted]
        alike = by_folded_name(dict.fromkeys(wanted))
        found: list[int | None] = []
        for name in wanted:
            key = fold_name(name)
            candidates = self._folded.get(key, [])
            same = [at for at in candidates if self.names[at] == name]
            if same or len(alike[key]) > 1:
                candidates = same
            if len(candidates) > 1:
                raise InputError(
                    f"{self.name} has duplicate columns for {name!r}: {listing(self.names[at] for at in candidates)} "
                    f"(columns {' and '.join(str(at + 1) for at in candidates[:2])}).",
                    f"Rename or remove them so that exactly one is named {name!r}.",
                )
            found.append(candidates[0] if candidates else None)
        return found

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        return by_folded_name(self.names)


def distinct(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Each cell's code, which is -1 if it is missing, and the value that each code stands for."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes.astype(np.intp)
        categories = column.dtype.categories.tolist()
        used = np.zeros(len(categories) + 1, bool)  # the last is for the code -1
        used[codes] = True
        used = used[:-1]
        values = list(compress(categories, used))
        return codes if used[: len(values)].all() else np.append(used.cumsum() - 1, -1).take(codes), values
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        cause = f"A column holds lists or other collections, such as {str(column.dropna().iloc[0])[:40]}."
        raise InputError(cause, "Give each feature a column of single values.") from error
    return codes, values.tolist()


def content_sha256(frame: pd.DataFrame) -> str:
    """Of the names and values, whatever their dtypes."""
    plain = np.array(list(map(is_plain, frame.dtypes)), bool)
    digest = hashlib.sha256(repr(list(frame.columns)).encode())
    numbers = frame.iloc[:, plain].to_numpy(float)
    digest.update(np.ascontiguousarray(np.where(np.isnan(numbers), np.nan, numbers).T).data)
    for _, column in frame.iloc[:, ~plain].items():
        codes, values = distinct(column)
        digest.update(codes.astype("<i8").tobytes() + repr(list(map(str, values))).encode())
    return digest.hexdigest()


def side_by_side(*pieces: pd.DataFrame) -> pd.DataFrame:
    """One frame from pieces whose columns are numbered, in the order of those numbers."""
    return pd.concat([piece for piece in pieces if piece.shape[1]], axis=1).sort_index(axis=1)


def is_plain(dtype: object) -> bool:
    """Whether a column holds NumPy's own numbers or bools."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"
