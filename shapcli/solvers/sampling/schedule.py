"""How a budget is divided among the components. Arrays follow the random order of the visits."""

from dataclasses import dataclass

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.solvers.exact import enumeration_costs

#: Below this many pairs per player, a regression is noisier than the same budget of orders.
MIN_PAIRS_PER_PLAYER = 2
#: Solving a design is cubic in its pairs, which only a large budget repays.
MAX_PAIRS = (1024, 2048)
#: Second visits measure the noise. These are their least number and their share of the first visits.
MIN_SECOND_VISITS = 12
SECOND_VISIT_SHARE = 0.08


def visits_within(costs: Floats, budget: float, drawn: bool = False) -> Ints:
    """How often to visit each component. A larger budget never lowers a count, so sampling can resume."""
    total, position = len(costs), np.arange(len(costs))
    costs = np.maximum(costs, 1)
    passes, left = divmod(budget, costs.sum())
    # Early second visits come in late in the first pass, when the noise within components starts to matter.
    early = 0 if drawn else min(total, max(MIN_SECOND_VISITS * 2 // 3, int(SECOND_VISIT_SHARE * total)))
    if budget >= costs.sum() + costs[:early].sum():
        return int(passes) + (np.cumsum(costs) <= left)
    due = np.r_[position, np.maximum(total * np.sqrt((position[:early] + 1) / max(early, 1)), position[:early])]
    sequence = np.r_[position, position[:early]][np.argsort(due, kind="stable")]
    return np.bincount(sequence[np.cumsum(costs[sequence]) <= budget])


@dataclass(frozen=True)
class Sweep:
    """Visits to every component, each by enumeration or by regressions."""

    enumerated: Bools
    places: Ints
    pairs: Ints
    visits: Ints


def plan_sweep(counts: Ints, budget: float) -> Sweep | None:
    """For components with `counts` active players. None if the budget is too small for regressions."""
    places, full = _padded(counts), enumeration_costs(counts)
    enumerated = counts <= 3
    while True:  # enumerate whatever costs no more than its share, and pass on the savings
        left = budget - full[enumerated].sum()
        cheap = ~enumerated & (full * places[~enumerated].sum() <= 1.5 * left * places)
        cheap &= np.cumsum(full * cheap) <= left * (1 if full[~enumerated].sum() <= left else 0.5)
        if not cheap.any():
            break
        enumerated |= cheap
    sampled = places[~enumerated]
    visits, pairs = np.ones(len(counts), int), np.zeros(len(counts), int)
    if left < 0:
        return None
    if len(sampled):
        repeats = 1 + max(MIN_SECOND_VISITS / len(sampled), SECOND_VISIT_SHARE)
        most_pairs = np.clip(1.5 * np.sqrt(left), *MAX_PAIRS)
        density = _ladder(min(left / (2 * sampled.sum() * repeats), most_pairs / sampled.max()))
        if density < MIN_PAIRS_PER_PLAYER:
            return None
        pairs[~enumerated] = np.minimum(density * sampled, np.exp2(np.minimum(sampled, 30) - 1) - 1)
        visits[~enumerated] = visits_within(2.0 * pairs[~enumerated], left)
    return Sweep(enumerated, np.where(enumerated, counts, places), pairs, visits)


def _padded(counts: Ints) -> Ints:
    """Wide components are padded with null players to one of a few widths, since each needs a design."""
    widest = int(counts.max())
    step = max(1, widest // 12)
    return widest - (widest - counts) // step * step


def _ladder(value: float) -> float:
    """Round down to a rung, so that rows with nearly the same budget share their designs."""
    return float(2 ** (np.floor(8 * np.log2(max(value, 1e-9))) / 8))
