"""What a classifier does to each true class, as measured on a test set."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._support import checks, labels
from .._support.argument_names import argument
from .._support.containers import Axis, LabelledTable
from .._support.display import Description, Result, plain
from .._support.errors import MethodError, UnfoldError
from .._support.numerics import SINGULAR
from .._support.types import Array, Bins, ByEvent, ByName, GivenNames, Matrix, Names, Rows
from . import counting, display, rates, tables
from .binning import ScoreBins, scores_of
from .cells import Cells
from .design import HOW_SAMPLED, Sampled


@dataclass(frozen=True, eq=False, repr=False)
class Response(Result):
    """A confusion matrix with its uncertainty. Build one with a `from_` method.

    Attributes
    ----------
    counts : array
        Test events, or their summed weights, with outcomes in rows and true classes in columns.
    variances : array
        Summed squared weights, laid out alike. They equal `counts` for unweighted events.
    classes, outcomes : tuple
        The names of the columns and of the rows.
    exact : array of bool
        The classes whose rates are declared known.
    bins : ScoreBins or None
        How scores become outcomes, if the response was made from scores.
    warnings : tuple of str
        Reasons to doubt the response.
    sampled : {"true", "predicted", "random"}
        How the test events were picked: by true class, by predicted outcome, or at random from the data's population.
    among_observed : bool
        Whether the observed counts include the test events. It has no meaning for a test set sampled by true class.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[90, 200], [10, 800]], rows="predicted", classes=["p", "Fe"])
    >>> response.matrix.tolist()
    [[0.9, 0.2], [0.1, 0.8]]
    """

    made_by = "Response.from_counts"

    counts: Array
    variances: Array
    classes: Names
    outcomes: Names
    exact: Array
    bins: ScoreBins | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    sampled: Sampled = "true"
    among_observed: bool = True

    def __post_init__(self) -> None:
        outcomes, classes = self.counts.shape
        checks.size(outcomes, classes)
        if classes < 2:
            raise UnfoldError(f"a response needs at least two classes, but has {classes}")
        checks.cells(self.counts, "response", ("predicted", self.outcomes), ("true", self.classes))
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
        super().__post_init__()

    @classmethod
    def from_counts(
        cls,
        counts: Matrix,
        rows: Rows,
        classes: GivenNames = None,
        outcomes: GivenNames = None,
        *,
        variances: Matrix | None = None,
    ) -> Self:
        """From a confusion matrix of test counts. Totals beside it are checked and left out.

        Parameters
        ----------
        counts : array, frame or histogram
            Whole counts or, with `variances`, summed weights.
        rows : {"predicted", "true"}
            What the rows, or a histogram's first axis, are. scikit-learn's are "true".
        classes, outcomes : list, optional
            Names, in the order wanted. They are matched with any that the table has, or else apply by position.
        variances : array or frame, optional
            Summed squared weights. A histogram brings its own.

        Returns
        -------
        Response

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> bu.Response.from_counts([[170, 30], [10, 140]], rows="true").test_sizes.tolist()
        [200.0, 150.0]
        """
        checks.choice(rows, "rows", ("predicted", "true"))
        return cls.from_checked(tables.count_table(counts, variances, rows, classes, outcomes))

    @classmethod
    def from_labels(
        cls,
        *,
        true: ByEvent,
        predicted: ByEvent,
        weights: ByEvent | None = None,
        classes: GivenNames = None,
        outcomes: GivenNames = None,
    ) -> Self:
        """From each test event's true and predicted label.

        Parameters
        ----------
        true, predicted : list, array or column
            A label for each event.
        weights : list, array or column, optional
            A weight for each event.
        classes, outcomes : list, optional
            Names, in the order wanted. By default the labels are sorted.

        Returns
        -------
        Response

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> bu.Response.from_labels(true=["p", "p", "Fe"], predicted=["p", "Fe", "Fe"]).counts.tolist()
        [[1.0, 1.0], [0.0, 1.0]]
        """
        true_codes, true_names = counting.encode(true, "true")
        codes, names = counting.encode(predicted, "predicted")
        tally = counting.tally(codes, names, true_codes, true_names, weights)
        return cls.from_checked(counting.tallied_table(tally, classes, outcomes))

    @classmethod
    def from_scores(
        cls,
        *,
        true: ByEvent,
        scores: ByEvent,
        weights: ByEvent | None = None,
        classes: GivenNames = None,
        bins: Bins = None,
    ) -> Self:
        """From each test event's score, or row of class probabilities. Bin the data with `count`.

        Parameters
        ----------
        true : list, array or column
            Each event's true class.
        scores : list, array or column
            Each event's score, or a row of probabilities for each event.
        weights : list, array or column, optional
            A weight for each event.
        classes : list, optional
            The classes, in the order wanted. By default they are sorted.
        bins : int or list, optional
            A number of bins, or their inner edges. By default it follows the size of the test set.

        Returns
        -------
        Response
            Its outcomes are the bins.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_scores(true=[0, 0, 1, 1], scores=[0.1, 0.6, 0.7, 0.9], bins=[0.5])
        >>> response.count([0.2, 0.3, 0.8]).tolist()
        [2, 1]
        """
        codes, names = counting.encode(true, "true")
        values = scores_of(scores)
        if len(values) != len(codes):
            raise UnfoldError(f"there are {len(codes):,} true labels but {len(values):,} scores")
        rule = ScoreBins.choose(values, codes, counting.event_weights(weights, len(codes)), bins)
        tally = counting.tally(rule.assign(values), list(rule.names), codes, names, weights)
        return replace(cls.from_checked(counting.tallied_table(tally, classes, rule.names)), bins=rule)

    @classmethod
    def from_probabilities(
        cls, q: Matrix, rows: Rows, test_sizes: float | ByName, classes: GivenNames = None, outcomes: GivenNames = None
    ) -> Self:
        """From rates, and the number of test events behind them.

        Parameters
        ----------
        q : array or frame
            Rates that sum to 1 for each true class.
        rows : {"predicted", "true"}
            What the rows are.
        test_sizes : float, list or mapping
            The test events of every class, or of each. `math.inf` declares a class's rates exact.
        classes, outcomes : list, optional
            Names, in the order wanted. They are matched with any that the table has, or else apply by position.

        Returns
        -------
        Response

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> bu.Response.from_probabilities([[0.75, 0.25], [0.5, 0.5]], "true", [100, 10]).counts.tolist()
        [[75.0, 5.0], [25.0, 5.0]]
        """
        checks.choice(rows, "rows", ("predicted", "true"))
        table = tables.response_table(q, "q", rows, classes, outcomes)
        classes, _ = tables.names(table)
        sizes = labels.broadcast(test_sizes, classes, "test_sizes")
        return cls.from_checked(rates.as_counts(table, sizes, rows), exact=sizes == np.inf)

    @classmethod
    def from_table(
        cls,
        sums: Array,
        squares: Array,
        predicted: list[Any],
        true: list[Any],
        classes: GivenNames = None,
        outcomes: GivenNames = None,
    ) -> Self:
        """From events tallied under the labels `predicted` (rows) and `true` (columns), in any order.

        Without `classes`, every label in `true` is a class.
        """
        tally = LabelledTable(sums, Axis(predicted), Axis(true), variances=squares)
        return cls.from_checked(counting.tallied_table(tally, classes, outcomes))

    @classmethod
    def from_checked(cls, table: LabelledTable, exact: Array | None = None) -> Self:
        """From a table that has passed the rules of `tables`, so that its rows are the outcomes."""
        classes, outcomes = tables.names(table)
        return cls(
            counts=table.values,
            variances=table.values if table.variances is None else table.variances,
            classes=classes,
            outcomes=outcomes,
            exact=np.zeros(len(classes), bool) if exact is None else exact,
            warnings=table.warnings,
        )

    @cached_property
    def cells(self) -> Cells:
        """Each cell's effective number of events and their typical weight."""
        return Cells.from_sums(self.counts, self.variances, self.exact)

    @property
    def matrix(self) -> Array:
        """Q: the probability of each outcome (row) given each true class (column)."""
        return self.counts / self.counts.sum(0)

    @property
    def weighted(self) -> bool:
        """Whether the test events had weights."""
        return not np.array_equal(self.counts, self.variances)

    @property
    def test_sizes(self) -> Array:
        """Test events of each class: the effective number (Σw)²/Σw² if weighted, and infinite if exact."""
        return np.where(self.exact, np.inf, self.counts.sum(0) * (self.counts.sum(0) / self.variances.sum(0)))

    @property
    def effective_counts(self) -> Array:
        """(Σw)²/Σw² for each cell. Its relative error is at least one over the root of this."""
        per_weight = np.divide(self.counts, self.variances, out=np.zeros(self.counts.shape), where=self.counts > 0)
        return np.where(self.exact, np.inf, self.counts * per_weight)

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
        return np.bincount(counting.positions(predictions, self.outcomes, "predictions"), minlength=len(self.outcomes))

    def align(self, observed: ByName, *, allow_empty: bool = False) -> Array:
        """Checked counts in the order of `outcomes`. Outcomes that labelled counts leave out are 0.

        Data with no events have no composition, so they are refused unless `allow_empty`.
        """
        counts = tables.observed_counts(observed, self.outcomes)
        if not (counts.any() or allow_empty):
            raise UnfoldError("observed has no events")
        impossible = (counts > 0) & ~self.counts.any(1)
        if self.exact.all() and impossible.any():
            name = self.outcomes[impossible.argmax()]
            raise UnfoldError(f"observed has events in outcome {name!r}, which this exact response never gives")
        return counts

    def require_sampled_by_class(self, needed_by: str) -> None:
        """Raise a `MethodError` unless the test set was sampled by true class, as `needed_by` assumes."""
        if self.sampled != "true":
            raise MethodError(
                f"{needed_by} needs a test set that was sampled by true class, but this one was sampled "
                f"{HOW_SAMPLED[self.sampled]}. For that design, invert and unfold give the composition of the "
                "population that was sampled, and the upper_limit method of unfold's posterior limits a rare class"
            )

    def index(self, name: Hashable, what: str = "class") -> int:
        """The position of a class."""
        return labels.positions([name], self.classes, what)[0]

    def reordered(self, classes: GivenNames = None, outcomes: GivenNames = None) -> Self:
        """The same response in another order.

        Parameters
        ----------
        classes, outcomes : list, optional
            All the names, in the order wanted.

        Returns
        -------
        Response

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[75, 50], [25, 50]], "predicted", ["p", "Fe"])
        >>> response.reordered(classes=["Fe", "p"]).classes
        ('Fe', 'p')
        """
        rows, columns = _order(outcomes, self.outcomes, "outcomes"), _order(classes, self.classes, "classes")
        if self.bins is not None and rows != sorted(rows):
            raise UnfoldError("score bins cannot be reordered")
        return replace(
            self,
            counts=self.counts[np.ix_(rows, columns)],
            variances=self.variances[np.ix_(rows, columns)],
            outcomes=tuple(self.outcomes[a] for a in rows),
            classes=tuple(self.classes[b] for b in columns),
            exact=self.exact[columns],
        )

    def merge(self, groups: Mapping[Hashable, Iterable[Hashable]]) -> "Response":
        """Pool classes, and the outcomes named after them.

        This takes the mix within each group to be the same in the data as in the test set.

        Parameters
        ----------
        groups : mapping
            Each new class's name, and the classes that it pools.

        Returns
        -------
        Response

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[5, 1, 0], [2, 6, 1], [0, 1, 9]], "predicted", ["p", "He", "gamma"])
        >>> response.merge({"hadron": ["p", "He"]}).counts.tolist()
        [[14.0, 1.0], [1.0, 9.0]]
        """
        if self.exact.any():
            raise UnfoldError("exact rates cannot be merged, because they do not give the mix within a group")
        true, predicted = list(self.classes), list(self.outcomes)
        own_outcomes = self.own_outcomes
        for b, group in _group_of_each_class(groups, self.classes).items():
            true[b] = group
            a = own_outcomes[b]
            if a is not None:
                predicted[a] = group
        merged = Response.from_table(
            self.counts, self.variances, predicted, true, dict.fromkeys(true), dict.fromkeys(predicted)
        )
        return replace(
            merged, bins=self.bins, warnings=self.warnings, sampled=self.sampled, among_observed=self.among_observed
        )

    def size_note(self) -> str:
        """A sentence on the test events in each class."""
        return display.size_note(self)

    def describe(self) -> Description:
        """The tables and notes that show this response."""
        return display.response(self)

    def to_dict(self) -> dict[str, Any]:
        """The response as plain data for JSON."""
        derived = ("matrix", "test_sizes", "determinant", "condition_number")
        return super().to_dict() | {name: plain(getattr(self, name)) for name in derived}


def _order(given: GivenNames, own: Names, what: str) -> list[int]:
    return labels.positions(labels.names_of(own if given is None else given, len(own), what), own, what)


def _group_of_each_class(groups: Mapping[Hashable, Iterable[Hashable]], classes: Names) -> dict[int, Hashable]:
    """The new name of each class that `groups` lists, by its position."""
    found: dict[int, Hashable] = {}
    for group, members in checks.mapping(groups, "groups", "{'hadron': ['p', 'He']}").items():
        what = f"the group {group!r}"
        if isinstance(members, set):  # order does not matter here
            members = list(members)
        names = labels.names_of(members, None, what)
        if not names:
            raise UnfoldError(f"{what} has no classes")
        for b in labels.positions(names, classes, what):
            if found.setdefault(b, group) != group:
                raise UnfoldError(f"the class {classes[b]!r} is in two groups, {found[b]!r} and {group!r}")
    return found
