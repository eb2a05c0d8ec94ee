import pytest

from tests.conftest import SAMPLES


def test_three_miners(cli):
    game = cli("game", "miners", "--n", 3, "--json").json
    assert game["shapley"] == pytest.approx(dict.fromkeys("123", 1 / 3))
    assert game["residuals"]["1"]["norm"] == pytest.approx(0.816, abs=1e-3)


def test_a_game_file(cli):
    game = cli("game", "file", SAMPLES / "income_game.csv", "--json").json
    assert game["shapley"] == pytest.approx({"age": -34 / 3, "gender": -7 / 3, "job": 140 / 3})
