"""TreeSHAP: exact values from the trees' structure, under the interventional or the path-dependent game."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.attribution import Attribution, Residuals
from shapcli.core.interactions import Interactions
from shapcli.core.runtime import Reporter
from shapcli.core.sparse_spectrum import SparseSpectrum
from shapcli.models.ensemble import Ensemble
from shapcli.models.mixes import Mixes
from shapcli.values.base import Rows, Setting, Shortcut
from shapcli.values.part_solver import PartSolver
from shapcli.values.shortcuts.parts import SumOfParts
from shapcli.values.tree_model import TreeModel
from shapcli.values.tree_path import TreePath

if TYPE_CHECKING:
    from shapcli.solvers.tree.background import Background
    from shapcli.solvers.tree.interactions import PathPairs
    from shapcli.solvers.tree.path import TrainingCounts

#: Rows times columns that the kernels hold at once, per thread.
BLOCK_CELLS = 1 << 22
#: Rows times leaves in a block: some seconds of work, after which progress shows.
BLOCK_WORK = 1 << 33


def against_reference(ensemble: Ensemble, setting: Setting, reporter: Reporter) -> PartSolver:
    from shapcli.solvers.tree.background import Background

    trees = TreeModel(ensemble)
    background = Background(trees.forest, trees.encode(setting.reference), setting.weights)
    return TreeSolver(trees, background, setting, reporter)


def by_training_counts(value: TreePath, reporter: Reporter) -> Shortcut:
    setting = value.setting
    solver = TreeSolver(value.trees, value.counts, setting, reporter)
    return SumOfParts(setting.expression, [solver], setting.options.wants_interactions)


class TreeSolver(PartSolver):
    threaded = True

    def __init__(
        self, trees: TreeModel, game: "Background | TrainingCounts", setting: Setting, reporter: Reporter
    ) -> None:
        from shapcli.solvers.compiling.machine_code import KERNELS

        KERNELS.report_to(reporter)
        self.trees = trees
        self.game = game
        self.magnitude = trees.magnitude
        self.n_players = len(setting.players)
        forest = trees.forest
        widest = max(len(forest.columns), self.n_players * len(trees.outputs), forest.levels // 4)
        # A block may have to count the reference again, which takes as long as that many rows.
        brief = max(BLOCK_WORK // int(forest.leaves.sum()), len(setting.reference))
        self.block_rows = max(64, min(self.block_rows, brief, BLOCK_CELLS // widest))
        #: Kept from the first block that finds it, so that it is the same to the last bit in every row.
        self.base = np.full(len(trees.outputs), np.nan)

    def prepare_for_many_calls(self) -> None:
        from shapcli.solvers.tree.solver import prepare_trees

        self.base = np.array([sign * prepare_trees(self.game, output) for output, sign in self.trees.outputs])

    def predict(self, mixes: Mixes) -> Floats:
        return self.trees.predict(mixes)

    @cached_property
    def _path_pairs(self) -> "PathPairs":
        from shapcli.solvers.tree.interactions import PathPairs

        return PathPairs.of(self.trees.forest)

    @property
    def pairs(self) -> Ints:
        return self._path_pairs.pairs

    def solve(self, rows: Rows, wanted: Bools, residuals: bool, threads: int) -> Attribution:
        return self._solve(rows, wanted, residuals, threads, None)

    def solve_with_pairs(self, rows: Rows, wanted: Bools, residuals: bool, threads: int) -> Attribution:
        found = self._solve(rows, wanted, False, threads, self._path_pairs)
        return replace(found, residuals=self.solve(rows, wanted, True, threads).residuals) if residuals else found

    def _solve(
        self, rows: Rows, wanted: Bools, residuals: bool, threads: int, pairs: "PathPairs | None"
    ) -> Attribution:
        from shapcli.solvers.tree.solver import solve_trees

        columns = self.trees.encode(rows.frame)
        players = self.trees.forest.players
        values = np.zeros((*wanted.shape, self.n_players))
        indices = np.zeros((*wanted.shape, len(pairs.pairs) if pairs else 0))
        rms, gradient, partner = (np.zeros(values.shape if residuals else 0, kind) for kind in (float, float, int))
        for at, (output, sign) in enumerate(self.trees.outputs):
            if not len(chosen := np.flatnonzero(wanted[:, at])):
                continue
            if not len(self.trees.forest.serving(output).trees):  # in a sum, other parts may serve this output
                self.base[at] = sign * self.trees.forest.constant(output)
                continue
            own = columns.take(chosen, axis=1)
            if pairs:
                found = self.game.values(output, own, threads, pairs.lines)
                exact = None
                indices[chosen, at] = sign * found.values[pairs.line_of].T
            else:
                found, exact = solve_trees(self.game, output, own, residuals, threads)
            cells = chosen[:, None], at, players
            values[cells] = sign * found.values[: len(players)].T
            if np.isnan(self.base[at]):
                self.base[at] = sign * found.base
            if residuals := exact is not None:
                rms[cells], gradient[cells], partner[cells] = exact.rms, exact.gradient, players[exact.partner]
        base = np.nan_to_num(self.base)
        rounding = 1e-15 * self.magnitude[:, None]
        return Attribution(
            values,
            base,
            residuals=Residuals.of(rms, gradient, partner, rounding) if residuals else None,
            interactions=Interactions.of(values, pairs.pairs, indices) if pairs else None,
        )

    def spectrum(self, row: pd.DataFrame, output: int) -> SparseSpectrum | None:
        from shapcli.solvers.tree.sparse_spectra import sparse_spectrum

        own, sign = self.trees.outputs[output]
        return sparse_spectrum(self.game, own, sign, self.trees.encode(row), self.n_players)
