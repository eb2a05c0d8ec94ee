from dataclasses import replace
from functools import partial

import numpy as np
import xgboost
from scipy.special import expit
from xgboost import XGBClassifier, XGBRanker, XGBRegressor, XGBRFClassifier, XGBRFRegressor

from tests.models.adapters.case import (
    CHANCE_SCORES,
    LOG_LINK,
    LOGISTIC,
    PROBABILITIES,
    QUANTITY,
    RESCALED,
    SCORES,
    SIZE,
    Case,
    Units,
    training,
)

#: It returns its margins, which are log-odds.
LOGIT_RAW = Units("log-odds", "log-odds", "log-odds", True)
SORTED = Units("prediction", "prediction", "score")
SORTS = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 4)


def estimator(make, units, target="number", form="frame", method="tree", fit=None, portable=True, **options):
    frame, given, y = training(target, form)
    model = make(**{"n_estimators": 4, "max_depth": 3, "n_jobs": 1} | options).fit(given(frame), y, **fit or {})

    def margins(rows):
        return model.predict(given(rows), output_margin=True)

    def response(rows):
        if units is LOGIT_RAW:
            return expit(margins(rows))
        return getattr(model, "predict_proba", model.predict)(given(rows))

    twins = [model.get_booster()] if portable else []
    files = {"model.ubj": model.save_model} if portable else {}
    return Case(model, frame, units, response, margins, method, twins, files, on_array=form == "array")


def regressor(objective, units=QUANTITY, target="number", **options):
    return partial(estimator, XGBRegressor, units, target, objective=objective, **options)


def classifier(objective, units, target="binary", **options):
    return partial(estimator, XGBClassifier, units, target, objective=objective, **options)


def categories(form, **options):
    return regressor("reg:squarederror", form=form, enable_categorical=True, **options)


def ranker(objective):
    return partial(estimator, XGBRanker, QUANTITY, "classes", objective=objective, fit={"qid": np.arange(SIZE) // 20})


def stopped_early(**options):
    frame, _, y = training()
    fit = {"eval_set": [(frame[:40], y[5:45])], "verbose": False}
    case = estimator(XGBRegressor, QUANTITY, fit=fit, n_estimators=30, early_stopping_rounds=2, **options)
    case.twins = []  # a bare booster uses all its rounds
    return case


def trained(objective, units, target, form="frame", types=None, **bounds):
    frame, given, y = training(target, form)

    def matrix(rows, **more):
        return xgboost.DMatrix(given(rows), feature_types=types, enable_categorical=True, **more)

    limits = {name: factor * y for name, factor in bounds.items()}
    booster = xgboost.train({"objective": objective, "max_depth": 3, "nthread": 1}, matrix(frame, label=y, **limits), 4)
    return Case(
        booster,
        frame,
        units,
        lambda rows: booster.predict(matrix(rows)),
        lambda rows: booster.predict(matrix(rows), output_margin=True),
        "tree",
        files={"model.json": booster.save_model},
    )


class Shrunk(XGBClassifier):
    def predict_proba(self, rows):
        return super().predict_proba(rows).clip(0.2, 0.8)


def booster_of_codes():
    """A pickled booster does not show whether its categories were plain numbers."""
    case = trained("reg:squarederror", QUANTITY, "number", "codes from zero", ["q", "c", "c"])
    return replace(case, file_options=("--column-type", "b=number", "--column-type", "c=number"))


def subclass():
    case = estimator(Shrunk, PROBABILITIES, "binary", method="exact", portable=False)
    case.warning = "predict_proba"
    return case


def logistic_loss(labels, margins):
    return expit(margins) - labels, expit(margins) * expit(-margins)


CASES = {
    "squared error": regressor("reg:squarederror"),
    "squared log error": regressor("reg:squaredlogerror", target="positive"),
    "pseudo-Huber": regressor("reg:pseudohubererror"),
    "absolute error": regressor("reg:absoluteerror"),
    "quantile": regressor("reg:quantileerror", quantile_alpha=0.8),
    "quantiles": regressor(
        "reg:quantileerror",
        SORTED if SORTS else QUANTITY,
        method="link" if SORTS else "tree",
        quantile_alpha=np.array([0.45, 0.55]),
    ),
    "two numbers": regressor("reg:squarederror", target="two numbers"),
    "logistic regression": regressor("reg:logistic", LOGISTIC, "share"),
    "binary regressor": regressor("binary:logistic", LOGISTIC, "binary"),
    "softprob regressor": regressor("multi:softprob", CHANCE_SCORES, "classes", num_class=3),
    "poisson": regressor("count:poisson", LOG_LINK, "count"),
    "rare gamma": regressor("reg:gamma", LOG_LINK, "rare"),
    "tweedie": regressor("reg:tweedie", LOG_LINK, "count"),
    "cox": regressor("survival:cox", LOG_LINK, "positive"),
    "aft": partial(trained, "survival:aft", LOG_LINK, "positive", label_lower_bound=1, label_upper_bound=2),
    "binary": classifier("binary:logistic", LOGISTIC),
    "two labels": classifier("binary:logistic", LOGISTIC, "two labels"),
    "logitraw": classifier("binary:logitraw", LOGIT_RAW),
    "hinge": classifier("binary:hinge", SCORES),
    "custom objective": classifier(logistic_loss, LOGISTIC, portable=False),
    "softprob": classifier("multi:softprob", CHANCE_SCORES, "classes"),
    "softmax": classifier("multi:softmax", CHANCE_SCORES, "classes"),
    "softmax of two": classifier("multi:softprob", RESCALED, num_class=2),
    "vector leaves of two": classifier("multi:softmax", RESCALED, num_class=2, multi_strategy="multi_output_tree"),
    "ndcg": ranker("rank:ndcg"),
    "pairwise": ranker("rank:pairwise"),
    "forest": partial(estimator, XGBRFRegressor, QUANTITY),
    "forest of classes": partial(estimator, XGBRFClassifier, CHANCE_SCORES, "classes"),
    "dart": classifier("binary:logistic", LOGISTIC, booster="dart", rate_drop=0.5),
    "early stop": stopped_early,
    "linear, early stop": partial(stopped_early, booster="gblinear", max_depth=None, method="exact"),
    "array": regressor("reg:squarederror", form="array"),
    "categoricals": categories("categoricals"),
    "narrow categoricals": categories("narrow categoricals"),
    "ordered": categories("ordered"),
    "codes": categories("codes from zero", feature_types=["q", "c", "c"]),
    "codes and categorical": categories("codes and categorical", feature_types=["q", "c", "c"]),
    "booster of codes": booster_of_codes,
    "subclass": subclass,
}
