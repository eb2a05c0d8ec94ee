"""Values for a block of rows and, row by row, exact residuals."""

from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.tree.background import NO_TABLES, Background, follow_pairs
from shapcli.solvers.tree.forest import Forest, Grove, Solution, sum_shares
from shapcli.solvers.tree.layout import Matrix, Terms
from shapcli.solvers.tree.path import path_values
from shapcli.solvers.tree.terms import MAX_PLAYERS, energies, new_terms


class Interactions(NamedTuple):
    """What `Residuals.of` takes, with the kept players on the last axis."""

    rms: Floats
    gradient: Floats
    partner: Ints


class TreeSolver:
    def __init__(self, forest: Forest, reference: Floats | None) -> None:
        """`reference` is (kept columns, rows), or None for the path-dependent game."""
        self.forest = forest
        self.background = None if reference is None else Background(forest, reference)

    def solve(
        self, output: int, columns: Floats, residuals: bool, threads: int
    ) -> tuple[Solution, Interactions | None]:
        """Residuals are left out if they cost too much for any row."""
        size, solved, found = columns.shape[1], [], []
        for row in range(size if residuals and 0 < len(self.forest.players) <= MAX_PLAYERS else 0):
            solution, interactions = self._walk(output, columns[:, row : row + 1], threads)
            solved += [self.background.averaged(output, solution)] if self.background else []
            if interactions is None:
                break
            found.append(interactions)
        if len(solved) < size:
            rest = columns[:, len(solved) :]
            if self.background:
                solved.append(self.background.values(output, rest, threads))
            else:
                solved.append(path_values(self.forest, output, rest, threads))
        solution = Solution(np.concatenate([each.values for each in solved], axis=1), solved[0].base)
        return solution, Interactions(*map(np.stack, zip(*found, strict=True))) if len(found) == size else None

    def _walk(self, output: int, row: Floats, threads: int) -> tuple[Solution, Interactions | None]:
        """Collects the terms of one row's game. With reference rows, the same walk finds its values."""
        forest, parts = self.forest, dict[int, Terms]()
        reference = self.background.reference if self.background else forest.matrix(row[:, :0])

        def add(share: Grove, rows: Matrix, phi: Floats, base: Floats) -> None:
            terms = parts[share.trees[0]] = new_terms(forest)
            follow_pairs(forest, share, NO_TABLES, rows, reference, terms, phi, base)

        sums = sum_shares(forest, forest.grove(output), row, threads, add)
        unit = forest.magnitude(output) or 1.0  # squares of very large or small values would leave a float's range
        found = energies(forest, [parts[first] for first in sorted(parts)], unit * max(reference.size, 1))
        if found is None:
            return sums, None
        whole, shared = found
        return sums, Interactions(
            2 * unit * np.sqrt(shared.sum(axis=1)), 2 * unit * np.sqrt(whole), shared.argmax(axis=1)
        )
