"""The core and the nucleolus, by linear programs that take in only the coalitions that turn out to matter."""

from functools import cached_property

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.core.spectrum import memberships
from shapcli.games.tables import subset_sums

#: HiGHS's tightest feasibility tolerance, on a game whose surplus is scaled to 1.
TOLERANCE = 1e-10
#: Each round takes in the unhappiest coalition of each of this many runs of bitmasks.
NEWCOMERS = 128


class ExcessProgram:
    """Makes the largest excess as small as an imputation can, then the next largest, and so on.

    The game must have a surplus. It is solved with each player's own gain taken out, so imputations are >= 0.
    """

    def __init__(self, gains: Floats, kinds: Ints) -> None:
        n = len(kinds)
        self.alone = gains[1 << np.arange(n)]
        self.gains = gains - subset_sums(self.alone)
        self.unit = float(self.gains[-1])
        self.gains /= self.unit
        self.split = np.full(n, 1 / n)
        # Interchangeable players get the same, so a symmetric game is settled before any program is run.
        _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
        equal = (np.eye(n) - np.eye(n)[first[kind]])[first[kind] != np.arange(n)]
        #: Independent rows whose product with the split no longer changes.
        self.settled = np.vstack([np.ones(n), equal])
        self.pool = 1 << np.arange(n)

    def is_core_empty(self, slack: float) -> bool:
        return self._least_excess > 10 * TOLERANCE + slack / self.unit

    def nucleolus(self) -> Floats:
        while len(self.settled) < len(self.split):
            self._settle_next()
        return self.alone + self.unit * self.split

    @cached_property
    def _least_excess(self) -> float:
        if len(self.settled) < len(self.split):
            self._settle_next()
        return float((self.gains - subset_sums(self.split)).max())

    def _settle_next(self) -> None:
        """Lowers the largest excess that can still change, and settles the coalitions that keep it there."""
        # A coalition's payoff is fixed if no direction that is still open changes it; a random one speaks for all.
        directions = np.linalg.svd(self.settled)[2][len(self.settled) :]
        change = subset_sums(np.random.default_rng(0).normal(size=len(directions)) @ directions)
        gains = np.where(np.abs(change, out=change) > 1e-12, self.gains, -np.inf)
        # No coalition gets more than 1, so only those within 1 of the best can matter, however large the rest.
        gains -= gains.max()
        self.pool = np.union1d(self.pool[gains[self.pool] > -2], _worst(gains, self.split, -2))
        while True:
            members = 1.0 * memberships(self.pool, len(self.split)).T
            self.split, level, prices = self._solve(members, gains[self.pool])
            newcomers = np.setdiff1d(_worst(gains, self.split, level + TOLERANCE), self.pool)
            if not len(newcomers):
                break
            self.pool = np.concatenate([self.pool, newcomers])
        # A constraint with a price binds in every optimum.
        for row in members[prices > 1e-8]:
            if np.linalg.matrix_rank(more := np.vstack([self.settled, row])) == len(more):
                self.settled = more

    def _solve(self, members: Floats, gains: Floats) -> tuple[Floats, float, Floats]:
        """The split with the least level of excess for these coalitions, that level, and their dual prices."""
        from scipy.optimize import linprog

        n = len(self.split)
        found = linprog(
            np.eye(n + 1)[n],
            A_ub=-np.c_[members, np.ones(len(members))],
            b_ub=-gains,
            A_eq=np.c_[self.settled, np.zeros(len(self.settled))],
            b_eq=self.settled @ self.split,
            bounds=[(0, None)] * n + [(None, None)],
            method="highs-ds",
            options={
                "presolve": False,
                "primal_feasibility_tolerance": TOLERANCE,
                "dual_feasibility_tolerance": TOLERANCE,
            },
        )
        if not found.success:
            raise ArithmeticError(found.message)
        return np.where(found.x[:n] > 1e-14, found.x[:n], 0.0), found.x[n], -found.ineqlin.marginals


def _worst(gains: Floats, split: Floats, level: float) -> Ints:
    """Varied coalitions whose excess is above `level`, the largest among them."""
    excess = subset_sums(-split)
    excess += gains
    runs = excess.reshape(min(NEWCOMERS, len(excess)), -1)
    masks = runs.argmax(axis=1) + runs.shape[1] * np.arange(len(runs))
    return masks[excess[masks] > level]
