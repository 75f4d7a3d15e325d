"""Data sets from events, and thresholds in true energy."""

import math

import numpy as np
import pytest
from references import binomial_slack, exact
from scipy import integrate, stats

import bayes_unfold as bu
from studies import thresholds as study

NOTHING_SEEN = -math.log(0.05)
THROWN = bu.Thrown(events=30_000, index=1, low=18, high=21)
TRUE_ENERGY = 18 + 3 * (np.arange(30_000) + 0.5) / 30_000
EDGES = [18, 18.5, 19, 19.5, math.inf]
PERFECT = exact([[1, 0], [0, 1]], classes=["photon", "proton"])


def data_set(shift=-0.3, passes=True, kept=slice(None), observed=None, edges=EDGES):
    """Every photon is reconstructed `shift` away from its energy, and no proton passes."""
    showers = bu.SignalShowers.from_events(
        true_energy=TRUE_ENERGY[kept],
        energy=TRUE_ENERGY[kept] + shift,
        predicted=np.where(np.broadcast_to(passes, TRUE_ENERGY.shape), "photon", "proton")[kept],
        edges=edges,
        thrown=THROWN,
    )
    bins = len(edges) - 1
    return bu.DataSet(edges, [PERFECT] * bins, observed or [[0, 10_000]] * bins, 1, showers=showers)


def test_a_threshold_uses_the_bins_below_it_that_its_signal_reaches():
    result = bu.integral_limits(data_set(observed=[[5, 9000], [2, 9000], [0, 9000], [0, 9000]]), "photon")
    at_19 = result.integral[2]
    assert (at_19.candidates, at_19.exposure) == pytest.approx((2, 0.99), rel=1e-3)
    assert at_19.flux == pytest.approx(stats.gamma.ppf(0.95, 3) / 0.99, rel=5e-3)
    assert result.integral[0].exposure == pytest.approx(10**-0.3 - 1e-3, rel=1e-3)
    assert result.true_energy and "in true energy" in " ".join(result.notes())


def test_a_bin_ignores_candidates_where_its_signal_is_not_reconstructed():
    observed = [[0, 9000], [0, 9000], [30, 9000], [0, 9000]]
    row = bu.integral_limits(data_set(shift=-0.5, observed=observed), "photon").differential[2]
    assert (row.low, row.candidates, row.flux) == pytest.approx((19, 0, NOTHING_SEEN), rel=5e-3)


@pytest.mark.parametrize("index", [1.5, 2, 3])
def test_efficiency_and_acceptance_follow_the_spectrum(index):
    order = np.arange(30_000)
    passes, kept = order % 10 < 3 * (TRUE_ENERGY - 18) // 1 + 1, (TRUE_ENERGY > 20) | (order // 10 % 2 == 0)

    def candidates(x):
        spectrum = (index - 1) * math.log(10) * 10 ** ((1 - index) * (x - 19))
        return spectrum * (3 * (x - 18) // 1 + 1) / 10 * (1 if x > 20 else 0.5)

    wanted, _ = integrate.quad(candidates, 19, 21, points=19 + np.arange(1, 6) / 3)
    row = bu.integral_limits(data_set(0, passes, kept), "photon", thresholds=19, spectral_index=index).integral[0]
    assert row.flux == pytest.approx(NOTHING_SEEN / wanted, rel=0.015)


def test_few_simulated_showers_widen_the_limit_by_their_poisson_error():
    thrown = bu.Thrown(events=100, index=2, low=19, high=19.1)
    events = {"true_energy": [19.01] * 9, "energy": [19.01] * 9, "predicted": ["photon"] * 9}
    showers = bu.SignalShowers.from_events(**events, edges=[19, math.inf], thrown=thrown)
    row = bu.integral_limits(bu.DataSet([19, math.inf], [PERFECT], [[0, 1000]], 1, showers=showers), "photon").integral[
        0
    ]
    assert row.exposure == pytest.approx(0.09 * (1 - 10**-0.1))
    assert list(row.combined.channels[0].exposure_uncertainty.values()) == pytest.approx([1 / 3])
    assert row.flux * row.exposure > 1.2 * NOTHING_SEEN


def test_nothing_is_claimed_for_energies_that_were_not_thrown():
    result = bu.integral_limits(data_set(edges=[17.5, 18, 20.5, 21.5, math.inf]), "photon")
    assert [math.isnan(row.flux) for row in result.integral] == [True, False, False, True]
    assert [math.isnan(row.flux) for row in result.differential] == [True, False, True, True]
    assert result.integral[2].exposure == pytest.approx(1 - 10**-0.5, rel=1e-3)
    assert "not thrown" in result.warnings[0]


def test_a_model_counts_its_flux_at_true_energy():
    model = bu.integral_limits(data_set(), "photon").for_model([17, 25], [1e-16, 1e-32])
    assert model.signal_events == pytest.approx(10**-0.3 - 1e-3, rel=1e-3)


def test_showers_must_agree_with_their_data_set():
    showers = data_set().showers
    with pytest.raises(bu.UnfoldError, match="own edges"):
        bu.DataSet([18, 19], [PERFECT], [[0, 1]], 1, showers=showers)
    with pytest.raises(bu.UnfoldError, match="for all data sets, or for none"):
        bu.integral_limits([data_set(), bu.DataSet([18, 18.5], [PERFECT], [[0, 1]], 1)], "photon")
    with pytest.raises(bu.UnfoldError, match=r"only .* were thrown"):
        bu.SignalShowers.from_events(
            true_energy=TRUE_ENERGY,
            energy=TRUE_ENERGY,
            predicted=["photon"] * len(TRUE_ENERGY),
            edges=EDGES,
            thrown=bu.Thrown(300, 1, 18, 21),
        )


EVENTS = {
    "signal": "photon",
    "edges": [18, 19, 20],
    "exposure": 1,
    "true": ["photon", "photon", "p", "Fe", "photon", "p", "p"],
    "scores": np.array([0.7, 0.2, 0.1, 0.8, 0.9, 0.6, 0.1], np.float32),
    "energy": [18.1, 18.2, 18.3, 18.4, 19, 19.6, 20.5],
    "weights": [1, 1, 3, 1, 1, 1, 1],
    "data_scores": [0.9, 0.7, 0.6, 0.6, 0.95],
    "data_energy": [17.9, 18, 18.5, 19.5, 20],
}


def test_events_are_tallied_under_a_cut_for_each_bin_or_threshold():
    by_bin = bu.DataSet.from_events(**EVENTS, cut=[0.7, 0.5])
    assert by_bin.observed == [[1, 1], [1, 0], [1, 0]]
    assert by_bin.responses[0].matrix.tolist() == [[0.5, 0.25], [0.5, 0.75]]
    assert by_bin.responses[2] is None
    by_threshold = bu.DataSet.from_events(**EVENTS, cut={18: 0.5, 19: 0.92})
    assert by_threshold.observed == {18: [[2, 0], [1, 0], [1, 0]], 19: [[0, 2], [0, 1], [1, 0]]}
    assert bu.DataSet.from_events(**EVENTS | {"data_scores": [], "data_energy": []}, cut=0.5).observed == [[0, 0]] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signal": "gamma"}, "signal"),
        ({"cut": [1, 2, 3]}, "one for each of the 2 bins"),
        ({"data_scores": [0.1]}, "data_scores must have one number for each"),
        ({"data_scores": [math.nan] * 5}, "missing"),
        ({"data_energy": [1.0] * 5}, "Check the unit"),
        ({"thrown": THROWN}, "together"),
    ],
)
def test_bad_events_are_refused(change, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.DataSet.from_events(**EVENTS | {"cut": 0.5} | change)


@pytest.mark.parametrize("true_energies", [True, False])
def test_photons_at_half_their_energy_are_covered_only_with_true_energies(true_energies):
    """With so many photons, one toy shows a wrong exposure. Those from below the threshold add up to a quarter."""
    case = study.Case("", photons=3000, protons=3000, photon_energy=0.5, true_energies=true_energies)
    row = bu.integral_limits(study.draw_data_set(np.random.default_rng(1), case), True, thresholds=18.6).integral[0]
    ratio = row.flux / (study.above(18.6, 3000, 2) / study.EXPOSURE)
    assert 1 < ratio < 1.6 if true_energies else ratio < 0.7


def test_limits_cover_where_the_top_bins_hold_few_events():
    case, toys = study.Case("", photons=60, photon_energy=0.5, true_energies=True, simulated=0.1), 40
    flux, fraction = study.coverage(case, toys, np.random.default_rng(1), thresholds=[19.2, 19.8])
    assert min(*flux, *fraction) > 0.95 - binomial_slack(0.95, toys)


@pytest.mark.parametrize("cut", [study.ONE_CUT, study.CUT_BY_THRESHOLD], ids=["one cut", "a cut per threshold"])
def test_background_alone_is_seldom_significant(cut):
    toys = 10
    _, false = study.false_discoveries(study.Case("", 0, cut=cut, simulated=0.1), toys, np.random.default_rng(1))
    assert false < 0.05 + binomial_slack(0.05, toys)
