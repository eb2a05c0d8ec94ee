"""XGBoost's estimators and bare boosters."""

import json
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.core.libraries import release
from shapcli.core.schema import Schema
from shapcli.models.adapters.base import Adapter, Margins, Read, both_classes, library_class, overrides
from shapcli.models.adapters.link import IDENTITY, LOG, LOGIT, SOFTMAX, Link
from shapcli.models.adapters.xgboost import ubjson

if TYPE_CHECKING:
    from xgboost import Booster

#: Trained as a logistic model, but it predicts its margins, even from `predict_proba`.
LOGIT_RAW = "binary:logitraw"
#: By objective; any other has the identity. The hinge predicts only the sign of its margin.
LINKS: dict[str, Link | None] = {
    **dict.fromkeys(("binary:logistic", "reg:logistic", LOGIT_RAW), LOGIT),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), SOFTMAX),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), LOG),
    "binary:hinge": None,
}
#: Objectives whose several outputs are kept from crossing, so that none is a sum of trees: since when, and how.
KEPT_IN_ORDER = {"reg:quantileerror": ((3, 4), Link.other(np.sort)), "reg:expectileerror": ((3, 3), None)}
#: The integer types of categories, by XGBoost's number for each. It refuses a column of another type.
NARROW_LEVELS = {9: np.int8, 10: np.uint8, 11: np.int16, 12: np.uint16, 13: np.int32, 14: np.uint32, 16: np.uint64}
#: An attribute of a booster read from a file: "1" if that is older than version 3.1, and so has no place for levels.
FROM_OLD_FILE = "shapcli_from_old_file"


class XGBoost(Adapter):
    refitting = "shapcli.models.adapters.xgboost.refit:XGBoostRefitting"

    def classes(self, estimator: Any) -> Any:
        if hasattr(estimator, "predict_proba"):
            return estimator.classes_
        learner = settings(booster_of(estimator))
        if _objective(estimator).startswith("multi:"):
            return np.arange(int(learner["learner_model_param"]["num_class"]))
        return np.arange(2) if _is_binary_booster(estimator) else None

    def probabilities(self, estimator: Any) -> Read | None:
        if overrides(estimator, "predict_proba"):
            return super().probabilities(estimator)
        objective = _objective(estimator)
        if LINKS.get(objective) not in (LOGIT, SOFTMAX):
            return None
        if objective != LOGIT_RAW and hasattr(estimator, "predict_proba"):
            return super().probabilities(estimator)
        if self.classes(estimator) is None or overrides(estimator, "predict"):
            return None
        read = self.predictions(estimator)
        return partial(_after_link, link=SOFTMAX) if objective == "multi:softmax" else partial(_by_class, read=read)

    def predictions(self, estimator: Any) -> Read:
        is_short_of_link = _objective(estimator) == LOGIT_RAW and not overrides(estimator, "predict")
        return partial(_after_link, link=LOGIT) if is_short_of_link else _predict

    def is_multilabel(self, estimator: Any, sample: Any) -> bool:
        return _n_targets(estimator) > 1

    def may_outvote_scores(self, estimator: Any) -> bool:
        return False

    def margins(self, estimator: Any) -> Margins | None:
        objective = _objective(estimator)
        if objective in KEPT_IN_ORDER and _n_targets(estimator) > 1:
            since, link = KEPT_IN_ORDER[objective]
            if release("xgboost") >= since:
                return Margins(_margins, link, additive=False)
        return Margins(_margins, LINKS.get(objective, IDENTITY), are_response=objective == LOGIT_RAW)

    def rules_out_probabilities(self, estimator: Any) -> bool:
        return True

    def replaced_by_offset(self, estimator: Any) -> float | None:
        """A base_margin takes the place of the base score, and is not added to it."""
        return float(intercept(booster_of(estimator))[0])

    def tree_parser(self, estimator: Any) -> str | None:
        return "shapcli.models.adapters.xgboost.trees:parse"

    def schema(self, estimator: Any) -> Schema:
        booster = booster_of(estimator)
        width = booster.num_features()
        categories = _categorical(booster)
        stored = _stored_categories(saved_booster(booster)) if categories else []
        levels = {at: found for at, entry in enumerate(stored) if (found := _levels(entry))}
        if stored:  # a column that was no pandas categorical has an empty entry
            codes = frozenset(at for at in categories if not len(stored[at]["values"]))
        else:  # an array holds categories as their codes
            codes = categories if booster.feature_names is None or _was_fitted_on_codes(estimator) else frozenset()
        return Schema(
            None if booster.feature_names is None else list(booster.feature_names),
            width,
            levels,
            categorical=categories - codes,
            numeric=frozenset(range(width)) - categories,
            by_code=True,
            codes=codes,
            maybe_codes=categories - codes if not stored and _hides_its_age(estimator) else frozenset(),
        )

    def for_few_rows(self, estimator: Any, read: Read) -> Read | None:
        if read not in (_predict, _margins):
            return None
        return partial(
            _predict_in_place,
            iteration_range=(0, rounds_used(estimator)),
            predict_type="margin" if read is _margins else "value",
            missing=getattr(estimator, "missing", np.nan),
        )

    def reads_numbers(self, estimator: Any) -> bool:
        return not _categorical(booster_of(estimator))


def is_bare(estimator: Any) -> bool:
    return not hasattr(estimator, "get_booster")


def booster_of(estimator: Any) -> "Booster":
    return estimator if is_bare(estimator) else estimator.get_booster()


def settings(booster: "Booster") -> dict[str, Any]:
    return json.loads(booster.save_config())["learner"]


def intercept(booster: "Booster") -> Floats:
    """(margins,): the base score, which is stored on the scale of the response."""
    learner = settings(booster)
    shape = learner["learner_model_param"]
    objective = learner["objective"]["name"]
    score = np.array(json.loads(shape["base_score"]), np.float32).astype(float)
    if LINKS.get(objective) == LOGIT and objective != LOGIT_RAW:
        score = np.log(score / (1 - score))
    elif LINKS.get(objective) == LOG:
        score = np.log(score)
    return np.broadcast_to(score, max(1, int(shape["num_class"]), int(shape.get("num_target", 1))))


def saved_booster(booster: "Booster") -> dict[str, Any]:
    return ubjson.loads(bytes(booster.save_raw("ubj")))["learner"]["gradient_booster"]


def stored_levels(saved: dict[str, Any]) -> dict[int, list[Any]]:
    """The levels of the categorical columns, which XGBoost keeps from version 3.1 on."""
    return {at: found for at, entry in enumerate(_stored_categories(saved)) if (found := _levels(entry))}


def rounds_used(estimator: Any) -> int:
    """An estimator, also once saved as a native file, stops at its best round. 0 stands for all rounds."""
    booster = booster_of(estimator)
    stops = not is_bare(estimator) or booster.attr("scikit_learn")
    best = booster.attr("best_iteration") if stops else None
    if best is None or settings(booster)["gradient_booster"]["name"] == "gblinear":  # which keeps no earlier rounds
        return 0
    return int(best) + 1


def _objective(estimator: Any) -> str:
    return settings(booster_of(estimator))["objective"]["name"]


def _is_binary_booster(estimator: Any) -> bool:
    """A file that an estimator saved says whether that was a classifier."""
    if not is_bare(estimator):
        return False
    saved_by = json.loads(estimator.attr("scikit_learn") or "{}").get("_estimator_type")
    return saved_by == "classifier" if saved_by else _objective(estimator).startswith("binary:")


def _stored_categories(saved: dict[str, Any]) -> list[dict[str, Any]]:
    return saved.get("gbtree", saved)["model"].get("cats", {}).get("enc", [])


def _was_fitted_on_codes(estimator: Any) -> bool:
    """Of a model without levels: whether it is known to be from version 3.1 or later, which would have stored any."""
    booster = booster_of(estimator)
    if is_bare(estimator):
        return bool(booster.attr(FROM_OLD_FILE) == "0")
    if estimator.feature_types is None:  # nothing else makes categories of plain numbers
        return False
    # Python switches validate_parameters on, and a pickle from another version comes back without its settings.
    # load_model, which may have read an old file, fills in `booster`.
    kept_its_settings = settings(booster)["generic_param"].get("validate_parameters") == "1"
    return kept_its_settings and estimator.booster is None and release("xgboost") >= (3, 1)


def _hides_its_age(estimator: Any) -> bool:
    """Of a model without levels: whether it may be a new one of plain codes, or an old one that lost them."""
    if not is_bare(estimator):
        return estimator.feature_types is not None
    return estimator.attr(FROM_OLD_FILE) is None and release("xgboost") >= (3, 1)


def _n_targets(estimator: Any) -> int:
    return int(settings(booster_of(estimator))["learner_model_param"].get("num_target", 1))


def _categorical(booster: "Booster") -> frozenset[int]:
    return frozenset(at for at, kind in enumerate(booster.feature_types or []) if kind == "c")


def _levels(entry: dict[str, Any]) -> list[Any]:
    """XGBoost stores text outside ASCII cut short, so such labels have to come from the data."""
    values = np.asarray(entry["values"]).tolist()
    if "offsets" not in entry:
        narrow = NARROW_LEVELS.get(entry.get("type", 0))
        return values if narrow is None else list(np.array(values).astype(narrow))
    if not all(0 <= byte < 128 for byte in values):
        return []
    return [bytes(values[start:stop]).decode() for start, stop in pairwise(entry["offsets"])]


def _predict(estimator: Any, inputs: Any) -> Any:
    return _call_booster(estimator, inputs) if is_bare(estimator) else estimator.predict(inputs)


def _margins(estimator: Any, inputs: Any) -> Any:
    if is_bare(estimator):
        return _call_booster(estimator, inputs, output_margin=True)
    # A subclass's own predict may not take the option.
    return library_class(estimator).predict(estimator, inputs, output_margin=True)


def _call_booster(booster: "Booster", inputs: Any, **options: bool) -> Any:
    from xgboost import DMatrix

    # The columns are in the model's order by now, and may have lost their names.
    matrix = DMatrix(inputs, feature_types=booster.feature_types, enable_categorical=True)
    return booster.predict(matrix, iteration_range=(0, rounds_used(booster)), validate_features=False, **options)


def _predict_in_place(estimator: Any, matrix: Floats, **options: Any) -> Any:
    return booster_of(estimator).inplace_predict(matrix, validate_features=False, **options)


def _by_class(estimator: Any, inputs: Any, read: Read) -> Any:
    return both_classes(read(estimator, inputs))


def _after_link(estimator: Any, inputs: Any, link: Link) -> Any:
    return link(_margins(estimator, inputs))
