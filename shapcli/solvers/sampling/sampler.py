"""Samples coalitions separately for each component, in rounds, until the budget or tolerance is met."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, ratio, spans
from shapcli.core.attribution import Attribution
from shapcli.core.errors import InputError
from shapcli.core.game import Control, Game
from shapcli.core.interactions import NO_PAIRS, Interactions, all_pairs
from shapcli.core.reasons import Reasons
from shapcli.solvers.designs import Enumeration
from shapcli.solvers.exact import rounding
from shapcli.solvers.play import Outcome, Seating, play
from shapcli.solvers.sampling.errors import Estimate
from shapcli.solvers.sampling.estimator import Estimator
from shapcli.solvers.sampling.importance import importance
from shapcli.solvers.sampling.schedule import Assignment, Schedule, visit_costs
from shapcli.solvers.sampling.tally import Replicates, Tally

#: With fewer visits than this, no honest standard error can be given.
MIN_VISITS = 24
#: The tolerance is first tested after this many visits, so that a lucky few cannot end the sampling.
FIRST_ROUND_VISITS = 200
#: From one round to the next the evaluations grow by a power of two, up to this.
MOST_GROWTH = 8
#: Uncertain reasons are pursued to this part of the tolerance. Features that are still tied then are as good as equal.
REASONS_PRECISION = 1 / 4
#: A round keeps two replicates of each component at most, and its share of this many more.
REPLICATES = 2048
#: Keeps the draws apart from those of `default_rng(seed)`, by which the user's data may have been made or split.
STREAM = 0x5A3B1E
HELD_CELLS = 1 << 23
SEATING_CELLS = 1 << 18
#: Sampled interactions take time in proportion to the cube of the players, and one row's replicates are held at once.
MAX_PAIRED_PLAYERS = 400
MAX_PAIR_CELLS = 1 << 25


@dataclass(frozen=True)
class Sampling:
    method: str
    budget: int
    tolerance: float | None
    seed: int
    #: A row whose reasons are certain stops as soon as the tolerance allows. The others go on.
    reasons: Reasons | None = None
    interactions: bool = False

    def shortfall(self, subject: str = "it") -> str:
        """The warning for when `subject` did not meet the tolerance."""
        return (
            f"Sampling stopped at its budget of {self.budget:,} before {subject} met the tolerance of "
            f"{self.tolerance:g}; raise --budget for smaller errors."
        )

    def check(self, n_players: int) -> None:
        if self.interactions and n_players > MAX_PAIRED_PLAYERS:
            raise InputError(
                f"Sampling --interactions stops at {MAX_PAIRED_PLAYERS} players; there are {n_players:,}.",
                "Leave out --interactions, or merge a model's features with --group.",
            )
        least = least_budget(self.method, n_players, self.interactions)
        subject = "the interactions of " if self.interactions else ""
        if self.budget < least:
            raise InputError(
                f"A budget of {self.budget:,} is too small to sample {subject}{n_players:,} players by {self.method}.",
                f"Give --budget {least} or more.",
            )


def least_budget(method: str, n_players: int, interactions: bool = False) -> int:
    return MIN_VISITS * max(1, int(visit_costs(method, np.array(n_players), interactions)))


def solve_sampled(
    game: Game,
    sampling: Sampling,
    row_numbers: Ints | None = None,
    wanted: Bools | None = None,
    rows: Ints | None = None,
) -> Attribution:
    """`row_numbers` seed the draws. Outputs that are not `wanted`, and rows not among `rows`, may be left at 0."""
    sampling.check(game.n_players)
    chosen = np.arange(game.n_rows) if rows is None else rows
    numbers = np.arange(game.n_rows) if row_numbers is None else row_numbers
    wanted = np.ones((game.n_rows, game.n_outputs), bool) if wanted is None else wanted
    values = np.zeros((game.n_rows, game.n_outputs, game.n_players))
    errors = np.zeros(values.shape)
    spent = np.zeros(game.n_rows, int)
    unsettled = np.zeros(game.n_rows, bool)
    estimator = Estimator(game)
    least = rounding(game)
    pairs = all_pairs(game.n_players) if sampling.interactions else NO_PAIRS
    no_halves = np.zeros((game.n_rows, game.n_outputs, len(pairs)))
    interactions = Interactions.of(values, pairs, no_halves).on(pairs, True) if sampling.interactions else None
    # A control's interactions are not known.
    control = None if interactions else game.control()
    known = np.zeros(values.shape)
    if control and len(chosen):
        known[chosen] = control.shapley_values(chosen)
    held = min((2 * game.n_components + REPLICATES) * (game.n_players + len(pairs)), sampling.budget) * game.n_outputs
    for part in spans(len(chosen), HELD_CELLS // held if game.shares_work else 1):
        together = chosen[part]
        outputs = np.flatnonzero(wanted[together].any(axis=0))
        seed = [sampling.seed, STREAM, 0 if game.shares_work else int(numbers[together[0]])]
        sampler = _Sampler(game, control, together, outputs, sampling, pairs, np.random.default_rng(seed))
        budget = _first_round(sampling, sampler.schedule.visit_cost)
        while True:
            entries = np.ix_(sampler.rows, outputs)
            tally = sampler.advance(budget)
            estimate = estimator(tally, sampler.rows, outputs, sampler.active, known[entries] if control else None)
            values[entries] = estimate.values
            errors[entries] = estimate.errors
            spent[sampler.rows] = sampler.schedule.spent
            largest = estimate.errors.max(axis=2)
            if interactions:
                found = interactions[entries] = estimator.interactions(
                    tally, sampler.rows, outputs, sampler.active, pairs, estimate
                )
                assert found.half_errors is not None
                largest = np.maximum(largest, found.half_errors.max(axis=2, initial=0))
            excess = (_excess(estimate.values, largest, sampling, least[entries]) * wanted[entries]).max(axis=1)
            unsettled[sampler.rows] = excess > 1
            if sampling.reasons:
                in_doubt = (_uncertain(estimate, sampling.reasons) & wanted[entries]).any(axis=1)
                excess[in_doubt] = excess[in_doubt] / REASONS_PRECISION if sampling.tolerance else 2
            sampler.keep(excess > 1)
            if not len(sampler.rows) or budget == sampling.budget or sampler.schedule.finished:
                break
            budget = _capped(budget * (2 if game.shares_work else _growth(excess[0], sampling)), sampling)
    return Attribution(
        values, game.base, errors, unsettled=int(unsettled.sum()), spent=spent, interactions=interactions
    )


def _first_round(sampling: Sampling, visit_cost: float) -> float:
    if sampling.tolerance is None and sampling.reasons is None:
        return sampling.budget
    return _capped(max(MIN_VISITS * visit_cost, min(FIRST_ROUND_VISITS * visit_cost, sampling.budget / 2)), sampling)


def _growth(excess: float, sampling: Sampling) -> float:
    """Passes over the rounds that could not meet the tolerance even at twice the efficiency."""
    if sampling.reasons:  # any round could make them certain
        return 2
    return float(np.clip(np.exp2(np.floor(2 * np.log2(excess) - 1)), 2, MOST_GROWTH))


def _capped(budget: float, sampling: Sampling) -> float:
    """A round that would leave little for another takes it all."""
    return budget if 1.5 * budget <= sampling.budget else sampling.budget


def _excess(values: Floats, largest_error: Floats, sampling: Sampling, rounding: Floats) -> Floats:
    """(rows, outputs): the largest standard error, as a multiple of what the tolerance allows."""
    if sampling.tolerance is None:
        return np.zeros(rounding.shape)
    return ratio(largest_error, sampling.tolerance * np.abs(values).max(axis=2) + 8 * rounding)


def _uncertain(estimate: Estimate, reasons: Reasons) -> Bools:
    """(rows, outputs)."""
    *entries, n_players = estimate.values.shape
    found = reasons.find(estimate.values.reshape(-1, n_players), estimate.errors.reshape(-1, n_players))
    return np.reshape(~found["certain"].all(axis=1), entries)


class _Sampler:
    """Samples for one row, or for rows that share their visits. Those visits then depend on none of the rows."""

    def __init__(
        self,
        game: Game,
        control: Control | None,
        rows: Ints,
        outputs: Ints,
        sampling: Sampling,
        pairs: Ints,
        rng: np.random.Generator,
    ) -> None:
        self.game = game
        self.control = control
        self.rows = rows
        self.outputs = outputs
        self.rng = rng
        self.pairs = pairs
        #: A replicate has the players' attributions, and then the pairs' indices.
        self.width = game.n_players + len(pairs)
        self.active = game.active(int(rows[0]))
        self.replicates: list[Replicates] = []
        counts = np.full(game.n_components, game.n_players) if self.active is None else self.active.sum(axis=1)
        rates = importance(game, game.departures if game.shares_work else _changes(game, rows[0])[:, outputs])
        self.schedule = Schedule(sampling.method, counts, rates, game.drawn, rng, sampling.interactions)
        replicates = min(2 * game.n_components + REPLICATES, sampling.budget / self.schedule.visit_cost)
        if replicates * len(pairs) * len(outputs) > MAX_PAIR_CELLS:
            raise InputError(
                f"Sampling the --interactions of {game.n_players} players at this budget would take too much memory.",
                "Give a smaller --budget, or merge a model's features with --group.",
            )

    def keep(self, rows: Bools) -> None:
        if not rows.all():
            self.rows = self.rows[rows]
            self.replicates = [part.of_rows(rows) for part in self.replicates]

    def advance(self, budget: float) -> Tally:
        """Plays until `budget` evaluations are spent in all."""
        replicates = Replicates.join([*self.replicates, *self._play(self.schedule.advance(budget))])
        self.replicates = [replicates]
        return Tally(replicates, self.game.component_weights, self.schedule.inclusion)

    def _play(self, assignments: list[Assignment]) -> Iterator[Replicates]:
        outputs = self.outputs if self.control is None else np.r_[self.outputs, self.game.n_outputs + self.outputs]
        outcomes = play(self.game, (seating for each in assignments for seating in self._seatings(each)), self.control)
        return (self._collect(assignment, outcomes, outputs) for assignment in assignments)

    def _collect(self, assignment: Assignment, outcomes: Iterator[Outcome], outputs: Ints) -> Replicates:
        """Takes the assignment's outcomes. Many plays of a component become a few means, which bounds the memory."""
        design = assignment.design
        most = 2 + (REPLICATES * self.schedule.rates[assignment.components]).astype(int)
        owner, sizes = _even_runs(assignment.plays, np.minimum(assignment.plays, most))
        ends = np.cumsum(sizes)
        sums = np.zeros((len(owner), len(self.rows), len(outputs), self.width))
        noise = None
        done = 0
        while done < ends[-1]:
            outcome = next(outcomes)
            gains = outcome.gains[:, :, outputs]
            total = outcome.total[:, :, outputs]
            by_place = design.attribute(gains, total)
            figures = outcome.seating.by_player(by_place)
            if len(self.pairs):
                indices = outcome.seating.by_pair(design.interact(gains, total), self.pairs)
                figures = np.concatenate([figures, indices], axis=3)
            _add_runs(sums, ends, done, figures)
            # With a control, the noise that counts is that of a difference whose coefficient is not yet known.
            if self.control is None and (own := design.noise(gains, total, by_place)) is not None:
                noise = np.zeros(sums.shape) if noise is None else noise
                _add_runs(noise, ends, done, outcome.seating.by_player(own))
            done += len(outcome.seating.components)
        counts = sizes[:, None, None, None]
        noise = None if noise is None else noise / counts**2
        return Replicates(assignment.components[owner], sizes * design.worth, sums / counts, noise)

    def _seatings(self, assignment: Assignment) -> Iterator[Seating]:
        """The players take their places at random."""
        design = assignment.design
        ends = np.cumsum(assignment.plays)
        for part in spans(int(ends[-1]), SEATING_CELLS // self.width):
            components = assignment.components[np.searchsorted(ends, np.arange(part.start, part.stop), side="right")]
            if isinstance(design, Enumeration) and design.players == self.game.n_players:
                yield Seating(design, self.rows[:, None], components, np.arange(design.players)[None])
                continue
            yield Seating(design, self.rows[:, None], components, self._places(components, design.players))

    def _places(self, components: Ints, width: int) -> Ints:
        """(components, players). A component with fewer players than `width` leaves some places empty."""
        shuffles = self.rng.permuted(np.broadcast_to(np.arange(width), (len(components), width)), axis=1)
        if self.active is None:
            return shuffles
        places = np.full((len(components), self.game.n_players), width)
        places[self.active[components]] = shuffles[np.arange(width) < self.schedule.counts[components, None]]
        return places


def _changes(game: Game, row: int) -> Floats:
    """(components, outputs): v(everyone) - v(empty)."""
    rows = np.array([[row]])
    return (game.full_values[rows] - game.starts(rows, np.arange(game.n_components)))[0]


def _even_runs(totals: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """Cuts each of `totals` into its number of `runs`. For each run: which total it is of, and its length."""
    owner = np.repeat(np.arange(len(runs)), runs)
    turn = np.arange(len(owner)) - (np.cumsum(runs) - runs)[owner]
    return owner, (totals[owner] + turn) // runs[owner]


def _add_runs(sums: Floats, ends: Ints, start: int, values: Floats) -> None:
    """Adds `values`, (rows, plays from `start` on, ...), to the sums of the runs of plays that end at `ends`."""
    values = values.swapaxes(0, 1)
    first, last = np.searchsorted(ends, [start, start + len(values) - 1], side="right")
    if last - first + 1 < len(values):
        values = np.add.reduceat(values, np.r_[0, ends[first:last] - start])
    sums[first : last + 1] += values
