"""What a classifier does to each true class, as measured on a test set."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._support import checks, labels
from .._support.display import Result, Table, format_number, plain
from .._support.errors import UnfoldError
from .._support.numerics import SINGULAR
from .._support.types import Array, GivenNames, Names
from . import counting
from .binning import ScoreBins, scores_of
from .cells import Cells

_LEAST_RELATIVE_ERROR = 1e-30  # of a cell; far below any real test set's


@dataclass(frozen=True, eq=False, repr=False)
class Response(Result):
    """A confusion matrix with its uncertainty. Build one with a `from_` method.

    `counts` (summed weights) and `variances` (summed squared weights) have outcomes in rows and true classes in
    columns. `exact` marks the classes whose rates are declared known.
    """

    made_by = "Response.from_counts"

    counts: Array
    variances: Array
    classes: Names
    outcomes: Names
    exact: Array
    bins: ScoreBins | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        outcomes, classes = self.counts.shape
        checks.size(outcomes, classes)
        if classes < 2:
            raise UnfoldError(f"a response needs at least two classes, but has {classes}")
        checks.cells(self.counts, "response", ("predicted", self.outcomes), ("true", self.classes))
        if empty := [name for name, total in zip(self.classes, self.counts.sum(0), strict=True) if total == 0]:
            raise UnfoldError(f"the test set has no events of class {labels.listed(empty)}, so its response is unknown")
        if outcomes < classes:
            raise UnfoldError(
                f"the response has {classes} classes but only {outcomes} outcomes, and needs at least as many outcomes "
                "as classes. Check `rows`, or merge classes"
            )
        super().__post_init__()

    @classmethod
    def from_counts(
        cls, counts: Any, rows: str, classes: GivenNames = None, outcomes: GivenNames = None, *, variances: Any = None
    ) -> Self:
        """From test counts: an array, a pandas or Polars frame, or a two-axis histogram.

        `rows` is "predicted" or "true" (scikit-learn's layout). For weighted simulation, give summed weights as
        `counts` and summed squared weights as `variances`; a histogram brings its own.
        """
        sums, classes_, outcomes_ = oriented(counts, "counts", rows, classes, outcomes)
        axes = ("predicted", outcomes_), ("true", classes_)
        if variances is None and hasattr(counts, "variances") and hasattr(counts, "axes"):
            if counts.variances() is None:
                raise UnfoldError("this histogram was filled with weights but kept no variances; use Weight storage")
            variances, _, _ = oriented(counts, "variances", rows, classes, outcomes, counts.variances())
        elif variances is not None:
            variances, _, _ = oriented(counts, "variances", rows, classes, outcomes, variances)
        checks.cells(sums, "counts", *axes, whole=variances is None, most=checks.MAX_MAGNITUDE)
        if variances is not None:
            checks.cells(variances, "variances", *axes, most=checks.MAX_MAGNITUDE**2)
            if (np.sqrt(variances) < sums * _LEAST_RELATIVE_ERROR).any():
                raise UnfoldError("variances must be positive wherever counts are, and not vanishingly small")
        return cls(sums, sums if variances is None else variances, classes_, outcomes_, np.zeros(len(classes_), bool))

    @classmethod
    def from_labels(
        cls, *, true: Any, predicted: Any, weights: Any = None, classes: GivenNames = None, outcomes: GivenNames = None
    ) -> Self:
        """From each test event's true and predicted label. Classes are sorted unless `classes` gives their order."""
        (columns, true_names), (rows, names) = counting.encode(true, "true"), counting.encode(predicted, "predicted")
        sums, squares = counting.weighted_table(rows, columns, (len(names), len(true_names)), weights)
        return cls.from_table(sums, squares, names, true_names, classes, outcomes)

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
        """From events tallied under the labels `predicted` (rows) and `true` (columns), in any order."""
        if classes is None:
            classes = labels.in_order(name for name, used in zip(true, squares.any(0), strict=True) if used)
        classes = labels.names_of(classes, None, "classes")
        warnings = []
        if outcomes is None:
            seen = [name for name, used in zip(predicted, squares.any(1), strict=True) if used]
            extra = labels.in_order(n for n, i in zip(seen, labels.find(seen, classes), strict=True) if i is None)
            outcomes = extra if len(extra) == len(seen) else classes + extra
            if 0 < len(extra) < len(seen):
                warnings.append(
                    f"The test set has predictions of {labels.listed(extra)} but no such true class, so they count "
                    "as extra outcomes. If the data can hold that class, the result is wrong."
                )
        outcomes = labels.names_of(outcomes, None, "outcomes")
        sums, squares = (
            counting.regroup(counting.regroup(table.T, true, classes, "true").T, predicted, outcomes, "predicted")
            for table in (sums, squares)
        )
        return cls(sums, squares, classes, outcomes, np.zeros(len(classes), bool), warnings=tuple(warnings))

    @classmethod
    def from_scores(
        cls, *, true: Any, scores: Any, weights: Any = None, classes: GivenNames = None, bins: Any = None
    ) -> Self:
        """From each test event's score, or row of class probabilities. Bin the data with `count`.

        `bins` is a number of bins or their inner edges; by default it follows the size of the test set.
        """
        codes, names = counting.encode(true, "true")
        scores = scores_of(scores)
        if len(scores) != len(codes):
            raise UnfoldError(f"there are {len(codes):,} true labels but {len(scores):,} scores")
        rule = ScoreBins.choose(scores, codes, counting.event_weights(weights, len(codes)), bins)
        sums, squares = counting.weighted_table(rule.assign(scores), codes, (len(rule.names), len(names)), weights)
        return replace(cls.from_table(sums, squares, list(rule.names), names, classes, rule.names), bins=rule)

    @classmethod
    def from_probabilities(
        cls, q: Any, rows: str, test_sizes: Any, classes: GivenNames = None, outcomes: GivenNames = None
    ) -> Self:
        """From rates that sum to 1 for each true class, and the test events behind them (`math.inf` for exact)."""
        rates, classes, outcomes = oriented(q, "q", rows, classes, outcomes)
        checks.cells(rates, "q", ("predicted", outcomes), ("true", classes), most=checks.MAX_MAGNITUDE)
        sizes = labels.broadcast(test_sizes, classes, "test_sizes")
        exact = sizes == np.inf
        for size in sizes[~exact]:
            checks.number(size, "test_sizes", 1, checks.MAX_COUNT)
        rounding = np.abs(rates.sum(0) - 1)
        crosswise = np.abs(rates.sum(1) - 1).max()
        if rounding.max() > min(0.005 * len(rates), 0.05) + 1e-9 or crosswise < 1e-9 < 1e-6 < rounding.max():
            hint = f". They do along the other axis, which contradicts rows={rows!r}" if crosswise < 0.03 else ""
            raise UnfoldError(
                f"the rates of true class {classes[rounding.argmax()]!r} sum to "
                f"{rates.sum(0)[rounding.argmax()]:.6g}, not 1{hint}"
            )
        warnings = []
        # Sums off 1 reveal rounding. Past this size the rounding, not the test set, limits what is known.
        supported = 3 / max(rounding.max(), 1e-9) ** 2
        if (sizes[~exact] > supported).any():
            warnings.append(f"The rates are rounded, so they count as {supported:,.0f} test events per class at most.")
        counts = rates / rates.sum(0) * np.where(exact, 1, np.minimum(sizes, supported))
        return cls(counts, counts, classes, outcomes, exact, warnings=tuple(warnings))

    @cached_property
    def cells(self) -> Cells:
        return Cells.from_sums(self.counts, self.variances, self.exact)

    @property
    def matrix(self) -> Array:
        """Q: the probability of each outcome (row) given each true class (column)."""
        return self.counts / self.counts.sum(0)

    @property
    def weighted(self) -> bool:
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
        """det Q, with each class's own outcome on the diagonal; √det(QᵀQ) for a tall Q."""
        if len(self.outcomes) > len(self.classes):
            return float(np.linalg.svdvals(self.matrix).prod())
        own = self.own_outcomes
        return float(np.linalg.det(self.matrix if None in own else self.matrix[np.array(own)]))

    @property
    def condition_number(self) -> float:
        singular = np.linalg.svdvals(self.matrix)
        return float(singular[0] / singular[-1]) if singular[-1] > SINGULAR else np.inf

    def confusable(self, most: int | None = 3) -> list[tuple[Hashable, Hashable, float]]:
        """The pairs hardest to tell apart, each with the overlap of its outcomes: 0 for none, 1 for identical."""
        most = None if most is None else checks.whole(most, "most")
        q = self.matrix
        overlap = np.zeros((len(self.classes),) * 2)
        for b in range(len(self.classes)):
            reached = q[:, b] > 0
            overlap[b, b + 1 :] = np.minimum(q[reached, b, None], q[reached, b + 1 :]).sum(0)
        pairs = zip(*np.unravel_index(np.argsort(-overlap, axis=None)[:most], overlap.shape), strict=True)
        return [(self.classes[i], self.classes[j], float(overlap[i, j])) for i, j in pairs if overlap[i, j] > 0]

    def fold(self, composition: Any) -> Array:
        """Eq. 2: the predicted fractions or counts that true fractions or counts give."""
        true = labels.ordered(composition, self.classes, "composition", missing=0)
        checks.cells(true, "composition", ("class", self.classes))
        return self.matrix @ true

    def composition(self, shares: Any) -> Array:
        """`shares` of the classes, in their order and scaled to sum to 1."""
        true = labels.ordered(shares, self.classes, "composition", missing=0)
        checks.cells(true, "composition", ("class", self.classes))
        if not true.any():
            raise UnfoldError("composition is zero for every class")
        if true.max() > checks.MAX_MAGNITUDE:  # the sum could overflow
            true /= true.max()
        return true / true.sum()

    def count(self, predictions: Any) -> Array:
        """Observed counts from the data's per-event labels, or from its scores if this response bins scores."""
        if self.bins is not None:
            return np.bincount(self.bins.assign(scores_of(predictions)), minlength=len(self.outcomes))
        return np.bincount(counting.positions(predictions, self.outcomes, "predictions"), minlength=len(self.outcomes))

    def align(self, observed: Any, *, allow_empty: bool = False) -> Array:
        """Checked counts in the order of `outcomes`. Outcomes that labelled counts leave out are 0.

        Data with no events have no composition, so they are refused unless `allow_empty`.
        """
        counts = labels.ordered(observed, self.outcomes, "observed", missing=0)
        checks.cells(counts, "observed", ("outcome", self.outcomes), whole=True)
        if not (counts.any() or allow_empty):
            raise UnfoldError("observed has no events")
        if self.exact.all() and (impossible := (counts > 0) & ~self.counts.any(1)).any():
            name = self.outcomes[impossible.argmax()]
            raise UnfoldError(f"observed has events in outcome {name!r}, which this exact response never gives")
        return counts

    def index(self, name: Hashable, what: str = "class") -> int:
        """The position of a class."""
        return labels.positions([name], self.classes, what)[0]

    def reordered(self, classes: GivenNames = None, outcomes: GivenNames = None) -> Self:
        """The same response with its classes or outcomes in another order."""
        orders = []
        for given, own, what in ((outcomes, self.outcomes, "outcomes"), (classes, self.classes, "classes")):
            orders.append(labels.positions(labels.names_of(own if given is None else given, len(own), what), own, what))
        if self.bins is not None and orders[0] != sorted(orders[0]):
            raise UnfoldError("score bins cannot be reordered")
        return replace(
            self,
            counts=self.counts[np.ix_(*orders)],
            variances=self.variances[np.ix_(*orders)],
            outcomes=tuple(self.outcomes[a] for a in orders[0]),
            classes=tuple(self.classes[b] for b in orders[1]),
            exact=self.exact[orders[1]],
        )

    def merge(self, groups: Mapping[Hashable, Iterable[Hashable]]) -> "Response":
        """Pool classes, and the outcomes named after them: `{"hadron": ["p", "He"]}`.

        This takes the mix within each group to be the same in the data as in the test set.
        """
        if self.exact.any():
            raise UnfoldError("exact rates cannot be merged, because they do not give the mix within a group")
        true, predicted = list(self.classes), list(self.outcomes)
        own_outcomes = self.own_outcomes
        for b, group in self._group_of_each_class(groups).items():
            true[b] = group
            if (a := own_outcomes[b]) is not None:
                predicted[a] = group
        merged = Response.from_table(
            self.counts, self.variances, predicted, true, dict.fromkeys(true), dict.fromkeys(predicted)
        )
        return replace(merged, bins=self.bins, warnings=self.warnings)

    def _group_of_each_class(self, groups: Mapping[Hashable, Iterable[Hashable]]) -> dict[int, Hashable]:
        """The new name of each class that `groups` lists, by its position."""
        found: dict[int, Hashable] = {}
        for group, members in checks.mapping(groups, "groups", "{'hadron': ['p', 'He']}").items():
            what = f"the group {group!r}"
            if isinstance(members, set):  # order does not matter here
                members = list(members)
            if not (names := labels.names_of(members, None, what)):
                raise UnfoldError(f"{what} has no classes")
            for b in labels.positions(names, self.classes, what):
                if found.setdefault(b, group) != group:
                    raise UnfoldError(f"the class {self.classes[b]!r} is in two groups, {found[b]!r} and {group!r}")
        return found

    def size_note(self) -> str:
        sizes = ("exact" if np.isinf(size) else format_number(float(size)) for size in self.test_sizes)
        pairs = ", ".join(f"{name} {size}" for name, size in zip(self.classes, sizes, strict=True))
        return f"{'Effective test' if self.weighted else 'Test'} events per class: {pairs}."

    def tables(self) -> list[Table]:
        shown = {"Response Q: probability of each outcome, by true class": self.matrix}
        if self.weighted:
            shown["Effective test events in each cell"] = self.effective_counts
        header = ["predicted \\ true", *self.classes]
        return [
            Table(title, header, [[name, *row] for name, row in zip(self.outcomes, matrix, strict=True)])
            for title, matrix in shown.items()
        ]

    def notes(self) -> list[str]:
        notes = [self.size_note(), f"Determinant {self.determinant:.3g}, condition number {self.condition_number:.3g}."]
        if pairs := [f"{a} and {b} (overlap {overlap:.2f})" for a, b, overlap in self.confusable()]:
            notes.append(f"Hardest to tell apart: {'; '.join(pairs)}.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        derived = ("matrix", "test_sizes", "determinant", "condition_number")
        return super().to_dict() | {name: plain(getattr(self, name)) for name in derived}


def oriented(
    matrix: Any, what: str, rows: str, classes: GivenNames, outcomes: GivenNames, values: Any = None
) -> tuple[Array, Names, Names]:
    """A matrix with outcomes in rows, its classes and its outcomes. Names that a frame carries are matched.

    `values`, laid out as `matrix` is, take the place of its numbers.
    """
    checks.choice(rows, "rows", ("predicted", "true"))
    own_outcomes, own_classes, array = labels.split_matrix(matrix, what)
    if values is not None:
        shape, array = array.shape, checks.numbers_of(values, what, ndim=2)
        if array.shape != shape:
            raise UnfoldError(f"{what} has shape {array.shape}, but the counts have shape {shape}")
    if rows == "true":
        own_outcomes, own_classes, array = own_classes, own_outcomes, array.T
    if not array.size:
        raise UnfoldError(f"{what} is empty")
    checks.size(*array.shape)
    square = array.shape[0] == array.shape[1]
    if classes is None:
        classes = own_outcomes if own_classes is None and square else own_classes
    classes = labels.names_of(classes, array.shape[1], "classes")
    if outcomes is None:
        outcomes = classes if own_outcomes is None and square else own_outcomes
    outcomes = labels.names_of(outcomes, array.shape[0], "outcomes")
    for axis, (own, names, kind) in enumerate(
        [(own_outcomes, outcomes, "outcomes"), (own_classes, classes, "classes")]
    ):
        if own is not None:
            where = labels.positions(names, labels.names_of(own, None, kind), kind)
            array = array.take(where, axis)
    return np.ascontiguousarray(array), classes, outcomes
