"""What is particular to one library, and so is not in the suite that they share."""

import json
import pickle

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
import xgboost
from numpy.testing import assert_allclose
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from shapcli import InputError, explain
from shapcli.models.model import Model
from tests.conftest import run_python
from tests.models.adapters.case import SIZE, training

pytestmark = pytest.mark.filterwarnings("ignore")


def test_catboost_shows_which_labels_it_met():
    frame, _, y = training(form="text")
    frame = frame.assign(b=frame.b.map({"low": "+1", "mid": "01", "high": "é"}), flag=np.where(y > 0, "y", "n"))
    model = catboost.CatBoostRegressor(20, cat_features=["b", "c", "flag"], verbose=0, allow_writing_files=False)
    knows = pickle.loads(pickle.dumps(Model.of(model.fit(frame, y)).schema.knows))
    assert set(knows) == {1, 2}  # a one-hot column keeps too few hashes to tell
    assert [knows[1](label) for label in ("+1", "01", "é", "1", 1, "")] == [True] * 3 + [False] * 3
    assert [knows[2](label) for label in (40, "40", 7, "07", "40.0")] == [True] * 3 + [False] * 2


def test_a_class_that_catboost_never_met_does_not_stop_the_default():
    frame, _, y = training("classes")
    options = {"loss_function": "MultiClass", "classes_count": 4, "verbose": 0, "allow_writing_files": False}
    model = catboost.CatBoostClassifier(3, **options).fit(frame, y)
    assert_allclose(explain(model, frame[:2], frame[:9]).prediction, model.predict_proba(frame[:2]).max(axis=1))


def test_an_old_xgboost_file_is_not_taken_to_hold_codes(tmp_path):
    frame, _, y = training(form="ordered")
    frame = frame[["a", "c"]]
    model = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True).fit(frame, y)
    saved = json.loads(model.get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    (tmp_path / "old.json").write_text(json.dumps(saved))
    assert_allclose(explain(tmp_path / "old.json", frame[:5], frame).prediction, model.predict(frame[:5]))
    # Once loaded, it cannot be told from a model of codes, but its user's categoricals still go to it as they are.
    booster = xgboost.Booster(model_file=tmp_path / "old.json")
    assert_allclose(explain(booster, frame[:5], frame).prediction, model.predict(frame[:5]))
    with pytest.raises(InputError, match="category codes"):
        explain(tmp_path / "old.json", frame[:5].astype(float))


def test_an_old_booster_loaded_into_a_new_estimator_is_not_taken_to_hold_codes(cli, save):
    frame, _, y = training(form="codes")
    model = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True).fit(frame.astype({"c": "category"}), y)
    saved = json.loads(model.get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    model.get_booster().load_model(bytearray(json.dumps(saved).encode()))
    assert cli("explain", save("model.pkl", model), save("rows.csv", frame[:5])).refused("--levels c=")


def test_labels_from_0_on_are_not_taken_for_their_own_codes(cli, save):
    """Training also had the label -1, so each label's code is one more than it."""
    frame, _, y = training(form="codes")
    labels = pd.Series(np.arange(len(frame)) % 4 - 1, frame.index)
    typed = frame[["a"]].assign(c=labels.astype("category"))
    model = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True).fit(typed, y + 3 * labels)
    saved = json.loads(model.get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    booster = xgboost.Booster(model_file=bytearray(json.dumps(saved).encode()))
    files = save("model.pkl", booster), save("rows.csv", typed[labels >= 0][:9])
    assert cli("explain", *files).refused("--levels c=")
    found = cli("explain", *files, "--levels", "c=-1,0,1,2", "--json").json["rows"]
    assert_allclose([row["prediction"] for row in found], model.predict(typed[labels >= 0][:9]), rtol=1e-6)


def test_an_estimator_that_this_version_fitted_on_plain_codes_reads_them_from_a_file(cli, save):
    frame, _, y = training(form="codes")
    model = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True, feature_types=["q", "c", "c"]).fit(frame, y)
    found = cli("explain", save("model.pkl", model), save("rows.csv", frame[:5]), "--json").json["rows"]
    assert_allclose([row["prediction"] for row in found], model.predict(frame[:5]))


@pytest.mark.parametrize("wrap", ["booster", "estimator", "pipeline"])
def test_numbers_that_may_be_labels_or_codes_are_not_guessed(wrap, cli, save):
    """Without its levels, a model of categoricals is as it was before version 3.1, and like one of plain codes."""
    frame, _, y = training(form="codes")
    typed = frame.astype({"b": "category", "c": "category"})
    model = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True, feature_types=["q", "c", "c"]).fit(typed, y)
    saved = json.loads(model.get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    model.load_model(bytearray(json.dumps(saved).encode()))
    nothing = ColumnTransformer([], remainder="passthrough", verbose_feature_names_out=False)
    pipeline = make_pipeline(nothing.set_output(transform="pandas").fit(frame), model)
    given = {"booster": model.get_booster(), "estimator": model, "pipeline": pipeline}[wrap]
    files = save("model.pkl", given), save("rows.csv", frame[:5]), "--data", save("data.csv", frame)

    assert cli("explain", *files).refused("--levels b=", "--column-type b=number")
    for options, meant in (
        (["--levels", "b=1,2,4", "--levels", "c=3,5,7"], typed),
        (["--column-type", "b=number", "--column-type", "c=number"], frame),
    ):
        found = cli("explain", *files, *options, "--json").json["rows"]
        assert_allclose([row["prediction"] for row in found], model.predict(meant[:5]))
        assert_allclose(explain(given, meant[:5], meant).prediction, model.predict(meant[:5]))


@pytest.mark.parametrize("wrap", ["columns", "vote"])
def test_lightgbm_levels_are_settled_through_steps_and_wrappers(wrap, cli, save):
    frame, _, y = training(form="ordered and codes")
    frame = frame.assign(c=frame.c + 0.0, d=frame.a)
    model = lightgbm.LGBMRegressor(n_estimators=4, min_child_samples=5, verbose=-1)
    columns = ColumnTransformer([("scaled", StandardScaler(), ["d"])], remainder="passthrough")
    steps = make_pipeline(columns.set_output(transform="pandas"), model)
    model = (steps if wrap == "columns" else VotingRegressor([("only", steps)])).fit(frame, y)
    assert pickle.loads(pickle.dumps(Model.of(model).schema)).settle
    found = cli("explain", save("model.pkl", model), save("rows.csv", frame), "--json").json["rows"]
    assert_allclose([row["prediction"] for row in found], model.predict(frame))


def test_catboost_shows_its_labels_through_steps_and_wrappers():
    frame, _, y = training(form="text")
    model = catboost.CatBoostRegressor(5, cat_features=["b"], verbose=0, allow_writing_files=False)
    columns = ColumnTransformer([("kept", "passthrough", ["b", "a"])], verbose_feature_names_out=False)
    steps = make_pipeline(columns.set_output(transform="pandas"), model).fit(frame, y)
    vote = VotingRegressor([("only", steps)])
    vote.estimators_ = [steps]
    for each in (steps, vote):
        knows = Model.of(each).schema.knows
        assert knows[1]("low") and not knows[1]("lower")


def test_lightgbm_levels_that_fit_two_columns_are_not_guessed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": pd.Categorical(rng.integers(1, 4, SIZE), ordered=True), "b": rng.integers(0, 3, SIZE)})
    model = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1).fit(frame, frame.b)
    schema = Model.of(model).schema
    assert not schema.levels
    assert schema.settle(lambda at: [["1", "3"], ["0", "2"]][at]).levels == {0: [1, 2, 3]}
    with pytest.raises(InputError, match="which of its columns"):
        schema.settle(lambda at: ["1", "2"])


@pytest.mark.parametrize(
    ("objective", "values", "options"),
    [
        ("binary", [0, 1], {}),
        ("binary", [0, 1], {"subsample": 0.5, "subsample_freq": 1}),
        ("binary", [0, 1], {"scale_pos_weight": 3}),
        ("binary", [0, 0, 1], {"class_weight": "balanced"}),
        ("regression", [-1.1, 1.1], {}),
        ("regression", [3, 5], {"boost_from_average": False}),
        ("poisson", [0, 1, 2], {}),
    ],
)
def test_lightgbm_that_starts_from_zero_has_no_offset(objective, values, options):
    frame = training()[0].sort_values("a")
    target = np.repeat(values, SIZE // len(values))
    model = lightgbm.LGBMRegressor(n_estimators=2, objective=objective, verbose=-1, **options).fit(frame, target)
    assert Model.of(model).adapter.offset(model) is None


def test_statsmodels_never_gets_the_target(cli, save):
    frame, _, y = training()
    table = frame.assign(y=y)[["y", "c", "a", "b"]]
    named = sm.OLS(y, sm.add_constant(frame)).fit()
    found = cli("explain", save("named.pkl", named), save("rows.csv", table), "--rows", "0", "--json").json
    assert found["features"] == ["a", "b", "c"]
    assert found["rows"][0]["prediction"] == pytest.approx(named.fittedvalues[0])
    unnamed = sm.OLS(y, sm.add_constant(frame.to_numpy())).fit()
    assert cli("explain", save("unnamed.pkl", unnamed), save("rows.csv", table)).refused("--target")


def test_statsmodels_takes_an_array_with_its_constant():
    frame, _, y = training()
    matrix = sm.add_constant(frame.to_numpy())
    results = sm.OLS(y, matrix).fit()
    assert_allclose(explain(results, matrix[:2], matrix).prediction, results.fittedvalues[:2])


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
@pytest.mark.parametrize("slimmed", [False, True])
def test_a_formula_is_explained_by_its_original_columns(engine, slimmed, monkeypatch):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", engine)
    frame, _, y = training(form="text")
    table = frame.rename(columns={"a": "a b"}).assign(y=y, unused=2.0)
    results = smf.ols("y ~ np.exp(Q('a b')) * b + C(c)", table).fit()
    expected = results.predict(table[:2])
    if slimmed:
        results.remove_data()
    result = explain(results, table[:2], table[:20])
    assert result.features == ["a b", "b", "c"]
    assert_allclose(result.prediction, expected)


def test_a_formula_that_calls_numpy_loads_and_runs_in_workers(save):
    frame, _, y = training()
    results = smf.ols("y ~ np.exp(a) + b * c", frame.assign(y=y)).fit()
    done = run_python("-m", "shapcli", "explain", save("m.pkl", results), save("rows.csv", frame), "--jobs=2", "--json")
    assert_allclose([row["prediction"] for row in done.json["rows"]], results.fittedvalues)


def test_statsmodels_objects_that_predict_no_rows_are_refused():
    frame, _, y = training()
    with pytest.raises(InputError, match="not been fitted"):
        explain(sm.OLS(y, frame), frame[:1], frame)
    with pytest.raises(InputError, match="forecasts"):
        explain(sm.tsa.AutoReg(y, 1).fit(), frame[:1], frame)
