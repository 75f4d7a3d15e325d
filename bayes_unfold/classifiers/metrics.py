"""Classification metrics with credible intervals."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._support import checks, intervals
from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.errors import UnfoldError
from .._support.types import Array, ByName, Seed
from ..composition.posterior import Posterior, ess_for
from ..composition.stratified_posterior import StratifiedPosterior
from ..response.design import Sampled
from ..response.response import Response
from . import display, metric_draws, metric_formulas
from .metric_draws import JEFFREYS
from .metric_formulas import Margins

ALIASES = {"f1": "f_measure", "fnr": "false_negative_rate", "fpr": "false_positive_rate", "purity": "precision"}

_LEAST_DRAWS = 4000
"""These place each end of a 95% interval to about 2% of its half-width."""
_HIGHEST_LEVEL = 0.9999
"""The number of draws grows as one over the tail's probability."""


@dataclass(frozen=True)
class Metric:
    """A point value and its equal-tailed credible interval. All three are NaN if the metric is undefined.

    Attributes
    ----------
    value : float
        The value at the measured rates.
    low, high : float
        The interval's ends, stretched if need be to hold `value`.
    """

    value: float
    low: float
    high: float

    @property
    def defined(self) -> bool:
        """False where the metric would divide by zero."""
        return not math.isnan(self.value)

    def __str__(self) -> str:
        return display.metric_text(self)


@dataclass(frozen=True, eq=False, repr=False)
class Metrics(Result, Mapping[str, Metric]):
    """Metrics by name: the positive class's or, if none was named, the macro averages, and then the overall ones.

    Each has a `value`, and the `low` and `high` ends of its interval. The keys "f1", "fnr", "fpr" and "purity" are
    accepted too.

    Attributes
    ----------
    positive : name or None
        The class that the metrics by name speak of.
    level : float
        The probability that each interval holds.
    beta : float
        How many times as much recall matters as precision, in "f_beta".
    composition : ndarray
        The shares of the classes at which the metrics were taken.
    per_class : dict
        For each class against the rest: "recall", "sensitivity", "specificity", "false_negative_rate",
        "false_positive_rate", "precision", "f_measure" and "f_beta".
    averages : dict
        The same metrics under "macro", "weighted" and "micro".
    overall : dict
        "accuracy", "balanced_accuracy", "mcc" and "kappa".
    warnings : tuple of str
        Reasons to doubt the numbers.
    sampled : {"true", "predicted", "random"}
        How the test set is taken to have been sampled.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[90, 20], [10, 80]], "predicted", ["photon", "proton"])
    >>> found = bu.metrics(response)
    >>> round(found["accuracy"].value, 2), round(found.per_class["proton"]["recall"].value, 2)
    (0.85, 0.8)
    """

    positive: Hashable | None
    level: float
    beta: float
    composition: Array
    per_class: dict[Hashable, dict[str, Metric]]
    averages: dict[str, dict[str, Metric]]
    overall: dict[str, Metric]
    warnings: tuple[str, ...]
    sampled: Sampled = "true"

    @property
    def _by_name(self) -> dict[str, Metric]:
        of_positive = self.averages["macro"] if self.positive is None else self.per_class[self.positive]
        return of_positive | self.overall

    def __getitem__(self, name: str) -> Metric:
        return self._by_name[ALIASES.get(name, name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.metrics(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON, with the metrics by name under "metrics"."""
        whole = super().to_dict()
        of_positive = whole["averages"]["macro"] if self.positive is None else whole["per_class"][str(self.positive)]
        return {"metrics": of_positive | whole["overall"]} | whole


@checked
def metrics(
    response: Response,
    positive: Hashable | None = None,
    *,
    composition: ByName | Posterior | None = None,
    level: float = 0.95,
    beta: float = 1.0,
    seed: Seed = 0,
) -> Metrics:
    """Recall, precision, accuracy and the other usual metrics, each with a credible interval.

    Parameters
    ----------
    response : Response
        The test set. Every class needs an outcome named after it.
    positive : name, optional
        The class whose metrics are given by name. Without one, those are the macro averages.
    composition : list, mapping or Posterior, optional
        The shares of the classes, which precision and accuracy depend on. By default they are the test set's. A
        posterior brings its uncertainty. A test set sampled by predicted outcome needs its own posterior here.
    level : float
        The probability that each interval holds, up to 0.9999.
    beta : float
        How many times as much recall matters as precision, in "f_beta".
    seed : int, optional
        Seeds the draws behind the intervals.

    Returns
    -------
    Metrics
        A mapping from each metric's name to its `value`, `low` and `high`.

    Examples
    --------
    A selection that is pure in a balanced test set is not pure in data with few photons.

    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[9000, 100], [1000, 9900]], "predicted", ["photon", "proton"])
    >>> round(bu.metrics(response, "photon")["precision"].value, 2)
    0.99
    >>> round(bu.metrics(response, "photon", composition=[1, 99])["precision"].value, 2)
    0.48
    """
    beta = checks.number(beta, "beta", above=True)
    if level > _HIGHEST_LEVEL:
        raise UnfoldError(f"level can be at most {_HIGHEST_LEVEL} for metrics")
    own_outcomes = _own_outcomes(response)
    if positive is not None:
        positive = response.classes[response.index(positive, "positive")]

    rng = np.random.default_rng(checks.seed_number(seed))
    if isinstance(composition, Posterior) and response.sampled != "true":
        posterior = StratifiedPosterior.of(response, composition)
        drawn = _draw_at_posterior(rng, response, posterior)
        if posterior.allows_for_priors:
            drawn = drawn._replace(for_one_class=metric_draws.with_cautious_misses(rng, posterior, drawn.for_one_class))
        measured = metric_formulas.margins_of(posterior.strata.joint, own_outcomes)
    else:
        q = response.matrix
        if isinstance(composition, Posterior):
            drawn = _draw_at_posterior(rng, response, composition)
        else:
            drawn = _draw_at_shares(rng, response, composition, level)
        recall = q[own_outcomes, np.arange(len(own_outcomes))]
        measured = Margins(recall=recall, share=drawn.shares, predicted=q @ drawn.shares)

    return Metrics(
        positive=positive,
        level=level,
        beta=beta,
        composition=measured.share,
        per_class=dict(zip(response.classes, _per_class(measured, drawn, own_outcomes, beta, level), strict=True)),
        averages=_averages(measured, drawn, own_outcomes, beta, level),
        overall=_overall(measured, drawn, own_outcomes, level),
        warnings=drawn.warnings,
        sampled=response.sampled,
    )


def with_intervals(values: Array, draws: Array, level: float) -> list[Metric]:
    """Each of `values` with the interval of its column of `draws`.

    The interval is stretched to hold the value, which for a perfect score lies just outside it.
    """
    low, high = intervals.equal_tailed(np.where(np.isnan(draws), values, draws), level)
    columns = values.tolist(), np.minimum(low, values).tolist(), np.maximum(high, values).tolist()
    return list(map(Metric, *columns))


def with_interval(value: Array | float, draws: Array, level: float) -> Metric:
    """As `with_intervals`, for one value."""
    return with_intervals(np.array([value]), draws[:, None], level)[0]


def _own_outcomes(response: Response) -> Array:
    own_outcomes = response.own_outcomes
    if None in own_outcomes:
        name = response.classes[own_outcomes.index(None)]
        raise UnfoldError(
            f"metrics need an outcome named after each class, and {name!r} has none. For scores, cut first"
        )
    return np.array(own_outcomes)


class _Draws(NamedTuple):
    """Margins drawn about the composition `shares`, for metrics of one class and for sums over classes."""

    shares: Array
    for_one_class: Margins
    for_all_classes: Margins
    warnings: tuple[str, ...]


def _draw_at_posterior(rng: np.random.Generator, response: Response, posterior: Posterior) -> _Draws:
    margins = metric_draws.from_posterior(rng, response, posterior)
    warnings = tuple(dict.fromkeys(response.warnings + posterior.warnings))
    return _Draws(shares=margins.share.mean(0), for_one_class=margins, for_all_classes=margins, warnings=warnings)


def _draw_at_shares(rng: np.random.Generator, response: Response, composition: ByName | None, level: float) -> _Draws:
    classes, warnings = len(response.classes), response.warnings
    if composition is None and response.exact.any():
        composition = np.ones(classes)
        warnings += ("Exact rates give no composition, so the classes are taken in equal shares.",)
    shares = response.composition(response.counts.sum(0) if composition is None else composition)
    given = None if composition is None else shares
    draws = int(max(_LEAST_DRAWS, 2 * ess_for(level)))
    # Jeffreys' prior for each class's own rates; for sums over classes, the same amount in all.
    return _Draws(
        shares=shares,
        for_one_class=metric_draws.from_test_set(rng, response, given, pseudo_count=JEFFREYS, draws=draws),
        for_all_classes=metric_draws.from_test_set(rng, response, given, pseudo_count=JEFFREYS / classes, draws=draws),
        warnings=warnings,
    )


def _per_class(
    measured: Margins, drawn: _Draws, own_outcomes: Array, beta: float, level: float
) -> list[dict[str, Metric]]:
    values = metric_formulas.per_class(measured, own_outcomes, beta)
    draws = metric_formulas.per_class(drawn.for_one_class, own_outcomes, beta)
    by_metric = {name: with_intervals(values[name], draws[name], level) for name in values}
    return [{name: found[b] for name, found in by_metric.items()} for b in range(len(own_outcomes))]


def _averages(
    measured: Margins, drawn: _Draws, own_outcomes: Array, beta: float, level: float
) -> dict[str, dict[str, Metric]]:
    values = metric_formulas.averages(measured, own_outcomes, beta)
    draws = metric_formulas.averages(drawn.for_all_classes, own_outcomes, beta)
    return {
        kind: {name: with_interval(value, draws[kind][name], level) for name, value in values[kind].items()}
        for kind in values
    }


def _overall(measured: Margins, drawn: _Draws, own_outcomes: Array, level: float) -> dict[str, Metric]:
    values = metric_formulas.overall(measured, own_outcomes)
    draws = metric_formulas.overall(drawn.for_all_classes, own_outcomes)
    return {name: with_interval(value, draws[name], level) for name, value in values.items()}
