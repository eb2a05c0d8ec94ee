"""Results as plain, strictly JSON-ready data."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shapcli.core.attribution import NO_PARTNER, Residuals

if TYPE_CHECKING:
    from shapcli.core.explanation import Explanation

EXPLANATION_SCHEMA = "shapcli/explanation/1"


def plain(value: Any) -> Any:
    """One cell as JSON can hold it: missing is None; infinities, dates and the like are text."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    return None if str(value) in ("<NA>", "NaT") else str(value)


def plain_column(column: NDArray[Any]) -> list[Any]:
    if column.dtype.kind in "biu" or (column.dtype.kind == "f" and np.isfinite(column).all()):
        return column.tolist()
    return [plain(value) for value in column]


def residual_entries(residuals: Residuals, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """One game's residuals, by player."""
    columns = (residuals.norm, residuals.rms, residuals.share, residuals.partner, residuals.sampled)
    return {
        name: {
            "norm": norm if math.isfinite(norm) else None,
            "rms": rms,
            "share": share,
            "partner": None if partner == NO_PARTNER else names[partner],
            "sampled": sampled,
        }
        for name, norm, rms, share, partner, sampled in zip(names, *(c.tolist() for c in columns), strict=True)
    }


def row_entries(explanation: "Explanation") -> Iterator[dict[str, Any]]:
    names, errors, residuals = explanation.features, explanation.standard_errors, explanation.residuals
    ids = [None] * len(explanation) if explanation.id is None else plain_column(explanation.id)
    inputs = {name: plain_column(column) for name, column in explanation.inputs.items()}
    optional = {"probability": explanation.probability, "refit_prediction": explanation.refit_prediction}
    extras = {name: part.tolist() for name, part in (optional | explanation.extras).items() if part is not None}
    for at in range(len(explanation)):
        yield {
            "row": int(explanation.row[at]),
            "id": ids[at],
            "output": explanation.output[at],
            "base_value": float(explanation.base_value[at]),
            "prediction": float(explanation.prediction[at]),
            "inputs": {name: column[at] for name, column in inputs.items()},
            "attributions": dict(zip(names, explanation.attributions[at].tolist(), strict=True)),
            "standard_errors": None if errors is None else dict(zip(names, errors[at].tolist(), strict=True)),
            "efficiency": {"gap": float(explanation.gap[at]), "ok": bool(explanation.efficient[at])},
            "residuals": None if residuals is None else residual_entries(residuals[at], names),
            **{name: part[at] for name, part in extras.items()},
        }


def explanation_document(explanation: "Explanation") -> dict[str, Any]:
    return {"schema": EXPLANATION_SCHEMA, **vars(explanation.run), "rows": list(row_entries(explanation))}
