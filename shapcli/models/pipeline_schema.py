"""Works out, from a pipeline's steps, what each of its input columns must hold."""

from typing import Any

import numpy as np

from shapcli.core.schema import Schema
from shapcli.models.columnwise import ONE_TO_ONE, branches, is_identity, step_sources
from shapcli.models.family import Family
from shapcli.models.model import flatten, sklearn_class

ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
NUMERIC_STEPS = (ONE_TO_ONE - ENCODERS) | {
    *("KBinsDiscretizer", "SplineTransformer", "PolynomialFeatures", "Normalizer", "PCA", "TruncatedSVD"),
    *("KNNImputer", "IterativeImputer"),
}


def pipeline_schema(steps: list[Any], after: Schema) -> Schema:
    """The schema of the input of `steps`, given that of their output."""
    for step in reversed(steps):
        after = _before(step, after)
    return after


def _before(step: Any, after: Schema) -> Schema:
    name, own = sklearn_class(step), Family().schema(step)
    if own.width is None:
        return after if is_identity(step) else own
    if name in ENCODERS:
        return Schema(own.names, own.width, dict(enumerate(levels.tolist() for levels in step.categories_)))
    if name in NUMERIC_STEPS or (name == "SimpleImputer" and step.statistics_.dtype.kind == "f"):
        carried = _carry(after, step_sources(step, own.width), own) if name == "SimpleImputer" else own
        numeric = frozenset(range(own.width)) - set(carried.levels)
        return Schema(own.names, own.width, carried.levels, numeric=numeric)
    if name == "ColumnTransformer":
        return _before_branches(step, after, own)
    if name == "SimpleImputer" or is_identity(step) or (name and hasattr(step, "get_support")):
        return _carry(after, step_sources(step, own.width), own)
    return own


def _before_branches(transformer: Any, after: Schema, own: Schema) -> Schema:
    levels: dict[int, list[Any]] = {}
    categorical: frozenset[int] = frozenset()
    numeric: frozenset[int] = frozenset()
    for name, branch, positions in branches(transformer):
        outputs = transformer.output_indices_[name]
        window = {at: at - outputs.start for at in range(outputs.start, outputs.stop)}
        inner = pipeline_schema(flatten(branch), _renumber(after, window, Schema()))
        outer = _carry(inner, positions, own)
        levels, categorical, numeric = (
            levels | outer.levels,
            categorical | outer.categorical,
            numeric | outer.numeric,
        )
    return Schema(own.names, own.width, levels, categorical, numeric - set(levels))


def _carry(after: Schema, sources: Any, own: Schema) -> Schema:
    """Pass what is known of each column back to its source; a repeated source keeps its first use."""
    _, firsts = np.unique(sources, return_index=True)
    return _renumber(after, {int(at): int(sources[at]) for at in firsts}, own)


def _renumber(schema: Schema, to: dict[int, int], own: Schema) -> Schema:
    return Schema(
        own.names,
        own.width,
        {to[at]: levels for at, levels in schema.levels.items() if at in to},
        frozenset(to[at] for at in schema.categorical if at in to),
        frozenset(to[at] for at in schema.numeric if at in to),
    )
