import dataclasses
from collections.abc import Mapping

import numpy as np
import pytest
import xarray as xr
from arviz_stats import summary

import bayes_unfold as bu
from bayes_unfold.io import saved_spectra


@pytest.fixture(scope="module")
def stored(root):
    return root / "tests" / "stored"


@pytest.fixture(scope="module")
def spectra():
    """Typed names, weights, bins of class probabilities, and two models that were thrown over different ranges."""

    def migration(seed, high):
        rng = np.random.default_rng(seed)
        heavy, energy = np.arange(4000) % 2, rng.uniform(14.5, high, 4000)
        score = 1 / (1 + np.exp(rng.normal(1 - 2 * heavy, 1)))
        built = bu.Migration.from_events(
            true=np.array([1, 56])[heavy],
            scores=np.column_stack([1 - score, score]),
            bins=[0.7],
            weights=rng.uniform(0.5, 1.5, 4000),
            true_energy=energy,
            energy=rng.normal(energy, 0.08),
            edges=[15, 15.3, 15.6],
            thrown=bu.Thrown(events=2500, index=1, low=14.5, high=high),
        )
        return dataclasses.replace(built, warnings=("a doubt",))

    models = {"EPOS/LHC": migration(1, 16.2), "Σ 2.3": migration(2, 16.4)}
    observed = np.outer([300, 100], np.ones(len(models["EPOS/LHC"].outcomes)))
    return bu.unfold_spectra(models, observed, 7.5, 2**70, min_ess=200, energy_scale_uncertainty=0.2)


@pytest.fixture(scope="module")
def saved(spectra, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "spectra.nc"
    bu.save_spectra(spectra, path, {"run": "12"})
    return path


def assert_same(found, expected):
    assert type(found) is type(expected)
    if dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif isinstance(expected, Mapping):
        assert_same(tuple(found.items()), tuple(expected.items()))
    elif isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


def test_every_field_comes_back(spectra, saved):
    loaded = bu.load_spectra(saved)
    assert_same(loaded, spectra)
    assert str(loaded) == str(spectra)


def test_arviz_reads_each_model(spectra, saved):
    tree = xr.load_datatree(saved, engine="h5netcdf")
    assert tree.attrs["run"] == "12"
    assert tree["posterior"]["coefficients"].encoding["zlib"]
    for group, model in zip((tree, tree["model_1"]), spectra.models.values(), strict=True):
        means = summary(group, var_names="all_particle", kind="stats", round_to="none")["mean"]
        np.testing.assert_allclose(means, model.all_particle().mean)


@pytest.mark.parametrize("name", ["posterior_format_1.nc", "posterior_format_2.nc"])
def test_a_posterior_is_sent_to_its_own_loader(stored, name):
    with pytest.raises(bu.UnfoldError, match="open it with load_posterior"):
        bu.load_spectra(stored / name)


def test_spectra_are_sent_to_their_own_loader(stored):
    with pytest.raises(bu.UnfoldError, match="open it with load_spectra"):
        bu.load_posterior(stored / "spectra_format_1.nc")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:90_000] + bytes([content[90_000] ^ 1]) + content[90_001:], "does not match"),
        (lambda content: content[:-1], "lost its checksum"),
        (lambda content: content[:50_000], "damaged"),
        (lambda content: b"", "not a saved set of spectra"),
    ],
)
def test_damage_is_refused(stored, write, damage, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.load_spectra(write(damage((stored / "spectra_format_1.nc").read_bytes()), "damaged.nc"))


def test_a_later_format_is_refused(saved, monkeypatch):
    monkeypatch.setattr(saved_spectra, "FORMAT_VERSION", 0)
    with pytest.raises(bu.UnfoldError, match="format 1, which needs a newer"):
        bu.load_spectra(saved)


def test_a_refused_save_leaves_the_old_file(spectra, write):
    path = write("mine", "spectra.nc")
    with pytest.raises(bu.UnfoldError, match="must be a Spectra"):
        bu.save_spectra(spectra.migration, path)
    with pytest.raises(bu.UnfoldError, match="is needed"):
        bu.save_spectra(spectra, path, {"bayes_unfold_format": "2"})
    assert (path.read_text(), list(path.parent.iterdir())) == ("mine", [path])
