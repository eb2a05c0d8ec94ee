"""Every adapter against its library's models, called as their own users call them."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from shapcli import InputError, explain
from shapcli.models.model import Model, transform
from shapcli.models.predictor import Predictor
from shapcli.options.explaining import SCALES
from tests import oracle
from tests.models.adapters import cases

pytestmark = pytest.mark.filterwarnings("ignore")

#: One file for each library. One that has `NEEDS` is heavy, and is skipped without those modules.
FILES = {file.name: import_module(f"{cases.__name__}.{file.name}") for file in iter_modules(cases.__path__)}
CASES = {f"{library}: {name}": build for library, file in FILES.items() for name, build in file.CASES.items()}
ROWS = slice(0, 3)
#: So few that some labels are missing from it, and nothing can be learnt by sorting it.
REFERENCE = slice(3, 6)


def names(*also_heavy):
    heavy = {*also_heavy, *(library for library, file in FILES.items() if hasattr(file, "NEEDS"))}
    return [pytest.param(name, marks=[pytest.mark.heavy] * (name.partition(":")[0] in heavy)) for name in CASES]


@cache
def fitted(name):
    for library in getattr(FILES[name.partition(":")[0]], "NEEDS", ()):
        pytest.importorskip(library)
    return CASES[name]()


def truth(case, scale, rows, width):
    """(rows, outputs) on a scale. Where the model gives one column, that stands for the second of two classes."""
    unit = case.units.of(scale)
    is_margin = unit == "score" and (scale != "response" or not hasattr(case.model, "score_samples"))
    values = np.asarray((case.margins if is_margin else case.response)(rows), float).reshape(len(rows), -1)
    if values.shape[1] < width:
        values = np.c_[-values if is_margin else 1 - values, values]
    values = values[:, -width:]
    return logit(values) if unit == "log-odds" else np.log(values) if unit == "log" else values


@cache
def mixes(name):
    """Every mix of a row and a reference row, by coalition, then row, then reference row."""
    frame = fitted(name).frame
    positions = np.arange(len(frame))
    picks = np.where(oracle.members(frame.shape[1]).T[..., None, None], positions[ROWS, None], positions[REFERENCE])
    return pd.DataFrame({column: frame[column].array.take(at.ravel()) for column, at in zip(frame, picks, strict=True)})


def close(found, expected, size=None):
    size = np.abs(expected).max() if size is None else size
    np.testing.assert_allclose(np.ravel(found), np.ravel(expected), rtol=0, atol=1e-5 * size)


def assert_right(name, scale, document):
    case = fitted(name)
    rows = case.frame[ROWS]
    entries = document["rows"]
    width = len(entries) // len(rows)
    unit = case.units.of(scale)
    table = truth(case, scale, mixes(name), width).reshape(1 << rows.shape[1], len(rows), -1, width).mean(axis=2)
    expected = table[-1]
    assert document["scale"] == unit
    close([entry["prediction"] for entry in entries], expected)

    names = document["features"] if case.on_array else list(rows.columns)
    attributions = [[entry["attributions"][column] for column in names] for entry in entries]
    close(attributions, oracle.shapley(table).transpose(1, 2, 0), np.abs(expected).max())

    if unit == "log-odds" or (unit == "score" and case.units.has_probability and not case.bare_scores):
        close([entry["probability"] for entry in entries], truth(case, "probability", rows, width))
    else:
        assert "probability" not in entries[0]
    if scale == "auto" or scale == case.units.auto:
        assert document["method"] == case.method
    if scale == "auto":
        warnings = [each for each in document["warnings"] if not (case.on_array and "no column names" in each)]
        assert len(warnings) == bool(case.warning) and all(case.warning in each for each in warnings)


@pytest.mark.parametrize("name", names())
def test_in_python(name):
    case = fitted(name)
    frame = case.frame.to_numpy() if case.on_array else case.frame
    options = {"class_": "all", "residuals": False, "jobs": 1}
    # One scale for each unit that it has.
    scales = {case.units.of(scale): scale for scale in reversed(SCALES) if case.units.of(scale)}.values()
    runs = [(case.model, scale) for scale in scales] + [(twin, "response") for twin in case.twins]
    for model, scale in runs:
        result = explain(model, frame[ROWS], frame[REFERENCE], scale=scale, **options)
        assert_right(name, scale, result.to_dict())


@pytest.mark.parametrize("name", names("wrappers"))
def test_through_files(name, cli, save, tmp_path):
    """Columns come in another order. The pickles take turns at the scales."""
    case = fitted(name)
    frame = case.frame if case.on_array else case.frame.iloc[:, ::-1]
    tables = save("rows.csv", frame[ROWS]), "--data", save("data.csv", frame[REFERENCE])
    scales = [scale for scale in SCALES if case.units.of(scale)]
    runs = [(save("model.pkl", case.model), scales[list(CASES).index(name) % len(scales)])]
    for file, write in case.files.items():
        write(str(tmp_path / file))
        # A twin has shown what the file's booster responds.
        runs += [(tmp_path / file, scale) for scale in (["auto"] if case.twins else ["auto", "response"])]
    for path, scale in runs:
        options = "--scale", scale, "--class", "all", "--no-residuals", "--json", *case.file_options
        done = cli("explain", path, *tables, *options)
        assert_right(name, scale, done.json)


@pytest.mark.parametrize("name", names())
def test_every_scale_is_given_or_refused(name):
    case = fitted(name)
    model = Model.of(case.model)
    rows = case.frame[: REFERENCE.stop]
    for scale in SCALES:
        if case.units.of(scale) is None:
            with pytest.raises(InputError, match="cannot be given"):
                Predictor.of(model, rows, scale)
            continue
        predictor = Predictor.of(model, rows, scale, "all")
        found = predictor(rows)
        assert predictor.readout.unit == case.units.of(scale)
        close(found, truth(case, scale, rows, found.shape[1]))

    if (margins := predictor.readout.margins) is None:
        assert case.units.auto == case.units.response
    else:
        linked = margins.link(margins(model.final, transform(model.steps, model.prepare(rows))))
        close(linked, truth(case, "probability" if case.units.has_probability else "response", rows, linked.shape[1]))
