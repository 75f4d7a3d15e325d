"""Limits in analysis files: empty bins, events that no solved bin holds, and systematics."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_unfold as bu

QUICK = {"format": 1, "seed": 1, "classes": ["photon", "proton"], "validation": {"toys": 0}}
COLUMNS = {"predicted": "predicted", "energy": "E", "count": "count"}
PERFECT = [[10**9, 0], [0, 10**9]]
BINS = {"energy": {"edges": [19, 19.5, 20], "log10": True}, "limit": {"signal": "photon", "exposure": 1}}
SHARE_OF_TWO_BINS, SHARE_OF_ONE_BIN = 0.9, 1 - 10**-0.5  # of an E⁻² flux above their lower edge


def poisson_limit(candidates):
    return stats.gamma.ppf(0.95, candidates + 1)


def simulation(matrices):
    """An event table from a matrix for each energy."""
    names = QUICK["classes"]
    rows = [(e, names[b], names[a], n) for e, matrix in matrices.items() for (a, b), n in np.ndenumerate(matrix)]
    return {"events": pd.DataFrame(rows, columns=["E", "true", "predicted", "count"]), "true": "true", **COLUMNS}


def data(counts):
    """An event table from the candidates and the other events at each energy."""
    rows = [(e, name, n) for e, pair in counts.items() for name, n in zip(QUICK["classes"], pair, strict=True) if n]
    return {"events": pd.DataFrame(rows, columns=["E", "predicted", "count"]), **COLUMNS}


def search(matrices, counts, output=None, **changes):
    return bu.run_analysis(QUICK | BINS | {"response": simulation(matrices), "data": data(counts)} | changes, output)


@pytest.mark.parametrize("simulated", [{}, {20.1: PERFECT}, {20.1: [[50, 0], [0, 0]]}], ids=["none", "both", "photons"])
def test_an_integral_limit_counts_events_above_the_last_edge(simulated):
    result = search({19.2: PERFECT, 19.7: PERFECT} | simulated, {19.2: (0, 1000), 19.7: (0, 100), 20.1: (20, 0)})
    first, last = result.fluxes
    assert last.in_bin == pytest.approx(poisson_limit(0), rel=2e-3)
    assert first.integral == pytest.approx(poisson_limit(20) / SHARE_OF_TWO_BINS, rel=2e-3)
    assert last.integral == pytest.approx(poisson_limit(20) / SHARE_OF_ONE_BIN, rel=2e-3)
    assert "Data: the integral limits count 20 events above the last edge." in result.remarks


def test_background_above_the_last_edge_is_subtracted_only_if_simulated():
    leaky, counts = [[10**9, 10**8], [0, 9 * 10**8]], {19.2: (1, 9), 19.7: (0, 1), 20.1: (100, 900)}
    unknown = search({19.2: leaky, 19.7: leaky}, counts).fluxes[1].integral * SHARE_OF_ONE_BIN
    assert unknown == pytest.approx(poisson_limit(100), rel=0.01)
    known = search({19.2: leaky, 19.7: leaky, 20.1: leaky}, counts).fluxes[1].integral * SHARE_OF_ONE_BIN
    response = bu.Response.from_counts(leaky, "predicted")
    assert known == pytest.approx(bu.upper_limit(response, [100, 900], 0).count, rel=2e-3)


def test_an_integral_limit_counts_the_data_of_a_bin_that_was_not_solved():
    result = search({19.2: PERFECT}, {19.2: (0, 1000), 19.7: (20, 100)})
    assert result.solved["simulation"][1].error
    assert result.fluxes[0].integral == pytest.approx(poisson_limit(20) / SHARE_OF_ONE_BIN, rel=2e-3)


def test_events_that_cannot_be_counted_leave_no_integral_limit():
    table = pd.DataFrame({"E": [19.2, 19.7, 20.1], "predicted": ["proton", "proton", "gamma"], "count": 5})
    result = search({19.2: PERFECT, 19.7: PERFECT}, {}, data={"events": table, **COLUMNS})
    assert all(np.isnan(flux.integral) and flux.in_bin > 0 for flux in result.fluxes)
    assert "above the last edge: observed: 'gamma' is unknown" in result.warnings[0]


def test_an_empty_bin_gives_limits_and_exposure_but_no_composition(tmp_path):
    extras = {"selection": {"efficiency": 0.5}, "metrics": {}, "validation": {"toys": 2}}
    result = search({19.2: PERFECT, 19.7: PERFECT}, {19.2: (0, 1000)}, tmp_path / "out", **extras)
    limit, (first, last) = poisson_limit(0) / 0.5, result.fluxes
    assert (last.in_bin, last.integral) == pytest.approx((limit, limit / SHARE_OF_ONE_BIN), rel=2e-3)
    assert first.integral == pytest.approx(limit / SHARE_OF_TWO_BINS, rel=2e-3)
    assert {row.bin for row in result.composition()} == set(result.validations) == {"19 to 19.5"}
    stored = json.loads((tmp_path / "out" / "results.json").read_text())["results"][1]
    assert (stored["error"], stored["posterior"], stored["metrics"], stored["limit"]["fraction"]) == (None,) * 4
    assert stored["limit"]["count"] == pytest.approx(poisson_limit(0), rel=2e-3)


@pytest.mark.parametrize("source", ["counts", "no rows", "header only", "below the bins"])
def test_data_with_no_events_at_all(source, write):
    given = {
        "counts": {"counts": [[0, 0], {}]},
        "no rows": data({}),
        "header only": {"events": write("E,predicted,count\n"), **COLUMNS},
        "below the bins": data({18: (1, 5)}),
    }
    result = search({19.2: PERFECT, 19.7: PERFECT}, {}, data=given[source])
    assert result.fluxes[0].integral == pytest.approx(poisson_limit(0) / SHARE_OF_TWO_BINS, rel=2e-3)
    assert result.composition() == []
    assert any("Check the unit" in text for text in result.warnings) == (source == "below the bins")


def test_data_whose_rows_are_all_incomplete_are_not_empty(write):
    table = write("E,predicted\n19.2,\n19.3,\n")
    with pytest.raises(bu.UnfoldError, match=r"no usable events.*no predicted"):
        search({19.2: PERFECT}, {}, data={"events": table, "predicted": "predicted", "energy": "E"})


def test_a_report_where_one_model_is_solved_in_no_bin(tmp_path):
    no_photons = simulation({19.2: [[0, 0], [0, 100]]}) | {"name": "broken"}
    models = [no_photons, simulation({19.2: PERFECT, 19.7: PERFECT})]
    result = search({}, {19.2: (0, 1000), 19.7: (0, 100)}, tmp_path / "out", response=models)
    assert all(np.isnan(flux.in_bin) for flux in result.fluxes)
    assert {row.model for row in result.composition()} == {"simulation"}
    assert "broken: Not solved" in (tmp_path / "out" / "report.html").read_text()


def test_the_expected_limit_includes_the_efficiencys_uncertainty():
    def limits(uncertainty):
        response = {"rows": "predicted", "counts": [[10000, 20], [10000, 199980]]}
        limit = {"signal": "photon", "efficiency_uncertainty": uncertainty}
        analysis = QUICK | {"response": response, "data": {"counts": [102, 999898]}, "limit": limit}
        found = bu.run_analysis(analysis).solved["simulation"][0]
        return np.array([found.limit.count, found.expected.median])

    observed_widening, expected_widening = limits(0.5) / limits(0.0)
    assert observed_widening > 1.5
    assert expected_widening == pytest.approx(observed_widening, rel=0.02)
