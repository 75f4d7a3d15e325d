"""One quantity in bins of true energy, with its statistical and systematic uncertainties."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import special

from .._support import checks, intervals
from .._support.arguments import checked
from .._support.display import Description, Result, plain
from .._support.errors import UnfoldError
from .._support.intervals import Interval
from .._support.types import Array, Names
from ..composition.posterior import ess_for
from . import display

PRIOR_DOMINATED_SHARE = 0.6
"""The prior sets a result if it supplies more of the variance than this. In a well-measured bin it supplies 0.2."""

_LONG_TAIL = 1.5
"""A deviation this far above the central 68%'s half-width comes from rare draws that only the prior bounds."""
_ROUNDING = 1e-12

_ONE_SIGMA = special.ndtr([-1, 0, 1])


@dataclass(frozen=True, eq=False, repr=False)
class Binned(Result):
    """The posterior of a flux, or of something derived from fluxes, in bins of true energy.

    Arrays are shaped (bin, class) or, for a quantity of all particles together, (bin,).

    Attributes
    ----------
    name : str
        What the quantity is.
    edges : ndarray
        The bins of true energy, in the migration's scale.
    log10 : bool
        Whether the edges are logarithms.
    classes : tuple or None
        None for a quantity of all particles together.
    draws : ndarray
        Shaped (chain, draw, bin, class) or (chain, draw, bin). They hold the statistical errors of the data and of
        the simulation.
    prior_share : ndarray
        The share of the variance that comes from what the prior leaves open, rather than from noise in the counts.
    extrapolated : ndarray
        For each bin, whether its middle lies beyond the true energies of which the data mostly consist.
    systematics : dict
        For each source by name, the `Interval` over which it moves the median. These are never part of `interval`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> flux = bu.unfold_spectra(showers.migration, showers.observed, seed=1).flux([15.4, 15.8, 16.2])
    >>> flux.mean.shape, flux.covariance.shape
    ((2, 4), (8, 8))
    """

    name: str
    edges: Array
    log10: bool
    classes: Names | None
    draws: Array = field(repr=False)
    prior_share: Array
    extrapolated: Array
    systematics: Mapping[str, Interval]
    warnings: tuple[str, ...]
    least_ess: float = field(repr=False)
    amounts: Array | None = field(repr=False)
    """Draws of the flux that must be established for this quantity to be measured; None if there always is one."""
    is_amount: bool = field(repr=False)
    """Whether the quantity is 0 where that flux is, and so has an upper limit where it is not established."""

    @property
    def _flat(self) -> Array:
        return self.draws.reshape(-1, *self.draws.shape[2:])

    @property
    def mean(self) -> Array:
        """The posterior mean. Where a class is not established, rare large draws can carry it; quote the limit."""
        return self._flat.mean(0)

    @property
    def median(self) -> Array:
        """The posterior median."""
        return np.median(self._flat, axis=0)

    @property
    def sd(self) -> Array:
        """The posterior standard deviation."""
        return self._flat.std(0, ddof=1)

    @property
    def covariance(self) -> Array:
        """The statistical covariance of `mean.ravel()`, which runs over the classes within each bin."""
        return np.atleast_2d(np.cov(self._flat.reshape(len(self._flat), -1).T))

    @property
    def correlation(self) -> Array:
        """The covariance over the deviations."""
        return self.covariance / np.outer(self.sd, self.sd).clip(min=1e-300)

    @property
    def prior_dominated(self) -> Array:
        """Where the smoothness prior, rather than the data, sets the result."""
        extrapolated = self.extrapolated[:, None] if self.classes else self.extrapolated
        low, _, high = np.quantile(self._flat, _ONE_SIGMA, axis=0)
        long_tailed = self.sd > _LONG_TAIL * (high - low) / 2 + _ROUNDING * np.abs(high)
        return (self.prior_share > PRIOR_DOMINATED_SHARE) | extrapolated | long_tailed

    @checked
    def established(self, level: float = 0.95) -> Array:
        """Where the flux is shown to be above zero.

        The model's fluxes are never exactly 0, so the lower end of an interval cannot show that. A flux is established
        if its median lies more deviations above 0 than a two-sided interval at `level` reaches.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.

        Returns
        -------
        ndarray of bool

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> spectra.flux([15.4, 15.8]).established()
        array([[ True,  True,  True,  True]])
        """
        if self.amounts is None:
            return np.ones(self.draws.shape[2:], bool)
        low, median, high = np.quantile(self.amounts, _ONE_SIGMA, axis=(0, 1))
        return median > special.ndtri((1 + level) / 2) * (high - low) / 2

    @checked
    def interval(
        self, level: float = 0.95, kind: Literal["default", "equal-tailed", "shortest"] = "default"
    ) -> Interval:
        """Statistical intervals.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.
        kind : {"default", "equal-tailed", "shortest"}
            The last two are plain credible intervals. The default is equal-tailed where the flux is established.
            Elsewhere a flux or a fraction runs from 0 to an upper limit.

        Returns
        -------
        Interval
            `low` and `high`, shaped as `mean`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1)
        >>> low, high = spectra.mean_log_mass([15.4, 15.8]).interval(0.68)
        >>> low.round(1), high.round(1)
        (array([1.5]), array([1.5]))
        """
        if (1 - level) * self.least_ess < 2:
            raise UnfoldError(f"these draws are too few for level={level:g}; unfold with min_ess={ess_for(level):.0f}")
        if checks.choice(kind, "kind", ("default", "equal-tailed", "shortest")) == "shortest":
            return intervals.shortest(self._flat, level)
        low, high = intervals.equal_tailed(self._flat, level)
        if kind == "equal-tailed" or not self.is_amount or (present := self.established(level)).all():
            return Interval(low, high)
        return Interval(np.where(present, low, 0.0), np.where(present, high, np.maximum(high, self._limit(level))))

    def _limit(self, level: float) -> Array:
        """The one-sided limit under a prior that is flat in the quantity. Ours is flat in its logarithm, or nearly."""
        ordered = np.sort(self._flat, axis=0)
        weighted = ordered.cumsum(0)
        return np.take_along_axis(ordered, (weighted < level * weighted[-1]).sum(0, keepdims=True), axis=0)[0]

    def describe(self) -> Description:
        """A row for each bin and class."""
        return display.binned(self)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The result as plain data for JSON, with intervals at `level`."""
        summaries = {name: getattr(self, name) for name in ("mean", "median", "sd", "covariance", "prior_dominated")}
        at_level = {"level": level, **self.interval(level)._asdict(), "established": self.established(level)}
        return super().to_dict() | plain(summaries | at_level)
