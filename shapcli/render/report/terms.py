"""The field's words in plain ones. The report gives each where it is used."""

from shapcli.core.attribution import HIGH_SHARE
from shapcli.results.explanation import Explanation

ATTRIBUTION = (
    "An attribution (a Shapley value) is how much of the way from the base value to a prediction is due to one feature."
)
BASE_VALUE = (
    "The base value is the starting point: what the model predicts when it knows nothing about a row, which is "
    "usually its average over the reference."
)
STANDARD_ERROR = (
    "The standard error is how far an attribution may be off because it was estimated by sampling. An error bar "
    "reaches about two standard errors each way, and holds the true value 95 times in 100."
)
RESIDUAL = (
    "The residual, from 0 to 1, is how much a feature's effect depends on the other features. At 0 it acts alone. "
    f"From {HIGH_SHARE} on, marked *, one number tells only part of the story."
)
PART_OF_TOTAL = "The part of the total is a feature's average size as a percentage of all the features' together."
#: By scale.
UNITS = {
    "prediction": "Attributions are in the unit of the model's prediction.",
    "probability": "Attributions are changes in probability: 0.01 is one percentage point.",
    "log-odds": "Attributions are changes in log-odds: 0 is an even chance, and +0.69 doubles the odds.",
    "log": "Attributions are changes in the logarithm: +0.69 doubles the prediction.",
    "score": "Attributions are in the unit of the model's raw score.",
    "loss": "Attributions are changes in the model's error: above 0, a feature made the prediction worse.",
}


def of_figures(entries: Explanation) -> list[str]:
    """The terms that a table of these entries needs."""
    return [
        BASE_VALUE,
        *([] if entries.standard_errors is None else [STANDARD_ERROR]),
        *([] if entries.residuals is None else [RESIDUAL]),
    ]
