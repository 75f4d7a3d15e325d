"""The PyMC model of spectra, written plainly so that it can be read and extended."""

from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._support import checks
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.pymc_models import Scope
from .._support.types import Array, ByEvent, Matrix
from ..response.binning import bin_names
from .energy import as_given
from .folding import Folding, Problem
from .migration import Migration
from .spline import STEP_FREEDOM

if TYPE_CHECKING:
    import pymc as pm
    from pytensor.tensor import TensorLike, TensorVariable


@checked
def build_spectra_model(
    migration: Migration,
    observed: Matrix | Mapping[Hashable, ByEvent],
    exposure: float = 1.0,
    flux: "Callable[[Array], TensorLike] | None" = None,
    *,
    name: str | None = None,
) -> "pm.Model":
    """The posterior of `unfold_spectra` as a plain PyMC model, or its likelihood with a flux function of your own.

    Add to it inside `with model:`, and sample it with `pm.sample`. That does not check convergence for you: look at
    R-hat, the effective sample sizes and the divergences.

    Parameters
    ----------
    migration : Migration
        The simulation.
    observed : array_like
        The data's counts (energy bin, outcome), as for `unfold_spectra`.
    exposure : float
        The exposure to the showers as they were thrown.
    flux : callable, optional
        Replaces the spline. It is called inside the model, so it may declare priors. It gets the log10 true energy of
        each cell, even if the migration's energies are plain ones, and returns dΦ/dlog10 E shaped (class, cell).
    name : str, optional
        Lets several models live inside one of yours. With "north", the variables and dimensions are `north::flux`,
        `north::class` and so on.

    Returns
    -------
    pymc.Model
        It has `density` (class, cell), which is dΦ/dlog10 E; `flux` (true_energy, class) in the default bins; and
        `folded` and `observed` (energy, outcome). The spline adds `coefficients` (class, knot).

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> bu.build_spectra_model(showers.migration, showers.observed).named_vars_to_dims["flux"]
    ('true_energy', 'class')
    """
    import pymc as pm

    counts, exposure = migration.align(observed), checks.exposure(exposure)
    coords = {
        "class": list(map(str, migration.classes)),
        "cell": migration.cell_centres,
        "true_energy": bin_names(as_given(migration.measured_edges, migration.log10)),
        "energy": migration.bin_names,
        "outcome": list(map(str, migration.outcomes)),
    }
    scope = Scope.open(name, coords)
    with scope.model as model:
        if flux is None:
            density = _smooth_spectra(scope, Problem.of(migration, counts)) / exposure
        else:
            density = _own_spectra(scope, flux, migration)
        density = pm.Deterministic("density", density, dims=scope.dims("class", "cell"))
        pm.Deterministic(
            "flux", _widths_in_default_bins(migration) @ density.T, dims=scope.dims("true_energy", "class")
        )

        folding, arriving = Folding.of(migration), (exposure * density).ravel()
        mean = (folding.to_mean.reshape(counts.size, -1) @ arriving).reshape(counts.shape)
        variance = (folding.to_variance.reshape(counts.size, -1) @ arriving**2).reshape(counts.shape)
        pm.Deterministic("folded", mean, dims=scope.dims("energy", "outcome"))
        # The counts stay floats: PyMC stores integers in 32 bits.
        pm.NegativeBinomial(
            "observed",
            mu=mean,
            alpha=mean**2 / variance,
            observed=counts.astype(float),
            dims=scope.dims("energy", "outcome"),
        )
    return model


def _smooth_spectra(scope: Scope, problem: Problem) -> "TensorVariable":
    """dN/dlog10 E (class, cell) of the particles arriving, from the spline and its prior."""
    import pymc as pm
    import pytensor.tensor as pt

    from .sampler import climb

    spline, target = problem.spline, problem.target
    scope.add_coord("knot", spline.centres)
    # A flat variable starts at 0, so chains start at the peak. An `initval` would do the same, but PyMC cannot
    # copy or transform a model that has one.
    from_peak = pm.Flat("from_peak", dims=scope.dims("class", "knot"))
    coefficients = pm.Deterministic("coefficients", climb(problem) + from_peak, dims=scope.dims("class", "knot"))

    steps = pt.diff(coefficients, n=2, axis=1)
    pm.Potential("smoothness", pm.logp(pm.StudentT.dist(nu=STEP_FREEDOM, sigma=spline.step_scale), steps))
    pm.Potential("level_and_slope", pm.logp(pm.Normal.dist(target.anchor_means, 1), coefficients @ target.anchors.T))
    return pt.exp(coefficients @ spline.basis(problem.cell_centres).T)


def _own_spectra(scope: Scope, flux: "Callable[[Array], TensorLike]", migration: Migration) -> "TensorVariable":
    """The user's dΦ/dlog10 E, checked where the chains will start."""
    if not callable(flux):
        raise UnfoldError(f"flux must be a function of log10 true energy, not {type(flux).__name__}")
    density, start = scope.at_start(flux(migration.cell_centres), "flux")
    shape = migration.thrown.shape
    if start.shape != shape:
        raise UnfoldError(
            f"flux must return a row for each class and a column for each energy, {shape}, not {start.shape}"
        )
    if not (np.isfinite(start).all() and (start >= 0).all() and start.any()):
        raise UnfoldError("at the model's initial point, flux must be finite, nowhere negative and not all 0")
    return density


def _widths_in_default_bins(migration: Migration) -> Array:
    """How much of each cell lies in each default bin (bin, cell), in log10 E."""
    edges = migration.measured_edges
    return np.diff(np.clip(migration.cell_edges, edges[:-1, None], edges[1:, None]), axis=1)
