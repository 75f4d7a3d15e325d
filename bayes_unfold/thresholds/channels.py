"""From a data set's bins and an assumed spectrum to the channels that share one flux."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._support import labels
from .._support.types import Array, Names
from ..limits.channel import Channel, Uncertainty
from ..limits.search_data import favours_signal
from ..response.response import Response
from ..spectra.energy import ROUNDING
from .data_set import DataSet, EnergyBin
from .showers import Selected
from .spectrum import Spectrum

_LEAST_MIGRATED_SHARE = 0.005
"""A bin outside the spectrum's own range is used if it gets this share of the signal. One that gets less adds next to
nothing to the limit, and its many candidates would hide those that matter."""
_NEGLIGIBLE_SHARE = 1e-15


class SignalBin(NamedTuple):
    """A bin that the signal reaches. `exposure` is its signal events for the spectrum as it is normalised."""

    energy_bin: EnergyBin
    response: Response
    exposure: float
    simulation_error: float = 0.0


class SortedBins(NamedTuple):
    """The bins that promise signal, and those that lie within the spectrum's range but can promise none."""

    reached: list[SignalBin]
    blind: list[EnergyBin]


def sort_bins(bins: tuple[EnergyBin, ...], spectrum: Spectrum, signal: Hashable) -> SortedBins:
    """What each bin of one data set can say about this spectrum. A data set that it does not reach says nothing."""
    found = [_signal_in(one, spectrum, signal) for one in bins]
    total = sum(part.exposure for part in found if part)
    reached, blind = [], []
    for one, part in zip(bins, found, strict=True):
        within = one.high > spectrum.low + ROUNDING and one.low < spectrum.high - ROUNDING
        if part is None:
            if within and spectrum.between(one.low, one.high) > 0:
                blind.append(one)
        elif part.exposure > total * (_NEGLIGIBLE_SHARE if within else _LEAST_MIGRATED_SHARE):
            reached.append(part)
    return SortedBins(reached, blind if reached else [])


def _signal_in(one: EnergyBin, spectrum: Spectrum, signal: Hashable) -> SignalBin | None:
    """None if the bin could not show a signal. One that this spectrum merely misses has an exposure of 0."""
    if one.response is None or not one.signal_exposure or not is_usable(one, signal):
        return None
    if one.showers is None:
        return SignalBin(one, one.response, one.signal_exposure * float(spectrum.between(one.low, one.high)))
    selected = one.showers.selected(one.number, spectrum)
    acceptance, variance = selected.events.sum(), selected.variances.sum()
    if variance > 0:
        response = _with_signal(one.response, signal, selected, one.showers.outcomes)
        # A few stray showers that all fail the cut would make the events that fail it the candidates.
        if (_favours_signal(response, signal) & _favours_signal(one.response, signal)).any():
            return SignalBin(one, response, one.signal_exposure * acceptance, min(np.sqrt(variance) / acceptance, 1))
    # A spectrum that ends may be reconstructed elsewhere. One without end fills every bin above its threshold.
    return SignalBin(one, one.response, 0.0) if spectrum.high < math.inf else None


def _with_signal(response: Response, signal: Hashable, selected: Selected, outcomes: Names) -> Response:
    """The response with the reweighted showers as its signal's column."""
    filled = np.flatnonzero(selected.events)
    rows = labels.positions([outcomes[a] for a in filled], response.outcomes, "the showers' outcomes")
    column = response.index(signal, "signal")
    counts, variances, exact = response.counts.copy(), response.variances.copy(), response.exact.copy()
    typical_weight = selected.variances.sum() / selected.events.sum()
    counts[:, column] = variances[:, column] = 0
    counts[rows, column] = selected.events[filled] / typical_weight
    variances[rows, column] = selected.variances[filled] / typical_weight / typical_weight
    exact[column] = False
    return replace(response, counts=counts, variances=variances, exact=exact)


def _favours_signal(response: Response, signal: Hashable) -> Array:
    return favours_signal(response.matrix, response.index(signal, "signal"))


def candidate_outcomes(response: Response, signal: Hashable) -> Array:
    """Which outcomes the signal reaches more often than any background does; all of them, if there is none."""
    favoured = _favours_signal(response, signal)
    return favoured if favoured.any() else ~favoured


def is_usable(one: EnergyBin, signal: Hashable) -> bool:
    """Whether the bin has a response that tells the signal from the background."""
    return one.response is not None and bool(_favours_signal(one.response, signal).any())


def channel_of(part: SignalBin, data_set: DataSet, name: str, unit: float, exposure_cancels: bool) -> Channel:
    """The channel whose flux is in this `unit`. Its name is the same under every cut, since its events are."""
    channel_name = f"{name}, {part.energy_bin.name}"
    exposure_errors = {} if exposure_cancels else _by_source(data_set.exposure_uncertainty, f"exposure of {name}")
    exposure_errors |= _by_source(part.energy_bin.selection_uncertainty, f"selection of {name}")
    exposure_errors |= _by_source(part.simulation_error, f"simulated signal in {channel_name}")
    return Channel(
        part.response,
        part.energy_bin.observed,
        part.exposure * unit,
        name=channel_name,
        background_uncertainty=_by_source(data_set.background_uncertainty, f"background of {name}"),
        efficiency_uncertainty=_by_source(data_set.efficiency_uncertainty, f"efficiency of {name}"),
        exposure_uncertainty=exposure_errors,
    )


def _by_source(uncertainty: Uncertainty, source: str) -> dict[str, float]:
    if isinstance(uncertainty, Mapping):
        return dict(uncertainty)
    return {source: float(uncertainty)} if uncertainty else {}
