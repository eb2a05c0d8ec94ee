"""Which leaves get a table. Every route gives the same values, so these estimates decide only the speed.

Costs are rough nanoseconds a leaf, by the leaf's width. Their constants are empirical.
"""

import numpy as np

from shapcli.core.arrays import Floats, Ints
from shapcli.solvers.tree.arguments import MAX_TABLE_WIDTH, WIDTHS, Limits
from shapcli.solvers.tree.forest import Forest, Subforest

NO_TABLES = -1
#: The most masses of patterns that are held for one tree, and that are kept for later blocks of rows.
MAX_MASSES = 1 << 24
#: A smaller saving is not worth loading, or compiling, one more kernel.
LEAST_SAVING = 2e7
#: While wider leaves remain, the other route still walks the splits above them, and so saves only this part.
PARTIAL_SAVING = 0.7
#: Of the 2^width patterns that could occur, real rows have about this to the power of the width.
PATTERN_GROWTH = 1.5

#: Leaves share a table while it has this many rows for each key, and stays in the core's own caches.
ROWS_PER_KEY = 16
MAX_KEY_BITS = 10

TABLE_SETUP = 200
TABLE_PER_ROW = 1.0
TABLE_PER_REFERENCE = 0.7
FULL_ENTRY = 1.5
FULL_ENTRY_PER_PLAYER = 0.45
FULL_PER_MASS = 5
SPARSE_ENTRY = 30
SPARSE_ENTRY_PER_MASS = 0.5
SPARSE_PER_ROW = 1.5

#: Interactions add this many times more to the cost of tables than to that of following pairs of rows.
TABLES_WITH_INTERACTIONS = 2.5

SINGLE_ROW = 22
SINGLE_ROW_PER_MASS = 2.2

PER_PAIR = 30
#: The more leaves a tree has, the fewer pairs reach each: they fall as this power of the leaves.
PAIRS_BY_LEAVES = -0.6
#: Pairs travel in groups, so their cost rises as this power of their number.
COST_BY_PAIRS = 0.9
#: Past this width, each further player on the path lets more pairs through, by this factor.
NARROW_PATH = 7
PAIRS_PER_PLAYER = 1.3
#: However many pairs there are, a row is handled once for each pattern that it meets.
GROUP_PER_ROW = 3
GROUP_PER_REFERENCE = 0.4

QUADRATURE_PER_ROW = 1.0
QUADRATURE_PER_ROW_AND_PLAYER = 0.17


def cost_of_pairs(forest: Forest, subforest: Subforest, rows: int, references: int) -> Floats:
    leaves_per_tree = forest.leaves[subforest.trees].sum(axis=1).mean()
    pairs = rows * references * leaves_per_tree**PAIRS_BY_LEAVES
    by_pair = PER_PAIR * pairs**COST_BY_PAIRS * PAIRS_PER_PLAYER ** np.maximum(WIDTHS - NARROW_PATH, 0)
    by_group = (GROUP_PER_ROW * rows + GROUP_PER_REFERENCE * references) * PATTERN_GROWTH**WIDTHS
    return np.minimum(by_pair, by_group)


def cost_of_quadrature(forest: Forest, rows: int) -> Floats:
    per_row = QUADRATURE_PER_ROW + QUADRATURE_PER_ROW_AND_PLAYER * forest.widths.mean()
    return np.full(len(WIDTHS), per_row * rows)


def table_limits(forest: Forest, subforest: Subforest, rows: int, references: int | None, otherwise: Floats) -> Limits:
    """Where tables cost less than `otherwise`. With no reference rows, the training counts weigh every pattern."""
    widths = WIDTHS[: MAX_TABLE_WIDTH + 1]
    patterns = 2.0**widths
    occurring = 2 * PATTERN_GROWTH**widths
    masses = np.minimum(occurring, references) if references else patterns
    full = patterns * (FULL_ENTRY_PER_PLAYER * widths + FULL_ENTRY) + FULL_PER_MASS * masses
    sparse = SPARSE_PER_ROW * rows + np.minimum(occurring, rows / 2) * (SPARSE_ENTRY + SPARSE_ENTRY_PER_MASS * masses)
    costs = np.minimum(full, sparse) + TABLE_PER_ROW * rows + TABLE_PER_REFERENCE * (references or 0) + TABLE_SETUP

    leaves = forest.leaves[subforest.trees]
    narrow = leaves[:, widths]
    by_width = narrow.sum(axis=0)
    effective = np.where(np.cumsum(by_width) < leaves.sum(), PARTIAL_SAVING, 1)
    savings = effective * np.cumsum(by_width * otherwise[widths]) - np.cumsum(by_width * costs)  # by limit
    held = np.cumsum(narrow * most_masses(references)[widths], axis=1).max(axis=0)
    savings[held > MAX_MASSES] = 0
    widest = int(savings.argmax()) if savings.max() > LEAST_SAVING else NO_TABLES
    return Limits(widest, min(widest, int(widths[full <= sparse].max(initial=0))), key_bits(rows))


def key_bits(rows: int) -> int:
    return min(MAX_KEY_BITS, (rows // ROWS_PER_KEY).bit_length())


def single_row_limit(forest: Forest, subforest: Subforest, references: int) -> int:
    """Up to which width a row costs less from counts that are kept than by pairs. All outputs share the memory."""
    widths = WIDTHS[: MAX_TABLE_WIDTH + 1]
    costs = SINGLE_ROW + SINGLE_ROW_PER_MASS * np.minimum(2 * PATTERN_GROWTH**widths, references)
    leaves = forest.leaves[subforest.trees][:, widths].sum(axis=0)
    savings = np.cumsum(leaves * (cost_of_pairs(forest, subforest, 1, references)[widths] - costs))
    savings[np.cumsum(leaves * most_masses(references)[widths]) > MAX_MASSES // len(forest.trees.bias)] = 0
    return int(savings.argmax()) if savings.max() > 0 else NO_TABLES


def most_masses(references: int | None) -> Ints:
    """For one leaf, by width."""
    return np.minimum(1 << WIDTHS, references) if references else 1 << WIDTHS
