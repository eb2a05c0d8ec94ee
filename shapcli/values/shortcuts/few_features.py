"""Parts that each read few players: lookup tables and monomials. Their games are enumerated, part by part."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Floats, Ints, spans
from shapcli.core.attribution import Attribution, Residuals
from shapcli.core.runtime import Reporter
from shapcli.core.sparse_spectrum import MAX_CELLS, SparseSpectrum
from shapcli.models.mixes import Mixes
from shapcli.models.polynomial import Monomials
from shapcli.models.tables import Tables
from shapcli.solvers.parts.monomials import Polynomial, PolynomialGames
from shapcli.solvers.parts.small_games import SmallGames
from shapcli.values.base import Rows, Setting
from shapcli.values.part_solver import PartSolver

if TYPE_CHECKING:
    from shapcli.solvers.parts.lookups import Lookups

#: Rows times outputs times the coalitions of one small game, or all players, that are held at once.
BLOCK_CELLS = 1 << 23
#: Under a link, one part is solved against several references.
_LAID_OUT: "WeakKeyDictionary[Tables, Lookups]" = WeakKeyDictionary()


def tables(part: Tables, setting: Setting, reporter: Reporter) -> PartSolver:
    from shapcli.solvers.compiling.machine_code import KERNELS
    from shapcli.solvers.parts.lookups import AgainstReference, Lookups

    KERNELS.report_to(reporter)
    if (lookups := _LAID_OUT.get(part)) is None:
        lookups = _LAID_OUT[part] = Lookups(part.tables, part.player)
    games = AgainstReference(lookups, len(setting.players), part.encode(setting.reference), setting.weights)
    return SmallGamesSolver(part, lookups, lookups.magnitude, games)


def monomials(part: Monomials, setting: Setting, reporter: Reporter) -> PartSolver:
    polynomial = Polynomial(part.columns, part.coefficients, part.player)
    games = PolynomialGames(polynomial, len(setting.players), part.encode(setting.reference), setting.weights)
    return SmallGamesSolver(part, polynomial, polynomial.magnitude(part.encode(setting.trial.pool)), games)


class SmallGamesSolver(PartSolver):
    def __init__(
        self, part: Tables | Monomials, function: Callable[[Floats], Floats], magnitude: Floats, games: SmallGames
    ) -> None:
        """`function` is the part's, on its encoded columns."""
        self.part = part
        self.function = function
        self.magnitude = magnitude
        self.games = games
        widest = max(1 << games.widest, games.n_players) * games.n_outputs
        self.block_rows = max(1, min(self.block_rows, BLOCK_CELLS // max(widest, len(part.player))))

    def predict(self, mixes: Mixes) -> Floats:
        return self.function(mixes.take(self.part.encode(mixes.pool).T, self.part.player).T)

    def solve(self, rows: Rows, wanted: Bools, residuals: bool, threads: int) -> Attribution:
        columns = self.part.encode(rows.frame)
        values, base = self.games.values(columns)
        return Attribution(values, base, residuals=self._residuals(columns, wanted) if residuals else None)

    @property
    def pairs(self) -> Ints:
        return self.games.pairs

    def indices(self, frame: pd.DataFrame) -> Floats:
        return self.games.interactions(self.part.encode(frame))

    def spectrum(self, row: pd.DataFrame, output: int) -> SparseSpectrum | None:
        if not self._has_spectrum:
            return None
        return SparseSpectrum(self.games.sets, self.games.coefficients(self.part.encode(row))[:, 0, output])

    @property
    def _has_spectrum(self) -> bool:
        return self.games.n_sets * self.games.n_players <= MAX_CELLS

    def _residuals(self, columns: Floats, wanted: Bools) -> Residuals | None:
        """The rows share their passes over the small games."""
        games = self.games
        residuals = Residuals.none((*wanted.shape, games.n_players))
        if games.widest < 2:
            return residuals
        if not self._has_spectrum:
            return None
        for part in spans(len(wanted), BLOCK_CELLS // (games.n_sets * games.n_outputs)):
            coefficients = games.coefficients(columns[:, part])
            for row, output in np.argwhere(wanted[part]):
                spectrum = SparseSpectrum(games.sets, coefficients[:, row, output])
                residuals[part.start + row, output] = spectrum.residuals(1e-15 * self.magnitude[output])
        return residuals
