"""Deep SHAP: its error against exact values, and its speed."""

import tempfile
from pathlib import Path

import joblib
import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.harness import process, relative_error, report, timed
from benchmarks.models import as_numbers, one_hot_network, one_hot_pipeline
from shapcli import explain

ACTIVATIONS = ("identity", "relu", "tanh", "logistic")


def error(bench):
    for name in ("bike", "california"):
        _errors(bench, name)


def _errors(bench, data):
    """Relative RMSE on 10 rows and 50 reference rows, for networks of 64 and 32 units."""
    frame, target = bench.data(data)
    frame = frame.sample(3000, random_state=0)
    target = target[frame.index] / target.std()
    low, middle, high = target.quantile([0.25, 0.5, 0.75])
    kinds = {
        "regression": (MLPRegressor, {}, target),
        "Poisson": (MLPRegressor, {"loss": "poisson"}, target),
        "binary": (MLPClassifier, {}, target > middle),
        "multiclass": (MLPClassifier, {}, np.digitize(target, [low, middle, high])),
        "multilabel": (MLPClassifier, {}, np.c_[target > low, target > high]),
    }
    for kind, (network, loss, labels) in kinds.items():
        settings = {"max_iter": 30, "learning_rate_init": 0.003, "random_state": 0, **loss}
        finals = {name: network(hidden_layer_sizes=(64, 32), activation=name, **settings) for name in ACTIVATIONS}
        models = {name: one_hot_pipeline(frame, final).fit(frame, labels) for name, final in finals.items()}
        for scale in ("response",) if kind == "regression" else ("response", "raw"):
            errors = (f"{name} {_error(model, frame, scale):.3f}" for name, model in models.items())
            report(f"Relative RMSE, {data}, {kind}, {scale}", *errors)


def _error(model, frame, scale):
    deep, exact = (
        explain(model, frame[50:60], frame[:50], method=method, scale=scale, residuals=False, jobs=1).attributions
        for method in ("deep", "exact")
    )
    return relative_error(deep, exact)


def speed(bench):
    for name in ("adult", "crime"):
        _speed(bench, name)


def _speed(bench, name):
    import shap

    frame, target = bench.data(name)
    model, predict = one_hot_network(frame, target)

    def rate(rows, reference, method="deep"):
        options = {"method": method, "residuals": False, "jobs": bench.threads}
        return rows / timed(lambda: explain(model, frame[-rows:], reference, **options), 2)[0]

    # shap's DeepExplainer takes no scikit-learn model, so its users get the permutation explainer.
    matrix, on_codes = as_numbers(frame[:105], predict)
    peer = shap.PermutationExplainer(on_codes, shap.maskers.Independent(matrix[:100], max_samples=100))
    peer(matrix[100:101], silent=True)
    theirs = 4 / timed(lambda: peer(matrix[101:], silent=True), 1)[0]
    report(
        f"One-hot MLP on {name}, rows a second",
        f"{rate(1900, frame[:100]):,.0f} with 100 reference rows",
        f"{rate(64, frame):,.0f} with all {len(frame):,}",
        f"shap Permutation {theirs:,.0f} with 100",
    )


def memory(bench):
    frame, target = bench.data("adult")
    with tempfile.TemporaryDirectory() as name:
        model, data = Path(name, "model.pkl"), Path(name, "data.csv")
        joblib.dump(one_hot_network(frame, target)[0], model)
        frame.to_csv(data, index=False)
        command = ("-m", "shapcli", "explain", model, data, "--method", "deep", "--no-residuals", "--jobs", 1)
        peaks = (f"{process(*command, '--rows', f'0:{n}', repeats=1)[1]:.0f} MiB for {n}" for n in (1, 100))
        report(f"Peak memory by rows, {len(frame):,} reference rows", *peaks)


PARTS = [error, speed, memory]
