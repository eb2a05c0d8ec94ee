"""Interventional values of a sum of products.

One term and one reference row z make a product game: player j's factor is a_j = k_j(x_j) if it is present, and
b_j = k_j(z_j) if not. With g_j(u) = (a_j + b_j) / 2 + u (a_j - b_j) / 2, Owen's (1972) multilinear extension gives

    phi_i = (a_i - b_i) * mean over u in [-1, 1] of prod_{j != i} g_j(u)
    I_ik  = (a_i - b_i) (a_k - b_k) * mean over u of prod_{j != i, k} g_j(u)

where I is the Shapley interaction index. `rules` says how many points the means take.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Floats, spans
from shapcli.core.products import Products
from shapcli.solvers.compiling.machine_code import KERNELS, scratch
from shapcli.solvers.compiling.sizes import LANES
from shapcli.solvers.product.rules import rules_for

#: Added to a divisor. Where both of a player's factors underflow, 0 / 0 becomes 0, as the whole term is.
TINY = float(np.finfo(float).tiny)
#: Reference rows that are taken at once.
REFERENCE_SPAN = 512


class Factors(NamedTuple):
    size: int  # rows
    values: Floats  # (terms, players, rows)


class Space(NamedTuple):
    """The kernel's workspace. It has a lane for each reference row."""

    middles: Floats  # by player: (a + b) / 2
    slopes: Floats  # by player: (a - b) / 2
    before: Floats  # by player, at u and at -u: the product over earlier players
    sums: Floats  # by player
    moments: Floats  # with r = slope / middle: the sum of r, and of r^2


class Piece(NamedTuple):
    """Some terms against some reference rows."""

    coefficients: Floats  # (terms, outputs)
    present: Floats  # (terms, players, rows)
    absent: Floats  # (terms, players, reference rows)
    masses: Floats  # (reference rows,)


class ProductGames:
    """Rows are (columns, rows), and the players are `products.players`."""

    def __init__(self, products: Products, reference: Floats, weights: Floats | None = None) -> None:
        size = reference.shape[1]
        masses = np.full(size, 1 / size) if weights is None else weights / weights.sum()
        # Rows of no weight fill the last vector.
        self.reference = np.pad(reference, [(0, 0), (0, -size % LANES)], "edge")
        self.masses = np.pad(masses, (0, -size % LANES))
        self.products = products
        self.n_players = len(products.players)
        self.n_outputs = products.coefficients.shape[1]
        self.rules = rules_for(self.n_players)

    @cached_property
    def base(self) -> Floats:
        """(outputs,)."""
        parts = spans(len(self.masses), REFERENCE_SPAN)
        return np.sum([self.masses[part] @ self.products(self.reference[:, part]) for part in parts], axis=0)

    def values(self, rows: Floats) -> Floats:
        """(rows, outputs, players)."""
        values = np.zeros((self.n_outputs, self.n_players, rows.shape[1]))
        for piece in self._pieces(rows):
            by_term, _ = self._integrate(piece)
            values += np.tensordot(piece.coefficients, by_term, (0, 0))
        return values.transpose(2, 0, 1)

    def interactions(self, rows: Floats) -> Floats:
        """(rows, outputs, players, players): the index of each pair, and 0 on the diagonal."""
        indices = np.zeros((rows.shape[1], self.n_outputs, self.n_players, self.n_players))
        for piece in self._pieces(rows):
            _, rule = self._integrate(piece)
            chosen = slice(*self.rules.starts[rule : rule + 2])
            points = np.r_[self.rules.points[chosen], -self.rules.points[chosen]]
            weights = np.tile(self.rules.weights[chosen], 2) / 2
            for row, own in enumerate(indices):
                own += np.tensordot(piece.coefficients, _pair_means(piece, row, points, weights), (0, 0))
        return indices * ~np.eye(self.n_players, dtype=bool)

    def worths(self, row: Floats, output: int) -> Floats:
        """(2^players,): one row's game, by bitmask.

        A coalition's worth is an inner product of its lower players' products with its upper players'.
        """
        half = self.n_players // 2
        table = np.zeros((1 << (self.n_players - half), 1 << half))
        for piece in self._pieces(row):
            weights = np.outer(piece.coefficients[:, output], piece.masses)
            lower = _by_coalition(piece.present[:, :half], piece.absent[:, :half], weights)
            upper = _by_coalition(piece.present[:, half:], piece.absent[:, half:], np.ones_like(weights))
            table += upper @ lower.T
        return table.ravel()

    def _pieces(self, rows: Floats) -> Iterator[Piece]:
        products = self.products
        for part in spans(len(self.masses), REFERENCE_SPAN):
            reference = self.reference[:, part]
            for terms in products.term_spans(max(rows.shape[1], reference.shape[1])):
                yield Piece(
                    coefficients=products.coefficients[terms],
                    present=products.factors(rows, terms),
                    absent=products.factors(reference, terms),
                    masses=self.masses[part],
                )

    def _integrate(self, piece: Piece) -> tuple[Floats, int]:
        """Each term's values, (terms, players, rows), and the largest rule that they took."""
        vectors = self.n_players * LANES
        space = Space(
            middles=scratch(vectors),
            slopes=scratch(vectors),
            before=scratch(2 * vectors),
            sums=scratch(vectors),
            moments=scratch(2 * LANES),
        )
        values = np.empty(piece.present.shape)
        largest_rule = np.zeros(1, np.int64)
        own, other = (Factors(each.shape[2], np.ascontiguousarray(each)) for each in (piece.present, piece.absent))
        arguments = len(values), self.n_players, own, other, piece.masses, self.rules, space, values, largest_rule
        KERNELS.run(f"{__package__}.kernel:integrate", *arguments)
        return values, int(largest_rule[0])


def _pair_means(piece: Piece, row: int, points: Floats, weights: Floats) -> Floats:
    """(terms, players, players). Inside the interval, a factor is never much smaller than its change."""
    changes = piece.present[..., row, None] - piece.absent
    means = np.zeros((*changes.shape[:2], changes.shape[1]))
    for point, weight in zip(points, weights, strict=True):
        factors = piece.absent + (1 + point) / 2 * changes
        relative = changes / (factors + TINY)
        whole = weight * piece.masses * factors.prod(axis=1, keepdims=True)
        means += (whole * relative) @ relative.transpose(0, 2, 1)
    return means


def _by_coalition(present: Floats, absent: Floats, weights: Floats) -> Floats:
    """(2^players, terms x reference rows): `weights` times the product of the players' factors."""
    products = np.empty((1 << present.shape[1], *weights.shape))
    products[0] = weights
    for player in range(present.shape[1]):
        known = products[: 1 << player]
        np.multiply(known, present[:, player], out=products[len(known) : 2 * len(known)])
        known *= absent[:, player]
    return products.reshape(len(products), -1)
