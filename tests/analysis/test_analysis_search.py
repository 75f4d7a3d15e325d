"""Searches in analysis files: several data sets, cuts by energy, true energies, trials and what is shown."""

import json
import math
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import SIGMAS
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.analysis.inputs import gather
from bayes_unfold.analysis.run import parse
from bayes_unfold.analysis.sources import Sources

QUICK = {"format": 1, "seed": 1, "classes": ["photon", "proton"], "validation": {"toys": 0}}
OPEN = {"energy": {"edges": [18, 19, math.inf], "log10": True}}
LIMIT = {"signal": "photon", "other_indices": []}
PERFECT = {"rows": "predicted", "counts": [[1, 0], [0, 1]], "test_size": math.inf}
SCORED = {"score": "score", "energy": "E"}
NO_CANDIDATES = -math.log(0.05)


def in_bins(response, bins=2):
    return response | {"counts": [response["counts"]] * bins}


def data_set(name, counts, exposure, **own):
    return {"name": name, "counts": counts, "exposure": exposure, "response": in_bins(PERFECT)} | own


def test_data_sets_without_background_add_their_exposures():
    data = [
        data_set("a", [[1, 900], [0, 100]], 100, selection={"efficiency": 0.5}),
        data_set("b", [[1, 5000], [1, 300]], [200, 400]),
    ]
    result = bu.run_analysis(QUICK | OPEN | {"data": data, "limit": LIMIT | {"other_indices": [3]}})
    first, second = result.search.integral
    three, one = stats.gamma.ppf(0.95, [4, 2])
    assert (first.candidates, first.flux) == pytest.approx((3, three / (0.9 * 250 + 0.1 * 450)), rel=2e-3)
    assert second.flux == pytest.approx(one / 450, rel=2e-3)
    steeper = next(row for row in result.search.by_index if (row.threshold, row.spectral_index) == ("18", 3))
    assert steeper.flux == pytest.approx(three / (0.99 * 250 + 0.01 * 450), rel=2e-3)
    assert [(row.data_set, row.events) for row in result.search.channels if row.threshold == "19"] == [
        ("a", 100),
        ("b", 301),
    ]
    assert [flux.integral for flux in result.fluxes] == [first.flux, second.flux]


def test_own_and_shared_uncertainties_are_those_of_combined_limit():
    matrix, counts = [[500, 40], [500, 9960]], [[45, 9955], [70, 19930]]
    response = {"rows": "predicted", "counts": matrix}
    data = [
        {"name": "a", "counts": counts[0], "exposure": 10, "response": response, "background_uncertainty": 0.3},
        {"name": "b", "counts": counts[1], "exposure": 20, "response": response, "exposure_uncertainty": 0.2},
    ]
    limit = {"signal": "photon", "background_uncertainty": 0.1}
    (row,) = bu.run_analysis(QUICK | {"data": data, "limit": limit}).search.integral
    measured = bu.Response.from_counts(matrix, "predicted")
    channels = [
        bu.Channel(measured, counts[0], 10, background_uncertainty=0.3),
        bu.Channel(measured, counts[1], 20, exposure_uncertainty=0.2),
    ]
    assert row.flux == pytest.approx(bu.combined_limit(channels, 0, background_uncertainty=0.1).flux, rel=1e-6)


def scored(rng, size, signal_share, decimals=1):
    signal, energy = rng.random(size) < signal_share, rng.choice([18.5, 19.5], size)
    scores = rng.normal(signal * (3 + energy - 18.5)).round(decimals)
    return pd.DataFrame({"true": np.where(signal, "photon", "proton"), "score": scores, "E": energy})


def cut_settings(simulation, data, score, **columns):
    response = {"events": simulation, "true": "true", **SCORED, **columns}
    given = {"response": response, "data": {"events": data, **SCORED}, "score": score}
    return QUICK | OPEN | given | {"limit": LIMIT | {"exposure": 1}}


def inputs_of(settings):
    return gather(parse(settings), Sources(None))


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(1)
    return scored(rng, 6000, 0.3), scored(rng, 2000, 0)


@pytest.mark.parametrize("per", ["bin", "threshold"])
def test_each_bin_or_threshold_counts_under_its_own_cut(per, samples):
    simulation, data = samples
    result = bu.run_analysis(cut_settings(simulation, data, {"cut": [2.5, 1.5], "per": per}))
    high = data.E > 19
    low_cut_passing, in_last = (data.score >= 2.5), (data.score >= 1.5) & high
    first = low_cut_passing.sum() if per == "threshold" else (low_cut_passing & ~high).sum() + in_last.sum()
    assert [row.candidates for row in result.search.integral] == [first, in_last.sum()]
    assert [row[-2] for row in result.named_tables(full_precision=True)["cuts"].rows] == [2.5, 1.5]


def test_one_cut_pools_several_backgrounds(samples):
    simulation, data = samples
    mixed = simulation.assign(true=simulation.true.mask((simulation.true == "proton") & (simulation.score < 0), "Fe"))
    pooled = bu.run_analysis(cut_settings(mixed, data, {"cut": 2.5}) | {"classes": None})
    plain = bu.run_analysis(cut_settings(simulation, data, {"cut": 2.5}))
    assert pooled.search.integral[0].flux == pytest.approx(plain.search.integral[0].flux, rel=1e-6)
    assert "'Fe' and 'proton' are pooled as 'not photon'" in pooled.warnings[0]


def grouped(events):
    return events.value_counts().rename("n").reset_index()


def cuts_and_responses(inputs):
    return [(inputs.outcomes.cut(i), inputs.response("simulation", i).counts.tolist()) for i in range(2)]


@settings(max_examples=4, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(["median", "limit", "discovery"]), st.sampled_from(["bin", "threshold"]))
def test_chosen_cuts_depend_only_on_the_simulated_events(seed, objective, per):
    rng, score = np.random.default_rng(seed), {"cut": objective, "per": per}
    simulation, data = scored(rng, 3000, 0.3), scored(rng, 500, 0)
    plain = cuts_and_responses(inputs_of(cut_settings(simulation, data, score)))
    rows = grouped(simulation).sample(frac=1, random_state=seed)
    changed = cut_settings([rows[:40], rows[40:]], data.assign(score=9.0), score, count="n")
    assert cuts_and_responses(inputs_of(changed)) == plain


def test_the_events_that_choose_a_cut_do_not_measure_it():
    """The cut lands on a dip of the background that chose it, so those events would give too low a leak."""
    rng, excess, sizes = np.random.default_rng(2), [], []
    for _ in range(30):
        simulation = scored(rng, 2000, 0.3, decimals=9).assign(E=18.5)
        settings = cut_settings(simulation, simulation, {"cut": "limit", "holdout": 0.4})
        inputs = inputs_of(settings | {"energy": {"edges": [18, 19], "log10": True}})
        counts = inputs.response("simulation", 0).counts
        true_leak = stats.norm.sf(inputs.outcomes.cut(0))
        excess.append((counts[1, 1] - true_leak * counts[:, 1].sum(), true_leak * counts[:, 1].sum()))
        sizes.append(counts.sum())
    difference, variance = np.sum(excess, axis=0)
    assert abs(difference) < SIGMAS * math.sqrt(variance)
    assert np.mean(sizes) == pytest.approx(800, abs=SIGMAS * math.sqrt(2000 * 0.24))


def test_models_that_share_their_photons_hold_out_the_same_ones(samples):
    simulation, data = samples
    photons, protons = (simulation[simulation.true == name] for name in QUICK["classes"])
    settings = cut_settings(simulation, data, {"cut": "median"})
    sources = {"a": [protons, photons], "b": [photons, protons.assign(score=protons.score - 0.1)[::2]]}
    settings["response"] = [settings["response"] | {"name": name, "events": own} for name, own in sources.items()]
    inputs = inputs_of(settings)
    first, second = (inputs.response(name, 0).counts[:, 0] for name in sources)
    assert first.tolist() == second.tolist()
    assert first.sum() == pytest.approx((photons.E < 19).sum() / 2, abs=SIGMAS * 15)


def test_the_median_above_a_threshold_follows_the_assumed_spectrum(samples):
    """Of E⁻² photons above 10^18, nine in ten score about 3; the simulation has as many that score about 4."""
    inputs = inputs_of(cut_settings(*samples, {"cut": "median", "per": "threshold"}))
    median_error = 1.25 / math.sqrt(450)
    assert [inputs.outcomes.cut(i) for i in range(2)] == pytest.approx([3.1, 4.0], abs=SIGMAS * median_error + 0.05)


@pytest.mark.parametrize("cut", [5.0, "median"])
def test_photons_at_a_tenth_of_their_energy(cut):
    """Half of them trigger. Those above 10^19 are all reconstructed in the bins, and those below it never."""
    true_energy = np.linspace(18, 22, 20_000, endpoint=False) + 1e-4
    photons = pd.DataFrame({"true": "photon", "score": 5.0, "true_E": true_energy, "E": true_energy - 1, "n": 2})
    protons = pd.DataFrame({"true": "proton", "score": 0.0, "true_E": np.nan, "E": [18.5, 19.5], "n": 10**9})
    thrown = {"events": 80_000, "index": 1, "low": 18, "high": 22}
    settings = cut_settings([photons, protons], protons, {"cut": cut}, count="n", true_energy="true_E", thrown=thrown)
    settings["data"]["count"] = "n"
    search = bu.run_analysis(settings).search
    error = SIGMAS / math.sqrt(4000) if cut == "median" else 2e-3  # of the held-out share, within a factor 3 in energy
    assert [row.flux for row in search.integral] == pytest.approx(
        [NO_CANDIDATES / 0.05, NO_CANDIDATES / 0.5], rel=error
    )


@pytest.fixture(scope="module")
def lucky():
    """Six bins, of which one has a local excess above 2σ."""
    response = {"rows": "predicted", "counts": [[0.5, 0.001], [0.5, 0.999]], "test_size": 10**8}
    counts = [[125, 99_875]] + [[95, 99_905]] * 5
    settings = QUICK | {"energy": {"edges": [1, 2, 3, 4, 5, 6, math.inf], "log10": False}, "limit": LIMIT}
    return bu.run_analysis(settings | {"response": in_bins(response, 6), "data": {"counts": counts}})


def test_established_follows_the_global_significance(lucky):
    found, row = lucky.each_solved[0], lucky.search.differential[0]
    assert bu.unfold(found.response, found.observed, seed=1).established()[0]
    assert row.local_p_value == pytest.approx(stats.poisson.sf(124, 100), rel=0.1)
    assert 1 - (1 - row.local_p_value) ** 6 <= row.global_p_value <= 11 * row.local_p_value
    record = lucky.to_dict()
    first = record["results"][0]
    claims = [row.established, record["composition"][0]["established"]]
    claims += [posterior["established"][0] for posterior in (first["posterior"], first["comparison"]["posterior"])]
    assert not any(claims)
    assert record["composition"][0]["low"] == first["posterior"]["low"][0] == 0
    assert first["global_p_value"] == row.global_p_value


def test_a_search_shows_one_limit_for_each_threshold(lucky):
    leading, checks, *others = lucky.tables()
    assert [row[0] for row in leading.rows] == [f"≥ {edge}" for edge in range(1, 7)]
    assert {"candidates", "background", "expected", "68% band", "local σ", "global σ"} < set(leading.header)
    assert "Not established" in checks.rows[0][1]
    assert not [table.title for table in others if "Composition" in table.title or "fraction" in str(table.header)]


def test_the_most_cautious_model_decides_whether_a_signal_is_established():
    def model(name, leak):
        return {"name": name, "rows": "predicted", "counts": [[0.5, leak], [0.5, 1 - leak]], "test_size": 10**8}

    settings = QUICK | {"data": {"counts": [200, 99_800]}, "limit": {"signal": "photon"}}
    alone = bu.run_analysis(settings | {"response": model("a", 0.001)})
    both = bu.run_analysis(settings | {"response": [model("a", 0.001), model("b", 0.002)]})
    assert (alone.composition()[0].established, both.composition()[0].established) == (True, False)
    (row,) = both.search.integral
    assert (row.model, row.flux, row.global_z) == ("a", alone.each_solved[0].limit.count, 0)


def test_the_output_of_a_search_with_tables_to_compare(write, tmp_path):
    """The model gives 9 events in the first bin and 0.9 in the second."""
    tables = {
        "spectrum": {"name": "decay", "file": write("energy,differential_flux\n18,1e-19\n20,1e-23\n", "decay.csv")},
        "other_limit": [{"name": "$old", "file": write("energy,integral_flux,year\n19,0.5,2001\n", "old.csv")}],
    }
    data = [data_set(name, [[0, 900], [0, 100]], 50) for name in "ab"]
    result = bu.run_analysis(QUICK | OPEN | {"data": data, "limit": LIMIT | tables}, tmp_path / "out")
    (model,) = result.search.spectra
    assert (model.signal_events, model.factor) == pytest.approx((9.9, NO_CANDIDATES / 9.9), rel=2e-3)
    assert "$old: other columns are not used ('year')." in result.remarks
    record = json.loads((tmp_path / "out" / "results.json").read_text())
    assert record["search"]["integral"][0]["fraction"] == pytest.approx(NO_CANDIDATES / 2000, rel=3e-3)
    assert {name.removeprefix("figures/") for name in record["files"] if name.endswith(".png")} == {
        "flux.png",
        "fraction.png",
        "differential_flux.png",
    }
    assert {"draws/data2_bin2_model1.nc", "tables/limits.csv", "tables/flux.tex"} < set(record["files"])
    assert json.loads((tmp_path / "out" / "pyhf" / "threshold2_model1.json").read_text())["channels"]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<td></td>" not in page
    assert "95% interval" not in page


def test_the_paper_model_is_read_whole(root):
    analysis = parse(tomllib.loads((root / "models" / "photon_paper.toml").read_text()))
    hybrid = gather(analysis.parts["hybrid"], Sources(root / "models"))
    assert sum(counts.total() for counts in hybrid.observed) == 15_000
    assert [view.outcomes.cut(0) for view in hybrid.above.values()] == [3.4, 3.0, 2.6]


A, B = (data_set(name, [[0, 9], [0, 9]], 1) for name in "ab")
EVENTS = {"events": "x.csv", **SCORED}
SIMULATED = EVENTS | {"true": "true"}
ONE = {"data": EVENTS, "response": SIMULATED}
THROWN = {"true_energy": "T", "thrown": {}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": [A, A]}, "data.name: each"),
        ({"data": [A, B | {"exposure": None}]}, r"data\[1\].exposure is missing"),
        ({"data": [A, B | {"exposure": [1, 2, 3]}]}, r"data\[1\].exposure needs one entry"),
        ({"data": [A, B | {"response": in_bins(PERFECT) | {"name": "x"}}]}, r"data\[1\].response needs the names"),
        ({"data": [A | {"response": in_bins(PERFECT) | {"rowz": 1}}]}, r"data\[0\].response\[0\].rowz; did you"),
        ({"data": [A | {"cuts": {"cut": 1}}]}, r"data\[0\].cuts\] needs events with a score"),
        ({"data": [A, B | {"counts": [[0, 9]]}]}, "data set 'b': data.counts needs"),
        ({"data": [A], "response": PERFECT}, "response: each"),
        ({"data": [A], "limit": LIMIT | {"exposure": 1}}, "limit.exposure: each"),
        ({"data": [A], "limit": LIMIT | {"thresholds": [18.5]}}, "limit.thresholds must be lower edges"),
        ({"data": [A], "limit": LIMIT | {"all_particle_flux": 1}}, "limit.all_particle_flux needs one entry"),
        ({"data": [A], "limit": LIMIT | {"all_particle_flux": [1, 2]}}, "limit.all_particle_flux .* cannot rise"),
        ({"data": [A], "energy": {"edges": [18, math.nan], "log10": True}}, "energy.edges: must be finite"),
        (ONE | {"score": {"cut": [1, 2, 3]}}, "score.cut needs one number, or one for each of the 2 energy bins"),
        (ONE | {"score": {"cut": "best"}}, "score.cut: must be a number"),
        (ONE | {"score": {"cut": 1, "holdout": 0.5}}, "score: holdout needs"),
        (ONE | {"score": {"cut": "median"}, "limit": None}, "score.cut can be chosen only"),
        (ONE | {"response": SIMULATED | {"true_energy": "T"}}, "true_energy and thrown need each other"),
        (ONE | {"response": SIMULATED | THROWN}, "response.true_energy needs limit.exposure"),
    ],
)
def test_an_error_names_the_key(change, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.run_analysis(QUICK | OPEN | {"limit": LIMIT} | change)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("energy,flux\n19,1\n", "integral_flux"),
        ("energy,integral_fraction\n19,12\n", "not percentages"),
        ("energy,integral_flux\n1e19,1\n", "no logarithm"),
        ("energy,integral_flux\n1,1\n", "far from the bins"),
    ],
)
def test_a_table_that_cannot_be_drawn(text, message, write):
    limit = LIMIT | {"other_limit": {"name": "old", "file": write(text)}}
    with pytest.raises(bu.UnfoldError, match=f"limit.other_limit 'old'.*{message}"):
        bu.run_analysis(QUICK | OPEN | {"data": [A], "limit": limit})


def test_data_sets_that_share_events(samples):
    simulation, data = samples
    own = {"exposure": 1, **SCORED, "response": SIMULATED | {"events": simulation}}
    settings = QUICK | OPEN | {"score": {"cut": 2}, "limit": LIMIT}
    with pytest.raises(bu.UnfoldError, match="would count twice"):
        bu.run_analysis(settings | {"data": [own | {"name": name, "events": data} for name in "ab"]})
    halves = [own | {"name": "a", "events": data[:1000]}, own | {"name": "b", "events": data[1000:]}]
    assert "a and b share a simulation" in bu.run_analysis(settings | {"data": halves}).warnings[0]
