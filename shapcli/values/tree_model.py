"""A model's trees, ready for the kernels and checked against the model's own predictions."""

import numpy as np
import pandas as pd

from shapcli.core.arrays import Floats
from shapcli.core.errors import Unsuitable
from shapcli.models.encoding import spread_sample
from shapcli.models.trees.ensemble import Ensemble
from shapcli.values.base import Setting

CHECK_ROWS = 128


class TreeModel:
    def __init__(self, setting: Setting) -> None:
        self.ensemble = Ensemble.of(setting.predictor, setting.players)
        from shapcli.solvers.tree.forest import Forest

        self.forest = forest = Forest(self.ensemble.parsed.trees, self.ensemble.player)
        self.outputs = self.ensemble.outputs
        # A model that adds in single precision is off by a few roundings of its largest partial sum.
        rounding = max(32 * setting.predictor.precision, 1e-12)
        self.slack = rounding * np.array([forest.magnitude(output) for output, _ in self.outputs])
        self._check(setting)

    def encode(self, frame: pd.DataFrame) -> Floats:
        return self.ensemble.encode(frame, self.forest.columns)

    def _check(self, setting: Setting) -> None:
        """On rows, reference rows, and mixes of them, which also shows that each column has the right player."""
        parts = [setting.sample, spread_sample(setting.reference, CHECK_ROWS)]
        pool = pd.concat(parts, ignore_index=True) if len(setting.reference) else setting.sample
        mixes = np.random.default_rng(0).integers(len(pool), size=(len(setting.players), min(len(pool), CHECK_ROWS)))
        picks = np.c_[np.broadcast_to(np.arange(len(pool)), (len(mixes), len(pool))), mixes]
        by_column = zip(pool.items(), picks[setting.players.of_column], strict=True)
        frame = pd.DataFrame(
            {name: pd.Series(column.array.take(at), dtype=column.dtype) for (name, column), at in by_column}
        )
        columns = np.take_along_axis(self.encode(pool), picks[self.ensemble.player[self.forest.columns]], axis=1)
        sums = np.stack([sign * self.forest.predict(output, columns) for output, sign in self.outputs], axis=1)
        if not (np.abs(sums - setting.predictor(frame)) <= self.slack).all():
            raise Unsuitable("the trees, as read, do not reproduce the model's predictions", surprising=True)
