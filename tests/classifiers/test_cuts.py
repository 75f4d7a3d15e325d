"""Choosing a cut."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from references import SIGMAS
from sklearn import metrics as sk

import bayes_unfold as bu


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(2)
    true = rng.integers(2, size=40_000)
    return {"true": true, "scores": rng.normal(3.5 * true).round(2), "signal": 1}


@pytest.mark.parametrize("weighted", [False, True])
def test_the_scan_is_the_roc_curve(events, weighted):
    weights = np.random.default_rng(3).random(40_000) if weighted else None
    choice = bu.choose_cut(**events, events=1000, holdout=0, weights=weights)
    theirs = sk.roc_curve(events["true"], events["scores"], sample_weight=weights, drop_intermediate=False)
    ours = choice.scan.false_positive_rate, choice.scan.efficiency, choice.scan.thresholds
    np.testing.assert_allclose(ours, np.array(theirs)[:, 1:], atol=1e-12)
    assert "same events" in choice.warnings[0]


def test_the_default_stops_short_of_the_last_background_event(events):
    default, eq7 = (bu.choose_cut(**events, events=10**6, objective=o, holdout=0) for o in ("limit", "eq7"))
    assert eq7.false_positive_rate == 0
    assert default.response.counts[1, 0] >= 5


def test_rates_come_from_events_that_had_no_say(events):
    choice = bu.choose_cut(**events, events=10**5)
    assert choice.response.counts.sum() == pytest.approx(20_000, abs=SIGMAS * 100)
    chosen = np.flatnonzero(choice.scan.thresholds == choice.threshold)[0]
    assert choice.scan.efficiency[chosen] != choice.efficiency
    assert choice.response.count([choice.threshold, choice.threshold - 1e-9]).tolist() == [1, 1]


def test_the_cost_cut_minimises_the_cost(events):
    costs = {"fn": 1, "fp": 20}
    choice = bu.choose_cut(**events, events=1000, objective="cost", outcome_weights=costs, kind="costs", holdout=0)

    def cost(cut):
        passed = events["scores"] >= cut
        return (~passed & (events["true"] == 1)).sum() + 20 * (passed & (events["true"] == 0)).sum()

    assert cost(choice.threshold) == min(map(cost, np.unique(events["scores"])))


def test_the_discovery_cut_loosens_for_a_strong_signal(events):
    weak, strong = (bu.choose_cut(**events, events=10**5, objective="discovery", signal_events=s) for s in (20, 20_000))
    assert strong.threshold < weak.threshold


def test_reversed_scores_are_refused(events):
    with pytest.raises(bu.UnfoldError, match="negate"):
        bu.choose_cut(**events | {"signal": 0}, events=1000)


@pytest.mark.parametrize("signal", [22, "22", 22.0, "22.0"])
@pytest.mark.parametrize("spellings", [[22], ["22"], [22, "22"], [22.0, "22", "22.0"]])
def test_spellings_of_the_signal_are_one_class(events, spellings, signal):
    true = np.resize(np.array(spellings, dtype=object), len(events["true"]))
    true[events["true"] == 0] = 2212
    plain = bu.choose_cut(**events, events=1000)
    spelled = bu.choose_cut(true=true, scores=events["scores"], signal=signal, events=1000)
    assert (spelled.threshold, spelled.warnings) == (plain.threshold, plain.warnings)
    np.testing.assert_array_equal(spelled.response.counts, plain.response.counts)


def test_a_signal_in_mixed_case_is_one_class_and_that_is_said(events):
    true = np.where(events["true"], np.resize(["photon", "Photon"], len(events["true"])), "proton")
    choice = bu.choose_cut(true=true, scores=events["scores"], signal="Photon", events=1000)
    np.testing.assert_array_equal(choice.response.counts, bu.choose_cut(**events, events=1000).response.counts)
    assert "all taken as the signal" in choice.warnings[0]


def test_a_number_between_the_labels_is_no_class(events):
    with pytest.raises(bu.UnfoldError, match="signal: 1 is unknown"):
        bu.choose_cut(**events | {"true": 2 * events["true"]}, events=1000)


@pytest.mark.parametrize("container", [np.asarray, pd.Series, pl.Series, np.ndarray.tolist])
@pytest.mark.parametrize("on_the_cut", [0.7, 0.3])  # float32 rounds the first down and the second up
def test_float32_scores_on_the_threshold_pass(on_the_cut, container):
    true = np.repeat([0, 1, 0, 1], [900, 100, 20, 400])
    scores = container(np.repeat([0.1, on_the_cut], [1000, 420]).astype(np.float32))
    choice = bu.choose_cut(true=true, scores=scores, signal=1, events=1000, holdout=0)
    assert choice.response.counts.tolist() == [[900, 100], [20, 400]]
    assert choice.response.count(scores).tolist() == [1000, 420]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_median_cut_is_the_signals_median_score(weighted):
    rng = np.random.default_rng(4)
    true = np.repeat([0, 1], [3000, 1001])
    scores, weights = rng.normal(2 * true), rng.random(4001) if weighted else np.ones(4001)
    choice = bu.choose_cut(
        true=true, scores=scores, weights=weights, signal=1, events=100, objective="median", holdout=0
    )
    assert choice.threshold == np.quantile(scores[3000:], 0.5, weights=weights[3000:], method="inverted_cdf")
