"""`tree-path` for trees whose splits combine players. A split is followed only where all of its players are present."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from shapcli.core.arrays import Floats
from shapcli.core.errors import Unsuitable
from shapcli.core.game import Batch, Game
from shapcli.core.runtime import Reporter
from shapcli.models.tables import Tables
from shapcli.solvers.parts.small_games import SmallGames
from shapcli.values.base import Setting, Shortcut, ValueFunction
from shapcli.values.shortcuts.few_features import SmallGamesSolver
from shapcli.values.shortcuts.parts import SumOfParts
from shapcli.values.tree_path import TreePath


def tree_path(setting: Setting) -> ValueFunction:
    return CombinedPath(setting) if setting.expression.kinds == {Tables.kind} else TreePath(setting)


class CombinedPath(ValueFunction):
    shortcuts: ClassVar[Mapping[str, str]] = {"parts": "shapcli.values.combined_path:by_training_counts"}

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        parts = [term.part for term in setting.expression.terms if isinstance(term.part, Tables)]
        if not all(table.cover is not None and table.cover.any() for part in parts for table in part.tables):
            raise Unsuitable(f"the model ({setting.predictor.model.name}) has no trees with training counts")
        from shapcli.solvers.parts.lookups import AgainstCounts, Lookups

        self.solvers = []
        for part in parts:
            lookups = Lookups(part.tables, part.player)
            self.solvers.append(
                SmallGamesSolver(part, lookups, lookups.magnitude, AgainstCounts(lookups, len(setting.players)))
            )
        self.sum = SumOfParts(setting.expression, self.solvers, setting.options.wants_interactions)
        self.sum.structure.check(setting.trial)

    def shortcut(self, method: str, reporter: Reporter) -> Shortcut:
        if method == "tree":
            self.setting.expression.check_method(method)  # its refusal names the method that serves
        return super().shortcut(method, reporter)

    def game(self, frame: pd.DataFrame) -> "CombinedPathGame":
        return CombinedPathGame(self, frame)


def by_training_counts(value: CombinedPath, reporter: Reporter) -> Shortcut:
    from shapcli.solvers.compiling.machine_code import KERNELS

    KERNELS.report_to(reporter)
    return value.sum


class CombinedPathGame(Game):
    """Each call passes over all the trees, whatever it asks for."""

    shares_work = True

    def __init__(self, value: CombinedPath, frame: pd.DataFrame) -> None:
        self.terms = value.setting.expression.terms
        self.games = [solver.games for solver in value.solvers]
        self.columns = [solver.part.encode(frame) for solver in value.solvers]
        self.n_rows = len(frame)
        self.n_players = len(value.setting.players)
        self.n_outputs = len(value.setting.predictor.columns)

    def evaluate(self, batch: Batch) -> Floats:
        values = np.zeros((*batch.shape, self.n_outputs))
        for term, games, columns in zip(self.terms, self.games, self.columns, strict=True):
            values += _worths(games, columns, batch) @ term.weights + term.constant
        return values


def _worths(games: SmallGames, columns: Floats, batch: Batch) -> Floats:
    needed, position = np.unique(batch.rows, return_inverse=True)
    position = position.reshape(*batch.rows.shape, 1)
    total = np.zeros((*batch.shape, games.n_outputs))
    for players, (worths, pattern) in zip(games.members, games.games(columns[:, needed]), strict=True):
        total += worths[batch.coalitions[..., players] @ (1 << np.arange(len(players))), pattern[position]]
    return total
