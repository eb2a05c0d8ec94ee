"""Linear projection onto subsets of correlated columns.

The conditional mean of a Gaussian and a least-squares fit are both `cross[S]' gram[S,S]^+ x[S]`. With
the columns ordered so that S comes first, one Cholesky factor gives that for every prefix of the order.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, spans
from shapcli.core.gram import NEGLIGIBLE, Gram

FACTOR_CELLS = 1 << 20
#: From this width, inverting each triangle by itself beats NumPy's batched general inverse.
TRIANGULAR_WIDTH = 14
#: Fewer neighbours than this are not worth a star.
MIN_STAR = 8


@dataclass(frozen=True)
class Chains:
    """Runs of nested coalitions, with the whitening that serves each run."""

    slots: Ints  # (g,) the slot of each run
    steps: Ints  # (g, length) its coalitions' positions in that slot
    known: Bools  # (g, length, columns) which whitened coordinates each coalition reveals
    whiten: Floats  # (g, columns, columns): x @ whiten gives independent coordinates, in the run's order
    factor: Floats  # (g, columns, columns): factor @ coordinates gives x again


def _runs(coalitions: Bools) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Cover (slots, m, columns) coalitions with nested runs, in groups of bounded size.

    Gives each run's slot and steps, an order of the columns of which its coalitions are prefixes, and their sizes.
    """
    n_slots, m, width = coalitions.shape
    breaks = (coalitions[:, :-1] > coalitions[:, 1:]).any(axis=(0, 2))
    starts = np.flatnonzero(np.r_[True, breaks])
    lengths = np.diff(np.r_[starts, m])
    for length in np.unique(lengths):
        runs = starts[lengths == length, None] + np.arange(length)
        slots, steps = np.repeat(np.arange(n_slots), len(runs)), np.tile(runs, (n_slots, 1))
        for part in spans(len(slots), FACTOR_CELLS // width**2):
            members = coalitions[slots[part, None], steps[part]]
            order = np.argsort(-members.sum(axis=1, dtype=np.int32), axis=1, kind="stable")
            yield slots[part], steps[part], order, members.sum(axis=2, dtype=np.int32)


def invert_transposed(factors: Floats) -> Floats:
    """For a stack of lower triangles, which may be overwritten."""
    if factors.shape[1] < TRIANGULAR_WIDTH:
        return np.linalg.inv(factors).transpose(0, 2, 1)
    from scipy.linalg.lapack import dtrtri

    return np.array([dtrtri(factor.T, overwrite_c=True)[0] for factor in factors])


def chains(gram: Gram, coalitions: Bools) -> Iterator[Chains]:
    for slots, steps, order, sizes in _runs(coalitions):
        factor = gram.factor(order)
        back = np.arange(len(order))[:, None], np.argsort(order, axis=1)
        factor_by_column = factor[back]  # before inverting overwrites it
        known = np.arange(len(gram)) < sizes[..., None]
        yield Chains(slots, steps, known, invert_transposed(factor)[back], factor_by_column)


def explained(joint: Gram, coalitions: Bools) -> Floats:
    """(slots, m): `cross[S]' gram[S,S]^+ cross[S]`, where `joint` is the Gram matrix bordered by `cross`."""
    result = np.empty(coalitions.shape[:2])
    for slots, steps, order, sizes in _runs(coalitions):
        # The factor's last row holds what each column adds to those before it.
        bordered = np.c_[order[:, : sizes.max()], np.full(len(order), len(joint) - 1)]
        gains = np.c_[np.zeros(len(order)), joint.factor(bordered)[:, -1, :-1] ** 2]
        result[slots[:, None], steps] = np.take_along_axis(np.cumsum(gains, axis=1), sizes, axis=1)
    return result


def project(gram: Gram, cross: Floats | None, points: Floats, coalitions: Bools) -> Floats:
    """`cross[S]' gram[S,S]^+ point[S]` for each point and coalition.

    cross (columns, t); points (r, c or 1, columns); coalitions (c or 1, m, columns). Returns (r, c, m, t).
    With no `cross`, the columns themselves are predicted, and to more digits than their Gram matrix holds.
    """
    if gram.root is None:
        return _project(gram, cross, points, coalitions)
    outside = gram.outside(points, np.asarray(coalitions.any(axis=(0, 1))))
    result = _project(gram, cross, points - outside, coalitions)
    if np.abs(outside).max() > NEGLIGIBLE:
        result += _project(gram.ridged, cross, outside, coalitions)
    return result


def _project(gram: Gram, cross: Floats | None, points: Floats, coalitions: Bools) -> Floats:
    r, width = len(points), len(gram)
    t = width if cross is None else cross.shape[1]
    c, m = max(points.shape[1], len(coalitions)), coalitions.shape[1]
    if len(coalitions) < c:  # one set of coalitions serves every slot
        return _project(gram, cross, points.reshape(r * c, 1, width), coalitions).reshape(r, c, m, t)
    if c > 1 or not (stars := list(find_stars(coalitions[0]))):
        return _project_chains(gram, cross, points, coalitions)
    result = np.empty((r, 1, m, t))
    others = np.ones(m, bool)
    for steps, centre in stars:
        result[:, 0, steps] = _project_star(gram, cross, points[:, 0], centre, coalitions[0, steps])
        others[steps] = False
    if others.any():
        result[:, :, others] = _project_chains(gram, cross, points, coalitions[:, others])
    return result


def find_stars(coalitions: Bools) -> Iterator[tuple[slice, Bools]]:
    """Runs of (m, columns) coalitions that are each within one column of a centre, as sampled residuals ask for."""
    far = (coalitions[1:] != coalitions[:-1]).sum(axis=1) > 2
    edges = np.flatnonzero(np.r_[True, far, True])
    for at in np.flatnonzero(np.diff(edges) >= MIN_STAR):
        start, stop = edges[at : at + 2]
        # Two stars whose centres are close together make one run.
        while stop - start >= MIN_STAR:
            centre = coalitions[start : start + MIN_STAR].mean(axis=0) > 0.5
            is_near = (coalitions[start:stop] != centre).sum(axis=1) <= 1
            length = int(np.append(is_near, False).argmin())
            if length < MIN_STAR:
                break
            yield slice(start, start + length), centre
            start += length


def _project_star(gram: Gram, cross: Floats | None, points: Floats, centre: Bools, coalitions: Bools) -> Floats:
    """(r, m, t). One inverse serves them all, since a column joins or leaves by a rank-one update."""
    # Working in whitened coordinates keeps the digits that a singular matrix's inverse would lose.
    order = np.argsort(~centre, kind="stable")
    size = int(centre.sum())
    factor = gram.factor(order[None])[0]
    overlaps, left_open = np.hsplit(factor[np.argsort(order)], [size])
    whiten = invert_transposed(factor[None, :size, :size])[0]
    scores = points[:, centre] @ whiten
    loadings = overlaps.T if cross is None else whiten.T @ cross[centre]
    # A column that joins adds the direction that the centre leaves open; one that leaves takes its own away.
    score = points - scores @ overlaps.T
    loading = left_open @ left_open.T if cross is None else cross - overlaps @ loadings
    variance = (left_open**2).sum(axis=1)
    score[:, centre] = scores @ whiten.T
    loading[centre] = whiten @ loadings
    variance[centre] = -(whiten**2).sum(axis=1)
    changed = coalitions != centre
    column = changed.argmax(axis=1)
    moves = loading[column] * (changed.any(axis=1) / variance[column])[:, None]
    return (scores @ loadings)[:, None] + score[:, column, None] * moves


def _project_chains(gram: Gram, cross: Floats | None, points: Floats, coalitions: Bools) -> Floats:
    c, m, width = coalitions.shape
    r = len(points)
    t = width if cross is None else cross.shape[1]
    by_slot = np.broadcast_to(points, (r, c, width)).transpose(1, 0, 2)
    result = np.empty((c, m, r, t))
    for chain in chains(gram, coalitions):
        loadings = chain.factor.swapaxes(1, 2) if cross is None else chain.whiten.swapaxes(1, 2) @ cross
        g, length, _ = chain.known.shape
        sizes = chain.known.sum(axis=2)
        for rows in spans(r, FACTOR_CELLS // (g * width * min(length, t))):
            scores = by_slot[:, rows][chain.slots] @ chain.whiten  # (g, r, columns)
            if t < length:  # a running sum then serves the whole chain for less than a product per coalition
                sums = np.zeros((g, width + 1, scores.shape[1], t))
                np.cumsum(scores.transpose(0, 2, 1)[..., None] * loadings[:, :, None], axis=1, out=sums[:, 1:])
                moved = sums[np.arange(g)[:, None], sizes]
            else:
                moved = (scores[:, None] * chain.known[:, :, None]).reshape(g, -1, width) @ loadings
            result[chain.slots[:, None], chain.steps, rows] = moved.reshape(g, length, -1, t)
    return result.transpose(2, 0, 1, 3)
