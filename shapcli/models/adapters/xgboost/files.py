"""XGBoost's model files: JSON, and the same document as binary JSON."""

import json
import re
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np
import orjson

from shapcli.core.arrays import Ints
from shapcli.core.libraries import release
from shapcli.core.tree_checks import (
    MAX_OUTPUTS,
    check_counts,
    check_depth,
    check_features,
    check_outputs,
    check_trees,
    demand,
    demand_boundaries,
    within,
)
from shapcli.core.trees import MAX_NODES
from shapcli.models.adapters.xgboost import ubjson
from shapcli.models.adapters.xgboost.adapter import FROM_OLD_FILE

Json = dict[str, Any]

#: XGBoost holds a category in a 32-bit float, whose whole numbers are exact below this.
MAX_CATEGORY = 1 << 24
NO_CHILD = -1
BY_CATEGORY = 1
NODE_ARRAYS = ("left_children", "right_children", "parents", "split_indices", "split_conditions", "default_left")
STATISTICS = ("loss_changes", "sum_hessian")
FLOAT_ARRAY = re.compile(
    rb'"(base_weights|leaf_weights|weights|split_conditions|loss_changes|sum_hessian)"\s*:\s*\[([^]]*)]'
)
#: How many values a leaf of the first tree has, in either form of file.
LEAF_SIZE = re.compile(rb'size_leaf_vector(?:"\s*:\s*"|SL.{8})(\d+)', re.DOTALL)


def recognises(content: bytes) -> bool:
    start = content[:64].lstrip()
    return start.startswith(b"{") and (b"learner" in start or b"learner_model_param" in content)


def load(library: ModuleType, content: bytes) -> object:
    leaf_size = LEAF_SIZE.search(content)
    if leaf_size and int(leaf_size[1]) > 1:
        # A release that meets the other layout crashes, though the file is sound.
        is_new = b"leaf_weights" in content
        if is_new != (release("xgboost") >= (3, 2)):
            raise ValueError(f"its multi-output trees need xgboost{'>=' if is_new else '<'}3.2")
    booster = library.Booster(model_file=bytearray(content))
    booster.set_attr(**{FROM_OLD_FILE: "0" if b"feature_segments" in content else "1"})
    return booster


def check(content: bytes) -> None:
    learner = _read(content)["learner"]
    shape = learner["learner_model_param"]
    width = int(shape["num_feature"])
    classes = int(shape["num_class"])
    targets = int(shape.get("num_target", 1))
    outputs = max(classes, targets)
    check_counts(width, outputs)
    demand(
        classes >= 0 and targets > 0 and min(classes, targets) <= 1, "its number of classes or targets is out of range"
    )
    if softmax := learner["objective"].get("softmax_multiclass_param"):
        demand(int(softmax["num_class"]) == classes, "it has two different numbers of classes")
    demand(np.size(json.loads(shape["base_score"])) in (1, outputs), "base_score does not match its outputs")
    for name in ("feature_names", "feature_types"):
        demand(len(learner.get(name, ())) in (0, width), f"{name} does not match its {width:,} features")

    booster = learner["gradient_booster"]
    model = (booster["gbtree"] if booster["name"] == "dart" else booster)["model"]
    if booster["name"] == "gblinear":
        demand(len(model["weights"]) == (width + 1) * outputs, "its weights do not match its features and outputs")
        return
    _check_rounds(booster, model)
    _check_levels(model.get("cats"), width)
    if trees := model["trees"]:
        per_leaf = {int(tree["tree_param"]["size_leaf_vector"]) or 1 for tree in trees}  # old versions write 0
        demand(per_leaf in ({1}, {outputs}), "its leaves do not match its outputs")
        check_outputs(model["tree_info"], min(per_leaf), outputs)
        _check_trees(trees, width, min(per_leaf))


def _read(content: bytes) -> Json:
    if content.startswith(b"{L"):
        return ubjson.loads(content)
    return orjson.loads(FLOAT_ARRAY.sub(_of_equal_length, content))


def _of_equal_length(array: re.Match[bytes]) -> bytes:
    """Only a float array's length is checked, so a text stands in for it.

    That halves the time, and spares the parser the NaN and Infinity that XGBoost writes although JSON has neither.
    """
    name, items = array.groups()
    length = items.count(b",") + 1 if items.strip() else 0
    return b'"%b":"%b"' % (name, b"0" * length)


def _check_rounds(booster: Json, model: Json) -> None:
    """What is listed by tree or by round."""
    count = len(model["trees"])
    settings = model["gbtree_model_param"]
    demand(int(settings["num_trees"]) == count == len(model["tree_info"]), "it has two different numbers of trees")
    demand(0 < int(settings.get("num_parallel_tree", 1)) <= (count or MAX_OUTPUTS), "num_parallel_tree is out of range")
    demand(sorted(tree["id"] for tree in model["trees"]) == list(range(count)), "its trees are misnumbered")
    for holder in (booster, model):
        if "weight_drop" in holder:
            demand(len(holder["weight_drop"]) == count, "weight_drop does not match its trees")
    if "iteration_indptr" in model:
        demand_boundaries(model["iteration_indptr"], count, "its boosting rounds")


def _check_trees(trees: list[Json], width: int, per_leaf: int) -> None:
    demand(max(int(tree["tree_param"]["num_feature"]) for tree in trees) == width, "it has two numbers of features")
    demand(len({"leaf_weights" in tree for tree in trees}) == 1, "a tree has no leaf_weights")
    sizes = np.array([_size(tree, number, per_leaf) for number, tree in enumerate(trees)])
    left = _joined(trees, "left_children")
    right = _joined(trees, "right_children")
    splits = np.flatnonzero(left != NO_CHILD)
    parent = check_trees(sizes, splits, left[splits], right[splits])
    check_depth(sizes, parent)
    check_features(_joined(trees, "split_indices")[splits], width)

    roots = np.cumsum(sizes) - sizes
    stated = _joined(trees, "parents")
    stated[roots] = 0  # versions differ in what they write for a root
    demand(within(stated, np.repeat(sizes, sizes)), "a tree has a parent index out of range")
    demand((stated + np.repeat(roots, sizes) == parent) | (parent < 0), "a tree's parents and children disagree")
    pruned = np.add.reduceat(parent < 0, roots, dtype=int) - 1
    demand(pruned == [int(tree["tree_param"].get("num_deleted", 0)) for tree in trees], "a tree has stray nodes")
    _check_category_sets([tree for tree in trees if "split_type" in tree])


def _size(tree: Json, number: int, per_leaf: int) -> int:
    """The number of nodes, once the tree's arrays are found to match it."""
    size = int(tree["tree_param"]["num_nodes"])
    has_statistics = per_leaf == 1 or "leaf_weights" in tree  # old trees with a vector in each leaf have none
    lengths = {len(tree[name]) for name in NODE_ARRAYS + (STATISTICS if has_statistics else ())}
    if "split_type" in tree:
        lengths.add(len(tree["split_type"]))
    demand(lengths == {size}, f"the arrays of tree {number} do not match its {size:,} nodes")
    if per_leaf > 1 and "leaf_weights" in tree:  # a leaf's right child is its place among them
        places = np.asarray(tree["right_children"])[np.asarray(tree["left_children"]) == NO_CHILD]
        has_values = len(tree["leaf_weights"]) == len(places) * per_leaf and bool(within(places, len(places)).all())
    else:
        has_values = len(tree["base_weights"]) == size * per_leaf
    demand(has_values, f"the values of tree {number} do not match its leaves")
    return size


def _check_category_sets(trees: list[Json]) -> None:
    """A tree lists the nodes that split by category, and for each a run of its `categories`."""
    counts = _lengths(trees, "categories_nodes")
    for name in ("categories_segments", "categories_sizes"):
        demand(_lengths(trees, name) == counts, "a tree's category sets do not match its splits")
    sizes = _lengths(trees, "split_type")
    nodes = _joined(trees, "categories_nodes") + np.repeat(np.cumsum(sizes) - sizes, counts)
    kinds = _joined(trees, "split_type")
    demand(within(kinds, BY_CATEGORY + 1), "a split is of an unknown type")
    matches = within(_joined(trees, "categories_nodes"), np.repeat(sizes, counts)).all()
    demand(matches and np.array_equal(nodes, np.flatnonzero(kinds)), "a tree's category sets do not match its splits")
    if not len(nodes):
        return
    starts = _joined(trees, "categories_segments")
    lengths = _joined(trees, "categories_sizes")
    held = _lengths(trees, "categories")
    room = np.repeat(held, counts)
    demand(within(starts, room) & within(lengths - 1, room - starts), "a category set is empty or out of range")
    codes = _joined(trees, "categories")
    demand(within(codes, MAX_CATEGORY), "a category code is out of range")
    starts += np.repeat(np.cumsum(held) - held, counts)
    demand(starts == np.cumsum(lengths) - lengths, "category sets overlap")
    words = np.maximum.reduceat(codes, starts) // 32  # XGBoost keeps a bit for every code up to a set's highest
    demand(words.sum() <= MAX_NODES, f"its category sets take more than {MAX_NODES:,} words")


def _check_levels(stored: Json | None, width: int) -> None:
    """The levels of all categorical columns: numbers, or text cut at `offsets`. XGBoost keeps them from 3.1 on."""
    if stored is None:
        return
    demand(len(stored["enc"]) in (0, width), "its category levels do not match its features")
    counts = []
    for column in stored["enc"]:
        if len(column.get("offsets", ())):
            demand_boundaries(column["offsets"], len(column["values"]), "the names of its categories")
        counts.append(max(len(column["offsets"]) - 1, 0) if "offsets" in column else len(column["values"]))
    order = stored["sorted_idx"]
    has_segments = np.array_equal(stored["feature_segments"], np.cumsum([0, *counts])) if counts else True
    demand(has_segments and len(order) == sum(counts), "its category levels do not match its features")
    demand(within(order, np.repeat(counts, counts) if counts else 0), "the order of its categories is out of range")


def _lengths(trees: list[Json], name: str) -> Ints:
    return np.array([len(tree[name]) for tree in trees], int)


def _joined(trees: list[Json], name: str) -> Ints:
    """One array of each tree, end to end."""
    arrays = [tree[name] for tree in trees]
    if arrays and isinstance(arrays[0], np.ndarray):
        return np.concatenate(arrays, dtype=np.int64)
    return np.fromiter(chain.from_iterable(arrays), np.int64)
