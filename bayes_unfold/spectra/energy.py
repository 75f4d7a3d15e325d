"""Energies as users give them, and as logarithms. Inside this package, every energy is its log10."""

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent

LARGEST_LOG10 = 50
"""A logarithm of energy above this is surely a plain energy."""

ROUNDING = 1e-5
"""Logarithms this close are the same energy, as they are when one was stored in single precision."""


def as_log10(energies: Array, log10: bool, name: str) -> Array:
    """The logarithms of energies that are logarithms already if `log10`."""
    if not np.isfinite(energies).all():
        raise UnfoldError(f"{name} must hold only finite numbers")
    if log10 and np.abs(energies).max(initial=0) > LARGEST_LOG10:
        raise UnfoldError(f"{name} reaches {np.abs(energies).max():g}, which is no logarithm; set log10 to false")
    if not log10 and energies.min(initial=1) <= 0:
        raise UnfoldError(f"{name} must be positive energies or, with log10 set, their logarithms")
    return energies if log10 else np.log10(energies)


def as_given(logarithms: Array | float, log10: bool) -> Array:
    """The inverse of `as_log10`."""
    return np.asarray(logarithms) if log10 else 10.0 ** np.asarray(logarithms)


def checked_edges(edges: ByEvent, log10: bool, name: str = "edges") -> Array:
    """Bin edges, in the caller's own scale."""
    values = checks.numbers_of(edges, name, ndim=1)
    if not 2 <= len(values) <= checks.MAX_ENERGY_BINS + 1 or (np.diff(as_log10(values, log10, name)) <= 0).any():
        raise UnfoldError(f"{name} must be from 2 to {checks.MAX_ENERGY_BINS + 1:,} increasing energies")
    return values
