"""Interaction values: trees beside woodelf, shap, shapiq and XGBoost, and black boxes beside shapiq's samplers."""

from functools import partial
from itertools import combinations

import numpy as np

from benchmarks.black_boxes import mlp_adult, ours, svm_nhanes, trees_bike
from benchmarks.harness import relative_error, report, timed
from benchmarks.sampling_peers import shapiq_values
from benchmarks.suites.trees import fitted, marginal_rate
from shapcli import explain

#: shapiq's estimators of the Shapley interaction index, with their options.
SAMPLERS = {
    "KernelSHAPIQ": {"pairing_trick": True},
    "SVARMIQ": {"pairing_trick": True},
    "ProxySHAP": {},
}
RUNS = 2


def _woodelf(model, reference):
    from woodelf import WoodelfExplainer

    return partial(WoodelfExplainer(model, reference).shap_interaction_values, verbose=False)


def _shap(model, _):
    import shap

    return shap.TreeExplainer(model).shap_interaction_values


def _shapiq(model, reference):
    import shapiq

    options = {} if reference is None else {"mode": "interventional", "reference_dataset": reference.to_numpy()}
    explainer = shapiq.TreeExplainer(model, index="SII", min_order=1, max_order=2, **options)
    return lambda rows: np.array([explainer.explain(row).get_n_order_values(2) / 2 for row in rows.to_numpy()])


def _compare(bench, model, rows, reference, peers):
    """woodelf shares work among rows, so it gets them all. The others' cost is linear in the rows."""
    seconds, result = timed(partial(explain, model, rows, reference, interactions=True, jobs=bench.threads), 2)
    first, second = result.pairs.pairs.T
    rates = {}
    difference = 0.0
    for name, make in peers.items():
        peer = make(model, reference)
        if name == "woodelf":
            taken, theirs = timed(partial(peer, rows), 1)
            rates[name] = len(rows) / taken
        else:
            theirs = peer(rows[:2])
            rates[name] = marginal_rate(lambda n, peer=peer: peer(rows[:n]), len(rows))
        difference = max(difference, np.abs(theirs[:, first, second] - result.pairs.halves[: len(theirs)]).max())
    rate = len(rows) / seconds
    game = "path-dependent" if reference is None else f"{len(reference)} reference rows"
    report(
        f"{type(model).__name__}, {len(rows):,} rows, {game}",
        f"{rate:,.0f} rows/s: {rate / max(rates.values()):.1f}x",
        ", ".join(f"{name} {each:,.1f}" for name, each in rates.items()),
        f"largest difference {difference:.0e}",
    )


def boosted(bench):
    model, frame = fitted(bench, "XGBoost")
    for reference in (frame.sample(100, random_state=0), None):
        _compare(bench, model, frame[:10_000], reference, {"woodelf": _woodelf})


def forest(bench):
    """Every tool's time is a sum over the trees, so all get two. woodelf takes too long on trees this deep.

    With reference rows, shap gives zeros.
    """
    from sklearn.ensemble import RandomForestRegressor

    frame, target = bench.data("california")
    model = RandomForestRegressor(2, random_state=0).fit(frame, target)
    _compare(bench, model, frame[:2000], frame.sample(100, random_state=0), {"shapiq": _shapiq})
    _compare(bench, model, frame[:2000], None, {"shapiq": _shapiq, "shap": _shap})


def _indices(result):
    return 2 * result.pairs.halves


def _compare_samplers(name, box, reference, budgets):
    """The truth is enumerated, or sampled with 3 million evaluations where that is less."""
    rows = box.rows[:RUNS]
    solve = partial(ours, box.predict, rows, reference, interactions=True)
    truth = _indices(solve(budget=3_000_000, seed=99))
    pairs = list(combinations(range(rows.shape[1]), 2))
    for budget in budgets:
        errors = {}
        for sampler, options in SAMPLERS.items():
            options = options | {"index": "SII", "max_order": 2}
            found = (
                shapiq_values(sampler, options, box.predict, row, reference, budget, seed)
                for seed, row in enumerate(rows)
            )
            errors[sampler] = relative_error([[values[pair] for pair in pairs] for values in found], truth)
        runs = [solve(budget=budget, seed=seed) for seed in range(3)]
        error = relative_error([_indices(run) for run in runs], truth)
        covered = [
            (np.abs(_indices(run) - truth) <= 1.96 * 2 * run.pairs.half_errors)[run.pairs.half_errors > 0]
            for run in runs
            if run.pairs.is_sampled
        ]
        report(
            f"{name} ({rows.shape[1]}), {len(reference)} reference rows, {budget:,}",
            f"error {error:.4f}: {error / min(errors.values()):.2f} of the best",
            ", ".join(f"{sampler} {value:.4f}" for sampler, value in errors.items()),
            f"coverage {np.concatenate(covered).mean():.1%}" if covered else "exact",
        )


def black_boxes(bench):
    for make in (mlp_adult, trees_bike, svm_nhanes):
        box = make(bench)
        _compare_samplers(make.__name__, box, box.reference(False), (25_000, 100_000))


def one_baseline(bench):
    """With no reference rows to spread the evaluations over."""
    box = svm_nhanes(bench)
    _compare_samplers("svm_nhanes", box, box.reference(False)[:1], (10_000,))


PARTS = [boosted, forest, black_boxes, one_baseline]
