"""Wrappers that put a link on top of other estimators: calibration, and a transformed target."""

from functools import cache, partial
from typing import Any

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.core.libraries import release
from shapcli.models.adapters.base import both_classes, library_class
from shapcli.models.adapters.link import LOGIT, SOFTMAX, Members
from shapcli.models.adapters.sklearn.links import normalise

#: Temperature scaling adds this to a probability before it takes the logarithm.
TEMPERATURE_FLOOR = 1e-12
EPSILON = np.finfo(float).eps


def members_of(estimator: Any) -> Members | None:
    name = library_class(estimator).__name__
    if name == "TransformedTargetRegressor":
        return Members([estimator.regressor_], "response", partial(_transformed_back, estimator.transformer_))
    if name != "CalibratedClassifierCV":
        return None
    folds = estimator.calibrated_classifiers_
    if any(len(fold.estimator.classes_) != len(estimator.classes_) for fold in folds):  # a fold missed a class
        return None
    member = folds[0].estimator
    if _calibrates_logits():
        scale = "probability" if hasattr(member, "predict_proba") else "raw"
    else:
        scale = "raw" if hasattr(member, "decision_function") else "probability"
    return Members([fold.estimator for fold in folds], scale, partial(_mean_of_folds, folds, scale))


@cache
def _calibrates_logits() -> bool:
    """From version 1.10 it prefers a member's probabilities, and takes their logits unless the map is isotonic."""
    return release("sklearn") >= (1, 10)


def _transformed_back(transformer: Any, predictions: list[Floats]) -> Floats:
    return np.asarray(transformer.inverse_transform(predictions[0]))


def _mean_of_folds(folds: list[Any], scale: str, scores: list[Floats]) -> Floats:
    return np.mean([_calibrated(fold, scale, own) for fold, own in zip(folds, scores, strict=True)], axis=0)


def _calibrated(fold: Any, scale: str, scores: Floats) -> Floats:
    """What the calibrators' own `predict` gives, without its checks, which cost more than the sums."""
    if scale == "probability" and fold.method != "isotonic" and _calibrates_logits():
        scores = _logits_of_probabilities(fold.method, scores)
        scale = "raw"
    if fold.method == "temperature":
        return SOFTMAX(fold.calibrators[0].beta_ * _logits(scale, scores))
    chances = [
        np.interp(own, each.X_thresholds_, each.y_thresholds_)
        if fold.method == "isotonic"
        else LOGIT(-(each.a_ * own + each.b_))
        for each, own in zip(fold.calibrators, scores.T, strict=True)
    ]
    return both_classes(chances[0]) if len(chances) == 1 else normalise(np.transpose(chances))


def _logits_of_probabilities(method: str, chances: Floats) -> Floats:
    chances = np.clip(chances, EPSILON, 1 - EPSILON)
    if method == "sigmoid":
        return np.log(chances / (1 - chances))
    return np.log(both_classes(chances[:, 0]) if chances.shape[1] == 1 else chances)


def _logits(scale: str, scores: Floats) -> Floats:
    binary = scores.shape[1] == 1
    if scale == "raw":
        return np.hstack([-scores, scores]) if binary else scores
    return np.log(np.maximum(both_classes(scores[:, 0]) if binary else scores, 0) + TEMPERATURE_FLOOR)
