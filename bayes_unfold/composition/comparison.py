"""Raw counts, Q⁻¹, the fit and the posterior side by side, with the reasons why they differ."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .._support.arguments import checked
from .._support.display import Description, Result, plain
from .._support.errors import MethodError, SingularResponseError
from .._support.types import Array, ByName, Matrix, Seed
from ..response.response import Response
from ..response.weighted import WeightedCounts
from ..samplers.driver import Engine
from . import display
from .estimate import Estimate
from .fitting import Fit
from .inverse import invert
from .posterior import Posterior, ess_for
from .quantity import IntervalKind
from .unfolding import unfold
from .weighted_posterior import WeightedPosterior

AGREEING_SHIFT, AGREEING_WIDTH_RATIO = 0.3, 1.2
"""Q⁻¹ and the posterior agree if they are within this many sigma, and their widths within this factor."""
NEAR_ZERO_SIGMAS = 2.5
_WEAK_ERROR = 0.2
"""An error this large is not small against the range from 0 to 1."""
_FEW_COUNTS = 25

type Cause = Literal["weak", "at boundary", "others at boundary", "few counts", "few labels", "other"]


class Disagreement(NamedTuple):
    """The classes, as a mask, for which Q⁻¹ and the posterior part for one cause."""

    cause: Cause
    affected: Array


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The composition by every method, as `compare` gives it.

    Attributes
    ----------
    raw : ndarray
        The share of the data predicted as each class.
    inverse : Estimate or None
        The result of `invert`. It is None where there is none, and `why_no_inverse` then gives the reason.
    fit : Fit
        The maximum-likelihood fit.
    posterior : Posterior
        The result to quote.
    shifts, width_ratios : ndarray
        The posterior's mean less Q⁻¹, and its deviation, both over Q⁻¹'s error.
    explanations : list of str
        Where those two part, and why.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> bu.compare(response, [3100, 6900], seed=1).raw
    array([0.31, 0.69])
    """

    posterior: Posterior
    inverse: Estimate | None
    why_no_inverse: str | None
    level: float
    kind: IntervalKind = "default"

    @property
    def fit(self) -> Fit:
        """The maximum-likelihood fit."""
        return self.posterior.fit

    @property
    def closed_form(self) -> str:
        """What `inverse` is called: Q⁻¹, unless the test set was drawn from the data's own population."""
        return "Q⁻¹" if self.posterior.response.sampled == "true" else "stratified estimate"

    @property
    def raw(self) -> Array:
        """The share of the data predicted as each class; NaN if no outcome is named after it."""
        shares = self.posterior.observed / self.posterior.observed.sum()
        return np.array([np.nan if a is None else shares[a] for a in self.posterior.response.own_outcomes])

    @property
    def shifts(self) -> Array:
        """Posterior mean minus Q⁻¹, in Q⁻¹'s sigma."""
        if self.inverse is None:
            return np.full(len(self.posterior.classes), np.nan)
        return (self.posterior.mean - self.inverse.fractions) / self.inverse.errors

    @property
    def width_ratios(self) -> Array:
        """Posterior deviation over Q⁻¹'s error."""
        return self.posterior.sd / (np.nan if self.inverse is None else self.inverse.errors)

    @property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        """Reasons to doubt the posterior or Q⁻¹."""
        inverse = self.inverse.warnings if self.inverse else (f"No {self.closed_form}: {self.why_no_inverse}.",)
        return tuple(dict.fromkeys(self.posterior.warnings + inverse))

    @property
    def near_zero(self) -> Array:
        """Whether Q⁻¹ puts each class close enough to zero to feel the boundary."""
        if self.inverse is None:
            return np.zeros(len(self.posterior.classes), dtype=bool)
        return self.inverse.fractions < NEAR_ZERO_SIGMAS * self.inverse.errors

    @property
    def disagreements(self) -> list[Disagreement]:
        """Where Q⁻¹ and the posterior part. Each class is put down to the first cause that applies to it."""
        if self.inverse is None:
            return []
        posterior = self.posterior
        unexplained = np.abs(self.shifts) > AGREEING_SHIFT
        unexplained |= np.abs(np.log(self.width_ratios)) > np.log(AGREEING_WIDTH_RATIO)
        if not unexplained.any():
            return []
        if posterior.response.sampled != "true":
            return [Disagreement("few labels", unexplained)]
        applies: dict[Cause, Array | np.bool | bool] = {
            "weak": (self.inverse.errors > _WEAK_ERROR) | posterior.prior_dominated,
            "at boundary": self.near_zero,
            "others at boundary": self.near_zero.any(),
            "few counts": min(posterior.observed.min(), posterior.response.effective_counts.min()) < _FEW_COUNTS,
            "other": True,
        }
        found = []
        for cause, classes in applies.items():
            affected = unexplained & classes
            if affected.any():
                found.append(Disagreement(cause, affected))
                unexplained = unexplained & ~affected
        return found

    @property
    def explanations(self) -> list[str]:
        """Where Q⁻¹ and the posterior part, and why, in sentences."""
        return display.explanations(self)

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        tables, notes = display.comparison(self)
        if isinstance(self.posterior, WeightedPosterior):
            notes = [*notes, self.posterior.weighted.size_note()]
        return Description(tables, notes)

    def to_dict(self) -> dict[str, Any]:
        """The input and every result as plain data for JSON."""
        names = ("raw", "inverse", "fit", "shifts", "width_ratios", "explanations", "warnings")
        posterior = self.posterior
        inputs = {"classes": posterior.classes, "observed": posterior.observed, "response": posterior.response}
        results = {name: getattr(self, name) for name in names}
        return plain(inputs | results) | {"posterior": posterior.to_dict(self.level, self.kind)}


@checked
def compare(
    response: Response,
    observed: ByName | WeightedCounts,
    engine: Engine = "auto",
    prior: ByName | None = None,
    response_prior: Matrix | None = None,
    seed: Seed = None,
    *,
    level: float = 0.95,
    kind: IntervalKind = "default",
    min_ess: float | None = None,
) -> Comparison:
    """Unfold in every way, and say why the results differ.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set.
    observed : array_like, mapping or WeightedCounts
        The number of data events in each outcome, in the response's order or by name; or `weighted_counts`.
    engine : {"auto", "fast", "pymc"}
        The sampler. "auto" is the fast engine and, should that not converge, PyMC.
    prior : float, array_like or mapping, optional
        The composition's Dirichlet parameters. The default is flat for up to five classes, and thinner for more.
    response_prior : float or array_like, optional
        The pseudo-events added to each test cell. The default spreads half an event over each class's outcomes.
    seed : int, optional
        The same seed gives the same draws. Without one, a fresh seed is chosen and recorded.
    level : float
        The interval's probability, such as 0.95.
    kind : {"default", "equal-tailed", "shortest"}
        The kind of interval, as in `Posterior.interval`.
    min_ess : float, optional
        The least effective sample size of every fraction. The default is enough for `level`.

    Returns
    -------
    Comparison
        The raw shares, Q⁻¹, the fit and the posterior.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> comparison = bu.compare(response, [3100, 6900], seed=1)
    >>> comparison.inverse.fractions.round(1), comparison.posterior.mean.round(1)
    (array([0.3, 0.7]), array([0.3, 0.7]))
    """
    min_ess = ess_for(level) if min_ess is None else min_ess
    posterior = unfold(response, observed, engine, prior, response_prior, seed, min_ess=min_ess)
    posterior.interval(level, kind)  # a bad request fails here, not when printed
    try:
        return Comparison(posterior, invert(response, observed), why_no_inverse=None, level=level, kind=kind)
    except (SingularResponseError, MethodError) as error:
        return Comparison(posterior, inverse=None, why_no_inverse=str(error), level=level, kind=kind)
