"""The candidates of one cut as a Poisson count, which is what Feldman-Cousins and CLs need."""

from typing import Any, NamedTuple

import numpy as np

from ..response.counting_experiment import Experiment, Rate
from .count_distribution import RelativeVariances
from .one_cut import FOR_UPPER_END

_LEAST_GAIN = 1e-100
_LARGEST_RELATIVE_VARIANCE = 1e6
"""These two keep a belt finite for a cut that does not separate the classes."""


class PoissonCount(NamedTuple):
    """A count of mean `background + gain × signal`. Each part is a number, or an array with one for each pixel."""

    background: Any
    gain: Any
    variances: RelativeVariances


def as_poisson(cut: Experiment) -> PoissonCount:
    """Take the candidates as a Poisson count. This can only overstate their noise."""
    efficiency, efficiency_variance = _mean_and_relative_variance(cut.efficiency)
    leak, leak_variance = _mean_and_relative_variance(cut.leak)
    gain = np.maximum(efficiency - leak, _LEAST_GAIN)
    gain_variance = np.minimum(efficiency_variance * (efficiency / gain) ** 2, _LARGEST_RELATIVE_VARIANCE)
    return PoissonCount(cut.events * leak, gain, RelativeVariances(signal=gain_variance, background=leak_variance))


def _mean_and_relative_variance(rate: Rate) -> tuple[Any, Any]:
    """Of the rate's Beta distribution. A rate that no test event passes is a known 0."""
    if np.isinf(rate.tested).all():
        return rate.value, np.zeros_like(rate.value, float)[()]
    more_passing, more_failing = FOR_UPPER_END.leak
    passing, failing = rate.passing + more_passing, np.maximum(rate.tested - rate.passing, 0.0) + more_failing
    tested = passing + failing
    return passing / tested, failing / (tested + 1) / np.where(passing > 0, passing, np.inf)
