"""`shapcli game`: solve a cooperative game that is given as a table."""

from typing import Any

import numpy as np

from shapcli.analysis.efficiency import check_efficiency
from shapcli.core import spectrum
from shapcli.core.arrays import Floats
from shapcli.core.document import residual_entries

PRECISION = 1e-15


def solve_game(players: list[str], table: Floats) -> dict[str, Any]:
    coefficients = spectrum.walsh_hadamard(table)
    shapley = spectrum.shapley_values(coefficients)
    gap, ok = check_efficiency(shapley, table[0], table[-1], PRECISION)
    banzhaf = 2 * coefficients[1 << np.arange(len(players))]
    return {
        "schema": "shapcli/game/1",
        "players": players,
        "accuracy": "exact",
        "base_value": float(table[0]),
        "grand_value": float(table[-1]),
        "shapley": dict(zip(players, shapley.tolist(), strict=True)),
        "banzhaf": dict(zip(players, banzhaf.tolist(), strict=True)),
        "efficiency": {"gap": float(gap), "ok": bool(ok)},
        "residuals": residual_entries(spectrum.residuals(coefficients, PRECISION * np.abs(table).max()), players),
    }
