"""Which of several classifiers has the best total cost or gain."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._support import checks
from .._support.argument_names import argument
from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.errors import MethodError, UnfoldError
from .._support.types import Array, ByEvent, ByName, GivenNames, Matrix, Rows, Seed
from ..response import counting
from ..response.design import Sampled
from ..response.response import Response
from . import costs, display
from .costs import WeightKind
from .metrics import Metric, with_interval


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """Classifiers by their total weight, best first.

    Attributes
    ----------
    kind : {"costs", "gains"}
        Whether a low or a high total is better.
    paired : bool
        Whether the classifiers were compared event by event.
    level : float
        The probability that each interval holds.
    totals : dict
        Each classifier's total as `value`, `low` and `high`, best first.
    beats : dict
        `beats[a][b]` is the probability that a is better than b.
    warnings : tuple of str
        The responses' warnings, each under its classifier's name.
    sampled : {"true"}
        The design that is assumed: the test events measure each class's rates, and the composition is held fixed.
    """

    kind: WeightKind
    paired: bool
    level: float
    totals: dict[Hashable, Metric]
    beats: dict[Hashable, dict[Hashable, float]]
    warnings: tuple[str, ...] = ()
    sampled: Sampled = "true"

    @property
    def best(self) -> Hashable:
        """The name of the classifier with the best total."""
        return next(iter(self.totals))

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.ranking(self)


class _Total(NamedTuple):
    """One classifier's total weight as measured, and its posterior draws."""

    value: float
    draws: Array


@checked
def rank_classifiers(
    responses: Mapping[Hashable, Response],
    weights: Matrix,
    rows: Rows,
    kind: WeightKind,
    *,
    composition: ByName | None = None,
    events: float | None = None,
    level: float = 0.95,
    seed: Seed = 0,
) -> Ranking:
    """Rank classifiers by Σ weight × count, taking their test sets as independent.

    Parameters
    ----------
    responses : mapping
        Each classifier's name and its `Response`. All have the same classes and outcomes.
    weights : matrix
        The cost or gain of one event in each cell, in the order of the first response.
    rows : {"predicted", "true"}
        What the rows of `weights` are.
    kind : {"costs", "gains"}
        Whether a low or a high total is better.
    composition : list or mapping, optional
        The shares of the classes in the sample to be classified; by default the first test set's.
    events : float, optional
        The size of that sample; by default the first test set's.
    level : float
        The probability that each interval holds.
    seed : int, optional
        Seeds the draws behind the intervals and probabilities.

    Returns
    -------
    Ranking
        The `best` classifier, all `totals`, and the probability that each `beats` each other one.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> a = bu.Response.from_counts([[500, 200], [0, 300]], "predicted")
    >>> b = bu.Response.from_counts([[300, 0], [200, 500]], "predicted")
    >>> bu.rank_classifiers({"A": a, "B": b}, [[99, -1], [0, 0]], "predicted", "gains").best
    'A'
    """
    responses = _checked_responses(responses)
    first = next(iter(responses.values()))
    matrix = costs.weight_matrix(weights, rows, first.classes, first.outcomes)
    sizes = costs.class_sizes(first, composition, events)
    rng = np.random.default_rng(checks.seed_number(seed))
    totals = {}
    for name, response in responses.items():
        aligned = response.reordered(first.classes, first.outcomes)
        totals[name] = _Total(
            value=costs.measured_total(aligned, matrix, sizes), draws=costs.draw_totals(rng, aligned, matrix, sizes)
        )
    warnings = tuple(f"{name}: {text}" for name, response in responses.items() for text in response.warnings)
    return _rank(totals, kind, level, paired=False, warnings=warnings)


@checked
def rank_predictions(
    *,
    true: ByEvent,
    predicted: Mapping[Hashable, ByEvent],
    weights: Matrix,
    rows: Rows,
    kind: WeightKind,
    classes: GivenNames = None,
    level: float = 0.95,
    seed: Seed = 0,
) -> Ranking:
    """Rank classifiers by Σ weight × count, from their labels for the same events.

    Comparing them event by event is much sharper than `rank_classifiers`.

    Parameters
    ----------
    true : array_like
        Each event's true class.
    predicted : mapping
        Each classifier's name and its label for each event.
    weights : matrix
        The cost or gain of one event in each cell of the confusion matrix.
    rows : {"predicted", "true"}
        What the rows of `weights` are.
    kind : {"costs", "gains"}
        Whether a low or a high total is better.
    classes : list of names, optional
        The order of the classes in `weights`; by default sorted.
    level : float
        The probability that each interval holds.
    seed : int, optional
        Seeds the draws behind the intervals and probabilities.

    Returns
    -------
    Ranking
        The `best` classifier, all `totals`, and the probability that each `beats` each other one.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> labels = {"A": [0, 0, 1, 0], "B": [0, 1, 0, 1]}
    >>> mistakes = [[0, 1], [1, 0]]
    >>> ranking = bu.rank_predictions(true=[0, 0, 1, 1], predicted=labels, weights=mistakes, rows="true", kind="costs")
    >>> ranking.best, ranking.totals["B"].value
    ('A', 2.0)
    """
    predicted = checks.mapping(predicted, "predicted", "{'A': labels_a, 'B': labels_b}")
    if not predicted:
        raise UnfoldError("predicted is empty")
    classes = Response.from_labels(true=true, predicted=true, classes=classes).classes
    matrix = costs.weight_matrix(weights, rows, classes, classes)
    truth = counting.positions(true, classes, "true")
    predictions = [counting.positions(values, classes, f"predicted[{name!r}]") for name, values in predicted.items()]
    if any(len(prediction) != len(truth) for prediction in predictions):
        raise UnfoldError(f"each classifier needs one prediction for each of the {len(truth):,} events")
    totals = _paired_totals(np.random.default_rng(checks.seed_number(seed)), truth, predictions, matrix)
    return _rank(dict(zip(predicted, totals, strict=True)), kind, level, paired=True)


def _checked_responses(responses: Mapping[Hashable, Response]) -> Mapping[Hashable, Response]:
    responses = checks.mapping(responses, "responses", "{'A': a, 'B': b}")
    if not responses:
        raise UnfoldError("responses is empty")
    for name, response in responses.items():
        if not isinstance(response, Response):
            raise UnfoldError(f"responses[{name!r}] must be a Response, not {type(response).__name__}")
        if response.sampled != "true":
            raise MethodError(
                f"ranking holds the composition fixed, so it needs test sets sampled by true class, and that of "
                f"{name!r} is not. Compare each one's expected_weight at its posterior or, for a random sample, "
                f"give {argument('sampled', 'true')}"
            )
    return responses


def _paired_totals(rng: np.random.Generator, truth: Array, predictions: list[Array], weights: Array) -> list[_Total]:
    """Each classifier's total. Events that all classifiers weigh alike form one cell, so the draws are shared."""
    import pandas as pd

    values, draws = np.zeros(len(predictions)), np.zeros((costs.DRAWS, len(predictions)))
    for b, class_weights in enumerate(weights.T):
        by_classifier = {i: class_weights[prediction[truth == b]] for i, prediction in enumerate(predictions)}
        tally = pd.DataFrame(by_classifier).value_counts()
        cell_values, counts = tally.index.to_frame().to_numpy(), tally.to_numpy()
        values += counts @ cell_values
        draws += counts.sum() * costs.draw_means(rng, counts, 1.0, cell_values, possible=class_weights)
    return [_Total(value, own_draws) for value, own_draws in zip(values.tolist(), draws.T, strict=True)]


def _rank(
    totals: dict[Hashable, _Total], kind: WeightKind, level: float, *, paired: bool, warnings: tuple[str, ...] = ()
) -> Ranking:
    sign = costs.gain_sign(kind)
    best_first = sorted(totals, key=lambda name: -sign * totals[name].value)

    def chance_to_beat(a: Hashable, b: Hashable) -> float:
        """A tie counts as half a win."""
        wins_less_losses = sign * np.sign(totals[a].draws - totals[b].draws).mean()
        return float(1 + wins_less_losses) / 2

    return Ranking(
        kind=kind,
        paired=paired,
        level=level,
        totals={name: with_interval(totals[name].value, totals[name].draws, level) for name in best_first},
        beats={a: {b: chance_to_beat(a, b) for b in best_first if b != a} for a in best_first},
        warnings=warnings,
    )
