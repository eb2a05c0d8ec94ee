"""Refits a model on subsets of its columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from shapcli.core.arrays import Bools, Ints
from shapcli.core.errors import InputError
from shapcli.models.columnwise import columnwise_prefix, selected_positions
from shapcli.models.model import Model, calling_model, flatten, sklearn_class, transform
from shapcli.models.refit_settings import parameters, rebuilt, seeded_clone

#: Parameters with one entry per column, that list columns, and that count columns.
PER_COLUMN = ("monotonic_cst", "monotone_constraints", "feature_types", "feature_weights")
COLUMN_LISTS = ("categorical_features", "cat_features", "categorical_feature", "categorical_column", "text_features")
COLUMN_COUNTS = ("n_components", "k", "max_features", "n_features_to_select")


@dataclass(frozen=True)
class Refit:
    """The steps after the shared encoders, fitted on some columns."""

    steps: list[Any]
    final: Any
    keep: Bools
    #: The model names its columns in code, so the absent ones are held at this row's values.
    constant: Any = None

    def inputs(self, encoded: Any) -> Any:
        """Encoded rows as the final estimator takes them."""
        return transform(self.steps, _restrict(encoded, self.keep, self.constant))


@dataclass(frozen=True)
class Refitter:
    """A step that is fitted column by column comes out the same for every subset, so it is fitted once."""

    model: Model
    encoders: list[Any]
    origin: Ints  # (encoded columns,)
    encoded: Any  # the training rows
    target: Any
    seed: int

    @classmethod
    def of(cls, model: Model, training: pd.DataFrame, target: Any, seed: int) -> Self:
        check_refittable(model.final)
        shared = len(columnwise_prefix(model.steps, training.shape[1]))
        shared = next((at for at, step in enumerate(model.steps[:shared]) if _selects(step)), shared)
        encoders = [seeded_clone(step, seed) for step in model.steps[:shared]]
        with calling_model():
            encoded = _fit_transform(encoders, model.prepare(training), target)
        origin = [np.arange(training.shape[1]), *columnwise_prefix(encoders, training.shape[1])][-1]
        return cls(model, encoders, origin, encoded, target, seed)

    @classmethod
    def of_unfitted(cls, model: Model, training: pd.DataFrame, target: Any, seed: int) -> Self:
        """Only a fit shows which steps work column by column."""
        everything = np.arange(training.shape[1])
        fitted = cls(model, [], everything, training, target, seed).fit(everything >= 0)
        return cls.of(Model(fitted.steps, fitted.final), training, target, seed)

    @property
    def rest(self) -> list[Any]:
        return [*self.model.steps[len(self.encoders) :], self.model.final]

    @cached_property
    def varies(self) -> Bools:
        """Which encoded columns are not constant."""
        if hasattr(self.encoded, "toarray"):
            return (self.encoded.max(axis=0).toarray() != self.encoded.min(axis=0).toarray()).ravel()
        return pd.DataFrame(self.encoded).nunique(dropna=False).to_numpy() > 1

    def encode(self, frame: pd.DataFrame) -> Any:
        with calling_model():
            return transform(self.encoders, self.model.prepare(frame))

    def fit(self, keep: Bools) -> Refit:
        """`keep` marks encoded columns. With none, the fit sees only constants."""
        with calling_model():
            if keep.any():
                try:
                    return self._fit([_narrowed(step, keep, at == 0) for at, step in enumerate(self.rest)], keep)
                except Exception:
                    if keep.all():
                        raise
            return self._fit(self.rest, keep, _first_complete_row(self.encoded))

    def _fit(self, templates: list[Any], keep: Bools, constant: Any = None) -> Refit:
        *steps, final = (seeded_clone(template, self.seed) for template in templates)
        final.fit(_fit_transform(steps, _restrict(self.encoded, keep, constant), self.target), self.target)
        return Refit(steps, final, keep, constant)


def check_refittable(final: Any) -> None:
    if isinstance(final, type) or not hasattr(final, "fit") or not hasattr(final, "get_params"):
        raise InputError(
            f"The model ({type(final).__name__}) cannot be refitted.",
            "Give a pickle, joblib or .skops file of a scikit-learn style estimator or pipeline.",
        )


def _fit_transform(steps: list[Any], inputs: Any, target: Any) -> Any:
    for step in steps:
        fits_at_once = hasattr(step, "fit_transform")
        inputs = step.fit_transform(inputs, target) if fits_at_once else step.fit(inputs, target).transform(inputs)
    return inputs


def _selects(step: Any) -> bool:
    """Whether the step picks columns by comparing them, so that a subset changes its choice."""
    if sklearn_class(step) == "ColumnTransformer":
        return any(_selects(inner) for _, branch, _ in step.transformers_ for inner in flatten(branch))
    return hasattr(step, "get_support") and sklearn_class(step) != "VarianceThreshold"


def _first_complete_row(encoded: Any) -> Any:
    if hasattr(encoded, "toarray"):
        return encoded[:1].toarray()
    frame = pd.DataFrame(encoded).bfill().iloc[:1]
    return frame if isinstance(encoded, pd.DataFrame) else frame.to_numpy()


def _restrict(encoded: Any, keep: Bools, constant: Any) -> Any:
    if not isinstance(encoded, pd.DataFrame):
        if constant is None:
            return encoded[:, np.flatnonzero(keep)]
        return (
            encoded.multiply(keep[None]).tocsr() if hasattr(encoded, "toarray") else np.where(keep, encoded, constant)
        )
    if constant is None:
        return encoded.loc[:, keep]
    held = constant.iloc[np.zeros(len(encoded), int)].set_axis(encoded.index)
    return pd.concat([encoded.loc[:, keep], held.loc[:, ~keep]], axis=1)[encoded.columns]


def _narrowed(step: Any, keep: Bools, sees_subset: bool) -> Any:
    """A copy of a fitted step whose parameters refer to the kept columns only."""
    if keep.all() or not (sees_subset or getattr(step, "n_features_in_", None) == len(keep)):
        return step
    if sklearn_class(step) == "ColumnTransformer":
        return _narrowed_branches(step, keep)
    names = getattr(step, "feature_names_in_", getattr(step, "feature_names_", None))
    kept = np.flatnonzero(keep).tolist()
    renamed = {old: new for new, old in enumerate(kept)} | {
        str(names[at]): str(names[at]) for at in kept if names is not None
    }
    changes: dict[str, Any] = {}
    for name, value in (settings := parameters(step)).items():
        listed = isinstance(value, list | tuple | np.ndarray)
        if name in COLUMN_COUNTS and isinstance(value, int):
            changes[name] = min(value, len(kept))
        elif name in PER_COLUMN and isinstance(value, dict):
            changes[name] = {renamed[key]: entry for key, entry in value.items() if key in renamed}
        elif listed and (name in PER_COLUMN or (name in COLUMN_LISTS and np.asarray(value).dtype == bool)):
            changes[name] = (tuple if isinstance(value, tuple) else list)(value[at] for at in kept)
        elif listed and name in COLUMN_LISTS:
            changes[name] = [renamed[key] for key in value if key in renamed] or None
    return rebuilt(step, settings | changes) if changes else step


def _narrowed_branches(transformer: Any, keep: Bools) -> Any:
    new_position = np.cumsum(keep) - 1
    narrowed = []
    for name, branch, selection in transformer.transformers_:
        positions = selected_positions(transformer, selection)
        if name == "remainder" or not keep[positions].any():
            continue
        columns = new_position[positions[keep[positions]]].tolist()
        if sklearn_class(branch) == "Pipeline":
            steps = enumerate(flatten(branch))
            branch = type(branch)([(str(at), _narrowed(step, keep[positions], at == 0)) for at, step in steps])
        elif not isinstance(branch, str):
            branch = _narrowed(branch, keep[positions], True)
        narrowed.append((name, branch, columns[0] if np.isscalar(selection) else columns))
    return clone(transformer).set_params(transformers=narrowed)
