"""Recognises numbers that are simple fractions."""

import math
from fractions import Fraction

import numpy as np

from shapcli.core.arrays import Floats

MAX_DENOMINATOR = 100_000
#: The most that the chance may be of an arbitrary number passing for a fraction.
COINCIDENCE = 1e-5


def as_fractions(values: Floats, rounding: float) -> list[Fraction] | None:
    """None unless all the values are within `rounding` of fractions over one small denominator."""
    most = int(min(MAX_DENOMINATOR, math.sqrt(COINCIDENCE / rounding))) if rounding else 1
    if most < 1:
        return None
    found, common = {}, 1
    for value in np.unique(values).tolist():
        found[value] = fraction = Fraction(value).limit_denominator(most)
        common = math.lcm(common, fraction.denominator)
        # A value that is merely tiny is not 0.
        if abs(fraction - value) > rounding or common > most or (value and not fraction):
            return None
    return [found[value] for value in values.tolist()]
