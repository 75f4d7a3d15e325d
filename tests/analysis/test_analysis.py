import json
import tomllib

import numpy as np
import pandas as pd
import polars as pl
import pytest
import uproot
from references import SIGMAS, counts

import bayes_unfold as bu

QUICK = {"format": 1, "seed": 1, "validation": {"toys": 0}}
COLUMNS = {"predicted": "guess", "energy": "E"}
MATRIX = {"rows": "predicted", "counts": [[800, 100], [200, 900]]}
SMALL = QUICK | {"response": MATRIX, "data": {"counts": [3100, 6900]}}


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(1)
    true = rng.integers(2, size=3000)
    guess = np.where(rng.random(3000) < 0.8, true, 1 - true)
    frame = pd.DataFrame({"id": true, "guess": guess, "w": rng.random(3000), "E": rng.uniform(0.9, 3, 3000)})
    frame.loc[frame.index[frame.E > 1][:7], "E"] = np.nan
    return frame


@pytest.mark.parametrize("kind", ["csv", "parquet", "root", "pandas", "polars"])
def test_every_source_is_counted_alike(kind, events, tmp_path):
    source = {"pandas": events, "polars": pl.from_pandas(events)}.get(kind, str(tmp_path / f"part*.{kind}"))
    for i, part in enumerate([events[:1000], events[1000:]]):
        path = tmp_path / f"part{i}.{kind}"
        if kind == "root":
            with uproot.recreate(path) as file:
                file.mktree("showers", dict(part.dtypes)).extend({name: part[name].to_numpy() for name in part})
        elif kind in ("csv", "parquet"):
            getattr(part, f"to_{kind}")(path)
    result = bu.run_analysis(
        QUICK
        | {
            "energy": {"edges": [1, 2, 3], "log10": False},
            "response": {"events": source, "true": "id", "weight": "w", **COLUMNS},
            "data": {"events": source, **COLUMNS},
        }
    )
    for found, low in zip(result.solved["simulation"], (1, 2), strict=True):
        inside = events[events.E.between(low, low + 1, "left")]
        np.testing.assert_allclose(found.response.counts, pd.crosstab(inside.guess, inside.id, inside.w, aggfunc="sum"))
        squares = pd.crosstab(inside.guess, inside.id, inside.w**2, aggfunc="sum")
        np.testing.assert_allclose(found.response.variances, squares)
        assert found.observed.tolist() == np.bincount(inside.guess).tolist()
    assert "Data: 7 rows left out (no E)." in result.remarks
    assert f"Data: {(events.E < 1).sum()} rows left out (outside the energy bins)." in result.remarks


def test_kascade_is_recovered_in_all_six_bins(data):
    table, rng = pd.read_csv(data / "kascade" / "mass_by_energy.csv"), np.random.default_rng(2)
    truth, tests, observed = rng.dirichlet([5] * 5, 6), [], []
    for mix, (_, rows) in zip(truth, table.groupby("log10_energy_ev"), strict=True):
        matrix = rows.iloc[:, 2:].to_numpy()
        q = matrix / matrix.sum(1, keepdims=True)
        tests.append(rng.multinomial(matrix.sum(1), q))
        observed.append(rng.multinomial(20_000, mix @ q))
    result = bu.run_analysis(
        QUICK
        | {
            "classes": list(table.columns[2:]),
            "energy": {"edges": [14, 15, 15.5, 16, 16.5, 17, 18], "log10": True},
            "response": {"counts": tests, "rows": "true"},
            "data": {"counts": observed},
        }
    )
    rows = result.composition()
    pulls = np.array([(row.mean - true) / row.sd for row, true in zip(rows, truth.ravel(), strict=True)])
    assert np.abs(pulls).max() < SIGMAS
    for row, true in zip(result.mean_log_mass(), truth @ np.log([1, 4, 12, 28, 56]), strict=True):
        assert abs(row.mean - true) < SIGMAS * row.sd


def test_a_bin_that_cannot_be_solved_does_not_stop_the_others():
    binned = {
        "energy": {"edges": [1, 2, 3], "log10": False},
        "response": {"rows": "predicted", "counts": [[[0, 1], [0, 9]], MATRIX["counts"]]},
        "data": {"counts": [[5, 5], [3100, 6900]]},
    }
    result = bu.run_analysis(QUICK | binned)
    assert "bin 1 to 2: Not solved: the test set has no events of class 0" in result.warnings[0]
    assert [(row.bin, round(row.mean, 2)) for row in result.composition()] == [("2 to 3", 0.3), ("2 to 3", 0.7)]


def test_models_give_a_band_and_the_weakest_limit():
    other = {"rows": "predicted", "counts": [[600, 100], [400, 900]], "name": "other"}
    result = bu.run_analysis(SMALL | {"response": [MATRIX, other], "limit": {"signal": 0}})
    row = result.composition()[0]
    assert (row.mean, row.models_low, row.models_high) == pytest.approx((0.3, 0.3, 0.42), abs=0.003)
    assert row.sd == pytest.approx(0.0128, rel=0.1)
    (weakest,) = result.limit_rows()
    assert (weakest.model, weakest.events) == ("other", 10_000)
    assert weakest.count_limit == bu.upper_limit(counts(other["counts"]), [3100, 6900], 0).count


def test_flux_limits_by_hand():
    """No background and no candidates: every count limit is 3.00 over the efficiency."""
    result = bu.run_analysis(
        QUICK
        | {
            "energy": {"edges": [1, 10, 100], "log10": False},
            "response": {"rows": "predicted", "counts": [[[0.5, 0], [0.5, 1]]] * 2, "test_size": np.inf},
            "data": {"counts": [[0, 10**6]] * 2},
            "selection": {"efficiency": 0.8},
            "limit": {"signal": 0, "exposure": [100, 300], "spectral_index": 2},
        }
    )
    count, (first, second) = -np.log(0.05) / 0.5 / 0.8, result.fluxes
    assert (first.in_bin, second.in_bin) == pytest.approx((count / 100, count / 300), rel=1e-3)
    # Of an E⁻² flux above 1, the bins hold 0.9 and 0.09.
    assert first.integral == pytest.approx(count / (0.9 * 100 + 0.09 * 300), rel=1e-3)
    assert second.integral == pytest.approx(count / (0.9 * 300), rel=1e-3)
    assert first.differential == pytest.approx(count / 100 / 0.9 / 10, rel=1e-3)


def test_selection_gives_the_particles_arriving():
    result = bu.run_analysis(SMALL | {"selection": {"efficiency": {"0": 0.3, "1": 0.7}}})
    assert result.composition()[0].mean == pytest.approx(0.5, abs=0.003)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"levle": 0.9}, "unknown key levle; did you mean 'level'"),
        ({"limit": {"signal": 0, "exposur": 1}}, "limit.exposur; did you mean 'exposure'"),
        ({"limit": {"signal": "photon"}}, "'photon' is unknown"),
        ({"level": 95}, "level: input should be less"),
        ({"format": 2}, "format = 2 is not known"),
        ({"response": {"counts": [[8, 1], [2, 9]]}}, r"response\[0\]: counts need rows"),
        ({"data": {"file": "missing.csv"}}, "missing.csv"),
        ({"data": {"events": "none*.csv", "predicted": "p"}}, "no file matches"),
        ({"energy": {"edges": [2, 1], "log10": True}}, "energy.edges: must increase"),
    ],
)
def test_an_error_names_the_key(change, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.run_analysis(SMALL | change)


def ready(root, name, monkeypatch):
    monkeypatch.chdir(root / "models")
    return bu.run_analysis(tomllib.loads((root / "models" / f"{name}.toml").read_text()) | QUICK)


def test_the_santa_clara_model(root, monkeypatch):
    row = ready(root, "santa_clara", monkeypatch).composition()[0]
    assert row.high == pytest.approx(0.0189, abs=0.001)


def test_the_churn_model(root, cli, tmp_path):
    found = json.loads(cli("run", root / "models" / "churn.toml", "-o", tmp_path / "out", "--json").out)
    assert [total["value"] for total in found["rankings"]["all"]["totals"].values()] == pytest.approx([49_300, 29_700])


def test_the_photon_model(root, monkeypatch):
    result = ready(root, "photon_search", monkeypatch)
    assert all(0 < flux.in_bin < 1 and 0 < flux.integral < 1 for flux in result.fluxes)
    assert max(row.least_sigma for row in result.limit_rows()) < 3
