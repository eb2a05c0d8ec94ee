"""Carries a sample of components over to all of them."""

from shapcli.core.arrays import Floats, Ints
from shapcli.core.game import Game


def extrapolate(game: Game, visited: Ints, means: Floats) -> tuple[Floats, Floats]:
    """The mean over all components, and each visited component's misfit."""
    centre = means.mean(axis=0)
    return centre, means - centre
