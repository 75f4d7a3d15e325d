"""Toys for spectra: their truth, their noise, and how they are judged."""

import json
from dataclasses import replace

import numpy as np
import pytest
from references import SIGMAS, binomial_slack

import bayes_unfold as bu
from bayes_unfold.validation import spectra as campaign
from bayes_unfold.validation.spectra_result import FluxPerformance, ToyFlux
from bayes_unfold.validation.spectra_toys import redrawn

EDGES = np.array([15.2, 15.4, 15.6])


def density(energy):
    return 1e5 * 10 ** (-1.7 * (energy - 15))


@pytest.fixture(scope="module")
def showers():
    return bu.toy_showers(seed=1)


@pytest.fixture(scope="module")
def perfect():
    """One class, half of it selected, whose energy is measured exactly."""
    energy = np.random.default_rng(1).uniform(15, 15.8, 4000)
    thrown = bu.Thrown(events=8000, index=1, low=15, high=15.8)
    return bu.Migration.from_events(true_energy=energy, energy=energy, edges=EDGES, thrown=thrown)


def test_the_scatter_is_that_of_both_samples_by_hand(perfect):
    toys = 300
    found = bu.validate_spectra(perfect, density, toys, 1, exposure=0.3, edges=EDGES, methods="inverse", level=0.8)
    truth = -np.diff(density(EDGES)) / (1.7 * np.log(10))
    np.testing.assert_allclose(found.truth.ravel(), truth, rtol=1e-6)
    uneven_weights = 1 + (0.2 * 1.7 * np.log(10)) ** 2 / 12
    relative = np.sqrt(1 / (0.3 * truth / 2) + uneven_weights / 1000)
    inverse = found["inverse"]
    np.testing.assert_allclose(inverse.rms_error.ravel() / truth, relative, rtol=SIGMAS / np.sqrt(2 * toys))
    np.testing.assert_allclose(inverse.pull_width, 1, atol=SIGMAS / np.sqrt(2 * toys))
    np.testing.assert_allclose(inverse.coverage, 0.8, atol=binomial_slack(0.8, toys))
    np.testing.assert_array_less(np.abs(inverse.bias), SIGMAS * inverse.rms_error / np.sqrt(toys))
    assert "no shortfall" in found.verdict("inverse")


def test_weighted_events_keep_their_effective_number(perfect):
    weighted, rng = replace(perfect, sums=3 * perfect.sums, squares=9 * perfect.sums), np.random.default_rng(1)
    totals = [redrawn(weighted, rng).sums.sum() for _ in range(400)]
    assert np.mean(totals) == pytest.approx(weighted.sums.sum(), abs=SIGMAS * np.sqrt(weighted.squares.sum() / 400))
    assert np.std(totals) == pytest.approx(np.sqrt(weighted.squares.sum()), rel=SIGMAS / np.sqrt(800))


def test_stopping_early_is_found_out(showers):
    found = bu.validate_spectra(showers.migration, showers.density, 20, 1, methods=["dagostini"], steps=1)
    assert "falls short" in found.verdict("dagostini")
    assert "biased" in str(found)
    np.testing.assert_allclose(found.truth, showers.flux(found.edges), rtol=1e-5)
    assert found.events == pytest.approx(1e6, rel=0.05)


def test_the_posterior_s_own_interval_is_judged(perfect, monkeypatch):
    settings = {"exposure": 7, "edges": EDGES, "methods": ["posterior"], "level": 0.9}
    one, two = (bu.validate_spectra(perfect, density, 4, 1, workers=workers, **settings) for workers in (1, 2))
    np.testing.assert_array_equal(one["posterior"].bias, two["posterior"].bias)
    np.testing.assert_array_less(np.abs(one["posterior"].pull_mean), SIGMAS / 2)
    assert one.trustworthy
    monkeypatch.setattr(bu.Binned, "interval", lambda self, level: bu.Interval(self.median, self.median))
    broken = bu.validate_spectra(perfect, density, 4, 1, **settings)
    assert not broken.coverage().any()
    assert "falls short" in broken.warnings[0]


def test_the_median_of_a_posterior_can_be_the_truth(perfect):
    spectra = bu.unfold_spectra(perfect, [4000, 2000], exposure=5, seed=1)
    found = bu.validate_spectra(perfect, spectra, 2, 1, edges=EDGES, methods=["inverse"])
    flux = spectra.flux(EDGES)
    np.testing.assert_array_less(np.abs(found.truth - flux.median), flux.sd / 2)
    assert (found.exposure, found.events) == pytest.approx((5, 6000), rel=0.02)


def test_classes_are_matched_by_name(showers):
    def named(energy):
        return dict(reversed(list(zip(showers.migration.classes, showers.density(energy).T, strict=True))))

    found = bu.validate_spectra(showers.migration, named, 1, 1, events=5000, methods=["inverse"])
    np.testing.assert_allclose(found.truth, showers.flux(found.edges), rtol=1e-5)
    assert found.events == pytest.approx(5000)


def test_failed_toys_are_misses(perfect, monkeypatch):
    found = bu.validate_spectra(perfect, density, 100, 1, events=1, edges=EDGES, methods=["inverse"])
    inverse = found["inverse"]
    assert inverse.failures / 100 == pytest.approx(np.exp(-1), abs=binomial_slack(np.exp(-1), 100))
    assert inverse.coverage.max() <= 1 - inverse.failures / 100
    assert "no events" in str(found)

    def fail(*_, **__):
        raise bu.ConvergenceError("no convergence (R-hat 2)")

    monkeypatch.setattr(campaign, "sample_spectra", fail)
    found = bu.validate_spectra(perfect, density, 3, 1, edges=EDGES)
    assert found.warnings == ("The posterior fails on every toy.",)
    assert found["posterior"].reasons == {"no convergence": 3}
    assert "0.0%" in str(found.table())
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("reach", "short"), [(1.96, False), (1.65, True)])
def test_a_small_shortfall_in_every_flux_is_found(reach, short):
    values = np.random.default_rng(1).standard_normal((100, 10, 4))
    toys = [ToyFlux(x, np.ones_like(x), x - reach, x + reach) for x in values]
    found = FluxPerformance.of(toys, {}, np.zeros((10, 4)), 0.95)
    assert (found.falls_short, found.short_on_average) == (short, short)


@pytest.mark.parametrize(
    ("truth", "settings", "message"),
    [
        ([1, 2], {}, "function of log10 energy"),
        (lambda energy: np.ones((len(energy), 2)), {}, "a column for each class"),
        (lambda energy: -energy, {}, "is negative"),
        (lambda energy: 0 * energy, {}, "no events"),
        (lambda energy: {"p": energy}, {}, "unknown"),
        (density, {"events": 10, "exposure": 1}, "not both"),
        (density, {"exposure": 1e-12}, "set exposure or events"),
        (density, {"methods": ["invert"]}, "did you mean"),
        (density, {"methods": []}, "empty"),
        (density, {"toys": 0}, "toys"),
        (density, {"edges": [15, 19]}, "thrown range"),
    ],
)
def test_bad_input_is_refused(perfect, truth, settings, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.validate_spectra(perfect, truth, **settings)
