"""Bins of reconstructed energy whose last may be open, and the bins that several data sets share."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent
from ..response.binning import bin_numbers, scores_of
from ..spectra.energy import ROUNDING, as_log10


def checked_edges(edges: ByEvent, log10: bool) -> Array:
    """Increasing edges in the caller's own scale. Only the last may be infinite."""
    values = checks.numbers_of(edges, "edges", ndim=1)
    if 2 <= len(values) <= checks.MAX_ENERGY_BINS + 1:
        as_log10(values[:-1] if values[-1] == math.inf else values, log10, "edges, but for an open end,")
        if (np.diff(logs_of(values, log10)) > ROUNDING).all():
            return values
    raise UnfoldError(f"edges must be from 2 to {checks.MAX_ENERGY_BINS + 1:,} increasing energies")


def logs_of(energies: Array, log10: bool) -> Array:
    """The logarithms of checked energies, which may be infinite."""
    return energies if log10 else np.log10(energies)


def bins_of(energy: ByEvent, edges: Array, log10: bool, name: str) -> Array:
    """The number of edges at or below each energy, compared in the energies' own precision. There may be none."""
    if not len(as_log10(checks.numbers_of(energy, name, ndim=1), log10, name)):
        return np.zeros(0, np.intp)
    return bin_numbers(scores_of(energy, name), edges).astype(np.intp)


def log_threshold(threshold: float, log10: bool) -> float:
    """The logarithm of a caller's threshold."""
    value = checks.number(threshold, "a threshold", -checks.MAX_MAGNITUDE)
    return float(as_log10(np.array(value), log10, "a threshold"))


def position_of(threshold: float, edges: Array, log10: bool) -> int:
    """The bin whose lower edge is this threshold."""
    distances = np.abs(logs_of(edges[:-1], log10) - log_threshold(threshold, log10))
    if distances.min() > ROUNDING:
        nearest = edges[distances.argmin()]
        raise UnfoldError(f"the threshold {threshold:g} is no bin's lower edge; the nearest is {nearest:g}")
    return int(distances.argmin())


def common_edges(edges_by_name: Mapping[str, Array], log10: bool) -> Array:
    """All the data sets' edges. Their ranges may differ, but no edge may lie within another's bin."""
    merged = np.unique(np.concatenate(list(edges_by_name.values())))
    merged = merged[np.append(True, np.diff(logs_of(merged, log10)) > ROUNDING)]
    logs = logs_of(merged, log10)
    for name, edges in edges_by_name.items():
        for i, (low, high) in enumerate(pairwise(logs_of(edges, log10))):
            if len(inside := merged[(logs > low + ROUNDING) & (logs < high - ROUNDING)]):
                raise UnfoldError(
                    f"another data set has an edge at {inside[0]:g}, within the bin from {edges[i]:g} to "
                    f"{edges[i + 1]:g} of {name!r}. Where data sets overlap in energy, give them the same edges"
                )
    return merged
