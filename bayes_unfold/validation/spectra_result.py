"""What toys show about each method of unfolding spectra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from .._support import checks
from .._support.display import Description, Result, Table, plain
from .._support.types import Array, Names
from . import spectra_display

_FALSE_ALARM = 0.01
"""The chance that noise alone makes a sound method seem to fall short in some bin and class."""
_TOLERATED_SHORTFALL = 0.02
"""A share of the level."""
_LEAST_TELLING_TOYS = 50


class ToyFlux(NamedTuple):
    """One method's result (bin, class) on one toy."""

    estimate: Array
    error: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class FluxPerformance:
    """How one method did. Arrays are shaped (bin, class).

    Attributes
    ----------
    coverage, coverage_error : ndarray
        The share of all toys whose interval holds the truth, and its binomial error. A failed toy is a miss.
    bias, rms_error : ndarray
        The mean and the root mean square of the estimate less the truth, in the unit of the flux. The posterior's
        estimate is its median. These and the pulls leave out failed toys.
    pull_mean, pull_width : ndarray
        The mean and the deviation of that difference over the quoted error.
    short : ndarray
        Where the coverage is below the level by more than the toys' noise explains, given how many fluxes there are.
    short_on_average : bool
        The same for the mean coverage, which shows a small shortfall that many fluxes share.
    failures : int
        The toys that gave no result. `reasons` counts them by cause.
    """

    coverage: Array
    coverage_error: Array
    bias: Array
    rms_error: Array
    pull_mean: Array
    pull_width: Array
    short: Array
    short_on_average: bool
    failures: int
    reasons: Mapping[str, int]

    @classmethod
    def of(cls, found: list[ToyFlux], reasons: Mapping[str, int], truth: Array, level: float) -> Self:
        """From the toys that gave a result, and the reasons of those that did not."""
        failures, undefined = sum(reasons.values()), np.full(truth.shape, np.nan)
        toys = len(found) + failures
        hits = [(toy.low <= truth) & (truth <= toy.high) for toy in found] + [np.zeros(truth.shape, bool)] * failures
        covered, least = np.sum(hits, axis=0), level * (1 - _TOLERATED_SHORTFALL)
        residuals = np.array([toy.estimate - truth for toy in found] or [undefined])
        pulls = residuals / np.array([toy.error for toy in found] or [undefined])
        # Half a hit and half a miss keep the error above 0 where every toy covers.
        rate = (covered + 0.5) / (toys + 1)
        return cls(
            coverage=covered / toys,
            coverage_error=np.sqrt(rate * (1 - rate) / toys),
            bias=residuals.mean(0),
            rms_error=np.sqrt((residuals**2).mean(0)),
            pull_mean=pulls.mean(0),
            pull_width=pulls.std(0, ddof=1) if len(found) > 1 else undefined,
            short=special.bdtr(covered, toys, least) < _FALSE_ALARM / truth.size,
            short_on_average=_mean_is_below(np.mean(hits, axis=(1, 2)), least, truth.size),
            failures=failures,
            reasons=dict(reasons),
        )

    @property
    def falls_short(self) -> bool:
        """Whether the coverage is too low in some flux, or on average."""
        return bool(self.short.any()) or self.short_on_average


def _mean_is_below(shares: Array, least: float, fluxes: int) -> bool:
    """Student's test on each toy's share of hits. One toy's fluxes are correlated, so they do not count singly."""
    toys = len(shares)
    if toys < 2:
        return False
    variance = max(shares.var(ddof=1), least * (1 - least) / fluxes)
    return bool(special.stdtr(toys - 1, (shares.mean() - least) / np.sqrt(variance / toys)) < _FALSE_ALARM)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SpectraValidation(Result):
    """The result of `validate_spectra`.

    `result[method]` has the `coverage`, `coverage_error`, `bias`, `rms_error`, `pull_mean` and `pull_width`, each
    shaped (bin, class), and the number of `failures`.

    Attributes
    ----------
    methods : tuple of str
        The methods that were run.
    classes : tuple
        The true classes.
    edges : ndarray
        The bins of true energy, as logarithms if `log10`.
    truth : ndarray
        The true flux (bin, class).
    exposure, events : float
        The toys' exposure, and the number of data events that it gives on average.
    toys, level, seed
        As given.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> toys = bu.validate_spectra(showers.migration, showers.density, toys=3, methods=["inverse"], seed=1)
    >>> toys["inverse"].bias.shape
    (10, 4)
    """

    classes: Names
    edges: Array
    log10: bool
    truth: Array
    exposure: float
    events: float
    toys: int
    level: float
    seed: int
    performances: Mapping[str, FluxPerformance]

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods that were run."""
        return tuple(self.performances)

    @property
    def telling(self) -> bool:
        """Whether the toys are enough to say that a method holds."""
        return self.toys >= _LEAST_TELLING_TOYS

    @property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        """The posterior's verdict, if it falls short."""
        falls_short = "posterior" in self.methods and self["posterior"].falls_short
        return (self.verdict("posterior"),) if falls_short else ()

    def __getitem__(self, method: str) -> FluxPerformance:
        return self.performances[checks.choice(method, "method", self.methods)]

    def coverage(self, method: str = "posterior") -> Array:
        """The share of toys whose interval holds the true flux.

        Parameters
        ----------
        method : str
            One of `methods`.

        Returns
        -------
        ndarray
            Shaped (bin, class).

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> toys = bu.validate_spectra(showers.migration, showers.density, toys=3, methods=["inverse"], seed=1)
        >>> toys.coverage("inverse").shape
        (10, 4)
        """
        return self[method].coverage

    def verdict(self, method: str = "posterior") -> str:
        """In words, whether a method's intervals hold, and where they do worst.

        Parameters
        ----------
        method : str
            One of `methods`.

        Returns
        -------
        str

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> toys = bu.validate_spectra(showers.migration, showers.density, 9, 1, methods=["dagostini"], steps=1)
        >>> toys.verdict("dagostini").split(" in ")[0]
        "D'Agostini falls short"
        """
        return spectra_display.verdict(self, method)

    def describe(self) -> Description:
        """A row and a verdict for each method. `table` has each bin and class."""
        return spectra_display.validation(self)

    def table(self, method: str = "posterior") -> Table:
        """One method's coverage, bias and pulls, with a row for each bin and class.

        Parameters
        ----------
        method : str
            One of `methods`.

        Returns
        -------
        Table
            It prints as text or as HTML.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> toys = bu.validate_spectra(showers.migration, showers.density, toys=3, methods=["inverse"], seed=1)
        >>> len(toys.table("inverse").rows)
        40
        """
        return spectra_display.by_cell(self, method)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON."""
        verdicts = {method: self.verdict(method) for method in self.methods}
        return super().to_dict() | plain({"verdicts": verdicts, "warnings": self.warnings})
