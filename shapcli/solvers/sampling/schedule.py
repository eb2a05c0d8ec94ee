"""The choice of visits: which components to play, how often and by which design.

A component of rate r, with a permanent random number u, is due `floor(t r + u)` orders at intensity t. That is Poisson
sampling with probability `min(1, t r)`, and a higher intensity only adds visits, so sampling can resume. The intensity
is raised until the budget is spent (sequential Poisson sampling; Ohlsson 1998). A component that is due many orders
gets least squares or enumeration in their place, at the same cost.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.designs import Design, PairedOrder, enumeration, full_regression
from shapcli.solvers.exact import enumeration_costs
from shapcli.solvers.sampling.circle import Circle
from shapcli.solvers.sampling.regression import paired_regression

#: With fewer pairs a player, least squares is noisier than the same budget of orders.
MIN_PAIRS_PER_PLAYER = 3
#: Solving a design is cubic in its pairs, which only a large budget repays.
MAX_PAIRS = (768, 2048)
#: Repeat plays measure the noise of least squares. About this many are shared out among the components.
REPEATS = 12
#: Enumeration leaves no error, so it may cost this many times what a component is due.
ENUMERATION_PREMIUM = 1.5
#: The search for an intensity ends once it leaves no more than this share of the budget.
SLACK = 0.02
SEARCH_STEPS = 24

#: In place of a number of pairs, for the designs that have none.
ORDERS = 0
ENUMERATED = -1


@dataclass(frozen=True)
class Assignment:
    design: Design
    components: Ints
    plays: Ints


@dataclass(frozen=True)
class _Allotment:
    """What an intensity adds. The arrays follow `components`."""

    intensity: float
    components: Ints
    due: Floats
    pairs: Ints
    plays: Ints
    cost: float


def visit_costs(method: str, counts: Ints, interactions: bool = False) -> Floats:
    """The evaluations of one visit to components of `counts` players."""
    if method in ("exact", "low-order"):
        return enumeration_costs(counts)
    return (counts if interactions else 2) * np.maximum(counts - 1.0, 0)


class Schedule:
    def __init__(
        self,
        method: str,
        counts: Ints,
        importance: Floats,
        drawn: bool,
        rng: np.random.Generator,
        interactions: bool = False,
    ) -> None:
        """`counts` are the components' active players, and `importance` has a sum of 1.

        For `interactions`, a circle stands in place of each order, and no least squares is fitted.
        """
        self.method = method
        self.interactions = interactions
        self.counts = counts
        self.rates = importance
        self._widest = int(counts.max())
        self.spent = 0
        #: A draw stands for others like it, so a new draw is worth more than a closer look at this one.
        self._upgrades = method == "kernel" and not drawn
        self._costs = np.maximum(visit_costs(method, counts, interactions), 1)
        self._offsets = rng.random(len(counts))
        self._intensity = 0.0
        #: The orders that each has had, or their equal. Infinite once it is enumerated.
        self._had = np.zeros(len(counts))

    @property
    def visit_cost(self) -> float:
        return float(self.rates @ self._costs)

    @property
    def finished(self) -> bool:
        return bool(np.isinf(self._had).all())

    def inclusion(self, components: Ints) -> Floats:
        """The probability that each has been visited by now."""
        return np.minimum(self._intensity * self.rates[components], 1.0)

    def advance(self, budget: float) -> list[Assignment]:
        """The plays that bring the evaluations so far up to `budget`."""
        allotment = self._search(budget - self.spent)
        self._intensity = allotment.intensity
        self._had[allotment.components] += np.where(allotment.pairs == ENUMERATED, np.inf, allotment.due)
        assignments = list(self._assignments(allotment)) if len(allotment.components) else []
        self.spent += sum(each.design.size * int(each.plays.sum()) for each in assignments)
        return assignments

    def _search(self, budget: float) -> _Allotment:
        """By false position, since the cost is nearly proportional to the intensity."""
        left = np.flatnonzero(np.isfinite(self._had))
        counts = self.counts[left]
        if self.method != "permutation" or counts.max() <= 2:
            cost = float(enumeration_costs(counts).sum())
            if cost <= budget:
                ones = np.ones(len(left), int)
                return _Allotment(np.inf, left, 1.0 * ones, ENUMERATED * ones, ones, cost)
        aim = (1 - SLACK / 2) * budget
        low = _Allotment(self._intensity, left[:0], np.zeros(0), left[:0], left[:0], 0.0)
        high = None
        step = aim / float(self.rates[left] @ self._costs[left])
        for _ in range(SEARCH_STEPS):
            trial = self._allot(low.intensity + step, budget)
            if trial.cost > budget:
                high = trial
            else:
                low = trial
            if budget - low.cost <= max(SLACK * budget, self._costs[low.components].max(initial=0)):
                break
            if high is None:
                step = (low.intensity - self._intensity) * (aim / max(low.cost, aim / 4) - 1)
            else:
                step = (high.intensity - low.intensity) * np.clip((aim - low.cost) / (high.cost - low.cost), 0.1, 0.9)
        return low

    def _allot(self, intensity: float, budget: float) -> _Allotment:
        due = intensity * self.rates + self._offsets - self._had
        components = np.flatnonzero(due >= 1)
        due = np.floor(due[components])
        counts = self.counts[components]
        visit = self._costs[components]
        whole = enumeration_costs(counts)
        pairs = np.full(len(components), ORDERS)
        plays = due.astype(int)
        enumerated = whole <= (ENUMERATION_PREMIUM * due * visit if self._upgrades else visit)
        if self._upgrades and not self.interactions and due.max(initial=0) >= MIN_PAIRS_PER_PLAYER:
            least_plays = 1 + np.floor(REPEATS * self.rates[components] + self._offsets[components])
            places = self._padded(counts)
            most_pairs = np.clip(1.5 * np.sqrt(budget), *MAX_PAIRS)
            density = _rounded_down(np.minimum(due / least_plays, most_pairs / places))
            fitted = density >= MIN_PAIRS_PER_PLAYER
            pairs[fitted] = (density * (places - 1))[fitted]
            plays[fitted] = due[fitted] // density[fitted]
        pairs[enumerated] = ENUMERATED
        plays[enumerated] = 1
        cost = plays @ np.where(enumerated, whole, np.where(pairs == ORDERS, visit, 2 * pairs))
        return _Allotment(intensity, components, due, pairs, plays, float(cost))

    def _assignments(self, allotment: _Allotment) -> Iterator[Assignment]:
        counts = self.counts[allotment.components]
        places = np.where(allotment.pairs > 0, self._padded(counts), counts)
        keys = allotment.pairs * (places.max() + 1) + places
        for key in np.unique(keys):
            which = np.flatnonzero(keys == key)
            design = self._design(int(places[which[0]]), int(allotment.pairs[which[0]]))
            yield Assignment(design, allotment.components[which], allotment.plays[which])

    def _design(self, places: int, pairs: int) -> Design:
        if pairs == ENUMERATED:
            return full_regression(places) if self.method == "low-order" else enumeration(places)
        if self.interactions:
            return Circle(places)
        return PairedOrder(places) if pairs == ORDERS else paired_regression(places, pairs)

    def _padded(self, counts: Ints) -> Ints:
        """Each width needs its own designs, so wide components are padded with null players, by an eighth at most."""
        step = 1 << np.maximum(np.log2(np.maximum(counts, 1)).astype(int) - 3, 0)
        return np.clip(-(-counts // step) * step, 1, max(self._widest, 1))


def _rounded_down(values: Floats) -> Floats:
    """Rounded down to one of 1, 1.5, 2, 3, 4, 6, 8, 12 and so on, so that few designs serve."""
    half = np.exp2(np.floor(np.log2(np.maximum(values, 1))) - 1)
    return values // half * half
