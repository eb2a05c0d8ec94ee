"""Shapley regression on R² beside ls-spa, and a fitted model's loss beside sage-importance."""

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.harness import relative_error, report, timed
from benchmarks.models import as_numbers
from shapcli.analyses.importance.solve import importance
from shapcli.solvers.sampling.sampler import least_budget

SEEDS = range(4)
PEER_SAMPLES = 256
#: SAGE splits the loss on this many rows that the model has not seen.
SCORED_ROWS = 4000
#: The peer gets this many evaluations, with each of these numbers of background rows, and its best error counts.
SAGE_EVALUATIONS = 2_000_000
BACKGROUNDS = (32, 128)
TRUTH_BUDGET = 20_000_000


def _ours(bench, data, **options):
    result = importance(data, data.columns[-1], jobs=bench.threads, **options)
    return list(result.attributions.values())


def _measured(work, truth):
    times, values = zip(*(timed(lambda s=seed: work(s), 1) for seed in SEEDS), strict=True)
    return min(times), relative_error(values, truth)


def exact(bench):
    frame, target = bench.data("crime")
    seconds, _ = timed(lambda: _ours(bench, frame.iloc[:, :20].assign(target=target)))
    report("20 features, exact, with residuals", f"{seconds:.2f} s")


def sampled(bench):
    from ls_spa import ls_spa

    frame, target = bench.data("crime")
    data = frame.assign(target=target)
    # ls-spa fits no intercept and scores a second table: centred data, given twice, makes it the same game.
    x, y = ((frame - frame.mean()) / frame.std()).to_numpy(), (target - target.mean()).to_numpy()
    truth = _ours(bench, data, budget=10_000_000, seed=99, residuals=False)

    for orders in ("random", "argsort", "permutohedron"):
        options = {"max_samples": PEER_SAMPLES, "tolerance": 0, "perms": orders, "n_jobs": bench.threads}
        theirs, goal = _measured(lambda seed, o=options: ls_spa(x, x, y, y, seed=seed, **o).attribution, truth)
        for budget in (least_budget("permutation", frame.shape[1]) * 1.25 ** np.arange(20)).astype(int):
            ours, error = _measured(
                lambda seed, n=budget: _ours(bench, data, budget=n, seed=seed, residuals=False), truth
            )
            if error <= goal:
                break
        figures = f"{ours:.3f} s, error {error:.3f}", f"ls-spa {theirs:.3f} s, error {goal:.3f}"
        report(f"101 features, against {orders} orders", *figures, f"{theirs / ours:.1f}x")


def _beside_sage(bench, name, model):
    import sage

    frame, target = bench.data(name)
    rows = np.random.default_rng(0).permutation(len(frame))
    x, y = as_numbers(frame, None)[0][rows], target.to_numpy()[rows]
    classifies = hasattr(model, "predict_proba")
    y = np.unique(y, return_inverse=True)[1] if classifies else y / y.std()
    model.fit(x[SCORED_ROWS : 3 * SCORED_ROWS], y[SCORED_ROWS : 3 * SCORED_ROWS])
    x, y = x[:SCORED_ROWS], y[:SCORED_ROWS]
    data = pd.DataFrame(x, columns=frame.columns).assign(target=y)
    options = {"model": model, "value": "interventional"}
    truth = _ours(bench, data, budget=TRUTH_BUDGET, seed=99, **options)

    def peer(seed, size):
        background = x[np.random.default_rng(seed).choice(len(x), size, replace=False)]
        imputer = sage.MarginalImputer(model.predict_proba if classifies else model.predict, background)
        estimator = sage.PermutationEstimator(imputer, "cross entropy" if classifies else "mse", random_state=seed)
        orders = SAGE_EVALUATIONS // (size * (x.shape[1] + 1))
        return estimator(x, y, 128, detect_convergence=False, n_permutations=orders, bar=False).values

    runs = [_measured(lambda seed, size=size: peer(seed, size), truth) for size in BACKGROUNDS]
    theirs, goal = min(runs, key=lambda run: run[1])
    for budget in (120_000 * 1.4 ** np.arange(12)).astype(int):
        ours, error = _measured(lambda seed, n=budget: _ours(bench, data, budget=n, seed=seed, **options), truth)
        if error <= goal:
            break
    figures = f"{ours:.3f} s, error {error:.3f}", f"sage {theirs:.3f} s, error {goal:.3f}"
    report(f"SAGE, {name}, {type(model).__name__}", *figures, f"{theirs / ours:.1f}x")


def sage_log_loss(bench):
    _beside_sage(bench, "adult", XGBClassifier(n_estimators=100, n_jobs=bench.threads))


def sage_squared_error(bench):
    _beside_sage(bench, "california", XGBRegressor(n_estimators=100, n_jobs=bench.threads))


def sage_network(bench):
    _beside_sage(bench, "adult", make_pipeline(StandardScaler(), MLPClassifier(max_iter=30, random_state=0)))


PARTS = [exact, sampled, sage_log_loss, sage_squared_error, sage_network]
