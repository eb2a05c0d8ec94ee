"""A model as a link on top of margins: the outputs of its members, on the scales where those may be sums of parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from shapcli.core.arrays import Bools, Floats
from shapcli.core.errors import InputError, Unsuitable
from shapcli.models.adapters.link import Members
from shapcli.models.expression import weighted_members
from shapcli.models.mixes import Mixes
from shapcli.models.model import Model, calling_model
from shapcli.models.predictor import Predictions, Predictor
from shapcli.models.scales import Readout, softmax_log_odds
from shapcli.models.structure import Structure

#: Each member of a sum that has a link takes an exact solver for every stratum. Past this many, that no longer pays.
MOST_LINKS = 16


@dataclass(frozen=True)
class Linked:
    predictor: Predictor
    #: Their outputs, side by side, are the margins.
    members: list[Predictor]
    #: (points, margins) -> (points, the predictor's outputs). None if the predictor is its own only member.
    function: Callable[[Floats], Floats] | None = None

    @classmethod
    def of(cls, predictor: Predictor, sample: pd.DataFrame) -> Self:
        model = predictor.model
        readout = predictor.readout
        if readout.form == "same" and not readout.of_margins and (members := model.adapter.members(model.final)):
            parts = [cls.of(_member(model, each, members.scale, sample), sample) for each in members.estimators]
            inner = [member for part in parts for member in part.members]
            return cls(predictor, inner, partial(_combined, members, parts, predictor.columns))
        margins = readout.margins
        if margins is None or margins.link is None or readout.before_link or readout.form not in ("same", "odds"):
            return cls._of_sum(predictor, sample)
        if margins.link.kind in ("logit", "log"):  # each output follows from its own margin
            return cls._of_sum(replace(predictor, readout=margins), sample)._below(predictor, margins.link)
        columns = [1] if margins.form == "mirrored" else list(range(len(predictor.outputs.labels)))
        link = softmax_log_odds if readout.form == "odds" else margins.link
        function = partial(_through, link, replace(margins, factor=readout.factor), predictor.columns)
        return cls._of_sum(replace(predictor, readout=margins, columns=columns), sample)._below(predictor, function)

    @classmethod
    def _of_sum(cls, predictor: Predictor, sample: pd.DataFrame) -> Self:
        """A wrapper that adds up members with links, as a soft vote does, is itself a link over their margins."""
        model = predictor.model
        alone = cls(predictor, [predictor])
        if model.adapter.tree_parser(model.final):
            return alone
        try:
            members, constant = weighted_members(predictor, sample)
        except Unsuitable:
            return alone
        parts = [cls.of(member, sample) for member, _ in members] if len(members) <= MOST_LINKS else []
        if not any(part.function for part in parts):
            return alone
        weights = np.vstack([own for _, own in members])
        inner = [member for part in parts for member in part.members]
        return cls(predictor, inner, partial(_added, parts, weights, constant))

    def _below(self, predictor: Predictor, link: Callable[[Floats], Floats]) -> Self:
        """With a further link on top, which makes it `predictor`."""
        return type(self)(predictor, self.members, partial(_in_turn, self, link) if self.function else link)

    @property
    def width(self) -> int:
        return sum(len(member.columns) for member in self.members)

    def __call__(self, margins: Floats) -> Floats:
        """(..., margins) -> (..., outputs). It may give NaN for margins that the model never has."""
        if self.function is None:
            return margins
        with calling_model():
            return self.function(margins.reshape(-1, self.width)).reshape(*margins.shape[:-1], -1)


class LinkedStructure(Structure):
    """A link may be flat here and steep there, so the rounding of the margins is carried through it point by point."""

    def __init__(self, linked: Linked, members: list[Structure]) -> None:
        self.linked = linked
        self.members = members
        self.predictor = replace(linked.predictor, precision=max(member.predictor.precision for member in members))
        self.margin_slack = np.concatenate([member.slack for member in members])
        # The probability of one class may have been found as 1 less the other's.
        self.slack = np.full(len(self.predictor.columns), 4 * self.predictor.precision)

    def margins(self, mixes: Mixes) -> Floats:
        return np.hstack([member.predict(mixes) for member in self.members])

    def predict(self, mixes: Mixes) -> Floats:
        return self.linked(self.margins(mixes))

    def mismatches(self, mixes: Mixes) -> Bools:
        return self.contradicted(self.margins(mixes), self.predictor.of_mixes(mixes))

    def ask_model(self, rows: pd.DataFrame, trial: Mixes) -> tuple[Predictions, bool]:
        return self.predictor.predict(rows), not self.mismatches(Mixes.of(rows, trial.pool, trial.players)).any()

    def failed_rows(
        self, rows: pd.DataFrame, predictions: Predictions, sums: Floats, trial: Mixes, mixes_agree: bool
    ) -> Bools:
        """The sums end at the model's own predictions, so they prove nothing, and the rows' margins are checked."""
        positions = np.arange(len(rows))
        unmixed = Mixes(rows, np.tile(positions[:, None], len(trial.players)), trial.players, positions)
        failed = self.contradicted(self.margins(unmixed), predictions.values)
        return failed | super().failed_rows(rows, predictions, predictions.values, trial, mixes_agree)

    def contradicted(self, margins: Floats, predictions: Floats) -> Bools:
        """(points,): where the model's predictions are not what the link makes of these margins."""
        ours = self.linked(margins)
        play = np.zeros_like(ours)
        doubted = np.any(self._differ(ours, predictions), axis=1)
        for step in np.diag(self.margin_slack) if doubted.any() else ():
            moved = [self.linked(margins[doubted] + sign * step) for sign in (-1, 1)]
            play[doubted] += np.abs(moved - ours[doubted]).max(axis=0)
        return np.any(self._differ(np.clip(predictions, ours - play, ours + play), predictions), axis=1)


def _member(wrapper: Model, estimator: object, scale: str, sample: pd.DataFrame) -> Predictor:
    model = wrapper.around([estimator])
    try:
        return Predictor.of(model, sample, scale)
    except InputError as error:
        raise Unsuitable(f"the {model.name} inside it cannot be read by itself") from error


def _through(link: Callable[[Floats], Floats], readout: Readout, columns: list[int], margins: Floats) -> Floats:
    return link(readout.combine(margins))[:, columns]


def _combined(members: Members, parts: Sequence[Linked], columns: list[int], margins: Floats) -> Floats:
    return members.combine(_each(parts, margins))[:, columns]


def _each(parts: Sequence[Linked], margins: Floats) -> list[Floats]:
    own = np.split(margins, np.cumsum([part.width for part in parts[:-1]], dtype=int), axis=1)
    return [part(each) for part, each in zip(parts, own, strict=True)]


def _added(parts: Sequence[Linked], weights: Floats, constant: Floats, margins: Floats) -> Floats:
    return np.hstack(_each(parts, margins)) @ weights + constant


def _in_turn(inner: Linked, link: Callable[[Floats], Floats], margins: Floats) -> Floats:
    return link(inner(margins))
