"""Reads a game from a CSV file with the columns coalition and value."""

import csv
import io
import math

import numpy as np

from shapcli.core.arrays import Floats
from shapcli.core.errors import InputError, listing
from shapcli.core.game import MAX_EXACT_PLAYERS
from shapcli.inputs.files import display_name, open_input


def read_game(path: str) -> tuple[list[str], Floats]:
    """The players, in order of appearance, and the value of each coalition by bitmask."""
    name, players = display_name(path), dict[str, int]()
    values: dict[int, float] = {}
    with open_input(path) as file:
        try:
            lines = list(csv.reader(io.TextIOWrapper(file, encoding="utf-8-sig", newline="")))
        except (UnicodeError, csv.Error) as error:
            raise InputError(f"{name} is not a CSV file: {error}") from error
    if lines[:1] != [["coalition", "value"]]:
        raise InputError(f"{name} does not start with the header coalition,value.", "Add that line.")
    for number, line in enumerate(lines[1:], 2):
        try:
            coalition, text = line
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{name}, line {number}: expected a coalition and a number.", "For example: a+b,1.5")
        members = {member.strip() for member in coalition.split("+")} - {""}
        mask = sum(1 << players.setdefault(member, len(players)) for member in sorted(members))
        if mask in values:
            raise InputError(f"{name}, line {number}: {coalition!r} is listed twice.", "Keep one of them.")
        values[mask] = value
    if not 0 < len(players) <= MAX_EXACT_PLAYERS:
        raise InputError(f"{name} has {len(players)} players.", f"A game file takes 1 to {MAX_EXACT_PLAYERS}.")
    table = np.full(1 << len(players), np.nan)
    table[0], table[list(values)] = 0.0, list(values.values())
    if len(absent := np.flatnonzero(np.isnan(table))):
        names = ["+".join(p for p, bit in players.items() if mask >> bit & 1) for mask in absent[:8]]
        raise InputError(f"{name} gives no value for {listing(names)}.", "List every coalition.")
    return list(players), table
