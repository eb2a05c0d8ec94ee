"""Linear projection onto subsets of correlated columns.

The conditional mean of a Gaussian and a least-squares fit are both `cross[S]' gram[S,S]^+ x[S]`. With
the columns ordered so that S comes first, one Cholesky factor gives that for every prefix of the order.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, ratio, spans

#: Eigenvalues of a correlation matrix below this are rounding error.
SINGULAR = 1e-10
FACTOR_CELLS = 1 << 20
#: From this width, inverting each triangle by itself beats NumPy's batched general inverse.
TRIANGULAR_WIDTH = 14
#: Fewer neighbours than this are not worth a star.
MIN_STAR = 8


def correlation(covariance: Floats) -> tuple[Floats, Floats]:
    """The standard deviations, and a correlation matrix that can always be factored.

    A singular matrix gets a vanishing ridge, which is the pseudo-inverse in the limit and treats
    duplicated columns alike. A constant column is uncorrelated with the rest.
    """
    deviations = np.sqrt(np.diag(covariance))
    matrix = ratio(covariance, np.outer(deviations, deviations))
    np.fill_diagonal(matrix, 1.0)
    if len(matrix) and (lowest := np.linalg.eigvalsh(matrix)[0]) < SINGULAR:
        matrix += (SINGULAR - min(lowest, 0.0)) * np.eye(len(matrix))
    return deviations, matrix


@dataclass(frozen=True)
class Chains:
    """Runs of nested coalitions, with the whitening that serves each run."""

    slots: Ints  # (g,) the slot of each run
    steps: Ints  # (g, length) its coalitions' positions in that slot
    known: Bools  # (g, length, columns) which whitened coordinates each coalition reveals
    whiten: Floats  # (g, columns, columns): x @ whiten gives independent coordinates, in the run's order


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


def _factor(gram: Floats, order: Ints) -> Floats:
    return np.linalg.cholesky(gram.ravel().take(order[:, :, None] * len(gram) + order[:, None, :]))


def _invert_transposed(factors: Floats) -> Floats:
    if factors.shape[1] < TRIANGULAR_WIDTH:
        return np.linalg.inv(factors).transpose(0, 2, 1)
    from scipy.linalg.lapack import dtrtri

    return np.array([dtrtri(factor.T, overwrite_c=True)[0] for factor in factors])


def chains(gram: Floats, coalitions: Bools) -> Iterator[Chains]:
    for slots, steps, order, sizes in _runs(coalitions):
        factor = _factor(gram, order)
        whiten = np.empty_like(factor)
        whiten[np.arange(len(order))[:, None], order] = _invert_transposed(factor)
        yield Chains(slots, steps, np.arange(len(gram)) < sizes[..., None], whiten)


def explained(joint: Floats, coalitions: Bools) -> Floats:
    """(slots, m): `cross[S]' gram[S,S]^+ cross[S]`, where `joint` is the Gram matrix bordered by `cross`."""
    result = np.empty(coalitions.shape[:2])
    for slots, steps, order, sizes in _runs(coalitions):
        # The factor's last row holds what each column adds to those before it.
        bordered = np.c_[order[:, : sizes.max()], np.full(len(order), len(joint) - 1)]
        gains = np.c_[np.zeros(len(order)), _factor(joint, bordered)[:, -1, :-1] ** 2]
        result[slots[:, None], steps] = np.take_along_axis(np.cumsum(gains, axis=1), sizes, axis=1)
    return result


def project(gram: Floats, cross: Floats, points: Floats, coalitions: Bools) -> Floats:
    """`cross[S]' gram[S,S]^+ point[S]` for each point and coalition.

    gram (columns, columns); cross (columns, t); points (r, c or 1, columns); coalitions (c or 1, m, columns).
    Returns (r, c, m, t).
    """
    r, width, t = len(points), len(gram), cross.shape[1]
    c, m = max(points.shape[1], len(coalitions)), coalitions.shape[1]
    if len(coalitions) < c:  # one set of coalitions serves every slot
        return project(gram, cross, points.reshape(r * c, 1, width), coalitions).reshape(r, c, m, t)
    if c > 1 or not (stars := list(_stars(coalitions[0]))):
        return _project_chains(gram, cross, points, coalitions)
    result, others = np.empty((r, 1, m, t)), np.ones(m, bool)
    for steps, centre in stars:
        result[:, 0, steps], others[steps] = (
            _project_star(gram, cross, points[:, 0], centre, coalitions[0, steps]),
            False,
        )
    if others.any():
        result[:, :, others] = _project_chains(gram, cross, points, coalitions[:, others])
    return result


def _stars(coalitions: Bools) -> Iterator[tuple[slice, Bools]]:
    """Runs of (m, columns) coalitions that are each within one column of a centre, as sampled residuals ask for."""
    far = (coalitions[1:] != coalitions[:-1]).sum(axis=1) > 2
    edges = np.flatnonzero(np.r_[True, far, True])
    for at in np.flatnonzero(np.diff(edges) >= MIN_STAR):
        steps = slice(edges[at], edges[at + 1])
        centre = coalitions[steps].mean(axis=0) > 0.5
        if ((coalitions[steps] != centre).sum(axis=1) <= 1).all():
            yield steps, centre


def _project_star(gram: Floats, cross: Floats, points: Floats, centre: Bools, coalitions: Bools) -> Floats:
    """(r, m, t). One inverse serves them all, since a column joins or leaves by a rank-one update."""
    # Working in whitened coordinates keeps the digits that a singular matrix's inverse would lose.
    whiten = _invert_transposed(np.linalg.cholesky(gram[centre][:, centre])[None])[0]
    scores, loadings, overlaps = points[:, centre] @ whiten, whiten.T @ cross[centre], gram[:, centre] @ whiten
    # A column that joins adds the direction that the centre leaves open; one that leaves takes its own away.
    score, loading = points - scores @ overlaps.T, cross - overlaps @ loadings
    variance = np.diag(gram) - (overlaps**2).sum(axis=1)
    score[:, centre], loading[centre], variance[centre] = scores @ whiten.T, whiten @ loadings, -(whiten**2).sum(axis=1)
    changed = coalitions != centre
    column = changed.argmax(axis=1)
    moves = loading[column] * (changed.any(axis=1) / variance[column])[:, None]
    return (scores @ loadings)[:, None] + score[:, column, None] * moves


def _project_chains(gram: Floats, cross: Floats, points: Floats, coalitions: Bools) -> Floats:
    (c, m, width), r, t = coalitions.shape, len(points), cross.shape[1]
    by_slot = np.broadcast_to(points, (r, c, width)).transpose(1, 0, 2)
    result = np.empty((c, m, r, t))
    for chain in chains(gram, coalitions):
        loadings = chain.whiten.transpose(0, 2, 1) @ cross  # (g, columns, t)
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
