"""What a solver returns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, ratio

NO_PARTNER = -1
#: From this share on, a feature is marked as acting mostly together with others.
HIGH_SHARE = 0.5


@dataclass(frozen=True)
class Residuals:
    """Shapley residuals. Each array has the players on its last axis."""

    rms: Floats
    share: Floats
    partner: Ints  # the player that each interacts with most, or NO_PARTNER
    sampled: Bools

    @classmethod
    def of(cls, rms: Floats, gradient: Floats, partner: Ints, rounding: Floats | float, sampled: bool = False) -> Self:
        """From the root mean squares of each player's residual and marginal contributions."""
        real = rms > 8 * rounding
        rms = np.where(real, rms, 0.0)
        share = np.minimum(ratio(rms, gradient), 1.0)
        return cls(rms, share, np.where(real, partner, NO_PARTNER), np.full(rms.shape, sampled))

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> Self:
        """The residuals of additive games."""
        return cls.of(np.zeros(shape), np.zeros(shape), np.zeros(shape, int), 0.0)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    @property
    def norm(self) -> Floats:
        """The Euclidean norm over all edges of the hypercube; infinite once it overflows."""
        half, odd = divmod(self.rms.shape[-1] - 1, 2)
        with np.errstate(over="ignore"):
            return np.ldexp(self.rms * np.sqrt(1.0 + odd), half)


@dataclass(frozen=True)
class Attribution:
    values: Floats  # (rows, outputs, players)
    base: Floats  # (outputs,)
    errors: Floats | None = None  # like values; None when nothing was sampled
    residuals: Residuals | None = None
    #: Rows whose sampling ran out of budget before it met the tolerance.
    unsettled: int = 0
    #: (rows,): the evaluations that sampling spent on each row.
    spent: Ints | None = None
