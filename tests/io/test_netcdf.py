from dataclasses import replace
from datetime import date
from fractions import Fraction

import numpy as np
import pytest
import xarray as xr
from references import (
    counts,
)

import bayes_unfold as bu
from benchmarks.shapes import scattered, simulate

MASSES = counts([[700, 200, 20], [250, 500, 130], [50, 100, 450]], classes=["p", "He", "Fe"]), [4190, 3437, 2373]
HALF_ABSENT = [5, 3, 2, 1, 1, 0, 0, 0, 0, 0]
WEAK = simulate(scattered(10, 0.5, 4), HALF_ABSENT, 200, 50_000, 0)


@pytest.fixture(scope="module")
def posterior():
    return bu.unfold(*MASSES, seed=1)


@pytest.fixture(scope="module")
def pulled():
    """Five of ten classes are absent, and the prior lends them events of the others."""
    return bu.unfold(counts(WEAK[0]), WEAK[1], seed=1)


def test_netcdf_round_trip(tmp_path):
    rng = np.random.default_rng(9)
    true = rng.integers(2, size=2000)
    response = bu.Response.from_scores(true=true, scores=rng.normal(true), weights=rng.random(2000))
    saved = bu.unfold(response, response.count(rng.normal(size=500)), seed=1).before_selection([0.5, 0.9], 0.01)
    bu.save_posterior(saved, tmp_path / "draws.nc")
    loaded = bu.load_posterior(tmp_path / "draws.nc")
    assert loaded.to_dict() == saved.to_dict()
    np.testing.assert_array_equal(loaded.realised_counts, saved.realised_counts)
    np.testing.assert_array_equal(loaded.expected_counts, saved.expected_counts)
    np.testing.assert_array_equal(loaded.response.count([0.1, 3]), response.count([0.1, 3]))


@pytest.mark.parametrize("allowed", [True, False])
def test_intervals_survive_saving(pulled, allowed, tmp_path):
    saved = replace(pulled, allows_for_priors=allowed)
    bu.save_posterior(saved, tmp_path / "draws.nc")
    np.testing.assert_array_equal(bu.load_posterior(tmp_path / "draws.nc").interval(0.9), saved.interval(0.9))


@pytest.mark.parametrize(
    "names",
    [
        (("p", 1), ("He", (4, 2.5)), ()),
        (True, False, None),
        (1.0, 0.1, float("inf")),
        ("(1, 2)", "True", "1.0"),
        (b"p", date(2020, 1, 2), Fraction(1, 3)),
        (frozenset([1]), 2j, (np.int64(1), "x")),
    ],
)
def test_names_survive_saving(posterior, names, tmp_path):
    response = replace(posterior.response, classes=names, outcomes=names[::-1])
    bu.save_posterior(replace(posterior, response=response), tmp_path / "draws.nc")
    loaded = bu.load_posterior(tmp_path / "draws.nc").response
    assert (loaded.classes, loaded.outcomes) == (names, names[::-1])
    assert list(map(type, loaded.classes)) == list(map(type, names))


def test_foreign_and_future_files_are_refused(posterior, tmp_path, write):
    with pytest.raises(bu.UnfoldError, match=r"table\.csv"):
        bu.load_posterior(write("a,b"))
    xr.DataTree().to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with pytest.raises(bu.UnfoldError, match="not a posterior"):
        bu.load_posterior(tmp_path / "other.nc")
    future = posterior.to_arviz()
    future.attrs["bayes_unfold_format"] = 99
    future.to_netcdf(tmp_path / "future.nc", engine="h5netcdf")
    with pytest.raises(bu.UnfoldError, match="newer"):
        bu.load_posterior(tmp_path / "future.nc")
