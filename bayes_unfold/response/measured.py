"""A test set's counts, and what follows from them. `Response` adds the ways to build and regroup one."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._support import checks, labels
from .._support.argument_names import argument
from .._support.display import Description, Result, plain
from .._support.errors import MethodError, UnfoldError
from .._support.numerics import SINGULAR
from .._support.types import Array, ByEvent, ByName, Names
from . import counting, design, display, tables
from .binning import ScoreRule, scores_of
from .cells import Cells, effective_number
from .design import Sampled
from .strata import Strata


@dataclass(frozen=True, eq=False, repr=False)
class Measured(Result):
    """The base of `Response`, whose docstring describes the fields."""

    counts: Array
    variances: Array
    classes: Names
    outcomes: Names
    exact: Array
    bins: ScoreRule | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    sampled: Sampled = "true"
    among_observed: bool | None = None

    def __post_init__(self) -> None:
        design.check(self.sampled, self.among_observed)
        outcomes, classes = self.counts.shape
        checks.size(outcomes, classes)
        if classes < 2:
            raise UnfoldError(f"a response needs at least two classes, but has {classes}")
        checks.cells(self.counts, "response", ("predicted", self.outcomes), ("true", self.classes))
        if self.sampled == "true":
            self._check_measures_every_class()
        elif self.exact.any():
            raise UnfoldError(f"exact rates are those of true classes, so they need {argument('sampled', 'true')}")
        elif not self.counts.any():
            raise UnfoldError("the test set has no events")
        super().__post_init__()

    def _check_measures_every_class(self) -> None:
        outcomes, classes = self.counts.shape
        empty = [name for name, total in zip(self.classes, self.counts.sum(0), strict=True) if total == 0]
        if empty:
            raise UnfoldError(
                f"the test set has no events of class {labels.listed(empty)}, or only events of weight zero, so its "
                "response is unknown"
            )
        if outcomes < classes:
            unmatched = [name for name, own in zip(self.classes, self.own_outcomes, strict=True) if own is None]
            raise UnfoldError(
                f"the response has {classes} classes but only {outcomes} outcomes, and needs at least as many outcomes "
                f"as classes. No outcome is named {labels.listed(unmatched)}: remove what is no class, merge classes, "
                f"or check {argument('rows')}"
            )

    @cached_property
    def cells(self) -> Cells:
        """Each cell's effective number of events and their typical weight."""
        self._require_rates()
        return Cells.from_sums(self.counts, self.variances, self.exact)

    @property
    def matrix(self) -> Array:
        """Q: the probability of each outcome (row) given each true class (column)."""
        self._require_rates()
        return self.counts / self.counts.sum(0)

    @property
    def measures_rates(self) -> bool:
        """Whether the test set alone gives Q. One that was sampled by predicted outcome does not."""
        return self.sampled != "predicted" and bool(self.counts.any(0).all())

    def _require_rates(self) -> None:
        if self.measures_rates:
            return
        reason = "was sampled by predicted outcome" if self.sampled == "predicted" else "lacks a class"
        raise MethodError(
            f"this test set {reason}, so alone it does not give each class's rates. Unfold the observed counts, and "
            "give that posterior as the composition (on the command line, use --observed). It also holds draws of Q"
        )

    @property
    def adds_to_observed(self) -> bool:
        """Whether the test events are a further random sample of the outcomes, beside the observed ones."""
        return self.sampled == "random" and self.among_observed is False and not self.weighted

    def has_same_table(self, other: "Measured") -> bool:
        """Whether the two have the same classes and counts, in the same order."""
        return self.classes == other.classes and np.array_equal(self.counts, other.counts)

    def strata(self, observed: Array) -> Strata:
        """A test set from the data's own population, with aligned `observed` counts to size its strata."""
        events = observed + self.counts.sum(1) if self.adds_to_observed else observed
        return Strata.from_sums(self.counts, self.variances, events)

    @property
    def weighted(self) -> bool:
        """Whether the test events had weights."""
        return not np.array_equal(self.counts, self.variances)

    @property
    def test_sizes(self) -> Array:
        """Test events of each class: the effective number (Σw)²/Σw² if weighted, and infinite if exact."""
        return np.where(self.exact, np.inf, effective_number(self.counts.sum(0), self.variances.sum(0)))

    @property
    def effective_counts(self) -> Array:
        """(Σw)²/Σw² for each cell. Its relative error is at least one over the root of this."""
        return np.where(self.exact, np.inf, effective_number(self.counts, self.variances))

    @property
    def own_outcomes(self) -> list[int | None]:
        """For each class, the position of the outcome named after it, if there is one."""
        return labels.find(self.classes, self.outcomes)

    @property
    def determinant(self) -> float:
        """The determinant of Q, with each class's own outcome on the diagonal; √det(QᵀQ) for a tall Q."""
        if len(self.outcomes) > len(self.classes):
            return float(np.linalg.svdvals(self.matrix).prod())
        own = self.own_outcomes
        return float(np.linalg.det(self.matrix if None in own else self.matrix[np.array(own)]))

    @property
    def condition_number(self) -> float:
        """The most by which inverting Q can magnify a relative error; infinite if Q is singular."""
        singular = np.linalg.svdvals(self.matrix)
        return float(singular[0] / singular[-1]) if singular[-1] > SINGULAR else np.inf

    def confusable(self, most: int | None = 3) -> list[tuple[Hashable, Hashable, float]]:
        """The pairs of classes that are hardest to tell apart.

        Parameters
        ----------
        most : int or None
            How many pairs to give at most; None for all.

        Returns
        -------
        list of tuple
            Two classes and the overlap of their outcomes: 0 for none, 1 for identical.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[75, 50], [25, 50]], "predicted", ["p", "Fe"])
        >>> response.confusable()
        [('p', 'Fe', 0.75)]
        """
        most = None if most is None else checks.whole(most, "most")
        q = self.matrix
        overlap = np.zeros((len(self.classes),) * 2)
        for b in range(len(self.classes)):
            reached = q[:, b] > 0
            overlap[b, b + 1 :] = np.minimum(q[reached, b, None], q[reached, b + 1 :]).sum(0)
        pairs = zip(*np.unravel_index(np.argsort(-overlap, axis=None)[:most], overlap.shape), strict=True)
        return [(self.classes[i], self.classes[j], float(overlap[i, j])) for i, j in pairs if overlap[i, j] > 0]

    def fold(self, composition: ByName) -> Array:
        """The predicted fractions or counts that true fractions or counts give (Eq. 2).

        Parameters
        ----------
        composition : list or mapping
            A fraction or a count for each class.

        Returns
        -------
        array
            One for each outcome.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[75, 50], [25, 50]], "predicted", ["p", "Fe"])
        >>> response.fold({"p": 200, "Fe": 800}).tolist()
        [550.0, 450.0]
        """
        true = labels.ordered(composition, self.classes, "composition", missing=0)
        checks.cells(true, "composition", ("class", self.classes))
        return self.matrix @ true

    def composition(self, shares: ByName) -> Array:
        """Shares of the classes as fractions.

        Parameters
        ----------
        shares : list or mapping
            A number for each class, on any scale. A class that a mapping leaves out has 0.

        Returns
        -------
        array
            In the order of `classes`, and summing to 1.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[75, 50], [25, 50]], "predicted", ["p", "Fe"])
        >>> response.composition({"Fe": 3, "p": 1}).tolist()
        [0.25, 0.75]
        """
        true = labels.ordered(shares, self.classes, "composition", missing=0)
        checks.cells(true, "composition", ("class", self.classes))
        if not true.any():
            raise UnfoldError("composition is zero for every class")
        if true.max() > checks.MAX_MAGNITUDE:  # the sum could overflow
            true /= true.max()
        return true / true.sum()

    def count(self, predictions: ByEvent) -> Array:
        """Count the data's events by outcome.

        Parameters
        ----------
        predictions : list, array or column
            Each event's predicted label, or its score if this response bins scores.

        Returns
        -------
        array
            Observed counts, in the order of `outcomes`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[75, 50], [25, 50]], "predicted", ["p", "Fe"])
        >>> response.count(["Fe", "p", "Fe"]).tolist()
        [1, 2]
        """
        if self.bins is not None:
            return np.bincount(self.bins.assign(scores_of(predictions)), minlength=len(self.outcomes))
        with self._advice_on_unknown_names():
            positions = counting.positions(predictions, self.outcomes, "predictions")
        return np.bincount(positions, minlength=len(self.outcomes))

    @contextmanager
    def _advice_on_unknown_names(self) -> Iterator[None]:
        """A sample from the population may well miss one of the data's outcomes."""
        try:
            yield
        except UnfoldError as error:
            if self.sampled == "true" or " is unknown" not in str(error):
                raise
            raise UnfoldError(
                f"{error}. If no labelled event has that outcome, list it among the response's classes, or give it a "
                "row and a column of zeros"
            ) from None

    def align(self, observed: ByName, *, allow_empty: bool = False) -> Array:
        """Checked counts in the order of `outcomes`. Outcomes that labelled counts leave out are 0.

        Data with no events have no composition, so they are refused unless `allow_empty`.
        """
        with self._advice_on_unknown_names():
            counts = tables.observed_counts(observed, self.outcomes)
        if not (counts.any() or allow_empty):
            raise UnfoldError("observed has no events")
        impossible = (counts > 0) & ~self.counts.any(1)
        if self.exact.all() and impossible.any():
            name = self.outcomes[impossible.argmax()]
            raise UnfoldError(f"observed has events in outcome {name!r}, which this exact response never gives")
        if self.among_observed and not self.weighted:
            design.check_among_observed(self.counts.sum(1), counts, self.outcomes)
        return counts

    def require_sampled_by_class(self, needed_by: str) -> None:
        """Raise a `MethodError` unless the test set was sampled by true class, as `needed_by` assumes."""
        if self.sampled != "true":
            raise MethodError(
                f"{needed_by} needs a test set that was sampled by true class, but this one was sampled "
                f"{design.HOW_SAMPLED[self.sampled]}. For that design, invert and unfold give the composition of the "
                "population that was sampled, and the upper_limit method of unfold's posterior limits a rare class"
            )

    def index(self, name: Hashable, what: str = "class") -> int:
        """The position of a class."""
        return labels.positions([name], self.classes, what)[0]

    def size_note(self) -> str:
        """A sentence on how the test set was sampled, and on its size."""
        return display.size_note(self)

    def describe(self) -> Description:
        """The tables and notes that show this response."""
        return display.response(self)

    def to_dict(self) -> dict[str, Any]:
        """The response as plain data for JSON."""
        of_rates = ("matrix", "determinant", "condition_number")
        derived = {name: getattr(self, name) if self.measures_rates else None for name in of_rates}
        return super().to_dict() | plain(derived | {"test_sizes": self.test_sizes})
