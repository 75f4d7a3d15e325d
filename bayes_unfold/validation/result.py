"""The result of a validation, which runs each method when it is first asked about."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._support import checks
from .._support.display import Description, Result, plain
from .._support.errors import UnfoldError
from .._support.types import Array, Names
from ..composition import linear, stratified
from ..response.strata import Strata
from . import display, performance, population, verdicts
from .methods import Method, Setup, available
from .performance import Performance
from .runner import Cluster, Record, evaluate
from .toys import StratifiedToyModel

_MOST_REASONS = 3  # for failed toys, in the warnings about one method


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation(Result):
    """Toys of one analysis. A method runs when it is first asked about, always on the same toys.

    `validation[method]` has the method's `bias`, `rms_error`, `quoted_error`, `pull_mean`, `pull_width`, `coverage`,
    `coverage_error`, `width` and `discoveries`, each with an entry for each class, and its `failures` and `reasons`.

    Attributes
    ----------
    methods : tuple of str
        The methods that the printed result shows.
    classes : tuple
        The names of the classes.
    level : float
        The level of the intervals and limits.
    warnings : tuple of str
        Reasons to doubt the numbers, such as failed toys.

    Examples
    --------
    Raw counting takes a composition of 0.3 for 0.9 × 0.3 + 0.2 × 0.7 = 0.41.

    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[900, 200], [100, 800]], "predicted")
    >>> toys = bu.validate(response, [0.3, 0.7], 10_000, seed=1)
    >>> toys["raw"].bias.round(2).tolist()
    [0.11, -0.11]
    """

    setup: Setup
    methods: tuple[str, ...]
    workers: int | None = None
    client: Cluster | None = None
    _records: dict[str, Record] = field(default_factory=dict)
    _performances: dict[str, Performance] = field(default_factory=dict)

    @property
    def classes(self) -> Names:
        """The names of the classes."""
        return self.setup.model.response.classes

    @property
    def level(self) -> float:
        """The level of the intervals and limits."""
        return self.setup.level

    @property
    def available(self) -> dict[str, Method]:
        """Every method that can be asked about."""
        return available(self.setup)

    @property
    def reported(self) -> list[int]:
        """Positions of the classes that tables and verdicts speak of: the signal, if one was named."""
        return list(range(len(self.classes))) if self.setup.signal is None else [self.setup.signal]

    def run(self, *methods: str) -> None:
        """Run these methods now, in one pass over the toys."""
        wanted = [checks.choice(name, "method", self.available) for name in methods if name not in self._records]
        if wanted:
            self._records.update(evaluate(self.setup, wanted, self.workers, self.client))

    def record(self, method: str) -> Record:
        """What the method said on each toy."""
        self.run(method)
        return self._records[method]

    def __getitem__(self, method: str) -> Performance:
        if method not in self._performances:
            record = self.record(method)
            self._performances[method] = performance.measure(self.setup, self.available[method], record)
        return self._performances[method]

    def performances(self) -> dict[str, Performance]:
        """How each of `methods` did."""
        self.run(*self.methods)
        return {name: self[name] for name in self.methods}

    def coverage(self, method: str, level: float | None = None) -> Array:
        """The share of toys whose interval or limit holds the truth. A toy on which the method fails is a miss.

        Parameters
        ----------
        method : str
            A built-in method such as "inverse", or one of the `estimators`.
        level : float, optional
            By default the validation's, which is the only one for limits and for "interval".

        Returns
        -------
        ndarray
            A share for each class; NaN for a class that the method does not speak of.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[900, 200], [100, 800]], "predicted")
        >>> toys = bu.validate(response, [0.3, 0.7], 10_000, seed=1)
        >>> toys.coverage("inverse", 0.9).round(1).tolist()
        [0.9, 0.9]
        """
        level = self.level if level is None else checks.level(level)
        record = self.record(method)
        if record.report.high is not None:
            self._require_own_level(method, level)
        return performance.coverage(record, self.setup.model.composition, level)

    def discoveries(self, method: str, level: float | None = None) -> Array:
        """The share of toys that claim that a class is present. For an absent class these claims are all false.

        Parameters
        ----------
        method : str
            A built-in method such as "inverse", or one of the `estimators`.
        level : float, optional
            By default the validation's, which is the only one for "interval".

        Returns
        -------
        ndarray
            A share for each class; NaN where the method can make no such claim.

        Examples
        --------
        Raw counting always finds a class that is not there.

        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[900, 200], [100, 800]], "predicted")
        >>> bu.validate(response, [0, 1], 10_000, seed=1).discoveries("raw").tolist()
        [1.0, 1.0]
        """
        level = self.level if level is None else checks.level(level)
        record = self.record(method)
        if record.report.low is not None:
            self._require_own_level(method, level)
        return performance.discoveries(record, level)

    def _require_own_level(self, method: str, level: float) -> None:
        if level != self.level:
            raise UnfoldError(f"{method} ran at level={self.level:g}; call validate with level={level:g}")

    def verdict(self, method: str) -> str:
        """In words, how the method does for its worst class, or for the signal.

        Parameters
        ----------
        method : str
            A built-in method such as "inverse", or one of the `estimators`.

        Returns
        -------
        str
            Whether its coverage holds and, if not, the likely cause.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[900, 200], [100, 800]], "predicted", ["p", "Fe"])
        >>> bu.validate(response, [0.3, 0.7], 10_000, seed=1).verdict("raw")
        'Raw counting misses a bias of +0.11: it covers p in 0.0% of toys, for 95%.'
        """
        found = self[method]
        return verdicts.verdict(self, self.available[method].title, found)

    @property
    def test_share(self) -> Array:
        """The share of the closed form's variance over the toys that comes from the test set, for each class."""
        model = self.setup.model
        solution: linear.Solution | stratified.Solution
        if isinstance(model, StratifiedToyModel):
            labelled = population.expected_labels(model.response, model.joint)
            solution = stratified.solve(Strata.from_sums(labelled, labelled, model.folded * model.events))
        else:
            solution = linear.solve(model.response.cells, model.folded * model.events)
        from_data = np.diag(solution.data_covariance) if model.redraw_data else np.zeros(len(self.classes))
        from_test = np.diag(solution.test_covariance) if model.redraw_test else np.zeros(len(self.classes))
        return from_test / np.maximum(from_test + from_data, np.finfo(float).tiny)

    @property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        """Reasons to doubt the numbers. This runs all of `methods`."""
        self.run(*self.methods)
        model = self.setup.model
        warnings = [
            f"{name} failed on {count:,} of {model.toys:,} toys, counted as misses: {reason}."
            for name in self.methods
            for reason, count in self.record(name).reasons.most_common(_MOST_REASONS)
        ]
        if ((model.response.counts == 0) & ~model.response.exact).any():
            warnings.append(
                "The toys take empty cells of the response to be exactly 0, so they never test a leak there."
            )
        return tuple(warnings)

    def describe(self) -> Description:
        """The tables and notes that show this result. This runs all of `methods`."""
        return display.validation(self)

    def to_dict(self) -> dict[str, Any]:
        """The settings, and each method's performance and verdict, as plain data for JSON."""
        model = self.setup.model
        return plain(
            {
                "classes": self.classes,
                "composition": model.composition,
                "events": model.events,
                "toys": model.toys,
                "seed": model.seed,
                "redraw_data": model.redraw_data,
                "redraw_test": model.redraw_test,
                "sampled": model.response.sampled,
                "among_observed": model.response.among_observed,
                "level": self.level,
                "methods": self.performances(),
                "verdicts": {name: self.verdict(name) for name in self.methods},
                "warnings": self.warnings,
            }
        )
