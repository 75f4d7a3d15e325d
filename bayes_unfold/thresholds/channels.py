"""From a data set's bins and an assumed spectrum to the channels that share one flux."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._support import labels
from .._support.types import Array
from ..limits.channel import Channel, Uncertainty
from ..response.response import Response
from ..spectra.energy import ROUNDING
from .data_set import DataSet, EnergyBin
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
    """What each bin of one data set can say about this spectrum."""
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
    # A data set that ends below the spectrum says nothing of it: the events above its last edge may lie anywhere.
    if not reached:
        blind = [one for one in blind if one.low > spectrum.low - ROUNDING and one is not bins[-1]]
    return SortedBins(reached, blind)


def _signal_in(one: EnergyBin, spectrum: Spectrum, signal: Hashable) -> SignalBin | None:
    if one.response is None or not one.signal_exposure:
        return None
    if one.showers is None:
        return SignalBin(one, one.response, one.signal_exposure * float(spectrum.between(one.low, one.high)))
    selected = one.showers.selected(one.number, spectrum)
    acceptance, variance = selected.events.sum(), selected.variances.sum()
    if not variance > 0:
        return None
    filled = np.flatnonzero(selected.events)
    rows = labels.positions([one.showers.outcomes[a] for a in filled], one.response.outcomes, "the showers' outcomes")
    column = one.response.index(signal, "signal")
    counts, variances, exact = one.response.counts.copy(), one.response.variances.copy(), one.response.exact.copy()
    typical_weight = variance / acceptance
    counts[:, column] = variances[:, column] = 0
    counts[rows, column] = selected.events[filled] / typical_weight
    variances[rows, column] = selected.variances[filled] / typical_weight / typical_weight
    exact[column] = False
    response = replace(one.response, counts=counts, variances=variances, exact=exact)
    # A few stray showers that all fail the cut would make the events that fail it the candidates.
    passing = response.matrix[candidate_outcomes(one.response, signal)].sum(0)
    if passing[column] < passing.max() and not np.isclose(passing[column], passing.max()):
        return None
    return SignalBin(one, response, one.signal_exposure * acceptance, min(np.sqrt(variance) / acceptance, 1))


def candidate_outcomes(response: Response, signal: Hashable) -> Array:
    """Which outcomes the signal reaches more often than any background does; all of them, if there is none."""
    q, column = response.matrix, response.index(signal, "signal")
    favoured = q[:, column] > np.delete(q, column, axis=1).max(1)
    return favoured if favoured.any() else ~favoured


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
