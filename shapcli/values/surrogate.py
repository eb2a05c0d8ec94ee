"""v(S) = g(x masked to S), where the network g is trained to match f(x) under random masks.

Squared error makes g the conditional expectation (Frye et al. 2021), and the model only ever sees real rows.
"""

from functools import cached_property, partial

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Floats, Ints, ratio, spans
from shapcli.core.game import Batch, Game
from shapcli.core.threads import limited_threads
from shapcli.values.base import Setting, ValueFunction
from shapcli.values.density.column_code import UNKNOWN, TableCode
from shapcli.values.density.network import Examples, Network, train
from shapcli.values.fitted import check_size

MIN_ROWS = 50
MAX_COLUMNS = 500
#: Each holds out different rows, and g is their mean.
NETWORKS = 3
BATCH_ROWS = 256
MOST_STEPS = 8000
HELD_OUT_SHARE = 0.15
HELD_OUT_EXAMPLES = 1 << 13
#: Scores are larger than indicators, so that the networks bend within a column's range.
SCORE_SCALE = 2
#: Below this held-out R² with every feature known, the surrogate is not to be trusted.
POOR_FIT = 0.8
DEFAULT_BUDGET = 1 << 16
#: Few enough for the hidden layers to stay in cache.
CALL_ROWS = 256


class Surrogate(ValueFunction):
    approximate = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.base = np.average(setting.predictor(setting.reference), axis=0, weights=setting.weights)
        setting = self.drop_weights(MIN_ROWS)
        check_size(setting, "surrogate", MIN_ROWS, MAX_COLUMNS)
        self.code = TableCode.of(setting.reference, setting.predictor.model.schema)
        self.varies = np.array([column.n_states > 1 or column.scoring is not None for column in self.code.columns])
        outputs = setting.predictor(setting.reference)
        self.spread = outputs.std(axis=0)
        # Threads change the rounding, which training would magnify into a different network.
        with limited_threads(1):
            self._learn(ratio(outputs - self.base, self.spread).astype(np.float32))

    def _learn(self, targets: Floats) -> None:
        rng, (states, scores) = np.random.default_rng(self.setting.seed), self.code.read(self.setting.reference)
        order, size = rng.permutation(len(targets)), int(HELD_OUT_SHARE * len(targets))

        def examples(rows: Ints, members: Bools) -> Examples:
            return self.inputs(states[rows], scores[rows], members, np.float32), targets[rows]

        def batch(rows: Ints) -> Examples:
            return examples(rows[rng.integers(len(rows), size=BATCH_ROWS)], self._masks(BATCH_ROWS, rng))

        self.networks, fits = [], []
        for turn in range(NETWORKS):
            held_out, training = np.split(np.roll(order, turn * size), [size])
            masked = examples(np.resize(held_out, HELD_OUT_EXAMPLES), self._masks(HELD_OUT_EXAMPLES, rng))
            whole = examples(held_out[:HELD_OUT_EXAMPLES], np.ones((1, states.shape[1]), bool))
            untrained = Network.untrained(masked[0].shape[1], targets.shape[1], states.shape[1], rng)
            trained = train(untrained, partial(batch, training), masked, MOST_STEPS)
            self.networks.append(trained.like(trained.parameters.astype(float)))
            fits.append([_r_squared(trained(inputs), wanted) for inputs, wanted in (masked, whole)])
        masked_fit, fit = np.mean(fits, axis=0).tolist()
        self.diagnostics = {
            "held_out_rows": NETWORKS * size,
            "held_out_r2": fit,
            "held_out_masked_r2": masked_fit,
            "summary": f"The surrogate's held-out R² is {fit:.3f} with all features and {masked_fit:.3f} under masks.",
        }
        if fit < POOR_FIT:
            self.warnings.append(
                f"The surrogate imitates the model poorly (held-out R² {fit:.2f}); "
                "give more reference rows, or use --value generative."
            )

    def _masks(self, count: int, rng: np.random.Generator) -> Bools:
        """(count, columns). Every size of coalition is equally likely, as it is in Shapley's formula."""
        players = self.setting.players
        return (rng.random((count, len(players))) < rng.random((count, 1)))[:, players.of_column]

    @cached_property
    def _starts(self) -> Ints:
        return np.r_[0, np.cumsum(self.code.sizes)]

    @cached_property
    def _scored(self) -> Ints:
        return self.code.scored

    def inputs(self, states: Ints, scores: Floats, members: Bools, dtype: type = float) -> Floats:
        """An indicator for the state of each present column, then its score. An absent column leaves zeros."""
        n_states = self._starts[-1]
        inputs: Floats = np.zeros((len(states), n_states + scores.shape[1]), dtype)
        cells = self._starts[:-1] + np.maximum(states, 0)
        np.put_along_axis(inputs, cells, members & self.varies & (states != UNKNOWN), axis=1)
        inputs[:, n_states:] = np.where(members[:, self._scored] & ~np.isnan(scores), SCORE_SCALE * scores, 0.0)
        return inputs

    def game(self, frame: pd.DataFrame) -> "SurrogateGame":
        return SurrogateGame(self, frame)


def _r_squared(predicted: Floats, targets: Floats) -> float:
    return float(1 - ratio(np.mean((predicted - targets) ** 2, dtype=float), np.mean(targets**2, dtype=float)))


class SurrogateGame(Game):
    """The empty and the full coalition are pinned to the mean prediction and the row's own."""

    default_budget = DEFAULT_BUDGET

    def __init__(self, value: Surrogate, frame: pd.DataFrame) -> None:
        self.value, (self.states, self.scores) = value, value.code.read(frame)
        self.predictions, self.precision = value.setting.predictor(frame), value.setting.predictor.precision
        (self.n_rows, self.n_outputs), self.n_players = self.predictions.shape, len(value.setting.players)
        # A column on which the reference and the row all agree is a null player.
        self.matters = value.varies | (self.states == UNKNOWN)

    def evaluate(self, batch: Batch) -> Floats:
        value, values = self.value, np.empty((batch.size, self.n_outputs))
        every_row = np.broadcast_to(batch.rows[..., None], batch.shape).ravel()
        coalitions = np.broadcast_to(batch.coalitions, (*batch.shape, self.n_players)).reshape(batch.size, -1)
        for part in spans(batch.size, CALL_ROWS):
            rows, members = every_row[part], coalitions[part][:, value.setting.players.of_column]
            inputs = value.inputs(self.states[rows], self.scores[rows], members)
            learnt = np.mean([network(inputs) for network in value.networks], axis=0)
            someone = (members & self.matters[rows]).any(axis=1, keepdims=True)
            everyone = (members | ~self.matters[rows]).all(axis=1, keepdims=True)
            values[part] = np.where(everyone, self.predictions[rows], value.base + someone * value.spread * learnt)
        return values.reshape(*batch.shape, -1)
