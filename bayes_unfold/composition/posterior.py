"""The posterior of the composition."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._support import checks, intervals, labels
from .._support.arguments import checked
from .._support.display import Result, Table, format_number, percent, plain, with_error
from .._support.errors import UnfoldError
from .._support.intervals import Interval
from .._support.numerics import on_simplex
from .._support.types import Array, Names, Seed
from ..response.response import Response
from ..samplers.driver import Diagnostics, sample
from ..samplers.target import Target
from . import allowance, default_interval, linear, priors
from .allowance import Allowance, PriorFree
from .closed_forms import Fit, fit
from .selection import Selection

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

KINDS = ("default", "equal-tailed", "shortest")

MASS_NUMBERS = {
    name: mass
    for mass, names in {
        1: "p H proton",
        4: "He helium",
        12: "C carbon",
        14: "N CNO nitrogen",
        16: "O oxygen",
        20: "Ne neon",
        24: "Mg magnesium",
        27: "Al aluminium",
        28: "Si silicon",
        56: "Fe iron",
    }.items()
    for name in names.split()
}


@dataclass(frozen=True, eq=False, repr=False)
class Quantity(Result):
    """Posterior draws (chain, draw) of one number derived from the composition."""

    name: str
    draws: Array
    warnings: tuple[str, ...] = ()
    allowance: Allowance = Allowance()  # noqa: RUF009
    """How far the default interval extends beyond the equal-tailed one."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """The range of values that the number is known to be able to take."""

    @property
    def mean(self) -> float:
        return float(self.draws.mean())

    @property
    def sd(self) -> float:
        return float(self.draws.std(ddof=1))

    @checked
    def interval(self, level: float = 0.95, kind: str = "default") -> Interval:
        """An interval that holds the number with probability `level` or more.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.
        kind : {"default", "equal-tailed", "shortest"}
            The default is equal-tailed, with the allowance for the default priors that `Posterior.interval` makes.
        """
        low, high = _credible(self.draws.ravel(), level, kind)
        if kind == "default":
            low, high = np.clip(self.allowance.extend(low, high, level), *self.bounds)
        return Interval(float(low), float(high))

    def tables(self) -> list[Table]:
        row = [with_error(self.mean, self.sd), span(*self.interval(), self.sd)]
        return [Table(self.name, ["mean ± sd", "95% interval"], [row])]

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        return plain({"name": self.name, "mean": self.mean, "sd": self.sd, **self.interval(level)._asdict()})


def _credible(draws: Array, level: float, kind: str) -> Interval:
    """The plain credible interval of this kind; for the default, the equal-tailed one that it starts from."""
    if checks.choice(kind, "kind", KINDS) == "shortest":
        return intervals.shortest(draws, level)
    return intervals.equal_tailed(draws, level)


def span(low: float, high: float, error: float) -> str:
    """An interval as text; one that starts at 0 is an upper limit."""
    return (
        f"< {format_number(high, error)}"
        if low == 0
        else f"[{format_number(low, error)}, {format_number(high, error)}]"
    )


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Result):
    """Converged draws of the expected fractions, shaped (chain, draw, class)."""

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
        return self.response.classes

    @property
    def _flat(self) -> Array:
        return self.draws.reshape(-1, len(self.classes))

    @property
    def mean(self) -> Array:
        return self._flat.mean(0)

    @property
    def median(self) -> Array:
        return np.median(self._flat, axis=0)

    @property
    def sd(self) -> Array:
        return self._flat.std(0, ddof=1)

    @property
    def covariance(self) -> Array:
        return np.cov(self._flat.T)

    @property
    def correlation(self) -> Array:
        return np.corrcoef(self._flat.T)

    @cached_property
    def presence_p(self) -> Array:
        """For each class, the p-value of its absence, from a test that does not use the posterior."""
        from . import presence

        return presence.p_values(self.response.cells, self.observed)

    @checked
    def established(self, level: float = 0.95) -> Array:
        """Whether each class is shown to be present."""
        return default_interval.established(self.presence_p, level)

    @checked
    def interval(self, level: float = 0.95, kind: str = "default") -> Interval:
        """An interval for each class's fraction.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.
        kind : {"default", "equal-tailed", "shortest"}
            The last two are plain credible intervals. The default is equal-tailed, but starts at 0 for a class that
            is not established. Under the default priors it is also extended where the posterior parts from the
            likelihood fit, or is narrower than Q⁻¹'s error.

        Returns
        -------
        Interval
            `low` and `high`, each in the order of `classes`.
        """
        ends = _credible(self._flat, level, kind)
        if kind == "default":
            ends = default_interval.composition_interval(ends, self._allowance, self.presence_p, level)
        if (1 - level) * self.diagnostics.least_ess < 2:
            raise UnfoldError(
                f"these draws are too few to place a {percent(level)} interval. "
                f"Call unfold with min_ess={ess_for(level):.0f}"
            )
        return ends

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

    @cached_property
    def prior_dominated(self) -> Array:
        """Whether the prior, rather than the data, sets each class's result."""
        share = self.prior / self.prior.sum()
        prior_sd = np.sqrt(share * (1 - share) / (self.prior.sum() + 1))
        data_sd = linear.errors(self._prior_free.covariance)
        loose = linear.inseparable(self.response.matrix) | (data_sd > prior_sd)
        return loose & (self.sd > 0.1 * prior_sd)

    @property
    def prior_pull(self) -> Array:
        """How far doubling `prior` would move each mean, in deviations and to first order."""
        log_prior = np.log(np.maximum(self.selected_draws, 1e-300)).reshape(self._flat.shape) @ self.prior
        return (log_prior - log_prior.mean()) @ self._flat / len(log_prior) / self.sd

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        names = [name for name, flagged in zip(self.classes, self.prior_dominated, strict=True) if flagged]
        by_prior = f"The prior, more than the data, sets the result for {labels.listed(names)}."
        return self.fit.warnings + ((by_prior,) if names else ())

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
        rng = np.random.default_rng([self.seed, 1])
        counts = np.zeros(self.draws.shape, dtype=np.int64)
        for a in np.flatnonzero(self.observed):
            shares = on_simplex(self.response_draws[:, :, a] * self.selected_draws + 1e-300)
            counts += rng.multinomial(int(self.observed[a]), shares)
        return counts

    def predict(self) -> Array:
        """Replicated data (chain, draw, outcome), for posterior predictive checks."""
        folded = np.einsum("...ab,...b->...a", self.response_draws, self.selected_draws)
        return np.random.default_rng([self.seed, 2]).multinomial(int(self.observed.sum()), on_simplex(folded))

    def derive(self, function: Callable[[Array], Array], name: str = "Derived quantity") -> Quantity:
        """The posterior of `function(fractions)`, which must reduce the last axis."""
        values = checks.numbers_of(function(self.draws), name)
        if values.shape != self.draws.shape[:2] or not np.isfinite(values).all():
            raise UnfoldError("function must give one finite number for each draw, as lambda f: f[..., 0] does")
        if not self.allows_for_priors:
            return Quantity(name, values, self.warnings)
        shift, extra_sd = map(np.squeeze, self._allowance_for(values.reshape(-1, 1)))
        return Quantity(name, values, self.warnings, Allowance(shift, extra_sd), self._range_of(function, values))

    def _range_of(self, function: Callable[[Array], Array], values: Array) -> tuple[float, float]:
        """The extremes of a function over the draws and the pure compositions: all its range, for sums and ratios."""
        nearly_pure = on_simplex(np.eye(len(self.classes)) + 1e-300)  # no 0, as ratios and logarithms need
        try:
            with np.errstate(all="ignore"):
                reached = np.append(values, function(np.resize(nearly_pure, self.draws.shape)))
        except (ValueError, ArithmeticError):  # the function need only be defined where the draws lie
            reached = values
        return float(np.nanmin(reached)), float(np.nanmax(reached))

    def mean_log_mass(self, masses: Any = None) -> Quantity:
        """⟨ln A⟩. Classes named as elements (p, He, N, Fe, …) need no `masses`."""
        log_masses = np.log(mass_numbers(self.classes, masses))
        return self.derive(lambda fractions: fractions @ log_masses, "⟨ln A⟩")

    def before_selection(self, efficiency: Any, error: Any = 0.0) -> Self:
        """The composition arriving, given each class's chance of being selected and its absolute error."""
        if self.selection_draws is not None:
            raise UnfoldError("this posterior is already corrected for selection")
        selection = Selection.of(efficiency, error, self.classes)
        noise = np.random.default_rng([self.seed, 3]).standard_normal(self.draws.shape)
        chance = selection.efficiency * np.exp(selection.relative_error * noise)
        return replace(self, draws=on_simplex(self.draws / chance), selection_draws=chance)

    def summary(self, level: float = 0.95, kind: str = "default") -> "pd.DataFrame":
        """One row for each class."""
        import pandas as pd

        return pd.DataFrame(self._columns(level, kind), index=pd.Index(self.classes, name="class"))

    def _columns(self, level: float, kind: str) -> dict[str, Array]:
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

    def to_dict(self, level: float = 0.95, kind: str = "default") -> dict[str, Any]:
        settings = {"level": level, "kind": kind, "engine": self.diagnostics.engine, "seed": self.seed}
        extra = {
            name: getattr(self, name) for name in ("classes", "correlation", "prior", "response_prior", "warnings")
        }
        return plain(self._columns(level, kind) | settings | extra)

    def tables(self) -> list[Table]:
        columns = zip(self.classes, self.mean, self.sd, *self.interval(), self.established(), strict=True)
        rows = [
            [name, with_error(mean, sd) if present else "not established", span(low, high, sd)]
            for name, mean, sd, low, high, present in columns
        ]
        return [Table("Posterior composition", ["class", "mean ± sd", "95% interval"], rows)]

    def notes(self) -> list[str]:
        pull = np.abs(self.prior_pull) * self.established()
        moved = f" Doubling the first would move {self.classes[pull.argmax()]} by about {pull.max():.1f} deviations."
        return [
            *self.fit.notes(),
            *self._notes_on_intervals(),
            self.response.size_note(),
            f"Priors: Dirichlet({priors.describe(self.prior)}) on the composition, "
            f"{priors.describe(self.response_prior)} pseudo-events per test cell." + moved * bool(pull.max() > 0.3),
            f"Sampling: {self.diagnostics}, seed {self.seed}.",
        ]

    def _notes_on_intervals(self) -> list[str]:
        notes = []
        extra_sd = np.broadcast_to(self._allowance.extra_sd, len(self.classes))
        if extended := [name for name, extra in zip(self.classes, extra_sd, strict=True) if extra > 0]:
            notes.append(
                f"The default interval is extended for {labels.listed(extended)}, where the posterior parts from "
                "the fit or from Q⁻¹'s error."
            )
        if np.ptp(self.total_draws) == 0:
            notes.append(
                "As saved, expected_counts leave out the Poisson noise of the total. Unfold again to include it."
            )
        return notes

    def to_arviz(self) -> "xr.DataTree":
        """The draws, replicated data and inputs as an ArviZ DataTree."""
        from .datatree import to_datatree

        return to_datatree(self)


def are_elements(classes: Names) -> bool:
    """Whether the names alone show that the classes are nuclei, so that ⟨ln A⟩ can be given unasked.

    Single letters prove nothing: P and N usually mean positive and negative. So every name must be a known element,
    and at least one must be longer than a letter, as He, Fe and proton are.

    Parameters
    ----------
    classes : tuple
        The names of the classes.
    """
    all_known = None not in labels.find(classes, tuple(MASS_NUMBERS))
    return all_known and any(len(labels.loosely(name)) > 1 for name in classes)


def mass_numbers(classes: Names, masses: Any = None) -> Array:
    if masses is None:
        known = labels.find(classes, tuple(MASS_NUMBERS))
        if None in known:
            raise UnfoldError(f"the mass number of class {classes[known.index(None)]!r} is unknown; give masses")
        masses = np.array(list(MASS_NUMBERS.values()))[np.array(known)]
    values = labels.ordered(masses, classes, "masses")
    for value in values.tolist():
        checks.number(value, "masses", above=True)
    return values


def ess_for(level: float) -> float:
    """The effective sample size that leaves ten draws in each tail of an interval, and at least 1,000."""
    return max(1000, math.ceil(round(20 / (1 - level), 6)))


@checked
def unfold(
    response: Response,
    observed: Any,
    engine: str = "auto",
    prior: Any = None,
    response_prior: Any = None,
    seed: Seed = None,
    *,
    min_ess: float = 1000,
) -> Posterior:
    """The posterior of the composition, sampled until R-hat < 1.01 and bulk and tail ESS reach `min_ess`.

    `engine` is "fast", "pymc", or "auto" for the first and, should it not converge, the second. `prior` is the
    composition's Dirichlet parameter, and `response_prior` the pseudo-events added to each test cell. With either of
    them given, intervals are the plain credible ones, with no allowance for the priors' pull.
    """
    counts = response.align(observed)
    allows_for_priors = priors.are_default(prior, response_prior)
    prior, pseudo_counts = priors.for_composition(response, prior, response_prior)
    seed = checks.seed_number(seed)
    draws, diagnostics = sample(Target.of(response.cells, counts, prior, pseudo_counts), seed, engine, min_ess)
    # With Gamma(prior, 0) priors on the classes' expected counts, their total is independent of the fractions.
    totals = np.random.default_rng([seed, 4]).gamma(counts.sum() + prior.sum(), size=draws.fractions.shape[:2])
    return Posterior(
        response,
        counts,
        draws.fractions,
        draws.response,
        prior,
        pseudo_counts,
        diagnostics,
        seed,
        total_draws=totals,
        allows_for_priors=allows_for_priors,
    )
