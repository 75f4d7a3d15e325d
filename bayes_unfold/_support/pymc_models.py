"""PyMC models with names of their own, so that several can live inside one of the user's."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .errors import UnfoldError
from .types import Array

if TYPE_CHECKING:
    import pymc as pm
    from pytensor.tensor import TensorVariable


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

    def at_start(self, returned: Any, what: str) -> tuple["TensorVariable", Array]:
        """What a user's function returned, as a tensor, and its value at the model's initial point."""
        import pytensor.tensor as pt

        try:
            tensor = pt.as_tensor(returned)
        except (TypeError, ValueError, NotImplementedError):
            kind = type(returned).__name__
            raise UnfoldError(f"{what} must return an array or a PyTensor tensor, not {kind}") from None
        model = self.model.root  # the function may use variables of an enclosing model
        (by_value,) = model.replace_rvs_by_values([tensor])
        evaluate = model.compile_fn(by_value, inputs=model.value_vars, on_unused_input="ignore", mode="FAST_COMPILE")
        return tensor, evaluate(model.initial_point())
