"""The flux of all particles above a threshold, by which a limit on the signal's flux becomes one on its fraction."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent
from ..spectra.energy import ROUNDING
from .data_set import DataSet
from .edges import position_of


class AllParticles(NamedTuple):
    """An integral flux and its relative error. One that is `from_data` shares the signal's exposure."""

    flux: float
    relative_error: float
    from_data: bool


def counted(data_sets: Sequence[DataSet], log_edges: Array, threshold: float, uncertainty: float) -> AllParticles:
    """Each bin's events over its exposure, both summed over the data sets, and then summed from `threshold` up.

    Energies without exposure add nothing, which can only raise the limit on the fraction. The error of a lone data
    set's exposure cancels in the fraction. With several, one may dominate this flux and another the signal's limit,
    so the largest of their errors counts.
    """
    events: dict[int, float] = defaultdict(float)
    exposures: dict[int, float] = defaultdict(float)
    for data_set in data_sets:
        for one in data_set.bins_under_cut_of(threshold):
            if one.low > threshold - ROUNDING and one.all_particle_exposure:
                shared_bin = int(np.abs(log_edges - one.low).argmin())
                events[shared_bin] += one.observed.sum()
                exposures[shared_bin] += one.all_particle_exposure
    flux = float(sum(events[i] / exposures[i] for i in events))
    variance = sum(events[i] / exposures[i] ** 2 for i in events)
    noise = math.sqrt(variance) / flux if flux else math.nan
    exposure_error = max(map(_exposure_error, data_sets)) if len(data_sets) > 1 else 0.0
    return AllParticles(flux, math.hypot(noise, exposure_error, uncertainty), from_data=True)


def _exposure_error(data_set: DataSet) -> float:
    error = data_set.exposure_uncertainty
    return math.hypot(*error.values()) if isinstance(error, Mapping) else error


def given(
    fluxes: ByEvent | Mapping[float, float], uncertainty: float, edges: Array, log10: bool, searched: Sequence[int]
) -> dict[int, AllParticles]:
    """A caller's fluxes, by the position of their threshold among `edges`."""
    if isinstance(fluxes, Mapping):
        by_position = {position_of(threshold, edges, log10): flux for threshold, flux in fluxes.items()}
    else:
        values = checks.numbers_of(fluxes, "all_particle_flux", ndim=1).tolist()
        if len(values) != len(searched):
            raise UnfoldError(f"all_particle_flux has {len(values)} values for {len(searched)} thresholds")
        by_position = dict(zip(searched, values, strict=True))
    if missing := [i for i in searched if i not in by_position]:
        raise UnfoldError(f"all_particle_flux has no value for the threshold {edges[missing[0]]:g}")
    checked = {i: checks.number(by_position[i], "all_particle_flux", above=True) for i in sorted(searched)}
    if (np.diff(list(checked.values())) > 0).any():
        raise UnfoldError("all_particle_flux is the flux above each threshold, so it cannot rise with the threshold")
    return {i: AllParticles(flux, uncertainty, from_data=False) for i, flux in checked.items()}
