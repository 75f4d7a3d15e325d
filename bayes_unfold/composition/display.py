"""How the results about the composition are shown."""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from .._support import labels
from .._support.display import Description, Table, format_number, percent, with_error
from ..response.display import design_note
from . import priors

if TYPE_CHECKING:
    from .comparison import Comparison
    from .estimate import Estimate
    from .fitting import Fit
    from .posterior import Posterior
    from .quantity import Quantity

_NOTABLE_PULL = 0.3
"""The prior's pull on an established class is mentioned above this many deviations."""

_CAUSES = {
    "weak": "the classifier is weak, so Q⁻¹'s errors are not small against the range from 0 to 1",
    "at boundary": "they lie near the boundary at zero, which the posterior respects and Q⁻¹ does not",
    "others at boundary": "the boundary at zero holds {near_zero}, and the others move and narrow in turn",
    "few counts": "few counts make the errors asymmetric and give the priors a say",
    "few labels": "the result turns on a few labels, so errors are asymmetric and pseudo-events have a say",
    "other": "the prior, or the curvature of Q⁻¹ over the test set's errors, matters here",
}


def span(low: float, high: float, error: float) -> str:
    """An interval as text; one that starts at 0 is an upper limit."""
    if low == 0:
        return f"< {format_number(high, error)}"
    return f"[{format_number(low, error)}, {format_number(high, error)}]"


def value_cell(mean: float, sd: float, established: bool) -> str:
    """`mean ± sd`. A class that is not established shows no error, from which a significance might be read."""
    return with_error(mean, sd) if established else f"{format_number(mean, sd)} (not established)"


def estimate(result: "Estimate") -> Description:
    """Each fraction, with its error and the two parts of that."""
    columns = zip(result.classes, result.fractions, result.errors, result.data_errors, result.test_errors, strict=True)
    rows = [
        [name, with_error(fraction, error), format_number(from_data, error), format_number(from_test, error)]
        for name, fraction, error, from_data, from_test in columns
    ]
    table = Table(result.method, ["class", "fraction", "data error", "test-set error"], rows)
    return Description([table], [design_note(result.sampled, result.among_observed)])


def fit(result: "Fit") -> Description:
    """The fitted fractions, and the goodness of fit."""
    rows = list(zip(result.classes, result.fractions, strict=True))
    notes = [_goodness_of_fit(result), design_note(result.sampled, result.among_observed)]
    return Description([Table("Maximum likelihood", ["class", "fraction"], rows)], notes)


def _goodness_of_fit(result: "Fit") -> str:
    if result.p_value is None and result.sampled != "true":
        return "Goodness of fit: not testable, as these labels could come with any observed counts."
    if result.p_value is None:
        return "Goodness of fit: not testable, as the fit has as many free fractions as there are outcomes."
    return (
        f"Goodness of fit: p = {result.p_value:.3g} "
        f"(deviance {result.deviance:.2f}, degrees of freedom {result.degrees_of_freedom})."
    )


def quantity(result: "Quantity") -> Description:
    """One row, with the mean and the default interval."""
    low, high = result.interval()
    row = [with_error(result.mean, result.sd), span(low, high, result.sd)]
    notes = [] if result.sampled is None else [design_note(result.sampled)]
    return Description([Table(result.name, ["mean ± sd", "95% interval"], [row])], notes)


def posterior(result: "Posterior") -> Description:
    """Each class's mean and default interval, with notes on the fit, the priors and the sampling."""
    lows, highs = result.interval()
    columns = zip(result.classes, result.mean, result.sd, lows, highs, result.established(), strict=True)
    rows = [
        [name, value_cell(mean, sd, present), span(low, high, sd)] for name, mean, sd, low, high, present in columns
    ]
    table = Table("Posterior composition", ["class", "mean ± sd", "95% interval"], rows)
    return Description([table], _posterior_notes(result))


def _posterior_notes(result: "Posterior") -> list[str]:
    notes = [_goodness_of_fit(result.fit)]
    extended = list(compress(result.classes, result.extended))
    if extended:
        notes.append(
            f"The default interval is extended for {labels.listed(extended)}, where the posterior parts from "
            "the fit or from Q⁻¹'s error."
        )
    if result.has_fixed_total:
        notes.append("As saved, expected_counts leave out the Poisson noise of the total. Unfold again to include it.")
    how = result.diagnostics if result.response.sampled == "true" else f"{result.draws[..., 0].size:,} direct draws"
    sampling = f"Sampling: {how}, seed {result.seed}."
    return [*notes, result.response.size_note(), _priors_note(result), sampling]


def _priors_note(result: "Posterior") -> str:
    if result.response.sampled != "true":
        note = f"Prior: {priors.describe(result.response_prior)} pseudo-events per test cell."
        if result.allows_for_priors:
            note += " A default interval instead takes half an event for its class, and half an event against it."
        return note
    note = (
        f"Priors: Dirichlet({priors.describe(result.prior)}) on the composition, "
        f"{priors.describe(result.response_prior)} pseudo-events per test cell."
    )
    pull = np.where(result.established(), np.abs(result.prior_pull), 0)
    if pull.max() > _NOTABLE_PULL:
        note += f" Doubling the first would move {result.classes[pull.argmax()]} by about {pull.max():.1f} deviations."
    return note


def comparison(result: "Comparison") -> Description:
    """A row for each class and a column for each method, then the reasons why they differ."""
    sampled, inverse, raw = result.posterior, result.inverse, result.raw
    mean, sd = sampled.mean, sampled.sd
    low, high = sampled.interval(result.level, result.kind)
    present, shifts, ratios = sampled.established(result.level), result.shifts, result.width_ratios
    rows: list[list[object]] = [
        [
            name,
            "" if np.isnan(raw[b]) else format_number(raw[b], sd[b]),
            with_error(inverse.fractions[b], inverse.errors[b]) if inverse else "none",
            format_number(result.fit.fractions[b], sd[b]),
            value_cell(mean[b], sd[b], present[b]),
            span(low[b], high[b], sd[b]),
            f"{shifts[b]:+z.1f}σ" if inverse else "",
            f"{ratios[b]:.2f}" if inverse else "",
        ]
        for b, name in enumerate(sampled.classes)
    ]
    methods = ["raw", result.closed_form, "fit", "posterior"]
    header = ["class", *methods, f"{percent(result.level)} interval", "shift", "width ratio"]
    if np.isnan(raw).all():  # score bins predict no class
        header.remove("raw")
        rows = [[name, *others] for name, _, *others in rows]
    table = Table(f"Composition of {sampled.observed.sum():,.0f} events", header, rows)
    notes = [*explanations(result), *_posterior_notes(sampled), *sampled.response.notes()]
    return Description([table], list(dict.fromkeys(notes)))  # the last two both give the size of the test set


def explanations(result: "Comparison") -> list[str]:
    """A sentence for each cause that parts Q⁻¹ from the posterior."""
    if result.inverse is None:
        return []
    disagreements, classes = result.disagreements, result.posterior.classes
    both = f"{'Q⁻¹' if result.posterior.response.sampled == 'true' else 'The closed form'} and the posterior"
    if not disagreements:
        return [f"{both} agree, within 0.3 sigma and 20% in width, for every class."]
    near_zero = labels.listed(list(compress(classes, result.near_zero)))
    sentences = []
    for cause, affected in disagreements:
        names, reason = labels.listed(list(compress(classes, affected))), _CAUSES[cause].format(near_zero=near_zero)
        sentences.append(f"{both} part for {names}: {reason}.")
    return sentences
