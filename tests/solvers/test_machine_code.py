"""The cache of machine code, and the way round it."""

import os
import stat

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from shapcli import explain
from shapcli.solvers.compiling import build, machine_code
from shapcli.solvers.compiling.code_cache import CodeCache
from tests import oracle
from tests.conftest import child_environment, run_python
from tests.solvers.tree.test_kernels import Problem


@pytest.fixture
def cache_in(monkeypatch):
    def open_cache(folder):
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder))
        return CodeCache()

    return open_cache


@pytest.fixture
def entry(cache_in, tmp_path):
    """The file of a cache that holds one entry."""
    cache_in(tmp_path / "cache").write("key", b"code")
    (path,) = (tmp_path / "cache/shapcli").iterdir()
    assert CodeCache().read("key") == b"code"
    return path


def test_kernels_are_compiled_once_and_then_load_without_numba(tmp_path, save, numbers):
    frame, target = numbers
    model, row = save("model.pkl", DecisionTreeRegressor(max_depth=3).fit(frame, target)), save("row.csv", frame[:1])

    def run(cache):
        arguments = "-X", "importtime", "-m", "shapcli", "explain", model, row, "--json", "--no-residuals"
        return run_python(*arguments, env=child_environment(NUMBA_CACHE_DIR=str(cache)))

    cold, warm = run(tmp_path), run(tmp_path)
    assert "Compiling" in cold.err and "Compiling" not in warm.err
    assert " numba" not in warm.err and "xgboost" not in warm.err and cold.json == warm.json


def test_the_cache_is_private_under_any_umask(cache_in, tmp_path):
    before = os.umask(0)
    try:
        cache_in(tmp_path / "a/b").write("key", b"code")
    finally:
        os.umask(before)
    assert [stat.S_IMODE(path.stat().st_mode) for path in sorted(tmp_path.rglob("*"))] == [0o700, 0o700, 0o700, 0o600]
    assert CodeCache().read("key") == b"code"


@pytest.mark.parametrize(
    ("levels_up", "mode"), [(0, 0o620), (0, 0o602), (1, 0o770), (1, 0o1777), (2, 0o707), (3, 0o777)]
)
def test_code_that_others_can_write_is_not_read(entry, levels_up, mode):
    [entry, *entry.parents][levels_up].chmod(mode)
    assert CodeCache().read("key") is None


def test_a_sticky_parent_will_do(entry):
    entry.parents[1].chmod(0o1777)
    assert CodeCache().read("key") == b"code"


def test_another_users_cache_is_neither_read_nor_written(entry, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    cache = CodeCache()
    cache.write("other", b"code")
    assert cache.read("key") is None and "must be yours" in cache.fault
    assert list(entry.parent.iterdir()) == [entry]


def test_a_link_is_followed_only_where_others_cannot_change_it(entry, cache_in, tmp_path):
    (tmp_path / "links").mkdir(0o700)
    (tmp_path / "links/shapcli").symlink_to(entry.parent)
    assert cache_in(tmp_path / "links").read("key") == b"code"
    for exposed in (tmp_path / "links", entry.parents[1]):
        exposed.chmod(0o777)
        assert CodeCache().read("key") is None
        exposed.chmod(0o700)
    entry.symlink_to(entry.rename(tmp_path / "elsewhere"))
    assert CodeCache().read("key") is None


def test_a_damaged_or_unwritable_cache_only_costs_time(entry, cache_in):
    entry.write_bytes(entry.read_bytes()[:-1])
    assert CodeCache().read("key") is None
    CodeCache().write("key", b"code")
    assert CodeCache().read("key") == b"code"
    cache = cache_in(entry)  # a file, so no folder can be made in it
    cache.write("key", b"code")
    assert cache.read("key") is None and "cannot be made" in cache.fault


def test_ordinary_numba_takes_over_when_its_internals_change(monkeypatch, cache_in, tmp_path, cli, save, numbers):
    cache_in(tmp_path)
    for name, value in vars(machine_code.Kernels()).items():
        monkeypatch.setattr(machine_code.KERNELS, name, value)
    monkeypatch.setitem(build.STANDALONE, "an_option_that_is_gone", True)
    frame, target = numbers
    model = RandomForestRegressor(3, max_depth=4, random_state=0).fit(frame, target)

    outcome = cli("explain", save("model.pkl", model), save("rows.csv", frame[:2]), "--json", "--no-residuals")
    assert outcome.json["method"] == "tree" and outcome.err.count("cannot be kept as machine code") == 1
    found = explain(model, frame[:2], frame[2:9], method="tree", residuals=False)
    np.testing.assert_allclose(
        found.attributions, oracle.interventional(model.predict, frame[:2], frame[2:9]), atol=1e-12
    )
    problem = Problem(seed=0, players=6, rows=2, references=0)
    found, _ = problem.solve(residuals=False, threads=2)
    np.testing.assert_allclose(found.values[:, 1], oracle.shapley(problem.table(1))[problem.forest.players], atol=1e-12)
    assert not list((tmp_path / "shapcli").iterdir())
