"""Maps of on/off counts: each pixel against its own call and against direct calculations, and the map as a whole."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import bayes_unfold as bu
from bayes_unfold.limits import belts

METHODS = ["feldman-cousins", "cls", "profile", "profile-unbounded", "bayes"]
N_ON = np.array([[0, 3, 25], [700, 9, 3]])
N_OFF = np.array([[4, 0, 11.5], [2000, 40, 0]])
TAU = np.array([3.3, 5.0, 4.1])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("is_measured", [False, True])
def test_each_pixel_gets_the_interval_of_its_own_call(method, is_measured):
    passing = np.array([[40], [90]])
    efficiency = (passing, 100) if is_measured else passing / 100
    on_off = bu.on_off_interval(N_ON, N_OFF, TAU, 0.9, method, efficiency=efficiency)
    known = bu.poisson_interval(N_ON, N_OFF / TAU, 0.9, method, efficiency=efficiency)
    assert on_off.high.shape == known.low.shape == (2, 3)
    assert (on_off.low[0, 2] > 0) == (method != "cls")
    for i, j in np.ndindex(2, 3):
        options = {"level": 0.9, "method": method}
        options["efficiency"] = (passing[i, 0], 100) if is_measured else passing[i, 0] / 100
        alone = bu.on_off_interval(N_ON[i, j], N_OFF[i, j], TAU[j], **options)
        assert (on_off.low[i, j], on_off.high[i, j]) == alone
        assert (known.low[i, j], known.high[i, j]) == bu.poisson_interval(N_ON[i, j], N_OFF[i, j] / TAU[j], **options)
        assert type(alone.low) is type(alone.high) is float


def test_garwood_takes_arrays():
    low, high = bu.poisson_interval(range(3), 0, 0.9, "garwood")
    np.testing.assert_allclose(stats.poisson.cdf(range(3), high), 0.05)
    np.testing.assert_allclose(stats.poisson.sf([0, 1], low[1:]), 0.05)
    assert low[0] == 0


def count_probabilities(s, b, variances):
    """By convolving SciPy's distributions."""
    counts = np.arange(900)
    parts = [
        stats.nbinom.pmf(counts, 1 / variance, 1 / (1 + variance * mean))
        if variance
        else stats.poisson.pmf(counts, mean)
        for mean, variance in zip((s, b), variances, strict=True)
    ]
    return np.convolve(*parts)[: len(counts)]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    n=st.integers(0, 480),
    b=st.floats(0.01, 400),
    variances=st.tuples(*[st.just(0.0) | st.floats(1e-4, 2)] * 2),
    level=st.sampled_from([0.68, 0.95, 0.9999]),
)
def test_cls_solves_its_defining_equation(n, b, variances, level):
    limit = belts.cls_limit(float(n), b, belts.RelativeVariances(*variances), level)
    with_signal, without = (count_probabilities(s, b, variances)[: n + 1].sum() for s in (limit, 1e-300))
    assert with_signal / without == pytest.approx(1 - level, rel=1e-6)


def test_cls_for_a_huge_count_at_an_uncertain_background():
    """The count's own noise is then nothing beside the background's Gamma distribution."""
    background = stats.gamma(12, scale=3e10 / 12)
    expected = 3e10 - background.ppf(0.05 * background.cdf(3e10))
    assert belts.cls_limit(3e10, 3e10, belts.RelativeVariances(0.0, 1 / 12), 0.95) == pytest.approx(expected, rel=0.01)


def is_in_belt(n, s, b, level):
    """Feldman and Cousins's construction, for one signal."""
    counts = np.arange(900)
    rank = stats.poisson.logpmf(counts, s + b) - stats.poisson.logpmf(counts, np.maximum(counts, b))
    return stats.poisson.pmf(counts, s + b)[rank > rank[n]].sum() < level


@settings(max_examples=25, derandomize=True, deadline=None)
@given(b=st.floats(0.1, 300), sigmas=st.floats(0.5, 5), level=st.sampled_from([0.68, 0.9, 0.99]))
def test_the_ends_for_an_excess_are_those_of_the_belt(b, sigmas, level):
    n = int(b + 5 + sigmas * np.sqrt(b))
    low, high = bu.poisson_interval(n, b, level)
    assert is_in_belt(n, high - 1e-6, b, level) and not is_in_belt(n, high + 1e-6, b, level)
    assert is_in_belt(n, low + 1e-6, b, level) and (low == 0 or not is_in_belt(n, low - 1e-6, b, level))


@pytest.mark.parametrize("n", [0, 3, 40, 250])
def test_the_upper_end_never_rises_with_the_background(n):
    high = bu.poisson_interval(n, np.linspace(0.8 * n, 1.3 * n + 15, 1500)).high
    assert np.diff(high).max() < 1e-5


def test_local_significances():
    sky = bu.on_off_significance(N_ON, N_OFF.round(), TAU)
    n_off = N_OFF.round()
    np.testing.assert_allclose(sky.p_value, stats.binom.sf(N_ON - 1, N_ON + n_off, 1 / (1 + TAU)))
    for pixel in np.ndindex(2, 3):
        on, off, tau = N_ON[pixel], n_off[pixel], TAU[pixel[1]]
        alone = bu.on_off_significance(on, off, tau)
        for name in ("p_value", "z", "li_ma", "li_ma_reliable", "li_ma_p_value"):
            assert getattr(sky, name)[pixel] == getattr(alone, name)
        assert (type(alone.z), type(alone.li_ma_reliable)) == (float, bool)

        def cost(b, on=on, off=off, tau=tau):
            return -stats.poisson.logpmf([on, off], [b, tau * b]).sum()

        null = optimize.minimize_scalar(cost, bounds=(1e-9, 1000), options={"xatol": 1e-9}).fun
        deviance = 2 * (null + stats.poisson.logpmf([on, off], [on, off]).sum())
        assert alone.li_ma == pytest.approx(np.sqrt(deviance) if on > off / tau else 0, abs=1e-6)


def test_the_global_significance_counts_the_trials():
    sky = bu.on_off_significance([[3, 14], [2, 5]], 30, 10)
    local = stats.binom.sf(13, 44, 1 / 11)
    assert (sky.best, sky.trials, sky.warnings) == ((0, 1), 4, ())
    assert sky.global_p_value == sky.hottest()[0].global_p_value == pytest.approx(1 - (1 - local) ** 4)
    assert sky.global_z == pytest.approx(stats.norm.isf(sky.global_p_value))
    assert bu.on_off_significance(14, 30, 10, trials=1000).global_p_value == pytest.approx(1 - (1 - local) ** 1000)
    assert "only 2 trials" in bu.on_off_significance([3, 14, 2], 30, 10, trials=2).warnings[0]
    assert "The largest excess, at pixel (0, 1)" in str(sky)
    assert json.loads(json.dumps(sky.to_dict()))["best"] == [0, 1]


def test_pixels_beyond_the_smallest_p_value_are_still_ranked():
    assert bu.on_off_significance([5000, 9000, 7000], 10, 10).best == 1


@pytest.mark.parametrize("window", [1, 5])
def test_maps_without_signal_are_seldom_significant(window):
    """Pixels are sums over a sliding window, so with a window of 5 they overlap."""
    rng, maps, level = np.random.default_rng(3), 600, 0.1
    cells = rng.poisson([[[40]], [[200]]], (2, maps, 60))
    n_on, n_off = np.lib.stride_tricks.sliding_window_view(cells, window, axis=-1).sum(-1)
    found = sum(bu.on_off_significance(on, off, 5).global_p_value < level for on, off in zip(n_on, n_off, strict=True))
    assert 0 < found <= stats.binom.ppf(0.999, maps, level)


def test_masked_pixels_stay_masked_and_are_no_trials():
    n_on = np.ma.masked_invalid([np.nan, 3, 14, 99])
    tau = np.ma.masked_equal([10, 10, 10, 0], 0)
    interval, sky = bu.on_off_interval(n_on, 30, tau), bu.on_off_significance(n_on, 30, tau)
    for values in (*interval, sky.z, sky.p_value, sky.li_ma, sky.li_ma_p_value):
        assert values.mask.tolist() == [True, False, False, True]
        assert np.isnan(values.data[[0, 3]]).all()
    assert interval.high[2] == bu.on_off_interval(14, 30, 10).high
    assert (sky.best, sky.trials, sky.pixels, sky.masked) == (2, 2, 2, 2)
    assert "Masked and left out: 2" in str(sky)


@pytest.mark.parametrize("method", METHODS)
def test_a_map_without_pixels_has_empty_intervals(method):
    assert bu.on_off_interval([], [], 3, method=method, efficiency=(9, 10)).high.shape == (0,)
    assert bu.poisson_interval(np.ma.masked_all(2), 1, method=method).high.mask.all()


def test_labels_name_the_pixels():
    table = pd.DataFrame({"on": [3, 14], "off": [30, 30]}, index=["Cen A", "<b>\x1b"], dtype="Int64")
    sky = bu.on_off_significance(table.on, table.off, 10)
    assert sky.best == "<b>\x1b"
    assert "\x1b" not in str(sky) and "<b>" not in sky._repr_html_()
    grid = xr.DataArray([[3, 14], [2, 5]], {"dec": [-10.0, 10.0], "ra": [0, 90]})
    assert bu.on_off_significance(grid, 30, 10).best == (-10.0, 90)


SERIES = pd.Series([1, 2], index=["a", "b"])
SQUARE = xr.DataArray(np.ones((2, 2)), dims=["dec", "ra"])


@pytest.mark.parametrize("function", [bu.on_off_interval, bu.on_off_significance])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, np.nan, np.nan], 3, 1), r"n_on at pixel 1 must be .* not nan \(2 pixels are at fault\).*mask them"),
        (([[1, 2], [2.5, 3]], 3, 1), r"n_on at pixel \(1, 0\) must be a whole number"),
        ((np.ma.masked_less([-1, 1, 2], 0), [1, 1, -1], 1), "n_off at pixel 2 must be"),
        ((SERIES, 3, [1, 0]), "tau at pixel 'b' must be"),
        ((pd.Series([1, None], dtype="Int64"), 3, 1), "n_on at pixel 1 must be"),
        (([1, 2], 3, np.inf), "tau must be"),
        (([1, 2], [1, 2, 3], 1), r"n_on has \(2,\), n_off has \(3,\)"),
        ((SERIES, SERIES[::-1], 1), "n_on and n_off label their pixels differently"),
        ((SQUARE, SQUARE.T, 1), "label their pixels differently"),
        ((SQUARE, 3, SQUARE[:, 0]), "label their pixels differently"),
        ((["1", "2"], 3, 1), "n_on must hold only numbers"),
        (([True, False], 3, 1), "n_on must hold only numbers"),
        (([[1], [1, 2]], 3, 1), "n_on must hold only numbers"),
    ],
)
def test_errors_name_the_pixel(function, arguments, message):
    with pytest.raises(bu.UnfoldError, match=message):
        function(*arguments)


def test_other_refusals():
    with pytest.raises(bu.UnfoldError, match=r"passing events at pixel 1 must be .* at most 10,"):
        bu.poisson_interval([1, 2], 1, efficiency=([5, 11], [20, 10]))
    with pytest.raises(bu.UnfoldError, match="no pixels"):
        bu.on_off_significance(np.ma.masked_all(3), 3, 1)
    with pytest.raises(bu.UnfoldError, match="trials must be"):
        bu.on_off_significance([1, 2], 3, 1, trials=0)


def test_a_side_band_with_signal_is_a_channel_or_a_net_efficiency():
    regions = bu.Response.from_probabilities([[5 / 9, 4 / 9], [1 / 3, 2 / 3]], "true", np.inf, ["photon", "proton"])
    as_channel = bu.combined_limit([bu.Channel(regions, [112, 205], exposure=0.9)], "photon", method="cls").flux
    net = bu.on_off_interval(112, 205, tau=2, method="cls", efficiency=0.5 - 0.4 / 2).high
    assert as_channel == pytest.approx(net, rel=1e-3)
