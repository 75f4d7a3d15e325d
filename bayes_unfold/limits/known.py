"""Intervals from counts alone: a known background, or one measured in an off region. Each count may be a whole map."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._support import checks
from .._support.arguments import checked
from .._support.errors import MethodError
from .._support.intervals import Interval
from ..response.counting_experiment import Experiment, Rate
from .excess import Significance
from .method_names import SubtractingMethod
from .pixel_intervals import PIXEL_METHODS
from .pixels import Pixels
from .sky import OnOff, SignificanceMap, significance_of_one

type CountMethod = SubtractingMethod | Literal["profile-unbounded"]
type Efficiency = ArrayLike | tuple[ArrayLike, ArrayLike]

_DILUTION = 1e9
"""A Poisson count is a binomial one among this many times more events."""
_PASSING, _TESTED = "efficiency's passing events", "efficiency's tested events"


@checked
def poisson_interval(
    n: ArrayLike,
    background: ArrayLike,
    level: float = 0.95,
    method: CountMethod | Literal["garwood"] = "feldman-cousins",
    *,
    efficiency: Efficiency = 1.0,
) -> Interval:
    """An interval for the expected signal, from a count over a known background.

    Arrays broadcast to one map. A masked pixel stays masked, and NaN is an error.

    Parameters
    ----------
    n : int or array_like
        The events seen.
    background : float or array_like
        The events expected from the background.
    level : float
        The confidence or credible level, as a probability.
    method : {"feldman-cousins", "bayes", "cls", "profile", "profile-unbounded", "garwood"}
        "bayes" is the shortest interval under a flat prior, and "cls" an upper limit, equal to the Bayesian one. The
        two profile intervals are Rolke's. "garwood" is central, and takes no background.
    efficiency : float, array or (passing, tested)
        The signal's efficiency: a known value, or the simulated events that measure it. A list or tuple of two is
        always the latter. Each of the two may be an array.

    Returns
    -------
    Interval
        For the expected signal, before the efficiency. Its ends are numbers, or arrays with the shape of the map.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> low, high = bu.poisson_interval(0, 0, level=0.9)
    >>> low, round(high, 2)
    (0.0, 2.44)
    """
    pixels = Pixels.of({"n": n, "background": background, **_efficiency_arguments(efficiency)})
    counts, backgrounds = pixels.whole("n"), pixels.number("background", 0, checks.MAX_COUNT)
    rate = _efficiency(pixels)
    if checks.choice(method, "method", (*PIXEL_METHODS, "garwood")) == "garwood":
        if backgrounds.any() or (rate.value != 1).any() or np.isfinite(rate.tested).any():
            raise MethodError("garwood takes no background or efficiency; use feldman-cousins")
        tail = (1 - level) / 2
        low, high = np.where(counts > 0, special.gammaincinv(counts, tail), 0.0), special.gammainccinv(counts + 1, tail)
    else:
        events = _DILUTION * (1 + counts + backgrounds)
        low, high = PIXEL_METHODS[method].counts(
            Experiment(counts, events, Rate.known(backgrounds / events), rate), level
        )
    return Interval(pixels.layout.to_map(low), pixels.layout.to_map(high))


@checked
def on_off_interval(
    n_on: ArrayLike,
    n_off: ArrayLike,
    tau: ArrayLike,
    level: float = 0.95,
    method: CountMethod = "feldman-cousins",
    *,
    efficiency: Efficiency = 1.0,
) -> Interval:
    """An interval for the expected signal, over a background that is measured in an off region.

    Arrays broadcast to one map. A masked pixel stays masked, and NaN is an error.

    Parameters
    ----------
    n_on : int or array_like
        The events in the signal region.
    n_off : float or array_like
        The events in a region that holds only background.
    tau : float or array_like
        How many times larger that region is. Li and Ma's α is 1/tau.
    level : float
        The confidence or credible level, as a probability.
    method : {"feldman-cousins", "bayes", "cls", "profile", "profile-unbounded"}
        As for `poisson_interval`.
    efficiency : float, array or (passing, tested)
        The signal's efficiency: a known value, or the simulated events that measure it. A list or tuple of two is
        always the latter. Each of the two may be an array.

    Returns
    -------
    Interval
        For the expected signal, before the efficiency. Its ends are numbers, or arrays with the shape of the map.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> low, high = bu.on_off_interval(8, 15, tau=5, method="profile")
    >>> round(low, 1), round(high, 1)
    (0.3, 12.0)
    >>> bu.on_off_interval([0, 3, 8], 15, tau=5).high.round(1).tolist()
    [1.7, 5.6, 12.3]
    """
    pixels = Pixels.of({"n_on": n_on, "n_off": n_off, "tau": tau, **_efficiency_arguments(efficiency)})
    counts, rate = _on_off(pixels), _efficiency(pixels)
    chosen = PIXEL_METHODS[checks.choice(method, "method", PIXEL_METHODS)]
    low, high = chosen.counts(_diluted(counts, rate), level)
    starts_above_zero = np.flatnonzero(low)
    if chosen.leans_to_less_background and len(starts_above_zero):
        # The lower end needs a significant excess, and leans the other way: to one more background event.
        excess = counts.take(starts_above_zero)
        its_rate = Rate(*(part[starts_above_zero] for part in np.broadcast_arrays(*rate)))
        with_more_background = chosen.counts(_diluted(excess._replace(n_off=excess.n_off + 1), its_rate), level)
        cautious = np.minimum(low[starts_above_zero], with_more_background.low)
        low[starts_above_zero] = np.where(excess.p_values() < 1 - level, cautious, 0.0)
    return Interval(pixels.layout.to_map(low), pixels.layout.to_map(high))


def on_off_significance(
    n_on: ArrayLike, n_off: ArrayLike, tau: ArrayLike, *, trials: float | None = None
) -> Significance | SignificanceMap:
    """The significance of an excess over a background that is measured in an off region.

    Arrays broadcast to one map. A masked pixel stays masked, and NaN is an error.

    Parameters
    ----------
    n_on : int or array_like
        The events in the signal region.
    n_off : float or array_like
        The events in a region that holds only background.
    tau : float or array_like
        How many times larger that region is. Li and Ma's α is 1/tau.
    trials : float, optional
        The number of independent places that were searched. By default each pixel is one, which is cautious if they
        overlap.

    Returns
    -------
    Significance or SignificanceMap
        `p_value` and `z` are from the exact conditional test (Z_Bi), and `li_ma` is Li and Ma's significance. With
        arrays or `trials` the result is a map, whose `global_p_value` and `global_z` are the ones to quote.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> excess = bu.on_off_significance(140, 100, tau=1.2)
    >>> round(excess.z, 1), round(excess.li_ma, 1)
    (3.9, 4.0)
    """
    pixels = Pixels.of({"n_on": n_on, "n_off": n_off, "tau": tau})
    if pixels.layout.is_one_number and trials is None:
        return significance_of_one(_on_off(pixels))
    return SignificanceMap.of(_on_off(pixels), pixels.layout, trials)


def _on_off(pixels: Pixels) -> OnOff:
    return OnOff(pixels.whole("n_on"), pixels.number("n_off", 0, checks.MAX_COUNT), pixels.number("tau", 1e-9, 1e9))


def _diluted(counts: OnOff, efficiency: Rate) -> Experiment:
    events = _DILUTION * (1 + counts.n_on + (1 + counts.n_off) / counts.tau)
    return Experiment(counts.n_on, events, leak=Rate.measured(counts.n_off, counts.tau * events), efficiency=efficiency)


def _efficiency_arguments(efficiency: Efficiency) -> dict[str, Any]:
    if isinstance(efficiency, tuple | list) and len(efficiency) == 2:
        passing, tested = efficiency
        return {_PASSING: passing, _TESTED: tested}
    return {"efficiency": efficiency}


def _efficiency(pixels: Pixels) -> Rate:
    if _TESTED in pixels.arguments:
        tested = pixels.whole(_TESTED, 1)
        return Rate.measured(pixels.whole(_PASSING, 1, tested), tested)
    return Rate.known(pixels.number("efficiency", 1e-6, 1))  # type: ignore[arg-type]  # a rate may be an array
