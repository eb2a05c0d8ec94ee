"""The interventional game of a sum of trees, evaluated without walking them.

Each leaf is a bit. A row has a mask for each player: the leaves whose conditions on that player it meets. The mix of a
row x and a reference row z reaches the one leaf of each tree that is left in

    AND of x's masks for the present players  AND  AND of z's masks for the absent ones

as in QuickScorer (Lucchese et al. 2015). Along an order of the players both factors are running products, so a
coalition costs one look-up a tree.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.errors import Unsuitable
from shapcli.core.game import Batch, Game
from shapcli.core.trees import LEAF
from shapcli.solvers.compiling.machine_code import scratch
from shapcli.solvers.compiling.sizes import LANES, WORD
from shapcli.solvers.tree.arguments import TILE, ChainSpace, LeafBits, Masks, Pairing, Slots
from shapcli.solvers.tree.forest import Forest
from shapcli.solvers.tree.kernels import run_kernel

#: The most words that the masks of the reference may take, and those of a block of rows.
MAX_WORDS = 1 << 24
#: With more words than this to a tree, walking it is the cheaper way.
MAX_WORDS_PER_TREE = 16
#: Trees times coalitions in one call of the kernel, which cannot be interrupted.
CALL_WORK = 1 << 27
CODES_PER_WORD = 32


@dataclass(frozen=True)
class Kinds:
    """Rows, told apart for each player only as far as the trees tell them apart. A kind of one player is an entry."""

    columns: Floats  # (kept columns, rows)
    keys: list[Ints]  # by player: those of its entries, sorted
    entry: Ints  # (rows, players)
    row_of: Ints  # (entries,): a row of that kind

    @property
    def starts(self) -> Ints:
        """(players + 1,): where each player's entries start."""
        return np.cumsum([0, *map(len, self.keys)])

    def among(self, other: "Kinds") -> Ints:
        """(rows, players): the entries in the other's numbers, or -1 where it has no such kind."""
        found = []
        for keys, known, start in zip(self.keys, other.keys, other.starts[:-1], strict=True):
            at = np.searchsorted(known, keys) % len(known)
            found.append(np.where(known[at] == keys, start + at, -1))
        return np.concatenate(found).astype(np.int32)[self.entry]


class LeafMasks:
    """Some outputs of a forest, each with a sign, and the reference that they are played against.

    Raises `Unsuitable` where walking the trees is the better way.
    """

    def __init__(self, forest: Forest, outputs: list[tuple[int, float]], reference: Floats, n_players: int) -> None:
        self.forest = forest
        self.outputs = outputs
        self.n_players = n_players
        self.subforests = [forest.serving(output) for output, _ in outputs]
        self.constants = [forest.constant(output) for output, _ in outputs]
        by_tree = -(-forest.leaves.sum(axis=1) // WORD)
        self.words = [math.ceil(by_tree[each.trees].sum() / LANES) * LANES for each in self.subforests]
        if not len(forest.players) or by_tree.mean() > MAX_WORDS_PER_TREE:
            raise Unsuitable("its trees have no splits, or very many")
        self.edges = _edges(forest)
        self.reference = self.kinds(reference)
        if len(self.reference.row_of) * sum(self.words) > MAX_WORDS:
            raise Unsuitable("the masks of its leaves would take too much memory")

    @property
    def most_rows(self) -> int:
        """How many rows a game may have, should no two of them be alike."""
        most_kinds = sum(len(edges) + 2 for edges in self.edges)
        if len(self.edges) == len(self.forest.players) and most_kinds * sum(self.words) <= MAX_WORDS:
            return MAX_WORDS
        return max(1, MAX_WORDS // (len(self.forest.players) * sum(self.words)))

    @cached_property
    def leaves(self) -> list[LeafBits]:
        """By output."""
        found = []
        # Outputs either share all their trees or none, so one numbering of the nodes serves them all.
        first, stop = np.zeros((2, len(self.forest.nodes.column)), np.int64)
        for subforest, words in zip(self.subforests, self.words, strict=True):
            found.append(LeafBits(words, first, stop, scratch(words * (WORD + 1))))
            self.forest.run("masks:number", subforest, found[-1])
        return found

    @cached_property
    def reference_masks(self) -> list[Masks]:
        return self.masks(self.reference)

    def playing(self, columns: Floats) -> Bools:
        """(rows, all players): False where the trees tell no reference row from the row."""
        varied = np.diff(self.reference.starts) > 1
        return self.by_player(varied | (self.kinds(columns).among(self.reference) < 0))

    def by_player(self, flags: Bools) -> Bools:
        """From (rows, the trees' players) to (rows, all players)."""
        if flags.shape[1] == self.n_players:
            return flags
        widened = np.zeros((len(flags), self.n_players), bool)
        widened[:, self.forest.players] = flags
        return widened

    def kinds(self, columns: Floats) -> Kinds:
        forest = self.forest
        # A player's key is a hash of its columns' bins. With one column, no two bins share a key.
        factors = np.random.default_rng(0).integers(1 << 63, size=len(columns)) | 1
        hashes = np.zeros((len(forest.players), columns.shape[1]), np.int64)
        for player, values, edges, factor in zip(
            forest.shape.player[forest.columns], columns, self.edges, factors, strict=True
        ):
            hashes[player] += factor * np.where(np.isnan(values), -1, np.searchsorted(edges, values))
        keys, row_of, entry = zip(
            *(np.unique(each, return_index=True, return_inverse=True) for each in hashes), strict=True
        )
        starts = np.cumsum([0, *map(len, keys[:-1])])
        entries = np.ascontiguousarray(np.transpose(entry) + starts, np.int32)
        return Kinds(columns, list(keys), entries, np.concatenate(row_of))

    def masks(self, kinds: Kinds) -> list[Masks]:
        """By output."""
        rows = self.forest.matrix(kinds.columns)
        found = []
        for subforest, leaves in zip(self.subforests, self.leaves, strict=True):
            bits = scratch(len(kinds.row_of) * leaves.words, np.int64)
            bits.fill(-1)
            for batch in self.forest.batches(subforest, len(kinds.row_of) // len(kinds.keys)):
                self.forest.run("masks:fill", batch, leaves, rows, kinds.starts, kinds.row_of, bits)
            found.append(Masks(kinds.entry, bits))
        return found


class MaskGame(Game):
    """One component per reference row."""

    prefers_orders = True

    def __init__(self, trees: LeafMasks, columns: Floats) -> None:
        self.trees = trees
        self.n_players = trees.n_players
        self.n_rows = columns.shape[1]
        self.n_outputs = len(trees.outputs)
        self.n_components = len(trees.reference.entry)
        self.batch_size = min(self.batch_size, CALL_WORK // max(trees.words))
        kinds = trees.kinds(columns)
        self.twin = kinds.among(trees.reference)
        players = trees.forest.players
        self.pairings = [
            Pairing(len(players), players, rows, reference, self.twin)
            for rows, reference in zip(trees.masks(kinds), trees.reference_masks, strict=True)
        ]

    def active(self, row: int) -> Bools:
        return self.trees.by_player(self.trees.reference.entry != self.twin[row])

    def evaluate(self, batch: Batch) -> Floats:
        trees = self.trees
        slots = _slots(batch)
        space = _workspace(len(trees.forest.players), slots.steps)
        sums = np.zeros((self.n_outputs, *batch.shape))
        for at, (_, sign) in enumerate(trees.outputs):
            run_kernel("masks:evaluate", trees.leaves[at], self.pairings[at], slots, space, sums[at])
            sums[at] += trees.constants[at]
            sums[at] *= sign
        return np.moveaxis(sums, 0, -1)


def _slots(batch: Batch) -> Slots:
    lines, size, steps = batch.shape
    # The coalitions are read in the order in which they lie in memory.
    axes = np.argsort(batch.coalitions.strides)[::-1]
    members = np.ascontiguousarray(batch.coalitions.transpose(axes))
    slot_stride, step_stride, player_stride = members.transpose(np.argsort(axes)).strides
    return Slots(
        size=size,
        lines=lines,
        rows=np.full((lines, size), batch.rows, np.int64),
        components=np.ascontiguousarray(batch.components, np.int64),
        steps=steps,
        members=members,
        slot_stride=slot_stride if len(batch.coalitions) > 1 else 0,
        step_stride=step_stride,
        player_stride=player_stride,
    )


def _workspace(players: int, steps: int) -> ChainSpace:
    absent = scratch((players + 1) * TILE, np.int64)
    absent[-TILE:] = -1  # after the last player, every leaf is allowed
    order, waiting = np.zeros((2, players + 1), np.int64)
    return ChainSpace(order, waiting, sizes=np.zeros(steps, np.int64), present=scratch(TILE, np.int64), absent=absent)


def _edges(forest: Forest) -> list[Floats]:
    """By kept column, sorted: values that have as many of these below them go the same way at every node."""
    nodes = forest.nodes
    splits = np.flatnonzero(nodes.column != LEAF)
    splits = splits[np.argsort(nodes.column[splits], kind="stable")]
    found = []
    for own in np.split(splits, np.searchsorted(nodes.column[splits], forest.columns[1:])):
        edges = nodes.threshold[own]
        if codes := CODES_PER_WORD * int(nodes.sets[nodes.set_at[own]].max()):
            # A category's code is the value cut to a whole number, from just above -1.
            edges = np.r_[edges, -1, np.nextafter(np.arange(1.0, codes + 1), 0)]
        found.append(np.unique(edges))
    return found
