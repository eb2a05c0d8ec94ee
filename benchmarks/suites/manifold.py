"""The value functions that keep to the data: accuracy, held-out mse_v and time."""

from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import load_breast_cancer

from benchmarks.harness import relative_error, report, timed
from benchmarks.models import one_hot_network, one_hot_pipeline
from shapcli import explain
from shapcli.analyses.comparing.compare import compare
from shapcli.solvers.sampling.sampler import least_budget
from tests import known_truth

FITTED = ("generative", "surrogate")
ROWS = 100


def truth(bench):
    for title, source in (("Correlated normal", known_truth.CORRELATED), ("Clusters", known_truth.CLUSTERED)):
        rows = source.sample(40, seed=1)
        expected = source.shapley(rows)
        for size in (1000, 5000):
            found = {
                value: explain(known_truth.model, rows, source.sample(size), value=value, jobs=bench.threads)
                for value in FITTED
            }
            errors = (f"{value} {relative_error(each.attributions, expected):.1%}" for value, each in found.items())
            report(f"{title}, {size:,} reference rows: error", *errors)


def adult(bench):
    _real_table(bench, "adult")


def bike(bench):
    _real_table(bench, "bike")


def _real_table(bench, name):
    frame, target = bench.data(name)
    frame = frame.sample(frac=1, random_state=0)
    rows, data, target = frame[:500], frame[500:], target[frame.index[500:]]
    boosted = (LGBMClassifier if target.nunique() == 2 else LGBMRegressor)(verbose=-1, n_jobs=bench.threads)
    model = one_hot_pipeline(data, boosted).fit(data, target)
    for value in FITTED:
        seconds, result = timed(lambda v=value: explain(model, rows[:ROWS], data, value=v, jobs=bench.threads), 1)
        report(f"LightGBM on {name}, {value}", f"{ROWS} rows in {seconds:.1f} s", result.run.diagnostics["summary"])


def fidelity(bench):
    for name in ("adult", "bike"):
        frame, target = bench.data(name)
        frame = frame.sample(frac=1, random_state=0)
        model = one_hot_network(frame[500:], target[frame.index[500:]])[0]
        # The attributions are of no interest here, so they get the least budget.
        options = {"method": "permutation", "budget": least_budget("permutation", frame.shape[1])}
        found = compare(
            model, frame[:500], frame[500:], value=["interventional", *FITTED], jobs=bench.threads, **options
        )
        report(f"MLP on {name}, held-out mse_v", *(f"{value} {error:.4g}" for value, error in found.mse_v.items()))
        shares = (f"{value} {share:.0%}" for value, share in found.off_manifold.items() if share is not None)
        report(f"MLP on {name}, off_manifold", *shares)


def thirty_features(bench):
    frame, target = load_breast_cancer(return_X_y=True, as_frame=True)
    frame = frame.rename(columns=lambda name: name.replace(" ", "_"))
    model, data = LGBMClassifier(verbose=-1, n_jobs=bench.threads).fit(frame, target), frame.assign(target=target)
    for value in ("gaussian", "copula", "retrain"):
        options = {"value": value, "target": "target", "jobs": bench.threads, "residuals": False}
        seconds, result = timed(lambda o=options: explain(model, frame[:1], data, **o), 1)
        error = result.standard_errors.max() / abs(result.attributions).max()
        report(f"LightGBM, 30 features, {value}, no residuals", f"{seconds:.1f} s", f"standard error {error:.1%}")


PARTS = [truth, adult, bike, fidelity, thirty_features]
