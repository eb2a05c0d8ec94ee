"""What a parser returns, and how the model's inputs become the numbers that its trees compare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shapcli.core.arrays import Floats, Ints
from shapcli.core.trees import Trees
from shapcli.models.frames import float_matrix


@dataclass(frozen=True)
class Parsed:
    trees: Trees
    #: (tree columns,): the estimator's input column behind each.
    sources: Ints
    #: (the estimator's inputs, some tree columns) -> their values, (those columns, rows). NaN is missing.
    read: Callable[[Any, Ints], Floats]
    #: The input columns behind each tree column that depends on several.
    combined: Sequence[list[int]] = ()


def read_columns(
    inputs: Any, columns: Ints, kind: Any = np.float64, levels: dict[int, list[Any]] | None = None, absent: float = 0.0
) -> Floats:
    """Rounded to the floats that the library works in. Labels become their position among `levels`, or NaN.

    `absent` is what a sparse matrix means by leaving an entry out.
    """
    numbers = float_matrix(inputs) if isinstance(inputs, pd.DataFrame) else inputs
    if isinstance(numbers, np.ndarray) and numbers.dtype.kind == "f" and not levels:
        with np.errstate(over="ignore"):
            return numbers.T[columns].astype(kind, copy=False).astype(float, copy=False)
    matrix = np.full((len(columns), inputs.shape[0]), absent)
    if hasattr(inputs, "tocsc"):
        entries = inputs.tocsc()[:, columns].tocoo()
        matrix[entries.col, entries.row] = entries.data.astype(kind)
        return matrix
    with np.errstate(over="ignore"):
        for values, at in zip(matrix, columns.tolist(), strict=True):
            column = inputs.iloc[:, at].array if isinstance(inputs, pd.DataFrame) else inputs[:, at]
            values[:] = _numbers(column, kind, (levels or {}).get(at))
    return matrix


def _numbers(column: Any, kind: Any, levels: list[Any] | None) -> Floats:
    """`column` is an array of NumPy's or of pandas'."""
    if isinstance(column, pd.Categorical) and (levels is None or column.categories.tolist() == levels):
        codes = column.codes
    elif levels is not None:
        known = [level for level in levels if level == level]
        codes = pd.Index(known, dtype=object).get_indexer(pd.Index(np.asarray(column, object), dtype=object))
    else:
        return column.astype(kind) if isinstance(column, np.ndarray) else column.to_numpy(kind, na_value=np.nan)
    return np.where(codes < 0, np.nan, codes)
