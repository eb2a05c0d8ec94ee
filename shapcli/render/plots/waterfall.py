"""One row, read downwards: from the base value, feature by feature, to the prediction."""

import numpy as np
from matplotlib.collections import PolyCollection

from shapcli.core.attribution import INTERVAL_ERRORS
from shapcli.render import wording
from shapcli.render.dots import BLUE, VERMILION
from shapcli.render.plots.canvas import Canvas
from shapcli.render.plots.ledger import GREY, INK, Texts, name_column, names
from shapcli.render.plots.marks import INTERVAL_NOTE, whiskers
from shapcli.render.terminal.explanation import ranked
from shapcli.render.text import Digits
from shapcli.results.explanation import Explanation

HALF_HEIGHT = 0.32


def draw(canvas: Canvas, entry: Explanation, top: int) -> None:
    features = entry.features
    labels = entry.run.labels
    values = entry.attributions[0]
    base = entry.base_value[0]
    shown, rest = ranked(values, top)
    amounts = np.array([*values[shown], *([values[rest].sum()] if len(rest) else [])])
    stops = base + np.cumsum([0, *amounts])
    refit = entry.refit_prediction is not None
    end = entry.prediction[0] if entry.refit_prediction is None else entry.refit_prediction[0]
    digits = Digits.fitting(amounts if amounts.any() else [base])
    ends = (0, len(stops))
    chance = "" if entry.probability is None or refit else f" (a probability of {entry.probability[0]:.4g})"
    outcome = wording.outcome(entry.run)
    goal = f"the refitted model's {outcome}" if refit else f"the {outcome}"
    last = "Refit" if refit else outcome.capitalize()
    canvas.heading(
        wording.describe_row(entry), f"From the base value of {digits(base)} to {goal} of {digits(end)}{chance}."
    )
    left = [
        name_column(["Base value", *names(labels, shown, len(rest)).cells, last], ends),
        Texts("Value", ["", *(wording.feature_value(entry, features[at]) for at in shown)], color=GREY, room=1.2),
    ]
    right = [Texts("Shapley", [digits(base), *(digits(each, True) for each in amounts), digits(end)], strong=ends)]
    if entry.standard_errors is not None:
        right.append(Texts("Std err", ["", *map(digits, entry.standard_errors[0, shown])], color=GREY))
    if entry.residuals is not None and (
        note := wording.high_share_note(labels, entry.residuals.share[0], entry.residuals.partner[0], shown)
    ):
        shares = [wording.share_cell(share).text for share in entry.residuals.share[0, shown]]
        right.append(Texts("Res. share", ["", *shares], "left", GREY))
        canvas.notes += note
    margins = np.zeros(len(stops))
    if entry.standard_errors is not None:
        margins[1 : len(shown) + 1] = INTERVAL_ERRORS * entry.standard_errors[0, shown]
    span = min((stops - margins).min(), end), max((stops + margins).max(), end)
    axes = canvas.ledger(left, right, span, wording.describe_output(entry.output[0], entry.run.scale))
    arrows = [_arrow(stops[at], stops[at + 1], at + 1, (span[1] - span[0]) / 50) for at in range(len(amounts))]
    colours = [VERMILION if amount > 0 else BLUE if amount < 0 else GREY for amount in amounts]
    axes.add_collection(PolyCollection(arrows, color=colours, lw=0.4, zorder=3))
    axes.vlines(stops, np.arange(len(stops)), np.arange(len(stops)) + 1, color=GREY, lw=0.7)
    if margins.any():
        whiskers(axes, stops - margins, stops + margins)
        canvas.notes.append(f"{INTERVAL_NOTE} Each is that of its own feature's attribution.")
    axes.axvline(base, color=GREY, lw=0.7, ls=(0, (3, 3)))
    axes.scatter([base, end], ends, s=45, facecolors=["white", INK], edgecolors=INK, zorder=4)


def _arrow(start: float, end: float, y: float, head: float) -> list[tuple[float, float]]:
    neck, top, bottom = end - np.clip(end - start, -head, head), y - HALF_HEIGHT, y + HALF_HEIGHT
    return [(start, top), (neck, top), (end, y), (neck, bottom), (start, bottom)]
