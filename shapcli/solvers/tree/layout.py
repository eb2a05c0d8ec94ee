"""The bundles of arrays that the drivers hand to the kernels. Every array has one axis."""

from typing import NamedTuple

import numpy as np

from shapcli.core.arrays import Floats, Ints

#: Floats in a vector, and rows in the bits of an integer.
LANES, WORD = 8, 64
#: Leaves with up to this many players on their path can have a table by pattern.
MAX_TABLE_WIDTH = 16
#: Leaves are counted by that width. The last count takes all that are wider still.
MAX_WIDTH = 24
WIDTHS = np.arange(MAX_WIDTH)
#: The most leaves whose tables are looked up in one pass over the rows.
BUNDLE = 16
#: A bundle is looked up once its tables have this many entries, which keeps them in the nearest cache.
BUNDLE_ENTRIES = 1024
#: Integers in a state of the walk over pairs of rows.
STATE = 6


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


class Index(NamedTuple):
    """A hash table that numbers sets of players as they appear, from 1. A set's key is the XOR of its members'."""

    mask: int
    cells: Ints
    capacity: int
    keys: Ints  # by number; the first holds how many there are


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
