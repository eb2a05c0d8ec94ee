"""A solved game as a table."""

from typing import Any, BinaryIO

from shapcli.core.errors import counted
from shapcli.output import wording
from shapcli.output.destination import View
from shapcli.output.sheet import Column, Sheet, bars, write_sheets
from shapcli.output.text import Digits


def write(game: dict[str, Any], stream: BinaryIO, view: View) -> None:
    shapley, residuals = game["shapley"], game["residuals"]
    digits = Digits.fitting(shapley.values())
    sheet = Sheet(f"A game of {counted(len(shapley), 'player')}")
    sheet.columns = [Column("Player", False), *map(Column, ["Shapley", "", "Banzhaf", "Residual", "Share"])]
    for (name, value), bar in zip(shapley.items(), bars(shapley.values()), strict=True):
        residual = digits(residuals[name]["norm"]), wording.share_cell(residuals[name]["share"])
        sheet.rows.append([name, digits(value), bar, digits(game["banzhaf"][name]), *residual])
    sheet.facts = [
        ("Base value", digits(game["base_value"])),
        ("Grand value", digits(game["grand_value"])),
        ("Efficiency", wording.efficiency_verdict(**game["efficiency"], sampled=False)),
    ]
    write_sheets([sheet], stream, view)
