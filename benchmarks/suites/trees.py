"""TreeSHAP beside shap, woodelf, shapiq and each library's own contributions."""

import pickle
import tempfile
from copy import copy
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.harness import process, report, timed
from shapcli import explain

#: A peer whose cost is linear in rows is timed on enough of them to take this long.
PEER_SECONDS = 0.4

PREDICT_SCRIPT = """
import pickle, sys, pandas
with open(sys.argv[1], "rb") as file:
    print(pickle.load(file).predict(pandas.read_csv(sys.argv[2])))
"""
WOODELF_SCRIPT = """
import pickle, sys, pandas
from woodelf import WoodelfExplainer
with open(sys.argv[1], "rb") as file:
    model = pickle.load(file)
rows, reference = map(pandas.read_csv, sys.argv[2:4])
WoodelfExplainer(model, reference).shap_values(rows, as_df=True, verbose=False).to_parquet(sys.argv[4])
"""
SHAP_SCRIPT = """
import pickle, sys, pandas, shap
with open(sys.argv[1], "rb") as file:
    model = pickle.load(file)
rows, *reference = map(pandas.read_csv, sys.argv[3:])
values = shap.TreeExplainer(model, *reference).shap_values(rows, check_additivity=False)
pandas.DataFrame(values, columns=rows.columns).to_parquet(sys.argv[2])
"""


@cache
def fitted(bench, kind):
    if kind == "XGBoost":
        from xgboost import XGBRegressor

        model = XGBRegressor(n_estimators=300, max_depth=6)
    elif kind == "LightGBM":
        from lightgbm import LGBMRegressor

        model = LGBMRegressor(n_estimators=300, verbose=-1)
    else:
        from sklearn.ensemble import RandomForestRegressor

        model = RandomForestRegressor(random_state=0)
    frame, target = bench.data("crime" if kind == "LightGBM" else "california")
    return model.set_params(n_jobs=-1).fit(frame, target).set_params(n_jobs=bench.threads), frame


def _shap(model, reference):
    import shap

    masker = None if reference is None else shap.maskers.Independent(reference, max_samples=len(reference))
    explainer = shap.TreeExplainer(model, masker)
    return lambda rows: explainer.shap_values(rows, check_additivity=False)


def _shapiq(model, reference):
    import shapiq

    options = {} if reference is None else {"mode": "interventional", "reference_dataset": reference.to_numpy()}
    explainer = shapiq.TreeExplainer(model, index="SV", max_order=1, **options)
    return lambda rows: [explainer.explain(row) for row in rows.to_numpy()]


def _own(model, _):
    if hasattr(model, "booster_"):
        return lambda rows: model.predict(rows, pred_contrib=True)
    from xgboost import DMatrix

    return lambda rows: model.get_booster().predict(DMatrix(rows), pred_contribs=True)


def marginal_rate(solve, most):
    """Units a second for `solve(count)`, whose cost is linear in the count. What it spends on set-up is left out."""
    fixed, count = timed(partial(solve, 1), 2)[0], 4
    while (seconds := timed(partial(solve, count), 1)[0] - fixed) < PEER_SECONDS and count < most:
        count = min(most, 3 * count)
    return (count - 1) / seconds


def _woodelf_rate(model, rows, reference):
    """On all rows, since it shares work among them. A forest takes minutes, so it is timed by the tree."""
    from woodelf import WoodelfExplainer

    def solve(trees=None):
        part = copy(model)
        if trees:
            part.estimators_, part.n_estimators = model.estimators_[:trees], trees
        WoodelfExplainer(part, reference).shap_values(rows, verbose=False)

    if hasattr(model, "estimators_"):
        return len(rows) * marginal_rate(solve, model.n_estimators) / model.n_estimators
    return len(rows) / timed(solve, 1)[0]


def _rows(frame, count):
    """Past the table's length, its rows are drawn again. No tool here looks for repeated rows."""
    return frame[:count] if count <= len(frame) else frame.sample(count, replace=True, random_state=0)


def _compare(bench, kind, count, size):
    """`size` is the number of reference rows: 0 for the path-dependent game, None for all."""
    model, frame = fitted(bench, kind)
    rows = _rows(frame, count)
    reference = None if size == 0 else frame.sample(size or len(frame), random_state=0)
    explain(model, rows[:200], reference, jobs=bench.threads)  # it compiles on first use
    seconds, result = timed(lambda: explain(model, rows, reference, method="tree", jobs=bench.threads), 2)
    peers = {"shap": _shap, "shapiq": _shapiq} | ({"own": _own} if size == 0 and kind != "Forest" else {})
    solvers = {name: make(model, reference) for name, make in peers.items()}
    rates = {name: marginal_rate(lambda n, solve=solve: solve(rows[:n]), len(rows)) for name, solve in solvers.items()}
    rates["woodelf"] = _woodelf_rate(model, rows, reference)
    ours, game = len(rows) / seconds, "path-dependent" if size == 0 else f"{len(reference):,} reference rows"
    report(
        f"{kind}, {len(rows):,} rows, {game}",
        f"{ours:,.0f} rows/s: {ours / max(rates.values()):.1f}x",
        ", ".join(f"{name} {rate:,.1f}" for name, rate in rates.items()),
        f"largest difference from shap {np.abs(solvers['shap'](rows[:1]) - result.attributions[:1]).max():.0e}",
    )


def boosted(bench):
    for size in (100, None, 0):
        _compare(bench, "XGBoost", 20_000, size)


def wide(bench):
    for size in (100, 0):
        _compare(bench, "LightGBM", 1994, size)
    _compare(bench, "LightGBM", 20_000, 0)


def forest(bench):
    _compare(bench, "Forest", 1000, 0)
    _compare(bench, "Forest", 1000, 100)


def floor(bench):
    """Against the model's own predictions, which every result holds."""
    model, frame = fitted(bench, "XGBoost")
    rows = _rows(frame, 100_000)
    reference = frame.sample(20_000, random_state=0)
    seconds = timed(lambda: explain(model, rows, reference, jobs=bench.threads))[0]
    predicting = timed(lambda: model.predict(rows))[0]
    report(
        "XGBoost, 100,000 rows, 20,000 reference rows",
        f"{seconds:.2f} s, predict {predicting:.2f} s: {seconds / predicting:.1f}x as long",
    )


def _write(folder, model, **tables):
    (folder / "model.pkl").write_bytes(pickle.dumps(model))
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder / "model.pkl", *(folder / f"{name}.csv" for name in tables)


def batch(bench):
    model, frame = fitted(bench, "XGBoost")
    with tempfile.TemporaryDirectory() as name:
        rows, reference = _rows(frame, 100_000), frame.sample(100, random_state=0)
        files, out = _write(Path(name), model, rows=rows, data=reference), Path(name, "out.parquet")
        command = "-m", "shapcli", "explain", *files[:2], "--data", files[2], "-o", out, "--jobs", bench.threads
        ours, theirs = process(*command, repeats=2), process("-c", WOODELF_SCRIPT, *files, out, repeats=1)
    report(
        "Process, 100,000 rows, CSV to Parquet",
        f"{ours[0]:.2f} s, woodelf {theirs[0]:.1f} s: {theirs[0] / ours[0]:.1f}x",
        f"{ours[1]:.0f} MiB, woodelf {theirs[1]:.0f} MiB",
    )


def forest_batch(bench):
    """shap's script would take many minutes, so its time is extrapolated by the row from 1 and 100 rows."""
    model, frame = fitted(bench, "Forest")
    with tempfile.TemporaryDirectory() as name:
        tables = {f"rows{count}": frame[:count] for count in (1, 100, 1000, 10_000)}
        saved, data, *rows = _write(Path(name), model, data=frame.sample(100, random_state=0), **tables)
        out = Path(name, "out.parquet")
        for game, reference in (("path-dependent", ()), ("100 reference rows", (data,))):
            one, hundred = (process("-c", SHAP_SCRIPT, saved, out, few, *reference, repeats=1)[0] for few in rows[:2])
            options = "-o", out, "--jobs", bench.threads, *(reference and ("--data", data))
            for count, many in zip((1000, 10_000), rows[2:], strict=True):
                ours = process("-m", "shapcli", "explain", saved, many, *options, repeats=2)[0]
                theirs = one + (hundred - one) * (count - 1) / 99
                figures = f"{ours:.1f} s, shap {theirs:.0f} s: {theirs / ours:.0f}x"
                report(f"Process, forest, {count:,} rows, {game}", figures)


def one_row(bench):
    """With default options, so on all cores."""
    for kind in ("XGBoost", "LightGBM", "Forest"):
        model, frame = fitted(bench, kind)
        with tempfile.TemporaryDirectory() as name:
            *files, few, everything = _write(Path(name), model, row=frame[:1], few=frame[::20][:100], all=frame)
            script = process("-c", PREDICT_SCRIPT, *files, repeats=2)[0]
            choices = {
                "no --data": (),
                "100 reference rows": ("--data", few),
                f"{len(frame):,}": ("--data", everything),
            }
            times = {
                label: process("-m", "shapcli", "explain", *files, *more, repeats=2)[0]
                for label, more in choices.items()
            }
        ratios = ", ".join(f"{label}: {seconds / script:.2f}x" for label, seconds in times.items())
        report(f"Process, one row, {kind}", f"load and predict {script:.2f} s", f"{ratios}")


def cold(bench):
    model, frame = fitted(bench, "XGBoost")
    for count, with_data in ((1, False), (1, True), (1000, False), (1000, True)):
        with tempfile.TemporaryDirectory() as name:
            *files, data = _write(Path(name), model, rows=frame[:count], data=frame[:100])
            command = "-m", "shapcli", "explain", *files, *(("--data", data) if with_data else ())
            first, again = (process(*command, repeats=1, NUMBA_CACHE_DIR=name)[0] for _ in range(2))
        report(
            f"Process, {count:,} row(s), {'with' if with_data else 'no'} --data",
            f"cold {first:.2f} s, warm {again:.2f} s: {first - again:.1f} s of compiling",
        )


PARTS = [boosted, wide, forest, floor, batch, forest_batch, one_row, cold]
