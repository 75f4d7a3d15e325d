"""A made-up air-shower experiment with known spectra, for examples and first trials. It describes no real detector."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .._support import checks
from .._support.types import Array, ByEvent, Seed
from .migration import Migration
from .thrown import Thrown

CLASSES = ("p", "He", "N", "Fe")
_LOG_MASS = np.log([1, 4, 14, 56])
_LOG10_CHARGE = np.log10([1, 2, 7, 26])
_CLASS_BORDERS = (_LOG_MASS[1:] + _LOG_MASS[:-1]) / 2
_LOW, _HIGH = 14.4, 17.6
_EDGES = np.linspace(15, 17, 21).round(1)
_GRID = np.linspace(_LOW, _HIGH, 1601)


def _shape(energy: Array) -> Array:
    """dN/dlog10 E (energy, class): E^−2.6, steepening to E^−3.5 at a rigidity of 10^15.5 V."""
    energy = np.asarray(energy)[:, None]
    beyond_knee = 10 ** (3 * (energy - 15.5 - _LOG10_CHARGE))
    return np.array([0.38, 0.34, 0.17, 0.11]) * 10 ** (-1.6 * (energy - 15)) * (1 + beyond_knee) ** (-0.9 / 3)


def _acceptance(energy: Array, log_mass: Array) -> Array:
    return special.ndtr((energy - 14.75 - 0.04 * log_mass) / 0.15)


def _energy_reading(energy: Array, log_mass: Array) -> tuple[Array, Array]:
    """Mean and deviation of the reconstructed energy: 10% high for protons, and 12% low for iron."""
    return energy + 0.041 - 0.024 * log_mass, 0.09 - 0.015 * (energy - 15)


def _mass_reading(energy: Array, log_mass: Array) -> tuple[Array, Array]:
    """Mean and deviation of the estimated ln A. The nearest class is the prediction."""
    return log_mass - 0.1 * (energy - 16), 0.8 - 0.08 * (energy - 15)


class ToyShowers(NamedTuple):
    """A toy experiment. Its exposure is 1, and its energies are log10(E/eV).

    Attributes
    ----------
    migration : Migration
        The simulation, tallied.
    observed : ndarray
        The data's counts (energy bin, predicted class).
    events : dict
        The selected simulated events: `true`, `predicted`, `true_energy` and `energy`.
    thrown : Thrown
        What was thrown of each class.
    density : callable
        The true dN/dlog10 E (energy, class) at given energies.
    """

    migration: Migration
    observed: Array
    events: dict[str, Array]
    thrown: Thrown
    density: Callable[[Array], Array]

    def flux(self, edges: ByEvent) -> Array:
        """The true flux (bin, class) in bins of true energy."""
        ends = checks.numbers_of(edges, "edges", ndim=1)
        steps = np.diff(ends)[:, None] / 1000
        energies = ends[:-1, None] + steps * (np.arange(1000) + 0.5)
        return self.density(energies.ravel()).reshape(*energies.shape, -1).sum(1) * steps


def toy_showers(seed: Seed = None, *, events: float = 1e6, thrown: int = 50_000, mass_bias: float = 0.0) -> ToyShowers:
    """Simulate p, He, N and Fe showers with knees at one rigidity, seen by a detector whose energy depends on mass.

    Parameters
    ----------
    seed : int, optional
        Reproduces the toy.
    events : float
        The expected number of data events between 10^15 and 10^17 eV.
    thrown : int
        The simulated showers of each class, thrown as E⁻¹.
    mass_bias : float
        How much heavier in ln A the simulation makes showers look than the data do, as a wrong hadronic model would.

    Returns
    -------
    ToyShowers
        With `migration`, `observed`, the simulated `events`, `thrown`, and the truth as `density` and `flux(edges)`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> showers.observed.shape, showers.flux([15, 16, 17]).shape
    ((20, 4), (2, 4))
    """
    events, thrown = checks.number(events, "events", 1, checks.MAX_COUNT), checks.whole(thrown, "thrown", 1000, 1e7)
    rng = np.random.default_rng(checks.seed_number(seed))
    simulated = _simulate(rng, thrown, checks.number(mass_bias, "mass_bias", -2, 2))
    generation = Thrown(events=thrown, index=1, low=_LOW, high=_HIGH)
    migration = Migration.from_events(**simulated, edges=_EDGES, thrown=generation, classes=CLASSES)  # type: ignore[arg-type]
    expected = _expected_counts()
    scale = events / expected.sum()
    return ToyShowers(migration, rng.poisson(scale * expected), simulated, generation, lambda e: scale * _shape(e))


def _simulate(rng: np.random.Generator, thrown: int, mass_bias: float) -> dict[str, Array]:
    true = np.repeat(np.arange(len(CLASSES)), thrown)
    true_energy = rng.uniform(_LOW, _HIGH, len(true))
    selected = rng.random(len(true)) < _acceptance(true_energy, _LOG_MASS[true])
    true, true_energy = true[selected], true_energy[selected]
    energy = rng.normal(*_energy_reading(true_energy, _LOG_MASS[true]))
    predicted = np.searchsorted(_CLASS_BORDERS, rng.normal(*_mass_reading(true_energy, _LOG_MASS[true])) + mass_bias)
    names = np.array(CLASSES)
    return {"true": names[true], "predicted": names[predicted], "true_energy": true_energy, "energy": energy}


def _expected_counts() -> Array:
    """The spectra's shape, folded through the detector by integration and not through the simulation."""
    energy = (_GRID[1:] + _GRID[:-1]) / 2
    selected = _shape(energy) * np.diff(_GRID)[:, None] * _acceptance(energy[:, None], _LOG_MASS)

    def chances(borders: Array, mean: Array, deviation: Array) -> Array:
        return np.diff(special.ndtr((borders[:, None, None] - mean) / deviation), axis=0)

    in_bin = chances(_EDGES, *_energy_reading(energy[:, None], _LOG_MASS))
    in_outcome = chances(np.r_[-np.inf, _CLASS_BORDERS, np.inf], *_mass_reading(energy[:, None], _LOG_MASS))
    return np.tensordot(in_bin * selected, in_outcome, ((1, 2), (1, 2)))
