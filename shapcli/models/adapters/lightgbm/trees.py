"""LightGBM's boosters, from their text form."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shapcli.core.arrays import Floats, Ints
from shapcli.core.errors import Unsuitable
from shapcli.core.trees import LEAF, Tree, Trees
from shapcli.models.adapters.lightgbm.adapter import booster_of, read_sections
from shapcli.models.adapters.parsed_trees import Parsed, read_columns

#: The lowest two bits of a split's decision type.
BY_CATEGORY = 1
DEFAULT_LEFT = 2
#: The kinds of missing value that its next two bits name.
NONE_MISSING = 0
ZERO_MISSING = 1
#: Anything closer to 0 is 0.
TINY = float(np.float32(1e-35))


def parse(estimator: Any) -> Parsed:
    """Each input has two tree columns: itself, and after all those a copy in which 0 is missing."""
    booster = booster_of(estimator)
    header, *sections = read_sections(booster.model_to_string())
    if any(section.get("is_linear") == "1" for section in sections):
        raise Unsuitable("its leaves hold linear models", surprising=True)
    outputs = int(header["num_tree_per_iteration"])
    width = booster.num_feature()
    weight = outputs / len(sections) if "average_output" in header else 1.0
    trees = _trees(sections, width, outputs, weight)
    read = partial(_read, width=width, stored=booster.pandas_categorical or [])
    return Parsed(Trees.join(trees, np.zeros(outputs)), np.tile(np.arange(width), 2), read)


def _read(inputs: Any, columns: Ints, width: int, stored: list[list[Any]]) -> Floats:
    kinds = list(getattr(inputs, "dtypes", [])) if stored else []
    categoricals = [at for at, kind in enumerate(kinds) if kind == "category"]
    levels = dict(zip(categoricals, stored, strict=False))
    is_single = isinstance(inputs, np.ndarray) and inputs.dtype != np.float64
    matrix = read_columns(inputs, columns % width, np.float32 if is_single else np.float64, levels)
    zero = np.where(columns < width, 0.0, np.nan)  # as each tree column reads it
    return np.where(np.abs(matrix) <= TINY, zero[:, None], matrix)


def _trees(sections: list[dict[str, str]], width: int, outputs: int, weight: float) -> list[Tree]:
    """Each field is converted for all trees at once. A tree's nodes are its splits, and then its leaves."""

    def numbers(name: str, kind: type = int) -> np.ndarray:
        return np.array(" ".join(fields.get(name, "") for fields in sections).split(), kind)

    leaves = numbers("num_leaves")
    splits = leaves - 1
    is_split = np.repeat(np.tile([True, False], len(sections)), np.c_[splits, leaves].ravel())

    def by_node(of_splits: np.ndarray, of_leaves: ArrayLike) -> np.ndarray:
        joined = np.empty(len(is_split), of_splits.dtype)
        joined[is_split] = of_splits
        joined[~is_split] = of_leaves
        return joined

    def children(name: str) -> Ints:
        """A negative child is the complement of a leaf's number."""
        child = numbers(name)
        return by_node(np.where(child < 0, np.repeat(splits, splits) + ~child, child), LEAF)

    threshold = by_node(numbers("threshold", float), 0.0)
    decision = by_node(numbers("decision_type"), 0)
    by_category = (decision & BY_CATEGORY) != 0
    missing = (decision >> 2) & 0b11
    reads_copy = (missing == ZERO_MISSING) & ~by_category
    column = by_node(numbers("split_feature"), LEAF) + width * reads_copy
    missing_left = np.where(missing == NONE_MISSING, threshold >= 0, (decision & DEFAULT_LEFT) != 0) & ~by_category
    # Versions differ in whether a tree of one leaf has a count.
    leaf_counts = " ".join(fields["leaf_count"] if fields["num_leaves"] != "1" else "1" for fields in sections)
    cover = by_node(numbers("internal_count"), np.array(leaf_counts.split(), int))
    values = by_node(np.zeros(splits.sum()), numbers("leaf_value", float))
    left = children("left_child")
    right = children("right_child")

    trees = []
    for at, (start, stop) in enumerate(pairwise([0, *np.cumsum(splits + leaves).tolist()])):
        own = slice(start, stop)
        listed = by_category[own].nonzero()[0]
        tree = Tree(
            left=left[own],
            right=right[own],
            column=column[own],
            threshold=threshold[own],
            missing_left=missing_left[own],
            cover=cover[own],
            values=values[own, None],
            first_output=at % outputs,
            weight=weight,
            set_nodes=listed,
            sets=_category_sets(sections[at], threshold[own][listed]) if len(listed) else [],
        )
        trees.append(tree)
    return trees


def _category_sets(fields: dict[str, str], thresholds: Floats) -> list[Ints]:
    """The threshold of a split by category is the number of its set."""
    words = np.array(fields["cat_threshold"].split(), int)
    stored = np.split(words, np.array(fields["cat_boundaries"].split(), int)[1:-1])
    return [stored[int(at)] for at in thresholds]
