"""Attributions as bars, with their sampling error."""

from collections.abc import Mapping, Sequence

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.core.attribution import INTERVAL_ERRORS
from shapcli.render.dots import BLUE, OTHER, VERMILION
from shapcli.render.overview import Overview
from shapcli.render.plots.canvas import Canvas, padded
from shapcli.render.plots.ledger import GREY, Texts, names
from shapcli.render.plots.marks import INTERVAL_NOTE, add_bars, whiskers
from shapcli.render.terminal.explanation import ranked
from shapcli.render.text import Digits

NEUTRAL = "#7396b3"


def draw(canvas: Canvas, overview: Overview, top: int) -> None:
    features = overview.run.labels
    sample = overview.sample
    errors = sample.standard_errors
    if overview.count == 1:
        canvas.heading(overview.title, "What each feature adds to the base value.")
        label = f"Shapley value ({overview.output})"
        signed_bars(canvas, features, sample.attributions[0], None if errors is None else errors[0], top, label)
    else:
        canvas.heading(overview.title, "How far each feature moves a prediction, up or down, on average.")
        low, high = (bound / overview.count for bound in overview.sizes.bounds(INTERVAL_ERRORS))
        label = f"Mean |Shapley value| ({overview.output})"
        interval_bars(canvas, features, overview.summary.mean("size"), (low, high), top, label, signed=False)
    if errors is None:
        canvas.notes.append("Nothing was sampled, so there are no error bars.")


def named_bars(
    canvas: Canvas, values: Mapping[str, float], errors: Mapping[str, float] | None, top: int, label: str
) -> None:
    margins = np.array([errors[name] for name in values]) if errors else None
    signed_bars(canvas, list(values), np.array(list(values.values())), margins, top, label)


def signed_bars(
    canvas: Canvas, features: Sequence[str], values: Floats, errors: Floats | None, top: int, label: str
) -> None:
    margin = 0 if errors is None else INTERVAL_ERRORS * errors
    interval_bars(canvas, features, values, (values - margin, values + margin), top, label, signed=True)


def interval_bars(
    canvas: Canvas,
    features: Sequence[str],
    values: Floats,
    bounds: tuple[Floats, Floats],
    top: int,
    label: str,
    signed: bool,
    note: str = INTERVAL_NOTE,
) -> None:
    shown, rest = ranked(values, top)
    amounts = np.array([*values[shown], *([values[rest].sum()] if len(rest) else [])])
    low, high = (bound[shown] for bound in bounds)
    digits = Digits.fitting(values)
    right = [Texts("Shapley" if signed else "Mean size", [digits(amount, signed) for amount in amounts])]
    if not signed:
        right.append(Texts("Of total", [f"{amount / (values.sum() or 1):.1%}" for amount in amounts], color=GREY))
    # The sum of many small features can dwarf every single one, so it has a figure but does not set the scale.
    span = (min(0, *low), max(0, *high))
    axes = canvas.ledger([names(features, shown, len(rest))], right, span, label)
    colours = [(VERMILION if value > 0 else BLUE) if signed else NEUTRAL for value in values[shown]]
    lengths = np.clip(amounts, *padded(*span))
    add_bars(axes, lengths, [*colours, OTHER])
    if (beyond := lengths[-1]) != amounts[-1]:
        axes.text(beyond, len(shown), " off the scale ", ha="right" if beyond > 0 else "left", va="center_baseline")
    if (high > low).any():
        whiskers(axes, low, high)
        canvas.notes.append(note)
