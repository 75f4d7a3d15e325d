"""The arguments of a sky scan: numbers or arrays that broadcast to one map, of which some pixels may be masked."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array

_HOW_TO_LEAVE_OUT = "To leave pixels out, mask them (numpy.ma) or drop them"


@dataclass(frozen=True, eq=False)
class Layout:
    """A map's shape and names. Calculations see only the pixels that are not `masked`, in one flat array."""

    masked: Array
    keeps_mask: bool
    """Whether results are masked arrays, as they are if any argument was."""
    labels: tuple[Any, ...]
    """The pandas index along each axis, if an argument had them."""

    @property
    def is_one_number(self) -> bool:
        """Whether no argument was an array."""
        return self.masked.ndim == 0

    def name(self, position: int) -> Hashable:
        """The index or label, or the tuple of them, of the pixel at a position among those that are not masked."""
        place = [int(i) for i in np.argwhere(~self.masked)[position]]
        if self.labels:
            place = [axis[i : i + 1].tolist()[0] for axis, i in zip(self.labels, place, strict=True)]
        return place[0] if len(place) == 1 else tuple(place)

    def to_map(self, values: Array) -> Any:
        """Put a value for each pixel that is not masked in its place. Without arrays, that is a plain number."""
        if self.is_one_number:
            return values.item()
        if not self.keeps_mask:
            return values.reshape(self.masked.shape)
        missing = False if values.dtype == bool else math.nan
        whole_map = np.full(self.masked.shape, missing)
        whole_map[~self.masked] = values
        return np.ma.masked_array(whole_map, self.masked.copy(), fill_value=missing)


@dataclass(frozen=True, eq=False)
class Pixels:
    """Arguments by name. `number` and `whole` check one, and give its value in each pixel that is not masked."""

    layout: Layout
    arguments: Mapping[str, Any]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Find the map that the arguments span."""
        arrays = {name: _array(value, name) for name, value in given.items() if _is_array(value)}
        try:
            masked = np.zeros(np.broadcast_shapes(*(array.shape for array in arrays.values())), bool)
        except ValueError:
            shapes = ", ".join(f"{name} has {array.shape}" for name, array in arrays.items())
            raise UnfoldError(f"the arrays' shapes do not broadcast to one map: {shapes}") from None
        for array in arrays.values():
            masked |= np.ma.getmaskarray(array)
        keeps_mask = bool(masked.any()) or any(np.ma.isMaskedArray(value) for value in given.values())
        layout = Layout(masked, keeps_mask, _shared_labels(given, masked.shape))
        return cls(layout, {**given, **{name: array.data for name, array in arrays.items()}})

    def number(self, name: str, low: float, high: float) -> Array:
        """Finite numbers from `low` to `high`."""
        return self._checked(name, low, high, whole=False)

    def whole(self, name: str, low: float = 0, high: float | Array = checks.MAX_COUNT) -> Array:
        """Whole numbers from `low` to `high`, which may differ by pixel."""
        return self._checked(name, low, high, whole=True)

    def _checked(self, name: str, low: float, high: float | Array, whole: bool) -> Array:
        check = checks.whole if whole else checks.number
        given, kept = self.arguments[name], ~self.layout.masked
        if not _is_array(given):
            return np.full(
                np.count_nonzero(kept), check(given, name, low, np.asarray(high, float).min(initial=math.inf)), float
            )
        values = np.broadcast_to(given, kept.shape)[kept]
        is_valid = (low <= values) & (values <= high)
        if whole:
            is_valid &= values == np.round(values)
        if not is_valid.all():
            first, faults = int(is_valid.argmin()), np.count_nonzero(~is_valid)
            where = f"{name} at pixel {self.layout.name(first)!r}"
            try:
                check(values[first].item(), where, low, np.broadcast_to(high, values.shape)[first])
            except UnfoldError as error:
                others = f" ({faults:,} pixels are at fault)" if faults > 1 else ""
                raise UnfoldError(f"{error}{others}. {_HOW_TO_LEAVE_OUT}") from None
        return values


def _is_array(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "shape", ()) != ()


def _array(value: Any, name: str) -> np.ma.MaskedArray:
    """Floats, with any mask that they came with. Text and booleans are no counts, though NumPy would convert them."""
    try:
        given = np.ma.asarray(value)
    except ValueError as error:
        raise UnfoldError(f"{name} must hold only numbers, in rows of equal length ({error})") from None
    if given.dtype.kind not in "iufO":
        raise UnfoldError(f"{name} must hold only numbers, not values of type {given.dtype.name}")
    return np.ma.masked_array(checks.numbers_of(given.filled(0), name), np.ma.getmaskarray(given))


def _labels(value: Any) -> tuple[Any, ...]:
    """The index along each axis of a pandas or xarray container."""
    if hasattr(value, "dims") and hasattr(value, "get_index"):
        return tuple(value.get_index(dim) for dim in value.dims)
    return tuple(value.axes) if hasattr(value, "iloc") else ()


def _shared_labels(given: Mapping[str, Any], shape: tuple[int, ...]) -> tuple[Any, ...]:
    """Pixels are paired by position, so labels that would pair them otherwise are refused."""
    labelled = [name for name, value in given.items() if _labels(value)]
    if not labelled:
        return ()
    first, *others = labelled
    labels = _labels(given[first])
    for other in others:
        theirs = _labels(given[other])
        is_same = len(labels) == len(theirs) and all(a.equals(b) for a, b in zip(labels, theirs, strict=True))
        if not is_same or getattr(given[first], "dims", None) != getattr(given[other], "dims", None):
            raise UnfoldError(
                f"{first} and {other} label their pixels differently. Give them the same axes in the same order, as "
                "reindex_like or broadcast_like does"
            )
    return labels if tuple(map(len, labels)) == shape else ()
