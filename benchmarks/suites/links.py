"""Probabilities of boosted trees beside shap's model_output="probability", and other links beside a general method."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.harness import relative_error, report, timed
from benchmarks.models import as_numbers, one_hot_pipeline
from shapcli import explain

ROWS = 2000
REFERENCE = 2000
#: shap's time is linear in rows, and its default is to keep this many reference rows.
PEER_ROWS = 200
PEER_REFERENCE = 100
#: Errors are measured on this many rows, spread evenly, against enumeration.
JUDGED_ROWS = 40
ENUMERATE = 10**9


def booster(bench, kind=XGBClassifier, **settings):
    return kind(n_estimators=100, max_depth=6, n_jobs=bench.threads, **settings)


@cache
def adult(bench):
    """Text as codes, which shap needs."""
    frame, target = bench.data("adult")
    return pd.DataFrame(as_numbers(frame, None)[0], columns=frame.columns), target == np.unique(target)[-1]


def _judged(count):
    return np.arange(0, count, count // JUDGED_ROWS)


def _options(bench):
    return {"scale": "response", "jobs": bench.threads, "residuals": False}


@dataclass(frozen=True)
class Outcome:
    milliseconds: float  # a row, with all set-up
    error: float
    coverage: float
    budget: int
    truth: np.ndarray  # of the judged rows

    def __str__(self):
        return f"{self.milliseconds:.2f} ms a row, error {self.error:.1%}, coverage {self.coverage:.0%}"


def _ours(bench, model, rows, reference):
    options = _options(bench)
    seconds, result = timed(lambda: explain(model, rows, reference, **options), 2)  # it compiles on first use
    judged = _judged(len(rows))
    truth = explain(model, rows.iloc[judged], reference, budget=ENUMERATE, **options).attributions
    values = result.attributions[judged]
    covered = np.abs(values - truth) <= 1.96 * result.standard_errors[judged] + 1e-7
    error = relative_error(values, truth)
    return Outcome(1e3 * seconds / len(rows), error, covered.mean(), result.run.options["budget"], truth)


def probabilities(bench):
    import shap

    frame, target = adult(bench)
    model = booster(bench).fit(frame, target)
    rows = frame[:ROWS]
    for size in (PEER_REFERENCE, REFERENCE):
        reference = frame.sample(size, random_state=0)
        ours = _ours(bench, model, rows, reference)
        peer = shap.TreeExplainer(model, reference.sample(PEER_REFERENCE, random_state=0), model_output="probability")
        theirs = 1e3 * timed(lambda peer=peer: peer.shap_values(rows[:PEER_ROWS]), 2)[0] / PEER_ROWS
        their_error = relative_error(peer.shap_values(rows.iloc[_judged(ROWS)]), ours.truth)
        report(
            f"XGBoost, {size:,} reference rows",
            str(ours),
            f"shap {theirs:.2f} ms, error {their_error:.1%}",
            f"{theirs / ours.milliseconds:.1f}x its speed",
            f"{ours.error / their_error:.2f} of its error",
        )


def _beside_general(bench, name, model, frame):
    """The general method gets the same budget, and calls the model."""
    rows = frame[: ROWS // 4]
    reference = frame.sample(REFERENCE // 4, random_state=0)
    ours = _ours(bench, model, rows, reference)
    judged = rows.iloc[_judged(len(rows))]
    options = _options(bench) | {"method": "kernel", "budget": ours.budget}
    seconds, result = timed(lambda: explain(model, judged, reference, **options), 1)
    general = 1e3 * seconds / len(judged)
    report(name, str(ours), f"kernel {general:.1f} ms, error {relative_error(result.attributions, ours.truth):.1%}")


def calibrated(bench):
    frame, target = adult(bench)
    model = CalibratedClassifierCV(booster(bench), method="isotonic", cv=3).fit(frame, target)
    _beside_general(bench, "XGBoost, isotonic, 3 folds", model, frame)


def logistic(bench):
    frame, target = bench.data("adult")
    model = one_hot_pipeline(frame, LogisticRegression()).fit(frame, target)
    _beside_general(bench, "Logistic regression, one-hot", model, frame)


def others(bench):
    frame, target = bench.data("california")
    classes = np.digitize(target, np.quantile(target, [1 / 3, 2 / 3]))
    _beside_general(bench, "XGBoost, softmax of 3", booster(bench).fit(frame, classes), frame)
    poisson = booster(bench, XGBRegressor, objective="count:poisson").fit(frame, target)
    _beside_general(bench, "XGBoost, Poisson", poisson, frame)
    _beside_general(bench, "Isolation forest", IsolationForest(random_state=0).fit(frame), frame)


PARTS = [probabilities, calibrated, logistic, others]
