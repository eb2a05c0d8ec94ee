"""Linear SHAP: phi_i = w_i (x_i - mean_i), summed over a player's encoded columns."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from shapcli.core.arrays import spans
from shapcli.core.attribution import Attribution, Residuals
from shapcli.core.runtime import Reporter
from shapcli.models.encoding import spread_sample
from shapcli.models.linear import LinearModel
from shapcli.values.base import Rows, Shortcut, ValueFunction


class LinearShortcut(Shortcut):
    def __init__(self, value: ValueFunction, reporter: Reporter) -> None:
        setting, reference = value.setting, value.setting.reference
        self.linear = LinearModel.of(setting.predictor, pd.concat([setting.sample, spread_sample(reference, 64)]))
        (width, k), n = self.linear.weights.shape, len(setting.players)
        self.shape, self.block_rows = (k, n), max(1, min(self.block_rows, (1 << 24) // width))
        cells = np.arange(k) * n + setting.players.of_column[self.linear.origin][:, None]
        entries = (self.linear.weights.ravel(), (np.repeat(np.arange(width), k), cells.ravel()))
        self.weights = csr_matrix(entries, shape=(width, k * n))  # (encoded columns, outputs x players)
        # Measured from one reference row, a column that never changes gets exactly 0.
        self.anchor = self.linear.encode(reference.iloc[:1])
        parts = spans(len(reference), self.block_rows)
        self.mean = sum(self._terms(reference.iloc[part]).sum(axis=0) for part in parts) / len(reference)
        self.base = setting.predictor(reference).mean(axis=0)

    def _terms(self, frame: pd.DataFrame) -> np.ndarray:
        encoded = self.linear.encode(frame)
        if hasattr(encoded, "toarray"):
            terms = (encoded @ self.weights).toarray() - (self.anchor @ self.weights).toarray()
        else:
            terms = (encoded - self.anchor) @ self.weights
        return terms.reshape(-1, *self.shape)

    def solve(self, rows: Rows, residuals: bool, threads: int) -> Attribution:
        values = self._terms(rows.frame) - self.mean
        return Attribution(values, self.base, residuals=Residuals.none(values.shape) if residuals else None)
