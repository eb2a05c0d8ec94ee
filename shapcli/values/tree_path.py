"""v(S) = the trees' output, where a split on an absent feature averages its two sides by their training counts."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from shapcli.core.arrays import Floats, spans
from shapcli.core.errors import Unsuitable
from shapcli.core.game import Batch, Game
from shapcli.values.base import Setting, ValueFunction
from shapcli.values.tree_model import TreeModel

#: Coalitions times players that are laid out at once.
CALL_CELLS = 1 << 24


class TreePath(ValueFunction):
    shortcuts: ClassVar[Mapping[str, str]] = {"tree": "shapcli.values.shortcuts.tree:TreeShortcut"}

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.trees = TreeModel(setting)
        nodes, roots = self.trees.forest.nodes, self.trees.forest.trees.roots
        if ((nodes.cover[roots] <= 0) & (nodes.column[roots] >= 0)).any():
            raise Unsuitable("the model does not store its training counts", surprising=True)
        from shapcli.solvers.tree.path import TrainingCounts

        self.counts = TrainingCounts(self.trees.forest)

    def game(self, frame: pd.DataFrame) -> "TreePathGame":
        return TreePathGame(self, frame)


class TreePathGame(Game):
    def __init__(self, value: TreePath, frame: pd.DataFrame) -> None:
        self.trees, self.rows = value.trees, value.trees.forest.matrix(value.trees.encode(frame))
        self.value = value
        self.n_rows, self.n_players, self.n_outputs = len(frame), len(value.setting.players), len(value.trees.outputs)

    def evaluate(self, batch: Batch) -> Floats:
        forest, (r, c, m) = self.trees.forest, batch.shape
        coalitions = np.broadcast_to(batch.coalitions[..., forest.players], (c, m, len(forest.players)))
        if batch.rows.shape[1] == 1:  # the slots share their rows, so they can share the lanes too
            coalitions = coalitions.reshape(1, c * m, -1)
        rows, slots = batch.rows.ravel(), np.tile(np.arange(batch.rows.shape[1]), r)
        values = np.empty((len(rows), coalitions.shape[1], self.n_outputs))
        for part in spans(len(rows), CALL_CELLS // max(coalitions[0].size, 64 * len(forest.players), 1)):
            for at, (output, sign) in enumerate(self.trees.outputs):
                found = self.value.counts.coalition_values(
                    output, self.rows, rows[part], coalitions[slots[part]], self.value.workers.count
                )
                values[part, :, at] = sign * found
        return values.reshape(r, c, m, -1)
