"""The pairs of players that can interact in trees: those that share a path.

The kernels give each such pair a line after the players' own, and add its Shapley interaction index there.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shapcli.core.arrays import Ints
from shapcli.core.interactions import MAX_PAIRS, check_pairs, count_pairs
from shapcli.core.trees import LEAF
from shapcli.solvers.tree.arguments import PairLines
from shapcli.solvers.tree.forest import Forest
from shapcli.solvers.tree.kernels import run_kernel
from shapcli.solvers.tree.spectra import new_index

NO_LINES = PairLines(0, 0, new_index(0), np.zeros(1, np.int64))


@dataclass(frozen=True)
class PathPairs:
    lines: PairLines
    #: (pairs, 2): sorted, by the players' numbers in the game.
    pairs: Ints
    #: (pairs,): the line of each.
    line_of: Ints

    @classmethod
    def of(cls, forest: Forest) -> Self:
        n_players = len(forest.players)
        above_splits = int(forest.shape.width[forest.nodes.column != LEAF].sum())
        capacity = min(count_pairs(n_players), above_splits, MAX_PAIRS + 1)
        member_keys = np.random.default_rng(0).integers(1 << 63, size=n_players)
        lines = PairLines(0, n_players, new_index(capacity), member_keys)
        members = np.zeros((capacity + 1, 2), np.int64)
        holder = np.zeros(n_players + 1, np.int64)
        roots = forest.trees.roots
        run_kernel("pair_lines:number", forest.nodes, forest.shape, len(roots), roots, lines, holder, members)
        count = int(lines.numbers.keys[0])
        check_pairs(count)
        pairs = np.sort(forest.players[members[1 : count + 1]], axis=1)
        order = np.lexsort(pairs.T[::-1])
        return cls(lines._replace(size=count), pairs[order], n_players + order)
