"""The Gaussian game on normal scores, mapped back by the reference's quantiles."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.values.density.normal import Normal
from shapcli.values.density.normal_scores import CELLS, Scoring, cells_of
from shapcli.values.gaussian import Gaussian


class Copula(Gaussian):
    name = "copula"
    impossible_draws = "Draws can be unusual mixes of real values. Use --value generative or --value surrogate."
    shortcuts: ClassVar[Mapping[str, str]] = {}
    nonlinearity = "quantiles are not linear"

    def fit(self, data: Floats) -> Normal:
        self.scorings = [Scoring.by_rank(column, self.setting.weights) for column in data.T]
        self.quantiles = np.concatenate([scoring.values[scoring.value_of_cell] for scoring in self.scorings])
        fitted = Normal.fit(self.to_normal(data), self.setting.weights)
        return Normal(np.zeros(data.shape[1]), 1.0 * (fitted.deviations > 0), fitted.correlation)

    def to_normal(self, data: Floats) -> Floats:
        return np.column_stack([scoring.score(column) for scoring, column in zip(self.scorings, data.T, strict=True)])

    def from_scores(self, scores: Floats) -> Floats:
        return self.quantiles.take(cells_of(scores) + CELLS * np.arange(len(self.scorings)))
