"""Deep SHAP: DeepLIFT's rescale multipliers, chained through a network and averaged over reference rows.

A unit's multiplier is the slope of its activation between a row and a reference row. The chain of slopes
accounts for the whole difference in output, so the result is efficient; it is not the Shapley value.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax, logsumexp

from shapcli.core.arrays import Bools, Floats, spans

#: Cells in one array of slopes. A few such arrays fit in a core's cache.
BLOCK_CELLS = 1 << 15
#: Between closer inputs a slope is mostly rounding error, so the derivative stands in.
CLOSE = 1e-6
TINY = np.finfo(float).tiny
ACTIVATIONS = {
    "identity": lambda inputs: inputs,
    "relu": lambda inputs: np.maximum(inputs, 0),
    "tanh": np.tanh,
    "logistic": expit,
    "exp": np.exp,
}
#: In terms of the activation's output.
DERIVATIVES = {"tanh": lambda y: 1 - y * y, "logistic": lambda y: y * (1 - y), "exp": lambda y: y}


@dataclass(frozen=True)
class Units:
    """One layer's inputs and outputs, with the units on the last axis."""

    activation: str
    inputs: Floats
    outputs: Floats

    @classmethod
    def of(cls, activation: str, inputs: Floats) -> "Units":
        return cls(activation, inputs, ACTIVATIONS[activation](inputs))

    def __getitem__(self, index: Any) -> "Units":
        return Units(self.activation, self.inputs[index], self.outputs[index])

    def slopes(self, reference: "Units") -> Floats:
        """(reference rows, rows, units): the change in output per change in input."""
        x, z = self, reference[:, None]
        if self.activation == "identity":
            return np.ones((len(z.inputs), *x.inputs.shape))
        if self.activation == "relu":
            # The same quotient, written so that it cannot be 0 / 0.
            slopes = x.outputs + z.outputs
            return np.divide(slopes, (np.abs(x.inputs) + TINY) + np.abs(z.inputs), out=slopes)
        slopes, run = x.outputs - z.outputs, x.inputs - z.inputs
        with np.errstate(all="ignore"):
            slopes /= run
        if np.abs(run, out=run).min() < CLOSE:
            other, row, unit = close = np.unravel_index(np.flatnonzero(run < CLOSE), run.shape)
            slopes[close] = DERIVATIVES[self.activation]((x.outputs[row, unit] + reference.outputs[other, unit]) / 2)
        return slopes


@dataclass(frozen=True)
class Network:
    weights: list[Floats]  # (inputs, units) for each layer
    biases: list[Floats]
    activation: str
    #: From the last layer's scores to the outputs: an activation, "softmax", or "odds" for a softmax's log-odds.
    link: str

    def forward(self, inputs: Any) -> tuple[list[Units], Floats]:
        """The hidden layers, and the scores."""
        hidden = []
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            hidden.append(Units.of(self.activation, inputs @ weights + bias))
            inputs = hidden[-1].outputs
        return hidden, inputs @ self.weights[-1] + self.biases[-1]

    def __call__(self, inputs: Any) -> Floats:
        scores = self.forward(inputs)[1]
        if self.link == "softmax":
            return np.exp(log_softmax(scores, axis=1))
        if self.link == "odds":
            rivals = [logsumexp(np.delete(scores, at, axis=1), axis=1) for at in range(scores.shape[1])]
            return scores - np.transpose(rivals)
        return ACTIVATIONS[self.link](scores)

    def last_layer(self, scores: Floats, output: int) -> Units:
        """What `link_slopes` needs of some rows. For a softmax: the classes' log-probabilities and probabilities."""
        if self.link in ACTIVATIONS:
            return Units.of(self.link, scores[:, [output]])
        return Units.of("exp", log_softmax(np.delete(scores, output, 1) if self.link == "odds" else scores, axis=1))

    def link_slopes(self, x: Units, z: Units, output: int) -> Floats:
        """(reference rows, rows, scores): multipliers from the scores to one output; its own score, if no other counts.

        For a softmax these are logarithmic means of the probabilities, which split the change in its
        denominator exactly. With two classes that is the rescale rule of the logistic function.
        """
        slopes = x.slopes(z)
        if self.link in ACTIVATIONS:
            return slopes
        shares = slopes / -slopes.sum(axis=2, keepdims=True)
        if self.link == "odds":
            return np.insert(shares, output, 1.0, axis=2)
        shares[..., output] += 1
        return shares * slopes[..., output, None]


def deep_shap(network: Network, rows: Any, reference: Any, outputs: list[int], wanted: Bools) -> Floats:
    """(rows, outputs, inputs), for the `wanted` (rows, outputs). The matrices may be sparse."""
    first = network.weights[0]
    values = np.zeros((*wanted.shape, len(first)))
    widest = max(weights.shape[1] for weights in network.weights)
    hidden, scores = network.forward(rows)
    for part in spans(reference.shape[0], max(64, BLOCK_CELLS // widest)):
        z = reference[part]
        z_hidden, z_scores = network.forward(z)
        block_rows = BLOCK_CELLS // (widest * max(z.shape[0], len(first) // 8))
        for position, output in enumerate(outputs):
            chosen = np.flatnonzero(wanted[:, position])
            if not len(chosen):
                continue
            x_last, z_last = network.last_layer(scores[chosen], output), network.last_layer(z_scores, output)
            for block in spans(len(chosen), block_rows):
                at = chosen[block]
                slopes = [x[at].slopes(other) for x, other in zip(hidden, z_hidden, strict=True)]
                multipliers, weights = _chain(
                    network, network.link_slopes(x_last[block], z_last, output), slopes, output
                )
                values[at, position] += _spread(multipliers, weights, rows[at], z)
    return values / reference.shape[0]


def _chain(network: Network, multipliers: Floats, slopes: list[Floats], output: int) -> tuple[Floats, Floats]:
    """Backpropagation to the first layer: (reference rows, rows, units), and the weights that lead into those units."""
    weights = network.weights[-1][:, [output]] if network.link in ACTIVATIONS else network.weights[-1]
    for layer_slopes, below in zip(reversed(slopes), reversed(network.weights[:-1]), strict=True):
        layer_slopes *= np.dot(multipliers.reshape(-1, weights.shape[1]), weights.T).reshape(layer_slopes.shape)
        multipliers, weights = layer_slopes, below
    return multipliers, weights


def _spread(multipliers: Floats, weights: Floats, x: Any, z: Any) -> Floats:
    """(rows, inputs): the sum over reference rows and units of (x - z) * weight * multiplier."""
    flat = multipliers.reshape(len(multipliers), -1)
    own = (np.ones(len(flat)) @ flat).reshape(multipliers.shape[1:]) @ weights.T
    theirs = (z.T @ flat).reshape(len(weights), *multipliers.shape[1:]) @ weights[:, :, None]
    return (x.toarray() if hasattr(x, "toarray") else x) * own - theirs[..., 0].T
