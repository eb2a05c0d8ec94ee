"""Tables of all the rows of one output: which features matter, and how each one's value moves the prediction."""

import numpy as np

from shapcli.core.arrays import Ints
from shapcli.core.attribution import INTERVAL_ERRORS
from shapcli.core.errors import counted
from shapcli.render import wording
from shapcli.render.dots import FeatureValues
from shapcli.render.overview import Overview
from shapcli.render.report import privacy, terms
from shapcli.render.report.bands import Bands
from shapcli.render.report.ledger import Ledger, Line, Mark
from shapcli.render.terminal.explanation import ranked
from shapcli.render.terminal.sheet import Column, Styled
from shapcli.render.text import Digits

#: The features that have a table of their own without scripts.
MOST_EFFECTS = 200


def importance(overview: Overview, top: int) -> Ledger:
    names = overview.run.labels
    sizes, signed, errors, residuals = map(overview.summary.mean, ("size", "signed", "error", "share"))
    low, high = (bound / overview.count for bound in overview.sizes.bounds(INTERVAL_ERRORS))
    digits = Digits.fitting(sizes)
    total = sizes.sum() or 1

    def line(at: int) -> Line:
        cells: list[str | Styled] = [names[at], digits(sizes[at]), f"{sizes[at] / total:.1%}", digits(signed[at], True)]
        cells += [] if errors is None else [digits(errors[at])]
        cells += [] if residuals is None else [wording.share_cell(residuals[at])]
        return Line(cells, Mark(0, sizes[at], "size", None if errors is None else (low[at], high[at])))

    def table(title: str, features: Ints) -> Ledger:
        titles = ["Average size", "Part of total", "Average with sign"]
        titles += [] if errors is None else ["Standard error of a row"]
        titles += [] if residuals is None else ["Residual"]
        columns = [Column("Feature", False), *map(Column, titles)]
        return Ledger(title, columns, [line(at) for at in features], overview.output)

    shown, rest = ranked(sizes, top)
    ledger = table("", shown)
    if len(rest):
        others = Styled(counted(len(rest), "other"), "dim")
        size = sizes[rest].sum()
        ledger.lines.append(Line([others, digits(size), f"{size / total:.1%}", digits(signed[rest].sum(), True)]))
        ledger.more = table(f"The {counted(len(rest), 'other feature')}", rest)
    base, prediction = (digits(overview.summary.mean(name)) for name in ("base", "prediction"))
    rows = counted(overview.count, "row")
    outcome = wording.outcome(overview.run)
    ledger.intro = [f"Over {rows}, the base value is {base} and the mean {outcome} {prediction}."]
    return ledger


def importance_terms(overview: Overview) -> list[str]:
    return [terms.PART_OF_TOTAL, *terms.of_figures(overview.sample)]


def effects(overview: Overview, fewest: int) -> list[Ledger]:
    """For each feature, largest first. A band of fewer than `fewest` rows is left out."""
    return [_effect(overview, at, fewest) for at in ranked(overview.summary.mean("size"), MOST_EFFECTS)[0]]


def _effect(overview: Overview, feature: int, fewest: int) -> Ledger:
    sample = overview.sample
    bands = Bands.of(FeatureValues.of(sample, sample.features[feature]), fewest)
    counts = np.bincount(bands.which)
    means = np.bincount(bands.which, sample.attributions[:, feature]) / np.maximum(counts, 1)
    shown = privacy.shown_bands(counts, fewest)
    digits = Digits.fitting(means[shown])
    columns = [Column("Value", False), Column("Rows"), Column("Average attribution")]
    lines = [
        Line([bands.labels[at], f"{counts[at]:,}", digits(means[at], True)], Mark.signed(means[at])) for at in shown
    ]
    ledger = Ledger(overview.run.label(sample.features[feature]), columns, lines, overview.output)
    ledger.notes += overview.sampling_note(len(sample), "This is")
    if counts[shown].sum() < len(sample):
        ledger.notes.append(privacy.TOO_FEW)
    return ledger
