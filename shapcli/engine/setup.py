"""Brings a model and its reference data together. This is all that is settled before a value function is chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import pandas as pd

from shapcli.core.arrays import Floats
from shapcli.core.errors import InputError, listing
from shapcli.core.players import Players
from shapcli.data.dataset import Dataset, Roles
from shapcli.data.names import by_folded_name, fold_name
from shapcli.data.opening import check_sheet_is_used, open_table
from shapcli.data.row_source import RowSource
from shapcli.data.row_spec import RowSpec
from shapcli.data.table import Table, TableLike
from shapcli.data.whole_files import ArrayFile
from shapcli.data.wording_file import read_names
from shapcli.engine.targets import with_targets_beside
from shapcli.models.independence import check_rows_stand_alone
from shapcli.models.loading.model_file import ModelFile
from shapcli.models.loss import Loss
from shapcli.models.model import Model
from shapcli.models.offset import Offset, offset_warnings
from shapcli.models.predictor import Predictor
from shapcli.options.explaining import SetupOptions

#: The model is tried on this many rows before any long work.
SAMPLE_ROWS = 64


@dataclass(frozen=True)
class Setup:
    """It holds no open file, and of the rows only a sample."""

    file: ModelFile
    options: SetupOptions
    dataset: Dataset
    predictor: Predictor
    players: Players
    #: The first rows to be explained, or else of the reference.
    sample: pd.DataFrame
    #: The user's wording for some of the players.
    names: dict[str, str]
    own_warnings: list[str]

    @classmethod
    def of(
        cls,
        file: ModelFile,
        options: SetupOptions,
        rows: TableLike | None = None,
        chosen: RowSpec | None = None,
        by: str | None = None,
    ) -> tuple[Self, RowSource | None]:
        """It needs data or `rows`. Those are returned opened, since a stream can be read only once."""
        sources = [ArrayFile.at(each) or each for each in (rows, options.data)]
        given = [each.array if isinstance(each, ArrayFile) else each for each in sources if each is not None]
        model = Model.of(file.model, file.name).given(given or [file.data])
        rows_table, data_table = _open_tables(file, model, sources[0], sources[1], options)
        if rows_table:
            check_sheet_is_used(options, rows_table, data_table)
        target = options.target or _saved_target(file, data_table or rows_table)
        roles = Roles(options.id, target, by, options.columns_beside, options.weight)
        is_loss = options.scale == "loss"
        if is_loss:
            roles = with_targets_beside(roles, model, [rows_table, data_table], "retrain" in options.value_functions)
        dataset, source = Dataset.settle(model.schema, rows_table, data_table, roles, chosen, partial(_attempt, model))
        reference = dataset.reference.frame if dataset.reference else None
        first_rows = source.first.frame if source else reference
        assert first_rows is not None
        sample = first_rows.iloc[:SAMPLE_ROWS].copy()
        label = None if options.class_ is None else str(options.class_)
        try:
            predictor = Predictor.of(model, sample, "response" if is_loss else options.scale, label)
        except InputError as error:
            causes = [] if _attempt(model, sample) is not None else _likely_causes(file, model, dataset)
            raise InputError(error.cause, "\n".join([*causes, error.fix])) from error
        if is_loss:  # it is found from every class
            predictor = replace(predictor, follows_prediction=False)
        check_rows_stand_alone(predictor, first_rows, reference if source else None)
        players = Players.of(dataset.features, _as_features(options.group or {}, dataset.features))
        names, warnings = ({}, []) if options.names is None else read_names(options.names, players, options)
        kept = replace(options, data=None, names=None)
        return cls(file, kept, dataset.asking(predictor.attempt), predictor, players, sample, names, warnings), source

    @property
    def model(self) -> Model:
        return self.predictor.model

    @property
    def loss(self) -> Loss | None:
        return Loss.of(self.predictor) if self.options.scale == "loss" else None

    @property
    def unit(self) -> str:
        return "loss" if self.loss else self.predictor.readout.unit

    @property
    def offset_columns(self) -> dict[str, str]:
        return {role: name for role, name in self.dataset.roles.beside.items() if role in ("offset", "exposure")}

    def offset_for(self, predictor: Predictor) -> Offset | None:
        return Offset.of(predictor, "exposure" in self.offset_columns) if self.offset_columns else None

    @property
    def warnings(self) -> list[str]:
        of_offsets = offset_warnings(self.model, len(self.offset_columns))
        return [*self.file.warnings, *self.predictor.warnings, *of_offsets, *self.dataset.warnings, *self.own_warnings]

    def open(self, rows: TableLike, chosen: RowSpec | None) -> RowSource:
        """Further rows, read as the first ones were."""
        table = _open(self.model, ArrayFile.at(rows) or rows, "the rows", self.options, self.dataset.features)
        return self.dataset.open(table, chosen)

    def with_rows_as_reference(self, source: RowSource) -> Self:
        """All of the source's table, whichever of its rows are explained."""
        return replace(self, dataset=self.dataset.with_reference(source.table))


def _attempt(model: Model, frame: pd.DataFrame) -> Floats | None:
    """The model's outputs, or None if it fails on these rows. It finds out anew how the model takes them."""
    try:
        return Predictor.of(model, frame)(frame)
    except InputError:
        return None


def _likely_causes(file: ModelFile, model: Model, dataset: Dataset) -> list[str]:
    """What is known that could make the model fail, such as another library version."""
    causes = list(file.warnings)
    if model.schema.width is None:
        causes.append(
            f"The model does not name its columns, so it was given {listing(dataset.features, 12)}. "
            "Name any that it does not take with --target and --id."
        )
    return [*causes, *dataset.hints()]


def _open_tables(
    file: ModelFile, model: Model, rows: object, data: object, options: SetupOptions
) -> tuple[Table | None, Table | None]:
    expected = model.schema.names or []
    rows_table = None if rows is None else _open(model, rows, "the rows", options, expected)
    if isinstance(rows, str) and isinstance(data, str) and rows == data and len(options.sheet) < 2:
        return rows_table, rows_table  # a pipe can be opened only once
    if data is not None:
        if not expected and rows_table and rows_table.named and rows_table.file is None:
            expected = rows_table.columns
        return rows_table, _open(model, data, "the data", replace(options, sheet=options.sheet[-1:]), expected)
    if file.data is not None:
        return rows_table, _open(model, file.data, f"the data in {file.name}", options, [])
    return rows_table, None


def _open(model: Model, given: object, name: str, options: SetupOptions, expected: list[str]) -> Table:
    """`expected` names help to find the header."""
    if isinstance(given, ArrayFile):
        return open_table(replace(given, array=model.to_table(given.array)), name, options)
    return open_table(model.to_table(given), name, options, expected)


def _saved_target(file: ModelFile, table: Table | None) -> str | None:
    return file.target if file.target and table and table.locate([file.target]) != [None] else None


def _as_features(groups: Mapping[str, Sequence[str]], features: list[str]) -> dict[str, list[str]]:
    """A group may spell its columns as the file does."""
    alike = by_folded_name(features) if groups else {}

    def spelt(member: str) -> str:
        found = alike.get(fold_name(member), [])
        return features[found[0]] if len(found) == 1 else member

    return {name: list(map(spelt, members)) for name, members in groups.items()}
