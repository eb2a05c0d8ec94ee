"""The choices that the command line and the Python interface share. Loads nothing heavy."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from shapcli.core.errors import InputError, suggest

VALUE_FUNCTIONS = {
    "interventional": "shapcli.values.interventional:Interventional",
    "gaussian": "shapcli.values.gaussian:Gaussian",
    "retrain": "shapcli.values.retrain:Retrain",
    "mean": "shapcli.values.mean:Mean",
    "tree-path": "shapcli.values.tree_path:TreePath",
    "copula": "shapcli.values.copula:Copula",
    "generative": "shapcli.values.generative:Generative",
    "surrogate": "shapcli.values.surrogate:Surrogate",
}
GENERAL_METHODS = ("exact", "kernel", "permutation", "low-order")
METHODS = ("auto", *GENERAL_METHODS, "linear", "tree", "deep")
SCALES = {"auto": "auto", "response": "response", "probability": "response", "raw": "raw", "log-odds": "raw"}
DEFAULT_TOLERANCE = 0.01
#: Residuals are on by default for up to this many rows.
FEW_ROWS = 20


def check_choice(option: str, given: str, known: Collection[str]) -> None:
    if given not in known:
        raise InputError(f"{option} cannot be {given!r}.", suggest(given, known))


def check_at_least(option: str, given: float | None, least: int) -> None:
    if given is not None and given < least:
        raise InputError(f"{option} is {given}.", f"Give {least} or more.")


@dataclass(frozen=True)
class GameOptions:
    """Which game is played."""

    value: str | None = None
    scale: str = "auto"
    label: str | None = None
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    reference_size: int | None = None

    def __post_init__(self) -> None:
        check_choice("--value", self.value or "interventional", VALUE_FUNCTIONS)
        check_choice("--scale", self.scale, SCALES)
        check_at_least("--reference-size", self.reference_size, 1)


@dataclass(frozen=True)
class SolveOptions:
    """How it is solved."""

    method: str = "auto"
    budget: int | None = None
    tolerance: float | None = None
    seed: int = 0
    residuals: bool | None = None

    def __post_init__(self) -> None:
        check_choice("--method", self.method, METHODS)
        check_at_least("--budget", self.budget, 1)
        check_at_least("--seed", self.seed, 0)
        if self.tolerance is not None and not 0 < self.tolerance < math.inf:
            raise InputError(f"--tolerance is {self.tolerance}.", "Give a number above 0, such as 0.01.")
