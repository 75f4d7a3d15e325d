"""PyMC models with names of their own, so that several can live inside one of the user's."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .errors import UnfoldError

if TYPE_CHECKING:
    import pymc as pm


class Scope(NamedTuple):
    """A model, and what its dimensions' names start with.

    PyMC puts a nested model's name before its variables, but all nested models share one set of dimensions. Two with
    different classes would clash, so a named model's dimensions take the same prefix here.
    """

    model: "pm.Model"
    prefix: str

    @classmethod
    def open(cls, name: str | None, coords: Mapping[str, Any]) -> Self:
        """A new model with these coordinates. Inside `with pm.Model():` it is a part of that model."""
        import pymc as pm

        if name is not None and (not isinstance(name, str) or not name or "/" in name or ":" in name):
            raise UnfoldError(f"name must be text without '/' or ':', such as 'north', not {name!r}")
        model = pm.Model(name or "")
        if model.name_for("observed") in model.root.named_vars:
            raise UnfoldError(
                f"the enclosing model already has {model.name_for('observed')!r}. Give each part a name= of its own"
            )
        scope = cls(model, f"{model.prefix}::" if name else "")
        for dimension, values in coords.items():
            scope.add_coord(dimension, values)
        return scope

    def add_coord(self, dimension: str, values: Any) -> None:
        """Give the model one more dimension."""
        self.model.add_coord(self.prefix + dimension, values)

    def dims(self, *dimensions: str) -> Sequence[str]:
        """The names that these dimensions have in the model."""
        return tuple(self.prefix + dimension for dimension in dimensions)
