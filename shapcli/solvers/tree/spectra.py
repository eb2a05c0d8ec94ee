"""Exact residuals, from the sparse Walsh-Hadamard spectrum of one row's game.

With c(T) the coefficient of a set of players T, and sums over the sets that hold player i:

    phi_i = 2 sum of c(T) / |T|, where |T| is odd
    gradient_i^2 = 4 sum of c(T)^2
    residual_i^2 = 4 sum of c(T)^2 (|T| - 1) / |T|

A leaf couples only the players on its path, so few sets have a coefficient. The residual is that of Stern and
Tettenhorst (2019) and Kumar et al. (2021); `core.spectrum` finds it from a whole table.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.tree.arguments import Index, Spectrum, SpectrumSums, Terms
from shapcli.solvers.tree.forest import Forest, Solution
from shapcli.solvers.tree.kernels import run_kernel

#: What exact residuals may cost for one row: distinct terms or sets of players, and additions to coefficients.
MAX_SETS = 1 << 20
MAX_ADDITIONS = 1 << 23
#: The sums by pair of players are a dense square.
MAX_PLAYERS = 2048
#: Players that lie above a split together tie as its partners, and rounding must not pick among them.
TIE = 1e-9


class Interactions(NamedTuple):
    """What `Residuals.of` takes, with the kept players on the last axis."""

    rms: Floats
    gradient: Floats
    partner: Ints


def new_terms(forest: Forest, parts: int) -> Terms:
    """For one of several parts of the trees. In a term, each player is present, absent or free."""
    players = len(forest.players)
    return _terms(players, capacity=min(3**players, MAX_SETS // parts), allowance=MAX_ADDITIONS // parts)


def no_terms(forest: Forest) -> Terms:
    return _no_terms(len(forest.players))


def new_spectrum(forest: Forest) -> Spectrum:
    capacity = min(2 ** len(forest.players), MAX_SETS)
    return Spectrum(
        numbers=new_index(capacity),
        coefficients=np.zeros(capacity + 1),
        smaller=np.zeros(capacity + 1, np.int32),
        added=np.zeros(capacity + 1, np.int32),
    )


def expand(forest: Forest, terms: Terms, weight: float) -> Spectrum | None:
    """The spectrum of `weight` times the terms, unless they were given up."""
    if terms.allowance[0] < 0:
        return None
    used = _count(terms.numbers) + 1
    most_claims = int(np.diff(terms.starts[:used]).max(initial=0))
    by_subset = np.zeros(1 << most_claims, np.int32), np.zeros(1 << most_claims)
    spectrum = new_spectrum(forest)
    run_kernel("spectrum:of_terms", terms._replace(weights=weight * terms.weights[:used]), spectrum, by_subset)
    return spectrum


def summarise(forest: Forest, output: int, parts: list[Spectrum | None]) -> tuple[Solution, Interactions] | None:
    """From the sum of some spectra; None if one is missing or incomplete."""
    if (total := _merged(parts)) is None:
        return None
    players = len(forest.players)
    coefficients = total.coefficients[: _count(total.numbers) + 1]
    unit = np.abs(coefficients[1:]).max(initial=0) or 1.0  # squares of extreme values would leave a float's range
    scaled = total._replace(coefficients=coefficients / unit)
    sums = SpectrumSums(np.zeros(1), np.zeros(players), np.zeros(players), np.zeros((players, players)))
    run_kernel("spectrum:summarise", scaled, players, np.zeros(players, np.int64), sums)

    shared = sums.shared + sums.shared.T
    interactions = Interactions(
        rms=2 * unit * np.sqrt(shared.sum(axis=1)),
        gradient=2 * unit * np.sqrt(sums.alone),
        partner=(shared >= (1 - TIE) * shared.max(axis=1, keepdims=True)).argmax(axis=1),
    )
    values = 2 * unit * sums.odd
    base = forest.constant(output) + coefficients[0] + unit * sums.empty[0]
    return Solution(values[:, None], base), interactions


def _merged(parts: list[Spectrum | None]) -> Spectrum | None:
    whole = [part for part in parts if part and not _is_full(part)]
    if len(whole) < len(parts):
        return None
    total, *others = whole
    for part in others:
        run_kernel("spectrum:merge", part, total, np.zeros(len(part.coefficients), np.int32))
    return None if _is_full(total) else total


@cache
def member_keys(count: int) -> Ints:
    """By claim. They are random, and the chance that two of a million sets share a key is below 1e-7.

    Where the index has a cell for every set, a player's presence is a bit of its own, and no two sets collide.
    """
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, 2 * count + 1, np.int64)
    if count < MAX_SETS.bit_length():
        keys[:-1:2] = 1 << np.arange(count)
    return keys


@cache
def _no_terms(players: int) -> Terms:
    """No kernel writes to them, so they can be shared."""
    return _terms(players, capacity=0, allowance=-1)


def _terms(players: int, capacity: int, allowance: int) -> Terms:
    most_claims = min(players, MAX_ADDITIONS.bit_length())  # a term with k claims takes 2^k additions
    return Terms(
        numbers=new_index(capacity),
        member_keys=member_keys(players),
        weights=np.zeros(capacity + 1),
        starts=np.zeros(capacity + 1, np.int64),
        claims=np.zeros(capacity * most_claims + 1, np.int16),
        allowance=np.array([allowance]),
    )


def new_index(capacity: int) -> Index:
    cells = 1 << (2 * capacity).bit_length()  # under half full, so that a search ends soon
    return Index(cells - 1, np.zeros(cells, np.int32), capacity, np.zeros(capacity + 1, np.int64))


def _count(index: Index) -> int:
    return int(index.keys[0])


def _is_full(spectrum: Spectrum) -> bool:
    return _count(spectrum.numbers) == spectrum.numbers.capacity
