"""The rows to explain and the reference data, matched to a model's columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shapcli.core.arrays import Ints, spans
from shapcli.core.errors import InputError, counted, listing, suggest
from shapcli.core.schema import Schema
from shapcli.inputs.row_spec import RowSpec
from shapcli.inputs.tables import Table

BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Selection:
    rows: RowSpec | None = None
    id: str | None = None
    target: str | None = None


@dataclass(frozen=True)
class Block:
    frame: pd.DataFrame  # the model's columns, in its order
    numbers: Ints
    ids: np.ndarray | None


@dataclass(frozen=True)
class Reference:
    frame: pd.DataFrame
    target: pd.Series | pd.DataFrame | None
    source: str
    sha256: str | None


class Dataset:
    def __init__(self, schema: Schema, rows: Table, data: Table | None, selection: Selection) -> None:
        self.schema, self.selection, self.rows_table = schema, selection, rows
        self.warnings: list[str] = []
        self.targets = self._targets(data or rows)
        self.features = schema.names or self._unnamed_features(rows, data)
        self.text = {self.features[at] for at, levels in schema.levels.items() if _has_text(levels)}
        self.reference = None if data is None else self._reference(data, data.read(self.text))
        if self.reference is not None:
            self.text |= {name for name, column in self.reference.frame.items() if _has_text(column.dropna()[:1])}
        self.table = rows.read(self.text | ({selection.id} - set(self.features) if selection.id else set()))
        self.frame = self._match(rows, self.table)
        if selection.id is not None and selection.id not in self.table:
            raise InputError(f"{rows.name} has no column {selection.id!r}.", suggest(selection.id, rows.columns))
        self.numbers: Ints = np.arange(len(self.frame))
        if selection.rows:
            selection.rows.check(len(self.frame), rows.name)
            self.numbers = self.numbers[selection.rows.holds(self.numbers)]

    @property
    def expected_rows(self) -> int | None:
        """About how many rows there are to explain."""
        return len(self.numbers)

    @property
    def rows_sha256(self) -> str | None:
        return self.rows_table.sha256

    def rows_as_reference(self) -> Reference:
        """All of ROWS, whichever of them are explained."""
        return self._reference(self.rows_table, self.table)

    def blocks(self) -> Iterator[Block]:
        """The rows to explain, in order. Call it once, after `rows_as_reference` if that is needed."""
        for part in spans(len(self.numbers), max(1024, BLOCK_CELLS // len(self.features))):
            numbers = self.numbers[part]
            ids = None if self.selection.id is None else self.table[self.selection.id].iloc[numbers].to_numpy()
            yield Block(self.frame.iloc[numbers].reset_index(drop=True), numbers, ids)

    def _targets(self, table: Table) -> list[str]:
        target = self.selection.target
        names = [] if target is None else [target] if target in table.columns else target.split(",")
        for name in names:
            if name not in table.columns:
                raise InputError(f"{table.name} has no target column {name!r}.", suggest(name, table.columns))
            if name in (self.schema.names or []):
                raise InputError(f"The target {name!r} is one of the model's features.", "Check --target.")
        return names

    def _unnamed_features(self, rows: Table, data: Table | None) -> list[str]:
        spare = {*self.targets, self.selection.id}
        names = [name for name in (data or rows).columns if name not in spare]
        width = self.schema.width
        if width is None:
            return [name for name in names if name in rows.columns] or names
        if len(names) != width:
            fix = "Name the others with --target and --id." if len(names) > width else "Give all its columns."
            cause = f"The model takes {counted(width, 'unnamed column')}, but {(data or rows).name} has {len(names)}."
            raise InputError(cause, fix)
        return names

    def _reference(self, table: Table, frame: pd.DataFrame) -> Reference:
        target = frame[self.targets].squeeze(axis=1) if self.targets else None
        return Reference(self._match(table, frame), target, table.name, table.sha256)

    def _match(self, table: Table, frame: pd.DataFrame) -> pd.DataFrame:
        if missing := [name for name in self.features if name not in frame]:
            cause = f"{table.name} lacks the model's {'column' if len(missing) == 1 else 'columns'} {listing(missing)}."
            raise InputError(cause, f"Add or rename columns; it has {listing(table.columns)}.")
        if frame.empty:
            raise InputError(f"{table.name} has no rows.", "Add at least one row below the header.")
        return frame[self.features].reset_index(drop=True)


def _has_text(values: Any) -> bool:
    return any(isinstance(value, str) for value in values)
