"""A mixture of clusters. Within one, the scores are jointly normal and the states are independent."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shapcli.core.arrays import Floats, Ints, spans

MAX_CLUSTERS = 128
MIN_ROWS_PER_CLUSTER = 8
HELD_OUT_SHARE = 0.2
#: Variance added to every score. The least keeps duplicated columns alike; the rest serve short, wide tables.
RIDGES = (1e-6, 1e-3, 1e-2, 1e-1, 1.0)
#: Each cluster is drawn toward the whole table's shares of the states as if by this many rows.
STATE_PRIOR = 0.5
EM_STEPS = 40
#: Gains in mean log-likelihood: one too small to go on with EM, and one too small for more clusters.
SETTLED = 2e-3
WORTHWHILE = 5e-3
BLOCK_CELLS = 1 << 17


@dataclass(frozen=True)
class Cases:
    """Rows to fit."""

    indicators: sparse.csr_array  # (rows, states of all columns)
    scores: Floats  # (rows, d)
    #: (d,) the least variance within a cluster, which keeps it from collapsing onto one value of a count.
    floors: Floats

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: slice | Ints) -> Self:
        return type(self)(self.indicators[rows], self.scores[rows], self.floors)


@dataclass(frozen=True)
class Mixture:
    weights: Floats  # (k,)
    shares: Floats  # (k, states of all columns)
    means: Floats  # (k, d)
    covariances: Floats  # (k, d, d)

    def __len__(self) -> int:
        return len(self.weights)

    def posteriors(self, cases: Cases) -> Iterator[tuple[Cases, Floats, Floats]]:
        """Block by block: the rows, their log-likelihoods, and their probabilities for each cluster."""
        k, d = self.means.shape
        factors = np.linalg.cholesky(self.covariances)
        whiten = np.linalg.inv(factors)
        centres = np.einsum("kij,kj->ik", whiten, self.means).ravel()
        stacked, log_shares = whiten.transpose(2, 1, 0).reshape(d, d * k), np.log(self.shares.T, order="C")
        level = np.log(self.weights) - np.log(np.sqrt(2 * np.pi) * np.diagonal(factors, 0, 1, 2)).sum(axis=1)
        for part in spans(len(cases), max(256, BLOCK_CELLS // (k * (d + 1)))):
            block = cases[part]
            apart = (block.scores @ stacked - centres).reshape(len(block), d, k)
            joint = block.indicators @ log_shares + level - 0.5 * np.einsum("ndk,ndk->nk", apart, apart)
            top = joint.max(axis=1, keepdims=True)
            # The cut keeps denormal numbers, which are very slow, out of the sums.
            odds = np.exp(np.maximum(joint - top, -60))
            total = odds.sum(axis=1, keepdims=True)
            yield block, (top + np.log(total))[:, 0], odds / total

    def likelihood(self, cases: Cases) -> float:
        """The mean log-likelihood."""
        return float(sum(each.sum() for _, each, _ in self.posteriors(cases)) / len(cases))


def fit_mixture(cases: Cases, rng: np.random.Generator) -> tuple[Mixture, dict[int, float]]:
    """The mixture, and the held-out log-likelihood of each number of clusters that was tried."""
    held_out, training = (cases[rows] for rows in np.split(rng.permutation(len(cases)), [_held_out(len(cases))]))
    ridge = max(RIDGES, key=lambda ridge: _Fitter(training, cases, ridge).start(1, rng).likelihood(held_out))
    fitter, fits, found = _Fitter(training, cases, ridge), {}, {}
    best = size = 1
    while size <= min(MAX_CLUSTERS, 4 * best, len(training) // MIN_ROWS_PER_CLUSTER):
        fits[size] = fitter.improve(fitter.start(size, rng))
        found[size] = fits[size].likelihood(held_out)
        best, size = size if found[size] > found[best] + WORTHWHILE else best, 2 * size
    return _Fitter(cases, cases, ridge).improve(fits[best]), found


def _held_out(rows: int) -> int:
    return int(np.ceil(HELD_OUT_SHARE * rows))


class _Fitter:
    """Expectation-maximisation. `everything` gives each state a share, even one that `cases` lack."""

    def __init__(self, cases: Cases, everything: Cases, ridge: float) -> None:
        self.cases, self.ridge = cases, ridge
        self.shares = np.maximum(everything.indicators.sum(axis=0), 1e-3) / len(everything)

    def start(self, size: int, rng: np.random.Generator) -> Mixture:
        """Each row joins the nearest of some well-spread rows."""
        from sklearn.cluster import kmeans_plusplus

        places = sparse.hstack([self.cases.indicators, sparse.csr_array(self.cases.scores)], format="csr")
        some = places[rng.permutation(len(self.cases))[: 32 * size + 256]].toarray()
        seeds = kmeans_plusplus(some, size, random_state=int(rng.integers(2**31)))[0]
        nearest = (2 * (places @ seeds.T) - (seeds**2).sum(axis=1)).argmax(axis=1)
        sums = _Sums(self.cases, size)
        for part in spans(len(self.cases), 1024):
            sums.add(self.cases[part], np.eye(size)[nearest[part]])
        return self._maximise(sums)

    def improve(self, mixture: Mixture) -> Mixture:
        before = -np.inf
        for _ in range(EM_STEPS):
            sums, likelihood = _Sums(self.cases, len(mixture)), 0.0
            for block, each, posterior in mixture.posteriors(self.cases):
                sums.add(block, posterior)
                likelihood += each.sum() / len(self.cases)
            mixture = self._maximise(sums)
            if likelihood - before < SETTLED:
                break
            before = likelihood
        return mixture

    def _maximise(self, sums: "_Sums") -> Mixture:
        counts, d = sums.moments[:, 0, 0] + 1e-9, len(self.cases.floors)
        means = sums.moments[:, 0, 1:] / counts[:, None]
        scatter = sums.moments[:, 1:, 1:] - counts[:, None, None] * means[:, :, None] * means[:, None, :]
        # A small cluster borrows the shape that the clusters have on average.
        covariances = (scatter + (d + 1) * scatter.sum(axis=0) / counts.sum()) / (counts + d + 1)[:, None, None]
        lift = np.maximum(self.cases.floors - np.diagonal(covariances, 0, 1, 2), self.ridge)
        shares = (sums.states.T + STATE_PRIOR * self.shares) / (counts[:, None] + STATE_PRIOR)
        return Mixture(counts / counts.sum(), shares, means, covariances + lift[:, None] * np.eye(d))


class _Sums:
    """Per cluster: the count of each state, and the moments of (1, scores)."""

    def __init__(self, cases: Cases, size: int) -> None:
        width = len(cases.floors) + 1
        self.states, self.moments = np.zeros((cases.indicators.shape[1], size)), np.zeros((size, width, width))

    def add(self, block: Cases, posterior: Floats) -> None:
        size, width, _ = self.moments.shape
        terms = np.c_[np.ones(len(block)), block.scores]
        weighted = (terms[:, :, None] * posterior[:, None, :]).reshape(len(block), -1)
        self.moments += (terms.T @ weighted).reshape(width, width, size).T
        self.states += block.indicators.T @ posterior
