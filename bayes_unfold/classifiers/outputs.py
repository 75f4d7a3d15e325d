"""What a fitted scikit-learn classifier says of each item, as a row of probabilities whichever method it has."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy import optimize, special

from .._support.errors import UnfoldError
from .._support.types import Array, Names
from ..response import counting
from ..response.binning import scores_of
from ..response.clusters import are_probabilities
from ..response.thinning import shares_of_class

type Method = Literal["predict_proba", "decision_function", "predict"]
_METHODS: tuple[Method, ...] = ("predict_proba", "decision_function", "predict")
"""From the most informative to the least."""

_SCALES = (0.5, 10.0)
"""The range of a decision function's deviation after scaling. Beyond it, probabilities are all alike, or 0 and 1."""


@dataclass(frozen=True)
class OutputReader:
    """Calls `method`. Decision values are multiplied by `scale` on their way to probabilities."""

    method: Method
    classes: Names
    scale: float = 1.0

    @classmethod
    def for_models(cls, models: list[Any], classes: Names) -> Self:
        """The best method that all these fitted classifiers have."""
        for method in _METHODS:
            if all(hasattr(model, method) for model in models):
                return cls(method, classes)
        raise UnfoldError(f"the classifier has none of the methods {', '.join(_METHODS)}")

    def outputs(self, model: Any, features: Any) -> Array:
        """The classifier's own numbers, with a column for each class in the order of `classes`."""
        given = getattr(model, self.method)(features)
        if self.method == "predict":
            return np.eye(len(self.classes))[counting.positions(given, self.classes, "the classifier's predictions")]
        what = f"the classifier's {self.method}"
        values = scores_of(given, what).astype(float, copy=False)
        if values.ndim == 1 and self.method == "decision_function":
            values = np.column_stack([-values / 2, values / 2])
        if values.shape[1:] != (len(self.classes),):
            raise UnfoldError(f"{what} has shape {values.shape}, but needs a column for each of the classes")
        if not np.isfinite(values).all():
            raise UnfoldError(f"{what} gave a value that is not finite")
        if self.method == "predict_proba" and not are_probabilities(values):
            raise UnfoldError(f"{what} gave a value that is not between 0 and 1")
        class_of_column = counting.positions(getattr(model, "classes_", self.classes), self.classes, "classes_")
        return values[:, np.argsort(class_of_column)]

    def scaled_to(self, outputs: Array, true: Array, weights: Array | None) -> Self:
        """With the scale that makes decision values the best probabilities for these held-out items."""
        if self.method != "decision_function":
            return self
        deviation = (outputs - outputs.mean(1, keepdims=True)).std()
        if deviation == 0:
            return self
        shares, truth = shares_of_class(weights, true), (np.arange(len(true)), true)

        def log_loss(scale: float) -> float:
            return -shares @ special.log_softmax(scale / deviation * outputs, axis=1)[truth]

        best = optimize.minimize_scalar(log_loss, bounds=_SCALES, options={"xatol": 0.01})
        return replace(self, scale=float(best.x / deviation))

    def probabilities(self, outputs: Array) -> Array:
        """Outputs as probabilities. They need not be calibrated."""
        return special.softmax(self.scale * outputs, axis=1) if self.method == "decision_function" else outputs
