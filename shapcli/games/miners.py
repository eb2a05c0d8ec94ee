"""Miners: it takes two to carry out a nugget."""

from shapcli.core.arrays import Floats
from shapcli.core.errors import InputError
from shapcli.core.game import MAX_EXACT_PLAYERS
from shapcli.core.spectrum import coalition_sizes


def miners(n: int) -> Floats:
    """v(S) = floor(|S| / 2)."""
    if not 1 <= n <= MAX_EXACT_PLAYERS:
        raise InputError(f"--n is {n}.", f"Give 1 to {MAX_EXACT_PLAYERS} miners.")
    return (coalition_sizes(n) // 2).astype(float)
