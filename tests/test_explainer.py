"""An Explainer prepares once, and then gives what a single call would."""

import gc
import inspect
import pickle
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars
import pytest
import scipy.sparse
import typer
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

import shapcli
from shapcli.cli.app import app
from shapcli.core.keywords import as_keywords
from shapcli.options.declare import flag_of
from tests import oracle

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd"), index=pd.RangeIndex(100, 160, name="loan"))
Y = X.a + X.b * X.c
CASES = {
    "linear": (Ridge(), {"data": X}),
    "trees": (xgboost.XGBRegressor(n_estimators=5), {"data": X}),
    "training counts": (xgboost.XGBRegressor(n_estimators=5), {}),
    "classes": (RandomForestClassifier(4, random_state=0), {"data": X}),
    "enumerated": (SVR(kernel="poly"), {"data": X[:20], "what_if": True}),
    "sampled": (SVR(), {"data": X, "value": "gaussian", "budget": 2000}),
    "refits": (Ridge(), {"data": X.assign(y=Y), "target": "y", "value": "retrain"}),
}


@pytest.fixture(params=CASES)
def case(request):
    model, options = CASES[request.param]
    return model.fit(X, np.digitize(Y, [-1, 1]) if request.param == "classes" else Y), options


def test_it_gives_what_a_single_call_gives_also_after_pickling(case):
    model, options = case
    explainer = shapcli.Explainer(model, **options)
    explainer.explain(X[10:12])
    expected = shapcli.explain(model, X[:3], **options)
    for each in (explainer, pickle.loads(pickle.dumps(explainer))):
        result = each.explain(X[:3])
        assert result.run == expected.run
        np.testing.assert_allclose(result.attributions, expected.attributions, atol=1e-12)


def test_threads_can_share_it(case):
    model, options = case
    rows = [X[at : at + 1] for at in range(8)]
    expected = [shapcli.explain(model, row, **options).attributions for row in rows]
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(shapcli.Explainer(model, **options).explain, rows))
    np.testing.assert_allclose([each.attributions for each in results], expected, atol=1e-6)
    assert warnings.filters == filters


def test_its_memory_does_not_grow_with_the_calls():
    explainer = shapcli.Explainer(xgboost.XGBRegressor(n_estimators=5).fit(X, Y), X)

    def held_after(calls):
        for _ in range(calls):
            explainer.explain(dict(zip("abcd", rng.normal(size=4), strict=True)))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -held_after(5) + held_after(30) < 50_000
    finally:
        tracemalloc.stop()


def test_rows_come_in_any_form(tmp_path):
    model = SVR().fit(X, Y)
    explainer = shapcli.Explainer(model, X[:20])
    expected = oracle.interventional(model.predict, X[5:6], X[:20])
    X[5:6].to_csv(tmp_path / "row.csv")
    row = X.iloc[5]
    for given in (X[5:6], row, row.to_dict(), row.to_numpy(), polars.from_pandas(X[5:6]), tmp_path / "row.csv"):
        np.testing.assert_allclose(explainer.explain(given).attributions, expected, atol=1e-12)
    assert explainer.explain(X, rows=[5, 7]).index.equals(X.index[[5, 7]])


def test_it_keeps_its_own_copy_of_the_reference():
    data = X.copy()
    explainer = shapcli.Explainer(lambda d: d.a * d.b, data)
    data.iloc[:, :] = 0
    np.testing.assert_allclose(explainer.explain(X[:1]).base_value, (X.a * X.b).mean())


def test_rows_that_are_their_own_reference_serve_one_call_only():
    explainer = shapcli.Explainer(lambda d: d.a)
    for rows in (X[:30], X[30:]):
        np.testing.assert_allclose(explainer.explain(rows).base_value, rows.a.mean())


def test_sparse_rows_after_dense_data_are_refused():
    explainer = shapcli.Explainer(xgboost.XGBRegressor(n_estimators=2).fit(X.to_numpy(), Y), X.to_numpy())
    with pytest.raises(shapcli.InputError, match="same form"):
        explainer.explain(scipy.sparse.csr_matrix(X[:1]))


@pytest.mark.parametrize("name", ["explain", "compare", "importance"])
def test_both_interfaces_have_the_same_options(name):
    function = getattr(shapcli, name)
    keywords = [each for each in inspect.signature(function).parameters.values() if each.kind != each.POSITIONAL_ONLY]
    flags = {flag for each in typer.main.get_command(app).commands[name].params for flag in each.opts}
    assert {flag_of(each.name) for each in keywords} <= flags
    assert all(f"\n{each.name}\n" in function.__doc__ for each in keywords)


def test_errors_in_python_name_keywords():
    with pytest.raises(shapcli.InputError, match=r"method='tree' does not apply(.|\n)*Use method='auto'\.$"):
        shapcli.Explainer(SVR().fit(X, Y), X, method="tree")
    with pytest.raises(TypeError, match="Did you mean 'class_'"):
        shapcli.explain(SVR(), X, clas=1)


@pytest.mark.parametrize(
    "flags, keywords",
    [
        ("Give --budget 600, a smaller --reference-size, or", "Give budget=600, a smaller reference_size=, or"),
        ("Leave out --class.", "Leave out class_=."),
        ("Give --data FILE: the training data", "Give data=...: the training data"),
        ("--scale cannot be '--odd'.", "scale= cannot be '--odd'."),
        ("Add --no-header.", "Add header=False."),
        ("Give --column-type 'a b'=label or", "Give column_type={'a b': 'label'} or"),
        ("Name them with --target and --id.", "Name them with target= and id=."),
    ],
)
def test_flags_become_keywords(flags, keywords):
    assert as_keywords(flags) == keywords


def test_a_missing_value_costs_a_prepared_explainer_one_more_call_of_the_model():
    calls = []

    def model(rows):
        calls.append(len(rows))
        return rows.a.fillna(0) * rows.b

    data = pd.DataFrame({"a": [1.0, 2.0, 3.0], "b": [4.0, 5.0, 7.0]})
    explainer = shapcli.Explainer(model, data, residuals=False)
    explainer.explain({"a": 9.0, "b": 8.0})
    counts = []
    for a in (9.0, np.nan):
        calls.clear()
        explainer.explain({"a": a, "b": 8.0})
        counts.append(len(calls))
    assert counts[1] == counts[0] + 1
