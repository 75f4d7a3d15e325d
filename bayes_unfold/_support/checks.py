"""Checks of arguments, and the limits of size. Each error names the argument or cell at fault."""

import difflib
import math
import numbers
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .errors import UnfoldError
from .types import Array, Seed

MAX_CLASSES = 2_000
MAX_OUTCOMES = 5_000
MAX_COUNT = 1e12
MAX_MAGNITUDE = 1e150  # of summed weights and of costs, so that the product of two is still a float
MAX_POSTERIOR_CELLS = 25_000
MAX_ENERGY_BINS = 1_000
MAX_MIGRATION_CELLS = 20_000_000  # energy bins × outcomes × classes × cells of true energy
MAX_SPLINE_COEFFICIENTS = 1_200
MAX_ESS = 2_000_000
MAX_TOY_VALUES = 40_000_000  # toys × classes

_MOST_LISTED = 12


def numbers_of(values: Any, name: str, ndim: int | None = None) -> Array:
    """A fresh float array of `values`."""
    try:
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise TypeError("complex or masked values")
        array = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise UnfoldError(f"{name} must hold only numbers, in rows of equal length ({error})") from None
    if ndim is not None and array.ndim != ndim:
        raise UnfoldError(f"{name} must be {('a number', 'a list', 'a matrix')[ndim]}, but has shape {array.shape}")
    return array


def cells(
    array: Array, name: str, *axes: tuple[str, Sequence[Hashable]], whole: bool = False, most: float = math.inf
) -> None:
    """Refuse entries that are not finite numbers from 0 to `most` or, with `whole`, not counts."""
    faults = [(~np.isfinite(array), "is not a finite number"), (array < 0, "is negative")]
    if whole:
        faults.append((array != np.round(array), "is not a whole number"))
        most = min(most, MAX_COUNT)
    faults.append((array > most, f"is above the limit of {most:.0e}"))
    for bad, fault in faults:
        if bad.any():
            index = tuple(np.argwhere(bad)[0])
            where = ", ".join(f"{axis} {labels[i]!r}" for (axis, labels), i in zip(axes, index, strict=True))
            raise UnfoldError(f"{name}: the value {array[index]:.12g} at {where} {fault}")


def _real(value: Any) -> float:
    """`value` as a float; NaN if it is no real number, or too large for a float."""
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.nan


def number(value: Any, name: str, low: float = 0.0, high: float = math.inf, *, above: bool = False) -> float:
    """A finite number from `low` to `high`; with `above`, `low` itself is refused."""
    x = _real(value)
    if math.isfinite(x) and (x > low if above else x >= low) and x <= high:
        return x
    bounds = f"{'above' if above else 'at least'} {low:g}" + (f" and at most {high:g}" if high < math.inf else "")
    raise UnfoldError(f"{name} must be a number {bounds}, not {value!r}")


def whole(value: Any, name: str, low: float = 0, high: float = MAX_COUNT) -> int:
    """A whole number from `low` to `high`."""
    if not number(value, name, low, high).is_integer():
        raise UnfoldError(f"{name} must be a whole number, not {value!r}")
    return int(value)


def level(value: Any) -> float:
    """A probability strictly between 0 and 1."""
    if not 0 < _real(value) < 1:
        raise UnfoldError(f"level must be a probability between 0 and 1, such as 0.95, not {value!r}")
    return float(value)


def suggestion(value: Any, known: Collection[Any]) -> str:
    """The end of a message on an unknown name: the closest known one, or else a list of them."""
    shown = {str(name).casefold(): name for name in known}
    if close := difflib.get_close_matches(str(value).casefold(), shown, n=1):
        return f"did you mean {shown[close[0]]!r}?"
    listed = ", ".join(map(repr, list(known)[:_MOST_LISTED]))
    return f"choose from {listed}, …" if len(known) > _MOST_LISTED else f"choose from {listed}"


def choice(value: Any, name: str, known: Collection[str]) -> str:
    """One of the `known` words."""
    if not isinstance(value, str) or value not in known:
        raise UnfoldError(f"{name} cannot be {value!r}; {suggestion(value, known)}")
    return value


def mapping(value: Any, name: str, example: str) -> Mapping[Any, Any]:
    """`value` as a dictionary. Anything with named items will do, such as a pandas frame."""
    if not hasattr(value, "items") or isinstance(value, type):
        raise UnfoldError(f"{name} must be a mapping, such as {example}, not {type(value).__name__}")
    return dict(value.items())


def seed_number(seed: Seed) -> int:
    """A whole number that reproduces a run; a fresh one for None."""
    if seed is None or isinstance(seed, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**53))
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise UnfoldError(f"seed must be a non-negative whole number, not {seed!r}")
    return int(seed)


def size(outcomes: int, classes: int) -> None:
    """Refuse a response that is past the limits of size."""
    if classes > MAX_CLASSES or outcomes > MAX_OUTCOMES:
        raise UnfoldError(
            f"{classes:,} classes by {outcomes:,} outcomes is past the limit of {MAX_CLASSES:,} by {MAX_OUTCOMES:,}. "
            "If the labels are scores, bin them with Response.from_scores"
        )


def migration_size(shape: Sequence[int]) -> None:
    """Refuse a tally of simulated showers that would not fit in memory."""
    if math.prod(shape) > MAX_MIGRATION_CELLS:
        raise UnfoldError(
            f"energy bins × outcomes × classes × cells of true energy come to {math.prod(shape):,}, past the limit of "
            f"{MAX_MIGRATION_CELLS:,}. Use fewer bins of energy or of score"
        )


def flag(value: Any, name: str) -> bool:
    """True or False, and nothing that merely acts as one."""
    if not isinstance(value, bool | np.bool_):
        raise UnfoldError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def exposure(value: Any) -> float:
    """An exposure that keeps fluxes and their covariances within floating point."""
    return number(value, "exposure", MAX_MAGNITUDE**-0.25, MAX_MAGNITUDE**0.25)
