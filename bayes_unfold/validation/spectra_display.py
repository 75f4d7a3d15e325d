"""How a validation of spectra is shown."""

from typing import TYPE_CHECKING

import numpy as np

from .._support.display import Description, Table, percent
from ..response.binning import bin_names
from ..spectra.closed_forms.display import TITLES, cells_of
from ..spectra.display import energy_heading

if TYPE_CHECKING:
    from .spectra_result import SpectraValidation

_LARGE_BIAS = 0.5
"""A bias above this share of the RMS error is named as the cause."""


def validation(result: "SpectraValidation") -> Description:
    """A row for each method, then the verdicts, then how the toys were made."""
    present = result.truth > 0
    rows = [
        [
            name,
            f"{found.coverage.mean():.1%}",
            f"{found.coverage.min():.1%}",
            _share(np.median(np.abs(found.bias[present]) / result.truth[present]) if present.any() else np.nan),
            _share(np.median(found.rms_error[present] / result.truth[present]) if present.any() else np.nan),
            _figure(np.median(found.pull_width)),
            found.failures,
        ]
        for name, found in result.performances.items()
    ]
    header = ["method", "mean coverage", "worst", "median |bias|", "median RMS error", "median pull width", "failed"]
    notes = [text for text in map(result.verdict, result.methods) if text not in result.warnings]
    for name, found in result.performances.items():
        notes += [f"{TITLES[name]} failed on {count} of the toys: {why}." for why, count in found.reasons.items()]
    notes.append(
        f"{result.toys:,} toys of about {result.events:,.0f} events redraw the data and the simulation, seed "
        f"{result.seed}. They take the simulation as right, so they say nothing of its systematic errors."
    )
    title = f"{percent(result.level)} intervals on {result.truth.size} fluxes"
    return Description([Table(title, header, rows)], notes)


def by_cell(result: "SpectraValidation", method: str) -> Table:
    """A row for each bin and class. The bias and the RMS error are shares of the true flux."""
    found, names = result[method], bin_names(result.edges)
    truth = np.where(result.truth > 0, result.truth, np.nan)
    rows = [
        [
            names[i],
            result.classes[b],
            float(result.truth[i, b]),
            f"{found.coverage[i, b]:.1%} ± {found.coverage_error[i, b]:.1%}",
            _share(found.bias[i, b] / truth[i, b]),
            _share(found.rms_error[i, b] / truth[i, b]),
            _figure(found.pull_width[i, b]),
        ]
        for i, b in cells_of(truth)
    ]
    header = [energy_heading("true", result.log10), "class", "true flux", "coverage", "bias", "RMS error", "pull width"]
    return Table(f"{TITLES[method]}: {percent(result.level)} intervals in {result.toys:,} toys", header, rows)


def verdict(result: "SpectraValidation", method: str) -> str:
    """Whether the method holds, with its mean and its worst coverage."""
    found, title = result[method], TITLES[method]
    if found.failures == result.toys:
        return f"{title} fails on every toy."
    i, b = np.unravel_index(found.coverage.argmin(), found.coverage.shape)
    covers = (
        f"Its {percent(result.level)} intervals cover {found.coverage.mean():.1%} on average, and at worst "
        f"{found.coverage[i, b]:.0%} ± {found.coverage_error[i, b]:.0%}, for {result.classes[b]} in "
        f"{bin_names(result.edges)[i]}"
    )
    if found.short.any():
        if abs(found.bias[i, b]) > _LARGE_BIAS * found.rms_error[i, b]:
            covers += f", where it is biased by {found.pull_mean[i, b]:+.1f} of its errors"
        return f"{title} falls short in {found.short.sum()} of {found.short.size} fluxes. {covers}."
    if found.short_on_average:
        return f"{title} falls short on average. {covers}."
    if not result.telling:
        return f"{title} is not ruled out by so few toys. {covers}."
    return f"{title} shows no shortfall beyond the toys' noise. {covers}."


def _share(value: float) -> str:
    return "" if np.isnan(value) else f"{value:z.1%}"


def _figure(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.2f}"
