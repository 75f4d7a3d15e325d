"""A two-sided interval for the signal's expected count."""

from collections.abc import Hashable

import numpy as np

from .._support.arguments import checked
from .._support.intervals import Interval
from .._support.types import ByName, Seed
from ..composition.default_interval import established
from ..composition.posterior import ess_for
from ..composition.unfolding import unfold
from ..response.response import Response
from . import one_cut
from .bayesian import BayesSettings
from .curve import Curve
from .excess import Significance
from .methods import checked_level, set_limit
from .search_data import SearchData

_PRECISION = 0.01
"""The relative Monte Carlo error of the upper end, where it is sampled."""


@checked
def signal_interval(
    response: Response, observed: ByName, signal: Hashable, level: float = 0.95, *, seed: Seed = None
) -> Interval:
    """A two-sided interval for the signal's expected count.

    Parameters
    ----------
    response : Response
        The classifier's response, from its test set.
    observed : array_like or mapping
        The data's count for each outcome.
    signal : hashable
        The name of the rare class.
    level : float
        The confidence or credible level, as a probability.
    seed : int or numpy.random.Generator, optional
        Makes a sampled result reproducible.

    Returns
    -------
    Interval
        It starts at 0 unless there is a significant excess.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> low, high = bu.signal_interval(response, [110, 999_890], "photon")
    >>> low, round(high)
    (0.0, 118)
    """
    data = SearchData.of(response, observed, signal)
    return interval_of(data, BayesSettings.of(data, seed=seed, precision=_PRECISION), checked_level(level))


def interval_of(data: SearchData, settings: BayesSettings, level: float) -> Interval:
    """Each end is set under the prior that is cautious for it."""
    tail, low = (1 - level) / 2, 0.0
    if established(np.array(Significance.of(data).p_value), level):
        count = _count_for_lower_end(data, settings, level)
        low = min(count.quantile(tail), count.over_log_normal(data.efficiency_uncertainty).quantile(tail))
    return Interval(low, set_limit(data, settings, 1 - tail, "bayes").count)


def _count_for_lower_end(data: SearchData, settings: BayesSettings, level: float) -> Curve:
    if not data.one_cut:
        posterior = unfold(data.response, data.observed, seed=settings.seed, min_ess=ess_for(level))
        return Curve.of_draws(posterior.expected_counts[..., data.signal])
    cut = data.experiment()
    fewer = cut._replace(candidates=cut.candidates - 1)  # which makes a Poisson mean's lower bound exact
    return one_cut.fraction_posterior(fewer, (1 - level) / 2, one_cut.FOR_LOWER_END).times_gamma(cut.events + 2)
