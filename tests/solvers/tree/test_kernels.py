"""Each route through the tree kernels against plain enumeration, on random trees and on extreme ones."""

from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from shapcli import explain
from shapcli.core import spectrum
from shapcli.core.errors import InputError
from shapcli.core.trees import LEAF, Tree, Trees, as_bits
from shapcli.solvers.tree import background, path, spectra
from shapcli.solvers.tree.arguments import Limits
from shapcli.solvers.tree.background import Background
from shapcli.solvers.tree.forest import Forest
from shapcli.solvers.tree.interactions import NO_LINES, PathPairs
from shapcli.solvers.tree.path import TrainingCounts
from shapcli.solvers.tree.solver import solve_trees
from tests import oracle

ROUTES = {
    "no tables": Limits(-1, -1, 0),
    "full tables": Limits(16, 16, 0),
    "shared tables": Limits(16, 16, 12),
    "tables of what occurs": Limits(16, 0, 12),
    "all of them": Limits(5, 3, 5),
}
LEVELS = 40


def random_tree(rng, width, splits):
    """Grown mostly at its newest leaves, so that it is deep. Column 0 is categorical, and some nodes have no cover."""
    size = 2 * splits + 1
    left, column, leaves = np.zeros(size, int), np.full(size, LEAF), [0]
    for child in range(1, size, 2):
        node = leaves.pop(
            rng.integers(len(leaves)) if rng.random() < 0.2 else -rng.integers(1, min(2, len(leaves)) + 1)
        )
        left[node], column[node] = child, rng.integers(width)
        leaves += [child, child + 1]
    listed = np.flatnonzero(column == 0)
    sets = as_bits(rng.random((len(listed), LEVELS)) < 0.5)
    arrays = rng.integers(-1, 2, size), rng.random(size) < 0.5, rng.integers(0, 5, size), rng.integers(-2, 3, (size, 1))
    return Tree(left, left + 1, column, *arrays, weight=0.37, set_nodes=listed, sets=sets)


def random_rows(rng, width, count):
    columns = rng.integers(-2, 3, (width, count)).astype(float)
    columns[0] = rng.integers(-1, 2 * LEVELS, count)
    return np.where(rng.random(columns.shape) < 0.1, np.nan, columns)


def expected_output(tree, columns, present, node=0):
    """The tree's output for each column of `columns`; where a feature is not present, averaged by cover."""
    if (at := tree.column[node]) < 0:
        return tree.weight * tree.values[node, 0]
    values, children = columns[at], [tree.left[node], tree.right[node]]
    goes_left = values <= tree.threshold[node]
    if at == 0:
        words = tree.sets[list(tree.set_nodes).index(node)]
        goes_left = np.isin(values, [code for code in range(LEVELS) if int(words[code // 32]) >> code % 32 & 1])
    covers = tree.cover[children] if tree.cover[children].any() else np.ones(2)
    left = np.where(
        present[at], np.where(np.isnan(values), tree.missing_left[node], goes_left), covers[0] / covers.sum()
    )
    one, other = (expected_output(tree, columns, present, child) for child in children)
    return left * one + (1 - left) * other


class Problem:
    def __init__(self, seed, players, rows, references):
        rng, width = np.random.default_rng(seed), players + 2
        self.player = np.r_[np.arange(players), rng.integers(players, size=2)]
        self.trees = [random_tree(rng, width, splits) for splits in (0, 1, 9, 5 * players, 8 * players)]
        self.forest = Forest(Trees.join(self.trees, [1.5]), self.player)
        self.rows, self.reference = random_rows(rng, width, rows), references and random_rows(rng, width, references)
        self.counted, self.inside = references > 0, oracle.members(players).T[self.player]

    def table(self, row):
        x, present = self.rows[:, row, None, None], self.inside[:, :, None]
        if self.counted:
            x, present = np.where(present, x, self.reference[:, None]), np.ones(len(x), bool)
        values = 1.5 + sum(expected_output(tree, x, present) for tree in self.trees)
        return values.mean(axis=1)

    def game(self):
        forest = self.forest
        return Background(forest, self.reference[forest.columns]) if self.counted else TrainingCounts(forest)

    def solve(self, residuals, threads):
        return solve_trees(self.game(), 0, self.rows[self.forest.columns], residuals, threads)


@cache
def enumerated(seed, players, rows, references, row):
    """The base value, Shapley values and interactions, which are the same for every route."""
    table = Problem(seed, players, rows, references).table(row)
    return table[0], oracle.shapley(table), oracle.interaction_values(table)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("players", "rows", "references"), [(3, 1, 1), (6, 70, 131), (11, 9, 6), (4, 131, 0), (11, 9, 0)]
)
def test_every_route_equals_enumeration(monkeypatch, route, players, rows, references):
    for module in (background, path):
        monkeypatch.setattr(module, "table_limits", lambda *_: ROUTES[route])
    monkeypatch.setattr(background, "key_bits", lambda _: ROUTES[route].key_bits)
    for seed, threads in enumerate((1, 2, 11)):
        problem = Problem(seed, players, rows, references)
        found, _ = problem.solve(False, threads)
        pairs = PathPairs.of(problem.forest)
        with_pairs = problem.game().values(0, problem.rows[problem.forest.columns], threads, pairs.lines).values
        np.testing.assert_allclose(with_pairs[: len(found.values)], found.values, atol=1e-12)
        for row in {0, rows // 2, rows - 1}:
            base, values, interactions = enumerated(seed, players, rows, references, row)
            np.testing.assert_allclose(found.values[:, row], values[problem.forest.players], atol=1e-12)
            assert found.base == pytest.approx(base, abs=1e-12)
            indices = np.zeros((players, players))
            indices[tuple(pairs.pairs.T)] = with_pairs[pairs.line_of, row]
            np.testing.assert_allclose(indices, 2 * np.triu(interactions, 1), atol=1e-12)


@pytest.mark.parametrize("with_pairs", [False, True])
@pytest.mark.parametrize("references", [0, 150])
def test_routes_agree_where_players_overflow_the_lanes(monkeypatch, references, with_pairs):
    rng, found = np.random.default_rng(0), []
    forest = Forest(Trees.join([random_tree(rng, 40, splits) for splits in (3, 20, 60, 150)], [0]), np.arange(40))
    rows, reference = (random_rows(rng, 40, count)[forest.columns] for count in (200, references))
    assert forest.leaves[:, 16].any() and forest.widths.max() > 16
    lines = PathPairs.of(forest).lines if with_pairs else NO_LINES
    for limits in ROUTES.values():
        for module in (background, path):
            monkeypatch.setattr(module, "table_limits", lambda *_, limits=limits: limits)
        game = Background(forest, reference) if references else TrainingCounts(forest)
        # The second time, from the counts that it kept.
        found += [game.values(0, rows, 1, lines).values for _ in range(2)]
    np.testing.assert_allclose(found, [found[0]] * len(found), atol=1e-12)


@pytest.mark.parametrize("bits", [0, 5, 12])
def test_weights_count_as_copies_where_leaves_share_a_tally(monkeypatch, bits):
    monkeypatch.setattr(background, "table_limits", lambda *_: ROUTES["shared tables"])
    monkeypatch.setattr(background, "key_bits", lambda _: bits)
    problem = Problem(seed=bits, players=6, rows=3, references=40)
    forest = problem.forest
    copies = np.random.default_rng(0).integers(1, 5, 40)
    game = Background(forest, problem.reference[forest.columns], 1.0 * copies)
    found = game.values(0, problem.rows[forest.columns], 1)
    problem.reference = np.repeat(problem.reference, copies, axis=1)
    for row in range(3):
        np.testing.assert_allclose(found.values[:, row], oracle.shapley(problem.table(row))[forest.players], atol=1e-12)
    assert found.base == pytest.approx(problem.table(0)[0], abs=1e-12)


@pytest.mark.parametrize(("players", "references"), [(2, 0), (9, 0), (3, 1), (9, 20)])
@pytest.mark.parametrize("threads", [1, 3])
def test_residuals_equal_those_of_the_whole_table(players, references, threads):
    problem = Problem(players, players, 3, references)
    (found, own), kept = problem.solve(True, threads), problem.forest.players
    for row in range(3):
        table = problem.table(row)
        expected = spectrum.residuals(spectrum.walsh_hadamard(table), 1e-15)[kept]
        np.testing.assert_allclose(found.values[:, row], oracle.shapley(table)[kept], atol=1e-12)
        np.testing.assert_allclose(own.rms[row], expected.rms, atol=1e-12)
        np.testing.assert_allclose(own.rms[row], expected.share * own.gradient[row], atol=1e-12)
        inside = oracle.members(players).T
        shared = inside[kept] * spectrum.walsh_hadamard(table) ** 2 / np.maximum(inside.sum(axis=0), 1) @ inside[kept].T
        np.fill_diagonal(shared, 0)
        np.testing.assert_allclose(shared[range(len(kept)), own.partner[row]], shared.max(axis=1), atol=1e-15)


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 90))).add_prefix("x")
    target = frame.x3 * frame.x70 + frame.x88
    return RandomForestRegressor(12, max_depth=4, max_features=0.3, random_state=0).fit(frame, target), frame


@pytest.mark.parametrize("with_data", [False, True])
def test_residuals_are_exact_at_any_width_and_sampled_when_too_dear(monkeypatch, wide, with_data):
    model, frame = wide
    exact = explain(model, frame[:1], frame[1:30] if with_data else None)
    monkeypatch.setattr(spectra, "MAX_SETS", 100)
    sampled = explain(model, frame[:1], frame[1:30] if with_data else None, residuals=True)
    assert not exact.residuals.sampled.any() and sampled.residuals.sampled.any()
    np.testing.assert_allclose(exact.attributions, sampled.attributions, atol=1e-13)
    assert np.abs(exact.residuals.rms - sampled.residuals.rms).max() < 0.3 * exact.residuals.rms.max()


def test_null_players_get_exactly_nothing(monkeypatch, numbers):
    frame, target = numbers
    model, fixed = RandomForestRegressor(5, random_state=0).fit(frame, target), frame.assign(b=0.3)
    for limits in ROUTES.values():
        monkeypatch.setattr(background, "table_limits", lambda *_, limits=limits: limits)
        assert not explain(model, fixed[:30], fixed[30:]).attributions[:, 1].any()


def test_the_mean_game(numbers):
    frame, target = numbers
    model = RandomForestRegressor(5, random_state=0).fit(frame, target)
    result = explain(model, frame[:30], frame, value="mean")
    assert result.run.method == "tree"
    expected = oracle.interventional(model.predict, frame[:30], frame.mean().to_frame().T)
    np.testing.assert_allclose(result.attributions, expected, atol=1e-13)


def test_depth_over_100_on_sparse_indicators():
    """Each split takes off one row, so a row of zeros has one path, with a closed form under a baseline of ones."""
    depth = 130
    frame = pd.DataFrame(np.eye(depth + 1, depth)).add_prefix("x")
    model = DecisionTreeRegressor().fit(frame, np.r_[np.arange(depth, 0.0, -1), -2000])
    own = model.tree_
    assert own.max_depth == depth
    rows, order = frame[-1:], own.feature[own.feature >= 0]
    spine = np.flatnonzero(own.feature >= 0)
    leaves = [Fraction(value) for value in own.value[[*own.children_right[spine], own.children_left[spine[-1]]], 0, 0]]
    # Leaf k is reached when the first k players are present and the next is absent.
    expected = [
        sum(leaves[k] / (k * (k + 1)) for k in range(at + 1, depth)) + leaves[depth] / depth - leaves[at] / (at + 1)
        for at in range(depth)
    ]
    result = explain(model, rows, rows + 1, residuals=False)
    np.testing.assert_allclose(result.attributions[0, order], np.array(expected, float), atol=1e-11)
    fast = explain(model, frame)
    assert np.abs(fast.gap).max() < 1e-9 and fast.run.value_function == "tree-path"
    halves = {"first": list(frame.columns[:60]), "rest": list(frame.columns[60:-6])}
    fast, slow = (explain(model, frame[-3:], group=halves, method=method) for method in ("tree", "exact"))
    np.testing.assert_allclose(fast.attributions, slow.attributions, atol=1e-10)


def test_a_path_past_the_limit_is_refused(monkeypatch, numbers):
    monkeypatch.setattr("shapcli.solvers.tree.forest.MAX_PATH_PLAYERS", 2)
    with pytest.raises(InputError, match="more than 2 features"):
        explain(DecisionTreeRegressor().fit(*numbers), numbers[0][:1], value="tree-path")


def test_over_32767_nodes():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20_000, 4)), columns=list("abcd"))
    model = DecisionTreeRegressor().fit(frame, frame.a * frame.b + rng.normal(size=len(frame)))
    assert model.tree_.node_count > 32_767
    expected = oracle.interventional(model.predict, frame[:3], frame[-300:])
    np.testing.assert_allclose(explain(model, frame[:900], frame[-300:]).attributions[:3], expected, atol=1e-12)
    fast, slow = (explain(model, frame[:2], method=method) for method in ("tree", "exact"))
    np.testing.assert_allclose(fast.attributions, slow.attributions, atol=1e-12)


def test_90000_encoded_columns():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(89_900, 90_000, 30)) for _ in range(60)]
    frame = pd.DataFrame({"text": texts, "a": rng.normal(size=60), "b": rng.normal(size=60)})
    words = CountVectorizer(vocabulary=[f"w{word}" for word in range(90_000)])
    model = make_pipeline(make_column_transformer((words, "text"), remainder="passthrough"), DecisionTreeRegressor())
    model.fit(frame, frame.a * rng.normal(size=60))
    result = explain(model, frame[:2], frame[2:20], method="tree")
    np.testing.assert_allclose(
        result.attributions, oracle.interventional(model.predict, frame[:2], frame[2:20]), atol=1e-13
    )
