"""Unseen leaks where the classes form a sequence, as bins of energy do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import counts
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.composition import presence, screening
from bayes_unfold.response.cells import Cells


def band(classes):
    """Each class reaches its own outcome and the two beside it."""
    return 600 * np.eye(classes) + 200 * (np.eye(classes, k=1) + np.eye(classes, k=-1))


@pytest.fixture(scope="module")
def weighted_toys():
    """Classes (true energy, mass) and outcomes (reconstructed energy, prediction), weighted from E⁻¹ to E^−2.8."""
    migration, observed = bu.toy_showers(seed=1)[:2]
    wide = np.eye(10)[np.digitize(migration.cell_centres, np.linspace(15.2, 16.8, 9))]
    weights = 10 ** (-1.8 * (migration.cell_centres - 15))[:, None]
    rng, toys = np.random.default_rng(1), []
    for _ in range(150):
        tally = rng.poisson(migration.sums)
        sums, squares = ((tally @ (wide * weights**power)).reshape(80, 40) for power in (1, 2))
        toys.append((counts(sums, variances=squares), rng.poisson(observed).ravel()))
    return toys


@pytest.mark.parametrize("method", [bu.invert, lambda *toy: bu.dagostini(*toy, 4)], ids=["invert", "dagostini"])
def test_errors_stay_near_the_scatter_on_a_sparse_weighted_response(weighted_toys, method):
    found = [method(*toy) for toy in weighted_toys]
    ratios = np.median([x.errors for x in found], axis=0) / np.std([x.fractions for x in found], axis=0, ddof=1)
    assert ratios.min() > 1 / 1.5
    assert ratios.max() < 1.5


def test_a_band_screens_all_but_the_nearest_empty_cells():
    distance = np.abs(np.subtract.outer(np.arange(10), np.arange(10)))
    np.testing.assert_array_equal(screening.screened(counts(band(10)).cells), distance > 2)


def test_a_handful_of_classes_is_never_screened():
    assert not screening.screened(counts(band(7)).cells).any()


@pytest.mark.parametrize("abundant", range(1, 10))
def test_a_class_apart_from_the_sequence_fakes_no_discovery(abundant):
    """Fifteen candidates are less than one test event's worth of the abundant class."""
    matrix = band(10)
    matrix[0], matrix[:, 0] = 1000 * np.eye(10)[0], 1000 * np.eye(10)[0]
    found = bu.invert(counts(matrix), 20 * matrix[:, abundant] + 15 * np.eye(10)[0])
    assert found.fractions[0] / found.errors[0] < stats.norm.isf(0.025)


def test_a_screened_leak_still_warns_and_establishes_nothing():
    response, observed = counts(band(10)), 100 * band(10)[:, 9] + band(10)[:, 0] / 10
    assert any("error of 0" in text and "fewer than five" in text for text in bu.invert(response, observed).warnings)
    assert presence.p_values(response.cells, observed)[0] > 0.025


@given(arrays(float, (3, 9, 8), elements=st.sampled_from([0, 0, 0, 1, 30]), fill=st.nothing()))
def test_only_empty_cells_are_screened_and_problems_stay_apart(sizes):
    sizes = sizes + 20 * np.eye(9, 8)
    together = screening.screened(Cells(sizes, np.ones_like(sizes), np.zeros(8, bool)))
    assert not sizes[together].any()
    for size, found in zip(sizes, together, strict=True):
        np.testing.assert_array_equal(found, screening.screened(counts(size).cells))
