"""Coverage of integral limits, and false discoveries over ten nested thresholds, in toys drawn event by event.

Every toy draws its own simulation as well as its data. Protons fall as E^-2.7, energies are smeared, and the classifier
improves with energy, so nothing within a bin is as flat as the limits take it to be.
"""

import argparse
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import bayes_unfold as bu
from benchmarks.harness import show

LOWEST, HIGHEST = 17.4, 22.0  # log10 of the true energies that occur in the data
EDGES = np.append(np.linspace(18, 19.8, 10).round(1), math.inf)
THROWN = bu.Thrown(events=20_000, index=1, low=LOWEST, high=21)
SIMULATED_PROTONS = 40_000
PROTON_INDEX, SIMULATED_PROTON_INDEX, PHOTON_INDEX = 2.7, 2.0, 2.0
RESOLUTION = 0.08
EXPOSURE = 100.0
ONE_CUT = 2.8
CUT_BY_THRESHOLD = dict(zip(EDGES[:-1].tolist(), np.linspace(3.1, 1.8, 10).tolist(), strict=True))
CHECKED = [18.0, 18.6, 19.2, 19.8]


class Case(NamedTuple):
    name: str
    photons: float  # expected above 10^18 eV
    protons: float = 2000  # likewise; that leaves 1.7 in the last bin
    photon_energy: float = 1.0  # reconstructed over true
    true_energies: bool = False
    cut: float | dict = ONE_CUT
    flux_given: bool = False
    judged_as_reconstructed: bool = False  # whether the truth is the flux above a reconstructed energy
    simulated: float = 1.0  # scales the size of the simulation


COVERAGE = [
    Case("8 photons", 8),
    Case("40 photons", 40),
    Case("300 photons", 300),
    Case("300 photons, a cut per threshold", 300, cut=CUT_BY_THRESHOLD),
    Case("half energy, 40 photons", 40, photon_energy=0.5, true_energies=True),
    Case("half energy, 300 photons", 300, photon_energy=0.5, true_energies=True),
    Case("half energy, 300 photons, all-particle flux given", 300, 2000, 0.5, true_energies=True, flux_given=True),
    Case("half energy, 300 photons, true energies NOT given", 300, photon_energy=0.5),
]
RESOLUTION_CASES = [
    Case("300 photons, judged in reconstructed energy", 300, judged_as_reconstructed=True),
    Case("300 photons, true energies given", 300, true_energies=True),
    Case("300 photons, true energies and all-particle flux given", 300, true_energies=True, flux_given=True),
]
NO_SIGNAL = [
    Case("one cut", 0),
    Case("a cut per threshold", 0, cut=CUT_BY_THRESHOLD),
    Case("a loose cut, half energy", 0, photon_energy=0.5, true_energies=True, cut=1.5),
]


def power_law(rng, size, index, high=HIGHEST):
    """log10 energies from LOWEST to `high`."""
    if index == 1:
        return rng.uniform(LOWEST, high, size)
    return LOWEST + np.log10(rng.uniform(10 ** ((1 - index) * (high - LOWEST)), 1, size)) / (1 - index)


def above(threshold, at_first_edge, index):
    return at_first_edge * 10 ** ((1 - index) * (np.asarray(threshold) - EDGES[0]))


def detect(rng, true_energy, is_photon, case):
    """Reconstructed energies and scores."""
    energy = rng.normal(true_energy + is_photon * math.log10(case.photon_energy), RESOLUTION)
    return energy, rng.normal(is_photon * (2.8 + 0.4 * (true_energy - EDGES[0])))


def draw_data_set(rng, case):
    def sample(photons, protons):
        true_energy = np.append(photons, protons)
        is_photon = np.arange(len(true_energy)) < len(photons)
        return true_energy, is_photon, *detect(rng, true_energy, is_photon, case)

    def arriving(number, index):
        return power_law(rng, rng.poisson(above(LOWEST, number, index)), index)

    thrown = replace(THROWN, events=round(THROWN.events * case.simulated))
    true_energy, is_photon, energy, scores = sample(
        power_law(rng, thrown.events, THROWN.index, THROWN.high),
        power_law(rng, round(SIMULATED_PROTONS * case.simulated), SIMULATED_PROTON_INDEX),
    )
    photon_tilt = 0 if case.true_energies else THROWN.index - PHOTON_INDEX
    tilt = np.where(is_photon, photon_tilt, SIMULATED_PROTON_INDEX - PROTON_INDEX)
    *_, data_energy, data_scores = sample(arriving(case.photons, PHOTON_INDEX), arriving(case.protons, PROTON_INDEX))
    return bu.DataSet.from_events(
        signal=True,
        edges=EDGES,
        exposure=EXPOSURE,
        cut=case.cut,
        true=is_photon,
        scores=scores,
        energy=energy,
        weights=10 ** (tilt * (true_energy - EDGES[0])),
        data_scores=data_scores,
        data_energy=data_energy,
        **({"true_energy": true_energy, "thrown": thrown} if case.true_energies else {}),
    )


def coverage(case, toys, rng, thresholds=CHECKED):
    """The share of toys that cover the flux, and the fraction, above each threshold.

    A toy that has no events above a threshold claims no fraction there, and is left out of that share.
    """

    def true_flux(number, index):
        spill = math.exp(((index - 1) * math.log(10) * RESOLUTION) ** 2 / 2) if case.judged_as_reconstructed else 1
        return spill * above(thresholds, number, index) / EXPOSURE

    flux = true_flux(case.photons, PHOTON_INDEX)
    all_particles = flux + true_flux(case.protons, PROTON_INDEX)
    options = {"thresholds": thresholds, "all_particle_flux": all_particles if case.flux_given else None}
    rows = [bu.integral_limits(draw_data_set(rng, case), True, **options).integral for _ in range(toys)]
    flux_limits = np.array([[row.flux for row in toy] for toy in rows])
    fraction_limits = np.array([[row.fraction for row in toy] for toy in rows])
    claimed = np.isfinite(fraction_limits).sum(0)
    return (flux_limits >= flux).mean(0), (fraction_limits >= flux / all_particles).sum(0) / claimed


def false_discoveries(case, toys, rng):
    """The share of toys with a local p below 5% anywhere, and with a global p below 5%."""
    found = [bu.integral_limits(draw_data_set(rng, case), True).significance for _ in range(toys)]
    return np.mean([(one.local_p_value < 0.05, one.p_value < 0.05) for one in found], axis=0)


def resolution_table(toys):
    """The fraction's default denominator is counted in reconstructed energy, which shows with many photons."""
    rng = np.random.default_rng(2)
    rows = [[case.name, *(f"{one[0]:.3f}" for one in coverage(case, toys, rng, [18.0]))] for case in RESOLUTION_CASES]
    show("Coverage above 18.0, with photons reconstructed at their own energy", ["case", "flux", "fraction"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=500)
    toys, rng = parser.parse_args().toys, np.random.default_rng(1)
    error = f"{toys} toys each, so 5% is known to ±{100 * math.sqrt(0.05 * 0.95 / toys):.1f}%"
    rows = []
    for case in COVERAGE:
        rows.append([case.name, *(" ".join(f"{share:.3f}" for share in one) for one in coverage(case, toys, rng))])
    show(f"Coverage of 95% limits above true {CHECKED}; {error}", ["case", "flux", "fraction"], rows)
    rows = [[case.name, *(f"{share:.3f}" for share in false_discoveries(case, toys, rng))] for case in NO_SIGNAL]
    show(f"No signal, ten thresholds and their bins; {error}", ["case", "any local p < 5%", "global p < 5%"], rows)
    resolution_table(toys)


if __name__ == "__main__":
    main()
