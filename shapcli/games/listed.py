"""A game that lists the value of each coalition."""

from functools import cached_property

import numpy as np

from shapcli.core.arrays import Bools, Floats
from shapcli.core.spectrum import count_players
from shapcli.games.base import CooperativeGame


class Listed(CooperativeGame):
    def __init__(self, table: Floats, title: str, cost: bool = False) -> None:
        super().__init__(count_players(table))
        self.table, self.title, self.cost = table, title, cost
        self.bits = 1 << np.arange(self.n_players)

    def worth(self, members: Bools) -> Floats:
        return self.table[members @ self.bits]

    def alone(self) -> Floats:
        return self.table[self.bits] - self.table[0]

    @cached_property
    def magnitude(self) -> float:
        return float(max(self.table.max(), -self.table.min()))
