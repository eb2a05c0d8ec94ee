"""Dots, bars and error bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from shapcli.core.arrays import Floats
from shapcli.render.plots.ledger import GREY, INK, rectangle

INTERVAL_NOTE = "Error bars are 95% intervals for sampling error."
#: An SVG picture holds more dots than this as one bitmap.
MOST_SHAPES = 3000
#: Dots of one colour are stamped together, which is fast. Doing so in rounds keeps any colour from burying the rest.
ROUNDS = 10


def dot_size(rows: int) -> float:
    """In points."""
    return float(np.clip(14 / rows**0.24, 2.0, 5.0))


def stamp(axes: Axes, x: Floats, y: Floats, colours: np.ndarray, size: float) -> None:
    palette, which = np.unique(colours, return_inverse=True)
    rng = np.random.default_rng(0)
    many = len(x) > MOST_SHAPES
    for dots in np.array_split(rng.permutation(len(x)), ROUNDS):
        for colour in rng.permutation(np.unique(which[dots])):
            chosen = dots[which[dots] == colour]
            axes.plot(x[chosen], y[chosen], "o", color=palette[colour], ms=size, mew=0, zorder=3, rasterized=many)


def add_bars(axes: Axes, lengths: Floats, colours: Sequence[str]) -> None:
    shapes = [rectangle(0, length, line, 0.62) for line, length in enumerate(lengths)]
    axes.add_collection(PolyCollection(shapes, color=colours, lw=0, zorder=2))
    axes.axvline(0, color=GREY, lw=0.8, zorder=3)


def whiskers(axes: Axes, low: Floats, high: Floats) -> None:
    lines = np.flatnonzero(high > low)
    axes.hlines(lines, low[lines], high[lines], color=INK, lw=1, zorder=4)
    for end in (low, high):
        axes.vlines(end[lines], lines - 0.14, lines + 0.14, color=INK, lw=1, zorder=4)
