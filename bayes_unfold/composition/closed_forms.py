"""Composition without sampling: the matrix inverse, the likelihood fit and D'Agostini's iteration."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from .._support import checks, labels
from .._support.arguments import checked
from .._support.display import Result, Table, format_number, plain, with_error
from .._support.errors import SingularResponseError, UnfoldError
from .._support.types import Array, Names
from ..response.response import Response
from . import iteration, linear
from .selection import Selection

POOR_FIT = 0.01
"""A goodness-of-fit p-value below this draws a warning."""


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Result):
    """Fractions with a first-order covariance, split into the data's part and the test set's."""

    method: str
    classes: Names
    events: float
    fractions: Array
    data_covariance: Array = field(repr=False)
    test_covariance: Array = field(repr=False)
    warnings: tuple[str, ...]
    selection: Selection | None = field(default=None, repr=False)
    """The efficiencies that `before_selection` has divided out, if any."""

    @property
    def covariance(self) -> Array:
        return self.data_covariance + self.test_covariance

    @property
    def errors(self) -> Array:
        return linear.errors(self.covariance)

    @property
    def data_errors(self) -> Array:
        return linear.errors(self.data_covariance)

    @property
    def test_errors(self) -> Array:
        return linear.errors(self.test_covariance)

    @property
    def counts(self) -> Array:
        """Expected number of each class in the data."""
        return self.events * self.fractions

    def before_selection(self, efficiency: Any, error: Any = 0.0) -> Self:
        """The composition arriving, given each class's chance of being selected. Its error joins the test set's."""
        if self.selection is not None:
            raise UnfoldError("this estimate is already corrected for selection")
        selection = Selection.of(efficiency, error, self.classes)
        arriving = self.fractions / selection.efficiency
        fractions = arriving / arriving.sum()
        derivative = (np.eye(len(fractions)) - fractions[:, None]) / (selection.efficiency * arriving.sum())
        test = self.test_covariance + np.diag((self.fractions * selection.relative_error) ** 2)
        data, test = (derivative @ part @ derivative.T for part in (self.data_covariance, test))
        return replace(
            self,
            method=f"{self.method}, before selection",
            events=self.events * arriving.sum(),
            fractions=fractions,
            data_covariance=data,
            test_covariance=test,
            selection=selection,
        )

    def tables(self) -> list[Table]:
        columns = zip(self.classes, self.fractions, self.errors, self.data_errors, self.test_errors, strict=True)
        rows = [
            [name, with_error(f, e), format_number(data, e), format_number(test, e)]
            for name, f, e, data, test in columns
        ]
        return [Table(self.method, ["class", "fraction", "data error", "test-set error"], rows)]

    def to_dict(self) -> dict[str, Any]:
        derived = ("errors", "data_errors", "test_errors", "covariance")
        return super().to_dict() | {name: plain(getattr(self, name)) for name in derived}


@checked
def invert(response: Response, observed: Any) -> Estimate:
    """Eq. 3, unclipped: Q⁻¹ applied to the observed frequencies, or generalised least squares for a tall Q."""
    return invert_counts(response, response.align(observed))


def invert_counts(response: Response, counts: Array) -> Estimate:
    """`invert` for counts that are already in order, and need not be whole."""
    solution = linear.solve(response.cells, counts)
    if np.isnan(solution.fractions).any():
        raise SingularResponseError(_why_singular(response))
    names = np.array(response.classes, dtype=object)
    warnings = list(response.warnings)
    if (negative := solution.fractions < -1e-12).any():
        warnings.append(
            f"Q⁻¹ is negative for {labels.listed(names[negative])}. It is left unclipped, which keeps averages "
            "unbiased; quote the posterior."
        )
    if (sparse := rests_on_sparse_cells(response, counts, solution)).any():
        warnings.append(
            f"The Q⁻¹ error of {labels.listed(names[sparse])} rests on cells with fewer than five events. It is not "
            "Gaussian, so do not read a significance from it."
        )
    square = len(response.outcomes) == len(response.classes)
    return Estimate(
        "Q⁻¹" if square else "Generalised least squares",
        response.classes,
        counts.sum(),
        solution.fractions,
        solution.data_covariance,
        solution.test_covariance,
        tuple(warnings),
    )


def rests_on_sparse_cells(response: Response, counts: Array, solution: linear.Solution) -> Array:
    """The classes that owe over a quarter of their variance to cells with fewer than five events."""
    cells, unfolding = response.cells, solution.unfolding
    test = linear.cell_variances(cells, solution.fractions) * (cells.size < 5)
    data = np.where(counts > 0, counts, linear.EMPTY_VARIANCE) * (counts < 5) / counts.sum() ** 2
    sparse = unfolding**2 @ test.sum(1) - 2 * (unfolding * test.T).sum(1) + test.sum(0)
    sparse += (unfolding - solution.fractions[:, None]) ** 2 @ data
    return sparse > 0.25 * np.diag(solution.data_covariance + solution.test_covariance)


def _why_singular(response: Response) -> str:
    mixed = [name for name, bad in zip(response.classes, linear.inseparable(response.matrix), strict=True) if bad]
    never = [name for name, row in zip(response.outcomes, response.counts, strict=True) if not row.any()]
    return (
        f"the response is singular: it cannot separate classes {labels.listed(mixed or response.classes)}"
        + (f", and never predicts {labels.listed(never)}" if never else "")
        + ". The posterior (unfold) still exists; or merge those classes"
    )


@checked
def dagostini(response: Response, observed: Any, steps: int, *, start: Any = None) -> Estimate:
    """D'Agostini's iteration from `start` (equal shares by default), with errors propagated through every step.

    Stopping early pulls the result towards `start`, and the errors do not include that bias.
    """
    counts = response.align(observed)
    steps = checks.whole(steps, "steps", 1, 10_000)
    first = response.composition(np.ones(len(response.classes)) if start is None else start)
    fractions, data, test = iteration.iterate(response.cells, counts, first, steps)
    bias = "The errors leave out the pull towards the starting composition; validate measures it."
    method = f"D'Agostini, {steps} steps"
    return Estimate(method, response.classes, counts.sum(), fractions, data, test, (*response.warnings, bias))


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """The likeliest composition. `p_value` is None where no freedom is left to test the fit."""

    classes: Names
    fractions: Array
    deviance: float
    degrees_of_freedom: int
    p_value: float | None
    warnings: tuple[str, ...]

    def tables(self) -> list[Table]:
        return [
            Table("Maximum likelihood", ["class", "fraction"], list(zip(self.classes, self.fractions, strict=True)))
        ]

    def notes(self) -> list[str]:
        if self.p_value is None:
            return ["Goodness of fit: not testable, as the fit has as many free fractions as there are outcomes."]
        return [
            f"Goodness of fit: p = {self.p_value:.3g} "
            f"(deviance {self.deviance:.2f}, degrees of freedom {self.degrees_of_freedom})."
        ]


@checked
def fit(response: Response, observed: Any) -> Fit:
    """Maximum likelihood on the simplex, for data and test set together, with a goodness-of-fit test."""
    from scipy import special

    from ..samplers.likelihood import maximise

    fractions, deviance, freedom = maximise(response.cells, response.align(observed))
    p_value = float(special.chdtrc(freedom, deviance)) if freedom > 0 else None
    warnings = list(response.warnings)
    if p_value is not None and p_value < POOR_FIT:
        warnings.append(
            f"The response cannot describe these data (goodness of fit p = {p_value:.2g}), so no interval here can be "
            "trusted. Look for a missing class, a wrong orientation or a fault in the simulation."
        )
    if linear.inseparable(response.matrix).any():
        warnings.append("The response is singular, so other compositions fit as well as the fitted one.")
    return Fit(response.classes, fractions, deviance, freedom, p_value, tuple(warnings))
