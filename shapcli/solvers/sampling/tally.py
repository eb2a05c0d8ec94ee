"""Running sums of per-component estimates, and the mean and variance that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, ratio

#: With fewer repeat visits than this, the spread within components is not told apart from that between.
MIN_REPEATS = 4
#: A player's own ratio of variance to roughness counts as much as everyone's at this many repeat visits.
POOLING_REPEATS = 12


@dataclass(frozen=True)
class Estimate:
    mean: Floats  # (rows, outputs, players)
    variance: Floats


class Tally:
    """Components are numbered by their position in the random order of the visits."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.visits: Ints = np.zeros(0, int)
        self.exact: Bools = np.zeros(0, bool)
        self.first: Floats = np.zeros((0, *shape))  # (components, rows, outputs, players)
        # Sums are of differences from the first estimate, which keeps the variance from cancelling.
        self.sums: Floats = np.zeros((0, *shape))
        self.squares: Floats = np.zeros((0, *shape))
        self.roughness: Floats = np.zeros((0, *shape))

    def extend(self, components: int) -> None:
        for name, array in vars(self).items():
            padding = np.zeros((components - len(array), *array.shape[1:]), array.dtype)
            setattr(self, name, np.concatenate([array, padding]))

    def keep(self, rows: Bools) -> None:
        for name in ("first", "sums", "squares", "roughness"):
            setattr(self, name, getattr(self, name)[:, rows])

    def add(self, positions: Ints, estimates: Floats, roughness: Floats, exact: bool) -> None:
        """Record one estimate per entry of `positions`, which is sorted."""
        seen, starts, counts = np.unique(positions, return_index=True, return_counts=True)
        fresh = self.visits[seen] == 0
        self.first[seen[fresh]] = estimates[starts[fresh]]
        if len(positions) > fresh.sum():
            moved = estimates - self.first[positions]
            self.sums[seen] += _run_sums(moved, starts)
            self.squares[seen] += _run_sums(moved**2, starts)
        self.roughness[seen] += _run_sums(roughness, starts)
        self.visits[seen] += counts
        self.exact[seen] = exact

    def means(self) -> Floats:
        return self.first + self.sums / self.visits[:, None, None, None]

    def noise(self) -> Floats | None:
        """The sum over components of the variance of their means; None if too few were visited twice."""
        repeated, single = (self.visits > 1) & ~self.exact, (self.visits == 1) & ~self.exact
        visits = self.visits[repeated, None, None, None]
        if single.any() and (visits - 1).sum() < MIN_REPEATS:
            return None
        # A few components often hold most of the noise, and need not be among the repeated ones. So the
        # repeats only measure how variance relates to roughness, which every visit shows.
        spread = np.maximum(self.squares[repeated] - self.sums[repeated] ** 2 / visits, 0) / (visits - 1) / visits
        rough = self.roughness[repeated] / visits**2
        weight = rough.sum(axis=3, keepdims=True)
        freedom = ratio(weight.sum(axis=0) ** 2, (weight**2 / (visits - 1)).sum(axis=0))
        measured, seen, unseen = spread.sum(axis=0), rough.sum(axis=0), self.roughness[single].sum(axis=0)
        pooled = ratio(measured.sum(axis=2, keepdims=True), seen.sum(axis=2, keepdims=True))
        pooled = np.where(freedom > 0, pooled, 1.0)  # the repeats all fell on additive components
        own = measured + np.where(seen > 0, ratio(measured, seen), pooled) * unseen
        trust = np.where((freedom > 0) | (unseen > 0), freedom / (freedom + POOLING_REPEATS), 1.0)
        variance = trust * own + (1 - trust) * pooled * (seen + unseen)
        # Where one or two components hold most of a player's roughness, little is known of its size.
        visited = self.visits[~self.exact, None, None, None]
        squares = ((self.roughness[~self.exact] / visited**2) ** 2 / visited).sum(axis=0)
        spread_freedom = 1 + 3 * ratio((seen + unseen) ** 2, squares)
        return variance * widening(np.minimum(freedom + POOLING_REPEATS / 2, spread_freedom))

    def estimate(self, population: int | None, misfits: Floats) -> Floats:
        """The variance of the mean over `population` components (None: endless).

        `misfits` are the components' means less their predictions.
        """
        visited = len(misfits)
        noise = None if population is None else self.noise()
        if visited == population and noise is not None:
            return noise / visited**2
        between = (misfits**2).mean(axis=0) * widening(max(visited - 1, 1))
        if population is None or noise is None:
            return between / max(visited - 1, 1)
        return between / (visited - 1) * (1 - visited / population) + noise / (visited * population)


def _run_sums(values: Floats, starts: Ints) -> Floats:
    return values if len(starts) == len(values) else np.add.reduceat(values, starts)


def widening(freedom: Any) -> float:
    """Scales a variance so that 1.96 standard errors span Student's 95% interval."""
    return (1 + 1.21 / freedom + 1.44 / freedom**2 + 2 / freedom**3) ** 2
