"""One row from a prepared Explainer, as a service asks for it, beside shap's prepared TreeExplainer."""

import time

import numpy as np
import pandas as pd

from benchmarks.harness import report, timed
from benchmarks.models import text_columns
from benchmarks.suites.trees import fitted
from shapcli import Explainer, explain

CALLS = 40


def _milliseconds(answer, rows):
    """The median over calls on different rows."""
    answer(rows[0])
    times = []
    for row in rows:
        start = time.perf_counter()
        answer(row)
        times.append(time.perf_counter() - start)
    return 1e3 * np.median(times)


def _shap(model, reference):
    """With its default check of additivity, since shapcli checks too."""
    import shap

    masker = None if reference is None else shap.maskers.Independent(reference, max_samples=len(reference))
    return shap.TreeExplainer(model, masker).shap_values


def one_row(bench):
    for kind in ("XGBoost", "LightGBM"):
        model, frame = fitted(bench, kind)
        rows = [frame[at : at + 1] for at in range(CALLS)]
        records = frame[:CALLS].to_dict("records")
        with_gaps = [row.assign(**{frame.columns[1]: np.nan}) for row in rows]
        for reference in (None, frame.sample(100, random_state=0)):
            ours = Explainer(model, reference, residuals=False, jobs=bench.threads).explain
            theirs = _shap(model, reference)
            as_frame, as_dict = _milliseconds(ours, rows), _milliseconds(ours, records)
            peer = _milliseconds(theirs, rows)
            report(
                f"{kind}, {'path-dependent' if reference is None else '100 reference rows'}",
                f"frame {as_frame:.2f} ms, dict {as_dict:.2f} ms, shap {peer:.2f} ms",
                f"{peer / as_frame:.1f}x and {peer / as_dict:.1f}x",
                f"with a missing value {_milliseconds(theirs, with_gaps) / _milliseconds(ours, with_gaps):.1f}x",
                f"largest difference from shap {np.abs(theirs(rows[0]) - ours(rows[0]).attributions).max():.0e}",
            )


def categories(bench):
    """Rows with labels go through pandas, in the model and here."""
    from lightgbm import LGBMClassifier

    frame, target = bench.data("adult")
    frame = frame.astype(dict.fromkeys(text_columns(frame), "category"))
    model = LGBMClassifier(verbose=-1, n_jobs=bench.threads).fit(frame, target)
    rows = [frame[at : at + 1] for at in range(CALLS)]
    ours = _milliseconds(Explainer(model, residuals=False, jobs=bench.threads).explain, rows)
    peer = _milliseconds(_shap(model, None), rows)
    report("LightGBM with categories, path-dependent", f"{ours:.2f} ms, shap {peer:.2f} ms: {peer / ours:.2f}x")


def residuals(bench):
    for kind in ("XGBoost", "LightGBM"):
        model, frame = fitted(bench, kind)
        rows = [frame[at : at + 1] for at in range(5)]
        seconds, explainer = timed(lambda: Explainer(model, frame, jobs=bench.threads), 1)  # noqa: B023
        how = "sampled" if explainer.explain(rows[0]).residuals.sampled.any() else "exact"
        report(
            f"{kind}, residuals, {len(frame):,} reference rows",
            f"{_milliseconds(explainer.explain, rows):.1f} ms, {how}",
            f"set-up {seconds:.2f} s",
        )


def many_columns(bench):
    from sklearn.ensemble import RandomForestRegressor

    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 60_000))).add_prefix("gene")
    model = RandomForestRegressor(20, max_features="sqrt", random_state=0).fit(frame, frame.gene0 + frame.gene1)
    rows = frame[:20]
    ours = timed(lambda: explain(model, rows, residuals=False, jobs=bench.threads), 2)[0]
    theirs = timed(lambda: (_shap(model, None)(rows, check_additivity=False), model.predict(rows)), 2)[0]
    report(
        "Forest, 60,000 named columns, with set-up",
        f"{ours:.2f} s, shap and predict {theirs:.2f} s: {theirs / ours:.2f}x",
    )


PARTS = [one_row, categories, residuals, many_columns]
