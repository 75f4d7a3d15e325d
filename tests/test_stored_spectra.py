"""Saved spectra of every released format must keep opening, and keep their numbers."""

from pathlib import Path

import numpy as np

import bayes_unfold as bu


def test_spectra_format_1():
    spectra = bu.load_spectra(Path(__file__).parent / "stored" / "spectra_format_1.nc")
    assert (spectra.classes, list(spectra.models), spectra.seed) == ((("p", 1), "γ"), ["A", "B"], 1)
    assert (spectra.exposure, spectra.energy_scale_uncertainty, spectra.exposure_uncertainty) == (300, 0.1, 0.05)
    assert spectra.observed.tolist() == [[3000, 2000], [920, 640], [330, 230]]
    assert spectra.migration.count(energy=[3e6, 3e6, 5e6], scores=[0.2, 0.5, 0.9]).tolist() == [[0, 0], [1, 1], [0, 1]]
    flux = spectra.flux([1e6, 3e6, 1e7])
    np.testing.assert_allclose(flux.median, [[12.065200936, 7.176793758], [1.819854083, 1.337579662]])
    np.testing.assert_allclose(flux.systematics["models"].high[:, 0], [12.284783417, 2.045874647])
    np.testing.assert_allclose(spectra.fit.expected[0], [3007.330488, 2016.035206])
