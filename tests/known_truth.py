"""Data whose conditional expectations are known: normal clusters, with a category that hints at the cluster."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import multivariate_normal

from tests import oracle

KINDS = np.array(["ash", "beech", "cedar"])


@dataclass(frozen=True)
class Clusters:
    means: np.ndarray  # (clusters, 4)
    covariances: np.ndarray
    #: (clusters, kinds), or None for a table without the category.
    kinds: np.ndarray | None = None

    def sample(self, rows, seed=0):
        rng = np.random.default_rng(seed)
        cluster = rng.integers(len(self.means), size=rows)
        noise = np.einsum("nij,nj->ni", np.linalg.cholesky(self.covariances)[cluster], rng.normal(size=(rows, 4)))
        frame = pd.DataFrame(self.means[cluster] + noise, columns=list("abcd"))
        if self.kinds is None:
            return frame
        return frame.assign(kind=KINDS[(rng.random((rows, 1)) > self.kinds.cumsum(axis=1)[cluster]).sum(axis=1)])

    def shapley(self, rows):
        """The true conditional Shapley values of `model`."""
        inside = oracle.members(rows.shape[1])
        return np.array([oracle.shapley([self._value(row, s) for s in inside]) for _, row in rows.iterrows()])

    def _value(self, row, inside):
        x, known = row.to_numpy()[:4].astype(float), inside[:4]
        weights, values = np.ones(len(self.means)), np.zeros(len(self.means))
        for at, (mean, covariance) in enumerate(zip(self.means, self.covariances, strict=True)):
            if known.any():
                weights[at] = multivariate_normal(mean[known], covariance[known][:, known]).pdf(x[known])
            gain = covariance[:, known] @ np.linalg.inv(covariance[known][:, known])
            (a, b, c, _), left = mean + gain @ (x - mean)[known], covariance - gain @ covariance[known]
            values[at] = 2 * a - b + 0.5 * (b * c + left[1, 2])
            if self.kinds is not None:
                weights[at] *= self.kinds[at] @ (row.kind == KINDS) if inside[4] else 1
                values[at] += 2 * (row.kind == KINDS[0] if inside[4] else self.kinds[at, 0])
        return weights @ values / weights.sum()


def model(x):
    return 2 * x.a - x.b + 0.5 * x.b * x.c + (2 * (x.kind == KINDS[0]) if "kind" in x else 0)


def _fading(correlation):
    return correlation ** np.abs(np.subtract.outer(range(4), range(4)))


CORRELATED = Clusters(np.zeros((1, 4)), _fading(0.7)[None])
CLUSTERED = Clusters(
    np.array([[-2.0, 0, 1, 2], [2, 2, -1, 0], [0, -2, -2, -2]]),
    np.array([_fading(0.6), _fading(-0.5), 0.5 * _fading(0.0)]),
    0.05 + 0.85 * np.eye(3),
)
