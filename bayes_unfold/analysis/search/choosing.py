"""Choosing a cut for each energy bin or threshold, on simulated events that then take no part in the response."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._support.errors import UnfoldError
from ..._support.types import Array
from ...classifiers.counted_cuts import CountedEvents, best_cut
from ...response.binning import bin_names, bin_numbers
from ...spectra.energy import as_log10
from ...spectra.thrown import cell_edges, in_cells
from ..schema import in_bin
from ..settings import Analysis
from .showers import signal_thrown

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_HOLDOUT = 0.5


class Chosen(NamedTuple):
    """A cut for each bin or threshold, and a warning for each that had to be taken from the one below."""

    cuts: list[float]
    warnings: list[str]


def choose(analysis: Analysis, rows: "pd.DataFrame", is_signal: Callable[[str], bool], data_events: Array) -> Chosen:
    """The cuts, from the first model's `rows`. Of the data, only the number of events in each bin has a say."""
    score, limit = analysis.score, analysis.limit
    assert score is not None and limit is not None
    holdout = score.holdout or DEFAULT_HOLDOUT
    bins = np.zeros(len(rows), int)
    if analysis.energy:
        bins = bin_numbers(rows["energy"].to_numpy(), analysis.energy.edges).astype(int) - 1
    inside = (bins >= 0) & (bins < analysis.bins)
    rows, bins = rows[inside], bins[inside]
    signal = rows["true"].isin([name for name in rows["true"].unique() if is_signal(name)]).to_numpy()
    weights = _physical_weights(analysis, rows, bins, signal, data_events)
    scores, counts = rows["score"].to_numpy(), rows["count"].to_numpy(float)

    chosen = Chosen([], [])
    for where, span in _spans(analysis).items():
        used = (bins >= span.start) & (bins < span.stop)
        choosing = CountedEvents(scores[used], signal[used], weights[used], counts[used])
        events = max(int(data_events[span].sum()), 1)
        try:
            cut = best_cut(choosing, limit.signal, score.objective, events, analysis.level, holdout)
        except UnfoldError as error:
            if not chosen.cuts:
                raise UnfoldError(f"no cut can be chosen for {where}: {error}") from None
            chosen.warnings.append(f"No cut can be chosen for {where}, so it takes the one below: {error}.")
            chosen.cuts.append(chosen.cuts[-1])
        else:
            # A 32-bit 0.7 is stated as 0.7 or as 0.699999988, whichever is lower, so that it passes in any precision.
            chosen.cuts.append(min(cut, float(str(scores.dtype.type(cut)))))
    return chosen


def _spans(analysis: Analysis) -> dict[str, slice]:
    """The bins that each cut is chosen on, by their description."""
    if analysis.energy is None:
        return {"the data": slice(0, 1)}
    edges = analysis.energy.edges
    if analysis.score and analysis.score.per == "threshold":
        return {f"the threshold {edges[i]!r}": slice(i, analysis.bins) for i in analysis.threshold_bins}
    return {f"the bin {name}": slice(i, i + 1) for i, name in enumerate(bin_names(edges))}


def _physical_weights(analysis: Analysis, rows: "pd.DataFrame", bins: Array, signal: Array, events: Array) -> Array:
    """Weights under which the background follows the data's energies, and the signal its assumed spectrum."""
    weights = rows["weight"].to_numpy(float) if "weight" in rows else np.ones(len(rows))
    weights = weights / (np.abs(weights).max(initial=0) or 1)
    energy, limit = analysis.energy, analysis.limit
    assert limit is not None
    if energy is None:
        return weights

    def scaled_to(totals: Array, in_class: Array) -> Array:
        sums = np.bincount(bins, weights * rows["count"].to_numpy() * in_class, analysis.bins)
        return weights * np.divide(totals, sums, out=np.zeros(len(sums)), where=sums > 0)[bins]

    of_background = scaled_to(np.maximum(events, 1), ~signal)
    exposures = np.array([in_bin(limit.exposure or [1.0], i) for i in range(analysis.bins)])
    slope = limit.spectral_index - 1
    if "true_energy" not in rows:
        flux_above = (energy.energies[0] / energy.energies) ** slope
        return np.where(signal, scaled_to(-np.diff(flux_above) * exposures, signal), of_background)
    thrown = signal_thrown(analysis.response[0], limit.signal, energy.log10)
    cells = cell_edges(thrown, energy.log10)
    per_thrown = -np.diff(10 ** (slope * (cells[0] - cells))) / in_cells(thrown, (limit.signal,), energy.log10)[0]
    logarithms = as_log10(rows["true_energy"].to_numpy(float)[signal], energy.log10, "the signal's true_energy")
    of_signal = weights * exposures[bins]
    of_signal[signal] *= per_thrown[np.searchsorted(cells[1:-1], logarithms, side="right")]
    return np.where(signal, of_signal, of_background)
