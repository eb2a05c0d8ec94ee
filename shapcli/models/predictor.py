"""A model as a function from rows to the outputs being explained, on the chosen scale."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Floats, spans
from shapcli.core.errors import InputError
from shapcli.models.adapters.base import library_class, overrides
from shapcli.models.adapters.link import SOFTMAX
from shapcli.models.frames import float_matrix
from shapcli.models.input_form import Array
from shapcli.models.mixes import Mixes
from shapcli.models.model import Model, calling_model, private_copy, transform
from shapcli.models.outputs import Outputs
from shapcli.models.scales import Readout, choose_readout

#: A model call takes at most this many rows and cells. Small calls bound the model's own memory
#: and stay in cache; these are large enough to hide the cost of a call.
CALL_ROWS = 8192
CALL_CELLS = 1 << 22
FEW_ROWS = 64
READ_METHODS = ("predict", "predict_proba", "decision_function")


def rows_per_call(width: int) -> int:
    return max(1, min(CALL_ROWS, CALL_CELLS // max(width, 1)))


def check_finite(outputs: Floats) -> Floats:
    if not np.isfinite(outputs).all():
        raise InputError(
            "The model returned NaN or infinity, on a row of the data or on a mix of rows.",
            "Make it handle missing values and unusual combinations, or --group the columns that belong together.",
        )
    return outputs


@dataclass(frozen=True)
class Predictions:
    values: Floats  # (rows, outputs)
    wanted: Bools  # which of them to explain
    probability: Floats | None


@dataclass(frozen=True)
class Predictor:
    model: Model
    readout: Readout
    outputs: Outputs
    #: Which of the model's outputs the game has.
    columns: list[int]
    #: Each row is explained for its predicted class only.
    follows_prediction: bool
    #: Relative rounding error of the model's arithmetic.
    precision: float
    #: It has been seen to answer a float matrix as it does its own form of those numbers, which is far slower to make.
    takes_matrix: bool = False
    #: The readout for a small matrix, if the library has a quicker one that has been seen to give the same.
    quick_readout: Readout | None = None

    @classmethod
    def of(cls, model: Model, sample: pd.DataFrame, scale: str = "auto", label: str | None = None) -> Self:
        """Tries the model on `sample`, so that it fails now if it is going to."""
        with calling_model():
            inputs = transform(model.steps, model.prepare(sample))
            matrix = _matrix_to_try(model, sample)
            readout, outputs = _choose_readout(model, scale, inputs, matrix)
            # A library can take seconds to go through the columns of a very wide frame.
            is_converted = matrix is not None and model.adapter.converts_frames(model.final)
            values = readout(model.final, private_copy(matrix if is_converted else inputs))
        single = values.dtype.itemsize < 8 or getattr(inputs, "dtype", None) == np.float32
        precision = 1e-7 if single else 1e-15
        predictor = cls(model, readout, outputs, outputs.choose(label), label is None, precision)
        predictor.select(values, len(sample))
        # The same answer to a matrix also shows that the model repeats itself.
        if matrix is not None and (quicker := predictor._on_matrices(matrix, values)):
            return quicker
        with calling_model():
            again = readout(model.final, private_copy(inputs))
        if not predictor.agree(values, again):
            raise InputError(
                "The model gives different answers for the same row.",
                "Fix its random seed, or switch off dropout and other noise, before saving it.",
            )
        return predictor

    def _on_matrices(self, matrix: Floats, values: Floats) -> Self | None:
        """The predictor that hands the model matrices, if the model gives this one these values."""
        model = self.model
        with suppress(InputError), calling_model():
            if read := model.adapter.for_few_rows(model.final, self.readout.read):
                quick = replace(self.readout, read=read)
                if self.agree(values, quick(model.final, matrix.copy())):
                    return replace(self, takes_matrix=True, quick_readout=quick)
        with suppress(InputError), calling_model():
            if self.agree(values, self.readout(model.final, matrix.copy())):
                return replace(self, takes_matrix=True)
        return None

    @property
    def labels(self) -> list[str | None]:
        return [self.outputs.labels[column] for column in self.columns]

    @property
    def warnings(self) -> list[str]:
        return [self.readout.warning] if self.readout.warning else []

    def __call__(self, frame: pd.DataFrame) -> Floats:
        """(rows, outputs), from the user's model itself."""
        return self.select(self._all_outputs(frame), len(frame))

    def of_mixes(self, mixes: Mixes) -> Floats:
        """The same, with no frame made unless the model needs one."""
        if not self.takes_matrix or mixes.matrix is None:
            return self(mixes.frame)
        points = mixes.take(mixes.matrix, mixes.players.of_column)
        return self.select(self._outputs_of_matrix(points), len(points))

    def attempt(self, frame: pd.DataFrame) -> Floats | None:
        """All of the model's outputs, or None if it fails on these rows."""
        with suppress(InputError):
            return check_finite(self._all_outputs(frame))
        return None

    def predict(self, frame: pd.DataFrame) -> Predictions:
        return self._predictions(frame, self._all_outputs(frame))

    def predict_sparse(self, matrix: Any) -> Predictions:
        """For a model that takes sparse rows."""
        model = self.model
        with calling_model():
            everything = self.readout(model.final, transform(model.steps, model.prepare(matrix)))
        return self._predictions(matrix, everything)

    def matrix(self, frame: pd.DataFrame) -> Floats | None:
        """The rows as a matrix that the model takes, if there is one. It may share memory with them."""
        if not self.takes_matrix:
            return None
        # The sample has shown the columns to be numbers, and a few rows cost less to convert than their dtypes to list.
        if len(frame) <= FEW_ROWS and (matrix := frame.to_numpy()).dtype == np.float64:
            return matrix
        return float_matrix(frame)

    def predict_beside(self, frame: pd.DataFrame, points: Floats | pd.DataFrame) -> tuple[Predictions, Floats]:
        """From one call: the predictions for the rows, which lead the `points`, and the outputs for the rest."""
        is_frame = isinstance(points, pd.DataFrame)
        everything = self._all_outputs(points) if is_frame else self._outputs_of_matrix(points)
        size = len(frame)
        return self._predictions(frame, everything[:size]), self.select(everything[size:], len(points) - size)

    def _predictions(self, frame: pd.DataFrame, everything: Floats) -> Predictions:
        values = self.select(everything, frame.shape[0])
        wanted = np.ones(values.shape, bool)
        if self.follows_prediction and any(len(target) > 2 for target in self.outputs.targets):
            wanted = self.outputs.predicted(self.columns, self._votes(frame, values))
        return Predictions(values, wanted, self._probability(everything, values))

    def after(self, done: int, inputs: Any) -> Floats:
        """(rows, outputs) for inputs that have been through the first `done` steps."""
        with calling_model():
            values = self.readout(self.model.final, transform(self.model.steps[done:], inputs))
        return self.select(values, len(inputs) if isinstance(inputs, list) else inputs.shape[0])

    def select(self, values: Floats, rows: int) -> Floats:
        """The game's outputs, checked, from all that the readout gave."""
        if values.shape != (rows, len(self.outputs.labels)):
            raise InputError(
                f"The model returned shape {values.shape} for {rows:,} rows.",
                "It must return one value, or one row of values, per input row.",
            )
        chosen = values if len(self.columns) == values.shape[1] else values[:, self.columns]
        return self.readout.finish(check_finite(chosen).astype(float, copy=False))

    def agree(self, one: Floats, other: Floats) -> bool:
        """Whether two sets of outputs differ by rounding at most."""
        slack = min(1e4 * self.precision, 2e-5) * np.abs(one).max(initial=0.0)
        return one.shape == other.shape and bool((np.abs(one - other) <= slack).all())

    def _all_outputs(self, frame: pd.DataFrame) -> Floats:
        if (matrix := self.matrix(frame)) is not None:
            return self._outputs_of_matrix(matrix)
        model = self.model
        with calling_model():
            parts = (frame.iloc[part] for part in spans(len(frame), rows_per_call(frame.shape[1])))
            return np.concatenate([self.readout(model.final, transform(model.steps, model.prepare(p))) for p in parts])

    def _outputs_of_matrix(self, matrix: Floats) -> Floats:
        parts = spans(len(matrix), rows_per_call(matrix.shape[1]))
        with calling_model():
            if self.quick_readout and len(matrix) <= FEW_ROWS:
                return self.quick_readout(self.model.final, matrix.copy())
            return np.concatenate([self.readout(self.model.final, matrix[part].copy()) for part in parts])

    def _probability(self, everything: Floats, values: Floats) -> Floats | None:
        """The predictions as probabilities, where they are on a scale before those."""
        link = self.readout.link
        if link is None or not link.gives_probability:
            return None
        return link(values) if link.kind == "logit" else link(everything.astype(float))[:, self.columns]

    def _votes(self, frame: pd.DataFrame, values: Floats) -> Floats:
        """Scores whose highest is the predicted class. An SVM's vote, for one, can differ from its probabilities."""
        final = self.model.final
        adapter = self.model.adapter
        may_differ = adapter.may_outvote_scores(final) and self.readout.link != SOFTMAX
        has_own_vote = overrides(final, "predict") and hasattr(final, "predict_proba")
        if len(self.outputs.targets) > 1 or not (may_differ or has_own_vote):
            return values
        with calling_model():
            predicted = final.predict(transform(self.model.steps, self.model.prepare(frame)))
        return 1.0 * (np.asarray(predicted).reshape(-1, 1) == np.asarray(adapter.classes(final)))


def _choose_readout(model: Model, scale: str, inputs: Any, matrix: Floats | None) -> tuple[Readout, Outputs]:
    """On the matrix if the model takes it. XGBoost's linear booster, for one, insists on its column names."""
    if matrix is not None:
        with suppress(InputError), calling_model():
            return choose_readout(model, scale, matrix)
    return choose_readout(model, scale, inputs)


def _matrix_to_try(model: Model, sample: pd.DataFrame) -> Floats | None:
    """None if the model may tell a matrix from its own form: the user's code can, and so can LightGBM for integers."""
    final = model.final
    if type(final) is not library_class(final) or any(overrides(final, name) for name in READ_METHODS):
        return None
    matrix = float_matrix(sample) if model.takes_matrix else None
    if matrix is None or (isinstance(model.form, Array) and sample.to_numpy().dtype != matrix.dtype):
        return None
    return matrix
