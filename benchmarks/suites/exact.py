"""Exact values for any model."""

import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from benchmarks.harness import process, report, timed
from benchmarks.models import as_numbers, one_hot_network
from shapcli import explain
from shapcli.core import spectrum


def pipelines(bench):
    for name in ("adult", "bike"):
        _pipeline(bench, name)


def _pipeline(bench, name, rows=40):
    import shap

    frame, target = bench.data(name)
    model, predict = one_hot_network(frame, target)
    frame = frame.sample(100 + rows, random_state=0)
    matrix, on_codes = as_numbers(frame, predict)
    peer = shap.ExactExplainer(on_codes, shap.maskers.Independent(matrix[:100], max_samples=100))
    peer(matrix[100:102], silent=True)  # it compiles on first use
    theirs, expected = timed(lambda: peer(matrix[100:], silent=True).values, 1)
    ours, result = timed(lambda: explain(model, frame[100:], frame[:100], method="exact", jobs=bench.threads))
    report(
        f"One-hot MLP on {name}, 100 reference rows",
        f"{1e3 * ours / rows:.1f} ms a row, shap {1e3 * theirs / rows:.0f} ms: {theirs / ours:.1f}x",
        f"largest difference {np.abs(result.attributions - expected).max():.0e}",
    )


def overhead(bench):
    frame, target = bench.data("california")
    frame = (frame - frame.mean()) / frame.std() + np.random.default_rng(0).normal(0, 1e-6, frame.shape)
    for model, rows in ((MLPRegressor(max_iter=10), 200), (HistGradientBoostingRegressor(), 40), (SVR(), 4)):
        model.fit(frame[:1000], target[:1000])
        report(
            f"Bare {type(model).__name__}, continuous data",
            f"{_share_inside(model, frame, rows):.0%} inside predict",
        )


def _share_inside(model, frame, rows):
    predict, inside = model.predict, []

    def watched(inputs):
        start = time.perf_counter()
        values = predict(inputs)
        inside.append(time.perf_counter() - start)
        return values

    model.predict = watched
    total, _ = timed(lambda: explain(model, frame[100 : 100 + rows], frame[:100], method="exact", jobs=1), 1)
    return sum(inside) / total


def table(bench):
    values = np.random.default_rng(0).normal(size=1 << 20)

    def solve():
        coefficients = spectrum.walsh_hadamard(values)
        return spectrum.shapley_values(coefficients), spectrum.residuals(coefficients, 0.0)

    report("Values and residuals of a 20-player table", f"{timed(solve)[0]:.3f} s")


def memory(bench):
    frame, target = bench.data("crime")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        joblib.dump(one_hot_network(frame, target)[0], folder / "model.pkl")
        frame.to_csv(folder / "data.csv", index=False)
        command = (
            "-m",
            "shapcli",
            "explain",
            folder / "model.pkl",
            folder / "data.csv",
            "--rows",
            0,
            "--no-residuals",
        )
        peaks = (f"{process(*command, '--budget', n, repeats=1)[1]:.0f} MiB at {n:,}" for n in (5_000, 20_000_000))
        report("Peak memory by budget, 101 features", *peaks)


PARTS = [pipelines, overhead, table, memory]
