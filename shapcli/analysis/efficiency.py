"""The efficiency check: do the attributions lead from the base value to the prediction?"""

import numpy as np

from shapcli.core.arrays import Bools, Floats


def check_efficiency(attributions: Floats, base: Floats, prediction: Floats, precision: float) -> tuple[Floats, Bools]:
    """The gap, and whether rounding explains it. Players are on the last axis of `attributions`."""
    gap = base + attributions.sum(axis=-1) - prediction
    size = np.abs(base) + np.abs(prediction) + np.abs(attributions).sum(axis=-1)
    return gap, np.abs(gap) <= min(1e5 * precision, 2e-5) * size
