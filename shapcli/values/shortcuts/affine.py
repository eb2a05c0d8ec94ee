"""The Gaussian game of a linear model: the attributions of all rows are one matrix times x - mean."""

import numpy as np

from shapcli.core.arrays import Bools, Floats, equal_rows
from shapcli.core.attribution import Attribution
from shapcli.core.errors import Unsuitable
from shapcli.core.runtime import Reporter
from shapcli.solvers.exact import solve_exact
from shapcli.values.base import Rows, Shortcut
from shapcli.values.gaussian import Gaussian, GaussianGame

MAX_PLAYERS = 16


class AffineShortcut(Shortcut):
    def __init__(self, value: Gaussian, reporter: Reporter) -> None:
        if value.nonlinearity:
            raise Unsuitable(value.nonlinearity)
        if len(value.setting.players) > MAX_PLAYERS:
            raise Unsuitable(f"its matrix sums over every coalition, which stops at {MAX_PLAYERS} features")
        self.value = value
        self.step = np.where(value.normal.deviations > 0, value.normal.deviations, np.abs(value.normal.mean) + 1)
        self.matrices: dict[bytes, Floats] = {}

    def solve(self, rows: Rows, residuals: bool, threads: int) -> Attribution:
        value, data = self.value, self.value.numbers(rows.frame)
        if residuals or len(data) <= data.shape[1]:
            return solve_exact(GaussianGame(value, data), residuals)
        values = np.empty((len(data), value.draw_values.shape[1], len(value.setting.players)))
        for missing, which in equal_rows(np.isnan(data)):
            at_mean, *slopes = self._matrix(missing)
            scores = np.nan_to_num((data[which] - value.normal.mean) / self.step)
            values[which] = at_mean + np.tensordot(scores, slopes, 1)
        return Attribution(values, value.draw_values[0])

    def _matrix(self, missing: Bools) -> Floats:
        """The attributions at the mean, then their change per step in each column."""
        if missing.tobytes() not in self.matrices:
            probes = self.value.normal.mean + np.eye(len(missing) + 1, len(missing), -1) * self.step
            values = solve_exact(GaussianGame(self.value, np.where(missing, np.nan, probes))).values
            values[1:] -= values[0]
            self.matrices[missing.tobytes()] = values
        return self.matrices[missing.tobytes()]
