"""How the closed forms for spectra, and their comparison with the posterior, are shown."""

from typing import TYPE_CHECKING

import numpy as np

from ..._support.display import Description, Table, percent
from ..._support.types import Array
from ...response.binning import bin_names
from ..display import energy_heading, format_scaled, scaled_with_error

if TYPE_CHECKING:
    from .comparison import SpectraComparison
    from .estimate import FluxEstimate

TITLES = {"posterior": "The posterior", "inverse": "Q⁻¹", "dagostini": "D'Agostini"}

_CAUSES = {
    "prior": "the counts say little there, and smoothness sets the posterior",
    "at boundary": "the flux is near zero, where a Gaussian error does not hold and the posterior stays positive",
    "smoothness": "the posterior draws on neighbouring bins, while the closed form follows each bin's own noise",
    "other": "they weigh the same noise differently, and the posterior is no narrower",
}
_BIASES = {
    "inverse": "the spectrum that it assumes within a bin biases it",
    "dagostini": "stopping early, and the spectrum that it assumes within a bin, bias it",
}


def cells_of(values: Array) -> list[tuple[int, int]]:
    """Each (bin, class), in the order of a table's rows."""
    return [(i, b) for i, b in np.ndindex(values.shape)]


def estimate(result: "FluxEstimate") -> Description:
    """A row for each bin and class, with both parts of the error."""
    names, errors = bin_names(result.edges), result.errors
    parts = result.data_errors, result.simulation_errors
    rows = [
        [
            names[i],
            result.classes[b],
            scaled_with_error(result.flux[i, b], errors[i, b]),
            *(format_scaled(part[i, b], errors[i, b]) for part in parts),
        ]
        for i, b in cells_of(errors)
    ]
    header = [energy_heading("true", result.log10), "class", "flux", "error from data", "from simulation"]
    return Description([Table(result.method, header, rows)], [_assumption(result)])


def _assumption(result: "FluxEstimate") -> str:
    return f"The closed form depends on the E^−{result.index:g} assumed within each bin. Its errors leave that out."


def comparison(result: "SpectraComparison") -> Description:
    """A row for each bin and class and columns for each method, then the reasons why they differ."""
    posterior = result.posterior
    (low, high), present = posterior.interval(result.level), posterior.established(result.level)
    names, median, sd = bin_names(posterior.edges), posterior.median, posterior.sd
    header = [energy_heading("true", posterior.log10), "class", "posterior", f"{percent(result.level)} interval"]
    cells = cells_of(sd)
    rows = []
    for i, b in cells:
        scale = (high[i, b] - low[i, b]) / 4
        value = scaled_with_error(median[i, b], sd[i, b]) if present[i, b] else "not established"
        ends = f"[{format_scaled(low[i, b], scale)}, {format_scaled(high[i, b], scale)}]"
        rows.append([names[i], result.spectra.classes[b], value, ends])
    notes = ["A shift is the posterior's median less the closed form, in that form's errors.", *explanations(result)]
    for name, contrast in result.contrasts.items():
        found, errors = contrast.estimate, contrast.estimate.errors
        header += [TITLES[name] if name == "inverse" else found.method, "shift", "width ratio"]
        for row, cell in zip(rows, cells, strict=True):
            shift, ratio = contrast.shifts[cell], contrast.width_ratios[cell]
            row += [scaled_with_error(found.flux[cell], errors[cell]), f"{shift:+z.1f}σ", f"{ratio:.2f}"]
        notes += [f"{TITLES[name]}: {text}" for text in found.warnings if text not in result.warnings]
    notes += dict.fromkeys(_assumption(contrast.estimate) for contrast in result.contrasts.values())
    return Description([Table("Flux by each method", header, rows)], notes)


def explanations(result: "SpectraComparison") -> list[str]:
    """A sentence for each cause that parts a closed form from the posterior."""
    sentences = [f"No {TITLES[name]}: {reason}." for name, reason in result.why_missing.items()]
    for name, contrast in result.contrasts.items():
        if not contrast.disagreements:
            sentences.append(f"{TITLES[name]} and the posterior agree, within 0.3 sigma and 20% in width, everywhere.")
        for cause, affected in contrast.disagreements.items():
            if cause == "bias":
                reason = f"{_BIASES[name]}, by up to {np.abs(contrast.biases[affected]).max():.1f} of its errors"
            else:
                reason = _CAUSES[cause]
            share = f"{affected.sum()} of {affected.size} fluxes"
            sentences.append(f"{TITLES[name]} and the posterior part for {share}: {reason}.")
    return sentences
