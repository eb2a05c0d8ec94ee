"""Draws the absent columns of a row from the mixture, given the present ones. Compiled by Numba.

A draw is a fixed bundle of random numbers that serves every coalition, so that neighbouring coalitions get
similar points: the cluster wins a race on its log-probability plus a fixed head start, the scores are moved
as in the Gaussian game, and each state is read off at a fixed quantile.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.values.density.normal_scores import CELLS, REACH

OWN_ROW = -1
NO_COLUMN = -1
#: Two neighbours of one coalition differ in this many columns. Farther off, a fresh start sheds rounding errors.
MAX_LEAVING = 2


class Clusters(NamedTuple):
    """The mixture, with the clusters on the last axis, where the loops run fastest."""

    log_weights: Floats  # (k,)
    log_shares: Floats  # (states, k)
    cumulative: Floats  # (k, states): within each column
    means: Floats  # (d, k)
    covariances: Floats  # (d, d, k)
    roots: Floats  # (d, d, k): their Cholesky factors


class Layout(NamedTuple):
    starts: Ints  # (columns + 1,) where each column's states begin
    axis: Ints  # (columns,) the position of its score, or -1
    state_rows: Ints  # (states,) a reference row that holds each, or -1 where the score decides
    cell_rows: Ints  # (d, CELLS) a reference row for each score


class Draws(NamedTuple):
    head_starts: Floats  # (draws, k)
    quantiles: Floats  # (draws, columns)
    noise: Floats  # (draws, d)


class Conditioned(NamedTuple):
    """Every cluster of every row, given some columns. Scores come and go by the sweep operator (Goodnight 1979)."""

    known: Bools  # (columns,)
    swept: Bools  # (d,) the scores among them
    odds: Floats  # (r, k)
    #: (r, d, k) each. For a swept score these hold minus its entry of the precision matrix times the row's distance.
    means: Floats
    points: Floats
    covariances: Floats  # (d, d, k): the lower triangle


_kernel = njit(cache=True, fastmath={"contract", "reassoc"}, error_model="numpy")


@_kernel
def draw_sources(
    clusters: Clusters,
    layout: Layout,
    draws: Draws,
    components: Ints,
    members: Bools,
    reversible: bool,
    states: Ints,
    scores: Floats,
) -> Ints:
    """(r, c, m, columns): the reference row whose cell each point takes, or OWN_ROW.

    members (c or 1, m, columns); states (r, columns); scores (r, d), with NaN in the same places in every row.
    If `reversible`, a column can leave without a fresh start, for up to three times the cost of each that joins.
    """
    (r, width), (d, k), m = states.shape, clusters.means.shape, members.shape[1]
    sources = np.empty((r, len(components), m, width), np.int32)
    known = np.empty(width, np.bool_)
    swept = np.empty(d, np.bool_)
    given = Conditioned(known, swept, np.empty((r, k)), np.empty((r, d, k)), np.empty((r, d, k)), np.empty((d, d, k)))
    start = np.empty((d, k))
    odds = np.empty((r, k))
    has_swept = True
    for slot, draw in enumerate(components):
        coalitions = members[slot if len(members) > 1 else 0]
        _copy(start, clusters.means)
        for i in range(d):
            for j in range(i + 1):
                for cluster in range(k):
                    start[i, cluster] += clusters.roots[i, j, cluster] * draws.noise[draw, j]
        for step in range(m):
            present = coalitions[step]
            leaving = 0
            for column in range(width):
                leaving += known[column] and not present[column]
            if step == 0 or leaving > (MAX_LEAVING if reversible else 0):
                _forget(given, clusters, start, draws.head_starts[draw], has_swept)
                has_swept = False
            # A change that the next coalition takes back is not worth a sweep: only the winning cluster needs it.
            passing = NO_COLUMN
            for column in range(width):
                if present[column] == known[column]:
                    continue
                if passing == NO_COLUMN and (step == m - 1 or coalitions[step + 1, column] == known[column]):
                    passing = column
                    continue
                _weigh(given.odds, given, column, clusters, layout, states, scores)
                known[column] = present[column]
                axis = _scored_axis(layout, column, scores)
                if axis >= 0:
                    _sweep(given, axis, scores, reversible)
                    has_swept = True
            _copy(odds, given.odds)
            if passing != NO_COLUMN:
                _weigh(odds, given, passing, clusters, layout, states, scores)
            _pick(sources[:, slot, step], given, passing, odds, clusters, layout, draws.quantiles[draw], scores)
    return sources


@njit(inline="always")
def _scored_axis(layout: Layout, column: int, scores: Floats) -> int:
    """-1 if these rows have no score in the column."""
    axis: int = layout.axis[column]
    if axis >= 0 and np.isnan(scores[0, axis]):
        axis = -1
    return axis


@_kernel
def _forget(given: Conditioned, clusters: Clusters, start: Floats, head_starts: Floats, has_swept: bool) -> None:
    given.known.fill(False)
    given.swept.fill(False)
    if has_swept:  # nothing else changes the covariances, of which only the lower triangle is kept
        for i in range(len(given.covariances)):
            _copy(given.covariances[i, : i + 1], clusters.covariances[i, : i + 1])
    for row in range(len(given.odds)):
        _copy(given.means[row], clusters.means)
        _copy(given.points[row], start)
        for cluster in range(len(head_starts)):
            given.odds[row, cluster] = clusters.log_weights[cluster] + head_starts[cluster]


@_kernel
def _weigh(
    odds: Floats, given: Conditioned, column: int, clusters: Clusters, layout: Layout, states: Ints, scores: Floats
) -> None:
    """Add the evidence of a column to the odds, or take it away if the column is known."""
    r, k = odds.shape
    sign = -1.0 if given.known[column] else 1.0
    for row in range(r):
        if states[row, column] >= 0:
            state = layout.starts[column] + states[row, column]
            for cluster in range(k):
                odds[row, cluster] += sign * clusters.log_shares[state, cluster]
    axis = _scored_axis(layout, column, scores)
    if axis >= 0:
        precision = np.empty(k)
        level = np.empty(k)
        for cluster in range(k):
            precision[cluster] = 1 / given.covariances[axis, axis, cluster]
            level[cluster] = np.log(sign * precision[cluster])
        for row in range(r):
            goal = 0.0 if given.swept[axis] else scores[row, axis]
            for cluster in range(k):
                miss = goal - given.means[row, axis, cluster]
                odds[row, cluster] += 0.5 * (level[cluster] - miss * miss * precision[cluster])


@_kernel
def _sweep(given: Conditioned, axis: int, scores: Floats, reversible: bool) -> None:
    """Condition on one more score, or on one fewer. Unless `reversible`, the swept scores are not kept up."""
    covariances = given.covariances
    r, d, k = given.means.shape
    leaves = given.swept[axis]
    given.swept[axis] = not leaves
    others = np.empty(d, np.uint64)
    links = np.empty((d, k))
    count = 0
    for i in range(d):
        if i != axis and (reversible or not given.swept[i]):
            others[count] = i
            for cluster in range(k):
                links[count, cluster] = covariances[max(i, axis), min(i, axis), cluster]
            count += 1
    precision = np.empty(k)
    for cluster in range(k):
        precision[cluster] = 1 / covariances[axis, axis, cluster]
    gain = np.empty(k)
    for centres in (given.means, given.points):
        for row in range(r):
            score = scores[row, axis]
            for cluster in range(k):
                gain[cluster] = ((0.0 if leaves else score) - centres[row, axis, cluster]) * precision[cluster]
                centres[row, axis, cluster] = score + gain[cluster] if leaves else -gain[cluster]
            for at in range(count):
                i = others[at]
                for cluster in range(k):
                    centres[row, i, cluster] += links[at, cluster] * gain[cluster]
    for at in range(count):
        i = others[at]
        for cluster in range(k):
            gain[cluster] = links[at, cluster] * precision[cluster]
        for before in range(at + 1):
            j = others[before]
            for cluster in range(k):
                covariances[i, j, cluster] -= gain[cluster] * links[before, cluster]
        high = np.maximum(np.int64(i), axis)
        low = np.minimum(np.int64(i), axis)
        for cluster in range(k):
            covariances[high, low, cluster] = -gain[cluster] if leaves else gain[cluster]
    for cluster in range(k):
        covariances[axis, axis, cluster] = -precision[cluster]


@_kernel
def _pick(
    sources: Ints,
    given: Conditioned,
    passing: int,
    odds: Floats,
    clusters: Clusters,
    layout: Layout,
    quantiles: Floats,
    scores: Floats,
) -> None:
    """Fill (r, columns) sources from each row's winning cluster, with the `passing` column's membership changed."""
    moved = -1 if passing == NO_COLUMN else _scored_axis(layout, passing, scores)
    for row in range(len(odds)):
        winner = 0
        for cluster in range(odds.shape[1]):
            winner = cluster if odds[row, cluster] > odds[row, winner] else winner
        gain = 0.0
        if moved >= 0:
            goal = 0.0 if given.swept[moved] else scores[row, moved]
            gain = (goal - given.points[row, moved, winner]) / given.covariances[moved, moved, winner]
        for column in range(len(quantiles)):
            source = OWN_ROW
            if given.known[column] == (column == passing):
                state, last = layout.starts[column], layout.starts[column + 1] - 1
                while state < last and clusters.cumulative[winner, state] < quantiles[column]:
                    state += 1
                source = layout.state_rows[state]
                if source < 0:
                    axis = layout.axis[column]
                    point = given.points[row, axis, winner]
                    if axis == moved:
                        point = scores[row, axis] + gain
                    elif moved >= 0:
                        point += given.covariances[max(axis, moved), min(axis, moved), winner] * gain
                    cell = (point + REACH) * (CELLS / (2 * REACH))
                    source = layout.cell_rows[axis, int(min(max(cell, 0.0), CELLS - 1.0))]
            sources[row, column] = source


@_kernel
def _copy(target: Floats, source: Floats) -> None:
    """Slice assignment is slower, both to run and to compile."""
    flat, values = target.reshape(-1), source.reshape(-1)
    for at in range(len(flat)):
        flat[at] = values[at]


@njit(cache=True)
def gather(sources: Ints, origin: Ints, reference: Floats, own: Floats) -> Floats:
    """(points, encoded columns), from (r, points per row, columns) sources and encoded rows."""
    r, each, _ = sources.shape
    points = np.empty((r * each, len(origin)))
    for row in range(r):
        for at in range(each):
            for encoded, column in enumerate(origin):
                source = sources[row, at, column]
                points[row * each + at, encoded] = own[row, encoded] if source < 0 else reference[source, encoded]
    return points
