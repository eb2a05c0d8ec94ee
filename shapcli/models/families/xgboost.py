"""XGBoost's estimators."""

from typing import Any

from shapcli.models.family import Family, Raw


class XGBoost(Family):
    def raw(self, estimator: Any) -> Raw | None:
        return Raw(_margin)

    def reads_numbers(self, estimator: Any) -> bool:
        return True


def _margin(estimator: Any, inputs: Any) -> Any:
    return estimator.predict(inputs, output_margin=True)
