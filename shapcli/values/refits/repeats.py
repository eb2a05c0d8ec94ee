"""Which random refits to repeat, and the noise that the repeats show.

Every refit has a seed of its own, so with a(S) the coefficient of v(S) in a Shapley value,

    Var(phi) = sum over S of a(S)^2 Var(v(S))

Nearly all of that sum lies at the ends: the grand coalition, single players, and all players but one. Their worths are
means of several refits, which cuts the error as well as measuring it. The middle is measured on a few coalitions.
"""

from dataclasses import dataclass
from math import exp, lgamma

import numpy as np
from scipy.special import stdtrit

from shapcli.core.arrays import Bools, Floats, Ints, ratio
from shapcli.core.attribution import INTERVAL_ERRORS
from shapcli.core.noise import Noise
from shapcli.core.tiers import Tiers

END_FITS = 4
#: The most coalitions of one size that are measured. With more players than this, only the grand coalition is a mean.
MOST_OF_A_SIZE = 12
#: Each variance is drawn toward the mean of them all, which counts as this many degrees of freedom (Smyth 2004).
PRIOR_FREEDOM = 1


@dataclass(frozen=True)
class Repeats:
    n_players: int

    def averaged(self, sizes: Ints) -> Ints:
        """How many refits make the worth of a coalition of each size."""
        n = self.n_players
        at_end = ((sizes == 1) | (sizes == n - 1)) & (n <= MOST_OF_A_SIZE)
        return np.where(at_end | (sizes == n), END_FITS, 1)

    def measured(self) -> tuple[Bools, Ints]:
        """(coalitions, players) whose noise is measured, and the refits of each."""
        coalitions = np.unique(self._chosen(), axis=0)
        coalitions = coalitions[coalitions.any(axis=1)]
        return coalitions, np.maximum(self.averaged(coalitions.sum(axis=1)), 2)

    def _chosen(self) -> Bools:
        n = self.n_players
        singles = np.eye(n, dtype=bool)[np.linspace(0, n - 1, min(n, MOST_OF_A_SIZE)).astype(int)]
        pairs = singles | np.roll(singles, 1, axis=1)
        return np.vstack([np.ones((1, n), bool), singles, ~singles, pairs, ~pairs])

    def noise(self, variances: Floats) -> Noise:
        """From the (rows, outputs, coalitions) sample variances of the measured coalitions."""
        coalitions, fits = self.measured()
        sizes = coalitions.sum(axis=1)
        freedom = fits - 1 + PRIOR_FREEDOM
        moderated = ((fits - 1) * variances + PRIOR_FREEDOM * variances.mean(axis=-1, keepdims=True)) / freedom
        of_worths = moderated / self.averaged(sizes)
        weights, frequencies = self._weights(coalitions)
        variance = of_worths @ weights
        # Widened by Student's t, at Satterthwaite's (1946) degrees of freedom, so that 1.96 errors cover 95%.
        scaled = ratio(of_worths, of_worths.max(axis=-1, keepdims=True))
        joint_freedom = ratio((scaled @ weights) ** 2, (scaled**2 / freedom) @ weights**2)
        widening = stdtrit(np.maximum(joint_freedom, 1), 0.975) / INTERVAL_ERRORS
        marginal = np.broadcast_to(2 * (of_worths @ frequencies)[..., None], variance.shape)
        return Noise(variance * widening**2, marginal, self.n_players)

    def _weights(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """What each measured coalition stands for: its part of each player's a(S)^2, and of all coalitions."""
        n = self.n_players
        sizes = coalitions.sum(axis=1)
        squares = np.where(coalitions, _coefficients(n, sizes - 1)[:, None], _coefficients(n, sizes)[:, None]) ** 2
        weights = np.zeros(coalitions.shape)
        frequencies = np.zeros(len(coalitions))
        ends = {1, n - 1, n} - {0}
        for stratum in [*([size] for size in ends), list(range(2, n - 1))]:
            members = np.isin(sizes, stratum)
            if not members.any():
                continue
            # Over the coalitions of one size that hold a player, or that lack it, a^2 sums to |a| / n.
            total = (_coefficients(n, np.array(stratum) - 1) + _coefficients(n, np.array(stratum))).sum() / n
            weights[members] = total * squares[members] / squares[members].sum(axis=0)
            frequencies[members] = sum(exp(_log_choose(n, size) - n * np.log(2)) for size in stratum) / members.sum()
        return weights, frequencies


@dataclass(frozen=True)
class TierRepeats(Repeats):
    """For asymmetric values. Each tier plays a game of its own, which starts at a refit on the earlier tiers."""

    tiers: Tiers

    def _chosen(self) -> Bools:
        chosen = []
        for tier, earlier in zip(self.tiers.members, self.tiers.earlier, strict=True):
            own = Repeats(int(tier.sum()))._chosen()
            coalitions = np.tile(earlier, (len(own), 1))
            coalitions[:, tier] = own
            chosen.append(coalitions)
        return np.vstack(chosen)

    def _weights(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """The frequencies are 0: only residuals need them, and asymmetric values have none."""
        weights = np.zeros(coalitions.shape)
        for tier, earlier in zip(self.tiers.members, self.tiers.earlier, strict=True):
            size = int(tier.sum())
            at_start = (coalitions == earlier).all(axis=1)
            inside = ((coalitions & ~tier) == earlier).all(axis=1) & ~at_start
            weights[np.ix_(at_start, tier)] = 1 / size**2
            weights[np.ix_(inside, tier)], _ = Repeats(size)._weights(coalitions[np.ix_(inside, tier)])
        return weights, np.zeros(len(coalitions))


def _coefficients(n: int, others: Ints) -> Floats:
    """The Shapley weight of joining this many others; 0 if there are not so many."""
    return np.array([exp(-_log_choose(n - 1, count)) / n if count < n else 0.0 for count in others.tolist()])


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
