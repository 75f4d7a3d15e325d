"""Intervals from counts alone: a known background, or one measured in an off region."""

import math

from scipy import special

from .._support import checks
from .._support.arguments import checked
from .._support.errors import MethodError
from .._support.intervals import Interval
from ..response.counting_experiment import Experiment, Rate
from . import frequentist, methods, one_cut
from .excess import Significance

METHODS = ("feldman-cousins", "bayes", "cls", "profile", "profile-unbounded")
type Efficiency = float | tuple[int, int]

_DILUTION = 1e9
"""A Poisson count is a binomial one among this many times more events."""


@checked
def poisson_interval(
    n: int, background: float, level: float = 0.95, method: str = "feldman-cousins", *, efficiency: Efficiency = 1.0
) -> Interval:
    """An interval for the expected signal, from `n` events over a known background.

    `method` is "feldman-cousins", "bayes" (shortest, flat prior), "cls" (an upper limit, equal to the Bayesian one),
    "profile" or "profile-unbounded" (Rolke), or "garwood" (central, for no background).
    `efficiency` is a known value, or (passing, tested) simulated signal events.
    """
    n, background = checks.whole(n, "n"), checks.number(background, "background", 0, checks.MAX_COUNT)
    if checks.choice(method, "method", (*METHODS, "garwood")) == "garwood":
        if background or efficiency != 1:
            raise MethodError("garwood takes no background or efficiency; use feldman-cousins")
        tail = (1 - level) / 2
        return Interval(float(special.gammaincinv(n, tail)) if n else 0.0, float(special.gammainccinv(n + 1, tail)))
    events = _DILUTION * (1 + n + background)
    return _interval(Experiment(n, events, Rate.known(background / events), _efficiency(efficiency)), level, method)


@checked
def on_off_interval(
    n_on: int,
    n_off: float,
    tau: float,
    level: float = 0.95,
    method: str = "feldman-cousins",
    *,
    efficiency: Efficiency = 1.0,
) -> Interval:
    """As `poisson_interval`, with a background of `n_off` events in a region `tau` times larger (α = 1/tau)."""
    cut = _on_off(n_on, n_off, tau, efficiency)
    interval = _interval(cut, level, checks.choice(method, "method", METHODS))
    # The constructions lean towards less background, which suits the upper end only.
    if interval.low > 0:
        more = _interval(_on_off(n_on, n_off + 1, tau, efficiency), level, method).low
        shown = on_off_significance(n_on, n_off, tau).p_value < 1 - level
        if not method.startswith("profile"):
            return Interval(min(more, interval.low) if shown else 0.0, interval.high)
    return interval


def on_off_significance(n_on: int, n_off: float, tau: float) -> Significance:
    """The exact conditional test (Z_Bi) and Li and Ma's significance."""
    cut = _on_off(n_on, n_off, tau, 1.0)
    p_value = special.betainc(n_on, n_off + 1, 1 / (1 + tau)) if n_on else 1.0
    return Significance.of_cut(cut, float(p_value))


def _on_off(n_on: int, n_off: float, tau: float, efficiency: Efficiency) -> Experiment:
    n_on, n_off = checks.whole(n_on, "n_on"), checks.number(n_off, "n_off", 0, checks.MAX_COUNT)
    tau = checks.number(tau, "tau", 1e-9, 1e9)
    events = _DILUTION * (1 + n_on + (1 + n_off) / tau)
    return Experiment(n_on, events, Rate.measured(n_off, tau * events), _efficiency(efficiency))


def _efficiency(efficiency: Efficiency) -> Rate:
    if isinstance(efficiency, tuple | list) and len(efficiency) == 2:
        tested = checks.whole(efficiency[1], "efficiency's tested events", 1)
        return Rate.measured(checks.whole(efficiency[0], "efficiency's passing events", 1, tested), tested)
    return Rate.known(checks.number(efficiency, "efficiency", 1e-6, 1))


def _interval(cut: Experiment, level: float, method: str) -> Interval:
    """The diluted total has no noise, so the count is the fraction times the events."""
    if method == "profile-unbounded":
        low, high = frequentist.profile(cut, level, bounded=False).fraction
    elif construction := methods.METHODS[method].construction:
        low, high = construction(cut, level).fraction
    else:
        # The shortest interval leaves much less than half of its tail on the steep side.
        low, high = one_cut.fraction_posterior(cut, tail=min(level, 1 - level) / 100).shortest(level)
    return Interval(float(low * cut.events), float(high * cut.events) if high < 1 else math.inf)
