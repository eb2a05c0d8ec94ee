"""The conditional Gaussian value function on 1,000 rows, beside shapiq's GaussianImputer."""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import relative_error, report, timed
from shapcli import explain
from shapcli.core import spectrum
from shapcli.solvers.sampling.sampler import least_budget

ROWS = 1000
#: shapiq explains each row on its own, so its time is measured on this many and scaled.
PEER_ROWS = 40


def _peer(model, data, rows):
    """Only the imputer's time counts: its table is solved here, at no cost."""
    from shapiq.imputer import GaussianImputer

    coalitions = spectrum.memberships(np.arange(1 << data.shape[1]), data.shape[1]).T
    imputers = [GaussianImputer(model.predict, data, row, random_state=at) for at, row in enumerate(rows)]
    seconds, tables = timed(lambda: np.array([each.value_function(coalitions) for each in imputers]), 1)
    return seconds * ROWS / len(rows), spectrum.shapley_values(spectrum.walsh_hadamard(tables.T))


def _setting(bench, model):
    frame, target = bench.data("california")
    data = frame.to_numpy()
    return model.fit(data, target), data, data[np.random.default_rng(0).permutation(len(data))[:ROWS]]


def linear(bench):
    model, data, rows = _setting(bench, LinearRegression())
    ours, result = timed(lambda: explain(model, rows, data, value="gaussian", jobs=bench.threads))
    theirs, values = _peer(model, data, rows[:PEER_ROWS])
    error = relative_error(values, result.attributions[:PEER_ROWS])
    report(
        "Linear model",
        f"{ours:.3f} s, exact",
        f"shapiq {theirs:.1f} s, error {error:.3f}",
        f"{theirs / ours:.0f}x",
    )


def network(bench):
    model, data, rows = _setting(bench, make_pipeline(StandardScaler(), MLPRegressor(max_iter=30, random_state=0)))
    options = {"value": "gaussian", "jobs": bench.threads, "residuals": False}
    truth = explain(model, rows[:PEER_ROWS], data, budget=1_000_000, seed=99, **options).attributions
    theirs, values = _peer(model, data, rows[:PEER_ROWS])
    goal = relative_error(values, truth)

    def error_at(budget):
        runs = [explain(model, rows[:PEER_ROWS], data, budget=budget, seed=seed, **options) for seed in range(8)]
        return relative_error([run.attributions for run in runs], truth)

    budgets = least_budget("permutation", data.shape[1]) * 1.25 ** np.arange(30)
    budget, error = next((n, e) for n in map(int, budgets) if (e := error_at(n)) <= goal)
    ours, _ = timed(lambda: explain(model, rows, data, budget=budget, **options), 1)
    figures = (
        f"{ours:.2f} s, error {error:.3f} at budget {budget:,}",
        f"shapiq {theirs:.1f} s, error {goal:.3f}",
    )
    report("MLP, at equal error", *figures, f"{theirs / ours:.1f}x")


def gaps(bench):
    """Each pattern of missing values is a game of its own. Here each cell is missing with a chance of 10%."""
    frame, target = bench.data("nhanes")
    frame = frame.fillna(frame.median())
    model = make_pipeline(SimpleImputer(), LinearRegression()).fit(frame, target)
    complete = frame[:ROWS]
    scattered = complete.mask(np.random.default_rng(0).random(complete.shape) < 0.1)
    whole, gappy = (
        timed(lambda rows=rows: explain(model, rows, frame, value="gaussian", jobs=bench.threads))[0]
        for rows in (complete, scattered)
    )
    report(
        "Linear model, nhanes",
        f"complete rows {whole:.2f} s",
        f"{len(scattered.isna().drop_duplicates())} patterns of missing values {gappy:.2f} s",
        f"{gappy / whole:.1f}x as long",
    )


PARTS = [linear, network, gaps]
