"""Files of every released format must keep opening. Add to tests/stored/, and never change what is there."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bayes_unfold as bu

STORED = Path(__file__).parent / "stored"


def test_posterior_format_1():
    posterior = bu.load_posterior(STORED / "posterior_format_1.nc")
    assert (posterior.classes, posterior.seed, posterior.draws.shape) == (("p", "γ"), 1, (4, 256, 2))
    assert posterior.mean[0] == pytest.approx(0.44653977)
    assert posterior.selection_draws.mean((0, 1)) == pytest.approx([0.9, 0.5], abs=0.002)
    assert posterior.response.counts.tolist() == [[270, 50], [30, 250]]
    assert posterior.response.count([0.9, 1.0]).tolist() == [1, 1]


def test_posterior_format_1_keeps_its_numbers_when_saved_again(tmp_path):
    stored = xr.load_datatree(STORED / "posterior_format_1.nc", engine="h5netcdf")["posterior"]
    opened = bu.load_posterior(STORED / "posterior_format_1.nc")
    bu.save_posterior(opened, tmp_path / "again.nc")
    for posterior in (opened, bu.load_posterior(tmp_path / "again.nc")):
        np.testing.assert_allclose(posterior.interval(), np.quantile(stored["fractions"], [0.025, 0.975], (0, 1)))
        np.testing.assert_allclose(posterior.expected_counts, stored["expected_counts"], rtol=1e-12)
        assert not posterior.allows_for_priors
        assert "leave out the Poisson noise" in " ".join(posterior.notes())


def test_posterior_format_2():
    posterior = bu.load_posterior(STORED / "posterior_format_2.nc")
    assert (posterior.classes, posterior.seed, posterior.draws.shape) == ((("p", 1), "γ"), 1, (4, 250, 2))
    assert posterior.allows_for_priors
    assert posterior.interval().low == pytest.approx([0.20637483, 0.64451454])
    assert posterior.expected_counts.mean((0, 1)) == pytest.approx([123.3358693, 177.95262233])


def test_posterior_format_3():
    posterior = bu.load_posterior(STORED / "posterior_format_3.nc")
    assert (posterior.response.sampled, posterior.response.among_observed) == ("predicted", True)
    assert posterior.mean[0] == pytest.approx(0.20645059)
    assert posterior.fit.fractions[0] == pytest.approx(0.2 * 45 / 50 + 0.8 * 3 / 100)


def test_analysis_format_1():
    settings = tomllib.loads((STORED / "analysis_format_1.toml").read_text())
    found = bu.run_analysis(settings | {"validation": {"toys": 0}}).solved["antibody test"][0]
    assert found.observed.tolist() == [50, 3280]
    assert found.posterior.response_prior.min() == 1
    assert found.metrics["recall"].value == pytest.approx(103 / 122)
