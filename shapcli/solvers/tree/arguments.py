"""What the drivers hand to the kernels, which see every array as flat.

A node's width is the number of players on the path to it. A row's pattern at a leaf has a bit for each of those players
whose conditions it fails.
"""

from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints

#: Leaves with up to this many players on their path can have a table by pattern.
MAX_TABLE_WIDTH = 16
#: A table's quadrature has up to this many points, and takes this many powers of t and of 1 - t.
MAX_POINTS = MAX_TABLE_WIDTH // 2
POWERS = MAX_TABLE_WIDTH + 1
#: The most splits of a branch, whose leaves share a table.
MAX_BRANCH_SPLITS = 7
#: Leaves are counted by that width. The last count takes all that are wider still.
MAX_WIDTH = 24
WIDTHS = np.arange(MAX_WIDTH)
#: The most branches whose tables are looked up in one pass over the rows.
BUNDLE = 16
#: The most players and pairs in a bundle that has pairs.
BUNDLE_FIGURES = 32
#: A bundle is looked up once its tables have this many entries, which keeps them in the core's own caches.
BUNDLE_ENTRIES = 4096
#: Each pattern is counted in this many places.
TALLIES = 4
#: After `prepare`, a block of up to this many rows is solved row by row.
SINGLE_ROWS = 8
#: Integers in a state of the walk over pairs of rows.
STATE = 6
#: Words of leaves that are followed along a chain of coalitions at once, which keeps them in the nearest cache.
TILE = 128


class Shape(NamedTuple):
    """How the players lie along the paths. The arrays are by node, except the first."""

    player: Ints  # by column
    skip: Ints  # the node that follows this one's subtree, or -1
    depth: Ints
    width: Ints  # how many players the path to the node has
    slot: Ints  # which of them, in order of appearance, the node splits on; `width` for a new one
    widest: Ints  # the largest width in the subtree


class Output(NamedTuple):
    """Some of the trees of one output."""

    size: int
    roots: Ints
    centre: Floats  # by tree: taken off each leaf, so that a large common offset costs no digits
    values: Floats  # by node


class Matrix(NamedTuple):
    """Rows, column by column. `stride` is a multiple of WORD."""

    size: int
    stride: int
    start: Ints  # by column: where its values start
    values: Floats


class RowWeights(NamedTuple):
    """Those of the reference. Their mean is 1, so that they add up to its size."""

    given: int  # 0 if each is 1, since counting is faster than adding
    of_row: Floats


class Rule(NamedTuple):
    """Gauss-Legendre quadrature on [0, 1]. Points of no weight pad the arrays to whole vectors."""

    size: int
    padded: int
    points: Floats
    weights: Floats


class Masses(NamedTuple):
    """Leaf after leaf, the patterns that the reference has there, and how much of it has each."""

    starts: Ints
    patterns: Ints
    masses: Floats


class SplitOrder(NamedTuple):
    """The splits of some trees, each before those below it."""

    starts: Ints  # by tree
    node: Ints
    earlier: Ints  # where the last edge above it on the same player ends, counted from the root; 0 if there is none
    share: Floats  # of its training data, which goes left
    fraction: Floats  # of training data that meets the conditions above it on the same player
    base: Floats  # one number: the trees' base value


class Index(NamedTuple):
    """A hash table that numbers sets of players as they appear, from 1. A set's key is the XOR of its members'."""

    mask: int
    cells: Ints
    capacity: int
    keys: Ints  # by number; the first holds how many there are


class PairLines(NamedTuple):
    """Where the interaction indices of the pairs that share a path go in `Totals.phi`."""

    size: int  # 0 if they are not wanted
    first: int  # the line of the pair that has number 1
    numbers: Index
    member_keys: Ints  # by player


class Terms(NamedTuple):
    """A game as a sum of terms, each worth its weight when some players are present and some others absent."""

    numbers: Index
    member_keys: Ints  # by claim: twice the player, plus 1 if it must be absent
    weights: Floats
    starts: Ints  # a term's claims run from starts[number - 1] to starts[number]
    claims: Ints
    #: How many more additions to coefficients new terms may call for. Below 0, the terms are given up.
    allowance: Ints


class Spectrum(NamedTuple):
    """Walsh-Hadamard coefficients, by number of a set. A set is a smaller one plus a player; number 0 is empty."""

    numbers: Index
    coefficients: Floats
    smaller: Ints
    added: Ints


class Limits(NamedTuple):
    """Which leaves get a table, by the number of players on their path."""

    widest: int
    widest_full: int  # up to here a table has every pattern, and beyond it those that some row has
    key_bits: int  # leaves with full tables share one, as far as its keys have no more bits than this


class Totals(NamedTuple):
    """What the kernels add to."""

    phi: Floats  # a line of rows for each player and any pair, with the stride of the rows' Matrix
    base: Floats  # one number


class CoalitionWords(NamedTuple):
    """Coalitions to evaluate, WORD at a time."""

    size: int
    players: int
    row: Ints  # by word
    members: Ints  # by word and player: a bit for each coalition that holds the player


class LeafBits(NamedTuple):
    """A bit for each leaf of some trees, from left to right. Each tree starts a new word."""

    words: int  # a multiple of LANES
    first: Ints  # by node: the first bit of the leaves below it
    stop: Ints  # by node: the bit after their last
    values: Floats  # by word, WORD + 1 each: the leaves' values, and 0 for no leaf


class Masks(NamedTuple):
    """For each player of some rows, the leaves whose conditions on that player it meets. Rows that are alike share."""

    entry: Ints  # by row and player
    bits: Ints  # by entry and word


class Pairing(NamedTuple):
    """The two sides of a game."""

    n_players: int  # those that the trees split on
    players: Ints  # their numbers in the game
    rows: Masks
    reference: Masks
    twin: Ints  # by row and player: the reference's entry that is like the row's, or -1


class Slots(NamedTuple):
    """A `Batch`."""

    size: int
    lines: int  # rows in a slot
    rows: Ints  # by line and slot
    components: Ints
    steps: int  # coalitions in a slot
    members: Bools  # by slot, step and player of the game
    slot_stride: int  # 0 where the slots share their coalitions
    step_stride: int
    player_stride: int


class SpectrumSums(NamedTuple):
    """Sums over the coefficients c(T) of the sets T that are not empty."""

    empty: Floats  # of c(T) (-1)^|T|: one number
    alone: Floats  # of c(T)^2, by member
    odd: Floats  # of c(T) / |T| where |T| is odd, by member
    shared: Floats  # of c(T)^2 / |T|, by pair of members in one order


# A kernel allocates nothing, so it is handed its workspace.


class PairsSpace(NamedTuple):
    states: Ints  # a stack, of STATE integers each
    row_order: Ints  # a state's rows are a range of this
    reference_order: Ints
    reference_weights: RowWeights
    spare_order: Ints
    role: Ints  # by player: free, present or absent
    claims: Ints  # those that are in force, oldest first
    keys: Ints  # by number of claims: the key of that set of claims
    earned: Floats  # by row: what a present player has got so far, then an absent one, then each kind of pair


class ChainSpace(NamedTuple):
    """For coalitions that each hold the one before."""

    order: Ints  # the players as they join, then those that never do
    waiting: Ints  # the players that have not joined yet
    sizes: Ints  # by step of the chain: how many have joined
    present: Ints  # TILE words: the leaves that the players who have joined allow
    absent: Ints  # TILE words by place in the order: the leaves that the players from there on allow


class QuadratureSpace(NamedTuple):
    """For the current path and one word of rows. A node's place is twice its level, plus 1 for a right child."""

    # By level, for the split there.
    path: Ints  # the node
    place: Ints
    lefts: Ints  # the rows that go left
    earlier: Ints  # the level to which its player's last edge led
    leans: Floats  # by row
    pull: Floats  # by point: what multiplies a lean in f
    slope: Floats  # by point: what multiplies it in df/dt
    # By level, for the player of the edge that leads down to it.
    met: Ints  # the rows that meet all its conditions so far
    fraction: Floats  # c, the fraction of training data that does
    inverse: Floats  # by point: 1 / (t + c (1 - t))
    # By place.
    share: Floats  # of its parent's training data
    reach: Floats  # the fraction of all training data that gets there
    planes: Floats  # by step, point and row: P, and later Q
    advance: Ints  # from one point of a plane to the next
    # By slot of the path.
    latest: Ints  # the level to which the player's last edge led
    # For pairs.
    integrand: Floats  # a plane: that of the last split to be credited
    unmet: Floats  # by row: a pair's index if the row fails its other player
    for_unmet: Floats  # by point: (h - c) / (h t + c (1 - t)) where h is 0


class EdgeSpace(NamedTuple):
    """By node of one tree, for one row. Vectors are by point, and the letters are those of `kernels.quadrature`."""

    met: Ints  # 1 if the row meets all conditions so far on the player of the edge that leads down to it
    products: Floats  # P, and later Q
    parts_left: Floats  # f
    slopes: Floats  # P df/dt
    by_player: Floats  # not by node: each player's integrand


class MassesSpace(NamedTuple):
    stack: Ints  # the row's patterns at the nodes that are pending
    holder: Ints  # by slot of the path: its player
    by_slot: Floats
    claims: Ints


class Branch(NamedTuple):
    """By leaf, from left to right."""

    leaves: Ints  # the node
    values: Floats
    holders: Ints  # by slot of its path: the player
    marks: Ints  # by the bits of a key that stand for splits: the slots that such a row fails on the way to the leaf


class CountSpace(NamedTuple):
    stack: Ints  # the reference's patterns at the nodes that are pending
    tallies: Ints  # TALLIES for each key
    sums: Floats  # likewise, for weights
    branch: Branch
    keys: Masses  # those of one branch
    patterns: Ints  # by key: its pattern at one leaf


class Leaf(NamedTuple):
    """With its part of `Masses`."""

    width: int
    value: float
    size: int  # of the next two
    patterns: Ints
    masses: Floats


class Table(NamedTuple):
    """Where a table lies in its bundle."""

    entries: Floats
    plane: int  # the distance from an entry's vector of lanes to its next
    planes: int
    place_of: Ints  # by figure of the leaf: where in an entry it goes
    has_pairs: bool


class Bundle(NamedTuple):
    """The tables of consecutive branches, which are looked up in one pass over the rows."""

    filled: Ints  # how many branches, lanes and entries it has so far
    lines: Ints  # by lane: its line in the totals
    most_lanes: int  # unless a single branch has more
    planes: Ints  # by branch: how many vectors of lanes its table has
    starts: Ints  # by branch: where its table starts
    buffers: Ints  # where the rows' keys start: for BUNDLE branches, then for the nodes that are pending
    plane: int
    tables: Floats
    found: Floats  # a square of vectors


class Tabulation(NamedTuple):
    """Room to work out one leaf's table."""

    sums: Floats  # Z, by pattern and point
    integrals: Floats  # three arrays by pattern
    marks: Ints  # by lane: its player's bit in a pattern
    numbers: Ints  # by pattern: its entry in the table, from 1
    lists: Ints  # of the patterns that rows have, and of the reference's that one of those can meet
    for_pairs: Floats


class TablesSpace(NamedTuple):
    patterns: Ints
    holder: Ints  # by slot of the path: its player
    lines: Ints  # by figure of a leaf, which are its players and then any pairs: the line in the totals
    place_of: Ints  # by figure
    branch: Branch
    bundle: Bundle
    tabulation: Tabulation


class TableConstants(NamedTuple):
    sizes: Ints  # by pattern: its number of bits
    apart: Floats  # by the lowest bits of one pattern and of another: 1 if they have none in common
    rising: Floats  # by the quadrature's number of points, k and point t: t^k
    falling: Floats  # likewise, and then by the lowest bits L of a pattern: weight (1 - t)^(k - 2 + |L|) / t
    falling_twice: Floats  # the same over t^2
    worth: Floats  # by |F| and |G|, the patterns of a row and a reference row: what a player in G gets, and one in F
    pair_worth: Floats  # like `worth`: the index of a pair within G, of one across G and F, and of one within F
