"""The error of a game whose worths are each measured with independent noise, as random refits are."""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from shapcli.core.arrays import Floats, ratio
from shapcli.core.attribution import INTERVAL_ERRORS, Attribution, Residuals
from shapcli.core.interactions import Interactions

#: The noise in a player's marginal contributions is taken to lie between none and this many times its estimate.
MOST_NOISE = 3.0


@dataclass(frozen=True)
class Noise:
    """Arrays are (rows, outputs, players)."""

    #: The variance that it gives each Shapley value.
    shapley: Floats
    #: The variance that it gives a marginal contribution, on average over all coalitions.
    marginal: Floats
    #: How many players are not known to be null.
    players: int

    def add_to(self, found: Attribution) -> Attribution:
        """A sampler's error is about the noisy game's own Shapley values, so the two variances add up."""
        variance = self.shapley if found.errors is None else self.shapley + found.errors**2
        return replace(
            found,
            errors=np.sqrt(variance),
            residuals=found.residuals and self.remove_from(found.residuals),
            interactions=found.interactions and self._add_to_pairs(found.interactions),
        )

    def _add_to_pairs(self, found: Interactions) -> Interactions:
        """A second difference has the noise of two marginal contributions, and is a mean over one player fewer.

        A player's indices add up to its last marginal contribution less its first.
        """
        found = found.on(found.pairs, with_errors=True)
        assert found.half_errors is not None and found.main_errors is not None
        first, second = (self.shapley[..., players] for players in found.pairs.T)
        fewer_terms = _squared_weights(max(self.players - 1, 1)) / _squared_weights(max(self.players, 1))
        of_index = (first + second) * fewer_terms * (first > 0) * (second > 0)
        return replace(
            found,
            half_errors=np.sqrt(found.half_errors**2 + of_index / 4),
            main_errors=np.sqrt(found.main_errors**2 + self.shapley + self.marginal / 2),
        )

    def remove_from(self, measured: Residuals) -> Residuals:
        """Noise looks like interaction: it is spread evenly over the Walsh terms T, and a residual keeps 1 - 1/|T|."""
        terms = 2.0 ** min(self.players - 1, 100)
        kept = 1 - (2 - 1 / terms) / self.players
        gradient = ratio(measured.rms, measured.share)
        # A square also holds twice the product of signal and noise. This is its 95% reach, for a signal of 1.
        cross = 2 * INTERVAL_ERRORS * np.sqrt(self.marginal / terms)

        def without(noise: Floats, share: Floats, side: int) -> Floats:
            residual = (share * gradient) ** 2 - kept * noise + side * cross * share * gradient
            whole = gradient**2 - noise - side * cross * gradient
            # Where noise may be all that there is, the share may be anything.
            unknown = (side > 0) & (self.marginal > 0)
            return np.sqrt(np.where(whole > 0, ratio(residual, whole).clip(0, 1), unknown))

        extremes = (0 * self.marginal, MOST_NOISE * self.marginal)
        low = np.minimum(*(without(noise, measured.low, -1) for noise in extremes))
        high = np.maximum(*(without(noise, measured.high, 1) for noise in extremes))
        share = without(self.marginal, measured.share, 0)
        rms = share * np.sqrt(np.maximum(gradient**2 - self.marginal, 0))
        return Residuals.exact(rms, share, measured.partner).within(low, np.maximum(high, measured.high))


def _squared_weights(players: int) -> float:
    """The sum of the squares of Shapley's weights."""
    return sum(1 / (players**2 * comb(players - 1, size)) for size in range(players))
