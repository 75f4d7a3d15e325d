"""Analyses with true energies: their keys, their numbers and their output folder."""

import json
import re
import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest

import bayes_unfold as bu
from bayes_unfold.analysis.run import parse
from bayes_unfold.analysis.sources import Sources
from bayes_unfold.analysis.spectra.inputs import gather

CLASSES = ["p", "He", "N", "Fe"]
EDGES = [15.4, 15.8, 16.2, 16.6]
THROWN = {"events": 5000, "index": 1, "low": 14.4, "high": 17.6}
COLUMNS = {name: name for name in ("true", "predicted", "true_energy", "energy")}


@pytest.fixture(scope="module")
def showers():
    return bu.toy_showers(seed=1, events=1e5, thrown=5000)


@pytest.fixture
def settings(showers):
    return {
        "format": 1,
        "seed": 1,
        "classes": CLASSES,
        "energy": {"edges": showers.migration.edges, "log10": True},
        "data": {"counts": showers.observed},
        "response": {"events": pd.DataFrame(showers.events), **COLUMNS, "thrown": THROWN},
        "spectra": {"exposure": 10},
        "validation": {"toys": 0},
    }


def changed(settings, section, **keys):
    """A key given as None is taken out."""
    return settings | {section: {k: v for k, v in (settings.get(section, {}) | keys).items() if v is not None}}


def inputs(settings, folder):
    return gather(parse(settings), Sources(folder))


@pytest.fixture(scope="module")
def ready(root, tmp_path_factory):
    """The ready analysis, in fewer bins and with fewer toys, and with a model's name that is not plain."""
    folder = tmp_path_factory.mktemp("spectra")
    shutil.copytree(root / "models" / "simulated", folder / "simulated")
    text = (root / "models" / "spectra.toml").read_text(encoding="utf-8").replace('"model B"', '"<b>$B_"')
    (folder / "spectra.toml").write_text(f"{text}edges = {EDGES}\n[validation]\ntoys = 1\n", encoding="utf-8")
    return bu.run_analysis(folder / "spectra.toml", folder / "out", workers=1), folder / "out"


def test_the_ready_analysis_recovers_the_spectra_that_made_its_data(ready):
    result, output = ready
    truth = bu.toy_showers(seed=0, events=4e6, thrown=1000).flux(EDGES) / 2e12
    table = pd.read_csv(output / "tables" / "flux.csv").query("model == 'model A'")
    assert list(table["class"]) == CLASSES * 3 and set(table["unit"]) == {"1/(m² sr s)"}
    np.testing.assert_array_less(np.abs(table["mean"] - truth.ravel()), 4 * table["sd"])
    np.testing.assert_array_less(table["sd"], 0.05 * truth.ravel())
    assert result.trustworthy

    curves = pd.read_csv(output.parent / "simulated" / "spectra_truth.csv").query("15.39 < energy < 15.81")
    per_decade = curves[CLASSES].to_numpy() * np.log(10) * 10 ** curves[["energy"]].to_numpy()
    np.testing.assert_allclose(np.trapezoid(per_decade, curves["energy"], axis=0), truth[0], rtol=0.01)


def test_every_output_has_the_same_numbers(ready):
    result, output = ready
    stored = json.loads((output / "results.json").read_text())
    saved = bu.load_spectra(output / "draws" / "spectra.nc")
    table, covariance = (pd.read_csv(output / "tables" / name) for name in ("flux.csv", "covariance/flux.csv"))
    for name, model in result.spectra.models.items():
        flux = model.flux(EDGES)
        np.testing.assert_allclose(table[table["model"] == name]["high"], flux.interval().high.ravel(), rtol=1e-9)
        np.testing.assert_allclose(covariance[covariance["model"] == name].iloc[:, 4:-2], flux.covariance, rtol=1e-9)
        np.testing.assert_allclose(stored["spectra"]["flux"]["models"][name]["mean"], flux.mean)
        np.testing.assert_allclose(saved.models[name].flux(EDGES).mean, flux.mean)
    np.testing.assert_allclose(table["exposure_high"], table["median"] / 0.97)
    assert "2.9\\% +3.1\\%" in (output / "tables" / "flux.tex").read_text(encoding="utf-8")
    assert stored["validation"]["toys"] == 1 and "inverse" in stored["comparison"]["contrasts"]
    assert "simulated/spectra_truth.csv" in stored["provenance"]["input_sha256"]
    assert sorted(path.relative_to(output).as_posix() for path in output.rglob("*.*")) == stored["files"]
    assert {"hepdata/submission.yaml", "figures/spectra.pdf", "figures/migration_model2.png"} < set(stored["files"])


def test_the_report_opens_with_the_answer_and_keeps_names_as_text(ready):
    page = (ready[1] / "report.html").read_text(encoding="utf-8")
    sections = ["Results", "Tables", "Fit", "Comparison", "Migration", "Diagnostics", "Validation", "Provenance"]
    assert re.findall(r"<h2[^>]*>(\w+)", page) == sections
    assert "p, He, N, Fe from 10^15.4 to 10^16.6 eV in true energy" in page
    assert "<b>" not in page and "under &lt;b&gt;$B_" in page


def test_one_class_in_plain_energies_gives_an_all_particle_spectrum(showers, settings, tmp_path):
    events = pd.DataFrame(
        {name: 10 ** showers.events[name][showers.events["true"] == "p"] for name in list(COLUMNS)[2:]}
    )
    events.loc[0, "energy"] = np.nan
    counts = np.random.default_rng(1).poisson(
        showers.migration.sums[:, :, 0].sum(1) @ 10 ** (-1.7 * (showers.migration.cell_centres - 17))
    )
    thrown = THROWN | {"low": 10**14.4, "high": 10**17.6}
    settings = changed(settings, "response", events=events, true=None, predicted=None, thrown=thrown)
    settings |= {"classes": None, "energy": {"edges": 10**showers.migration.edges, "log10": False}}
    result = bu.run_analysis(settings | {"data": {"counts": counts}}, tmp_path / "out")
    assert all(name.startswith("all_particle") for name in result.quantities)
    index = result.spectra.spectral_index([10**15.4, 10**16.4], total=True)
    assert abs(index.mean[0] - 2.7) < 4 * index.sd[0] < 0.5
    assert "true_energy_low" in pd.read_csv(tmp_path / "out" / "tables" / "all_particle.csv")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert page.index("The all-particle spectrum") < page.index("1 rows left out (no energy)") < page.index("<img")


HALVES = [THROWN | {"events": 2500, "high": 16}, THROWN | {"events": 2500, "low": 16}]
HISTOGRAM = {"counts": [1250, 1250, 2500], "edges": [14.4, 15.2, 16, 17.6]}


@pytest.mark.parametrize(
    "thrown",
    [
        HALVES,
        HISTOGRAM,
        bu.Thrown(**THROWN),
        {"Fe": HALVES, "p": HISTOGRAM | {"index": 1}, "He": THROWN, "N": [THROWN]},
    ],
)
def test_every_form_of_thrown(showers, settings, thrown, tmp_path):
    migration = inputs(changed(settings, "response", thrown=thrown), tmp_path).migrations["simulation"]
    np.testing.assert_allclose(migration.thrown, 5000 / 160)
    np.testing.assert_array_equal(migration.sums, showers.migration.sums)


def test_every_form_of_data(showers, settings, tmp_path):
    observed, centres = showers.observed, showers.migration.edges[:-1] + 0.05
    rows = pd.DataFrame({"e": np.repeat(centres, 4), "guess": CLASSES * 20, "n": observed.ravel()})
    for i, row in enumerate(observed):
        pd.Series(row, CLASSES, name="count")[::-1].to_csv(tmp_path / f"{i}.csv", index_label="class")
    events = {"events": pd.concat([rows, rows[:3].assign(e=14.9)]), "energy": "e", "predicted": "guess", "count": "n"}
    forms = [
        {"data": {"file": [f"{i}.csv" for i in range(20)]}},
        {"data": {"counts": observed[:, ::-1]}, "outcomes": CLASSES[::-1]},
        {"data": {"counts": [dict(zip(CLASSES, row, strict=True)) for row in observed]}},
        {"data": {"counts": dict(zip(CLASSES, observed.T, strict=True))}},
        {"data": events},
    ]
    for form in forms:
        found = inputs(settings | form, tmp_path)
        np.testing.assert_array_equal(found.observed, observed)
    assert "Data: 3 rows left out (outside the energy bins)." in found.remarks and not found.warnings


def test_incomplete_data_are_a_warning(settings, tmp_path):
    events = pd.DataFrame({"e": [15.5, np.nan, 16, 12], "guess": ["p", "p", None, "Fe"]})
    found = inputs(settings | {"data": {"events": events, "energy": "e", "predicted": "guess"}}, tmp_path)
    assert found.observed.sum() == 1 and found.warnings[0].startswith("2 rows of the data lack a value")


@pytest.mark.parametrize("score", [{}, {"score": {"cut": 0.5}}, {"score": {"bins": 3}}])
def test_the_first_model_settles_the_score_bins(showers, settings, score, tmp_path):
    events = settings["response"]["events"]
    events["s"] = np.random.default_rng(1).normal(events["true"] == "Fe")
    first = changed(settings, "response", predicted=None, score="s")["response"]
    second = first | {"name": "shifted", "events": events.assign(s=events["s"] + 0.3)}
    data = {"events": events[::7], "score": "s", "energy": "energy"}
    found = inputs(settings | {"response": [first, second], "data": data} | score, tmp_path)
    central, shifted = found.migrations.values()
    assert central.outcomes == shifted.outcomes
    np.testing.assert_array_equal(found.observed, central.count(energy=events["energy"][::7], scores=events["s"][::7]))


@pytest.mark.parametrize(
    ("section", "keys", "message"),
    [
        ("selection", {"efficiency": 0.5}, "acceptance is what was selected over what was thrown"),
        ("limit", {"signal": "p"}, "does not suit a rare class"),
        ("metrics", {}, "without true_energy"),
        ("costs", {}, "without true_energy"),
        ("thrown", THROWN, r"thrown belongs in each \[\[response\]\]"),
        ("posterior", {"prior": 1}, "posterior: prior does not apply to spectra"),
        ("posterior", {"masses": {"p": 1}}, "masses has no value for 'He'"),
        ("response", {"true_energy": None}, r"response\[0\].true_energy is missing"),
        ("response", {"thrown": None, "throne": THROWN}, "unknown key .*throne.*thrown"),
        ("response", {"file": "matrix.csv"}, "a matrix holds no true energies"),
        ("response", {"thrown": 5000}, "thrown: give a table of events"),
        ("response", {"thrown": {"events": 5}}, "thrown: the key index is missing"),
        ("response", {"thrown": {"p": THROWN | {"hihg": 1}}}, "thrown.p: unknown key hihg"),
        ("response", {"thrown": {"p": THROWN}}, "no entry for 'He'"),
        ("response", {"thrown": THROWN | {"events": "many"}}, "thrown events must be a number"),
        ("response", {"true": None}, "classes need a true column"),
        ("spectra", {"exposure": None}, "spectra.exposure is missing"),
        ("spectra", {"exposure_unit": " "}, "exposure_unit must be text"),
        ("spectra", {"edges": [14, 15]}, "spectra.edges.*within the thrown range"),
        ("spectra", {"curves": "none.csv"}, "none.csv"),
        ("data", {"counts": [[1, 2, 3, 4]]}, "one entry for each of the 20 energy bins"),
        ("data", {"counts": None, "events": "a.csv", "energy": "e"}, "predicted column, or none"),
        ("data", {"counts": None, "events": "a.csv", "predicted": "p"}, "name of their energy column"),
    ],
)
def test_faults_are_named_before_the_work(settings, section, keys, message, tmp_path):
    with pytest.raises(bu.UnfoldError, match=message):
        inputs(changed(settings, section, **keys), tmp_path)


def test_true_energy_needs_the_spectra_section(settings):
    del settings["spectra"]
    with pytest.raises(bu.UnfoldError, match=r"need a \[spectra\] section"):
        bu.run_analysis(settings)


def test_curves_are_matched_by_name_and_sorted(settings, write, tmp_path):
    write("A model\n\nfe;Energy;all;Si\n2,5e-30;16;1e-29;1\n;15,5;2e-28;1\n4e-28;15;3e-27;1\n")
    found = inputs(changed(settings, "spectra", curves="table.csv"), tmp_path)
    assert found.remarks == ["Curves: columns that name no class are not drawn ('Si')."]
    assert {name: [part.tolist() for part in curve] for name, curve in found.curves.items()} == {
        "Fe": [[15, 16], [4e-28, 2.5e-30]],
        "all": [[15, 15.5, 16], [3e-27, 2e-28, 1e-29]],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("E,p\n15,1\n16,2\n", "need a column 'energy'"),
        ("energy,Si\n15,1\n16,2\n", "in a column for any of 'p', 'He'"),
        ("energy,p\n1e15,1\n1e16,2\n", "no logarithm"),
        ("energy,p\n6,1\n7,2\n", "outside the bins of true energy"),
        ("energy,p\n15,-1\n16,2\n", "none negative"),
        ("energy,p\n15,1\n15,2\n16,1\n", "more than one value"),
        ("energy,p\n15,1\n,2\n16,1\n", "'p' is 2 has no energy"),
        ("energy,p\n", "no rows"),
    ],
)
def test_faults_in_curves(settings, write, text, message, tmp_path):
    with pytest.raises(bu.UnfoldError, match=f"table.csv.*{message}"):
        inputs(changed(settings, "spectra", curves=write(text)), tmp_path)


@pytest.mark.parametrize("name", ["photon_search.toml", "mass_composition.toml"])
def test_without_true_energy_the_bins_are_called_reconstructed(name, root, monkeypatch):
    from bayes_unfold.analysis.report.figures import headline_figures

    monkeypatch.chdir(root / "models")
    settings = tomllib.loads((root / "models" / name).read_text(encoding="utf-8"))
    result = bu.run_analysis(settings | {"validation": {"toys": 0}}, workers=1)
    by_energy = [table for table in result.tables() if not table.title.startswith(("Checks", "Cuts", "Systematic"))]
    assert {table.header[0] for table in by_energy} == {"log10 reconstructed energy"}
    assert not [name for name, table in result.named_tables(full_precision=True).items() if " " in table.header[0]]
    assert all("reconstructed energy" in ax.get_xlabel() for _, ax in headline_figures(result))
    assert "reconstructed energy" in result.notes()[0] and "true_energy and thrown" in result.notes()[1]
