"""Residuals for games whose solver did not supply them."""

from shapcli.core.arrays import Ints
from shapcli.core.attribution import Residuals
from shapcli.core.game import Game
from shapcli.solvers.exact import MAX_SPECTRUM_PLAYERS, exact_cost, solve_exact


def find_residuals(game: Game, allowance: float, seed: int, row_numbers: Ints) -> Residuals | None:
    """(rows, outputs, players), for at most `allowance` evaluations a row."""
    if game.n_players <= MAX_SPECTRUM_PLAYERS and all(exact_cost(game, r) <= allowance for r in range(game.n_rows)):
        return solve_exact(game, residuals=True).residuals
    return None
