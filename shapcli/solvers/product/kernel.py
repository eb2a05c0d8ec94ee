"""The integrals of `solver`, for eight reference rows at a time. `solvers.tree.kernels` says what kernels may do."""

from typing import Any

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import load, shifted, spread, store, total
from shapcli.solvers.compiling.sizes import LANES
from shapcli.solvers.product.rules import Rules
from shapcli.solvers.product.solver import TINY, Factors, Space


@compiled
def integrate(
    n_terms: int,
    n_players: int,
    own: Factors,
    other: Factors,
    masses: Floats,
    rules: Rules,
    space: Space,
    values: Floats,
    largest_rule: Ints,
) -> None:
    """Fills `values`, (terms, players, rows), with those of each term against the reference rows in `other`."""
    for term in range(n_terms):
        for row in range(own.size):
            cell = term * n_players * own.size + row
            for player in range(n_players):
                store(space.sums, player * LANES, 0.0)
            for first in range(0, other.size, LANES):
                present = shifted(own.values, cell)
                absent = shifted(other.values, term * n_players * other.size + first)
                _lay_out(n_players, present, own.size, absent, other.size, space)
                rule = _smallest_rule(rules, space.moments)
                largest_rule[0] = max(largest_rule[0], rule)
                for at in range(rules.starts[rule], rules.starts[rule + 1]):
                    _add_points(n_players, rules.points[at], load(masses, first) * rules.weights[at], space)
            for player in range(n_players):
                values[cell + player * own.size] = total(load(space.sums, player * LANES))


@compiled
def _lay_out(
    n_players: int, present: Floats, present_step: int, absent: Floats, absent_step: int, space: Space
) -> None:
    drift = spread(0.0)
    scatter = spread(0.0)
    for player in range(n_players):
        a = spread(0.5 * present[player * present_step])
        b = load(absent, player * absent_step) * 0.5
        store(space.middles, player * LANES, a + b)
        store(space.slopes, player * LANES, a - b)
        ratio = (a - b) / (a + b + TINY)
        drift += ratio
        scatter += ratio * ratio
    store(space.moments, 0, drift)
    store(space.moments, LANES, scatter)


@compiled
def _smallest_rule(rules: Rules, moments: Floats) -> int:
    """The first that is enough for every lane."""
    rule = 0
    for lane in range(LANES):
        drift = abs(moments[lane])
        scatter = moments[LANES + lane]
        while rules.reach[rule] * (drift + scatter * rules.reach[rule] / 2) > rules.room[rule]:
            rule += 1
    return rule


@compiled
def _add_points(n_players: int, point: float, weight: Any, space: Space) -> None:
    """At `point` and at minus it. The product without a player is that before it times that after it: no division."""
    high = weight
    low = weight
    for player in range(n_players):
        at = player * LANES
        store(space.before, 2 * at, high)
        store(space.before, 2 * at + LANES, low)
        middle = load(space.middles, at)
        step = load(space.slopes, at) * point
        high = high * (middle + step)
        low = low * (middle - step)
    high = spread(1.0)
    low = spread(1.0)
    for player in range(n_players - 1, -1, -1):
        at = player * LANES
        others = load(space.before, 2 * at) * high + load(space.before, 2 * at + LANES) * low
        slope = load(space.slopes, at)
        store(space.sums, at, load(space.sums, at) + others * slope)
        middle = load(space.middles, at)
        high = high * (middle + slope * point)
        low = low * (middle - slope * point)
