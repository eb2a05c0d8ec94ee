"""Every value function, method and format, on inputs that nothing was tuned to.

Each line gives the time in Python, the share of it inside the model, and the whole process from the command line.
"""

import tempfile
import time
from functools import cache
from itertools import product
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.harness import process, report, timed
from benchmarks.models import one_hot_pipeline
from shapcli import InputError, explain
from shapcli.models.scales import Readout


def _thousand_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 1000)).round(4)).add_prefix("x")
    return frame, np.tanh(frame.iloc[:, :20]).sum(axis=1) + frame.x0 * frame.x1


@cache
def _case(bench, name):
    """The features, the target, and a linear, a boosted and a neural model."""
    if name == "ten classes":
        frame, target = load_digits(return_X_y=True, as_frame=True)
        finals = LogisticRegression(), HistGradientBoostingClassifier(max_iter=50), MLPClassifier(max_iter=30)
    else:
        frame, target = _thousand_columns() if name == "1,000 columns" else bench.data(name)
        finals = Ridge(), HistGradientBoostingRegressor(max_iter=50), MLPRegressor(max_iter=30)
    fitted = (one_hot_pipeline(frame, final.set_params(random_state=0)).fit(frame, target) for final in finals)
    return frame, target, dict(zip(("linear", "boosted", "MLP"), fitted, strict=True))


def _in_python(model, rows, data, **options):
    inside, read = [], Readout.__call__

    def watched(*arguments):
        start = time.perf_counter()
        values = read(*arguments)
        inside.append(time.perf_counter() - start)
        return values

    with mock.patch.object(Readout, "__call__", watched):
        seconds, result = timed(lambda: explain(model, rows, data, target="target", jobs=1, **options), 1)
    return f"{result.run.method}, {seconds:.2f} s ({sum(inside) / seconds:.0%})"


@cache
def _compile(bench):
    """The first use of a kernel compiles it, which `trees:cold` times."""
    frame, _, models = _case(bench, "nhanes")
    for rows, value in product((1, 1000), ("interventional", "tree-path")):
        explain(models["boosted"], frame[:rows], frame, value=value)
    explain(models["MLP"], frame[:1], frame[:50], value="generative", budget=1000)


def _run(bench, name, runs):
    _compile(bench)
    frame, target, models = _case(bench, name)
    data = frame.assign(target=target)
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(f"{folder}/data.csv", index=False)
        frame[:1].to_csv(f"{folder}/row.csv", index=False)
        for kind, options, many in runs:
            joblib.dump(models[kind], f"{folder}/model.pkl")
            flags = [word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", value)]
            files = f"{folder}/model.pkl", f"{folder}/row.csv", "--data", f"{folder}/data.csv", "--target", "target"
            label = f"{name}, {kind} {' '.join(map(str, flags))}"
            try:
                one = _in_python(models[kind], frame[:1], data, **options)
            except InputError as error:
                report(label, f"refused: {error.cause[:70]}")
                continue
            whole = process("-m", "shapcli", "explain", *files, *flags, "--jobs", 1, repeats=1)
            more = [f"{many:,} rows {_in_python(models[kind], frame[:many], data, **options)}"] if many else []
            report(label, f"one row {one}", f"command {whole[0]:.2f} s, {whole[1]:.0f} MiB", *more)


def _everything(rows):
    return [
        ("linear", {}, 1000),
        ("linear", {"value": "gaussian"}, 1000),
        ("linear", {"value": "retrain", "budget": 3100, "reference_size": 500}, rows),
        ("boosted", {}, 1000),
        ("boosted", {"value": "tree-path"}, 1000),
        ("MLP", {}, rows),
        ("MLP", {"method": "permutation"}, 0),
        ("MLP", {"method": "deep"}, rows),
        *(("MLP", {"value": value}, rows) for value in ("mean", "gaussian", "copula", "generative", "surrogate")),
    ]


def nhanes(bench):
    exact = [("MLP", {"method": method, "reference_size": 10}, 0) for method in ("exact", "low-order")]
    _run(bench, "nhanes", _everything(25) + exact)


def bike(bench):
    _run(bench, "bike", _everything(25))


def classes(bench):
    _run(bench, "ten classes", _everything(0))


def wide(bench):
    """Each order of 1,000 conditioned columns costs a large factorisation, so those runs get a small budget."""
    small = {"budget": 48_000}
    runs = [(kind, o | small if o.get("value") in ("gaussian", "copula") else o, 0) for kind, o, _ in _everything(0)]
    _run(bench, "1,000 columns", runs)


def formats(bench):
    """Whole processes. A linear model leaves reading and writing as most of the work."""
    for name in ("bike", "1,000 columns"):
        frame, _, models = _case(bench, name)
        with tempfile.TemporaryDirectory() as where:
            model, rows, saved = (Path(where, file) for file in ("model.pkl", "rows.csv", "out.json"))
            joblib.dump(models["linear"], model)
            frame.to_csv(rows, index=False)
            endings = ("txt", "md", "csv", "parquet", "jsonl", "json", "png", "svg", "html")
            commands = {end: ("explain", model, rows, "-o", saved.with_suffix(f".{end}")) for end in endings}
            commands |= {"show": ("show", saved), "check": ("check", saved), "diff": ("diff", saved, saved)}
            times = (f"{key} {process('-m', 'shapcli', *run, repeats=1)[0]:.2f} s" for key, run in commands.items())
            report(f"{name}, all {len(frame):,} rows", *times)


PARTS = [nhanes, bike, classes, wide, formats]
