"""Room for the terms and the sparse spectrum of one row's game, and the residuals that follow from them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.tree.forest import Forest, Solution
from shapcli.solvers.tree.layout import Index, Spectrum, Terms
from shapcli.solvers.tree.machine_code import KERNELS

#: What exact residuals may cost for one row: distinct terms or sets of players, and additions to coefficients.
MAX_SETS = 1 << 20
MAX_ADDITIONS = 1 << 23
MAX_PLAYERS = 2048


class Interactions(NamedTuple):
    """What `Residuals.of` takes, with the kept players on the last axis."""

    rms: Floats
    gradient: Floats
    partner: Ints


def new_terms(forest: Forest, shares: int) -> Terms:
    count = len(forest.players)
    return _terms(count, min(3 ** min(count, 32), MAX_SETS // shares), MAX_ADDITIONS // shares)


def no_terms(forest: Forest) -> Terms:
    return _terms(len(forest.players), 0, -1)


def new_spectrum(forest: Forest) -> Spectrum:
    capacity = min(2 ** min(len(forest.players), 32), MAX_SETS)
    return Spectrum(_index(capacity), np.zeros(capacity + 1), *np.zeros((2, capacity + 1), np.int32))


def expand(forest: Forest, terms: Terms, weight: float) -> Spectrum | None:
    if terms.allowance[0] < 0:
        return None
    known = terms.numbers.keys[0] + 1
    spectrum, subsets = new_spectrum(forest), 1 << int(np.diff(terms.starts[:known]).max(initial=0))
    space = np.zeros(subsets, np.int32), np.zeros(subsets)
    KERNELS.run("spectrum:of_terms", terms._replace(weights=weight * terms.weights[:known]), spectrum, space)
    return spectrum


def summarise(forest: Forest, output: int, parts: list[Spectrum | None]) -> tuple[Solution, Interactions] | None:
    """From the sum of some spectra, by the formulas of `core.spectrum`; None if one is missing or incomplete."""
    whole = [part for part in parts if part and not _is_full(part)]
    if len(whole) < len(parts):
        return None
    total, *others = whole
    for part in others:
        KERNELS.run("spectrum:merge", part, total, np.zeros(len(part.coefficients), np.int32))
    if _is_full(total):
        return None
    count, coefficients = len(forest.players), total.coefficients[: total.numbers.keys[0] + 1]
    unit = np.abs(coefficients[1:]).max(initial=0) or 1.0  # squares of extreme values would leave a float's range
    empty, alone, odd, shared = sums = np.zeros(1), np.zeros(count), np.zeros(count), np.zeros((count, count))
    scaled = total._replace(coefficients=coefficients / unit)
    KERNELS.run("spectrum:summarise", scaled, count, np.zeros(count, np.int64), sums)
    shared += shared.T
    # Players that lie above a split together tie as its partners, and rounding must not pick among them.
    partner = (shared >= (1 - 1e-9) * shared.max(axis=1, keepdims=True)).argmax(axis=1)
    rms, gradient, values = 2 * unit * np.sqrt(shared.sum(axis=1)), 2 * unit * np.sqrt(alone), 2 * unit * odd
    base = forest.constant(output) + coefficients[0] + unit * empty[0]
    return Solution(values[:, None], base), Interactions(rms, gradient, partner)


@cache
def member_keys(count: int) -> Ints:
    """By claim. They are random, and the chance that two of a million sets share a key is below 1e-7.

    Where the index has a cell for every set, a player's presence is a bit of its own, and no two sets collide.
    """
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, 2 * count + 1, np.int64)
    if count < MAX_SETS.bit_length():
        keys[:-1:2] = 1 << np.arange(count)
    return keys


def _terms(players: int, capacity: int, allowance: int) -> Terms:
    weights, starts = np.zeros(capacity + 1), np.zeros(capacity + 1, np.int64)
    claims = np.zeros(capacity * min(players, MAX_ADDITIONS.bit_length()) + 1, np.int16)
    return Terms(_index(capacity), member_keys(players), weights, starts, claims, np.array([allowance]))


def _index(capacity: int) -> Index:
    cells = 1 << (2 * capacity).bit_length()
    return Index(cells - 1, np.zeros(cells, np.int32), capacity, np.zeros(capacity + 1, np.int64))


def _is_full(spectrum: Spectrum) -> bool:
    return spectrum.numbers.keys[0] == spectrum.numbers.capacity
