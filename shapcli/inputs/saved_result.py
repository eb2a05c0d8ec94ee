"""Reads back what --json wrote."""

import gc
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from shapcli.analysis.efficiency import check_efficiency
from shapcli.core.document import WHOLE, read_residuals
from shapcli.core.errors import InputError
from shapcli.core.explanation import Explanation, Run
from shapcli.inputs.files import display_name, open_input
from shapcli.inputs.json_shape import first_flaw

#: Kind of result -> the version that this release reads.
VERSIONS = {"explanation": 1, "game": 1, "importance": 1, "comparison": 1, "check": 1, "diff": 1}
EXTRAS = ("what_if", "steps")
REMAKE = "Save the result again with --json or -o FILE.json."


@dataclass(frozen=True)
class Saved:
    name: str
    kind: str
    document: dict[str, Any]

    def explanation(self) -> Explanation:
        if self.kind != "explanation":
            raise InputError(f"{self.name} is a saved {self.kind}, not an explanation.", "Give what explain saved.")
        try:
            return rebuild(self.document)
        except _Inconsistent as flaw:
            raise _damaged(self.name, str(flaw)) from None


def read_result(path: str) -> Saved:
    name = display_name(path)
    with open_input(path) as file:
        document = _parse(file.read(), name)
    label = document.get("schema") if isinstance(document, dict) else None
    match = re.fullmatch(r"shapcli/([a-z]+)/([1-9][0-9]{0,8})", label) if isinstance(label, str) else None
    if not match:
        raise InputError(f'{name} is not a shapcli result: it has no "schema" such as shapcli/explanation/1.', REMAKE)
    kind, version = match[1], int(match[2])
    if version > VERSIONS.get(kind, 0):
        raise InputError(f"{name} has the schema {label}, which is newer than this release reads.", "Upgrade shapcli.")
    if flaw := first_flaw(document, f"{kind}-{version}.json"):
        raise _damaged(name, flaw)
    return Saved(name, kind, document)


def _parse(content: bytes, name: str) -> Any:
    if not content or content.isspace():
        raise InputError(f"{name} is empty.", "Check that the command that wrote it succeeded.")
    # JSON has no cycles, and looking for them among millions of new objects takes longer than parsing.
    gc.disable()
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        cause = f"{name} is damaged or is not one JSON document: {error.msg} at line {error.lineno}."
        raise InputError(cause, REMAKE) from None
    finally:
        gc.enable()


def _damaged(name: str, flaw: str) -> InputError:
    return InputError(f"{name} is damaged: {flaw}.", REMAKE)


class _Inconsistent(Exception):
    """Parts of a document that contradict each other, which its schema cannot tell."""


def rebuild(document: dict[str, Any]) -> Explanation:
    """The explanation that a well-formed document describes."""
    known: dict[str, Any] = {"groups": {}, "options": {}}
    known |= {each.name: document[each.name] for each in fields(Run) if each.name in document}
    run, rows = Run(**known), document["rows"]
    names, columns = run.features, {column for name in run.features for column in run.groups.get(name, [name])}
    if any(row["inputs"].keys() != columns for row in rows):
        raise _Inconsistent("the names in rows[].inputs are not those in features and groups")
    errors, residuals = _everywhere(rows, "standard_errors"), _everywhere(rows, "residuals")
    if errors is None and run.accuracy == "sampled":
        raise _Inconsistent("it is sampled but has no standard_errors")
    base, prediction = (np.array([row[key] for row in rows], float) for key in ("base_value", "prediction"))
    probability, refit = (_floats(_everywhere(rows, key)) for key in ("probability", "refit_prediction"))
    attributions = _matrix([row["attributions"] for row in rows], names)
    # The sums are done again, at the loosest precision of any model, in case the figures were changed since.
    gap, adds_up = check_efficiency(attributions, base, prediction if refit is None else refit, 1.0)
    ids = [row["id"] for row in rows]
    return Explanation(
        run=run,
        row=_row_numbers(rows),
        id=None if ids.count(None) == len(ids) else _objects(ids),
        output=_objects([row["output"] for row in rows]),
        base_value=base,
        prediction=prediction,
        inputs={name: _column([row["inputs"][name] for row in rows]) for name in rows[0]["inputs"]},
        attributions=attributions,
        standard_errors=None if errors is None else _matrix(errors, names),
        gap=np.where(adds_up, [row["efficiency"]["gap"] for row in rows], gap),
        efficient=adds_up & [row["efficiency"]["ok"] for row in rows],
        residuals=None if residuals is None else read_residuals(residuals, names),
        probability=probability,
        refit_prediction=refit,
        extras={key: _objects(found) for key in EXTRAS if (found := _everywhere(rows, key)) is not None},
    )


def _everywhere(rows: list[dict[str, Any]], key: str) -> list[Any] | None:
    """What each row holds under a key that all of them or none must have."""
    found = [row.get(key) for row in rows]
    absent = found.count(None)
    if 0 < absent < len(rows):
        raise _Inconsistent(f"only some rows have {key}")
    return None if absent else found


def _row_numbers(rows: list[dict[str, Any]]) -> NDArray[Any]:
    numbers = np.array([row["row"] for row in rows], np.int64)
    if (np.diff(numbers) < 0).any() or np.ptp(np.unique(numbers, return_counts=True)[1]):
        raise _Inconsistent("its rows are out of order, or have different numbers of outputs")
    return numbers


def _matrix(entries: list[dict[str, float]], names: Sequence[str]) -> NDArray[Any]:
    picked = map(itemgetter(*names), entries)
    cells: Iterable[Any] = chain.from_iterable(picked) if len(names) > 1 else picked
    return np.fromiter(cells, float).reshape(len(entries), -1)


def _floats(values: list[Any] | None) -> NDArray[Any] | None:
    return None if values is None else np.array(values, float)


def _column(values: list[Any]) -> NDArray[Any]:
    numeric = set(map(type, values)) <= {int, float} and max(map(abs, values)) < WHOLE
    return np.array(values) if numeric else _objects(values)


def _objects(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, object, len(values))
