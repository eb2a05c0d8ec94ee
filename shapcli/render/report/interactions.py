"""Each row's strongest pairs of features, and the strongest over all rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapcli.core.arrays import Ints
from shapcli.core.attribution import INTERVAL_ERRORS
from shapcli.core.errors import counted
from shapcli.render.overview import Overview
from shapcli.render.report.ledger import Ledger, Line, Mark
from shapcli.render.report.rankings import Ranking, Topic
from shapcli.render.terminal.interactions import ROUNDING, strongest
from shapcli.render.terminal.sheet import Column
from shapcli.render.text import Digits
from shapcli.results.explanation import Explanation

PAIRS_OF_A_ROW = 5
NO_PAIR = -1
#: A pair is numbered first * features + second.
PLACE = np.dtype([("pair", np.int64), ("index", float), ("certain", bool)])
MEANING = (
    "An interaction is what two features do together beyond what each does alone. "
    "Half of it is already in each one's attribution."
)
NOTHING = "No two features interact."


def strongest_only(entries: Explanation) -> Explanation:
    """With each entry's strongest pairs as a section, in place of all its pairs, which would not fit in memory."""
    if (found := entries.pairs) is None:
        return entries
    order = np.argsort(-np.abs(found.halves), axis=1, kind="stable")[:, :PAIRS_OF_A_ROW]
    halves = np.take_along_axis(found.halves, order, axis=1)
    occurs = np.abs(halves) > ROUNDING * np.abs(found.main).max(axis=1, keepdims=True)
    places = np.full((len(entries), PAIRS_OF_A_ROW), np.array((NO_PAIR, 0.0, True), PLACE))
    filled = places[:, : order.shape[1]]
    filled["pair"] = np.where(occurs, found.pairs[order] @ [len(entries.features), 1], NO_PAIR)
    filled["index"] = 2 * halves
    if found.half_errors is not None:
        filled["certain"] = np.abs(halves) > INTERVAL_ERRORS * np.take_along_axis(found.half_errors, order, axis=1)
    return replace(entries, pairs=None, extras={**entries.extras, "interactions": places})


def ranking(entries: Explanation) -> Ranking:
    places = entries.extras["interactions"]
    pairs = np.unique(places["pair"][places["pair"] != NO_PAIR])
    return Ranking(
        title="The pairs of features that interact most",
        headings=("Pair", "Interaction"),
        nothing=NOTHING,
        doubt="Where an interaction is not certain, sampling error could account for all of it.",
        labels=_labels(np.transpose(np.divmod(pairs, len(entries.features))), entries.run.labels),
        which=np.where(places["pair"] == NO_PAIR, NO_PAIR, np.searchsorted(pairs, places["pair"])),
        amounts=places["index"],
        certain=places["certain"],
    )


def topic(overviews: Sequence[Overview], top: int) -> Topic:
    return Topic("Interactions", MEANING, [_strongest_pairs(overview, top) for overview in overviews])


def _strongest_pairs(overview: Overview, top: int) -> Ledger:
    sums = overview.summary.pair_sums
    assert sums is not None
    sizes, signed = 2 * sums.halves / overview.count
    shown, rest = strongest(sizes, overview.summary.mean("size").max(), top)
    digits = Digits.fitting(sizes[shown])
    columns = [Column("Pair", False), Column("Average size"), Column("Average with sign")]
    ledger = Ledger(f"Which pairs move the {overview.output} most?", columns, [], overview.output)
    for at, label in zip(shown, _labels(sums.pairs[shown], overview.run.labels), strict=True):
        errors = [] if sums.half_errors is None else [digits(2 * sums.half_errors[0, at] / overview.count)]
        cells = [label, digits(sizes[at]), digits(signed[at], True), *errors]
        ledger.lines.append(Line(cells, Mark(0, sizes[at], "size")))
    if sums.half_errors is not None:
        columns.append(Column("Standard error of a row"))
        ledger.notes.append("These are estimates. An average size near its standard error may be noise alone.")
    if len(rest):
        ledger.notes.append(f"Not shown: {counted(len(rest), 'weaker pair')}.")
    if not len(shown):
        ledger.notes.append(NOTHING)
    return ledger


def _labels(pairs: Ints, names: Sequence[str]) -> list[str]:
    return [f"{names[first]} with {names[second]}" for first, second in pairs]
