"""Sums of products: each term and reference row is a product game, whose Shapley values are integrals."""

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.attribution import Attribution
from shapcli.core.interactions import all_pairs
from shapcli.core.runtime import Reporter
from shapcli.core.sparse_spectrum import SparseSpectrum
from shapcli.core.spectrum import walsh_hadamard
from shapcli.models.mixes import Mixes
from shapcli.models.products import Product
from shapcli.solvers.compiling.machine_code import KERNELS
from shapcli.solvers.product.solver import ProductGames
from shapcli.values.base import Rows, Setting
from shapcli.values.part_solver import PartSolver

#: Rows times reference rows times terms times players in a block: about a second, after which progress shows.
BLOCK_WORK = 1 << 29
#: A block works the reference's factors out again, which takes as long as a few rows.
MIN_BLOCK_ROWS = 16
BLOCK_CELLS = 1 << 20
#: Up to this many coalitions times reference rows, a row's whole game costs less than sampling its residuals.
MAX_WORTHS = 1 << 23
MAX_SPECTRUM_PLAYERS = 16


class ProductSolver(PartSolver):
    def __init__(self, part: Product, setting: Setting, reporter: Reporter) -> None:
        KERNELS.report_to(reporter)
        self.part = part
        self.magnitude = part.magnitude
        self.n_players = len(setting.players)
        self.games = ProductGames(part.products, part.encode(setting.reference), setting.weights)
        self.base = self.games.base + part.bias
        row_work = len(setting.reference) * len(part.products.coefficients) * self.games.n_players
        self.block_rows = max(MIN_BLOCK_ROWS, min(BLOCK_WORK // (row_work + 1), BLOCK_CELLS // len(part.player)))

    def predict(self, mixes: Mixes) -> Floats:
        part = self.part
        return part.products(np.ascontiguousarray(mixes.take(part.encode(mixes.pool).T, part.player).T)) + part.bias

    def solve(self, rows: Rows, wanted: Bools, residuals: bool, threads: int) -> Attribution:
        values = np.zeros((*wanted.shape, self.n_players))
        values[..., self.part.products.players] = self.games.values(self.part.encode(rows.frame))
        return Attribution(values, self.base)

    @property
    def pairs(self) -> Ints:
        return self.part.products.players[all_pairs(self.games.n_players)]

    def indices(self, frame: pd.DataFrame) -> Floats:
        first, second = all_pairs(self.games.n_players).T
        return self.games.interactions(self.part.encode(frame))[..., first, second]

    def spectrum(self, row: pd.DataFrame, output: int) -> SparseSpectrum | None:
        games = self.games
        if games.n_players > MAX_SPECTRUM_PLAYERS or len(games.masses) << games.n_players > MAX_WORTHS:
            return None
        coefficients = walsh_hadamard(games.worths(self.part.encode(row), output))
        return SparseSpectrum.on(self.part.products.players, coefficients, self.n_players)
