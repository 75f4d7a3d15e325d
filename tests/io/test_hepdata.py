import socket
from dataclasses import replace

import numpy as np
import pytest
import yaml
from hepdata_validator.full_submission_validator import FullSubmissionValidator

import bayes_unfold as bu
from bayes_unfold._support import safety
from bayes_unfold.io.hepdata import hepdata_files

EDGES = [15.2, 15.8, 16.4, 16.8, 17.0]


@pytest.fixture(scope="module")
def spectra():
    """Few data, so that some classes have only limits."""
    showers = bu.toy_showers(seed=1, events=2e4)
    models = {"EPOS": showers.migration, "no: #1": bu.toy_showers(seed=2, mass_bias=0.1).migration}
    return bu.unfold_spectra(
        models, showers.observed, 300, 1, min_ess=200, energy_scale_uncertainty=0.1, exposure_uncertainty=0.05
    )


@pytest.fixture(scope="module")
def folder(spectra, tmp_path_factory):
    path = tmp_path_factory.mktemp("submission") / "new"
    bu.write_hepdata(spectra, path, EDGES, exposure_unit="m² sr s", title="Four groups")
    return path


@pytest.fixture(scope="module")
def plain_energies(root):
    return bu.load_spectra(root / "tests" / "stored" / "spectra_format_1.nc")


@pytest.fixture
def assert_valid(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)  # the validator must need no network

    def check(folder):
        validator = FullSubmissionValidator()
        assert validator.validate(directory=str(folder)), {
            name: [found.message for found in messages] for name, messages in validator.get_messages().items()
        }

    return check


def read(path):
    return yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)


def column(table, name, **qualifiers):
    (found,) = [
        variable
        for variable in table["dependent_variables"]
        if variable["header"]["name"] == name
        and qualifiers.items() <= {entry["name"]: entry["value"] for entry in variable["qualifiers"]}.items()
    ]
    return found


def test_the_submission_is_valid(folder, assert_valid):
    assert_valid(folder)
    assert {"flux", "all_particle_flux", "fractions", "mean_log_mass", "flux_covariance"} <= {
        path.stem for path in folder.iterdir()
    }


@pytest.mark.parametrize("model", ["EPOS", "no: #1"])
def test_fluxes_are_measurements_or_limits_but_never_both(spectra, folder, model):
    table, flux = read(folder / "flux.yaml"), spectra.models[model].flux(EDGES)
    widths = np.diff(10 ** np.array(EDGES))[:, None]
    established, limits, medians = flux.established(), flux.interval(0.95).high / widths, flux.median / widths
    assert established.any(0).all()
    assert not established.all(0).any()
    for b, name in enumerate(spectra.classes):
        values = column(table, "dΦ/dE", group=name, model=model)["values"]
        upper = column(table, "upper limit on dΦ/dE", group=name, model=model, credibility="95%")["values"]
        sources = column(table, "set by", group=name, model=model)["values"]
        assert [entry["value"] == "prior" for entry in sources] == flux.prior_dominated[:, b].tolist()
        for i, (value, limit) in enumerate(zip(values, upper, strict=True)):
            if established[i, b]:
                assert (value["value"], limit["value"]) == (pytest.approx(medians[i, b], 1e-5, 0), "-")
            else:
                assert (value, limit["value"]) == ({"value": "-"}, pytest.approx(limits[i, b], 1e-5, 0))


def test_errors_are_labelled_apart(spectra, folder):
    protons = column(read(folder / "flux.yaml"), "dΦ/dE", group="p", model="EPOS")
    assert protons["header"]["units"] == "eV^-1 / (m² sr s)"
    first = protons["values"][0]
    errors = {error["label"]: error["asymerror"] for error in first["errors"]}
    assert list(errors) == ["stat", "sys,hadronic model (EPOS, no: #1)", "sys,energy scale", "sys,exposure"]
    relative = {
        label: [ends["minus"] / first["value"], ends["plus"] / first["value"]] for label, ends in errors.items()
    }
    low, median, high = np.quantile(spectra.flux(EDGES).draws[..., 0, 0], [0.16, 0.5, 0.84])
    assert relative["stat"] == pytest.approx([low / median - 1, high / median - 1], 1e-3)
    assert relative["sys,exposure"] == pytest.approx([1 / 1.05 - 1, 1 / 0.95 - 1], 1e-3)


def test_each_covariance_stands_beside_its_bins_and_groups(spectra, folder):
    table, flux = read(folder / "flux_covariance.yaml"), spectra.differential_flux(EDGES)
    columns = [variable["values"] for variable in table["independent_variables"] + table["dependent_variables"]]
    assert len(columns[0]) == flux.established().sum() ** 2

    def draws(energy, group):
        return flux.draws[..., EDGES.index(energy["low"]), spectra.classes.index(group["value"].split()[1])].ravel()

    for energy, group, other_energy, other_group, entry in zip(*columns, strict=True):
        expected = np.cov(draws(energy, group), draws(other_energy, other_group))[0, 1]
        assert entry["value"] == pytest.approx(expected, 1e-8, 0)


def test_odd_names_and_warnings_are_kept(plain_energies, tmp_path, assert_valid):
    migration = replace(plain_energies.migration, classes=("1-4", "null"), warnings=("a doubt",))
    spectra = replace(plain_energies, migration=migration, other_models={})
    assert "mean_log_mass.yaml" not in hepdata_files(spectra)
    bu.write_hepdata(spectra, tmp_path, [1e6, 1e7], unit="GeV", masses={"null": 56, "1-4": 2})
    assert_valid(tmp_path)
    table = read(tmp_path / "fractions.yaml")
    assert table["independent_variables"] == [
        {"header": {"name": "true energy", "units": "GeV"}, "values": [{"low": 1e6, "high": 1e7}]}
    ]
    assert column(table, "fraction", group="null")["values"][0]["value"] < 0.5
    header, *tables = yaml.safe_load_all((tmp_path / "submission.yaml").read_text(encoding="utf-8"))
    assert "Warning: a doubt" in header["comment"]
    assert any("A is 2 for 1-4, 56 for null" in table["description"] for table in tables)


def test_one_class_has_only_a_flux(tmp_path, assert_valid):
    showers = bu.toy_showers(seed=1)
    migration = bu.Migration.from_events(
        true_energy=showers.events["true_energy"],
        energy=showers.events["energy"],
        edges=showers.migration.edges,
        thrown=bu.Thrown(events=200_000, index=1, low=14.4, high=17.6),
    )
    bu.write_hepdata(bu.unfold_spectra(migration, showers.observed.sum(1), seed=1, min_ess=200), tmp_path)
    assert_valid(tmp_path)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["flux", "flux_covariance", "submission"]
    assert column(read(tmp_path / "flux.yaml"), "dΦ/dE", group="all particles")


def test_no_file_is_replaced(plain_energies, write):
    mine = write("mine", "submission.yaml")
    for target in (mine, mine.parent):
        with pytest.raises(bu.UnfoldError, match="new or empty folder"):
            bu.write_hepdata(plain_energies, target)
    assert (mine.read_text(), list(mine.parent.iterdir())) == ("mine", [mine])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": None}, "unit must be text"),
        ({"exposure_unit": 3}, "exposure_unit must be text"),
        ({"title": " "}, "title must be text"),
        ({"edges": [15, 16]}, "thrown range"),
        ({"edges": np.logspace(6, 7, 140)}, "too large for HEPData"),
        ({"masses": [1]}, "masses"),
    ],
)
def test_bad_input_writes_nothing(plain_energies, tmp_path, options, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.write_hepdata(plain_energies, tmp_path / "new", **options)
    assert not any(tmp_path.iterdir())


def test_a_full_disk_leaves_nothing(plain_energies, tmp_path, monkeypatch):
    def write_to_disk(path, content):
        if content.startswith(b"independent_variables"):
            raise OSError(28, "No space left on device")
        path.write_bytes(content)

    monkeypatch.setattr(safety, "write_to_disk", write_to_disk)
    with pytest.raises(bu.UnfoldError, match="No space left"):
        bu.write_hepdata(plain_energies, tmp_path / "new")
    assert not any(tmp_path.iterdir())
