"""The posterior of the spectra, and what it says in any bins of true energy."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._support import checks
from .._support.display import Description, Result, plain
from .._support.intervals import Interval
from .._support.types import Array, ByEvent, ByName, Names
from ..composition.masses import mass_numbers
from ..samplers.stopping import Diagnostics
from . import display
from .binned import Binned
from .energy import ROUNDING, as_given
from .folding import Problem
from .goodness import FoldedFit
from .migration import Migration

if TYPE_CHECKING:
    import xarray as xr

type Formula = Callable[["Spectra", Array, Array], Array]
"""A quantity (..., bin) or (..., bin, class), from spectra, coefficients (..., class, coefficient) and log10 edges."""

_DIFFERENCE_STEP = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Spectra(Result):
    """Converged draws of every class's smooth spectrum. Its methods give results in any bins of true energy.

    Attributes
    ----------
    migration : Migration
        The simulation.
    observed : ndarray
        The data's counts (bin, outcome).
    exposure : float
        What the particles arriving are divided by to give a flux.
    coefficients : ndarray
        Draws (chain, draw, class, coefficient) of the spline for ln(dN/dlog10 E) of the particles arriving.
    model : str
        The name of the simulation.
    other_models : dict
        The `Spectra` under each further simulation, by name.
    energy_scale_uncertainty, exposure_uncertainty : float
        Relative systematic uncertainties.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
    >>> spectra.classes, spectra.fit.residuals.shape
    (('p', 'He', 'N', 'Fe'), (20, 4))
    """

    made_by = "unfold_spectra"

    migration: Migration
    observed: Array
    exposure: float
    coefficients: Array = field(repr=False)
    diagnostics: Diagnostics
    seed: int
    model: str = "simulation"
    other_models: Mapping[str, "Spectra"] = field(default_factory=dict, repr=False)
    energy_scale_uncertainty: float = 0.0
    exposure_uncertainty: float = 0.0

    @property
    def classes(self) -> Names:
        """The true classes."""
        return self.migration.classes

    @property
    def models(self) -> dict[str, "Spectra"]:
        """The spectra under every simulation, this one first."""
        return {self.model: self, **self.other_models}

    @property
    def default_edges(self) -> Array:
        """Bins of about 0.2 in log10 true energy, within the range that the data measure."""
        return as_given(self.migration.measured_edges, self.migration.log10)

    @cached_property
    def problem(self) -> Problem:
        """The spline, the folding and the prior behind these draws."""
        return Problem.of(self.migration, self.observed)

    @cached_property
    def fit(self) -> FoldedFit:
        """The goodness of fit, with the folded counts and the residuals."""
        fitted_parameters = float(np.vdot(self._gaussian_covariance, self._information))
        return FoldedFit.of(self.problem, self.observed, self._flat, fitted_parameters)

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        """Reasons to doubt the numbers, under any of the models."""
        own = self.migration.warnings + self.fit.warnings
        if not self.other_models:
            return own
        others = [f"{name}: {text}" for name, other in self.other_models.items() for text in other.warnings]
        return (*(f"{self.model}: {text}" for text in own), *others)

    def flux(self, edges: ByEvent | None = None) -> Binned:
        """Each class's flux: the particles arriving in each bin of true energy, over the exposure.

        Parameters
        ----------
        edges : array_like, optional
            Bins of true energy, as logarithms if the migration's energies are. By default, `default_edges`.

        Returns
        -------
        Binned
            Shaped (bin, class).

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> (spectra.flux([15.4, 16]).mean / showers.flux([15.4, 16])).round(1)
        array([[1., 1., 1., 1.]])
        """
        return self._binned("flux", _flux, edges, is_flux=True)

    def all_particle(self, edges: ByEvent | None = None) -> Binned:
        """The flux of all classes together.

        Parameters
        ----------
        edges : array_like, optional
            As for `flux`.

        Returns
        -------
        Binned
            Shaped (bin,).

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> (spectra.all_particle([15.4, 16]).mean / showers.flux([15.4, 16]).sum(1)).round(1)
        array([1.])
        """
        return self._binned("all-particle flux", _summed(_flux), edges, is_flux=True)

    def differential_flux(self, edges: ByEvent | None = None, power: float = 0.0, *, total: bool = False) -> Binned:
        """E^`power` dΦ/dE, averaged over each bin of true energy.

        Parameters
        ----------
        edges : array_like, optional
            As for `flux`.
        power : float
            The power of energy that flattens the spectrum for a plot, such as 2.7. With 0, the result is the flux
            over the bin's width. Energies are in the unit of the migration's.
        total : bool
            Whether to sum over the classes.

        Returns
        -------
        Binned

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> spectra.differential_flux(power=2.7, total=True).name
        'all-particle E^2.7 dΦ/dE'
        """
        power = checks.number(power, "power", 0, 5)

        def averaged(spectra: Spectra, coefficients: Array, logs: Array) -> Array:
            scale = 10 ** (power * logs[:-1]) / np.diff(10**logs) / spectra.exposure
            return spectra.problem.spline.integrals(coefficients, logs, power) * scale[:, None]

        name = f"E^{power:g} dΦ/dE" if power else "dΦ/dE"
        if total:
            return self._binned(f"all-particle {name}", _summed(averaged), edges, is_flux=True, energy_power=power - 1)
        return self._binned(name, averaged, edges, is_flux=True, energy_power=power - 1)

    def fractions(self, edges: ByEvent | None = None) -> Binned:
        """Each class's share of the particles arriving in each bin of true energy.

        Parameters
        ----------
        edges : array_like, optional
            As for `flux`.

        Returns
        -------
        Binned
            Shaped (bin, class).

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> spectra.fractions([15.2, 15.6, 16]).mean.sum(1)
        array([1., 1.])
        """
        return self._binned("fraction", _fractions, edges, is_fraction=True)

    def mean_log_mass(self, edges: ByEvent | None = None, masses: ByName | None = None) -> Binned:
        """⟨ln A⟩ in each bin of true energy.

        Parameters
        ----------
        edges : array_like, optional
            As for `flux`.
        masses : list or mapping, optional
            Each class's mass number. Classes named as elements (p, He, N, Fe, …) need none.

        Returns
        -------
        Binned
            Shaped (bin,).

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> light, heavy = spectra.mean_log_mass([15.2, 16, 17]).mean
        >>> bool(light < heavy)
        True
        """
        log_masses = np.log(mass_numbers(self.classes, masses))
        return self._binned("⟨ln A⟩", lambda *arguments: _fractions(*arguments) @ log_masses, edges)

    def spectral_index(self, edges: ByEvent | None = None, *, total: bool = False) -> Binned:
        """The local γ in dΦ/dE ∝ E^−γ, from the slope between each bin's edges.

        Parameters
        ----------
        edges : array_like, optional
            As for `flux`.
        total : bool
            Whether it is that of the all-particle spectrum.

        Returns
        -------
        Binned

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> spectra.spectral_index([15.4, 16.8], total=True).mean.round()
        array([3.])
        """

        def index(spectra: Spectra, coefficients: Array, logs: Array) -> Array:
            density = spectra.problem.spline.density(coefficients, logs)
            slopes = np.diff(np.log10(density.sum(-2) if total else density)) / np.diff(logs)
            return 1 - (slopes if total else slopes.swapaxes(-1, -2))

        return self._binned("all-particle spectral index" if total else "spectral index", index, edges)

    def to_arviz(self, edges: ByEvent | None = None) -> "xr.DataTree":
        """The draws, replicated data and inputs as an ArviZ DataTree.

        Parameters
        ----------
        edges : array_like, optional
            The bins of the tree's `flux` and `fractions`, as for `flux`.

        Returns
        -------
        xarray.DataTree
            It also has `prior`, `log_prior` and `log_likelihood`, for checks of the prior.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> spectra.to_arviz()["posterior"]["flux"].dims
        ('chain', 'draw', 'true_energy', 'class')
        """
        from .datatree import to_datatree
        from .log_terms import prior_groups

        tree = to_datatree(self, edges)
        return prior_groups(self, edges).added_to(tree)

    def describe(self) -> Description:
        """The fluxes in the default bins, with the fit and the sampling."""
        return display.spectra(self)

    def to_dict(self, edges: ByEvent | None = None, level: float = 0.95) -> dict[str, Any]:
        """The main results as plain data for JSON, in these bins and with intervals at `level`."""
        quantities = {"flux": self.flux, "all_particle": self.all_particle, "fractions": self.fractions}
        found = {name: method(edges).to_dict(level) for name, method in quantities.items()}
        return super().to_dict() | found | plain({"fit": self.fit, "warnings": self.warnings})

    @property
    def _flat(self) -> Array:
        return self.coefficients.reshape(-1, *self.coefficients.shape[2:])

    @cached_property
    def _centre(self) -> Array:
        return np.median(self._flat, axis=0)

    @cached_property
    def _information(self) -> Array:
        return self.problem.information(self._centre)

    @cached_property
    def _gaussian_covariance(self) -> Array:
        """Of a Gaussian picture of the posterior, in which the data's part and the prior's can be told apart."""
        steps_squared = np.median(np.diff(self._flat, 2) ** 2, axis=0)
        return np.linalg.inv(self._information + self.problem.prior_precision(steps_squared))

    def _prior_share(self, formula: Formula, logs: Array) -> Array:
        """With Σ that covariance and I the information, the counts' noise gives a quantity gᵀ Σ I Σ g of its gᵀ Σ g."""
        steps = _DIFFERENCE_STEP * np.eye(self._centre.size).reshape(-1, *self._centre.shape)
        differences = formula(self, self._centre + steps, logs) - formula(self, self._centre - steps, logs)
        gradients = differences.reshape(len(steps), -1)
        gradients = gradients / np.abs(gradients).max(0).clip(min=1e-300)
        responses = self._gaussian_covariance @ gradients
        from_noise, variance = (responses * (self._information @ responses)).sum(0), (responses * gradients).sum(0)
        return np.where(variance > 0, 1 - from_noise / variance.clip(min=1e-300), 0).reshape(differences.shape[1:])

    def _binned(
        self,
        name: str,
        formula: Formula,
        edges: ByEvent | None,
        *,
        is_flux: bool = False,
        is_fraction: bool = False,
        energy_power: float = 0.0,
    ) -> Binned:
        """`energy_power` is the power of energy in the quantity's unit."""
        edges = self.default_edges if edges is None else checks.numbers_of(edges, "edges")
        logs = self.migration.true_edges(edges)
        draws = formula(self, self.coefficients, logs)
        by_class = draws.ndim == 4
        amounts = draws if is_flux else None
        if by_class and not is_flux:
            amounts = _flux(self, self.coefficients, logs)
        middles, (low, high) = (logs[1:] + logs[:-1]) / 2, self.migration.sensitive_range
        return Binned(
            name=name,
            edges=edges,
            log10=self.migration.log10,
            classes=self.classes if by_class else None,
            draws=draws,
            prior_share=self._prior_share(formula, logs),
            extrapolated=(middles < low - ROUNDING) | (middles > high + ROUNDING),
            systematics=self._systematics(formula, logs, np.median(draws, axis=(0, 1)), is_flux, energy_power),
            warnings=self.warnings,
            least_ess=self.diagnostics.least_ess,
            amounts=amounts,
            is_amount=is_flux or (is_fraction and len(self.classes) > 1),
        )

    def _systematics(
        self, formula: Formula, logs: Array, median: Array, is_flux: bool, energy_power: float
    ) -> dict[str, Interval]:
        def median_of(spectra: Spectra, logs: Array) -> Array:
            return np.median(formula(spectra, spectra._flat, logs), axis=0)

        moved = {}
        if self.other_models:
            moved["models"] = [median_of(other, logs) for other in self.other_models.values()]
        if relative := self.energy_scale_uncertainty:
            # If every true energy is k times what the simulation says, a bin holds what we find at its edges over k.
            factors = (1 - relative, 1 + relative)
            moved["energy scale"] = [median_of(self, logs - math.log10(k)) * k**energy_power for k in factors]
        if is_flux and (relative := self.exposure_uncertainty):
            moved["exposure"] = [median / (1 - relative), median / (1 + relative)]
        return {
            source: Interval(np.min([median, *values], axis=0), np.max([median, *values], axis=0))
            for source, values in moved.items()
        }


def _flux(spectra: Spectra, coefficients: Array, logs: Array) -> Array:
    return spectra.problem.spline.integrals(coefficients, logs) / spectra.exposure


def _fractions(spectra: Spectra, coefficients: Array, logs: Array) -> Array:
    flux = _flux(spectra, coefficients, logs)
    return flux / flux.sum(-1, keepdims=True)


def _summed(formula: Formula) -> Formula:
    return lambda spectra, coefficients, logs: formula(spectra, coefficients, logs).sum(-1)
