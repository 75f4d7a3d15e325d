"""The limits to expect if there is no signal."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from .. import checks, parallel, priors
from ..checks import Array, Seed
from ..core import likelihood
from ..core.counting_experiment import Experiment
from ..core.intervals import Interval
from ..display import Result, Table, figure, percent
from ..response import Response, require_response
from . import one_cut
from .bayesian import Settings, signal_posterior
from .question import Question

BANDS = special.ndtr(np.arange(-2, 3))
TOYS = 200


@dataclass(frozen=True, eq=False, repr=False)
class ExpectedLimit(Result):
    """Limits on the expected count: their median, and the ranges that hold 68% and 95% of them."""

    method: str
    level: float
    median: float
    band_68: Interval
    band_95: Interval
    toys: int
    """Pseudo-experiments behind the bands; 0 if they were computed without."""
    warnings: tuple[str, ...] = ()

    def row(self) -> list[str]:
        return [
            figure(self.median),
            *(f"{figure(low)} to {figure(high)}" for low, high in (self.band_68, self.band_95)),
        ]

    def tables(self) -> list[Table]:
        title = f"Expected {percent(self.level)} limit with no signal ({self.method})"
        return [Table(title, ["median", "68% band", "95% band"], [self.row()])]


def expected_limit(
    response: Response,
    observed: Any,
    signal: Hashable,
    level: float = 0.95,
    method: str = "bayes",
    *,
    seed: Seed = None,
    background_uncertainty: float = 0.0,
) -> ExpectedLimit:
    """The spread of `upper_limit` over signal-free data like `observed`, given this test set.

    `observed` gives the number of events and the mix of the backgrounds. With two classes, the number alone will do.
    """
    require_response(response)
    if np.isscalar(observed) and len(response.classes) == 2:
        background = response.matrix[:, 1 - response.index(signal, "signal")]
        observed = (np.arange(len(background)) == background.argmax()) * checks.whole(observed, "observed", 1)
    question = Question.of(response, observed, signal, background_uncertainty)
    return expected_of(question, Settings.of(question, seed=seed), level, method)


def expected_of(question: Question, settings: Settings, level: float, method: str, toys: int = TOYS) -> ExpectedLimit:
    level, method = checks.level(level), checks.choice(method, "method", one_cut.METHODS)

    def limit(task: tuple[int, Array]) -> float:
        toy = replace(question, observed=task[1])
        if method == "bayes":
            rough = replace(settings, seed=settings.seed + task[0], precision=0.05, engine="auto")
            return signal_posterior(toy, rough, level, threads=False)[0].quantile(level)
        return one_cut.METHODS[method](toy.cut_for(method), level).high

    if question.one_cut:
        # The limit rises with the candidates, so its quantiles are the limits at theirs.
        passes = np.arange(2) == question.candidate_outcome
        quantiles, toys = candidate_quantiles(question.experiment(), BANDS), 0
        found = {n: limit((0, np.where(passes, n, question.events - n))) for n in set(quantiles)}
        fractions = np.sort([found[n] for n in quantiles])
    else:
        tasks = list(enumerate(_background_only(question, settings.seed, toys)))
        fractions = np.quantile(parallel.gather(limit, tasks, "Expected limit", "toys"), BANDS)
    counts = (fractions * question.events).tolist()
    return ExpectedLimit(method, level, counts[2], Interval(*counts[1::2]), Interval(*counts[::4]), toys)


def candidate_quantiles(cut: Experiment, probabilities: Array) -> list[float]:
    """Quantiles of the background's candidates. A measured leak varies over its Jeffreys posterior."""
    mean, spread = cut.events * cut.leak.value, 1 - cut.leak.value  # `spread` is variance over mean
    if np.isfinite(cut.leak.tested):
        c, d = cut.leak.beta(0.5, 0.5)
        mean, spread = cut.events * c / (c + d), d * (c + d + cut.events) / ((c + d) * (c + d + 1))

    def cdf(n: Array) -> Array:
        """Of the binomial or negative binomial with that mean and spread."""
        if spread > 1 + 1e-9:
            return special.betainc(mean / (spread - 1), n + 1, 1 / spread)
        chance = max(1 - spread, 1e-12)
        return np.where(n < mean / chance, special.betaincc(n + 1, np.maximum(mean / chance - n, 1e-9), chance), 1)

    low, high = np.full(len(probabilities), -1.0), np.full(len(probabilities), cut.events, dtype=float)
    while (high - low > 1).any():
        middle = np.ceil((low + high) / 2)
        enough = cdf(middle) >= probabilities
        low, high = np.where(enough | (middle == high), low, middle), np.where(enough, middle, high)
        low = np.where(~enough & (middle == high), high - 1, low)
    return high.tolist()


def _background_only(question: Question, seed: int, toys: int) -> Array:
    cells, observed = question.response.cells, question.observed
    others = np.arange(cells.size.shape[1]) != question.signal
    mix = likelihood.maximise(cells, observed).fractions[others] + 1e-12
    rng = np.random.default_rng([seed, 4])
    shape = cells.shapes(priors.composition_pseudo_counts(len(observed)), question.events)[:, others]
    q = cells.weight[:, others] * rng.gamma(shape, size=(toys, *shape.shape))
    folded = (q / q.sum(1, keepdims=True)) @ mix
    return rng.multinomial(int(question.events), folded / folded.sum(1, keepdims=True)).astype(float)
