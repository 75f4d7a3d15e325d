"""Intervals from counts alone: a known background, or one measured in an off region."""

import math
from functools import partial
from typing import Literal

from scipy import special

from .._support import checks
from .._support.arguments import checked
from .._support.errors import MethodError
from .._support.intervals import Interval
from ..response.counting_experiment import Experiment, Rate
from . import frequentist, one_cut
from .excess import Significance
from .method_names import SubtractingMethod
from .methods import METHODS, Method

_METHODS = {name: method for name, method in METHODS.items() if method.subtracts_background}
_METHODS["profile-unbounded"] = METHODS["profile"]._replace(construction=partial(frequentist.profile, bounded=False))

type CountMethod = SubtractingMethod | Literal["profile-unbounded"]
type Efficiency = float | tuple[int, int]

_DILUTION = 1e9
"""A Poisson count is a binomial one among this many times more events."""
_STEEP_TAIL_SHARE = 0.01
"""The shortest interval may leave as little as this share of its tail on the steep side."""


@checked
def poisson_interval(
    n: int,
    background: float,
    level: float = 0.95,
    method: CountMethod | Literal["garwood"] = "feldman-cousins",
    *,
    efficiency: Efficiency = 1.0,
) -> Interval:
    """An interval for the expected signal, from a count over a known background.

    Parameters
    ----------
    n : int
        The events seen.
    background : float
        The events expected from the background.
    level : float
        The confidence or credible level, as a probability.
    method : {"feldman-cousins", "bayes", "cls", "profile", "profile-unbounded", "garwood"}
        "bayes" is the shortest interval under a flat prior, and "cls" an upper limit, equal to the Bayesian one. The
        two profile intervals are Rolke's. "garwood" is central, and takes no background.
    efficiency : float or (int, int)
        The signal's efficiency: a known value, or the (passing, tested) simulated events that measure it.

    Returns
    -------
    Interval
        For the expected signal, before the efficiency.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> low, high = bu.poisson_interval(0, 0, level=0.9)
    >>> low, round(high, 2)
    (0.0, 2.44)
    """
    n, background = checks.whole(n, "n"), checks.number(background, "background", 0, checks.MAX_COUNT)
    if checks.choice(method, "method", (*_METHODS, "garwood")) == "garwood":
        if background or efficiency != 1:
            raise MethodError("garwood takes no background or efficiency; use feldman-cousins")
        tail = (1 - level) / 2
        return Interval(float(special.gammaincinv(n, tail)) if n else 0.0, float(special.gammainccinv(n + 1, tail)))
    events = _DILUTION * (1 + n + background)
    cut = Experiment(n, events, leak=Rate.known(background / events), efficiency=_efficiency(efficiency))
    return _interval(cut, level, _METHODS[method])


@checked
def on_off_interval(
    n_on: int,
    n_off: float,
    tau: float,
    level: float = 0.95,
    method: CountMethod = "feldman-cousins",
    *,
    efficiency: Efficiency = 1.0,
) -> Interval:
    """An interval for the expected signal, over a background that is measured in an off region.

    Parameters
    ----------
    n_on : int
        The events in the signal region.
    n_off : float
        The events in a region that holds only background.
    tau : float
        How many times larger that region is. Li and Ma's α is 1/tau.
    level : float
        The confidence or credible level, as a probability.
    method : {"feldman-cousins", "bayes", "cls", "profile", "profile-unbounded"}
        As for `poisson_interval`.
    efficiency : float or (int, int)
        The signal's efficiency: a known value, or the (passing, tested) simulated events that measure it.

    Returns
    -------
    Interval
        For the expected signal, before the efficiency.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> low, high = bu.on_off_interval(8, 15, tau=5, method="profile")
    >>> round(low, 1), round(high, 1)
    (0.3, 12.0)
    """
    cut = _on_off(n_on, n_off, tau, efficiency)
    chosen = _METHODS[checks.choice(method, "method", _METHODS)]
    interval = _interval(cut, level, chosen)
    if interval.low == 0 or not chosen.leans_to_less_background:
        return interval
    # The lower end needs a significant excess, and leans the other way: to one more background event.
    if on_off_significance(n_on, n_off, tau).p_value >= 1 - level:
        return Interval(0.0, interval.high)
    with_more_background = _interval(_on_off(n_on, n_off + 1, tau, efficiency), level, chosen)
    return Interval(min(with_more_background.low, interval.low), interval.high)


def on_off_significance(n_on: int, n_off: float, tau: float) -> Significance:
    """The significance of an excess over a background that is measured in an off region.

    Parameters
    ----------
    n_on : int
        The events in the signal region.
    n_off : float
        The events in a region that holds only background.
    tau : float
        How many times larger that region is. Li and Ma's α is 1/tau.

    Returns
    -------
    Significance
        `p_value` and `z` are from the exact conditional test (Z_Bi), and `li_ma` is Li and Ma's significance.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> excess = bu.on_off_significance(140, 100, tau=1.2)
    >>> round(excess.z, 1), round(excess.li_ma, 1)
    (3.9, 4.0)
    """
    cut = _on_off(n_on, n_off, tau, 1.0)
    p_value = special.betainc(n_on, n_off + 1, 1 / (1 + tau)) if n_on else 1.0
    return Significance.of_cut(cut, float(p_value))


def _on_off(n_on: int, n_off: float, tau: float, efficiency: Efficiency) -> Experiment:
    n_on, n_off = checks.whole(n_on, "n_on"), checks.number(n_off, "n_off", 0, checks.MAX_COUNT)
    tau = checks.number(tau, "tau", 1e-9, 1e9)
    events = _DILUTION * (1 + n_on + (1 + n_off) / tau)
    return Experiment(n_on, events, leak=Rate.measured(n_off, tau * events), efficiency=_efficiency(efficiency))


def _efficiency(efficiency: Efficiency) -> Rate:
    if isinstance(efficiency, tuple | list) and len(efficiency) == 2:
        passing, tested = efficiency
        tested = checks.whole(tested, "efficiency's tested events", 1)
        return Rate.measured(checks.whole(passing, "efficiency's passing events", 1, tested), tested)
    return Rate.known(checks.number(efficiency, "efficiency", 1e-6, 1))


def _interval(cut: Experiment, level: float, method: Method) -> Interval:
    """The diluted total has no noise, so the count is the fraction times the events."""
    if method.construction:
        low, high = method.construction(cut, level).fraction
    else:
        low, high = one_cut.fraction_posterior(cut, tail=_STEEP_TAIL_SHARE * min(level, 1 - level)).shortest(level)
    return Interval(float(low * cut.events), float(high * cut.events) if high < 1 else math.inf)
