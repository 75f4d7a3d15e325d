"""Exported workspaces pass pyhf's schema, state the search's likelihood, and give our answers at large counts."""

import json
import math

import numpy as np
import pyhf
import pytest
from scipy import stats

import bayes_unfold as bu

# pyhf uses a part of jsonschema that is on its way out.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pyhf")


def response(counts, classes=("photon", "proton"), **options):
    outcomes = classes if len(counts) == len(classes) else [f"bin {i}" for i in range(len(counts))]
    return bu.Response.from_counts(counts, "predicted", classes, outcomes, sampled="true", **options)


CUT = response([[10_000, 1200], [10_000, 300_000]])
OTHER_CUT = response([[8000, 2000], [2000, 200_000]])
BINS = response([[500, 200_000], [3000, 69_000], [3000, 1500], [3500, 900]])
THREE = response([[6000, 1800, 300], [3000, 200_000, 60_000], [1000, 50_000, 190_000]], ("photon", "proton", "iron"))
WEIGHTED = response([[10_000, 1800], [10_000, 300_000]], variances=[[20_000, 3600], [15_000, 400_000]])
EXACT = bu.Response.from_probabilities([[0.5, 0.004], [0.5, 0.996]], "predicted", math.inf, ["photon", "proton"])

SEARCHES = {
    "one cut": (CUT, [430, 100_000], {}),
    "a deficit": (CUT, [380, 100_000], {}),
    "systematics": (CUT, [430, 100_000], {"background_uncertainty": 0.03, "efficiency_uncertainty": 0.05}),
    "weights": (WEIGHTED, [640, 100_000], {}),
    "exact rates": (EXACT, [430, 100_000], {}),
    "a billion events": (response([[10_000, 1200], [10_000, 3e9]]), [430, 1e9], {}),
    "score bins": (BINS, BINS.fold([80, 100_000]).round(), {}),
    "two backgrounds": (THREE, THREE.fold([60, 60_000, 40_000]).round(), {}),
}
COMBINATIONS = {
    "two detectors": [
        bu.Channel(CUT, [425, 100_000], 300, background_uncertainty={"hadrons": 0.03}),
        bu.Channel(OTHER_CUT, [520, 50_000], 200, background_uncertainty={"hadrons": 0.03}, exposure_uncertainty=0.1),
    ],
    "one test set": [
        bu.Channel(CUT, [1250, 300_000], 3e20),
        bu.Channel(CUT.reordered(outcomes=["proton", "photon"]), [300_000, 1260], 3e20),
    ],
}


def model_and_data(workspace):
    checked = pyhf.Workspace(workspace)  # against the schema
    model = checked.model()
    return model, checked.data(model)


def check_agreement(found, limit, expected, excess):
    """Asymptotic formulas treat a count as continuous. That is half an event of about 400, or 0.03 sigma.

    Skewness and the systematics' shapes add as much again. So answers must agree to 0.1 sigma, 5% of a limit.
    """
    model, data = model_and_data(bu.pyhf_workspace(found))
    observed_cls = pyhf.infer.hypotest(1.0, data, model)
    _, expected_cls = pyhf.infer.hypotest(expected.median / limit, data, model, return_expected=True)
    sigmas = stats.norm.isf(np.array([observed_cls, expected_cls]) / 2)
    assert sigmas == pytest.approx(stats.norm.isf(0.025), abs=0.1)
    assert stats.norm.isf(pyhf.infer.hypotest(0.0, data, model, test_stat="q0")) == pytest.approx(excess.z, abs=0.1)


@pytest.mark.parametrize("name", SEARCHES)
def test_pyhf_agrees_on_a_search(name):
    *data, errors = SEARCHES[name]
    limit = bu.upper_limit(*data, "photon", method="cls", **errors)
    expected = bu.expected_limit(*data, "photon", method="cls", seed=1, **errors)
    excess = bu.significance(*data, "photon", background_uncertainty=errors.get("background_uncertainty", 0))
    check_agreement(limit, limit.count, expected, excess)


@pytest.mark.parametrize("name", COMBINATIONS)
def test_pyhf_agrees_on_a_combination(name):
    limit = bu.combined_limit(COMBINATIONS[name], "photon", method="cls", seed=1)
    check_agreement(limit, limit.flux, limit.expected, limit.significance)


def test_channels_share_what_they_have_in_common():
    parameters = {
        name: model_and_data(bu.pyhf_workspace(bu.combined_limit(channels, "photon", method="cls")))[
            0
        ].config.parameters
        for name, channels in COMBINATIONS.items()
    }
    assert sum(name.startswith("test set") for name in parameters["one test set"]) == 2
    assert sum(name.startswith("test set") for name in parameters["two detectors"]) == 4
    assert sum("hadrons" in name for name in parameters["two detectors"]) == 1


def test_an_empty_test_cell_may_hold_background():
    """The likelihood ratio for no signal is then that of a 2 × 2 table."""
    limit = bu.upper_limit(response([[500, 0], [500, 2000]]), [15, 9985], "photon", method="cls")
    model, data = model_and_data(bu.pyhf_workspace(limit))
    deviance = stats.chi2_contingency([[15, 9985], [0, 2000]], correction=False, lambda_=0).statistic
    p_value = pyhf.infer.hypotest(0.0, data, model, test_stat="q0")
    assert stats.norm.isf(p_value) == pytest.approx(math.sqrt(deviance), abs=0.01)


def test_the_yields_follow_the_unit_and_the_systematic_moves_only_what_passes():
    limit = bu.upper_limit(EXACT, [400, 99_600], "photon", method="cls", background_uncertainty=0.1)
    model, _ = model_and_data(bu.pyhf_workspace(limit, unit=10))
    values = np.array(model.config.suggested_init())
    values[model.config.poi_index] = 3
    assert model.expected_actualdata(values) == pytest.approx([415, 99_615])
    values[model.config.par_slice("background: background_uncertainty")] = 1
    assert model.expected_actualdata(values) == pytest.approx([15 + 400 * math.exp(0.1 / 0.996), 99_615])


def test_large_bins_are_scaled_down_openly_or_come_with_a_warning():
    limit = bu.upper_limit(*SEARCHES["a billion events"][:2], "photon", method="cls")
    scaled = bu.pyhf_workspace(limit)
    assert scaled["observations"][0]["data"] == [430, 1e6]
    assert "scaled down" in scaled["measurements"][0]["name"]
    with pytest.warns(UserWarning, match="jax"):
        assert bu.pyhf_workspace(limit, scale_down=False)["observations"][0]["data"] == [430, 1e9]


def test_names_stay_text_and_stay_apart(tmp_path):
    odd = response([[900, 10], [100, 990]], ('γ/π⁰ "x"', "mu"))
    channels = [bu.Channel(odd, [12, 990], 1, name=name) for name in ("2", None, "a/b\n")]
    workspace = bu.pyhf_workspace(bu.combined_limit(channels, odd.classes[0], method="cls"), tmp_path / "search.json")
    assert json.loads((tmp_path / "search.json").read_text()) == workspace
    model, data = model_and_data(workspace)
    assert set(model.config.channels) >= {"data 2", "data 2 (2)", "data a/b\n", 'test set of γ/π⁰ "x"'}
    assert np.isfinite(model.logpdf(model.config.suggested_init(), data))


def test_data_without_events_and_an_exact_zero_have_a_likelihood():
    perfect = bu.Response.from_probabilities([[1, 0], [0, 1]], "predicted", math.inf, ["photon", "proton"])
    for limit in (bu.upper_limit(CUT, [0, 0], "photon", method="cls"), bu.upper_limit(perfect, [2, 9], "photon")):
        model, data = model_and_data(bu.pyhf_workspace(limit))
        assert np.isfinite(pyhf.infer.mle.fixed_poi_fit(0.0, data, model, return_fitted_val=True)[1])


def test_bad_arguments_are_refused(tmp_path):
    limit = bu.upper_limit(CUT, [430, 100_000], "photon", method="cls")
    with pytest.raises(bu.UnfoldError, match=r"search must be .* not Response"):
        bu.pyhf_workspace(CUT)
    with pytest.raises(bu.UnfoldError, match="unit must be"):
        bu.pyhf_workspace(limit, unit=0)
    with pytest.raises(bu.UnfoldError, match="cannot write"):
        bu.pyhf_workspace(limit, tmp_path / "absent" / "search.json")
