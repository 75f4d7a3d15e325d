"""Tallying simulated and observed events under a cut, in bins of reconstructed energy."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent
from ..response import counting
from ..response.binning import bin_numbers, scores_of
from ..response.response import Response
from ..spectra.thrown import Ranges
from .edges import bins_of
from .showers import SignalShowers

type Cut = float | Sequence[float] | Array
type Cuts = Cut | Mapping[float, Cut]

BACKGROUND = "background"
"""The name of all other classes together, and of the outcome that fails the cut."""


class Sample(NamedTuple):
    """Each event's score, its reconstructed energy, and the number of edges at or below that."""

    scores: Array
    energy: Array
    energy_bin: Array

    @classmethod
    def of(cls, scores: ByEvent, energy: ByEvent, edges: Array, log10: bool, score_name: str, name: str) -> Self:
        """Check a caller's columns, which may be empty."""
        energy_bin = bins_of(energy, edges, log10, name)
        if checks.numbers_of(scores, score_name).shape != energy_bin.shape:
            raise UnfoldError(f"{score_name} must have one number for each of the {len(energy_bin):,} in {name}")
        if not len(energy_bin):
            return cls(np.zeros(0), np.zeros(0), energy_bin)
        return cls(scores_of(scores, score_name), scores_of(energy, name), energy_bin)

    def fails(self, cuts: Array) -> Array:
        """Each event's outcome: 0 for a candidate, else 1. Events outside the bins take the nearest bin's cut."""
        own_cut = cuts[np.clip(self.energy_bin - 1, 0, len(cuts) - 1)]
        outcome = np.ones(len(self.scores), np.intp)
        for cut in np.unique(cuts):
            outcome[(own_cut == cut) & (bin_numbers(self.scores, [cut]) == 1)] = 0
        return outcome


def tally_events(
    signal: Hashable,
    edges: Array,
    log10: bool,
    cut: Cuts,
    simulation: Sample,
    data: Sample,
    true: ByEvent,
    weights: ByEvent | None,
    true_energy: ByEvent | None,
    thrown: Ranges | None,
) -> dict[str, Any]:
    """The `responses`, `observed` and `showers` of a `DataSet`."""
    names = labels.names_of([signal, BACKGROUND], 2, "the signal and the background")
    is_signal = _is_signal(true, signal, len(simulation.scores))
    weights = counting.event_weights(weights, len(is_signal))
    weights = np.ones(len(is_signal)) if weights is None else weights
    if (true_energy is None) != (thrown is None):
        raise UnfoldError("true_energy and thrown must be given together")
    if true_energy is not None and np.shape(true_energy) != is_signal.shape:
        raise UnfoldError(f"true_energy must have a value for each of the {len(is_signal):,} simulated events")
    if len(data.scores) and not data.energy_bin.any():
        raise UnfoldError("every data_energy lies below edges. Check the unit, and log10")
    # Bin 0 is below the edges, and no event lies above an open end.
    kept = slice(1, len(edges) if edges[-1] == math.inf else None)

    def under(given: Cut) -> dict[str, Any]:
        cuts = _cut_of_each_bin(given, len(edges) - 1)
        outcome = simulation.fails(cuts)
        responses = _responses(simulation.energy_bin, outcome, is_signal, weights, names, len(edges) + 1)
        observed = np.bincount(2 * data.energy_bin + data.fails(cuts), minlength=2 * (len(edges) + 1)).reshape(-1, 2)
        tallied: dict[str, Any] = {"responses": responses[kept], "observed": observed[kept].tolist()}
        if thrown is not None:
            tallied["showers"] = SignalShowers.from_events(
                true_energy=np.asarray(true_energy)[is_signal],
                energy=simulation.energy[is_signal],
                predicted=np.array(names, object)[outcome[is_signal]],
                edges=edges,
                thrown=thrown,
                weights=weights[is_signal],
                log10=log10,
            )
        return tallied

    if not isinstance(cut, Mapping):
        return under(cut)
    if not cut:
        raise UnfoldError("cut has no thresholds")
    by_threshold = {threshold: under(given) for threshold, given in cut.items()}
    parts = next(iter(by_threshold.values()))
    return {part: {threshold: tallied[part] for threshold, tallied in by_threshold.items()} for part in parts}


def _is_signal(true: ByEvent, signal: Hashable, events: int) -> Array:
    codes, found = counting.encode(true, "true")
    if len(codes) != events:
        raise UnfoldError(f"true has {len(codes):,} labels for {events:,} scores")
    classes = tuple(dict.fromkeys(labels.unify(found).values()))
    (position,) = labels.positions([signal], classes, "signal")
    return np.array([other == position for other in labels.find(found, classes)])[codes]


def _cut_of_each_bin(cut: Cut, bins: int) -> Array:
    cuts = checks.numbers_of(cut, "cut")
    if cuts.shape not in ((), (bins,)) or not np.isfinite(cuts).all():
        raise UnfoldError(f"cut must be a finite number, one for each of the {bins} bins, or a mapping by threshold")
    return np.broadcast_to(cuts, bins)


def _responses(
    energy_bin: Array, outcome: Array, is_signal: Array, weights: Array, names: Sequence[Hashable], bins: int
) -> list[Response | None]:
    """Each bin's response, or None where the simulation lacks the signal or the background."""
    shape = bins, 2, 2
    cell = np.ravel_multi_index((energy_bin, outcome, np.where(is_signal, 0, 1)), shape)
    scaled = weights.copy()
    for members in (is_signal, ~is_signal):  # each class on its own scale, so that the squares stay in range
        scaled[members] /= np.abs(weights[members]).max(initial=0) or 1
    sums, squares = (np.bincount(cell, values, np.prod(shape)).reshape(shape) for values in (scaled, scaled**2))
    return [
        Response.from_counts(table, "predicted", names, names, variances=variances, sampled="true")
        if table.any(0).all()
        else None
        for table, variances in zip(sums, squares, strict=True)
    ]
