"""Fits a multivariate normal, and draws from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shapcli.core.arrays import Floats, equal_rows, ratio
from shapcli.core.conditioning import correlation

EM_STEPS = 100
EM_SETTLED = 1e-5


@dataclass(frozen=True)
class Normal:
    """Kept as scales and correlations, so that units cannot matter."""

    mean: Floats
    deviations: Floats
    correlation: Floats

    @classmethod
    def fit(cls, data: Floats) -> Self:
        """The sample moments; with NaN among the data, their maximum-likelihood counterparts."""
        constant = np.nanmin(data, axis=0) == np.nanmax(data, axis=0)
        centre = np.where(constant, np.nanmin(data, axis=0), np.nanmean(data, axis=0))
        unit = np.nanmax(np.abs(data - centre), axis=0)
        shift, covariance = _moments(np.where(np.isnan(data), np.nan, ratio(data - centre, unit)))
        deviations, matrix = correlation(covariance * len(data) / max(len(data) - 1, 1))
        return cls(centre + shift * unit, deviations * unit, matrix)

    def standardize(self, data: Floats) -> Floats:
        """Missing values stay NaN."""
        return (data - self.mean) * ratio(np.ones(1), self.deviations)

    def draw(self, count: int, seed: int) -> Floats:
        """Standardised draws, spread evenly so that their averages are nearly those of the distribution."""
        from scipy.special import ndtri

        strengths, directions = np.linalg.eigh(self.correlation)
        root = (directions * np.sqrt(np.maximum(strengths, 0))) @ directions.T
        return ndtri(even_uniforms(count, len(root), seed)) @ root


def even_uniforms(count: int, width: int, seed: int) -> Floats:
    """Scrambled Sobol points strictly inside the unit cube. `count` is a power of two."""
    from scipy.stats import qmc

    return qmc.Sobol(width, seed=seed, bits=30).random(count) + 0.5**31


def _moments(data: Floats) -> tuple[Floats, Floats]:
    """Mean and covariance, by expectation-maximisation where values are missing."""
    missing = np.isnan(data)
    filled = np.where(missing, 0.0, data)
    gaps = [(pattern, rows) for pattern, rows in equal_rows(missing) if pattern.any()]
    unseen, covariance = np.zeros((2, data.shape[1], data.shape[1]))
    for _ in range(EM_STEPS):
        mean, previous = filled.mean(axis=0), covariance
        covariance = ((filled - mean).T @ (filled - mean) + unseen) / len(data)
        deviations, matrix = correlation(covariance)
        if not gaps or (np.abs(covariance - previous) <= EM_SETTLED * np.outer(deviations, deviations)).all():
            break
        scores, unseen = ratio(filled - mean, deviations), np.zeros_like(unseen)
        for absent, rows in gaps:
            slopes = np.linalg.solve(matrix[~absent][:, ~absent], matrix[~absent][:, absent])
            scale = deviations[absent]
            filled[np.ix_(rows, absent)] = mean[absent] + scores[rows][:, ~absent] @ slopes * scale
            left = matrix[absent][:, absent] - matrix[absent][:, ~absent] @ slopes
            unseen[np.ix_(absent, absent)] += len(rows) * left * np.outer(scale, scale)
    return mean, covariance
