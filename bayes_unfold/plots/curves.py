"""The curves that users lay over a figure, such as a flux model or the truth of a toy."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array
from ..spectra.energy import as_given, as_log10

type Curves = Mapping[Any, Callable[[Array], ArrayLike] | tuple[ArrayLike, ArrayLike]]
"""By label, a function of log10 energy or a table (energies, values)."""

_FUNCTION_POINTS = 200


class Curve(NamedTuple):
    """A line to draw. Its energies increase, and are in the migration's scale."""

    label: Hashable
    energies: Array
    values: Array


def checked_curves(curves: Curves | None, edges: Array, log10: bool, power: float = 0.0) -> list[Curve]:
    """The curves for a figure of these bins, each multiplied by E^`power`."""
    if curves is None:
        return []
    low, high = as_log10(edges[[0, -1]], log10, "edges")
    found = []
    for label, given in checks.mapping(curves, "curves", "{'my model': (energies, values)}").items():
        name = f"curves[{label!r}]"
        logs, values = _evaluated(given, low, high, name) if callable(given) else _tabulated(given, log10, name)
        if not np.isfinite(values).all():
            raise UnfoldError(f"{name} must have only finite values")
        if logs[-1] <= low or logs[0] >= high:
            raise UnfoldError(f"{name} lies outside the figure, whose energies run from {edges[0]:g} to {edges[-1]:g}")
        found.append(Curve(label, as_given(logs, log10), values * 10 ** (power * logs)))
    return found


def _evaluated(function: Callable[[Array], ArrayLike], low: float, high: float, name: str) -> tuple[Array, Array]:
    logs = np.linspace(low, high, _FUNCTION_POINTS)
    values = checks.numbers_of(function(logs.copy()), name)
    if values.shape not in ((), logs.shape):
        raise UnfoldError(f"{name} must return one value for each of {len(logs)} energies, not shape {values.shape}")
    return logs, np.broadcast_to(values, logs.shape)


def _tabulated(table: Any, log10: bool, name: str) -> tuple[Array, Array]:
    try:
        energies, values = table
    except (TypeError, ValueError):
        raise UnfoldError(f"{name} must be a pair (energies, values) or a function of log10 energy") from None
    energies, values = checks.numbers_of(energies, name, ndim=1), checks.numbers_of(values, name, ndim=1)
    if len(energies) != len(values) or len(energies) < 2:
        raise UnfoldError(f"{name} needs two or more energies, and one value for each")
    order = np.argsort(energies, kind="stable")
    return as_log10(energies[order], log10, f"the energy of {name}"), values[order]
