"""Exact Shapley values by enumerating the players that are active in each component.

    phi_i = sum over S without i of |S|! (n - |S| - 1)! / n! * (v(S + i) - v(S))

(Shapley 1953, "A value for n-person games"). Values are linear in the game and 0 for a null player, so each component
is solved among its active players alone, and the results are averaged. `core.spectrum` does the sum.
"""

from collections.abc import Callable, Iterator

import numpy as np

from shapcli.core import spectrum
from shapcli.core.arrays import Floats, Ints, spans
from shapcli.core.attribution import Attribution, Residuals
from shapcli.core.game import Game
from shapcli.core.interactions import NO_PAIRS, Interactions, all_pairs, find_pairs
from shapcli.solvers.designs import Enumeration, enumeration
from shapcli.solvers.play import Outcome, Seating, places_in_order, play

#: The most values held at once, in tables or spectra.
TABLE_CELLS = 1 << 24
#: Exact residuals need the whole spectrum of the mean game.
MAX_SPECTRUM_PLAYERS = 22
#: Costs stop growing at this many players, so that their sums stay finite.
MAX_COSTED_PLAYERS = 512


def active_counts(game: Game, row: int) -> Ints:
    """(components,): how many players each component of this row has."""
    active = game.active(row)
    return np.full(game.n_components, game.n_players) if active is None else active.sum(axis=1)


def enumeration_costs(counts: Ints) -> Floats:
    return np.maximum(np.exp2(np.minimum(counts, MAX_COSTED_PLAYERS)) - 2, 0)


def exact_cost(game: Game, row: int) -> float:
    """The evaluations that `solve_exact` spends on this row."""
    return float(enumeration_costs(active_counts(game, row)).sum())


def solve_exact(
    game: Game,
    residuals: bool = False,
    design: Callable[[int], Enumeration] = enumeration,
    rows: Ints | None = None,
    interactions: bool = False,
) -> Attribution:
    """Residuals and interactions, if asked for, come from the same evaluations."""
    rows = np.arange(game.n_rows) if rows is None else rows
    n = game.n_players
    n_outputs = game.n_outputs
    residuals = residuals and n <= MAX_SPECTRUM_PLAYERS
    per_row = n_outputs * 2**n if residuals or game.shares_work else game.n_components * n
    values = np.zeros((game.n_rows, n_outputs, n))
    pairs = all_pairs(n) if interactions else NO_PAIRS
    indices = np.zeros((game.n_rows, len(pairs), n_outputs))
    found: list[Residuals] = []
    for part in spans(len(rows), TABLE_CELLS // per_row):
        block = rows[part]
        spectra = np.zeros((1 << n, len(block), n_outputs)) if residuals else None
        for played in play(game, _seatings(game, block, design)):
            outcome = _summed(_weighted(played, game))
            seating = outcome.seating
            estimates = seating.by_player(seating.design.attribute(outcome.gains, outcome.total))
            np.add.at(values, np.broadcast_to(seating.rows, estimates.shape[:2]), estimates)
            if interactions:
                _add_indices(indices, pairs, outcome)
            if spectra is not None:
                _add_spectra(spectra, np.searchsorted(block, seating.rows), outcome)
        if spectra is not None:
            found.append(spectrum.residuals(spectra / game.n_components, rounding(game)[block]))
    values = values[rows] / game.n_components
    indices = indices[rows].swapaxes(1, 2) / game.n_components
    return Attribution(
        values,
        game.base,
        residuals=Residuals.join(found) if found else None,
        interactions=Interactions.of(values, pairs, indices) if interactions else None,
    )


def rounding(game: Game) -> Floats:
    """(rows, outputs): the size of the rounding errors in the game's values."""
    size = np.maximum(np.abs(game.full_values), np.abs(game.empty_values).max(axis=0))
    return np.maximum(game.precision * size, np.finfo(float).tiny)


def _seatings(game: Game, rows: Ints, design: Callable[[int], Enumeration]) -> Iterator[Seating]:
    n = game.n_players
    components = np.arange(game.n_components)
    if game.shares_work or game.active(int(rows[0])) is None:
        yield Seating(design(n), rows[:, None], components, np.arange(n)[None])
        return
    active = np.concatenate([game.active(int(row)) for row in rows])
    counts = active.sum(axis=1)
    for count in map(int, np.unique(counts[counts > 0])):
        pairs = np.flatnonzero(counts == count)
        row, component = np.divmod(pairs, game.n_components)
        places = np.arange(n)[None] if count == n else places_in_order(active[pairs], count)
        yield Seating(design(count), rows[row][None], component, places)


def _weighted(outcome: Outcome, game: Game) -> Outcome:
    """Scaled so that the plain mean of the components is the game."""
    if game.weights is None:
        return outcome
    scale = game.n_components * game.weights[outcome.seating.components, None]
    return Outcome(outcome.seating, outcome.gains * scale[..., None], outcome.total * scale)


def _summed(outcome: Outcome) -> Outcome:
    """Components with the same players add up to one game, which is solved once."""
    seating = outcome.seating
    if len(seating.places) > 1:
        return outcome
    starts = np.unique(seating.rows[0], return_index=True)[1]
    merged = Seating(seating.design, seating.rows[:, starts], seating.components[starts], seating.places)
    gains = np.add.reduceat(outcome.gains, starts, axis=1)
    total = np.add.reduceat(outcome.total, starts, axis=1)
    return Outcome(merged, gains, total)


def _add_indices(indices: Floats, pairs: Ints, outcome: Outcome) -> None:
    """Add those of each component's active players to (rows, pairs, outputs). Places rise with the players."""
    seating = outcome.seating
    among_places = all_pairs(seating.design.players)
    found = seating.design.interact(outcome.gains, outcome.total)[..., among_places[:, 0], among_places[:, 1]]
    numbers = find_pairs(np.argsort(seating.places, axis=1, kind="stable")[:, among_places], pairs)
    np.add.at(indices, (seating.rows[..., None], numbers[None]), found.swapaxes(2, 3))


def _add_spectra(spectra: Floats, rows: Ints, outcome: Outcome) -> None:
    """Add each component's spectrum, which covers its active players only, to that of its row."""
    places = outcome.seating.places
    size = outcome.seating.design.players
    coefficients = enumeration(size).spectrum(outcome.gains, outcome.total)  # (2^size, r, c, outputs)
    masks = np.zeros((1, len(places)), int)
    for player in np.argsort(places, axis=1, kind="stable")[:, :size].T:
        masks = np.concatenate([masks, masks | (1 << player)])
    _, n_rows, n_outputs = spectra.shape
    cells = ((masks[:, None] * n_rows + rows) * n_outputs)[..., None] + np.arange(n_outputs)
    np.add.at(spectra.reshape(-1), np.broadcast_to(cells, coefficients.shape).ravel(), coefficients.ravel())
