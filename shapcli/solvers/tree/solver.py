"""Values for a block of rows and, row by row, exact residuals."""

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.solvers.tree.background import Background
from shapcli.solvers.tree.forest import Solution
from shapcli.solvers.tree.path import TrainingCounts
from shapcli.solvers.tree.spectra import MAX_PLAYERS, Interactions, summarise


def solve_trees(
    game: Background | TrainingCounts, output: int, columns: Floats, residuals: bool, threads: int
) -> tuple[Solution, Interactions | None]:
    """For rows given as (kept columns, rows). Residuals are left out if they cost too much for any row."""
    size, solved, found = columns.shape[1], [], []
    for row in range(size if residuals and 0 < len(game.forest.players) <= MAX_PLAYERS else 0):
        solution, spectra = game.spectra(output, columns[:, row : row + 1], threads)
        if (summary := summarise(game.forest, output, spectra)) is None:
            solved += [solution] if solution else []
            break
        solved.append(solution or summary[0])
        found.append(summary[1])
    if len(solved) < size:
        solved.append(game.values(output, columns[:, len(solved) :], threads))
    solution = Solution(np.concatenate([each.values for each in solved], axis=1), solved[0].base)
    return solution, Interactions(*map(np.stack, zip(*found, strict=True))) if len(found) == size else None
