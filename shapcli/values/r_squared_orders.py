"""Sampled Shapley values of R², for players of one column each.

Take a player out of a random order and put it back at every position: the mean of its gains is an unbiased
estimate in which position, the main source of noise, plays no part. One Cholesky factor and its inverse give
all n² such gains, as what each later column would add to a prefix and what each earlier one would cost it.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import stdtrit

from shapcli.core.arrays import Floats, Ints, ratio
from shapcli.core.attribution import Attribution
from shapcli.solvers.sampling.sampler import Sampling
from shapcli.values.r_squared import RSquaredGame

FIRST_ROUND_PAIRS = 32


def sample_orders(game: RSquaredGame, sampling: Sampling) -> Attribution:
    """Each order counts as one fit per prefix, and is paired with its reverse."""
    n, rng, total = game.n_players, np.random.default_rng(sampling.seed), game.full_values[0, 0]
    most = sampling.budget // (2 * (n - 1))
    estimates: list[Floats] = []
    while True:
        due = most if sampling.tolerance is None else min(most, max(FIRST_ROUND_PAIRS, 2 * len(estimates)))
        while len(estimates) < due:
            order = rng.permutation(n)
            estimates.append((_insertions(game.joint, order) + _insertions(game.joint, order[::-1])) / 2)
            game.report(2 * (n - 1))
        values, errors = _summarise(np.array(estimates), total)
        settled = sampling.tolerance is not None and errors.max() <= sampling.tolerance * np.abs(values).max()
        if settled or len(estimates) == most:
            unsettled = int(sampling.tolerance is not None and not settled)
            return Attribution(values[None, None], np.zeros(1), errors[None, None], unsettled=unsettled)


def _insertions(joint: Floats, order: Ints) -> Floats:
    """(columns,): each one's mean gain over all its positions among the others."""
    n, bordered = len(order), np.r_[order, len(order)]
    factor = dpotrf(joint[bordered][:, bordered].T, lower=True, overwrite_a=True)[0]
    steps, factor = factor[n, :n], factor[:n, :n]
    # Column i against the first k <= i columns: what is left of its variance, and of its covariance with the target.
    variances, covariances = (np.cumsum(part[:, ::-1], axis=1) for part in (factor * factor, factor * steps))
    # Column i within the first k + 1 > i columns: its coefficient, and that coefficient's variance.
    inverse = dtrtri(factor, lower=True)[0].T
    spreads, slopes = (np.cumsum(part, axis=1) for part in (inverse * inverse, inverse * steps))
    gains = covariances**2 / (variances + 1e-300) + slopes**2 / (spreads + 1e-300)
    means = np.empty(n)
    means[order] = (gains.sum(axis=1) - steps**2) / n  # both halves hold the column's own position
    return means


def _summarise(estimates: Floats, total: float) -> tuple[Floats, Floats]:
    """Means and standard errors. The total is known, so its error goes back to the players by their spread."""
    spread = estimates.std(axis=0)
    blame = ratio(spread, spread.sum())
    estimates = estimates + np.outer(total - estimates.sum(axis=1), blame)
    widening = stdtrit(len(estimates) - 1, 0.975) / 1.96
    return estimates.mean(axis=0), widening * estimates.std(axis=0, ddof=1) / len(estimates) ** 0.5
