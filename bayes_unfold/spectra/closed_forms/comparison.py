"""The closed forms beside the posterior of the spectra, with the reasons why they differ."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from ..._support.arguments import checked
from ..._support.display import Description, Result, plain
from ..._support.errors import UnfoldError
from ..._support.types import Array, ByEvent, Matrix, Seed
from ...composition.comparison import AGREEING_SHIFT, AGREEING_WIDTH_RATIO, NEAR_ZERO_SIGMAS
from ...composition.posterior import ess_for
from ..binned import Binned
from ..migration import Migration
from ..posterior import Spectra
from ..spline import TYPICAL_INDEX
from ..unfolding import unfold_spectra
from . import display, solvers
from .estimate import FluxEstimate
from .solvers import DEFAULT_STEPS, Request
from .wide_bins import expected_counts

type Cause = Literal["prior", "at boundary", "bias", "smoothness", "other"]

_NOTABLE_BIAS = 0.5
"""In the closed form's errors."""


@dataclass(frozen=True, eq=False)
class Contrast:
    """One closed form against the posterior. Arrays are shaped (bin, class).

    Attributes
    ----------
    estimate : FluxEstimate
        The closed form's result.
    shifts, width_ratios : ndarray
        The posterior's median less that result, and its deviation, both over the closed form's error.
    biases : ndarray
        How many of its errors the closed form is off, on counts without noise from the posterior's central spectra.
    disagreements : dict
        For each cause, a mask of the fluxes for which the two part. Each is put down to the first that applies.
    """

    estimate: FluxEstimate
    shifts: Array
    width_ratios: Array
    biases: Array
    disagreements: dict[Cause, Array]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SpectraComparison(Result):
    """The fluxes by every method, as `compare_spectra` gives them.

    Attributes
    ----------
    spectra : Spectra
        The posterior.
    posterior : Binned
        Its fluxes, which are the result to quote.
    inverse, dagostini : FluxEstimate or None
        The closed forms. Where one does not exist, `why_missing` has the reason under its name.
    shifts, width_ratios : ndarray
        The posterior's median less Q⁻¹, and its deviation, both over Q⁻¹'s error.
    contrasts : dict
        The `shifts`, `width_ratios` and `biases` of both "inverse" and "dagostini".
    explanations : list of str
        Where the methods part, and why.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> bu.compare_spectra(showers.migration, showers.observed, [15.4, 15.6, 15.8], seed=1).shifts.shape
    (2, 4)
    """

    spectra: Spectra = field(repr=False)
    posterior: Binned
    contrasts: Mapping[str, Contrast]
    why_missing: Mapping[str, str]
    level: float

    @property
    def inverse(self) -> FluxEstimate | None:
        """The result of `invert_spectra`."""
        return self.contrasts["inverse"].estimate if "inverse" in self.contrasts else None

    @property
    def dagostini(self) -> FluxEstimate | None:
        """The result of `dagostini_spectra`."""
        return self.contrasts["dagostini"].estimate if "dagostini" in self.contrasts else None

    @property
    def shifts(self) -> Array:
        """Posterior median minus Q⁻¹, in Q⁻¹'s sigma."""
        return self.contrasts["inverse"].shifts if self.inverse else np.full_like(self.posterior.sd, np.nan)

    @property
    def width_ratios(self) -> Array:
        """Posterior deviation over Q⁻¹'s error."""
        return self.contrasts["inverse"].width_ratios if self.inverse else np.full_like(self.posterior.sd, np.nan)

    @property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        """Reasons to doubt the posterior. Those of the closed forms are among the notes."""
        return self.posterior.warnings

    @property
    def explanations(self) -> list[str]:
        """Where the closed forms and the posterior part, and why, in sentences."""
        return display.explanations(self)

    def describe(self) -> Description:
        """A row for each bin and class, and the explanations."""
        return display.comparison(self)

    def to_dict(self) -> dict[str, Any]:
        """Every result as plain data for JSON."""
        names = ("level", "contrasts", "why_missing", "explanations", "warnings")
        return plain({name: getattr(self, name) for name in names}) | {"posterior": self.posterior.to_dict(self.level)}


@checked
def compare_spectra(
    source: Migration | Spectra,
    observed: Matrix | Mapping[Hashable, ByEvent] | None = None,
    edges: ByEvent | None = None,
    exposure: float | None = None,
    seed: Seed = None,
    *,
    steps: int = DEFAULT_STEPS,
    index: float = TYPICAL_INDEX,
    level: float = 0.95,
) -> SpectraComparison:
    """Unfold the fluxes in every way, and say why the results differ.

    Parameters
    ----------
    source : Migration or Spectra
        The simulation, or a posterior that is already sampled. That brings its own counts and exposure.
    observed : array_like
        With a migration, the data's counts, as for `unfold_spectra`.
    edges : array_like, optional
        Bins of true energy, as for `Spectra.flux`.
    exposure, seed : optional
        With a migration, as for `unfold_spectra`.
    steps : int
        D'Agostini's number of steps.
    index : float
        The closed forms take every class to fall as E^−index within each bin.
    level : float
        The probability of the posterior's interval.

    Returns
    -------
    SpectraComparison

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
    >>> bu.compare_spectra(spectra, edges=[15.4, 15.6, 15.8]).inverse.flux.shape
    (2, 4)
    """
    steps = solvers.checked_steps(steps)
    if isinstance(source, Spectra):
        if observed is not None or exposure is not None or seed is not None:
            raise UnfoldError("a Spectra has its own observed, exposure and seed; give the bins as edges=")
        request, spectra = Request.of(source.migration, edges, source.exposure, index), source
    elif observed is None:
        raise UnfoldError("a Migration needs observed, the data's counts")
    else:
        request = Request.of(source, edges, 1.0 if exposure is None else exposure, index)
        spectra = unfold_spectra(source, observed, request.exposure, seed, min_ess=ess_for(level))
    posterior = spectra.flux(request.edges)
    posterior.interval(level)  # a bad request fails here, not when printed
    methods = {
        "inverse": partial(solvers.inverse, spectra.migration, request=request),
        "dagostini": partial(solvers.iterated, spectra.migration, request=request, steps=steps),
    }
    contrasts, why_missing = {}, {}
    for name, method in methods.items():
        try:
            contrasts[name] = _contrast(spectra, posterior, method)
        except UnfoldError as error:
            why_missing[name] = str(error)
    return SpectraComparison(
        spectra=spectra, posterior=posterior, contrasts=contrasts, why_missing=why_missing, level=level
    )


def _contrast(spectra: Spectra, posterior: Binned, method: Callable[[Array], FluxEstimate]) -> Contrast:
    estimate = method(spectra.observed)
    errors = estimate.errors
    shifts, width_ratios = (posterior.median - estimate.flux) / errors, posterior.sd / errors

    migration, spline = spectra.migration, spectra.problem.spline
    central = np.median(spectra.coefficients, axis=(0, 1))
    without_noise = method(expected_counts(migration, spline.density(central, migration.cell_centres)))
    central_flux = spline.integrals(central, migration.true_edges(posterior.edges)) / spectra.exposure
    biases = (without_noise.flux - central_flux) / errors

    unexplained = (np.abs(shifts) > AGREEING_SHIFT) | (np.abs(np.log(width_ratios)) > np.log(AGREEING_WIDTH_RATIO))
    applies: dict[Cause, Array | bool] = {
        "prior": posterior.prior_dominated,
        "bias": np.abs(biases) > _NOTABLE_BIAS,
        "at boundary": estimate.flux < NEAR_ZERO_SIGMAS * errors,
        "smoothness": width_ratios < 1,
        "other": True,
    }
    disagreements = {}
    for cause, cells in applies.items():
        if (affected := unexplained & cells).any():
            disagreements[cause] = affected
            unexplained = unexplained & ~affected
    return Contrast(estimate, shifts=shifts, width_ratios=width_ratios, biases=biases, disagreements=disagreements)
