"""What a classifier does to each true class, as measured on a test set, and the ways to build that."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._support import checks, labels
from .._support.containers import Axis, LabelledTable
from .._support.errors import UnfoldError
from .._support.types import Array, Bins, ByEvent, ByName, GivenNames, Matrix, Rows
from . import counting, design, rates, regrouping, sample_bins, tables
from .binning import ScoreRule, choose_rule, scores_of
from .design import Sampled
from .measured import Measured


@dataclass(frozen=True, eq=False, repr=False)
class Response(Measured):
    """A confusion matrix with its uncertainty. Build one with a `from_` method.

    The test events' classes must be true. A burn sample of the data holds signal too, so it cannot be the background's
    test set: a limit would come out far too tight.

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
    bins : ScoreBins, ProbabilityClusters or None
        How scores become outcomes, if the response was made from scores.
    warnings : tuple of str
        Reasons to doubt the response.
    sampled : {"true", "predicted", "random"}
        How the test events were picked: by true class, by predicted outcome, or at random from the data's population.
    among_observed : bool or None
        For the last two designs, whether the observed counts include the test events. None leaves it open: they then
        neither add to the observed counts, nor are taken as known among them.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[90, 200], [10, 800]], rows="predicted", classes=["p", "Fe"])
    >>> response.matrix.tolist()
    [[0.9, 0.2], [0.1, 0.8]]
    """

    made_by = "Response.from_counts"

    @classmethod
    def from_counts(
        cls,
        counts: Matrix,
        rows: Rows,
        classes: GivenNames = None,
        outcomes: GivenNames = None,
        *,
        variances: Matrix | None = None,
        sampled: Sampled | None = None,
        among_observed: bool | None = None,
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
        sampled : {"true", "predicted", "random"}, optional
            Whether the events were picked by true class, by predicted outcome, or at random from the data's
            population. The default is "true", but a table whose predicted totals look chosen is refused.
        among_observed : bool, optional
            For the last two, whether the observed counts include these events. Leaving it open is always safe.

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
        table = tables.count_table(counts, variances, rows, classes, outcomes)
        return cls.from_checked(table, sampled=sampled, among_observed=among_observed)

    @classmethod
    def from_labels(
        cls,
        *,
        true: ByEvent,
        predicted: ByEvent,
        weights: ByEvent | None = None,
        classes: GivenNames = None,
        outcomes: GivenNames = None,
        sampled: Sampled | None = None,
        among_observed: bool | None = None,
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
        sampled : {"true", "predicted", "random"}, optional
            Whether the events were picked by true class, by predicted outcome, or at random from the data's
            population. The default is "true", but a table whose predicted totals look chosen is refused.
        among_observed : bool, optional
            For the last two, whether the observed counts include these events. Leaving it open is always safe.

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
        table = counting.tallied_table(tally, classes, outcomes, may_lack_classes=design.is_from_population(sampled))
        return cls.from_checked(table, sampled=sampled, among_observed=among_observed)

    @classmethod
    def from_scores(
        cls,
        *,
        true: ByEvent,
        scores: ByEvent,
        weights: ByEvent | None = None,
        classes: GivenNames = None,
        bins: Bins = None,
        sampled: Sampled | None = None,
        among_observed: bool | None = None,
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
            A number of bins, or their inner edges. By default it follows the size of the test set. A test set sampled
            by predicted outcome needs edges, which include every cut by which it was sampled.
        sampled : {"true", "predicted", "random"}, optional
            Whether the events were picked by true class, by predicted outcome, or at random from the data's
            population. The default is "true".
        among_observed : bool, optional
            For the last two, whether the observed counts include these events. Leaving it open is always safe.

        Returns
        -------
        Response
            Its outcomes are the bins or, for rows of three or more probabilities, clusters of similar rows.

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
        weights = counting.event_weights(weights, len(codes))
        rule: ScoreRule
        if design.is_from_population(sampled):
            rule = sample_bins.choose(values, bins, is_audit=sampled == "predicted")
        else:
            rule = choose_rule(values, codes, weights, bins)
        tally = counting.tally(rule.assign(values), list(rule.names), codes, names, weights)
        table = counting.tallied_table(tally, classes, rule.names)
        sampled = "true" if sampled is None else sampled  # bins are often made to hold equal numbers, so never ask
        return replace(cls.from_checked(table, sampled=sampled, among_observed=among_observed), bins=rule)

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
    def from_sensitivity(
        cls,
        *,
        sensitivity: float,
        specificity: float,
        positives: float,
        negatives: float,
        classes: GivenNames = ("positive", "negative"),
    ) -> Self:
        """From a yes-or-no test's two rates, and the numbers of known cases on which they were measured.

        Parameters
        ----------
        sensitivity, specificity : float
            The share of true positives that test positive, and of true negatives that test negative.
        positives, negatives : float
            The known positives behind the sensitivity, and negatives behind the specificity; `math.inf` if exact.
        classes : list, optional
            The names of the positive class and of the negative one, in that order.

        Returns
        -------
        Response

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_sensitivity(sensitivity=0.75, specificity=0.9, positives=120, negatives=400)
        >>> response.counts.round().tolist()
        [[90.0, 40.0], [30.0, 360.0]]
        """
        q, sizes = rates.of_binary_test(sensitivity, specificity, positives, negatives)
        return cls.from_probabilities(q, "predicted", sizes, classes)

    @classmethod
    def from_dirichlet(
        cls, parameters: Matrix, rows: Rows, classes: GivenNames = None, outcomes: GivenNames = None
    ) -> Self:
        """From the parameters of a Dirichlet distribution for each true class's rates, as a study may publish them.

        They count as test events, which need not be whole. `unfold` adds its usual half event to each class; with
        `response_prior=0` it takes the distributions exactly as given.

        Parameters
        ----------
        parameters : array or frame
            A parameter for each class and outcome.
        rows : {"predicted", "true"}
            What the rows are.
        classes, outcomes : list, optional
            Names, in the order wanted. They are matched with any that the table has, or else apply by position.

        Returns
        -------
        Response

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> bu.Response.from_dirichlet([[7.5, 2.5], [1.25, 3.75]], rows="true").matrix.tolist()
        [[0.75, 0.25], [0.25, 0.75]]
        """
        checks.choice(rows, "rows", ("predicted", "true"))
        return cls.from_checked(rates.dirichlet_table(parameters, rows, classes, outcomes))

    @classmethod
    def from_table(
        cls,
        sums: Array,
        squares: Array,
        predicted: list[Any],
        true: list[Any],
        classes: GivenNames = None,
        outcomes: GivenNames = None,
        *,
        sampled: Sampled | None = "true",
        among_observed: bool | None = None,
    ) -> Self:
        """From events tallied under the labels `predicted` (rows) and `true` (columns), in any order.

        Without `classes`, every label in `true` is a class. See `from_checked` for the design.
        """
        tally = LabelledTable(sums, Axis(predicted), Axis(true), variances=squares)
        table = counting.tallied_table(tally, classes, outcomes, may_lack_classes=design.is_from_population(sampled))
        return cls.from_checked(table, sampled=sampled, among_observed=among_observed)

    @classmethod
    def from_checked(
        cls,
        table: LabelledTable,
        exact: Array | None = None,
        *,
        sampled: Sampled | None = "true",
        among_observed: bool | None = None,
    ) -> Self:
        """From a table that has passed the rules of `tables`, so that its rows are the outcomes.

        A `sampled` of None stands for a user who declared no design, and who is asked if the totals cast doubt on it.
        """
        classes, outcomes = tables.names(table)
        response = cls(
            counts=table.values,
            variances=table.values if table.variances is None else table.variances,
            classes=classes,
            outcomes=outcomes,
            exact=np.zeros(len(classes), bool) if exact is None else exact,
            warnings=table.warnings,
            sampled="true" if sampled is None else sampled,
            among_observed=among_observed,
        )
        if sampled is None and not response.weighted:
            design.ask_if_in_doubt(response.counts)
        return response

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
        rows = regrouping.order(outcomes, self.outcomes, "outcomes")
        columns = regrouping.order(classes, self.classes, "classes")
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

        This takes the mix within each group to be the same in the data as in the test set. If that was
        sampled by predicted outcome, the outcomes stay apart, since each was sampled at a rate of its own.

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
        table = regrouping.merged(self, groups)
        merged = Response.from_checked(table, sampled=self.sampled, among_observed=self.among_observed)
        return replace(merged, bins=self.bins, warnings=self.warnings)
