"""One feature's attribution against its value, coloured by the feature that best explains the scatter."""

from dataclasses import dataclass

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from shapcli.core.arrays import Floats, Ints, ratio
from shapcli.core.attribution import INTERVAL_ERRORS
from shapcli.render.dots import BLUE, FeatureValues, swarm
from shapcli.render.overview import Overview
from shapcli.render.plots.canvas import Canvas, padded, plain_ticks
from shapcli.render.plots.ledger import FAINT, GREY, INK, LINE, Texts, name_column
from shapcli.render.plots.marks import INTERVAL_NOTE, dot_size, stamp
from shapcli.render.terminal.explanation import ranked
from shapcli.render.text import Digits
from shapcli.results.explanation import Explanation

HISTOGRAM_BINS = 80
#: Rows in each stretch of the axis within which the scatter is examined.
NEIGHBOURS = 12
CANDIDATES = 30
#: A colouring must explain this much of the scatter, beyond chance.
WORTH_COLOURING = 0.05
MOST_ERROR_BARS = 300


@dataclass(frozen=True)
class Dots:
    values: Floats
    margins: Floats | None
    colours: np.ndarray
    label: str


@dataclass(frozen=True)
class Figures:
    """What is drawn for each row, and the words for it."""

    values: Floats
    errors: Floats | None
    name: str
    subject: str


def draw(canvas: Canvas, overview: Overview, top: int, feature: str | None = None, other: str | None = None) -> None:
    """With an `other` feature, it shows their interaction. A feature with itself gives its main effect."""
    sample = overview.sample
    features = overview.run.features
    largest = [features[at] for at in ranked(overview.summary.mean("size"), CANDIDATES)[0]]
    feature = feature or largest[0]
    own = FeatureValues.of(sample, feature)
    shown = _figures(sample, feature, other)
    canvas.heading(overview.title, f"How {shown.subject}. Each dot is one row.")
    if other is None:
        partner = _partner(sample, shown.values, own, [name for name in largest if name != feature])
    else:
        partner = None if other == feature else other
    colours = np.full(len(sample), BLUE)
    if partner is not None:
        colours, key = FeatureValues.of(sample, partner).colours()
        canvas.legend(f"Colour: {overview.run.label(partner)}", key)
    if partner is not None and other is None:
        canvas.notes.append("The colour is the feature that best accounts for the scatter among rows of like value.")
    margins = None if shown.errors is None or len(sample) > MOST_ERROR_BARS else INTERVAL_ERRORS * shown.errors
    dots = Dots(shown.values, margins, colours, f"{shown.name} ({overview.output})")
    if own.numbers is None:
        _by_category(canvas, own, dots, top)
    else:
        _by_number(canvas, own, dots, overview.run.label(feature))
    if shown.errors is not None:
        canvas.notes.append(f"A row's standard error is {shown.errors.mean():.2g} on average.")
    canvas.notes += overview.sampling_note(len(sample), "The picture shows")


def _figures(sample: Explanation, feature: str, other: str | None) -> Figures:
    at = sample.features.index(feature)
    name = sample.run.label(feature)
    if other is None:
        errors = None if sample.standard_errors is None else sample.standard_errors[:, at]
        subject = f"the attribution of {name} depends on its value"
        return Figures(sample.attributions[:, at], errors, "Shapley value", subject)
    assert sample.pairs is not None
    among = sample.pairs.among(np.unique([at, sample.features.index(other)]))
    if other == feature:
        errors = None if among.main_errors is None else among.main_errors[:, 0]
        subject = f"the main effect of {name}, without its interactions, depends on its value"
        return Figures(among.main[:, 0], errors, "Main effect", subject)
    # The sums are over this pair, or over none if it never occurs.
    errors = None if among.half_errors is None else 2 * among.half_errors.sum(axis=1)
    subject = f"the interaction of {name} and {sample.run.label(other)} depends on their values"
    return Figures(2 * among.halves.sum(axis=1), errors, "Interaction", subject)


def _by_category(canvas: Canvas, own: FeatureValues, dots: Dots, top: int) -> None:
    labels, which = own.commonest(top)
    counts = np.bincount(which)
    means = np.bincount(which, dots.values) / counts
    order = [*np.argsort(-means[: len(labels)], kind="stable"), *range(len(labels), len(counts))]
    left = [
        name_column([[*labels, "any other"][at] for at in order]),
        Texts("Rows", [f"{counts[at]:,}" for at in order], color=GREY),
    ]
    right = [Texts("Mean", [Digits.fitting(means)(means[at], signed=True) for at in order])]
    span = (min(dots.values.min(), 0), max(dots.values.max(), 0))
    size = dot_size(len(which))
    axes = canvas.ledger(left, right, span, dots.label)
    heights = np.zeros(len(which))
    for line, at in enumerate(order):
        heights[which == at] = line + 0.8 * swarm(dots.values[which == at], *span, size / 72 / LINE)
    axes.axvline(0, color=GREY, lw=0.8)
    canvas.notes.append("The black marks are the means.")
    stamp(axes, dots.values, heights, dots.colours, size)
    axes.vlines(means[order], np.arange(len(order)) - 0.45, np.arange(len(order)) + 0.45, color=INK, lw=1.2, zorder=4)


def _by_number(canvas: Canvas, own: FeatureValues, dots: Dots, feature: str) -> None:
    assert own.numbers is not None
    known = ~np.isnan(own.numbers)
    numbers = own.numbers[known]
    reach = 0 if dots.margins is None else dots.margins
    size = 1.25 * dot_size(len(known))
    across = padded(numbers.min(), numbers.max())
    upward = padded(min((dots.values - reach).min(), 0), max((dots.values + reach).max(), 0))
    chart = canvas.scatter(feature, dots.label, upward, missing=not known.all())
    for axes in filter(None, (chart.dots, chart.strip)):
        axes.set_ylim(upward)
        plain_ticks(axes.yaxis, *upward)
        axes.axhline(0, color=GREY, lw=0.8)
    if chart.strip:
        chart.strip.set(xlim=(-0.7, 0.7), xticks=[0], xticklabels=[own.absence])
        chart.strip.tick_params(left=False, labelleft=False)
        stamp(chart.strip, swarm(dots.values[~known], *upward, 0.1), dots.values[~known], dots.colours[~known], size)
    if dots.margins is not None:
        chart.dots.vlines(numbers, (dots.values - reach)[known], (dots.values + reach)[known], color=GREY, lw=0.5)
        canvas.notes.append(INTERVAL_NOTE)
    stamp(chart.dots, numbers, dots.values[known], dots.colours[known], size)
    chart.histogram.stairs(*np.histogram(numbers, _bin_edges(numbers)), fill=True, color=FAINT)
    chart.dots.set_xlim(across)
    chart.histogram.set_xlim(across)
    if own.dates:
        chart.scale.xaxis.set_major_locator(locator := AutoDateLocator())
        chart.scale.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        plain_ticks(chart.scale.xaxis, *across)


def _bin_edges(numbers: Floats) -> Floats:
    """Numbers on a grid, such as ages, get the same count of grid points in each bin, or some bins would stay empty."""
    levels = np.unique(numbers)
    if len(levels) == 1:
        return np.array(padded(levels[0], levels[0]))
    extent = levels[-1] - levels[0]
    # The median, since values that were rounded lie only roughly on their grid.
    step = extent / np.rint(extent / np.median(np.diff(levels)))
    width = step * np.ceil(extent / step / HISTOGRAM_BINS)
    return levels[0] - step / 2 + width * np.arange(np.ceil((extent + step) / width - 1e-9) + 1)


def _partner(sample: Explanation, values: Floats, own: FeatureValues, candidates: list[str]) -> str | None:
    """The feature whose colours, among rows of like value, leave the least scatter for each degree of freedom."""
    if own.numbers is None:
        stretches = own.commonest(len(own.cells))[1]
    else:
        stretches = np.searchsorted(np.sort(own.numbers), own.numbers) // NEIGHBOURS
    # Ranks keep a few extreme rows from deciding, and the rounding keeps equal values tied.
    rounded = np.round(values / (np.ptp(values) or 1), 6)
    ranks = np.searchsorted(np.sort(rounded), rounded).astype(float)
    scatter = _scatter(ranks, stretches)
    left = {}
    if not 1e-4 * ranks.var() < scatter < np.inf:
        return None
    for name in candidates:
        shade = np.unique(FeatureValues.of(sample, name).colours()[0], return_inverse=True)[1]
        left[name] = _scatter(ranks, stretches * (shade.max() + 1) + shade) / scatter
    best = min(left, key=left.__getitem__, default=None)
    return best if best is not None and left[best] < 1 - WORTH_COLOURING - 4 / np.sqrt(len(values)) else None


def _scatter(values: Floats, cells: Ints) -> float:
    """The pooled variance within cells; infinite when too few rows share one."""
    counts = np.bincount(cells)
    freedom = len(values) - np.count_nonzero(counts)
    means = ratio(np.bincount(cells, values).astype(float), counts.astype(float))
    return float(((values - means[cells]) ** 2).sum() / freedom) if freedom >= NEIGHBOURS else np.inf
