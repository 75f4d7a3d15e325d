"""Flux limits in each energy bin and above each bin's lower edge, for a power-law spectrum."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array
from . import schema
from .inputs import Inputs
from .pooling import pool_above
from .solve import Solved, in_bin, limit_for


@dataclass(frozen=True)
class Flux:
    """Limits for one bin, each the weakest over the models. NaN where there is none.

    `in_bin` is the flux within the bin, `differential` is dΦ/dE at the bin's logarithmic centre `energy`, and
    `integral` is the flux above `threshold`, its lower edge.
    """

    bin: str
    in_bin: float
    energy: float = math.nan
    differential: float = math.nan
    threshold: float = math.nan
    integral: float = math.nan


class _Exposure(NamedTuple):
    value: float
    relative_error: float


def flux_limits(
    analysis: schema.Analysis, inputs: Inputs, solved: dict[str, list[Solved]], seed: int
) -> tuple[list[Flux], list[str]]:
    """The limits, and a warning for each integral limit that could not be set."""
    limit, energy = analysis.limit, analysis.energy
    if limit is None or limit.exposure is None:
        return [], []
    within, above = np.full((2, len(solved), analysis.bins), np.nan)
    warnings = []
    for model_index, (model, bins) in enumerate(solved.items()):
        for index, found in enumerate(bins):
            if found.limit is None:
                continue
            exposure, error = _exposure(limit, found, index)
            within[model_index, index] = found.limit.flux(exposure, exposure_uncertainty=error).flux
            if energy:
                try:
                    above[model_index, index] = _integral_limit(analysis, inputs, bins, index, seed)
                except UnfoldError as fault:
                    warnings.append(
                        f"No integral limit from reconstructed energy bin {found.bin} up, for {model}: {fault}."
                    )
    weakest_within, weakest_above = within.max(0), above.max(0)
    if energy is None:
        return [Flux(bin=inputs.bins[0], in_bin=weakest_within[0])], warnings
    edges, slope = energy.energies, limit.spectral_index - 1
    centres = np.sqrt(edges[1:]) * np.sqrt(edges[:-1])
    # dΦ/dE at each bin's centre, if the flux within the bin is 1.
    density = slope / centres * (edges[:-1] / centres) ** slope / _share_within(edges, slope)
    fluxes = [
        Flux(
            bin=name,
            in_bin=weakest_within[i],
            energy=centres[i],
            differential=weakest_within[i] * density[i],
            threshold=edges[i],
            integral=weakest_above[i],
        )
        for i, name in enumerate(inputs.bins)
    ]
    return fluxes, warnings


def _share_within(edges: Array, slope: float) -> Array:
    """Of the flux above each bin's lower edge, which falls as E^−slope, the share within that bin."""
    return -np.expm1(-slope * np.log1p(np.diff(edges) / edges[:-1]))


def _integral_limit(analysis: schema.Analysis, inputs: Inputs, bins: list[Solved], first: int, seed: int) -> float:
    """One model's limit on the flux above the lower edge of bin `first`. Only solved bins add exposure."""
    limit, energy = analysis.limit, analysis.energy
    count_limit = bins[first].limit  # which serves as it is if nothing lies above this bin
    assert limit is not None and energy is not None and count_limit is not None
    edges, slope = energy.energies, limit.spectral_index - 1
    usable = [i for i in range(first, len(bins)) if bins[i].limit]
    exposures, errors = np.array([_exposure(limit, bins[i], i) for i in usable]).T
    # The signal events in each bin, if the flux above the threshold is 1.
    signal = exposures * (edges[first] / edges[usable]) ** slope * _share_within(edges, slope)[usable]
    if first < len(bins) - 1 or inputs.overflow_observed:
        shares = dict(zip(usable, signal / signal.sum(), strict=True))
        response, observed = pool_above(inputs, bins, shares, limit.signal)
        count_limit = limit_for(analysis, response, observed, seed)
    error = min(np.average(errors, weights=signal), 1)
    return count_limit.flux(signal.sum(), exposure_uncertainty=error).flux


def _exposure(limit: schema.Limit, found: Solved, index: int) -> _Exposure:
    """The signal's exposure after selection."""
    exposure = in_bin(limit.exposure or [], index)
    if found.selection is None or found.response is None:
        return _Exposure(exposure, limit.exposure_uncertainty)
    efficiency, error = (values[found.response.index(limit.signal)] for values in found.selection)
    return _Exposure(exposure * efficiency, min(math.hypot(limit.exposure_uncertainty, error), 1))
