"""Tallying simulated showers, what was thrown, and the refusals."""

import hist
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

import bayes_unfold as bu
from bayes_unfold.spectra import thrown as generation

EDGES = [15, 15.5, 16, 16.5, 17]
THROWN = bu.Thrown(events=20_000, index=1, low=14, high=18)


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(1)
    true, true_energy = np.repeat(["p", "Fe"], 20_000), rng.uniform(14, 18, 40_000)
    predicted = np.where(rng.random(40_000) < 0.8, true, true[::-1])
    found = {"true": true, "predicted": predicted, "true_energy": true_energy, "energy": rng.normal(true_energy, 0.1)}
    return {name: values[::2] for name, values in found.items()}  # an acceptance of one half


def migration(events, **changes):
    return bu.Migration.from_events(**(events | {"edges": EDGES, "thrown": THROWN} | changes))


def test_events_are_tallied_as_numpy_would(events):
    weights = np.random.default_rng(2).random(20_000)
    found = migration(events, classes=["p", "Fe"], weights=weights)
    columns = events["energy"], events["predicted"] == "Fe", events["true"] == "Fe", events["true_energy"]
    bins = [EDGES, [0, 0.5, 1], [0, 0.5, 1], np.linspace(14, 18, 201)]
    np.testing.assert_allclose(found.sums, np.histogramdd(columns, bins, weights=weights)[0])
    np.testing.assert_allclose(found.squares, np.histogramdd(columns, bins, weights=weights**2)[0])
    np.testing.assert_allclose(found.thrown, 100)


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series])
def test_any_column_will_do(wrap, events):
    found = migration({name: wrap(values.tolist()) for name, values in events.items()})
    np.testing.assert_array_equal(found.sums, migration(events).sums)


def test_plain_energies_give_the_same_tally(events):
    plain = {name: 10 ** events[name] for name in ("true_energy", "energy")}
    found = migration(events | plain, edges=10 ** np.array(EDGES), thrown=bu.Thrown(20_000, 1, 1e14, 1e18), log10=False)
    np.testing.assert_array_equal(found.sums, migration(events).sums)


def test_data_are_counted_as_the_simulation_is(events):
    by_label = migration(events)
    counted = by_label.count(energy=events["energy"], predicted=events["predicted"])
    np.testing.assert_array_equal(counted, by_label.sums.sum((2, 3)))
    scores = np.random.default_rng(3).normal(events["true"] == "Fe")
    by_score = migration(events, predicted=None, scores=scores)
    assert len(by_score.outcomes) > 2
    np.testing.assert_array_equal(by_score.count(energy=events["energy"], scores=scores), by_score.sums.sum((2, 3)))


def test_a_single_precision_energy_on_an_edge_goes_up(events):
    found = migration(events, edges=[15, 16.3, 17])
    assert found.count(energy=np.float32([16.3]), predicted=["p"]).sum(1).tolist() == [0, 1]


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
def test_named_counts_are_matched_by_name(container, events):
    observed = container({"p": [5, 6, 7, 8], "Fe": [1, 2, 3, 4]})
    assert migration(events).align(observed).tolist() == [[1, 5], [2, 6], [3, 7], [4, 8]]


def test_labelled_arrays_and_histograms_are_matched_by_name(events):
    found, energy, predicted = migration(events), events["energy"], events["predicted"]
    expected = found.count(energy=energy, predicted=predicted)
    filled = hist.Hist(hist.axis.Variable(EDGES), hist.axis.StrCategory(["p", "Fe"])).fill(energy, predicted)
    crossed = pd.crosstab(pd.cut(energy, EDGES, right=False), predicted)
    array = xr.DataArray(expected[:, ::-1], dims=("energy", "outcome"), coords={"outcome": ["p", "Fe"]})
    for observed in (filled, crossed, crossed.T, array):
        np.testing.assert_array_equal(found.align(observed), expected)
    with pytest.raises(bu.UnfoldError, match="increasing energy"):
        found.align(crossed[::-1])
    with pytest.raises(bu.UnfoldError, match="migration's edges"):
        found.align(hist.Hist(hist.axis.Regular(4, 14, 18), filled.axes[1]).fill(energy, predicted))


def test_weights_to_a_physical_spectrum_need_thrown_to_match(events):
    weights = 10 ** (-0.7 * (events["true_energy"] - 14))
    with pytest.raises(bu.UnfoldError, match="physical spectrum"):
        migration(events, weights=weights)
    summed = 20_000 / 4 * (1 - 10 ** (-0.7 * 4)) / (0.7 * np.log(10))
    found = migration(events, weights=weights, thrown=bu.Thrown(summed, 1.7, 14, 18))
    plain = migration(events)
    np.testing.assert_allclose(found.sums / found.thrown, plain.sums / plain.thrown, rtol=0.02)  # a cell's spread


@given(st.floats(-1, 4), st.floats(14, 15), st.floats(0.1, 3))
def test_thrown_showers_follow_their_power_law(index, low, span):
    ranges = [bu.Thrown(1000, index, low, low + span), bu.Thrown(500, 1, low + 0.05, low + span + 0.5)]
    edges, (counts,) = generation.cell_edges(ranges, True), generation.in_cells(ranges, ("p",), True)

    def density(energy):
        return 10 ** ((1 - index) * (energy - low))

    first = 1000 * integrate.quad(density, *edges[:2])[0] / integrate.quad(density, low, low + span)[0]
    assert (counts[0], counts.sum()) == pytest.approx((first, 1500))
    assert np.diff(edges).max() < 0.0201


@pytest.mark.parametrize(
    "ranges", [[bu.Thrown(1e6, 2.7, 14, 18)], [bu.Thrown(4000, 1, 14, 16), bu.Thrown(500, 1, 16, 18)]]
)
def test_a_histogram_gives_the_spectrum_that_filled_it(ranges):
    (counts,) = generation.in_cells(ranges, ("p",), True)
    again = bu.Thrown.from_histogram(counts.reshape(8, -1).sum(1), np.linspace(14, 18, 9))
    np.testing.assert_allclose(generation.in_cells(again, ("p",), True)[0], counts)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": [14, 14.1, 15]}, "from below the thrown range, which ends at 14, .* bins? 14 to 14.1"),
        ({"edges": [17, 17.9, 18]}, "from above the thrown range"),
        ({"edges": [16, 17, 19, 20]}, "no simulated event is reconstructed in the bin 19 to 20"),
        ({"thrown": bu.Thrown(2000, 1, 14, 18)}, "are selected but only"),
        ({"thrown": bu.Thrown(20_000, 2, 14, 18)}, "are selected but only"),
        ({"thrown": bu.Thrown(20_000, 1, 14.5, 18)}, "outside the thrown range"),
        ({"thrown": {"p": THROWN, "Fe": bu.Thrown(20_000, 1, 14.5, 18)}}, "'Fe' have true energies near 14"),
        ({"thrown": {"p": THROWN}}, "no entry for 'Fe'"),
        ({"thrown": [bu.Thrown(9000, 1, 14, 15), bu.Thrown(9000, 1, 16, 18)]}, "gap above 15"),
        ({"thrown": 20_000}, "must be a Thrown"),
        ({"edges": [1e15, 1e16]}, "no logarithm"),
        ({"edges": [16, 15]}, "increasing"),
        ({"predicted": None}, "need predicted or scores"),
        ({"energy": [15.0]}, "each of the 20,000 true energies"),
        ({"true_energy": np.full(20_000, np.nan)}, "finite"),
    ],
)
def test_a_simulation_that_cannot_serve_says_why(changes, message, events):
    with pytest.raises(bu.UnfoldError, match=message):
        migration(events, **changes)


@pytest.mark.parametrize(
    ("observed", "message"),
    [(np.ones((2, 4)), "each of the 4 energy bins"), (np.zeros((4, 2)), "no events"), (np.full((4, 2), 0.5), "whole")],
)
def test_bad_counts_are_named(observed, message, events):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.unfold_spectra(migration(events), observed)
