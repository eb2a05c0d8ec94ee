"""How tables become a model's columns, and the reference data in that form. It is settled once."""

from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.errors import InputError, listing
from shapcli.core.schema import Schema
from shapcli.data.beside import read_weights
from shapcli.data.column_types import Dates
from shapcli.data.conversion import common_dtypes, stack, widen
from shapcli.data.inference import Knowledge
from shapcli.data.labels import Labels
from shapcli.data.matching import Matching, declare, match_features, without
from shapcli.data.reader import Reader
from shapcli.data.row_source import OpenRows, RowSource, include
from shapcli.data.row_spec import RowSpec
from shapcli.data.table import Part, Table, content_sha256
from shapcli.data.trial import Attempt, OddRow, find_odd_rows
from shapcli.data.whole_table import Remarks, SomeColumns, near_twins, read_columns


@dataclass(frozen=True)
class Roles:
    """The columns that are no features, as the user named them."""

    id: str | None = None
    target: str | None = None
    #: It sorts the rows into groups, and may be a feature as well.
    by: str | None = None
    #: Further columns of the rows, by their keys in `beside.READERS`.
    beside: dict[str, str] = field(default_factory=dict)
    #: It weighs the reference's rows. The rows to explain need not have it.
    weight: str | None = None


@dataclass(frozen=True)
class Reference:
    frame: pd.DataFrame
    target: pd.Series | pd.DataFrame | None
    source: str
    sha256: str | None
    odd_rows: list[OddRow] = field(default_factory=list)
    weights: Floats | None = None

    def pick(self, rows: Ints | Bools) -> Self:
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            target=None if self.target is None else self.target.iloc[rows].reset_index(drop=True),
            weights=None if self.weights is None else self.weights[rows],
        )

    def without_zero_weights(self) -> Self:
        return self if self.weights is None or self.weights.all() else self.pick(self.weights > 0)


@dataclass(frozen=True)
class Dataset:
    """It holds no open file and nothing of any one call, so it can be pickled and shared between threads."""

    roles: Roles
    #: The target columns, as the table spells them.
    targets: list[str]
    matching: Matching
    known: Knowledge
    reader: Reader
    is_from_file: bool
    warnings: list[str]
    reference: Reference | None = None

    @classmethod
    def settle(
        cls,
        schema: Schema,
        rows: Table | None,
        data: Table | None,
        roles: Roles,
        chosen: RowSpec | None = None,
        attempt: Attempt | None = None,
    ) -> tuple[Self, RowSource | None]:
        """From the data, the first `rows`, or both. `attempt` lets it ask the model what it takes."""
        main = data or rows
        assert main is not None
        targets = _find_targets(main, roles.target, schema)
        spare = [*targets, *filter(None, [roles.id, roles.weight]), *roles.beside.values()]
        if roles.by and schema.width and len(without(main, spare)) > schema.width:
            spare.append(roles.by)
        matching = match_features(schema, rows or main, data, spare)
        known = declare(schema, matching.features, main.options, targets)
        opened = _open(rows, matching, known, roles) if rows else None
        whole = _WholeTable.of(data, matching, known, targets, roles.weight) if data else None
        reader = Reader.settle(known, whole.parts if whole else [], opened.first_part if opened else None, attempt)
        for table in filter(None, (rows, data)):
            _check_header(table, reader)
        warnings = list(filter(None, [matching.order_warning(rows or main, data)]))
        dataset = cls(roles, targets, matching, known, reader, (rows or main).file is not None, warnings)
        if whole:
            dataset = dataset._with_reference(whole)
        if opened is None:
            return dataset, None
        source = dataset._source(opened, chosen)
        return dataset._widened(source.first.frame), source

    @property
    def features(self) -> list[str]:
        return self.matching.features

    def open(self, table: Table, chosen: RowSpec | None) -> RowSource:
        """Further rows."""
        opened = _open(table, self.matching, self.known, self.roles)
        _check_header(table, self.reader)
        return self._source(opened, chosen)

    def with_reference(self, table: Table) -> Self:
        return self._with_reference(_WholeTable.of(table, self.matching, self.known, self.targets, self.roles.weight))

    def asking(self, attempt: Attempt) -> Self:
        """The same, with a quicker way to ask the model about further rows."""
        return replace(self, reader=replace(self.reader, trial=replace(self.reader.trial, attempt=attempt)))

    def check_reference(self, reference: Reference) -> None:
        """For a value function that gives the model the reference's own rows."""
        self.reader.trial.check(reference.odd_rows)

    def hints(self) -> list[str]:
        """What could be said about the columns, for when the model fails on them."""
        columns = self.reader.columns
        dates = [name for name, each in zip(columns.names, columns.types, strict=True) if isinstance(each, Dates)]
        if not self.is_from_file or (self.known.schema.width is not None and not dates):
            return []
        zone = f", and --timezone the zone of {listing(dates, 3)}" if dates else ""
        return [f"--column-type says whether a column holds numbers, labels, text or dates{zone}."]

    def _source(self, opened: OpenRows, chosen: RowSpec | None) -> RowSource:
        return RowSource(opened, chosen, self.reader, self.reference.frame if self.reference else None)

    def _widened(self, rows: pd.DataFrame) -> Self:
        """The first rows can still widen the reference's dtypes, as a fraction does among integers."""
        if self.reference is None or not (wider := common_dtypes([self.reference.frame, rows])):
            return self
        return replace(self, reference=replace(self.reference, frame=widen(self.reference.frame, wider)))

    def _with_reference(self, whole: "_WholeTable") -> Self:
        """Empties the table's parts, so that each one's text is freed once it has been read."""
        table = whole.table
        remarks = Remarks()
        target = None
        if self.targets:
            target = read_columns(table, self.targets, whole.parts, whole.target_columns, remarks).squeeze(axis=1)
        weights = None
        if whole.weight_column is not None:
            parts: list[Part] = [SomeColumns(part, [whole.weight_column]) for part in whole.parts]
            weights = read_weights(table.name, str(self.roles.weight), parts)
        if whole.parts[0].style.kind == "written":
            for name, found in zip(self.features, self.reader.columns.types, strict=True):
                if isinstance(found, Labels) and not (found.knows or found.declared):
                    remarks.add(near_twins(found, table.name, name))
        frames = []
        odd_rows: list[OddRow] = []
        while whole.parts:
            converted = self.reader.convert(table.name, whole.parts.pop(0))
            remarks.add(converted.remarks)
            odd_rows += find_odd_rows(converted)
            frames.append(converted.frame)
        # The caller may go on to change a frame that they gave.
        frame = stack(frames) if table.file else stack(frames).copy()
        reference = Reference(frame, target, table.name, table.sha256 or content_sha256(frame), odd_rows, weights)
        return replace(self, reference=reference, warnings=[*self.warnings, *remarks.warnings])


@dataclass(frozen=True)
class _WholeTable:
    """All of a table that is to be the reference: its features, and then its targets and weights."""

    table: Table
    parts: list[Part]
    target_columns: list[int]
    weight_column: int | None

    @classmethod
    def of(cls, table: Table, matching: Matching, known: Knowledge, targets: list[str], weight: str | None) -> Self:
        positions = matching.positions(table)
        target_columns = [include(positions, table, name) for name in targets]
        weight_column = None if weight is None else include(positions, table, table.find(weight, "weight column"))
        return cls(table, list(table.some_parts(positions, known.text)), target_columns, weight_column)


def _open(table: Table, matching: Matching, known: Knowledge, roles: Roles) -> OpenRows:
    id_name = None if roles.id is None else table.find(roles.id)
    beside = {role: table.find(name) for role, name in roles.beside.items()}
    return OpenRows(table, matching.positions(table), known.text, id_name, beside)


def _check_header(table: Table, reader: Reader) -> None:
    """A header that looks like a row stands if the model needs those very names."""
    if table.header_doubt is None:
        return
    trial = reader.trial
    if trial.attempt is None or trial.probe is None or trial.attempt(trial.probe.add_prefix("?")) is not None:
        raise table.header_doubt


def _find_targets(table: Table, target: str | None, schema: Schema) -> list[str]:
    if target is None:
        return []
    given = [target] if table.locate([target]) != [None] else target.split(",")
    names = [table.find(name, "target column") for name in given]
    check_are_no_features([*names, *given], schema)
    return list(dict.fromkeys(names))


def check_are_no_features(targets: list[str], schema: Schema) -> None:
    used = {name for at, name in enumerate(schema.names or []) if at not in schema.unused}
    for name in targets:
        if name in used:
            raise InputError(f"The target {name!r} is one of the model's features.", "Check --target.")
