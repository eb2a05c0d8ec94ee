"""scikit-learn's estimators."""

from dataclasses import replace
from typing import Any

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.core.layers import Network
from shapcli.core.schema import Schema
from shapcli.models.adapters.base import (
    Adapter,
    Margins,
    Read,
    Sum,
    call_decision_function,
    call_predict,
    library_class,
    log_of_predict,
)
from shapcli.models.adapters.link import IDENTITY, LOG, Members
from shapcli.models.adapters.parsed_parts import KernelExpansion
from shapcli.models.adapters.sklearn import wrappers
from shapcli.models.adapters.sklearn.kernels import kernel_expansion
from shapcli.models.adapters.sklearn.layers import read_layers
from shapcli.models.adapters.sklearn.links import isolation_link, link_of, mean_path_length
from shapcli.models.adapters.sklearn.members import members_of
from shapcli.models.adapters.sklearn.naive_bayes import as_linear_models, is_naive_bayes, log_likelihoods
from shapcli.models.adapters.sklearn.scorecard import is_scorecard
from shapcli.models.model import Model

LINEAR_ELSEWHERE = {"LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis", "PLSRegression"}
#: How tree models, named without "Regressor" or "Classifier", combine their trees.
TREE_KINDS = dict.fromkeys(("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees", "Bagging"), "mean") | {
    "GradientBoosting": "boosted",
    "HistGradientBoosting": "histogram",
    "IsolationForest": "isolation",
    "AdaBoostClassifier": "votes",  # the regressor takes a median
}
#: Attributes of the estimators that hand their input to others, which may want a frame.
WRAPPED = ("estimator", "estimators", "regressor", "steps")


class ScikitLearn(Adapter):
    refitting = "shapcli.models.adapters.sklearn.refit:ScikitLearnRefitting"

    def classes(self, estimator: Any) -> Any:
        # A clusterer predicts labels, which are no quantities.
        if hasattr(estimator, "labels_") and hasattr(estimator, "predict"):
            return np.unique(estimator.labels_)
        if is_scorecard(estimator):
            return super().classes(estimator.estimator_)
        return super().classes(estimator)

    def margins(self, estimator: Any) -> Margins | None:
        if tree_kind(estimator) == "isolation":
            return Margins(mean_path_length, isolation_link(estimator))
        if (inherited := wrappers.inherited_margins(estimator)) or is_scorecard(estimator):
            return inherited
        if is_naive_bayes(estimator):
            return log_likelihoods(estimator)
        link = link_of(estimator)
        additive = tree_kind(estimator) is not None or _is_linear(estimator)
        if link == LOG:
            return Margins(log_of_predict, link, additive)
        if not hasattr(estimator, "decision_function"):
            return None
        if getattr(estimator, "decision_function_shape", None) == "ovo" and len(estimator.classes_) > 2:
            return None
        calibrated = _is_linear_svm(estimator) and hasattr(estimator, "predict_proba")
        return Margins(
            call_decision_function, IDENTITY if _is_detector(estimator) else link, additive and not calibrated
        )

    def members(self, estimator: Any) -> Members | None:
        return members_of(estimator)

    def kernel_expansion(self, estimator: Any) -> KernelExpansion | None:
        return kernel_expansion(estimator)

    def sum_of(self, estimator: Any, of_margins: bool, width: int) -> Sum | None:
        if of_margins and is_naive_bayes(estimator):
            return as_linear_models(estimator)
        return wrappers.sum_of(estimator, of_margins, width)

    def hides_link(self, estimator: Any) -> bool:
        if hasattr(estimator, "transformer_") and hasattr(estimator, "regressor_"):  # a transformed target
            return True
        chains = [] if tree_kind(estimator) else [[each] for each in getattr(estimator, "estimators_", [])]
        return any(wrappers.has_link(Model.of_chain(chain)) for chain in [wrappers.delegate(estimator) or [], *chains])

    def offset(self, estimator: Any) -> str | None:
        return next(filter(None, (each.adapter.offset(each.final) for each in wrappers.members(estimator))), None)

    def replaced_by_offset(self, estimator: Any) -> float | None:
        if chain := wrappers.delegate(estimator):
            member = Model.of_chain(chain)
            return member.adapter.replaced_by_offset(member.final)
        return None if wrappers.members(estimator) else 0.0

    def rules_out_probabilities(self, estimator: Any) -> bool:
        from sklearn.base import ClassifierMixin, RegressorMixin

        if chain := wrappers.delegate(estimator):
            member = Model.of_chain(chain)
            return member.adapter.rules_out_probabilities(member.final)
        return isinstance(estimator, RegressorMixin | ClassifierMixin) or _is_detector(estimator)

    def probabilities(self, estimator: Any) -> Read | None:
        # A scorecard has the method whatever its estimator.
        return super().probabilities(estimator.estimator_ if is_scorecard(estimator) else estimator)

    def predictions(self, estimator: Any) -> Read:
        # An outlier detector's predict is only the sign of its score.
        return call_decision_function if _is_detector(estimator) else call_predict

    def coefficients(self, estimator: Any) -> Floats | None:
        if not _is_linear(estimator) or not hasattr(estimator, "coef_"):
            return None
        weights = estimator.coef_
        return np.atleast_2d(weights.toarray() if hasattr(weights, "toarray") else weights).astype(float)

    def tree_parser(self, estimator: Any) -> str | None:
        return tree_kind(estimator) and "shapcli.models.adapters.sklearn.trees:parse"

    def network(self, estimator: Any, sample: Any) -> Network:
        return read_layers(estimator) if hasattr(estimator, "out_activation_") else super().network(estimator, sample)

    def schema(self, estimator: Any) -> Schema:
        schema = super().schema(estimator)
        levels = category_levels(estimator)
        if schema.width is None or not (levels or self.reads_numbers(estimator)):
            return schema
        return replace(schema, levels=levels, numeric=frozenset(range(schema.width)) - set(levels))

    def reads_numbers(self, estimator: Any) -> bool:
        module = type(estimator).__module__
        has_categories = np.any(getattr(estimator, "is_categorical_", None))
        wraps = any(hasattr(estimator, name) for name in WRAPPED) and not tree_kind(estimator)
        return module.startswith("sklearn.") and "dummy" not in module and not (has_categories or wraps)

    def converts_frames(self, estimator: Any) -> bool:
        return tree_kind(estimator) is not None


def tree_kind(estimator: Any) -> str | None:
    """By the nearest of scikit-learn's classes. If a subclass predicts otherwise, the check on its trees shows it."""
    whole_name = library_class(estimator).__name__
    name = whole_name if whole_name in TREE_KINDS else whole_name.removesuffix("Regressor").removesuffix("Classifier")
    if name in ("Bagging", "AdaBoostClassifier") and not all(
        hasattr(member, "tree_") for member in getattr(estimator, "estimators_", [None])
    ):
        return None
    return TREE_KINDS.get(name)


def _is_detector(estimator: Any) -> bool:
    return hasattr(estimator, "score_samples") and hasattr(estimator, "decision_function")


def category_levels(estimator: Any) -> dict[int, list[Any]]:
    """The levels, in the order of their codes, of the columns that a tree model splits by category."""
    if (preprocessor := getattr(estimator, "_preprocessor", None)) is None:
        return {}
    _, encoder, is_categorical = preprocessor.transformers_[0]
    columns = np.flatnonzero(is_categorical).tolist()
    return {at: levels.tolist() for at, levels in zip(columns, encoder.categories_, strict=True)}


def _is_linear_svm(estimator: Any) -> bool:
    is_svm = library_class(estimator).__module__.startswith("sklearn.svm")
    return is_svm and getattr(estimator, "kernel", None) == "linear" and len(getattr(estimator, "classes_", ())) < 3


def _is_linear(estimator: Any) -> bool:
    kind = library_class(estimator)
    listed = kind.__module__.startswith("sklearn.linear_model") or kind.__name__ in LINEAR_ELSEWHERE
    return listed or _is_linear_svm(estimator)
