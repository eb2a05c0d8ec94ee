"""v(S) = the in-sample R² of least squares, with an intercept, on the columns S."""

import numpy as np

from shapcli.core.arrays import Floats, Ints, spans
from shapcli.core.attribution import Attribution
from shapcli.core.conditioning import explained
from shapcli.core.game import Batch, Game
from shapcli.solvers.sampling.sampler import Sampling
from shapcli.values.ladder import standardized
from shapcli.values.least_squares import NormalEquations
from shapcli.values.reinsertion import paired_estimate, summarise

#: Up to this many players, a table of every coalition takes about a second.
TABLE_PLAYERS = 20
SWEEP_CELLS = 1 << 20
FIRST_ROUND_PAIRS = 32


class RSquaredGame(Game):
    shares_work = True
    prefers_orders = True
    batch_size = 1 << 15
    precision = 1e-13
    default_budget = 1 << TABLE_PLAYERS

    def __init__(self, columns: Floats, target: Floats, player: Ints, n_players: int) -> None:
        equations = NormalEquations(np.apply_along_axis(standardized, 0, columns), standardized(target)[:, None])
        cross = equations.cross / len(target) ** 0.5
        # No R² depends on the corner. At 2 the matrix can be factored even when the fit is perfect.
        self.joint = np.block([[equations.gram, cross], [cross.T, np.full((1, 1), 2.0)]])
        self.player, self.n_players = player, n_players

    def evaluate(self, batch: Batch) -> Floats:
        return np.broadcast_to(explained(self.joint, batch.coalitions[..., self.player]), batch.shape)[..., None]

    def sample(self, sampling: Sampling) -> Attribution:
        """By reinsertion, so each player must have one column. An order counts as one fit per prefix."""
        gram, cross, rng = self.joint[:-1, :-1], self.joint[:-1, -1:], np.random.default_rng(sampling.seed)
        most, tolerance = sampling.budget // (cost := 2 * (self.n_players - 1)), sampling.tolerance
        estimates: list[Floats] = []
        while True:
            due = most if tolerance is None else min(most, max(FIRST_ROUND_PAIRS, 2 * len(estimates)))
            while len(estimates) < due:
                estimates.append(paired_estimate(gram, cross, rng)[None] @ cross[:, 0])
                self.report(cost)
            values, errors = summarise(np.array(estimates), self.full_values)
            unsettled = tolerance is not None and errors.max() > tolerance * np.abs(values).max()
            if due == most or not unsettled:
                return Attribution(values, np.zeros(1), errors, unsettled=int(unsettled))

    def table(self) -> Floats:
        """Every coalition's value, by bitmask. The widest players go first, while there are few matrices to update."""
        widths = np.bincount(self.player, minlength=self.n_players)
        turns = np.argsort(-widths, kind="stable")
        order = np.r_[np.argsort(np.argsort(turns)[self.player], kind="stable"), len(self.player)]
        joint = self.joint[np.ix_(order, order)]
        joint[-1, -1] = 0
        table = -_sweep(joint[None], widths[turns].tolist()).reshape((2,) * self.n_players)
        # Axis 0 is the last turn so far, and must become the last player.
        return table.T.transpose(np.argsort(turns)).T.ravel() + 0.0


def _sweep(matrices: Floats, widths: list[int]) -> Floats:
    """(subsets of the players, matrices): the corner that is left when the subset's columns are eliminated."""
    if not widths:
        return matrices[None, :, 0, 0]
    width, found = widths[0], []
    for part in spans(len(matrices), SWEEP_CELLS // matrices[0].size):
        some = matrices[part]
        head, cross, rest = some[:, :width, :width], some[:, :width, width:], some[:, width:, width:]
        slopes = cross / head if width == 1 else np.linalg.solve(head, cross)
        both = np.concatenate([rest, rest - cross.transpose(0, 2, 1) @ slopes])
        found.append(_sweep(both, widths[1:]).reshape(-1, len(some)))
    return np.hstack(found)
