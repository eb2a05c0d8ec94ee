"""The tables of one entry: its waterfall, and its optional sections."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from shapcli.core.arrays import Ints
from shapcli.core.attribution import INTERVAL_ERRORS
from shapcli.core.errors import counted
from shapcli.render import wording
from shapcli.render.report import interactions, reasons
from shapcli.render.report.ledger import Ledger, Line, Mark
from shapcli.render.report.rankings import Ranking
from shapcli.render.terminal.explanation import ranked
from shapcli.render.terminal.sheet import Column, Styled
from shapcli.render.terminal.what_if import ENDS
from shapcli.render.text import Digits, show_value
from shapcli.results.explanation import Explanation
from shapcli.results.sections import SECTIONS

#: The sections that are ranked lists, by their key in `extras`. Each has a `ranking` and a `topic`.
RANKED = {"reasons": reasons, "interactions": interactions}


def waterfall(entry: Explanation, top: int, fold_rest: bool = True) -> Ledger:
    values = entry.attributions[0]
    errors = entry.standard_errors
    base = entry.base_value[0]
    digits = Digits.fitting(values if values.any() else [base])
    unit = wording.describe_output(entry.output[0], entry.run.scale)
    columns = [Column("Feature", False), Column("Value", False), Column("Attribution")]
    columns += [] if errors is None else [Column("Standard error")]
    columns += [] if entry.residuals is None else [Column("Residual")]

    def step(at: int, start: float) -> Line:
        feature = entry.features[at]
        held = wording.feature_value(entry, feature)
        cells: list[str | Styled] = [entry.run.label(feature), held, digits(values[at], True)]
        interval = None
        if errors is not None:
            cells.append(digits(errors[0, at]))
            interval = [start + values[at] + side * INTERVAL_ERRORS * errors[0, at] for side in (-1, 1)]
        cells += [] if entry.residuals is None else [wording.share_cell(entry.residuals.share[0, at])]
        return Line(cells, Mark.signed(values[at], start, interval))

    def total(name: str, value: float, remark: str = "") -> Line:
        return Line([name, remark, digits(value)], Mark(value, value, "total"), strong=True)

    shown, rest = ranked(values, top)
    ledger = Ledger("", columns, [total("Base value", base)], unit, origin=base)
    reached = base
    for at in shown:
        ledger.lines.append(step(at, reached))
        reached += values[at]
    if len(rest):
        amount = values[rest].sum()
        others = Styled(counted(len(rest), "other"), "dim")
        ledger.lines.append(Line([others, "", digits(amount, True)], Mark.signed(amount, reached)))
    if len(rest) and fold_rest:
        ledger.more = Ledger(f"The {counted(len(rest), 'other feature')}", columns, [step(at, 0) for at in rest], unit)
    if entry.refit_prediction is not None:
        ledger.lines.append(total("Refitted model", entry.refit_prediction[0]))
    chance = "" if entry.probability is None else f"probability {entry.probability[0]:.4g}"
    ledger.lines.append(total(wording.outcome(entry.run).capitalize(), entry.prediction[0], chance))
    if not entry.efficient[0]:
        ledger.notes.append(Styled("These attributions do not add up to the prediction.", "bad"))
    return ledger


def rankings(entries: Explanation) -> list[Ranking]:
    return [section.ranking(entries) for name, section in RANKED.items() if name in entries.extras]


def ranked_lists(entry: Explanation) -> list[Ledger]:
    unit = wording.describe_output(entry.output[0], entry.run.scale)
    return [ranking.ledger(0, unit) for ranking in rankings(entry)]


def section_names(entries: Explanation) -> list[str]:
    """Of the sections that are written out for every entry, since the scripts cannot draw them."""
    return [name for name in entries.extras if name not in RANKED]


def sections(entry: Explanation, top: int) -> list[Ledger]:
    shown = ranked(entry.attributions[0], top)[0]
    return [ledger for name in section_names(entry) for ledger in _section(name, entry, shown)]


def _section(name: str, entry: Explanation, shown: Ints) -> list[Ledger]:
    if name in OWN_TABLES:
        return [OWN_TABLES[name](entry, shown)]
    return [Ledger.of_sheet(sheet) for sheet in resolve_name(SECTIONS[name].sheets)(entry, shown)]


def _what_if(entry: Explanation, shown: Ints) -> Ledger:
    prediction = entry.prediction[0]
    reach = {entry.features[at]: entry.extras["what_if"][0][entry.features[at]] for at in shown}
    changes = [end["prediction"] - prediction for ends in reach.values() for end in ends.values()]
    digits = Digits.fitting(changes if any(changes) else [prediction])

    def outcome(end: dict[str, Any]) -> str:
        if end["prediction"] == prediction:
            return "no change"
        held = end["value"].values() if isinstance(end["value"], dict) else [end["value"]]
        change = digits(end["prediction"] - prediction, True)
        return f"{digits(end['prediction'])} ({change}) at {', '.join(map(show_value, held))}"

    titles = ("Feature", "Value now", "Lowest prediction (change)", "Highest prediction (change)")
    lines = [
        Line([entry.run.label(name), wording.feature_value(entry, name), *(outcome(ends[end]) for end in ENDS)])
        for name, ends in reach.items()
    ]
    unit = wording.describe_output(entry.output[0], entry.run.scale)
    intro = (
        f"The {unit} is now {digits(prediction)}, and the figures below are in that unit. "
        "Each feature took the reference's values in turn while the others stayed put."
    )
    return Ledger("What if one feature changes?", [Column(title, False) for title in titles], lines, intro=[intro])


#: The sections whose table in the terminal would not serve the report's reader.
OWN_TABLES: dict[str, Callable[[Explanation, Ints], Ledger]] = {"what_if": _what_if}
