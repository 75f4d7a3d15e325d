"""A two-sided interval for the signal's expected count."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._support.arguments import checked
from .._support.intervals import Interval
from .._support.types import Seed
from ..composition.default_interval import established
from ..composition.posterior import ess_for, unfold
from ..response.response import Response
from . import one_cut
from .bayesian import Settings
from .curve import Curve
from .excess import Significance
from .methods import checked_level, set_limit
from .question import Question

_PRECISION = 0.01


@checked
def signal_interval(
    response: Response, observed: Any, signal: Hashable, level: float = 0.95, *, seed: Seed = None
) -> Interval:
    """A two-sided interval for the signal's expected count. It starts at 0 unless there is a significant excess."""
    question = Question.of(response, observed, signal)
    return interval_of(question, Settings.of(question, seed=seed, precision=_PRECISION), checked_level(level))


def interval_of(question: Question, settings: Settings, level: float) -> Interval:
    """Each end is set under the prior that is cautious for it."""
    tail, low = (1 - level) / 2, 0.0
    if established(np.array(Significance.of(question).p_value), level):
        count = _count_for_lower_end(question, settings, level)
        low = min(count.quantile(tail), count.over_log_normal(question.efficiency_uncertainty).quantile(tail))
    return Interval(low, set_limit(question, settings, 1 - tail, "bayes").count)


def _count_for_lower_end(question: Question, settings: Settings, level: float) -> Curve:
    if not question.one_cut:
        posterior = unfold(question.response, question.observed, seed=settings.seed, min_ess=ess_for(level))
        return Curve.of_draws(posterior.expected_counts[..., question.signal])
    cut = question.experiment()
    fewer = cut._replace(candidates=cut.candidates - 1)  # which makes a Poisson mean's lower bound exact
    return one_cut.fraction_posterior(fewer, (1 - level) / 2, one_cut.FOR_LOWER_END).times_gamma(cut.events + 2)
