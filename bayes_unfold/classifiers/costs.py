"""Weighted outcomes: total cost or gain, the better of several classifiers, and the best decision."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._support import checks, intervals
from .._support.arguments import checked
from .._support.display import Result, Table, percent
from .._support.errors import UnfoldError
from .._support.types import Array, GivenNames, Names, Seed
from ..response import counting
from ..response.response import Response, oriented
from .metrics import Metric

KINDS = ("costs", "gains")
_DRAWS = 10_000


def _weights(weights: Any, rows: str, classes: Names, outcomes: Names) -> Array:
    matrix, _, _ = oriented(weights, "weights", rows, classes, outcomes)
    checks.cells(np.abs(matrix), "weights", ("predicted", outcomes), ("true", classes), most=checks.MAX_MAGNITUDE)
    return matrix


def _class_sizes(response: Response, composition: Any, events: float | None) -> Array:
    if response.exact.any() and (composition is None or events is None):
        raise UnfoldError("exact rates have no counts to weigh; use expected_weight with composition and events")
    total = (
        response.counts.sum()
        if events is None
        else checks.number(events, "events", 0, checks.MAX_MAGNITUDE, above=True)
    )
    return total * response.composition(response.counts.sum(0) if composition is None else composition)


@checked
def total_weight(response: Response, weights: Any, rows: str) -> float:
    """Σ weight × count over the test set. `rows` gives the orientation of `weights`."""
    _class_sizes(response, None, None)
    return float((_weights(weights, rows, response.classes, response.outcomes) * response.counts).sum())


def _draw_mean(rng: np.random.Generator, size: Array, weight: Array, values: Array, possible: Array) -> Array:
    """Posterior draws (draw, classifier) of the mean of `values` (pattern, classifier) over one class's events.

    Half a pseudo-event, with an outcome at random from `possible`, keeps unseen mistakes in the picture.
    """
    blocks = []
    for count in np.diff(np.linspace(0, _DRAWS, 2 + len(size) // 200).astype(int)):
        cells, stray = weight * rng.standard_gamma(size, (count, len(size))), rng.standard_gamma(0.5, (count, 1))
        unseen = rng.choice(possible, (count, values.shape[1]))
        blocks.append((cells @ values + stray * unseen) / (cells.sum(1, keepdims=True) + stray))
    return np.vstack(blocks)


def _draw_total(rng: np.random.Generator, response: Response, weights: Array, sizes: Array) -> Array:
    total = np.zeros(_DRAWS)
    for b, size in enumerate(sizes):
        if response.exact[b]:
            total += size * weights[:, b] @ response.matrix[:, b]
        else:
            a = response.counts[:, b] > 0
            cells = response.cells.size[a, b], response.cells.weight[a, b]
            total += size * _draw_mean(rng, *cells, weights[a, b, None], weights[:, b])[:, 0]
    return total


def _metric(value: float, draws: Array, level: float) -> Metric:
    low, high = intervals.equal_tailed(draws, level)
    return Metric(float(value), float(min(low, value)), float(max(high, value)))


@checked
def expected_weight(
    response: Response,
    weights: Any,
    rows: str,
    *,
    composition: Any = None,
    events: float | None = None,
    level: float = 0.95,
    seed: Seed = 0,
) -> Metric:
    """The expected Σ weight × count with its interval, for a sample like the test set or the one described."""
    matrix, sizes = (
        _weights(weights, rows, response.classes, response.outcomes),
        _class_sizes(response, composition, events),
    )
    draws = _draw_total(np.random.default_rng(checks.seed_number(seed)), response, matrix, sizes)
    return _metric((matrix * response.matrix * sizes).sum(), draws, level)


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """Classifiers, best first. `beats[a][b]` is the probability that a is better than b."""

    kind: str
    paired: bool
    level: float
    totals: dict[Hashable, Metric]
    beats: dict[Hashable, dict[Hashable, float]]
    warnings: tuple[str, ...] = ()

    @property
    def best(self) -> Hashable:
        return next(iter(self.totals))

    def tables(self) -> list[Table]:
        header = ["classifier", f"total [{percent(self.level)} interval]", *(f"P(beats {n})" for n in self.totals)]
        rows = [
            [a, total, *("" if a == b else f"{np.clip(self.beats[a][b], 0.001, 0.999):.3f}" for b in self.totals)]
            for a, total in self.totals.items()
        ]
        return [Table(f"Classifiers by total {self.kind}, best first", header, rows)]

    def notes(self) -> list[str]:
        pairing = "event by event" if self.paired else "as if on independent test sets"
        return [f"Compared {pairing}, at one composition. Probabilities are shown no closer to 0 or 1 than 0.001."]


def _rank(names: list[Hashable], values: list[float], draws: Array, kind: str, level: float, paired: bool) -> Ranking:
    sign = 1 if checks.choice(kind, "kind", KINDS) == "gains" else -1
    order = np.argsort(-sign * np.array(values), kind="stable")
    beats = {
        names[i]: {names[j]: float(1 + sign * np.sign(draws[:, i] - draws[:, j]).mean()) / 2 for j in order if j != i}
        for i in order
    }
    totals = {names[i]: _metric(values[i], draws[:, i], level) for i in order}
    return Ranking(kind, paired, level, totals, beats)


@checked
def rank_classifiers(
    responses: Mapping[Hashable, Response],
    weights: Any,
    rows: str,
    kind: str,
    *,
    composition: Any = None,
    events: float | None = None,
    level: float = 0.95,
    seed: Seed = 0,
) -> Ranking:
    """Rank by Σ weight × count, as "costs" or as "gains", all at the first response's sample unless one is given."""
    responses = checks.mapping(responses, "responses", "{'A': a, 'B': b}")
    if not responses:
        raise UnfoldError("responses is empty")
    for name, response in responses.items():
        if not isinstance(response, Response):
            raise UnfoldError(f"responses[{name!r}] must be a Response, not {type(response).__name__}")
    first = next(iter(responses.values()))
    matrix, sizes = _weights(weights, rows, first.classes, first.outcomes), _class_sizes(first, composition, events)
    rng, values, draws = np.random.default_rng(checks.seed_number(seed)), [], []
    for response in responses.values():
        response = response.reordered(first.classes, first.outcomes)
        values.append((matrix * response.matrix * sizes).sum())
        draws.append(_draw_total(rng, response, matrix, sizes))
    ranking = _rank(list(responses), values, np.column_stack(draws), kind, level, paired=False)
    warnings = tuple(f"{name}: {text}" for name, response in responses.items() for text in response.warnings)
    return replace(ranking, warnings=warnings)


@checked
def rank_predictions(
    *,
    true: Any,
    predicted: Mapping[Hashable, Any],
    weights: Any,
    rows: str,
    kind: str,
    classes: GivenNames = None,
    level: float = 0.95,
    seed: Seed = 0,
) -> Ranking:
    """As `rank_classifiers`, from each classifier's labels for the same events. Pairing sharpens the comparison."""
    import pandas as pd

    predicted = checks.mapping(predicted, "predicted", "{'A': labels_a, 'B': labels_b}")
    if not predicted:
        raise UnfoldError("predicted is empty")
    classes = Response.from_labels(true=true, predicted=true, classes=classes).classes
    matrix = _weights(weights, rows, classes, classes)
    truth = counting.positions(true, classes, "true")
    guesses = [counting.positions(values, classes, f"predicted[{name!r}]") for name, values in predicted.items()]
    if any(len(guess) != len(truth) for guess in guesses):
        raise UnfoldError(f"each classifier needs one prediction for each of the {len(truth):,} events")
    rng = np.random.default_rng(checks.seed_number(seed))
    draws, values = np.zeros((_DRAWS, len(guesses))), np.zeros(len(guesses))
    for b in range(len(classes)):
        tally = pd.DataFrame({i: matrix[guess[truth == b], b] for i, guess in enumerate(guesses)}).value_counts()
        patterns, counts = tally.index.to_frame().to_numpy(), tally.to_numpy()
        values += counts @ patterns
        draws += counts.sum() * _draw_mean(rng, counts, np.ones(len(counts)), patterns, matrix[:, b])
    return _rank(list(predicted), values.tolist(), draws, kind, level, paired=True)


@checked
def best_decisions(
    response: Response, weights: Any, rows: str, kind: str, *, composition: Any = None
) -> dict[Hashable, Hashable | None]:
    """For each outcome, the class to decide on for the best expected weight; None if no test event has that outcome.

    `weights` is class by class, with the decision in the place of the prediction.
    """
    sign = 1 if checks.choice(kind, "kind", KINDS) == "gains" else -1
    matrix = _weights(weights, rows, response.classes, response.classes)
    joint = response.matrix * _class_sizes(response, composition, 1)
    best = (sign * joint @ matrix.T).argmax(1)
    return {name: response.classes[best[a]] if joint[a].any() else None for a, name in enumerate(response.outcomes)}
