"""Samples coalitions separately for each component, in rounds, until the budget or tolerance is met."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, ratio, spans
from shapcli.core.attribution import Attribution
from shapcli.core.errors import InputError
from shapcli.core.game import Game
from shapcli.solvers.designs import Design, Enumeration, PairedOrder, enumeration, full_regression
from shapcli.solvers.exact import active_counts, rounding
from shapcli.solvers.play import Lineup, play
from shapcli.solvers.sampling.adjustment import Extrapolator
from shapcli.solvers.sampling.regression import paired_regression
from shapcli.solvers.sampling.schedule import Sweep, plan_sweep, visits_within
from shapcli.solvers.sampling.tally import Estimate, Tally

#: What one visit to a component plays. Least squares on the fewest coalitions that it can do with is
#: the paired order, so `kernel` starts there and moves to larger regressions as the budget allows.
VISIT_DESIGNS: dict[str, Callable[[int], Design]] = {
    "kernel": PairedOrder,
    "permutation": PairedOrder,
    "exact": enumeration,
    "low-order": full_regression,
}
MIN_VISITS = 5
#: The tolerance is first tested after this many visits, so that a lucky few cannot end the sampling.
FIRST_ROUND_VISITS = 200
TALLY_CELLS = 1 << 23


@dataclass(frozen=True)
class Sampling:
    method: str
    budget: int
    tolerance: float | None
    seed: int

    def shortfall(self, subject: str = "it") -> str:
        """The warning for when `subject` did not meet the tolerance."""
        return (
            f"Sampling stopped at its budget of {self.budget:,} before {subject} met the tolerance of "
            f"{self.tolerance:g}; raise --budget for smaller errors."
        )

    def check(self, n_players: int) -> None:
        least = MIN_VISITS * max(1, VISIT_DESIGNS[self.method](n_players).size)
        if self.budget < least:
            raise InputError(
                f"A budget of {self.budget:,} is too small to sample {n_players:,} players by {self.method}.",
                f"Give --budget {least} or more.",
            )


def solve_sampled(
    game: Game, sampling: Sampling, row_numbers: Ints | None = None, wanted: Bools | None = None
) -> Attribution:
    """`row_numbers` seed the rows' draws. Only the `wanted` (rows, outputs) must meet the tolerance."""
    sampling.check(game.n_players)
    shape = (game.n_rows, game.n_outputs, game.n_players)
    numbers = np.arange(game.n_rows) if row_numbers is None else row_numbers
    wanted = np.ones(shape[:2], bool) if wanted is None else wanted
    values, errors, unsettled = np.zeros(shape), np.zeros(shape), 0
    spent, extrapolate = np.zeros(game.n_rows, int), Extrapolator(game, np.flatnonzero(wanted.any(axis=0)))
    held = min(game.n_components * game.n_players, sampling.budget) * game.n_outputs
    for part in spans(game.n_rows, TALLY_CELLS // held if game.shares_work else 1):
        rows: Ints = np.arange(game.n_rows)[part]
        seed = [sampling.seed] if game.shares_work else [sampling.seed, int(numbers[part.start])]
        sampler = _Sampler(game, rows, sampling, np.random.default_rng(seed), extrapolate)
        for estimate in sampler.rounds():
            rows = sampler.rows
            values[rows], errors[rows], spent[rows] = estimate.mean, np.sqrt(estimate.variance), sampler.spent
            if sampling.tolerance is not None:
                limit = sampling.tolerance * np.abs(values[rows]).max(axis=2) + 8 * sampler.rounding[rows]
                sampler.keep(((errors[rows].max(axis=2) > limit) & wanted[rows]).any(axis=1))
        unsettled += len(sampler.rows) if sampling.tolerance is not None else 0
    return Attribution(values, game.empty_values.mean(axis=0), errors, unsettled=unsettled, spent=spent)


class _Sampler:
    """Samples for rows that share their draws."""

    def __init__(
        self, game: Game, rows: Ints, sampling: Sampling, rng: np.random.Generator, extrapolate: Extrapolator
    ) -> None:
        self.game, self.rows, self.sampling, self.rng = game, rows, sampling, rng
        self.extrapolate, self.rounding, self.spent = extrapolate, rounding(game), 0
        self.order = rng.permutation(game.n_components)
        self.active = game.active(int(rows[0]))
        counts = active_counts(game, int(rows[0])) if self.active is None else self.active.sum(axis=1)
        self.counts = counts[self.order]
        sizes = np.array([VISIT_DESIGNS[sampling.method](d).size for d in range(game.n_players + 1)], float)
        self.costs = sizes[self.counts]
        self.tally = self._new_tally()
        self.sweeps: list[tuple[float, Estimate]] = []

    def keep(self, rows: Bools) -> None:
        if not rows.all():
            self.rows = self.rows[rows]
            self.tally.keep(rows)
            self.sweeps = [(w, Estimate(e.mean[rows], e.variance[rows])) for w, e in self.sweeps]

    def rounds(self) -> Iterator[Estimate]:
        """Ever better estimates. The rounds are fixed in advance, whatever the values turn out to be."""
        budget, spent, on_visits = self.sampling.budget, 0.0, 0.0
        visit = max(self.costs.mean(), 1)
        target = max(16 * visit, min(FIRST_ROUND_VISITS * visit, budget / 8))
        while len(self.rows) and spent < budget:
            target = budget if self.sampling.tolerance is None or 1.5 * target > budget else target
            regress = self.sampling.method == "kernel" and not self.game.drawn
            sweep = plan_sweep(self.counts, target - spent) if regress else None
            if sweep is None:
                on_visits += target - spent
                self._visit(on_visits)
            elif sweep.enumerated.all():
                yield self._sweep(sweep)
                return
            else:
                # A regression gets about twice as much out of its evaluations.
                self.sweeps.append((2 * (target - spent), self._sweep(sweep)))
            visits = [(on_visits, self._estimate(self.tally))] if on_visits else []
            yield _pool(visits + self.sweeps)
            spent, target = target, 2 * target

    def _visit(self, budget: float) -> None:
        visits = visits_within(self.costs, budget, self.game.drawn)
        self.tally.extend(len(visits))
        counts, design = self.counts[: len(visits)], VISIT_DESIGNS[self.sampling.method]
        due = visits - self.tally.visits
        self._play(self.tally, [(design(int(d)), due * (counts == d)) for d in np.unique(counts[due > 0])])

    def _sweep(self, sweep: Sweep) -> Estimate:
        tally = self._new_tally()
        tally.extend(len(sweep.visits))
        plays: list[tuple[Design, Ints]] = []
        for places, pairs in np.unique(np.c_[sweep.places, sweep.pairs], axis=0).tolist():
            design = paired_regression(places, pairs) if pairs else enumeration(places)
            plays.append((design, sweep.visits * ((sweep.places == places) & (sweep.pairs == pairs))))
        self._play(tally, plays)
        return self._estimate(tally)

    def _play(self, tally: Tally, plays: list[tuple[Design, Ints]]) -> None:
        """Play each design on each component as often as its array says."""
        position = np.empty_like(self.order)
        position[self.order] = np.arange(len(position))
        for outcome in play(self.game, (each for entry in plays for each in self._lineups(*entry))):
            lineup, design = outcome.lineup, outcome.lineup.design
            self.spent += len(lineup.components) * design.size
            values = design.attribute(outcome.gains, outcome.total)
            estimates, roughness = map(
                lineup.by_player, (values, design.roughness(outcome.gains, outcome.total, values))
            )
            if self.active is not None and not isinstance(design, PairedOrder):
                active = self.active[lineup.components][:, None]  # padding picks up noise
                estimates, roughness = estimates * active, roughness * active
            exact = isinstance(design, Enumeration)
            tally.add(position[lineup.components], estimates.swapaxes(0, 1), roughness.swapaxes(0, 1), exact)

    def _lineups(self, design: Design, visits: Ints) -> Iterator[Lineup]:
        n, ends = self.game.n_players, np.cumsum(visits)
        for part in spans(int(ends[-1]), (1 << 18) // n):
            components = self.order[np.searchsorted(ends, np.arange(part.start, part.stop), side="right")]
            if isinstance(design, Enumeration) and design.players == n:
                yield Lineup(design, self.rows[:, None], components, np.arange(n)[None])
                continue
            keys = self.rng.random((len(components), n))
            if self.active is not None:
                keys += ~self.active[components]
            places = np.empty((len(components), n), int)
            np.put_along_axis(places, np.argsort(keys, axis=1), np.arange(n), axis=1)
            yield Lineup(design, self.rows[:, None], components, np.minimum(places, design.players))

    def _new_tally(self) -> Tally:
        return Tally((len(self.rows), self.game.n_outputs, self.game.n_players))

    def _estimate(self, tally: Tally) -> Estimate:
        game = self.game
        mean, misfits = self.extrapolate(self.order[: len(tally.visits)], tally.means())
        # The total is known, so its error goes back to the players in proportion to their variance.
        spread = (misfits**2).mean(axis=0)
        anyone = np.ones(game.n_players) if self.active is None else self.active.any(axis=0)
        blame = np.where(spread.any(axis=2, keepdims=True), spread, anyone)
        blame = ratio(blame, blame.sum(axis=2, keepdims=True))
        total = game.full_values[self.rows] - game.empty_values.mean(axis=0)
        mean = mean + blame * (total - mean.sum(axis=2))[..., None]
        misfits = misfits - blame * misfits.sum(axis=3, keepdims=True)
        return Estimate(mean, tally.estimate(None if game.drawn else game.n_components, misfits))


def _pool(parts: list[tuple[float, Estimate]]) -> Estimate:
    """Independent estimates, combined with weights that do not depend on their values."""
    total = sum(weight for weight, _ in parts)
    mean: Floats = np.sum([weight / total * part.mean for weight, part in parts], axis=0)
    variance: Floats = np.sum([(weight / total) ** 2 * part.variance for weight, part in parts], axis=0)
    return Estimate(mean, variance)
