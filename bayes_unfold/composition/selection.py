"""Selection efficiency: the chance that an arriving particle of each class enters the data."""

from typing import NamedTuple, Self

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array, ByName, Names

_LEAST_EFFICIENCY = 1e-100


class Selection(NamedTuple):
    """Efficiencies with independent log-normal uncertainties."""

    efficiency: Array
    relative_error: Array

    @classmethod
    def of(cls, efficiency: ByName, error: ByName, classes: Names) -> Self:
        """From efficiencies and their absolute errors: each one number, a list or a mapping by class."""
        values = labels.broadcast(efficiency, classes, "selection efficiency")
        errors = labels.broadcast(error, classes, "selection error")
        for name, value, spread in zip(classes, values.tolist(), errors.tolist(), strict=True):
            checks.number(value, f"the selection efficiency of {name!r}", 0, 1, above=True)
            if value < _LEAST_EFFICIENCY:
                raise UnfoldError(f"the selection efficiency of {name!r} is too small to divide by: {value:g}")
            checks.number(spread, f"the selection error of {name!r}", 0, value)
        return cls(values, errors / values)
