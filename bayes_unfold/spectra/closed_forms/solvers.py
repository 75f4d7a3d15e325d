"""Q⁻¹ and D'Agostini's iteration on wide bins of true energy. Every count, of data or simulation, is Poisson."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._support import checks
from ..._support.arguments import checked
from ..._support.errors import SingularResponseError, UnfoldError
from ..._support.numerics import SINGULAR
from ..._support.types import Array, ByEvent, Matrix
from ...composition import iteration, linear
from ..energy import as_given
from ..migration import Migration
from ..spline import TYPICAL_INDEX
from .estimate import FluxEstimate
from .wide_bins import WideBins, cell_names

DEFAULT_STEPS = 20
"""The steps of D'Agostini's iteration where it is set beside the posterior."""

_STEEPEST_INDEX = 6
_INDEX_CHANGE = 0.5
"""About what a knee does to the index."""
_NOTABLE_SHIFT = 0.5
"""In standard errors."""
_FEW_EVENTS = 10
"""A flux that gives fewer data events than this is far from Gaussian."""
_ROUNDING = 1e-6


@checked
def invert_spectra(
    migration: Migration,
    observed: Matrix | Mapping[Hashable, ByEvent],
    edges: ByEvent | None = None,
    exposure: float = 1.0,
    *,
    index: float = TYPICAL_INDEX,
) -> FluxEstimate:
    """Fluxes by Q⁻¹, or by least squares where there are more counts than fluxes. Nothing is smoothed or clipped.

    The rest of the thrown range gets bins of its own, which are solved for too. The result depends on the spectrum
    that is assumed within a bin, and the errors do not include that.

    Parameters
    ----------
    migration : Migration
        The simulation.
    observed : array_like
        The data's counts (energy bin, outcome), as for `unfold_spectra`.
    edges : array_like, optional
        Bins of true energy, no narrower than the data's. The default is that of `Spectra.flux`.
    exposure : float
        As for `unfold_spectra`.
    index : float
        Within each bin, every class is taken to fall as E^−index.

    Returns
    -------
    FluxEstimate

    Raises
    ------
    SingularResponseError
        If the counts cannot separate these fluxes.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> found = bu.invert_spectra(showers.migration, showers.observed, [15.2, 15.4, 15.6])
    >>> (found.flux.sum(1) / showers.flux(found.edges).sum(1)).round(1)
    array([1., 1.])
    """
    request, counts = Request.of(migration, edges, exposure, index), migration.align(observed)
    found = inverse(migration, counts, request)
    steeper = inverse(migration, counts, replace(request, index=request.index + _INDEX_CHANGE))
    shift = np.max(np.abs(steeper.flux - found.flux) / found.errors)
    if shift < _NOTABLE_SHIFT:
        return found
    warning = (
        f"A spectrum steeper by {_INDEX_CHANGE} within each bin moves these fluxes by up to {shift:.1f} errors. "
        "The posterior assumes no such spectrum."
    )
    return replace(found, warnings=(*found.warnings, warning))


@checked
def dagostini_spectra(
    migration: Migration,
    observed: Matrix | Mapping[Hashable, ByEvent],
    steps: int,
    edges: ByEvent | None = None,
    exposure: float = 1.0,
    *,
    index: float = TYPICAL_INDEX,
) -> FluxEstimate:
    """Fluxes by D'Agostini's iteration, with errors propagated through every step.

    The bins are those of `invert_spectra`. Stopping early pulls the result towards the start, and the errors include
    neither that bias nor the one from the spectrum assumed within a bin.

    Parameters
    ----------
    migration : Migration
        The simulation.
    observed : array_like
        The data's counts (energy bin, outcome), as for `unfold_spectra`.
    steps : int
        The number of iterations.
    edges : array_like, optional
        Bins of true energy. The default is that of `Spectra.flux`.
    exposure : float
        As for `unfold_spectra`.
    index : float
        The iteration starts from equal fluxes of every class that fall as E^−index, and keeps that within each bin.

    Returns
    -------
    FluxEstimate

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> found = bu.dagostini_spectra(showers.migration, showers.observed, 20, [15.2, 15.4, 15.6])
    >>> (found.flux.sum(1) / showers.flux(found.edges).sum(1)).round(1)
    array([1., 1.])
    """
    request = Request.of(migration, edges, exposure, index)
    return iterated(migration, migration.align(observed), request, checked_steps(steps))


@dataclass(frozen=True, eq=False)
class Request:
    """A caller's checked choices. `edges` are in the migration's scale, and `logs` are their logarithms."""

    edges: Array
    logs: Array
    exposure: float
    index: float

    @classmethod
    def of(cls, migration: Migration, edges: ByEvent | None, exposure: float, index: float) -> "Request":
        """Check the choices, and fill in the default edges."""
        if edges is None:
            edges = as_given(migration.measured_edges, migration.log10)
        return cls(
            edges=checks.numbers_of(edges, "edges"),
            logs=migration.true_edges(edges),
            exposure=checks.exposure(exposure),
            index=checks.number(index, "index", 0, _STEEPEST_INDEX),
        )


def checked_steps(steps: int) -> int:
    """A number of D'Agostini's steps."""
    return checks.whole(steps, "steps", 1, iteration.MOST_STEPS)


class _Solved(NamedTuple):
    """The particles arriving (asked flux), their derivative by each count, and their covariance from the simulation."""

    method: str
    arriving: Array
    by_counts: Array
    simulation_covariance: Array
    warnings: list[str]


def inverse(migration: Migration, counts: Array, request: Request) -> FluxEstimate:
    """`invert_spectra` for counts that are already in order, and need not be whole."""
    wide, warnings = WideBins.of(migration, request.logs, request.index), []
    if _undetermined(wide).any():
        wide = WideBins.of(migration, request.logs, request.index, free_ends=False)
        warnings.append(
            "The data's bins are too few to measure the showers that migrate in from beyond them. Those are taken to "
            f"continue the outermost bins as E^−{request.index:g}, and the errors leave that out."
        )
    if (undetermined := _undetermined(wide)).any():
        raise SingularResponseError(
            f"the counts cannot separate {cell_names(migration, request.logs, undetermined)} from the other fluxes. "
            "Use wider edges within the range of the data; unfold_spectra still gives a posterior"
        )
    observed = _reached_counts(wide, counts)
    unfolding = _least_squares(wide, observed)
    unknowns, by_counts = unfolding @ observed, wide.to_asked @ unfolding
    arriving = wide.to_asked @ unknowns
    if (arriving < 0).any():
        warnings.append(
            f"Q⁻¹ is negative for {cell_names(migration, request.logs, arriving < 0)}. It is left unclipped, which "
            "keeps averages unbiased; quote the posterior."
        )
    solved = _Solved(
        method="Q⁻¹" if len(unknowns) == len(observed) else "Generalised least squares",
        arriving=arriving,
        by_counts=by_counts,
        simulation_covariance=by_counts * (wide.variances @ unknowns**2) @ by_counts.T,
        warnings=warnings,
    )
    return _estimate(migration, counts, request, wide, solved)


def iterated(migration: Migration, counts: Array, request: Request, steps: int) -> FluxEstimate:
    """`dagostini_spectra` for counts that are already in order, and need not be whole."""
    wide = WideBins.of(migration, request.logs, request.index)
    observed, acceptance = _reached_counts(wide, counts), wide.matrix.sum(0)
    start = acceptance * wide.assumed / (acceptance @ wide.assumed)
    found = iteration.differentiate(wide.matrix / acceptance, observed / observed.sum(), start, steps)
    # The steps give shares of the selected events. A simulated event moves its cell of Q. It also raises its column's
    # acceptance, which is a factor of the start and the divisor of the result.
    to_arriving = wide.to_asked * observed.sum() / acceptance
    by_acceptance = found.by_start * start - np.diag(found.fractions)
    by_cell = (found.by_q + by_acceptance[:, None, :]) * np.sqrt(wide.variances) / acceptance
    by_cell = to_arriving @ by_cell.reshape(len(start), -1)
    solved = _Solved(
        method=f"D'Agostini, {steps} steps",
        arriving=to_arriving @ found.fractions,
        by_counts=to_arriving @ found.by_frequencies / observed.sum(),
        simulation_covariance=by_cell @ by_cell.T,
        warnings=["The errors leave out the pull towards the starting spectra; validate_spectra measures it."],
    )
    return _estimate(migration, counts, request, wide, solved)


def _reached_counts(wide: WideBins, counts: Array) -> Array:
    observed = counts.ravel()[wide.reached].astype(float)
    if not observed.any():
        raise UnfoldError("every data event lies in an outcome that no simulated event reaches")
    return observed


def _undetermined(wide: WideBins) -> Array:
    """Which of the asked fluxes can change while no count does. Others may, such as two classes far below the data."""
    q = wide.matrix / wide.matrix.sum(0)
    recovered = wide.to_asked @ np.linalg.pinv(q, SINGULAR) @ q
    return np.abs(recovered - wide.to_asked).max(1) > _ROUNDING * wide.to_asked.max(1)


def _least_squares(wide: WideBins, observed: Array) -> Array:
    """The least-variance left inverse. As in `linear.least_squares`, predicted counts give the weights."""
    acceptance = wide.matrix.sum(0)
    unknowns = wide.assumed * observed.sum() / (acceptance @ wide.assumed)
    for _ in range(linear.REWEIGHTINGS):
        root = (np.maximum(wide.matrix @ unknowns, 1) + wide.variances @ unknowns**2) ** -0.5
        unfolding = np.linalg.pinv(wide.matrix / acceptance * root[:, None], SINGULAR) * root / acceptance[:, None]
        unknowns = np.maximum(unfolding @ observed, 0)
    return unfolding


def _estimate(migration: Migration, counts: Array, request: Request, wide: WideBins, solved: _Solved) -> FluxEstimate:
    observed, warnings = _reached_counts(wide, counts), [*migration.warnings, *solved.warnings]
    if left_out := counts.ravel()[~wide.reached].sum():
        warnings.append(f"Data events in outcomes that no simulated event reaches are left out: {left_out:,.0f}.")
    acceptance = (wide.to_asked > 0) @ wide.matrix.sum(0)
    events = np.abs(solved.arriving) * acceptance
    if (few := events < _FEW_EVENTS).any():
        warnings.append(
            f"The estimate for {cell_names(migration, request.logs, few)} amounts to fewer than {_FEW_EVENTS} data "
            "events. Those errors are not Gaussian, so do not read a significance from them."
        )
    variances = linear.frequency_variances(observed) * observed.sum() ** 2
    data_covariance = solved.by_counts * variances @ solved.by_counts.T
    # Iteration can drive a flux and its derivatives to 0 together. It then has the error of a count of 0, and not none.
    least = linear.EMPTY_VARIANCE * np.maximum(1 - events, 0) / acceptance**2
    np.fill_diagonal(data_covariance, np.maximum(data_covariance.diagonal(), least))
    return FluxEstimate(
        method=solved.method,
        classes=migration.classes,
        edges=request.edges,
        log10=migration.log10,
        index=request.index,
        flux=solved.arriving.reshape(-1, len(migration.classes)) / request.exposure,
        data_covariance=data_covariance / request.exposure**2,
        simulation_covariance=solved.simulation_covariance / request.exposure**2,
        warnings=tuple(warnings),
    )
