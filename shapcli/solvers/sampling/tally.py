"""Running sums of per-component estimates, and the mean and variance that follow from them."""

from dataclasses import dataclass

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, ratio

#: With fewer repeat visits than this, the spread within components is not told apart from that between.
MIN_REPEATS = 4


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

    def extend(self, components: int) -> None:
        for name, array in vars(self).items():
            padding = np.zeros((components - len(array), *array.shape[1:]), array.dtype)
            setattr(self, name, np.concatenate([array, padding]))

    def keep(self, rows: Bools) -> None:
        self.first, self.sums, self.squares = (part[:, rows] for part in (self.first, self.sums, self.squares))

    def add(self, positions: Ints, estimates: Floats, exact: bool) -> None:
        """Record one estimate per entry of `positions`, which is sorted."""
        seen, starts, counts = np.unique(positions, return_index=True, return_counts=True)
        fresh = self.visits[seen] == 0
        self.first[seen[fresh]] = estimates[starts[fresh]]
        if len(positions) > fresh.sum():
            moved = estimates - self.first[positions]
            self.sums[seen] += np.add.reduceat(moved, starts)
            self.squares[seen] += np.add.reduceat(moved**2, starts)
        self.visits[seen] += counts
        self.exact[seen] = exact

    def means(self) -> Floats:
        return self.first + self.sums / self.visits[:, None, None, None]

    def noise(self) -> Floats | None:
        """The sum over components of the variance of their means; None if too few were visited twice."""
        repeated, single = (self.visits > 1) & ~self.exact, (self.visits == 1) & ~self.exact
        visits = self.visits[repeated, None, None, None]
        freedom = int((visits - 1).sum())
        if single.any() and freedom < MIN_REPEATS:
            return None
        spread = np.maximum(self.squares[repeated] - self.sums[repeated] ** 2 / visits, 0) / (visits - 1)
        # The repeated components are a random few, so they stand in for those visited once.
        total = (spread / visits).sum(axis=0) + single.sum() * ratio(spread.sum(axis=0), repeated.sum())
        return total * widening(freedom)

    def estimate(self, population: int | None, misfits: Floats) -> Floats:
        """The variance of the mean over `population` components (None: endless).

        `misfits` are the components' means less their predictions.
        """
        visited = len(misfits)
        noise = None if population is None else self.noise()
        if visited == population and noise is not None:
            return noise / visited**2
        between = (misfits**2).mean(axis=0) * widening(visited - 1)
        if population is None or noise is None:
            return between / max(visited - 1, 1)
        return between / (visited - 1) * (1 - visited / population) + noise / (visited * population)


def widening(freedom: int) -> float:
    """Scales a variance so that 1.96 standard errors span Student's 95% interval."""
    return (1 + 1.21 / freedom + 1.44 / freedom**2 + 2 / freedom**3) ** 2 if freedom > 0 else 1.0
