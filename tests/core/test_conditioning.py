"""Projections by chains and by stars, against one solve per coalition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shapcli.core.conditioning import find_stars, project
from shapcli.core.gram import Gram


@pytest.mark.parametrize("width", [4, 12, 30])
@pytest.mark.parametrize("duplicated", [False, True])
def test_any_mix_of_chains_stars_and_strays(width, duplicated):
    rng = np.random.default_rng(width)
    data = rng.normal(size=(200, width)) @ (np.eye(width) + 0.3)
    data[:, 1] = data[:, 0] if duplicated else data[:, 1]
    deviations, products = Gram.of((data - data.mean(axis=0)) / np.sqrt(len(data)))
    gram = products.matrix
    points, cross = (data / deviations)[:6].reshape(3, 2, width), gram @ rng.normal(size=(width, 2))
    stars = [centre ^ np.eye(width + 1, width, -1, bool) for centre in rng.random((3, width)) < [[0], [0.5], [1]]]
    chain = rng.permutation(width) <= np.arange(width)[:, None]
    coalitions = np.concatenate([stars[0], rng.random((5, width)) < 0.5, stars[1][2:], chain, stars[2]])
    itself = project(products, None, points, coalitions[None])
    assert_allclose(itself, project(products, gram, points, coalitions[None]), atol=1e-5 if duplicated else 1e-9)
    expected = [points[..., s] @ np.linalg.pinv(gram[s][:, s], 1e-8) @ cross[s] for s in coalitions]
    assert_allclose(
        project(products, cross, points, coalitions[None]),
        np.moveaxis(expected, 0, 2),
        atol=1e-5 if duplicated else 1e-9,
    )


@pytest.mark.parametrize("apart", [0, 1, 2, 3, 20])
def test_two_stars_in_a_row_are_both_found_however_close_their_centres(apart):
    width = 30
    first = np.random.default_rng(apart).random(width) < 0.5
    second = first ^ (np.arange(width) >= width - apart)
    coalitions = np.concatenate([centre ^ np.eye(width + 1, width, -1, bool) for centre in (first, second)])
    stars = list(find_stars(coalitions))
    assert sum(len(coalitions[steps]) for steps, _ in stars) == len(coalitions)
    assert all(((coalitions[steps] != centre).sum(axis=1) <= 1).all() for steps, centre in stars)
