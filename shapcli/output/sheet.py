"""A titled table with notes, described once and drawn for a terminal or as Markdown."""

import io
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO

from shapcli.output.destination import View
from shapcli.output.text import markdown_text, printable

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text

#: Blue and orange stay apart for colour-blind readers.
STYLES = {"up": "dark_orange", "down": "dodger_blue1", "good": "green", "bad": "bold red", "warn": "yellow"}
BAR_WIDTH, MIN_BAR_WIDTH = 16, 6


@dataclass(frozen=True)
class Styled:
    text: str
    tone: str = ""  # a key of STYLES, "dim" or "bold"


@dataclass(frozen=True)
class Bar:
    """A value drawn on a scale from `low` (at most 0) to `high` (at least 0)."""

    value: float
    low: float
    high: float


Cell = str | Styled | Bar


@dataclass(frozen=True)
class Column:
    title: str
    numeric: bool = True
    #: Its figures have one width and may carry a mark after them.
    marked: bool = False


@dataclass
class Sheet:
    title: str
    intro: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)
    #: Labelled lines under the table.
    facts: list[tuple[str, str | Styled]] = field(default_factory=list)
    notes: list[str | Styled] = field(default_factory=list)

    def fill(self, columns: dict[Column, list[Cell]], length: int) -> None:
        """Set the table from its columns, each cut or padded to `length` cells."""
        self.columns = list(columns)
        self.rows = [[cells[at] if at < len(cells) else "" for cells in columns.values()] for at in range(length)]


def bars(values: Iterable[float]) -> list[Bar]:
    """Bars on one scale."""
    values = list(values)
    low, high = min(0.0, *values), max(0.0, *values)
    return [Bar(value, low, high) for value in values]


def write_sheets(sheets: Iterable[Sheet], stream: BinaryIO, view: View) -> None:
    if view.format == "markdown":
        stream.write("\n".join(map(_markdown, sheets)).encode())
        return
    from rich.console import Console

    terminal = stream.isatty()
    page = io.TextIOWrapper(io.BytesIO(), view.encoding, "backslashreplace")
    width = (os.get_terminal_size(stream.fileno()).columns if terminal else shutil.get_terminal_size().columns) or 80
    coloured = terminal and not os.environ.get("NO_COLOR")
    console = Console(file=page, width=width, force_terminal=coloured, highlight=False, force_jupyter=False)
    for at, sheet in enumerate(sheets):
        with console.capture() as captured:
            for part in ([""] if at else []) + _renderables(sheet, console):
                console.print(part)
        lines = "".join(line.rstrip() + "\n" for line in captured.get().splitlines())
        stream.write(lines.encode(view.encoding, "backslashreplace"))


def _renderables(sheet: Sheet, console: "Console") -> list["RenderableType"]:
    from rich import box
    from rich.table import Table

    parts: list[RenderableType] = [
        _text(Styled(sheet.title, "bold")),
        *(_text(Styled(i, "dim")) for i in sheet.intro),
    ]
    if sheet.rows:
        ascii_only, widths = console.options.ascii_only, _natural_widths(sheet)
        # Bars give way before any text is folded, and the names in the first column are folded last.
        bar_width = max(MIN_BAR_WIDTH, min(BAR_WIDTH, console.width - sum(widths) - 2 * len(widths) + 1))
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for at, column in enumerate(sheet.columns):
            justify: Any = "right" if column.numeric and not column.marked else "left"
            whole = column.numeric or (at == 0 and widths[0] <= console.width // 4)
            table.add_column(_text(column.title), justify=justify, no_wrap=whole, overflow="fold")
        for row in sheet.rows:
            table.add_row(
                *(_bar(cell, bar_width, ascii_only) if isinstance(cell, Bar) else _text(cell) for cell in row)
            )
        parts += ["", table]
    if sheet.facts:
        facts = Table.grid(padding=(0, 2))
        facts.add_column(no_wrap=True)
        facts.add_column(overflow="fold")
        for label, fact in sheet.facts:
            facts.add_row(_text(label), _text(fact))
        parts += ["", facts]
    return parts + ([""] if sheet.notes else []) + [_text(note) for note in sheet.notes]


def _text(cell: str | Styled) -> "Text":
    from rich.text import Text

    text, tone = (cell.text, cell.tone) if isinstance(cell, Styled) else (cell, "")
    return Text(printable(text), style=STYLES.get(tone, tone))


def _natural_widths(sheet: Sheet) -> list[int]:
    """Of each column's text; bars count as nothing."""
    columns = zip((column.title for column in sheet.columns), *sheet.rows, strict=False)
    return [max(_text(cell).cell_len for cell in cells if not isinstance(cell, Bar)) for cells in columns]


def _bar(bar: Bar, width: int, ascii_only: bool) -> "Text":
    from rich.text import Text

    unit = (bar.high - bar.low) / width or 1.0
    left = max(round(-bar.low / unit), int(bar.low < 0))
    left = min(left, width - (bar.high > 0))
    full, axis, right_half, left_half = "#|++" if ascii_only else "█│▌▐"
    whole, half = divmod(min(round(2 * abs(bar.value) / unit), 2 * (left if bar.value < 0 else width - left)), 2)
    down = left_half * half + full * whole if bar.value < 0 else ""
    up = full * whole + right_half * half if bar.value > 0 else ""
    pieces = (down.rjust(left), STYLES["down"]), (axis, "dim"), (up.ljust(width - left), STYLES["up"])
    # Rich drops trailing spaces when it aligns right, so bars are aligned left.
    return Text.assemble(*pieces, justify="left")


def _markdown(sheet: Sheet) -> str:
    def text(cell: Cell) -> str:
        return markdown_text(cell.text if isinstance(cell, Styled) else str(cell))

    blocks = [f"### {text(sheet.title)}", *map(text, sheet.intro)]
    if sheet.rows:
        shown = [at for at in range(len(sheet.columns)) if not any(isinstance(r[at], Bar) for r in sheet.rows)]
        header = [text(sheet.columns[at].title) for at in shown]
        rule = ["---:" if sheet.columns[at].numeric else "---" for at in shown]
        lines = [header, rule, *([text(row[at]) for at in shown] for row in sheet.rows)]
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    if sheet.facts:
        blocks.append("\n".join(f"- **{text(label)}:** {text(fact)}" for label, fact in sheet.facts))
    return "\n\n".join(blocks + [text(note) for note in sheet.notes]) + "\n"
