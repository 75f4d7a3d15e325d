"""The posterior of the composition, as a result: its draws, and all that is computed from them."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._support import checks, labels
from .._support.arguments import checked
from .._support.display import Description, Result, percent, plain
from .._support.errors import MethodError, UnfoldError
from .._support.intervals import Interval
from .._support.numerics import on_simplex
from .._support.prior_groups import PriorGroups
from .._support.types import Array, ByName, Names
from ..response.response import Response
from ..samplers.stopping import Diagnostics
from . import allowance, default_interval, display, linear
from .allowance import Allowance, PriorFree
from .fitting import Fit, fit
from .masses import mass_numbers
from .quantity import IntervalKind, Quantity, credible_interval
from .selection import Selection

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

# Each later use of a posterior's seed has a random stream of its own.
REALISED_STREAM, PREDICTIVE_STREAM, SELECTION_STREAM, TOTAL_STREAM, EACH_CLASS_STREAM, PRIOR_STREAM = range(1, 7)

_TINY = 1e-300
"""Stands for 0 in logarithms and ratios."""
_LEAST_DRAWS_OUTSIDE = 2
"""An interval is refused unless this many effective draws lie outside it: one in each tail."""
_AMPLE_DRAWS_OUTSIDE = 20
_PINNED_WIDTH = 0.1
"""A posterior narrower than this share of the prior's deviation was set by the data, whatever Q⁻¹'s error says."""


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Result):
    """Converged draws of the composition, as `unfold` gives them.

    Attributes
    ----------
    draws : ndarray
        The expected fractions, shaped (chain, draw, class).
    mean, median, sd, covariance, correlation : ndarray
        Their summaries, in the order of `classes`.
    expected_counts, realised_counts : ndarray
        Draws of each class's expected number of events, and of the number really in this sample.
    total_draws, response_draws : ndarray
        Draws of the expected total, and of Q.
    prior_dominated, prior_pull : ndarray
        Whether the prior sets each class's result, and how far doubling it would move the mean.
    diagnostics : Diagnostics
        R-hat and the effective sample sizes.
    seed : int
        The seed that gives these draws again.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
    >>> posterior.mean.round(1)
    array([0.3, 0.7])
    """

    response: Response
    observed: Array
    draws: Array
    response_draws: Array = field(repr=False)
    prior: Array
    response_prior: Array
    diagnostics: Diagnostics
    seed: int
    total_draws: Array = field(repr=False)
    """Draws (chain, draw) of Λ, the expected total of which the number of data events is one Poisson count."""
    allows_for_priors: bool
    """Whether default intervals are extended where the priors pull. They are, unless the caller chose a prior."""
    selection_draws: Array | None = field(default=None, repr=False)
    """Draws of each class's selection efficiency, if `draws` are fractions of the particles arriving."""

    @property
    def classes(self) -> Names:
        """The classes, in the order of every array here."""
        return self.response.classes

    @property
    def _flat(self) -> Array:
        return self.draws.reshape(-1, len(self.classes))

    @property
    def mean(self) -> Array:
        """The posterior mean of each fraction."""
        return self._flat.mean(0)

    @property
    def median(self) -> Array:
        """The posterior median of each fraction."""
        return np.median(self._flat, axis=0)

    @property
    def sd(self) -> Array:
        """The posterior standard deviation of each fraction."""
        return self._flat.std(0, ddof=1)

    @property
    def covariance(self) -> Array:
        """The posterior covariance of the fractions."""
        return np.cov(self._flat.T)

    @property
    def correlation(self) -> Array:
        """The posterior correlations of the fractions."""
        return np.corrcoef(self._flat.T)

    @cached_property
    def presence_p(self) -> Array:
        """For each class, the p-value of its absence, from a test that does not use the posterior."""
        from . import presence

        return presence.p_values(self.response.cells, self.observed)

    @checked
    def established(self, level: float = 0.95) -> Array:
        """Whether each class is shown to be present.

        Parameters
        ----------
        level : float
            A class is established if `presence_p` is below (1 − level) / 2.

        Returns
        -------
        ndarray
            True or False for each class.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
        >>> posterior.established().tolist()
        [True, True]
        """
        return default_interval.established(self.presence_p, level)

    @checked
    def interval(self, level: float = 0.95, kind: IntervalKind = "default") -> Interval:
        """An interval for each class's fraction.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.
        kind : {"default", "equal-tailed", "shortest"}
            The last two are plain credible intervals. The default is equal-tailed, but starts at 0 for a class that
            is not established. Under the default priors it is also extended where the posterior parts from the
            likelihood fit, or is narrower than Q⁻¹'s error. For a test set sampled by predicted outcome or at
            random, it takes each class against the rest, and allows for any mix in an outcome with no labels.

        Returns
        -------
        Interval
            `low` and `high`, each in the order of `classes`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
        >>> low, high = posterior.interval(0.95)
        >>> print(0.26 < low[0] < 0.3 < high[0] < 0.34)
        True
        """
        ends = credible_interval(self._flat, level, kind)
        if kind == "default":
            ends = self._default_interval(ends, level)
        self._require_draws_for(level)
        return ends

    def _default_interval(self, central: Interval, level: float) -> Interval:
        return default_interval.composition_interval(central, self._allowance, self.presence_p, level)

    def _require_draws_for(self, level: float) -> None:
        if (1 - level) * self.diagnostics.least_ess < _LEAST_DRAWS_OUTSIDE:
            raise UnfoldError(
                f"these draws are too few to place a {percent(level)} interval. "
                f"Call unfold with min_ess={ess_for(level):.0f}"
            )

    def upper_limit(self, signal: Hashable, level: float = 0.95) -> float:
        """A one-sided limit on a class's fraction, for a test set sampled by predicted outcome or at random.

        Parameters
        ----------
        signal : name
            The class.
        level : float
            The probability, such as 0.95.

        Returns
        -------
        float
            The limit. It counts one more label of the class, in the outcome where that raises it most.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> audit = bu.Response.from_counts([[0, 20], [0, 300]], "predicted", ["rare", "other"], sampled="predicted")
        >>> round(bu.unfold(audit, [100, 99_900], seed=1).upper_limit("rare"), 2)
        0.01
        """
        raise MethodError(
            "for a test set sampled by true class, call upper_limit(response, observed, signal), whose priors are "
            "chosen for that question"
        )

    @cached_property
    def fit(self) -> Fit:
        """The maximum-likelihood fit of the same input, whose p-value says if the response describes the data."""
        return fit(self.response, self.observed)

    @cached_property
    def _prior_free(self) -> PriorFree:
        return PriorFree.of(self.response.cells, self.observed, self.fit.fractions)

    @cached_property
    def _allowance(self) -> Allowance:
        if not self.allows_for_priors:
            return Allowance()
        if self.selection_draws is None:
            return allowance.for_fractions(self._flat, self._prior_free)
        return self._allowance_for(self._flat)

    def _allowance_for(self, values: Array) -> Allowance:
        """For columns of numbers that were computed from the draws."""
        return allowance.for_derived(values, self.selected_draws.reshape(self._flat.shape), self._prior_free)

    @property
    def extended(self) -> Array:
        """Whether the allowance for the priors extends each class's default interval."""
        return np.broadcast_to(self._allowance.extra_sd, len(self.classes)) > 0

    @property
    def has_fixed_total(self) -> bool:
        """Whether `total_draws` lack the Poisson noise of the total, as those from a file of format 1 do."""
        return bool(np.ptp(self.total_draws) == 0)

    @cached_property
    def prior_dominated(self) -> Array:
        """Whether the prior, rather than the data, sets each class's result."""
        share = self.prior / self.prior.sum()
        prior_sd = np.sqrt(share * (1 - share) / (self.prior.sum() + 1))
        data_sd = linear.errors(self._prior_free.covariance)
        loose = linear.inseparable(self.response.matrix) | (data_sd > prior_sd)
        return loose & (self.sd > _PINNED_WIDTH * prior_sd)

    @property
    def prior_pull(self) -> Array:
        """How far doubling `prior` would move each mean, in deviations and to first order."""
        log_prior = np.log(np.maximum(self.selected_draws, _TINY)).reshape(self._flat.shape) @ self.prior
        return (log_prior - log_prior.mean()) @ self._flat / len(log_prior) / self.sd

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        """Reasons to doubt the numbers."""
        names = [name for name, flagged in zip(self.classes, self.prior_dominated, strict=True) if flagged]
        by_prior = f"The prior, more than the data, sets the result for {labels.listed(names)}."
        return (*self.fit.warnings, by_prior) if names else self.fit.warnings

    @cached_property
    def selected_draws(self) -> Array:
        """Draws of the fractions in the data themselves. These are `draws`, except after `before_selection`."""
        if self.selection_draws is None:
            return self.draws
        return on_simplex(self.draws * self.selection_draws)

    @property
    def expected_counts(self) -> Array:
        """Draws of Λ f, the expected number of each class in the data, with the Poisson noise of the total."""
        return self.total_draws[..., None] * self.selected_draws

    @cached_property
    def realised_counts(self) -> Array:
        """Draws of the number of each class really present in this sample."""
        rng = np.random.default_rng([self.seed, REALISED_STREAM])
        known = self._known_counts()
        unknown = self.observed - known.sum(1)
        counts = np.zeros(self.draws.shape, dtype=np.int64) + known.sum(0)
        for a in np.flatnonzero(unknown):
            shares = on_simplex(self.response_draws[:, :, a] * self.selected_draws + _TINY)
            counts += rng.multinomial(int(unknown[a]), shares)
        return counts

    def _known_counts(self) -> Array:
        """The observed events (outcome, class) whose true class is known."""
        return np.zeros(self.response.counts.shape, dtype=np.int64)

    def predict(self) -> Array:
        """Replicated data, for posterior predictive checks.

        Returns
        -------
        numpy.ndarray
            Counts (chain, draw, outcome), each set with as many events as the data.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> int(bu.unfold(response, [3100, 6900], seed=1).predict()[0, 0].sum())
        10000
        """
        folded = np.einsum("...ab,...b->...a", self.response_draws, self.selected_draws)
        return np.random.default_rng([self.seed, PREDICTIVE_STREAM]).multinomial(
            int(self.observed.sum()), on_simplex(folded)
        )

    def derive(self, function: Callable[[Array], Array], name: str = "Derived quantity") -> Quantity:
        """The posterior of a number computed from the fractions.

        Parameters
        ----------
        function : callable
            Takes fractions (..., class), and reduces the last axis.
        name : str
            The title of the result.

        Returns
        -------
        Quantity
            Its `draws`, `mean`, `sd` and `interval`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
        >>> round(posterior.derive(lambda f: f[..., 1] - f[..., 0]).mean, 1)
        0.4
        """
        values = checks.numbers_of(function(self.draws), name)
        if values.shape != self.draws.shape[:2] or not np.isfinite(values).all():
            raise UnfoldError("function must give one finite number for each draw, as lambda f: f[..., 0] does")
        if not self.allows_for_priors:
            return Quantity(name, values, self.warnings, sampled=self.response.sampled)
        shift, extra_sd = map(np.squeeze, self._allowance_for(values.reshape(-1, 1)))
        bounds = self._range_of(function, values)
        return Quantity(name, values, self.warnings, Allowance(shift, extra_sd), bounds, self.response.sampled)

    def _range_of(self, function: Callable[[Array], Array], values: Array) -> tuple[float, float]:
        """The extremes of a function over the draws and the pure compositions: all its range, for sums and ratios."""
        nearly_pure = on_simplex(np.eye(len(self.classes)) + _TINY)  # no 0, as ratios and logarithms need
        try:
            with np.errstate(all="ignore"):
                reached = np.append(values, function(np.resize(nearly_pure, self.draws.shape)))
        except (ValueError, ArithmeticError):  # the function need only be defined where the draws lie
            reached = values
        return float(np.nanmin(reached)), float(np.nanmax(reached))

    def mean_log_mass(self, masses: ByName | None = None) -> Quantity:
        """The posterior of ⟨ln A⟩.

        Parameters
        ----------
        masses : array_like or mapping, optional
            Each class's mass number. Classes named as elements (p, He, N, Fe, …) need none.

        Returns
        -------
        Quantity
            Its `draws`, `mean`, `sd` and `interval`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
        >>> round(posterior.mean_log_mass().mean, 1)
        2.8
        """
        log_masses = np.log(mass_numbers(self.classes, masses))
        return self.derive(lambda fractions: fractions @ log_masses, "⟨ln A⟩")

    def before_selection(self, efficiency: ByName, error: ByName = 0.0) -> Self:
        """The composition arriving, given each class's chance of being selected.

        Parameters
        ----------
        efficiency : float, array_like or mapping
            The chance that an arriving particle of each class enters the data.
        error : float, array_like or mapping
            The absolute error of each efficiency.

        Returns
        -------
        Posterior
            One whose `draws` are fractions of the particles arriving.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
        >>> posterior.before_selection([0.3, 0.7], 0.01).mean.round(1)
        array([0.5, 0.5])
        """
        if self.selection_draws is not None:
            raise UnfoldError("this posterior is already corrected for selection")
        selection = Selection.of(efficiency, error, self.classes)
        noise = np.random.default_rng([self.seed, SELECTION_STREAM]).standard_normal(self.draws.shape)
        chance = selection.efficiency * np.exp(selection.relative_error * noise)
        return replace(self, draws=on_simplex(self.draws / chance), selection_draws=chance)

    def summary(self, level: float = 0.95, kind: IntervalKind = "default") -> "pd.DataFrame":
        """A table of the results and diagnostics.

        Parameters
        ----------
        level : float
            The interval's probability, such as 0.95.
        kind : {"default", "equal-tailed", "shortest"}
            The kind of interval, as in `Posterior.interval`.

        Returns
        -------
        pandas.DataFrame
            One row for each class.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
        >>> print(posterior.summary().loc["Fe", "mean"].round(1))
        0.7
        """
        import pandas as pd

        return pd.DataFrame(self._columns(level, kind), index=pd.Index(self.classes, name="class"))

    def _columns(self, level: float, kind: IntervalKind) -> dict[str, Array]:
        return {
            "mean": self.mean,
            "sd": self.sd,
            **self.interval(level, kind)._asdict(),
            "established": self.established(level),
            "presence_p": self.presence_p,
            "prior_dominated": self.prior_dominated,
            "prior_pull": self.prior_pull,
            "r_hat": self.diagnostics.r_hat,
            "ess_bulk": self.diagnostics.ess_bulk,
            "ess_tail": self.diagnostics.ess_tail,
        }

    def to_dict(self, level: float = 0.95, kind: IntervalKind = "default") -> dict[str, Any]:
        """The summary and the settings as plain data for JSON."""
        settings = {"level": level, "kind": kind, "engine": self.diagnostics.engine, "seed": self.seed}
        design = {"sampled": self.response.sampled, "among_observed": self.response.among_observed}
        extra = {
            name: getattr(self, name) for name in ("classes", "correlation", "prior", "response_prior", "warnings")
        }
        return plain(self._columns(level, kind) | settings | design | extra)

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.posterior(self)

    def to_arviz(self) -> "xr.DataTree":
        """The draws, replicated data and inputs, for ArviZ.

        Returns
        -------
        xarray.DataTree
            Groups `posterior`, `posterior_predictive`, `observed_data` and `constant_data`; and `prior`, `log_prior`
            and `log_likelihood`, for checks of the priors.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
        >>> posterior.to_arviz()["posterior"]["fractions"].dims
        ('chain', 'draw', 'class')
        """
        from .datatree import to_datatree

        return self._prior_groups().added_to(to_datatree(self))

    def _prior_groups(self) -> PriorGroups:
        from .log_terms import by_class

        return by_class(self, self.observed, np.ones(len(self.observed)))


def ess_for(level: float) -> float:
    """The effective sample size that leaves ten draws in each tail of an interval, and at least 1,000."""
    return max(1000, math.ceil(round(_AMPLE_DRAWS_OUTSIDE / (1 - level), 6)))
