"""Fluxes from a closed form, with first-order errors."""

from dataclasses import dataclass
from typing import Any

from scipy import special

from ..._support.arguments import checked
from ..._support.display import Description, Result, plain
from ..._support.intervals import Interval
from ..._support.types import Array, Names
from ...composition import linear
from . import display


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FluxEstimate(Result):
    """Each class's flux in wide bins of true energy, from `invert_spectra` or `dagostini_spectra`.

    Attributes
    ----------
    method : str
        How it was found.
    classes : tuple
        The true classes.
    edges : ndarray
        The bins of true energy, as logarithms if `log10`.
    index : float
        The spectrum E^−index that was assumed within each bin.
    flux, errors : ndarray
        The particles arriving (bin, class) over the exposure, and their standard errors.
    covariance, data_covariance, simulation_covariance : ndarray
        Of `flux.ravel()`, which runs over the classes within each bin: the whole, and its two parts.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> found = bu.invert_spectra(showers.migration, showers.observed, [15.4, 15.6, 15.8])
    >>> found.flux.shape, found.covariance.shape
    ((2, 4), (8, 8))
    """

    method: str
    classes: Names
    edges: Array
    log10: bool
    index: float
    flux: Array
    data_covariance: Array
    simulation_covariance: Array
    warnings: tuple[str, ...]

    @property
    def covariance(self) -> Array:
        """From the data and the simulation together."""
        return self.data_covariance + self.simulation_covariance

    @property
    def errors(self) -> Array:
        """The standard errors (bin, class)."""
        return linear.errors(self.covariance).reshape(self.flux.shape)

    @property
    def data_errors(self) -> Array:
        """Their part from the data's counts."""
        return linear.errors(self.data_covariance).reshape(self.flux.shape)

    @property
    def simulation_errors(self) -> Array:
        """Their part from the simulation's finite size."""
        return linear.errors(self.simulation_covariance).reshape(self.flux.shape)

    @checked
    def interval(self, level: float = 0.95) -> Interval:
        """The Gaussian interval, which may reach below 0.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.

        Returns
        -------
        Interval
            `low` and `high`, shaped as `flux`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> bu.invert_spectra(showers.migration, showers.observed, [15.4, 15.6]).interval(0.68).low.shape
        (1, 4)
        """
        margin = special.ndtri((1 + level) / 2) * self.errors
        return Interval(self.flux - margin, self.flux + margin)

    def describe(self) -> Description:
        """A row for each bin and class."""
        return display.estimate(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON."""
        return super().to_dict() | plain({"errors": self.errors})
