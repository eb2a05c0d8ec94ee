"""What a case says of a fitted model, and the tiny data that cases are fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

SIZE = 120


class Units(NamedTuple):
    """The unit that each scale must have. None stands for a refusal."""

    auto: str
    response: str
    raw: str | None
    has_probability: bool = False

    def of(self, scale):
        if scale in ("probability", "log-odds"):
            return scale if self.has_probability else None
        return getattr(self, scale)


QUANTITY = Units("prediction", "prediction", "prediction")
HIDDEN_LINK = Units("prediction", "prediction", None)
LOG_LINK = Units("log", "prediction", "log")
OTHER_LINK = Units("score", "prediction", "score")
SCORES = Units("score", "score", "score")
LOGISTIC = Units("log-odds", "probability", "log-odds", True)
#: The log-odds are a multiple or a difference of the margins.
RESCALED = Units("log-odds", "probability", "score", True)
#: The margins give the probabilities, but are not their log-odds.
CHANCE_SCORES = Units("score", "probability", "score", True)
#: A network's scores, which become probabilities only on request.
ON_REQUEST = Units("score", "score", "score", True)
PROBABILITIES = Units("probability", "probability", "log-odds", True)


@dataclass
class Case:
    """`response` and `margins` call the model as its own user does, on rows like those of `frame`."""

    model: object
    frame: pd.DataFrame
    units: Units
    response: Callable
    margins: Callable | None = None
    #: What `auto` must choose on the default scale.
    method: str = "exact"
    #: Other objects that predict alike, such as a bare booster.
    twins: list = field(default_factory=list)
    #: By file name, functions that save it to a path.
    files: dict[str, Callable] = field(default_factory=dict)
    #: A word of the warning that it must get. Without one, it must get none.
    warning: str | None = None
    #: It was fitted on an array, and its user has arrays.
    on_array: bool = False
    #: Its scores become probabilities only on request, so they come with none.
    bare_scores: bool = False
    #: What must be said of its columns when they come from a file.
    file_options: tuple = ()


def features(form="frame"):
    """Columns `a`, `b` and `c`, and a signal with an interaction. The form decides what `b` and `c` hold."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(SIZE, 3)), columns=list("abc"))
    groups = rng.integers(3, size=(2, SIZE))
    if form not in COLUMNS:
        return frame, (frame.a + frame.b * (frame.c > 0) + rng.normal(0, 0.5, SIZE)).to_numpy()
    signal = frame.a / 2 + (groups[0] == 1) - 1.0 * (groups[1] == 2) + rng.normal(0, 0.3, SIZE)
    for name, make, group in zip("bc", COLUMNS[form], groups, strict=True):
        frame[name] = make(group)
    return frame, signal.to_numpy()


def labels(*levels, dtype=None, **options):
    """A categorical with its levels in this order, which need not be sorted."""
    return lambda group: pd.Categorical.from_codes(group, pd.Index(levels, dtype=dtype), **options)


def plain(*values):
    return lambda group: np.array(values)[group]


COLUMNS = {
    "categoricals": (labels("low", "mid", "high"), labels(40, 7, 300)),
    "narrow categoricals": (labels(5, 1, 3, dtype="int8"), labels(40, 7, 300, dtype="int16")),
    "ordered": (labels("low", "mid", "high", ordered=True), labels(3, 5, 9, ordered=True)),
    "ordered and codes": (labels(3, 5, 9, ordered=True), plain(0, 1, 2)),
    "unused level and codes": (labels("x", "y", "z", "never", ordered=True), plain(0, 1, 2)),
    "flag and categorical": (plain(0, 1, 1), labels(1, 2, 3)),
    "codes": (plain(1, 4, 2), plain(7, 3, 5)),
    "codes from zero": (plain(0, 1, 2), plain(2, 0, 1)),
    "codes and categorical": (plain(1, 4, 2), labels("low", "mid", "high")),
    "text": (plain("low", "mid", "high"), plain(40, 7, 300)),
}
TARGETS = {
    "number": lambda signal: signal,
    "positive": lambda signal: np.exp(signal / 2),
    "rare": lambda signal: 1e-5 * np.exp(signal / 10),
    "count": lambda signal: np.round(np.exp(signal / 2)),
    "share": lambda signal: 1 / (1 + np.exp(-signal)),
    "binary": lambda signal: 1 * (signal > 0),
    "words": lambda signal: np.where(signal > 0, "yes", "no"),
    "classes": lambda signal: np.digitize(signal, [-0.5, 0.6]),
    "two numbers": lambda signal: np.c_[signal, signal**2],
    "two labels": lambda signal: 1 * np.c_[signal > 0, abs(signal) > 1],
}


def training(target="number", form="frame"):
    """The frame, a function from its rows to what the model takes, and the target."""
    frame, signal = features(form)
    given = pd.DataFrame.to_numpy if form == "array" else pd.DataFrame.copy
    return frame, given, TARGETS[target](signal)
