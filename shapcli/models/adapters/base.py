"""What shapcli knows of a library's models, and which library a model is from."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.core.errors import Unsuitable
from shapcli.core.layers import Network
from shapcli.core.schema import Schema
from shapcli.models.adapters.link import Link, Members
from shapcli.models.adapters.parsed_parts import KernelExpansion, ParsedFormula, ParsedTables

#: (estimator, inputs) -> one value, or one row of values, per input row.
Read = Callable[[Any, Any], Any]

ADAPTERS = {
    "xgboost": "shapcli.models.adapters.xgboost.adapter:XGBoost",
    "lightgbm": "shapcli.models.adapters.lightgbm.adapter:LightGBM",
    "catboost": "shapcli.models.adapters.catboost.adapter:CatBoost",
    "sklearn": "shapcli.models.adapters.sklearn.adapter:ScikitLearn",
    "statsmodels": "shapcli.models.adapters.statsmodels.adapter:Statsmodels",
    "torch": "shapcli.models.adapters.torch.adapter:PyTorch",
    "skorch": "shapcli.models.adapters.skorch.adapter:Skorch",
    "onnx": "shapcli.models.adapters.onnx.adapter:Onnx",
    "onnxruntime": "shapcli.models.adapters.onnx.adapter:Onnx",
    "mlflow": "shapcli.models.adapters.mlflow.adapter:Mlflow",
    "interpret": "shapcli.models.adapters.interpret.adapter:Interpret",
}
#: Libraries whose subclasses of these libraries' models predict by the same rules.
EXTENSIONS = {"imblearn"}
#: Of the terms that `Adapter.offset` names, the one that no option gives back.
RANDOM_EFFECTS = "random effects"


@dataclass(frozen=True)
class Margins:
    """A model's output before its link."""

    read: Read
    #: None if they do not settle the response, as with a classifier that gives no probabilities.
    link: Link | None
    #: The model is a sum of parts on this scale, which makes it the default.
    additive: bool = True
    #: The model itself stops short of the link, so these are what its user gets.
    are_response: bool = False


@dataclass(frozen=True)
class Summand:
    """A member of a wrapper that adds its members up."""

    #: What the wrapper's inputs pass through: any steps, and then the member.
    chain: list[Any]
    #: The scale on which the wrapper reads it.
    scale: str
    #: (its outputs, the wrapper's). One row alone stands for the second of two classes.
    weights: Floats


@dataclass(frozen=True)
class Sum:
    summands: list[Summand]
    constant: Floats  # (the wrapper's outputs,)


class Adapter:
    """Anything that follows scikit-learn's conventions, or is a plain function."""

    #: The "module:class" that knows how its estimators are refitted on some of their columns.
    refitting = "shapcli.models.adapters.refitting:Refitting"

    def adopt(self, thing: Any) -> Any:
        """What stands for it from here on, where it cannot be called on rows, or not without being changed."""
        return thing

    def classes(self, estimator: Any) -> Any:
        """The class labels, a list of them per output, or None for a regressor."""
        return getattr(estimator, "classes_", None)

    def probabilities(self, estimator: Any) -> Read | None:
        return call_predict_proba if hasattr(estimator, "predict_proba") else None

    def predictions(self, estimator: Any) -> Read:
        return call_predict if hasattr(estimator, "predict") else call_function

    def is_multilabel(self, estimator: Any, sample: Any) -> bool:
        """Whether a classifier predicts one yes-or-no column per label."""
        predicted = np.asarray(estimator.predict(sample)) if hasattr(estimator, "predict") else np.empty(0)
        return predicted.ndim == 2 and predicted.shape[1] > 1

    def may_outvote_scores(self, estimator: Any) -> bool:
        """Whether the class that it predicts can be another than the one with the highest score."""
        return hasattr(estimator, "classes_")

    def margins(self, estimator: Any) -> Margins | None:
        """None if the estimator shows nothing but its response."""
        has_scores = hasattr(estimator, "decision_function")
        return Margins(call_decision_function, None, additive=False) if has_scores else None

    def members(self, estimator: Any) -> Members | None:
        """If it puts a link of its own on top of other estimators."""
        return None

    def link_on_request(self, estimator: Any, sample: Any) -> Link | None:
        """What turns margins with no link into probabilities, once the user has said that they stand for some."""
        return None

    def hides_link(self, estimator: Any) -> bool:
        """Whether it has a link although it shows no margins, so that its response is not its raw output."""
        return False

    def rules_out_probabilities(self, estimator: Any) -> bool:
        """Whether its `predictions` are known not to be probabilities, unless its link makes them so."""
        return False

    def offset(self, estimator: Any) -> str | None:
        """Such as "an exposure", if it records that it was fitted with a term that its predictions now lack."""
        return None

    def replaced_by_offset(self, estimator: Any) -> float | None:
        """The constant in its margin that gives way to a row's offset. None if it has no one place for an offset."""
        return 0.0

    def coefficients(self, estimator: Any) -> Floats | None:
        """(outputs, columns), if the estimator is linear before its link."""
        return None

    def formula(self, estimator: Any, width: int) -> ParsedFormula | None:
        """If it builds the terms of a regression by itself, from inputs of `width` columns."""
        return None

    def tree_parser(self, estimator: Any) -> str | None:
        """The "module:function" that reads its trees, if it adds up trees."""
        return None

    def tables(self, estimator: Any) -> ParsedTables | None:
        """If it adds up lookup tables before its link."""
        return None

    def kernel_expansion(self, estimator: Any) -> KernelExpansion | None:
        """If it is a kernel machine. Raises `Unsuitable` for one that is no sum of products."""
        return None

    def sum_of(self, estimator: Any, of_margins: bool, width: int) -> Sum | None:
        """Its margins or else its response, of `width` columns, if that is a weighted sum of other estimators'."""
        return None

    def network(self, estimator: Any, sample: Any) -> Network:
        """Its layers, for Deep SHAP. `sample` is a few rows as it takes them."""
        raise Unsuitable(f"the model ({type(estimator).__name__}) is not an MLP of scikit-learn or a PyTorch network")

    def schema(self, estimator: Any) -> Schema:
        names = getattr(estimator, "feature_names_in_", None)
        width = getattr(estimator, "n_features_in_", None)
        return Schema(None if names is None else list(map(str, names)), width)

    def for_few_rows(self, estimator: Any, read: Read) -> Read | None:
        """What `read` gives for a small float matrix, from the library's engine without its wrapper's look-ups."""
        return None

    def reads_numbers(self, estimator: Any) -> bool:
        """Whether a float matrix means the same to it as a frame of those numbers."""
        return False

    def converts_frames(self, estimator: Any) -> bool:
        """Whether it is documented to make such a matrix of a frame itself, so that the two need not be compared."""
        return False


def adapter_of(estimator: Any) -> Adapter:
    """By the nearest class from a known library, so that no library is imported needlessly."""
    known = library_class(estimator)
    return Adapter() if known is None else resolve_name(ADAPTERS[library_of(known)])()


def adopt(thing: Any) -> Any:
    return adapter_of(thing).adopt(thing)


def library_class(estimator: Any) -> Any:
    """The nearest of its classes that is from a known library, or None."""
    return next((kind for kind in type(estimator).__mro__ if library_of(kind) in ADAPTERS), None)


def overrides(estimator: Any, method: str) -> bool:
    """Whether it is one of a library's models with the user's own code for `method`."""
    known = library_class(estimator)
    if not hasattr(known, "predict"):
        return False
    holders = [estimator, *type(estimator).__mro__]
    own = [holder for holder in holders[: holders.index(known, 1)] if not _is_extension(holder)]
    return any(method in vars(holder) for holder in own)


def _is_extension(holder: object) -> bool:
    return isinstance(holder, type) and library_of(holder) in EXTENSIONS


def library_of(kind: type) -> str:
    """A class that an adapter defines counts as its library's."""
    return kind.__module__.removeprefix("shapcli.models.adapters.").partition(".")[0]


def call_function(function: Any, inputs: Any) -> Any:
    return function(inputs)


def call_predict(estimator: Any, inputs: Any) -> Any:
    return estimator.predict(inputs)


def call_predict_proba(estimator: Any, inputs: Any) -> Any:
    return estimator.predict_proba(inputs)


def call_decision_function(estimator: Any, inputs: Any) -> Any:
    return estimator.decision_function(inputs)


def both_classes(probabilities: Floats) -> Floats:
    """A column per class, where a booster gives only the probability of the second."""
    return np.stack([1 - probabilities, probabilities], axis=1) if probabilities.ndim == 1 else probabilities


def log_of_predict(estimator: Any, inputs: Any) -> Any:
    return np.log(estimator.predict(inputs))
