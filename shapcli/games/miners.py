"""Miners: it takes two to carry out a nugget. v(S) = floor(|S| / 2)."""

from functools import cached_property

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.attribution import Residuals
from shapcli.games.base import CooperativeGame
from shapcli.games.closed_forms import running_totals, smallest


class Miners(CooperativeGame):
    title = "Miners"

    def worth(self, members: Bools) -> Floats:
        return members.sum(axis=-1) // 2 * 1.0

    def alone(self) -> Floats:
        return np.zeros(self.n_players)

    @cached_property
    def shapley(self) -> Floats:
        return np.full(self.n_players, self.grand_value / self.n_players)

    @cached_property
    def banzhaf(self) -> Floats:
        return np.full(self.n_players, 0.5 * (self.n_players > 1))

    def residuals(self) -> Residuals:
        # v = |S| / 2 - 1/4 + (-1)^|S| / 4, so the only interaction is that of all the players.
        n = self.n_players
        return Residuals.of(np.full(n, np.sqrt(1 - 1 / n) / 2), np.sqrt(self.banzhaf), 1 * (np.arange(n) == 0), 0.0)

    @cached_property
    def convex(self) -> bool:
        return self.n_players <= 2

    def is_superadditive(self) -> bool:
        return True

    def null_players(self) -> Bools:
        return self.banzhaf == 0

    @cached_property
    def kinds(self) -> Ints:
        return np.zeros(self.n_players, int)

    def unhappiest(self, payoff: Floats) -> Bools:
        return smallest(payoff, int(np.argmax(np.arange(self.n_players + 1) // 2 - running_totals(payoff))))

    def is_core_empty(self) -> bool:
        return self.n_players > 1 and self.n_players % 2 == 1
