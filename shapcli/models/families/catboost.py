"""CatBoost's estimators."""

from typing import Any

from shapcli.core.schema import Schema
from shapcli.models.family import Family, Raw


class CatBoost(Family):
    def raw(self, estimator: Any) -> Raw | None:
        return Raw(_margin)

    def reads_numbers(self, estimator: Any) -> bool:
        return not estimator.get_cat_feature_indices()

    def classes(self, estimator: Any) -> Any:
        return estimator.classes_ if len(estimator.classes_) else None

    def schema(self, estimator: Any) -> Schema:
        names = list(estimator.feature_names_)
        unnamed = names == [str(position) for position in range(len(names))]
        return Schema(None if unnamed else names, len(names))


def _margin(estimator: Any, inputs: Any) -> Any:
    return estimator.predict(inputs, prediction_type="RawFormulaVal")
