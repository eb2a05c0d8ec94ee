"""What a shortcut reads from a model is never trusted: it must reproduce the model's own predictions."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Floats, spans
from shapcli.models.mixes import Mixes, most_mixes
from shapcli.models.predictor import FEW_ROWS, Predictions, Predictor, rows_per_call

#: Each block is tried on this many mixes for each of its rows, up to `most_mixes` in all.
MIXES_PER_ROW = 4
#: Once one check in a block has failed, each of its rows is tried on this many mixes of its own.
MIXES_PER_DOUBTED_ROW = 64


class Structure(ABC):
    """A model as a shortcut sees it, such as its trees or its coefficients."""

    predictor: Predictor
    #: (outputs,): how far rounding alone can part its predictions from the model's.
    slack: Floats

    @abstractmethod
    def predict(self, mixes: Mixes) -> Floats:
        """(mixes, outputs), by mixing what it makes of each row of the pool, as the shortcut does."""

    def mismatches(self, mixes: Mixes) -> Bools:
        """(mixes,): where the model itself predicts otherwise."""
        return np.any(self._differ(self.predict(mixes), self.predictor.of_mixes(mixes)), axis=1)

    def ask_model(self, rows: pd.DataFrame, trial: Mixes) -> tuple[Predictions, bool]:
        """The model's own predictions for the rows, and whether it agrees with this on some mixes of them."""
        count = min(MIXES_PER_ROW * len(rows), most_mixes(trial.players))
        matrix = self.predictor.matrix(rows)
        if matrix is not None and trial.matrix is not None:
            mixes, points = trial.with_matrix(matrix, count)
            predictions, theirs = self.predictor.predict_beside(rows, np.concatenate([matrix, points]))
        else:
            mixes = Mixes.of(rows, trial.pool, trial.players, count)
            # With a few rows, the time goes on the call itself. The rows must reach the model in their own types.
            if len(rows) <= min(count, FEW_ROWS) and mixes.pool.dtypes.tolist() == rows.dtypes.tolist():
                predictions, theirs = self.predictor.predict_beside(rows, mixes.behind_rows(len(rows)))
            else:
                predictions = self.predictor.predict(rows)
                theirs = self.predictor.of_mixes(mixes)
        return predictions, not self._differ(self.predict(mixes), theirs).any()

    def failed_rows(
        self, rows: pd.DataFrame, predictions: Predictions, sums: Floats, trial: Mixes, mixes_agree: bool
    ) -> Bools:
        """(rows,): those whose base value and attributions have the wrong `sums`, or whose mixes are wrong."""
        failed = np.any(self._differ(sums, predictions.values) & predictions.wanted, axis=1)
        if mixes_agree and not failed.any():
            return failed
        for part in spans(len(rows), rows_per_call(rows.shape[1]) // MIXES_PER_DOUBTED_ROW):
            doubted = rows.iloc[part]
            count = max(MIXES_PER_DOUBTED_ROW * len(doubted), len(trial.picks))
            mixes = Mixes.of(doubted, trial.pool, trial.players, count)
            failed[part.start + mixes.row[self.mismatches(mixes)]] = True
        # A mismatch that no row can be blamed for puts them all in doubt.
        return failed if failed.any() else ~failed

    def _differ(self, ours: Floats, theirs: Floats) -> Bools:
        return ~(np.abs(ours - theirs) <= self.slack + 32 * self.predictor.precision * np.abs(theirs))
