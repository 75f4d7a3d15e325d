"""Raw counts, Q⁻¹, the fit and the posterior side by side, with the reasons why they differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support import labels
from .._support.arguments import checked
from .._support.display import Result, Table, format_number, percent, plain, with_error
from .._support.errors import SingularResponseError
from .._support.types import Array, Seed
from ..response.response import Response
from .closed_forms import Estimate, Fit, invert
from .posterior import Posterior, ess_for, span, unfold


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """`inverse` is None where Q has none, and `why_no_inverse` then gives the reason."""

    posterior: Posterior
    inverse: Estimate | None
    why_no_inverse: str | None
    level: float
    kind: str = "default"

    @property
    def fit(self) -> Fit:
        return self.posterior.fit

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
        inverse = self.inverse.warnings if self.inverse else (f"No Q⁻¹: {self.why_no_inverse}.",)
        return tuple(dict.fromkeys(self.posterior.warnings + inverse))

    @property
    def explanations(self) -> list[str]:
        """Where Q⁻¹ and the posterior part, and why."""
        if self.inverse is None:
            return []
        parted = (np.abs(self.shifts) > 0.3) | (np.abs(np.log(self.width_ratios)) > np.log(1.2))
        if not parted.any():
            return ["Q⁻¹ and the posterior agree, within 0.3 sigma and 20% in width, for every class."]
        names, response = np.array(self.posterior.classes, dtype=object), self.posterior.response
        near_zero = self.inverse.fractions < 2.5 * self.inverse.errors
        weak = (self.inverse.errors > 0.2) | self.posterior.prior_dominated
        causes = [
            (weak, "the classifier is weak, so Q⁻¹'s errors are not small against the range from 0 to 1"),
            (near_zero, "they lie near the boundary at zero, which the posterior respects and Q⁻¹ does not"),
            (
                near_zero.any(),
                f"the boundary at zero holds {labels.listed(names[near_zero])}, and the others move and narrow in turn",
            ),
            (
                min(self.posterior.observed.min(), response.effective_counts.min()) < 25,
                "few counts make the errors asymmetric and give the priors a say",
            ),
            (True, "the prior, or the curvature of Q⁻¹ over the test set's errors, matters here"),
        ]
        sentences = []
        for applies, cause in causes:
            if (here := parted & applies).any():
                sentences.append(f"Q⁻¹ and the posterior part for {labels.listed(names[here])}: {cause}.")
                parted = parted & ~here
        return sentences

    def tables(self) -> list[Table]:
        posterior, inverse, raw = self.posterior, self.inverse, self.raw
        mean, sd, (low, high) = posterior.mean, posterior.sd, posterior.interval(self.level, self.kind)
        present, shifts, ratios = posterior.established(self.level), self.shifts, self.width_ratios
        rows = [
            [
                name,
                "" if np.isnan(raw[b]) else format_number(raw[b], sd[b]),
                with_error(inverse.fractions[b], inverse.errors[b]) if inverse else "none",
                format_number(self.fit.fractions[b], sd[b]),
                with_error(mean[b], sd[b]) if present[b] else "not established",
                span(low[b], high[b], sd[b]),
                *([f"{shifts[b]:+z.1f}σ", f"{ratios[b]:.2f}"] if inverse else ["", ""]),
            ]
            for b, name in enumerate(posterior.classes)
        ]
        header = ["class", "raw", "Q⁻¹", "fit", "posterior", f"{percent(self.level)} interval", "shift", "width ratio"]
        return [Table(f"Composition of {posterior.observed.sum():,.0f} events", header, rows)]

    def notes(self) -> list[str]:
        return [*self.explanations, *self.posterior.notes(), *self.posterior.response.notes()[1:]]

    def to_dict(self) -> dict[str, Any]:
        names = ("raw", "inverse", "fit", "shifts", "width_ratios", "explanations", "warnings")
        posterior = self.posterior
        inputs = {"classes": posterior.classes, "observed": posterior.observed, "response": posterior.response}
        results = {name: getattr(self, name) for name in names}
        return plain(inputs | results) | {"posterior": posterior.to_dict(self.level, self.kind)}


@checked
def compare(
    response: Response,
    observed: Any,
    engine: str = "auto",
    prior: Any = None,
    response_prior: Any = None,
    seed: Seed = None,
    *,
    level: float = 0.95,
    kind: str = "default",
    min_ess: float | None = None,
) -> Comparison:
    """Unfold in every way. The arguments are those of `unfold`, and of its intervals."""
    min_ess = ess_for(level) if min_ess is None else min_ess
    posterior = unfold(response, observed, engine, prior, response_prior, seed, min_ess=min_ess)
    posterior.interval(level, kind)  # a bad request fails here, not when printed
    try:
        return Comparison(posterior, invert(response, observed), None, level, kind)
    except SingularResponseError as error:
        return Comparison(posterior, None, str(error), level, kind)
