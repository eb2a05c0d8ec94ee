"""Decides whether numbers are a model's category codes, or labels whose codes it did not keep."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from shapcli.data.inference import Knowledge
from shapcli.data.table import Part


def settle_codes(known: Knowledge, parts: Sequence[Part]) -> Knowledge:
    """The columns that stay categoricals need their levels, and are refused without them."""
    schema = known.schema
    codes = frozenset(at for at in schema.maybe_codes - set(schema.levels) if _are_codes(known, parts, at))
    return replace(known, schema=replace(schema, categorical=schema.categorical - codes, codes=schema.codes | codes))


def _are_codes(known: Knowledge, parts: Sequence[Part], at: int) -> bool:
    if at in known.declared:
        return known.declared[at] == "number"
    columns = [part.cells(known.text)[at] for part in parts]
    if any(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
        return False
    # In Python the rows are as the model's user hands them over. A file may have lost their dtype.
    return any(part.style.kind == "memory" for part in parts)
