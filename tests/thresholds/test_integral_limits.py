"""Limits by energy against hand calculations. With a perfect classifier, every limit is a Poisson limit."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import counts, exact
from scipy import integrate, stats

import bayes_unfold as bu

NAMES = {"classes": ["photon", "proton"]}
PERFECT = exact([[1, 0], [0, 1]], **NAMES)
HALF = exact([[0.5, 0], [0.5, 1]], **NAMES)
LEAKY = counts([[800, 100], [200, 99_900]], **NAMES)
OPEN, CLOSED = [18, 19, math.inf], [18, 19, 20]
QUIET = [[0, 9000], [0, 1000]]


def poisson_limit(candidates):
    return stats.gamma.ppf(0.95, candidates + 1)


def near(value):
    return pytest.approx(value, rel=3e-3)


def search(edges=OPEN, responses=(PERFECT, PERFECT), observed=QUIET, exposure=1, data=None, **options):
    return bu.integral_limits(bu.DataSet(edges, responses, observed, exposure, **data or {}), "photon", **options)


def fluxes(rows):
    return [row.flux for row in rows]


def test_each_bin_counts_by_its_share_of_the_spectrum_its_exposure_and_its_efficiency():
    result = search(OPEN, [HALF, PERFECT], [[2, 9000], [1, 1000]], [10, 40], {"selection": [0.8, 1]})
    assert fluxes(result.integral) == near([poisson_limit(3) / (0.9 * 8 * 0.5 + 0.1 * 40), poisson_limit(1) / 40])
    assert fluxes(result.differential) == near([poisson_limit(2) / 4, poisson_limit(1) / 40])
    assert [(row.candidates, row.events) for row in result.integral] == [(3, 10_003), (1, 1001)]
    assert not result.true_energy and "in reconstructed energy" in " ".join(result.notes())


@pytest.mark.parametrize("index", [1.3, 2, 3.5])
def test_the_differential_limit_is_that_of_the_power_law_which_fills_the_bin(index):
    closed, open_ended = search(spectral_index=index).differential
    total, _ = integrate.quad(lambda x: closed.differential * (x / 10**0.5) ** -index * 1e18, 1, 10)
    assert (closed.energy, total) == near((18.5, poisson_limit(0)))
    assert math.isnan(open_ended.differential) and open_ended.expected_differential is None


def test_plain_energies_give_what_their_logarithms_give():
    plain, logs = search([1e18, 1e19, math.inf], data={"log10": False}), search()
    assert fluxes(plain.integral) == near(fluxes(logs.integral))
    assert plain.differential[0].differential / logs.differential[0].differential == near(1)
    assert plain.differential[0].energy == near(10**18.5)


def test_a_clean_bin_is_not_drowned_by_a_noisy_one():
    noisy = exact([[1, 0.1], [0, 0.9]], **NAMES)
    result = search([18, 18.3, math.inf], [noisy, PERFECT], [[10_000, 90_000], [0, 100]])
    assert result.integral[0].flux == pytest.approx(poisson_limit(0) / 10**-0.3, rel=0.02)


def test_data_sets_add_their_exposures_where_they_have_bins():
    low = bu.DataSet([17, 18, 19], [PERFECT] * 2, [[1, 500], [0, 10]], 2, name="infill")
    high = bu.DataSet(OPEN, [PERFECT] * 2, [[0, 900], [0, 20]], 100)
    result = bu.integral_limits([low, high], "photon")
    limits = [poisson_limit(1) / (2 * 0.99 + 10), poisson_limit(0) / (2 * 0.9 + 100), poisson_limit(0) / 100]
    assert fluxes(result.integral) == near(limits)
    assert result.integral[0].all_particle_flux == near(501 / 2 + 910 / 102 + 20 / 100)


def test_a_data_sets_uncertainty_moves_all_its_bins_together():
    def limit(*data_sets, **shared):
        return bu.integral_limits(list(data_sets), "photon", **shared).integral[0].flux

    def part(exposure, **own):
        return bu.DataSet([18, 18.3, math.inf], [PERFECT] * 2, QUIET, exposure, **own)

    whole = bu.combined_limit([bu.Channel(PERFECT, [0, 10_000], 2)], "photon", exposure_uncertainty=0.3).flux
    named = {"exposure_uncertainty": {"aperture": 0.3}}
    assert limit(part(2, exposure_uncertainty=0.3)) == near(whole)
    assert limit(part(2, selection_uncertainty=0.3)) == near(whole)
    assert limit(part(1, **named), part(1, **named)) == near(whole)
    assert limit(part(1), part(1), exposure_uncertainty=0.3) == near(whole)
    independent = limit(part(1, exposure_uncertainty=0.3), part(1, exposure_uncertainty=0.3))
    assert 1.03 * poisson_limit(0) / 2 < independent < whole / 1.03


def test_a_thresholds_cut_serves_every_bin_above_it():
    responses = {19: [None, PERFECT], 18: [HALF, HALF]}
    result = search(OPEN, responses, {18: [[0, 9000], [1, 999]], 19: [{}, [4, 996]]})
    assert fluxes(result.integral) == near([poisson_limit(1) / 0.5, poisson_limit(4)])
    assert fluxes(result.differential) == near([poisson_limit(0) / 0.5, poisson_limit(4)])
    model = result.for_model([18, 30], [1e-18, 1e-42])
    assert model.factor == near(poisson_limit(4) / (0.9 * 0.5 + 0.1))


@pytest.mark.parametrize("above", [[], [None], [PERFECT]], ids=["no entry", "no response", "a response"])
def test_candidates_above_the_last_edge_count_but_add_no_exposure(above):
    result = search(CLOSED, [PERFECT, PERFECT, *above], [*QUIET, [20, 3]])
    assert fluxes(result.integral) == near([poisson_limit(20) / 0.99, poisson_limit(20) / 0.9])
    assert fluxes(result.differential) == near([poisson_limit(0)] * 2)
    assert result.integral[0].fraction == near(result.integral[0].flux / 10_000)
    assert result.significance.p_value > 0.5 and "above the last edge" in result.warnings[0]


def test_background_above_the_last_edge_is_subtracted_only_if_it_is_known():
    leaky = exact([[1, 0.1], [0, 0.9]], **NAMES)
    unknown, known = (search(CLOSED, [PERFECT, PERFECT, one], [*QUIET, [100, 900]]) for one in (None, leaky))
    assert unknown.integral[1].flux == near(poisson_limit(100) / 0.9)
    assert known.integral[1].flux == near(bu.upper_limit(leaky, [100, 900], "photon").count / 0.9)


def test_a_bin_without_a_response_counts_and_has_no_limit_of_its_own():
    result = search(OPEN, [PERFECT, None], [[0, 9000], {"photon": 20}])
    assert result.integral[0].flux == near(poisson_limit(20) / 0.9)
    assert math.isnan(result.integral[1].flux) and result.integral[1].expected is None
    assert math.isnan(result.global_p_value(result.integral[1]))
    assert "no limit above 19" in result.warnings[0]
    assert json.loads(json.dumps(result.to_dict()))["integral"][1]["flux"] is None
    assert "none" in str(result)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 30), st.integers(0, 5), st.integers(1, 50), st.sampled_from([None, LEAKY]))
def test_events_above_the_last_edge_never_tighten_a_limit(within, candidates, others, response):
    def limits(above):
        result = search(CLOSED, [LEAKY, LEAKY, response], [[within, 9000], [0, 30], above])
        return np.array([(row.flux, row.fraction) for row in result.integral])

    assert (limits([candidates, others]) >= limits([0, 0])).all()


@pytest.mark.parametrize("events", [1, 2, 3, 5, 10, 100, 10_000])
def test_the_fraction_is_no_tighter_than_the_exact_limit_on_a_ratio_of_poisson_means(events):
    fraction = search(observed=[[0, 0], [0, events]], exposure=7).integral[1].fraction
    exact_limit = min(0.05 ** (-1 / events) - 1, 1)
    assert exact_limit * 0.997 <= fraction <= min(exact_limit * (1.003 + 3 / events), 1)


def test_the_fraction_without_events_needs_the_all_particle_flux():
    empty = {"observed": [[0, 10], [0, 0]], "exposure": 100}
    assert math.isnan(search(**empty).integral[1].fraction)
    plain = search(**empty, all_particle_flux={19: 0.5, 18: 20}).integral[1]
    assert plain.fraction == plain.expected_fraction.median == near(poisson_limit(0) / 100 / 0.5)
    assert search(**empty, all_particle_flux=[20, 0.5], all_particle_uncertainty=0.3).integral[1].fraction > 0.066


def test_the_exposure_cancels_in_a_fraction_from_the_data_but_the_selection_does_not():
    def fraction(exposure=1, **data):
        return search(exposure=exposure, data=data).integral[0].fraction

    assert fraction(50, exposure_uncertainty=0.4) == near(fraction()) == near(poisson_limit(0) / 10_000)
    assert fraction(selection=0.2, all_particle_selection=0.6) == near(3 * fraction())


def test_the_exposure_does_not_cancel_between_data_sets():
    def fraction(error):
        low = bu.DataSet([17, 18], [PERFECT], [[0, 10_000]], 1, exposure_uncertainty=error)
        return bu.integral_limits([low, bu.DataSet(OPEN, [PERFECT] * 2, QUIET, 1000)], "photon").integral[0].fraction

    assert fraction(0.3) > 1.1 * fraction(0)


def test_a_bin_whose_response_tells_nothing_apart_counts_every_event():
    result = search(OPEN, [PERFECT, counts([[0, 0], [2, 50]], **NAMES)], [[0, 9000], [0, 2]])
    assert result.integral[0].flux == near(poisson_limit(2) / 0.9)
    assert any("exposure is lost: data set 1, 19 to inf" in text for text in result.warnings)


@pytest.mark.parametrize("method", ["feldman-cousins", "cls", "profile", "conservative"])
def test_every_method_gives_the_limit_of_the_channels_made_by_hand(method):
    observed = [[12, 9000], [2, 1000]]
    by_hand = [bu.Channel(LEAKY, seen, exposure) for seen, exposure in zip(observed, [4.5, 0.5], strict=True)]
    row = search(OPEN, [LEAKY] * 2, observed, 5, method=method, level=0.9).integral[0]
    assert row.flux == near(bu.combined_limit(by_hand, "photon", 0.9, method).flux)


def test_expected_limits_are_those_at_the_quantiles_of_the_background():
    known = exact([[1, 1e-5], [0, 1 - 1e-5]], **NAMES)
    row = search([18, math.inf], [known], [[30, 999_970]], 4).integral[0]

    def limit_at(candidates):
        return bu.upper_limit(known, [candidates, 10**6 - candidates], "photon").count / 4

    assert row.background == near(10)
    for found, quantile in zip([*row.expected.band_68, row.expected.median], [7, 13, 10], strict=True):
        assert limit_at(quantile - 1) < found < limit_at(quantile + 1)


def test_the_global_p_value_allows_for_every_search_but_not_for_one_twice():
    result = search(OPEN, [LEAKY, LEAKY], [[9, 9000], [7, 1000]])
    best = result.integral[1]
    assert result.significance.trials == 3
    assert result.significance.local_p_value == best.significance.p_value
    assert 1.5 < result.global_p_value(best) / best.significance.p_value <= 3


def test_other_indices_give_what_a_new_search_gives():
    options = {"edges": CLOSED, "responses": [LEAKY, HALF], "observed": [[12, 9000], [0, 100]]}
    scan = search(**options).by_index([1.5, 3])
    assert scan.flux == near(np.array([fluxes(search(**options, spectral_index=i).integral) for i in (1.5, 3)]))
    assert "E^−1.5" in str(scan)


def test_a_models_table_is_a_power_law_between_its_rows():
    energies, flux = np.array([17, 18.4, 19.5, 21]), np.array([1e-18, 3e-19, 1e-21, 1e-28])
    model = search(exposure=[3, 20]).for_model(energies[::-1], flux[::-1], name="GZK")

    def between(low, high):
        def density(x):
            return 10 ** (x + np.interp(x, energies, np.log10(flux))) * math.log(10)

        return integrate.quad(density, low, high, points=energies[1:3])[0]

    events = 3 * between(18, 19) + 20 * between(19, 21)
    assert (model.signal_events, model.factor) == near((events, poisson_limit(0) / events))
    assert model.expected.median == near(model.factor)
    assert model.excluded and "is excluded" in str(model) and json.dumps(model.to_dict())
    assert model.integral_flux([10, 18.7, 22]) == near([between(17, 21), between(18.7, 21), 0])


def test_a_model_has_no_flux_beside_a_zero():
    model = search().for_model([18, 18.5, 19, 20], [1e-18, 1e-19, 0, 0])
    assert model.signal_events == near(1 - 10**-0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": [18, math.inf, 20]}, "finite"),
        ({"edges": [19, 18, math.inf]}, "increasing"),
        ({"edges": [18, 19, math.nan]}, "finite"),
        ({"edges": [1e18, 1e19, 1e20]}, "no logarithm"),
        ({"responses": PERFECT}, "an entry for each of the 2 bins"),
        ({"responses": [None, None]}, "no bin has a response"),
        ({"responses": [PERFECT, [[1, 0], [0, 1]]]}, "must be a Response"),
        ({"responses": {18: [PERFECT] * 2}}, "same thresholds"),
        ({"responses": {18.5: [PERFECT] * 2}, "observed": {18.5: QUIET}}, "no bin's lower edge"),
        ({"observed": [*QUIET, [1, 1]]}, "an entry for each of the 2 bins"),
        ({"observed": [[0, 1], [0.5, 1]]}, "bin 19 to inf: .*whole"),
        ({"exposure": [1, 2, 3]}, "one for each of the 2 bins"),
        ({"exposure": -1}, "negative"),
        ({"exposure": 0}, "exposure is 0 in every bin"),
        ({"data": {"selection": 1.5}}, "selection"),
        ({"data": {"exposure_uncertainty": {"a": 10}}}, "exposure_uncertainty"),
        ({"thresholds": [18.2]}, "the nearest is 18"),
        ({"thresholds": [18, 18]}, "distinct"),
        ({"spectral_index": 1}, "above 1"),
        ({"all_particle_flux": [1]}, "1 values for 2 thresholds"),
        ({"all_particle_flux": [1, 2]}, "cannot rise"),
        ({"all_particle_flux": {18: 1}}, "no value for the threshold 19"),
        ({"all_particle_uncertainty": 10}, "at most 1"),
        ({"method": "bays"}, "did you mean"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(bu.UnfoldError, match=message):
        search(**change)


def test_data_sets_and_models_that_do_not_fit_are_refused():
    one = bu.DataSet(OPEN, [PERFECT] * 2, QUIET, 1)
    for data_sets, message in [
        ([one, one], "given twice"),
        ([], "empty"),
        ([one, bu.DataSet([18.5, 19], [PERFECT], QUIET[:1], 1)], "edge at 18.5, within the bin from 18 to 19"),
    ]:
        with pytest.raises(bu.UnfoldError, match=message):
            bu.integral_limits(data_sets, "photon")
    for table, message in [
        (([1, 2], [1, 1]), "no signal"),
        (([18, 18], [1, 1]), "distinct"),
        (([18, 19], [1, 0]), "no flux"),
    ]:
        with pytest.raises(bu.UnfoldError, match=message):
            search().for_model(*table)
