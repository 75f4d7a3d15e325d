"""What a method says about toys, and the intervals and claims that follow from it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._support.intervals import Interval
from .._support.types import Array
from ..composition import default_interval
from ..composition.allowance import Allowance

_NORMAL_SCORES = np.linspace(-3.5, 3.5, 29)
"""Where a toy's quantiles are kept, out to about its most extreme draws. On this scale they are nearly linear."""
QUANTILE_PROBABILITIES = special.ndtr(_NORMAL_SCORES)

_ROUNDING = 1e-15
"""An estimate with an error of 0 that misses the truth by this much has still found it."""


@dataclass(eq=False, kw_only=True)
class Report:
    """One method's statements, each shaped (toy, class), or (class,) for a single toy.

    A statement that the method does not make is None, and one that it makes only of other classes or toys is NaN.
    A count is reported over the expected number of events, so that the truth is the composition for counts and
    fractions alike.

    Attributes
    ----------
    estimate, error
        A value and its standard error. They come together.
    low, high
        An interval at the validation's level. An upper limit has `high` alone.
    presence_p
        The p-value of the class's absence.
    quantiles
        A posterior's quantiles at `QUANTILE_PROBABILITIES`, along one more axis. They serve any level.
    shift, extra_sd
        The posterior's `Allowance` for the default priors.
    realised
        The events of each class really present, for a method that is judged against these.
    """

    estimate: Array | None = None
    error: Array | None = None
    low: Array | None = None
    high: Array | None = None
    presence_p: Array | None = None
    quantiles: Array | None = None
    shift: Array | None = None
    extra_sd: Array | None = None
    realised: Array | None = None

    def statements(self) -> dict[str, Array]:
        """The fields that are set."""
        return {name: values for name, values in vars(self).items() if values is not None}

    def insert(self, where: int | slice, part: "Report", toys: int) -> None:
        """Copy in the report of one toy or a range of them. This report is for `toys` toys in all."""
        for name, values in part.statements().items():
            if getattr(self, name) is None:
                one_toy = values.shape[1:] if isinstance(where, slice) else values.shape
                setattr(self, name, np.full((toys, *one_toy), np.nan))
            getattr(self, name)[where] = values

    def posterior_interval(self, level: float, *, plain: bool = False) -> Interval:
        """Each toy's default interval, as `Posterior.interval` gives it. `plain` leaves out the allowance."""
        assert self.presence_p is not None
        central = Interval(self._quantile((1 - level) / 2), self._quantile((1 + level) / 2))
        for_priors = Allowance()
        if not plain and self.shift is not None and self.extra_sd is not None:
            for_priors = Allowance(self.shift, self.extra_sd)
        return default_interval.composition_interval(central, for_priors, self.presence_p, level)

    def _quantile(self, probability: float) -> Array:
        assert self.quantiles is not None
        position = np.interp(special.ndtri(probability), _NORMAL_SCORES, np.arange(len(_NORMAL_SCORES)))
        below, above = self.quantiles[..., math.floor(position)], self.quantiles[..., math.ceil(position)]
        return below + (position % 1) * (above - below)

    def covers(self, truth: Array, level: float) -> Array | None:
        """Whether each toy's interval or limit holds the truth; None if the method gives neither."""
        if self.quantiles is not None:
            low, high = self.posterior_interval(level)
            return (low <= truth) & (truth <= high)
        if self.estimate is not None:
            return np.abs(self.estimate - truth) <= self._half_width(level) + _ROUNDING
        if self.high is not None:
            return (self._low_or_zero <= truth) & (truth <= self.high)
        return None

    def claims_presence(self, level: float) -> Array | None:
        """Whether each toy claims that the class is present; None if the method never could."""
        if self.presence_p is not None and self.quantiles is not None:
            return default_interval.established(self.presence_p, level)
        if self.presence_p is not None:
            return self.presence_p < 1 - level
        if self.estimate is not None:
            return self.estimate > self._half_width(level) + _ROUNDING
        if self.low is not None:
            return self.low > 0
        return None

    def widths(self, level: float) -> Array | None:
        """The width of each toy's interval, or its limit; None if the method gives neither."""
        if self.quantiles is not None:
            low, high = self.posterior_interval(level)
            return high - low
        if self.estimate is not None:
            return 2 * self._half_width(level)
        if self.high is not None:
            return self.high - self._low_or_zero
        return None

    def _half_width(self, level: float) -> Array:
        return special.ndtri((1 + level) / 2) * self.error

    @property
    def _low_or_zero(self) -> Array | float:
        return 0.0 if self.low is None else self.low
