"""The one structure that every library's trees are read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints
from shapcli.core.errors import Unsuitable

LEAF = -1
MAX_NODES = 100_000_000


@dataclass(frozen=True)
class Tree:
    """Arrays by node, with the root first. A row goes left when its value is at most the threshold."""

    left: Ints
    right: Ints
    column: Ints  # negative at a leaf
    threshold: Floats
    missing_left: Bools | Ints
    cover: Floats  # how much training data reached the node
    values: Floats  # (nodes, outputs of this tree); read at the leaves only
    first_output: int = 0
    weight: float = 1.0
    #: The nodes that split by category, and the codes that go left there, as bits of 32-bit words.
    set_nodes: Sequence[int] | Ints = ()
    sets: Sequence[Ints] | Ints = field(default_factory=list)


class Nodes(NamedTuple):
    """The nodes of all trees, end to end."""

    left: Ints
    right: Ints
    column: Ints
    threshold: Floats
    missing_left: Bools
    cover: Floats
    #: Where a node's category set starts in `sets`, with its number of words; 0 for a split by threshold.
    set_at: Ints
    sets: Ints


@dataclass(frozen=True)
class Trees:
    """Each output is its bias plus one leaf value of each tree that serves it."""

    nodes: Nodes
    values: Floats  # (outputs of a tree, nodes)
    roots: Ints
    first_output: Ints  # (trees,)
    bias: Floats  # (outputs,)

    @classmethod
    def join(cls, trees: Sequence[Tree], bias: Floats) -> Self:
        if not trees:
            raise Unsuitable("the model has no trees")
        ends = np.cumsum([len(tree.left) for tree in trees]).tolist()
        total, roots = check_size(ends[-1]), [0, *ends[:-1]]
        kinds = (np.int32, np.int32, np.int32, float, bool, float, np.int32)
        left, right, column, threshold, missing_left, cover, set_at = (np.zeros(total, kind) for kind in kinds)
        values = np.empty((trees[0].values.shape[1], total))
        sets: list[Ints] = [np.zeros(1, np.uint32)]
        words = 1
        for tree, root, end in zip(trees, roots, ends, strict=True):
            part = slice(root, end)
            left[part], right[part], column[part] = tree.left, tree.right, tree.column
            left[part] += root
            right[part] += root
            threshold[part], missing_left[part], cover[part] = tree.threshold, tree.missing_left, tree.cover
            np.multiply(tree.values.T, tree.weight, out=values[:, part], dtype=float)
            if len(tree.sets):
                packed, starts = _pack(tree.sets)
                set_at[root + np.asarray(tree.set_nodes)] = words + starts
                sets.append(packed)
                words = check_size(words + len(packed))
        nodes = Nodes(left, right, column, threshold, missing_left, cover, set_at, np.concatenate(sets))
        first_output = np.array([tree.first_output for tree in trees])
        return cls(nodes, values, np.array(roots), first_output, np.asarray(bias, float).ravel())


def check_size(count: int) -> int:
    if count > MAX_NODES:
        raise Unsuitable(f"the trees take more than {MAX_NODES:,} nodes or words of categories", surprising=True)
    return count


def as_bits(member: Bools) -> Ints:
    """Category sets, from flags by code on the last axis."""
    padding = [(0, 0)] * (member.ndim - 1) + [(0, -member.shape[-1] % 32)]
    return np.packbits(np.pad(member, padding), axis=-1, bitorder="little").view("<u4")


def _pack(sets: Sequence[Ints] | Ints) -> tuple[Ints, Ints]:
    """The sets end to end, each after its length, and where each starts."""
    sizes = np.fromiter(map(len, sets), int)
    starts = np.cumsum(sizes) - sizes
    words = sets.ravel() if isinstance(sets, np.ndarray) else np.concatenate(sets)
    return np.insert(words.astype(np.uint32), starts, sizes), starts + np.arange(len(sizes))
