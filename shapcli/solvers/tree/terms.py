"""Room for the terms of one row's game, and the residuals that follow from them."""

from functools import cache

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.tree.forest import Forest
from shapcli.solvers.tree.layout import Index, Terms
from shapcli.solvers.tree.machine_code import KERNELS

#: What exact residuals may cost for one row: distinct terms or sets, additions to coefficients, and visits to leaves.
MAX_SETS = 1 << 20
MAX_ADDITIONS = 1 << 24
MAX_VISITS = 1 << 26
MAX_PLAYERS = 2048


def new_terms(forest: Forest) -> Terms:
    count = len(forest.players)
    capacity = min(3 ** min(count, 16), MAX_SETS)
    weights, starts = np.zeros(capacity + 1), np.zeros(capacity + 1, np.int64)
    claims = np.zeros(capacity * min(count, MAX_ADDITIONS.bit_length()) + 1, np.int16)
    return Terms(_index(capacity), _member_keys(count), weights, starts, claims, np.array([MAX_ADDITIONS, MAX_VISITS]))


def no_terms(forest: Forest) -> Terms:
    empty = np.zeros(1), np.zeros(1, np.int64), np.zeros(1, np.int16)
    return Terms(_index(0), _member_keys(len(forest.players)), *empty, np.array([-1, -1]))


def energies(forest: Forest, parts: list[Terms], unit: float) -> tuple[Floats, Floats] | None:
    """By player and by pair, as in `core.spectrum.residuals`, for the parts' sum over `unit`; None if too dear."""
    if any(terms.allowance.min() < 0 for terms in parts):
        return None
    count = len(forest.players)
    index = _index(min(2 ** min(count, 32), MAX_SETS))
    spectrum = np.zeros(index.capacity + 1), *np.zeros((2, index.capacity + 1), np.int32)
    for terms in parts:
        subsets = 1 << int(np.diff(terms.starts[: terms.numbers.keys[0] + 1]).max(initial=0))
        space = np.zeros(subsets, np.int64), np.zeros(subsets, np.int32), np.zeros(subsets)
        KERNELS.run("spectrum:expand", terms._replace(weights=terms.weights / unit), index, spectrum, space)
    if index.keys[0] == MAX_SETS:
        return None
    whole, shared = np.zeros(count), np.zeros((count, count))
    KERNELS.run("spectrum:energies", index, spectrum, count, np.zeros(count, np.int64), whole, shared)
    return whole, shared + shared.T


def _index(capacity: int) -> Index:
    cells = 1 << (2 * capacity).bit_length()
    return Index(cells - 1, np.zeros(cells, np.int32), capacity, np.zeros(capacity + 1, np.int64))


@cache
def _member_keys(count: int) -> Ints:
    """Random 64-bit keys: the chance that two of a million sets share one is below 1e-7."""
    return np.random.default_rng(0).integers(-(2**63), 2**63, 2 * count + 1, np.int64)
