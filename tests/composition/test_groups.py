"""Groups that share one response."""

import numpy as np
import pandas as pd
import polars as pl
import pymc as pm
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from references import SIGMAS, assert_quantiles, binomial_slack, counts, exact
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.composition.groups import sharing
from bayes_unfold.composition.groups.observed import group_counts
from studies import groups as study

RESPONSE = counts([[800, 100], [200, 900]], classes=["p", "Fe"])
NUMBERED = counts([[800, 100], [200, 900]])
TALL = counts([[700, 100], [200, 300], [100, 600]], classes=["p", "Fe"], outcomes=["low", "middle", "high"])
MONTHS = {"May": [3100, 6900], "June": [3800, 6200], "July": [900, 1100]}


@pytest.fixture(scope="module")
def months():
    return bu.unfold_groups(RESPONSE, MONTHS | {"August": {}}, seed=1)


def test_the_closed_form_is_that_of_invert_and_of_a_hand_calculation(months):
    for g, observed in enumerate(MONTHS.values()):
        alone = bu.invert(RESPONSE, observed)
        np.testing.assert_allclose(months.inverse.values[g], alone.fractions)
        np.testing.assert_allclose(months.inverse.errors[g], alone.errors)
    difference = months.difference("June", "May")
    from_data = np.sqrt(0.31 * 0.69 + 0.38 * 0.62) / 100 / 0.7
    from_test_set = 0.1 * np.sqrt((0.8 * 0.2 + 0.1 * 0.9) / 1000) / 0.7
    np.testing.assert_allclose([part[0] for part in difference.inverse[2:]], [from_data, from_test_set])
    assert difference.sd[0] == pytest.approx(np.hypot(from_data, from_test_set), rel=SIGMAS / np.sqrt(2 * 1000))


def test_means_and_trends_are_those_of_the_groups(months):
    fractions, days = np.array([0.3, 0.4, 0.5]), [0, 31, 61, 92]
    assert months.pooled().inverse.values[0] == pytest.approx(0.4)
    assert months.pooled("events").inverse.values[0] == pytest.approx(np.average(fractions, weights=[5, 5, 1]))
    assert months.pooled({"May": 3, "July": 1}).inverse.values[0] == pytest.approx(0.35)
    assert months.trend(days).inverse.values[0] == pytest.approx(np.polyfit(days[:3], fractions, 1)[0])
    np.testing.assert_allclose(months.pooled().draws, months.draws[:, :, :3].mean(2))


def test_one_group_has_the_ordinary_posterior():
    found = bu.unfold_groups(TALL, {"only": [31, 30, 39]}, seed=1)
    alone = bu.unfold(TALL, [31, 30, 39], seed=1)
    np.testing.assert_allclose(found.draws[:, 0, 0], alone.draws[:, 0], atol=1e-6)


def test_a_perfect_classifier_gives_beta_distributions_and_clopper_and_pearsons_limit():
    found = bu.unfold_groups(exact(np.eye(2)), {"few": [3, 37], "none": [0, 200], "many": [50_000, 50_000]}, seed=1)
    probabilities = [0.05, 0.5, 0.95]
    assert_quantiles(found.draws[:, :, 0, 0], stats.beta.ppf(probabilities, 3, 37), probabilities)
    low, high = found.interval()
    assert low[1, 0] == 0
    assert found.sd[1, 0] == pytest.approx(1 / 200)
    assert stats.beta.sf(high[1, 0], 1, 200) == pytest.approx(
        0.025, abs=binomial_slack(0.025, found.draws[..., 0, 0].size)
    )


def test_a_deficit_gives_no_tighter_limit_than_the_expected_count():
    found = bu.unfold_groups(RESPONSE, {"deficit": [2, 98], "expected": [10, 90], "other": [3000, 7000]}, seed=1)
    assert found.mean[0, 0] < 0
    assert 0.05 < found.interval().high[0, 0] < found.interval().high[1, 0]


@pytest.mark.parametrize("name", ["weekly tests, 20%", "1%, small groups, large test set", "weighted, positives ×3"])
def test_intervals_cover(name):
    toys = 12
    scores = study.measure_groups(study.CASES[name], 25, toys, seed=1)
    assert min(score.coverage for score in scores.values()) > 0.95 - binomial_slack(0.95, toys)


def test_neither_priors_nor_the_boundary_bias_a_mean_over_many_small_groups():
    q = np.array([[0.85, 0.05], [0.15, 0.95]])
    observed = np.random.default_rng(1).multinomial(20, q @ [0.01, 0.99], size=400)
    pooled = bu.unfold_groups(exact(q), observed, seed=1).pooled()
    error = np.sqrt(0.058 * 0.942 / observed.sum()) / 0.8
    assert pooled.mean[0] == pytest.approx(0.01, abs=SIGMAS * error)
    assert pooled.sd[0] == pytest.approx(error, rel=0.2)


def test_many_groups_do_not_pull_the_response():
    found = bu.unfold_groups(counts([[104, 20], [18, 381]]), np.tile([420, 1580], (50, 1)), seed=1)
    assert found.response_draws[..., 0, 0].mean() == pytest.approx(104 / 122, abs=0.01)  # its error is 0.03


def test_noise_in_a_tall_response_does_not_shrink_differences():
    rng, q, tests, repeats = np.random.default_rng(1), study.score_bins(20, 1.5), 300, 4000
    shrinkage = []
    for cells in rng.multinomial(tests, q.T, size=(repeats, 2)).mT:
        drawn = rng.standard_gamma(cells)
        unfolding = sharing.unfoldings(drawn / drawn.sum(0), cells / tests, 1 / q.sum(1))
        shrinkage.append(unfolding[0] @ (q[:, 0] - q[:, 1]))
    # Plain least squares gives 0.86. What is left here is of second order.
    assert np.mean(shrinkage) == pytest.approx(1, abs=0.02)


@settings(max_examples=10)
@given(st.lists(st.lists(st.integers(0, 30), min_size=3, max_size=3), min_size=1, max_size=4).filter(np.any))
def test_any_counts_give_sound_draws_and_intervals(observed):
    found = bu.unfold_groups(TALL, observed, seed=1)
    np.testing.assert_allclose(found.draws[:, :, ~found.empty].sum(-1), 1)
    for low, high in (found.interval(), found.pooled().interval()):
        assert ((low >= 0) & (low < high) & (high <= 1)).all()


def test_an_empty_group_is_kept_and_named(months):
    assert np.isnan(months.draws[:, :, 3]).all()
    assert [end[3].tolist() for end in months.interval()] == [[0, 0], [1, 1]]
    assert "no composition, in 'August'" in str(months)
    assert "leaves out 'August'" in str(months.pooled())
    assert months.to_dict()["mean"][3] == [None, None]


def test_exports_are_labelled(months):
    assert months.summary().loc[("July", "p"), "inverse"] == pytest.approx(0.5)
    drawn = months.to_arviz()["posterior"]["fractions"].sel({"group": "June", "class": "Fe"})
    np.testing.assert_array_equal(drawn, months.draws[:, :, 1, 1])
    points = bu.plots.plot_groups(months).lines[0]
    np.testing.assert_allclose(points.get_ydata(), months.mean[:3, 0])


def test_a_long_table_stays_short():
    text = str(bu.unfold_groups(RESPONSE, np.tile([31, 69], (100, 1)), seed=1))
    assert "(90 more)" in text
    assert len(text.splitlines()) < 35


def test_a_group_that_the_response_cannot_describe_is_named():
    sound = {g: [400, 250, 350] for g in range(20)}
    assert bu.unfold_groups(TALL, sound, seed=1).trustworthy
    (warning,) = bu.unfold_groups(TALL, sound | {"odd": [300, 450, 250]}, seed=1).warnings
    assert "data of 'odd'." in warning


def test_a_faint_response_is_flagged():
    assert "barely separates" in str(
        bu.unfold_groups(counts([[12, 8], [8, 12]]), [[50, 50], [48, 52]], seed=1).warnings
    )


WIDE = pd.DataFrame({"Fe": [2, 4], "p": [1, 3]}, index=["May", "June"])
LONG = pd.DataFrame({"month": ["May"] * 2 + ["June"] * 2, "predicted": ["p", "Fe"] * 2, "count": [1, 2, 3, 4]})
EVENTS = LONG.loc[LONG.index.repeat(LONG["count"]), ["month", "predicted"]]


@pytest.mark.parametrize(
    "table",
    [
        WIDE,
        WIDE.T,
        WIDE.reset_index(names="month"),
        WIDE.assign(Total=[3, 7]),
        WIDE.rename(columns=lambda name: f"predicted {name}"),
        xr.DataArray(WIDE, dims=["month", "outcome"]),
        pl.DataFrame({"predicted": ["p", "Fe"], "May": [1, 2], "June": [3, 4]}),
        pd.crosstab(EVENTS.month.values, EVENTS.predicted.values, margins=True).loc[["May", "June", "All"]],
        LONG,
        pl.from_pandas(LONG),
        EVENTS,
        EVENTS.groupby(["month", "predicted"], sort=False).size(),
    ],
)
def test_every_layout_gives_the_same_counts(table):
    assert {name: row.tolist() for name, row in group_counts(RESPONSE, table).items()} == {
        "May": [1, 2],
        "June": [3, 4],
    }


def test_numbered_groups_and_outcomes_are_told_apart():
    rows = np.array([[1, 2], [3, 4], [5, 6]])
    by_week = pd.DataFrame({"week": [0, 1, 2], 0: rows[:, 0], 1: rows[:, 1]})
    for table in (rows, pd.DataFrame(rows), by_week, by_week.set_index("week").T.rename_axis("predicted")):
        np.testing.assert_array_equal(group_counts(NUMBERED, table).sums, rows)
    with pytest.raises(bu.UnfoldError, match="both named after outcomes"):
        group_counts(NUMBERED, by_week[:2])


def test_groups_may_be_named_as_counts_and_weights_are():
    assert group_counts(RESPONSE, pd.DataFrame({"predicted": ["p", "Fe"], "N": [1, 2], "W": [3, 4]})).groups == (
        "N",
        "W",
    )


def test_weighted_and_scored_events_are_summed_by_group():
    response = bu.Response.from_scores(true=[0, 0, 1, 1], scores=[0.1, 0.6, 0.7, 0.9], bins=[0.5])
    found = group_counts(response, pd.DataFrame({"group": [7, 2, 7], "score": [0.9, 0.1, 0.8], "weight": [2, 5, 3]}))
    assert (found.groups, found.sums.tolist(), found.squares.tolist()) == ((2, 7), [[5, 0], [0, 5]], [[25, 0], [0, 13]])


def test_each_group_may_have_its_own_scale_of_weights():
    def unfolded(scale):
        heavy = bu.weighted_counts(
            RESPONSE, sums=np.array([400, 600]) * scale, squares=np.array([1600, 600]) * scale**2
        )
        return bu.unfold_groups(RESPONSE, {"heavy": heavy, "plain": [310, 690]}, seed=1), bu.invert(RESPONSE, heavy)

    (found, alone), (scaled, _) = unfolded(1), unfolded(1024)
    np.testing.assert_allclose(found.draws, scaled.draws)
    np.testing.assert_allclose(found.inverse.errors[0], alone.errors)
    np.testing.assert_allclose(found.sd, found.inverse.errors, rtol=SIGMAS / np.sqrt(2 * 1000))


@pytest.mark.parametrize(
    ("observed", "message"),
    [
        ({}, "no group has any events"),
        ({"May": [1, 2, 3]}, "group 'May'.*needs 2"),
        ({"May": {"He": 1}}, "group 'May'.*unknown"),
        ({"p": 31, "Fe": 69}, "group 'p'"),
        ({1: [1, 2], "1": [3, 4]}, "appears 2 times"),
        ({None: [1, 2]}, "no name"),
        ("months.csv", "read_groups"),
        (WIDE / 2, "whole number"),
        (WIDE.assign(He=1), "'He' are not among the outcomes"),
        (WIDE.assign(Total=5), "not the sum"),
        (LONG.assign(site="north"), "name the column of groups"),
        (LONG.rename(columns={"month": "group", "count": "cases"}), "may hold counts"),
        (LONG.assign(weight=2), "give count, or weight"),
        (LONG.assign(month=[None, "May", "June", "June"]), "missing"),
    ],
)
def test_bad_data_are_refused(observed, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.unfold_groups(RESPONSE, observed)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda found: found.difference("May", "August"), "no events in 'August'"),
        (lambda found: found.difference("May", "May"), "two groups"),
        (lambda found: found.difference("May", "Juny"), "did you mean"),
        (lambda found: found.pooled([1, 1, 1, 1]), "no events in 'August'"),
        (lambda found: found.pooled({"May": -1}), "negative"),
        (lambda found: found.pooled("size"), "cannot be"),
        (lambda found: found.trend(), "needs a position"),
        (lambda found: found.trend([1, 1, 1, 2]), "two or more positions"),
        (lambda found: found.trend(pd.date_range("2020", periods=4)), "plain number"),
        (lambda found: found.interval(0.99999), "too few"),
        (lambda _: bu.unfold_groups(counts([[3, 3], [7, 7]]), [[1, 2]]), "singular"),
        (lambda _: bu.unfold_groups(counts([[8, 1], [2, 9]], sampled="random"), [[31, 69]]), "sampled by true class"),
    ],
)
def test_bad_questions_are_refused(months, call, message):
    with pytest.raises(bu.UnfoldError, match=message):
        call(months)


@pytest.mark.parametrize("response", [RESPONSE, TALL])
def test_the_model_shares_out_the_summed_counts_as_the_draws_do(response):
    observed = np.array([[30, 20, 50], [10, 5, 25]])[:, : len(response.outcomes)]
    model, q, of_sum = bu.build_groups_model(response, observed), response.matrix**0.9, np.array([0.4, 0.6])
    q /= q.sum(0)
    gammas = np.random.default_rng(1).standard_gamma(observed)
    point = {"response": q, "summed_fractions": of_sum, "group_cells": gammas.ravel()}
    found = model["fractions"].eval({model[name]: value for name, value in point.items()}, mode="FAST_COMPILE")
    data = group_counts(response, observed)
    expected = sharing.draw_groups(np.random.default_rng(1), data, of_sum[None], q[None], response.matrix)
    np.testing.assert_allclose(found, expected[0])


def test_the_model_takes_a_law_for_the_fractions():
    def rising():
        share = pm.math.sigmoid(pm.Normal("slope") * np.arange(3))
        return pm.math.stack([share, 1 - share], axis=1)

    model = bu.build_groups_model(exact([[0.8, 0.1], [0.2, 0.9]]), MONTHS, rising, name="law")
    chance = 0.1 + 0.7 * stats.logistic.cdf(0.2 * np.arange(3))
    expected = stats.binom.logpmf([3100, 3800, 900], [10_000, 10_000, 2000], chance).sum() + stats.norm.logpdf(0.2)
    assert model.compile_logp(mode="FAST_COMPILE")({"law::slope": 0.2}) == pytest.approx(expected)
    with pytest.raises(bu.UnfoldError, match="sum to 1"):
        bu.build_groups_model(RESPONSE, MONTHS, lambda: np.ones((3, 2)))
