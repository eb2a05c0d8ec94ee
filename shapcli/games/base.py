"""A cooperative game. Each question is answered from the table of values, unless a subclass knows a shorter way."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from shapcli.core import spectrum
from shapcli.core.arrays import Bools, Floats, Ints, spans
from shapcli.core.attribution import Residuals
from shapcli.core.errors import InputError
from shapcli.core.game import MAX_EXACT_PLAYERS, Batch, Game
from shapcli.games import tables
from shapcli.games.nucleolus import ExcessProgram

MAX_PLAYERS = 100_000
MAX_SUPERADDITIVE_PLAYERS = 18
#: Memberships in one batch of coalitions, and in all that sampling looks at by default.
BATCH_CELLS = 1 << 21
SAMPLED_CELLS = 10**9


class TooLarge(Exception):
    """The limit that a question is past, worded to follow 'Not computed'."""


class CooperativeGame(Game):
    """Stability is judged on gains: values less the base value, with the sign of costs turned."""

    title: str
    #: The values are costs, so less is better.
    cost = False

    def __init__(self, n_players: int) -> None:
        if not 1 <= n_players <= MAX_PLAYERS:
            raise InputError(f"The game has {n_players:,} players.", f"Give 1 to {MAX_PLAYERS:,}.")
        self.n_players, self.batch_size = n_players, BATCH_CELLS // n_players
        self.default_budget = min(self.default_budget, SAMPLED_CELLS // n_players)

    @abstractmethod
    def worth(self, members: Bools) -> Floats:
        """v(S), for coalitions that have the players on their last axis."""

    @abstractmethod
    def alone(self) -> Floats:
        """v({i}) - v(empty), by player."""

    def evaluate(self, batch: Batch) -> Floats:
        return np.broadcast_to(self.worth(batch.coalitions), batch.shape)[..., None]

    def tabulate(self) -> Floats:
        masks = np.arange(1 << self.n_players)
        parts = (spectrum.memberships(masks[part], self.n_players).T for part in spans(len(masks), self.batch_size))
        return np.concatenate([self.worth(members) for members in parts])

    def limit(self, players: int) -> None:
        if self.n_players > players:
            raise TooLarge(f"above {players} players")

    @cached_property
    def table(self) -> Floats:
        """v(S) by bitmask."""
        self.limit(MAX_EXACT_PLAYERS)
        return self.tabulate()

    @property
    def sign(self) -> float:
        return -1.0 if self.cost else 1.0

    @property
    def base_value(self) -> float:
        return float(self.empty_values[0, 0])

    @property
    def grand_value(self) -> float:
        return float(self.full_values[0, 0])

    @cached_property
    def magnitude(self) -> float:
        """The largest absolute value of any coalition."""
        return max(abs(self.grand_value), float(np.abs(self.alone()).max()))

    @property
    def slack(self) -> float:
        """Amounts that differ by no more than this differ by rounding."""
        return 4 * self.n_players * self.precision * self.magnitude

    @property
    def surplus(self) -> float:
        """What the players gain by all joining instead of each staying alone; exactly 0 if it is only rounding."""
        surplus = self.sign * (self.grand_value - self.base_value - float(self.alone().sum()))
        return surplus if abs(surplus) > self.slack else 0.0

    @cached_property
    def gains(self) -> Floats:
        return self.sign * (self.table - self.base_value) if self.cost or self.base_value else self.table

    @cached_property
    def coefficients(self) -> Floats:
        return spectrum.walsh_hadamard(self.table)

    @cached_property
    def shapley(self) -> Floats:
        return spectrum.shapley_values(self.coefficients)

    @cached_property
    def banzhaf(self) -> Floats:
        return 2 * self.coefficients[1 << np.arange(self.n_players)]

    def residuals(self) -> Residuals:
        return spectrum.residuals(self.coefficients, self.precision * self.magnitude)

    @cached_property
    def convex(self) -> bool:
        return tables.is_convex(self.gains, self.slack)

    def is_superadditive(self) -> bool:
        if self.convex:
            return True
        if tables.has_plain_loss(self.gains, self.slack):
            return False
        self.limit(MAX_SUPERADDITIVE_PLAYERS)
        return tables.is_superadditive(self.gains, self.slack)

    def null_players(self) -> Bools:
        return tables.null_players(self.table, self.shapley, self.slack)

    @cached_property
    def kinds(self) -> Ints:
        """A label for each player, which is the same for those that are interchangeable."""
        return tables.kinds(self.table, self.shapley, self.slack)

    def unhappiest(self, payoff: Floats) -> Bools:
        """The coalition whose own gain most exceeds what it gets of `payoff`, which is in gains too."""
        return tables.unhappiest(self.gains, payoff, self.slack)

    def excess(self, members: Bools, split: Floats) -> float:
        """What a coalition would gain by walking away from a split of the values or costs."""
        return self.sign * (float(self.worth(members)) - self.base_value - float(split[members].sum()))

    def is_core_empty(self) -> bool:
        if self.surplus < 0:
            return True
        split = self.shapley if self.surplus else self.alone()
        if self.excess(self.unhappiest(self.sign * split), split) <= self.slack:
            return False
        return not self.surplus or self._program.is_core_empty(self.slack)

    def nucleolus(self) -> Floats:
        """Only for a game with a surplus; one without has at most one imputation."""
        return self.sign * self._program.nucleolus()

    @cached_property
    def _program(self) -> ExcessProgram:
        return ExcessProgram(self.gains, self.kinds)
