"""Streaming, writing and --jobs, as whole processes."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from benchmarks.harness import process, report, timed
from benchmarks.models import one_hot_network

#: The runs choose their own threads.
UNLIMITED = {f"{library}_NUM_THREADS": "2" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def _boosted(bench):
    import xgboost

    frame, target = bench.data("california")
    return xgboost.XGBRegressor(n_estimators=300, max_depth=6).fit(frame, target), frame


def _explain(*arguments, repeats=1):
    return process("-m", "shapcli", "explain", *arguments, "--quiet", repeats=repeats, **UNLIMITED)


def memory(bench):
    import pyarrow
    import pyarrow.csv
    import xgboost

    frame, target = bench.data("california")
    with _folder() as folder:
        joblib.dump(xgboost.XGBRegressor(n_estimators=20).fit(frame, target), folder / "model.pkl")
        for size in (200_000, 2_000_000):
            rows = frame.sample(size, replace=True, random_state=0, ignore_index=True)
            pyarrow.csv.write_csv(pyarrow.Table.from_pandas(rows), folder / f"{size}.csv")
            rows.to_parquet(folder / f"{size}.parquet")
        _explain(folder / "model.pkl", folder / "200000.csv", "--rows", "0:9999")  # compiles
        for source, ending in (("csv", "csv"), ("csv", "jsonl"), ("parquet", "parquet"), ("csv", "txt")):
            (_, small), (seconds, large) = (
                _explain(folder / "model.pkl", folder / f"{size}.{source}", "-o", folder / f"out.{ending}")
                for size in (200_000, 2_000_000)
            )
            figures = f"{small:.0f} MiB at 200,000 rows", f"{large:.0f} MiB at 2,000,000 ({seconds:.1f} s)"
            report(f"{source} to {ending.replace('txt', 'table')}", *figures, f"{large / small:.2f}x")


def writing(bench):
    from shapcli import explain
    from shapcli.render.destination import View, write
    from shapcli.render.formats import WRITERS

    model, frame = _boosted(bench)
    rows = frame.sample(100_000, replace=True, random_state=0)
    seconds, result = timed(lambda: explain(model, rows, frame[:100], jobs=bench.threads), 2)
    figures = [f"explaining {seconds:.2f} s"]
    for name in ("csv", "parquet", "jsonl", "json", "table"):
        with tempfile.TemporaryFile() as file:
            seconds, _ = timed(
                lambda name=name, file=file: write([result], file, View(name), WRITERS["explanation"]), 2
            )
        figures.append(f"{name} {seconds:.2f} s")
    report("XGBoost 300 x depth 6, 100,000 rows", *figures)


def _speedup(label, *arguments, repeats=1):
    """Cores share caches and memory, so two separate runs at once show the most that a second core can give."""
    one, two = (_explain(*arguments, "--jobs", jobs, repeats=repeats)[0] for jobs in (1, 2))
    with ThreadPoolExecutor(2) as pool:
        both = max(pool.map(lambda _: _explain(*arguments, "--jobs", 1)[0], range(2)))
    figures = f"{one:.2f} s with one job", f"{two:.2f} s with two", f"{one / two:.2f}x"
    report(label, *figures, f"two separate runs {2 * one / both:.2f}x")


def tree_jobs(bench):
    frame, target = bench.data("california")
    with _folder() as folder:
        joblib.dump(
            RandomForestRegressor(50, random_state=0, n_jobs=2).fit(frame, target).set_params(n_jobs=None),
            folder / "model.pkl",
        )
        frame.sample(60_000, replace=True, random_state=0).to_csv(folder / "rows.csv", index=False)
        _explain(folder / "model.pkl", folder / "rows.csv", "--rows", "0:5000")  # compiles
        _speedup("Forest, 60,000 rows", folder / "model.pkl", folder / "rows.csv")


def black_box_jobs(bench):
    frame, target = bench.data("nhanes")
    with _folder() as folder:
        joblib.dump(one_hot_network(frame, target)[0], folder / "model.pkl")
        frame.to_csv(folder / "rows.csv", index=False)
        files = folder / "model.pkl", folder / "rows.csv"
        _speedup("MLP, 500 rows", *files, "--rows", "0:500", "--budget", 200_000)
        _speedup("MLP, one row, a huge budget", *files, "--rows", 0, "--budget", 100_000_000, "--no-residuals")
        _speedup("MLP, one row, default options", *files, "--rows", 0, repeats=3)


def retrain_jobs(bench):
    frame, target = bench.data("nhanes")
    frame = frame.iloc[:, :10].fillna(0)
    with _folder() as folder:
        joblib.dump(DecisionTreeRegressor(random_state=0).fit(frame, target), folder / "model.pkl")
        frame.assign(target=np.asarray(target)).to_csv(folder / "rows.csv", index=False)
        options = ("--rows", "0:10", "--value", "retrain", "--target", "target")
        _speedup("1,023 refits of a tree", folder / "model.pkl", folder / "rows.csv", *options)


PARTS = [memory, writing, tree_jobs, black_box_jobs, retrain_jobs]
