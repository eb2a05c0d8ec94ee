"""Steps of unknown classes are exact where each output depends on one player, and only there."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import shapcli
from shapcli.data import row_source
from tests import oracle

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=300), "b": 1.0 * (rng.random(300) < 0.03), "c": rng.normal(size=300)})
X["label"] = np.where(np.arange(300) % 100 == 99, "rare", rng.choice(["x", "y"], 300))
Y = np.exp(X.a / 3 + X.b - X.c**2 / 5 + 2 * (X.label == "rare"))
REFERENCE = X[:40]


class Own(TransformerMixin, BaseEstimator):
    def __init__(self, extra=None, sparse=False):
        self.extra = extra
        self.sparse = sparse

    def fit(self, rows, target=None):
        return self

    def transform(self, rows):
        columns = [rows.label == "x", rows.c**2, rows.label == "rare", np.tanh(rows.a), rows.b]
        matrix = np.column_stack([*columns, self.extra(rows)] if self.extra else columns).astype(float)
        return csr_matrix(matrix) if self.sparse else matrix


def assert_enumerated(result, model, rows, reference=REFERENCE, groups=None):
    assert_allclose(result.attributions, oracle.interventional(model.predict, rows, reference, groups), atol=1e-9)


@pytest.mark.parametrize(
    "final, method",
    [
        (Ridge(), "linear"),
        (DecisionTreeRegressor(max_depth=5, random_state=0), "tree"),
        (BaggingRegressor(Ridge(), 2, max_features=4, random_state=0), "linear"),
        (PoissonRegressor(alpha=0.01), None),
    ],
)
@pytest.mark.parametrize("sparse", [False, True])
def test_a_label_that_is_first_met_in_a_later_call_goes_to_its_own_column(final, method, sparse):
    model = make_pipeline(Own(sparse=sparse), final).fit(X, Y)
    explainer = shapcli.Explainer(model, REFERENCE, scale="response")
    for rows in (X[50:52], X[98:100], X[50:52]):
        result = explainer.explain(rows)
        assert result.run.method == method if method else result.run.method != "exact"
        assert not result.run.warnings
        assert_enumerated(result, model, rows)


def test_a_step_may_combine_the_columns_of_a_group():
    model = make_pipeline(Own(lambda rows: rows.a * rows.c), Ridge()).fit(X, Y)
    apart = shapcli.explain(model, X[:2], REFERENCE)
    assert apart.run.method == "exact" and "Own" in apart.run.warnings[0]
    together = shapcli.explain(model, X[:2], REFERENCE, group={"ac": ["a", "c"]})
    assert together.run.method == "linear"
    assert_enumerated(together, model, X[:2], groups=[["a", "c"], ["b"], ["label"]])


def rare_product(rows):
    return (rows.a > 5) * (1 + rows.b)


def test_a_dependence_that_one_late_row_shows(monkeypatch):
    monkeypatch.setattr(row_source, "BLOCK_ROWS", (64, 100))
    rows = X.assign(a=X.a.mask(X.index == 250, 9.0))
    model = make_pipeline(Own(rare_product), Ridge()).fit(rows, Y + 9 * rare_product(rows))
    result = shapcli.explain(model, rows, X[:100])
    assert result.run.method == "linear" and "1 row (250)" in result.run.warnings[0]
    assert_enumerated(result[249:251], model, rows[249:251], X[:100])


def test_a_dependence_that_one_reference_row_shows():
    reference = X.assign(c=X.c.mask(X.index == 151, 0.123))
    model = make_pipeline(Own(lambda rows: (rows.c == 0.123) * rows.a), Ridge()).fit(reference, Y)
    result = shapcli.explain(model, X[:1], reference)
    assert result.run.method == "exact"
    assert_enumerated(result, model, X[:1], reference)


def two_rare_labels(rows):
    return (rows.city == "city 17") & (rows.item == "item 23")


def two_tails(rows):
    return (rows.a > 50) & (rows.c < -50)


def a_gap_and_a_rare_label(rows):
    return rows.d.isna() & (rows.item == "item 23")


@pytest.mark.parametrize("extra", [two_rare_labels, two_tails, a_gap_and_a_rare_label])
@pytest.mark.parametrize("seed", range(3))
def test_a_dependence_that_needs_two_rare_values_which_no_row_holds_together(extra, seed):
    rng = np.random.default_rng(seed)
    data = X.sample(2000, replace=True, random_state=seed, ignore_index=True).assign(d=rng.normal(size=2000))
    for name in ("city", "item"):
        data[name] = [f"{name} {number}" for number in rng.choice([*range(17), *range(24, 50)], len(data))]
    data.loc[333, ["city", "a", "d"]] = "city 17", 60.0, np.nan
    data.loc[1234, ["item", "c"]] = "item 23", -60.0
    training = pd.concat([data, data[333:334].assign(item="item 23", c=-60.0)])
    model = make_pipeline(Own(extra), Ridge(1e-6)).fit(training, training.b + 1000 * extra(training))
    result = shapcli.explain(model, data, data, rows=[333], residuals=False)
    assert result.run.method == "exact"
    assert_enumerated(result, model, data[333:334], data)
