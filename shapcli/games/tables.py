"""Properties of a game, from its values by bitmask. Differences within `slack` count as none."""

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.spectrum import coalition_sizes, count_players, memberships


def subset_sums(amounts: Floats | Ints) -> np.ndarray:
    """By bitmask: the total amount of each coalition's members."""
    sums = np.zeros(1 << len(amounts), amounts.dtype)
    for player, amount in enumerate(amounts):
        np.add(sums[: 1 << player], amount, out=sums[1 << player : 2 << player])
    return sums


def marginals(table: Floats, player: int) -> Floats:
    """v(S + player) - v(S), by the bitmask of S among the other players."""
    halves = table.reshape(-1, 2, 1 << player)
    return (halves[:, 1] - halves[:, 0]).ravel()


def is_convex(gains: Floats, slack: float) -> bool:
    """Whether no player's marginal contribution ever falls when another joins."""
    n = count_players(gains)
    for player in reversed(range(n - 1)):
        own = marginals(gains, player)
        if any(marginals(own, other).min() < -slack for other in range(player, n - 1)):
            return False
    return True


def has_plain_loss(gains: Floats, slack: float) -> bool:
    """Whether a merger that is quick to try loses: of a coalition with all the others, or with one of them."""
    if (gains + gains[::-1]).max() > gains[-1] + slack:
        return True
    return any(marginals(gains, player).min() < gains[1 << player] - slack for player in range(count_players(gains)))


def is_superadditive(gains: Floats, slack: float) -> bool:
    """Tries all 3^n pairs of disjoint coalitions, those of the first few players side by side."""
    n = count_players(gains)
    few = min(n, 8)
    rows, (one, other) = gains.reshape(-1, 1 << few), _disjoint_pairs(few)
    apart, other_apart, together = rows.take(one, axis=1), rows.take(other, axis=1), rows.take(one | other, axis=1)
    pairs = zip(*_disjoint_pairs(n - few), strict=True)
    return all((together[a | b] - apart[a] - other_apart[b]).min() >= -slack for a, b in pairs if a <= b)


def _disjoint_pairs(n_players: int) -> tuple[Ints, Ints]:
    one = other = np.zeros(1, int)
    for bit in 1 << np.arange(n_players):
        one, other = np.concatenate([one, one | bit, one]), np.concatenate([other, other, other | bit])
    return one, other


def null_players(table: Floats, shapley: Floats, slack: float) -> Bools:
    null = np.abs(shapley) <= slack
    for player in np.flatnonzero(null).tolist():
        null[player] = np.abs(marginals(table, player)).max() <= slack
    return null


def kinds(table: Floats, shapley: Floats, slack: float) -> Ints:
    """For each player, the first that can take its place in every coalition."""

    def interchangeable(first: int, second: int) -> bool:
        both = table.reshape(-1, 2, 1 << (second - first - 1), 2, 1 << first)
        return (
            abs(shapley[first] - shapley[second]) <= slack
            and np.abs(both[:, 0, :, 1] - both[:, 1, :, 0]).max() <= slack
        )

    found: list[int] = []
    for player in range(len(shapley)):
        found.append(next((first for first in sorted(set(found)) if interchangeable(first, player)), player))
    return np.array(found)


def unhappiest(gains: Floats, payoff: Floats, slack: float) -> Bools:
    """Of the coalitions with the largest excess, the smallest."""
    excess = gains - subset_sums(payoff)
    sizes = np.where(excess >= excess.max() - slack / 2, coalition_sizes(len(payoff)), np.uint8(255))
    return memberships(np.array([sizes.argmin()]), len(payoff))[:, 0]
