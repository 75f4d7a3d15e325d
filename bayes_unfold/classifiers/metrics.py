"""Classification metrics with credible intervals."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support import checks, intervals, labels
from .._support.arguments import checked
from .._support.display import Result, Table, format_number, percent
from .._support.errors import UnfoldError
from .._support.types import Array, Seed
from ..composition.posterior import Posterior, ess_for
from ..response.response import Response
from . import scores
from .scores import Margins

ALIASES = {"f1": "f_measure", "fnr": "false_negative_rate", "fpr": "false_positive_rate", "purity": "precision"}


@dataclass(frozen=True)
class Metric:
    """A point value and its equal-tailed credible interval. All three are NaN if the metric is undefined."""

    value: float
    low: float
    high: float

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)

    def __str__(self) -> str:
        if not self.defined:
            return "undefined"
        value, low, high = (format_number(x, (self.high - self.low) / 2) for x in (self.value, self.low, self.high))
        return f"{value} [{low}, {high}]"


@dataclass(frozen=True, eq=False, repr=False)
class Metrics(Result, Mapping[str, Metric]):
    """Metrics by name: the positive class's or, if none was named, the macro averages, and then the overall ones."""

    positive: Hashable | None
    level: float
    beta: float
    composition: Array
    per_class: dict[Hashable, dict[str, Metric]]
    averages: dict[str, dict[str, Metric]]
    overall: dict[str, Metric]
    warnings: tuple[str, ...]

    @property
    def _headline(self) -> dict[str, Metric]:
        return (self.averages["macro"] if self.positive is None else self.per_class[self.positive]) | self.overall

    def __getitem__(self, name: str) -> Metric:
        return self._headline[ALIASES.get(name, name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._headline)

    def __len__(self) -> int:
        return len(self._headline)

    def tables(self) -> list[Table]:
        subject = "macro averages" if self.positive is None else f"positive class {self.positive}"
        shown = ("recall", "specificity", "precision", "f_measure")
        groups = [*self.per_class.items(), *((f"({kind} average)", found) for kind, found in self.averages.items())]
        return [
            Table(f"Metrics, {subject}", ["metric", f"value [{percent(self.level)} interval]"], list(self.items())),
            Table("Each class against the rest", ["class", *shown], [[k, *(m[s] for s in shown)] for k, m in groups]),
        ]

    def notes(self) -> list[str]:
        mix = ", ".join(f"{name} {share:.3g}" for name, share in zip(self.per_class, self.composition, strict=True))
        return [f"Taken at the composition {mix}. f_beta has beta = {self.beta:g}."]

    def to_dict(self) -> dict[str, Any]:
        whole = super().to_dict()
        headline = whole["averages"]["macro"] if self.positive is None else whole["per_class"][str(self.positive)]
        return {"metrics": headline | whole["overall"]} | whole


@checked
def metrics(
    response: Response,
    positive: Hashable | None = None,
    *,
    composition: Any = None,
    level: float = 0.95,
    beta: float = 1.0,
    seed: Seed = 0,
) -> Metrics:
    """Metrics at the test set's composition, or at `composition`: shares of the classes, or a `Posterior`."""
    beta = checks.number(beta, "beta", above=True)
    if level > 0.9999:
        raise UnfoldError("level can be at most 0.9999 for metrics")
    if None in response.own_outcomes:
        name = response.classes[response.own_outcomes.index(None)]
        raise UnfoldError(
            f"metrics need an outcome named after each class, and {name!r} has none. For scores, cut first"
        )
    own, warnings = np.array(response.own_outcomes), response.warnings
    positive = None if positive is None else response.classes[response.index(positive, "positive")]
    rng, draws = np.random.default_rng(checks.seed_number(seed)), int(max(4000, 2 * ess_for(level)))

    if isinstance(composition, Posterior):
        share, by_class = _from_posterior(response, composition, own, rng)
        pooled, warnings = by_class, tuple(dict.fromkeys(warnings + composition.warnings))
    else:
        if composition is None and response.exact.any():
            composition = np.ones(len(own))
            warnings += ("Exact rates give no composition, so the classes are taken in equal shares.",)
        share = response.composition(response.counts.sum(0) if composition is None else composition)
        fixed = None if composition is None else share
        # Jeffreys' prior for each class's own rates; for sums over classes, the same amount in all.
        by_class, pooled = (_draw(response, own, pseudo, fixed, draws, rng) for pseudo in (0.5, 0.5 / len(own)))

    point = Margins(response.matrix[own, np.arange(len(own))], share, response.matrix @ share)
    each, each_drawn = (scores.per_class(scores.confusion(m, own), beta, m.recall) for m in (point, by_class))
    summaries = {name: _summarise(each[name], each_drawn[name], level) for name in each}
    average, average_drawn = (scores.averages(m, own, beta) for m in (point, pooled))

    def group(values: dict[str, Array], drawn: dict[str, Array]) -> dict[str, Metric]:
        return {name: _summarise(values[name][None], drawn[name][:, None], level)[0] for name in values}

    return Metrics(
        positive,
        level,
        beta,
        share,
        {name: {key: found[b] for key, found in summaries.items()} for b, name in enumerate(response.classes)},
        {kind: group(average[kind], average_drawn[kind]) for kind in average},
        group(scores.overall(point, own), scores.overall(pooled, own)),
        warnings,
    )


def _summarise(values: Array, draws: Array, level: float) -> list[Metric]:
    """The interval is stretched to hold the point value, which for a perfect score lies just outside it."""
    low, high = intervals.equal_tailed(np.where(np.isnan(draws), values, draws), level)
    return [Metric(*ends) for ends in np.array([values, np.minimum(low, values), np.maximum(high, values)]).T.tolist()]


def _from_posterior(
    response: Response, posterior: Posterior, own: Array, rng: np.random.Generator
) -> tuple[Array, Margins]:
    order = labels.positions(response.classes, posterior.classes, "composition")
    if len(order) != len(posterior.classes):
        raise UnfoldError("composition is a posterior over other classes than the response has")
    shares = posterior.selected_draws.reshape(-1, len(order))[:, order]
    same = posterior.response.classes == response.classes and np.array_equal(posterior.response.counts, response.counts)
    if not same:
        return shares.mean(0), _draw(response, own, 0.5, shares, len(shares), rng)
    # More leak means less signal, so Q and the composition must come from the same draws.
    q = posterior.response_draws.reshape(-1, *response.counts.shape)
    predicted = np.einsum("dab,db->da", q, shares)
    return shares.mean(0), Margins(q[:, own, np.arange(len(own))].astype(float), shares, predicted)


def _draw(
    response: Response, own: Array, pseudo: float, share: Array | None, draws: int, rng: np.random.Generator
) -> Margins:
    """Posterior margins. Each class gains `pseudo` right predictions, and as many of one wrong outcome at random.

    Only filled cells are drawn, so many classes cost no more than their test events.
    """
    outcomes, classes = response.counts.shape
    recall, totals, predicted = np.empty((draws, classes)), np.empty((draws, classes)), np.zeros((outcomes, draws))
    for b in range(classes):
        rows = np.union1d(np.flatnonzero(response.counts[:, b]), own[b])
        if response.exact[b]:
            cells, stray = np.repeat(response.counts[rows, b, None], draws, axis=1), np.zeros(draws)
        else:
            unit = response.variances[:, b].sum() / response.counts[:, b].sum()
            shape = response.cells.size[rows, b] + pseudo * (rows == own[b])
            cells = unit * response.cells.weight[rows, b, None] * rng.standard_gamma(shape[:, None], (len(rows), draws))
            stray = unit * rng.standard_gamma(pseudo, draws)
        total = cells.sum(0) + stray
        recall[:, b] = cells[rows == own[b]][0] / total
        totals[:, b] = total if share is None else share[..., b]
        predicted[rows] += cells * (totals[:, b] / total)
        predicted[(own[b] + rng.integers(1, outcomes, draws)) % outcomes, np.arange(draws)] += (
            stray * totals[:, b] / total
        )
    events = totals.sum(1, keepdims=True)
    return Margins(recall, totals / events, predicted.T / events)
