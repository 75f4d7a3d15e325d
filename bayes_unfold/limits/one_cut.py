"""Every method's answer for two classes and one cut, as a fraction of the data."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from ..checks import Array
from ..core import belts, three_rates
from ..core.counting_experiment import Experiment, Rate
from ..core.curve import Curve
from ..core.intervals import Interval, established
from ..core.presence import exact_test

type PseudoCounts = tuple[tuple[float, float], tuple[float, float]]
"""Pseudo-events (passing, failing) for the efficiency, then for the leak."""

FOR_UPPER_END: PseudoCounts = ((0, 1), (0, 1))
FOR_LOWER_END: PseudoCounts = ((1, 0), (1, 0))


def _rates(cut: Experiment, pseudo: PseudoCounts, data_pseudo: float) -> Array:
    """The table that `three_rates` works on. A Beta with a zero shape is a known 0 or 1."""
    rows = []
    for rate, added in zip((cut.efficiency, cut.leak), pseudo, strict=True):
        c, d = (1.0, 1.0) if math.isinf(rate.tested) else rate.beta(*added)
        pinned = math.isinf(rate.tested) or (data_pseudo and min(c, d) < 1e-9)
        rows.append((c, d, rate.value if pinned else -1.0))
    return np.array([*rows, (cut.candidates + data_pseudo, cut.events - cut.candidates + data_pseudo, -1.0)], float)


def _best_fraction(cut: Experiment) -> float:
    gain = cut.efficiency.value - cut.leak.value
    return (cut.candidates / cut.events - cut.leak.value) / gain if gain else 0.0


def posterior(cut: Experiment, pseudo: PseudoCounts = FOR_UPPER_END, prior: tuple[float, float] = (1, 1)) -> Curve:
    """The signal fraction's posterior under a Beta(`prior`), by quadrature."""
    rates = _rates(cut, pseudo, 1)
    # The integral runs over t = 1 − (1 − f^low)^high, where the prior's poles at 0 and 1 are gone.
    low, high = min(prior[0], 1), min(prior[1], 1)

    def fraction(t: Array) -> Array:
        with np.errstate(divide="ignore"):
            return (-np.expm1(np.log1p(-np.minimum(t, 1)) / high)) ** (1 / low)

    def log_density(t: Array) -> Array:
        f = np.clip(fraction(t), 1e-300, 1 - 1e-12)
        remainder = (prior[0] - low) * np.log(f) + (prior[1] - 1) * np.log1p(-f) + (1 - high) * np.log1p(-(f**low))
        return three_rates.log_marginal(rates, f) + remainder

    best = min(max(_best_fraction(cut), 0.0), 1.0)
    scale = math.sqrt(1 + min(cut.candidates, cut.events - cut.candidates)) / cut.events
    centre = -math.expm1(high * math.log1p(-(best**low))) if best < 1 else 1.0
    curve = Curve.of_density(log_density, centre, min(scale, 0.25))
    return Curve(fraction(curve.x), curve.cdf)


def two_sided(cut: Experiment, level: float) -> Interval:
    """Each end under the prior that is cautious for it. The lower end is 0 unless the exact test finds an excess."""
    low = 0.0
    if cut.efficiency.value > cut.leak.value and established(np.array(exact_test(cut)), level):
        # One candidate fewer is what makes a Poisson mean's lower bound exact.
        low = posterior(cut._replace(candidates=cut.candidates - 1), FOR_LOWER_END).quantile((1 - level) / 2)
    return Interval(low, posterior(cut).quantile((1 + level) / 2))


def _as_poisson(cut: Experiment) -> tuple[float, belts.Noise, float]:
    """Expected background, squared relative errors, and the extra candidates that a pure signal would give."""

    def moments(rate: Rate) -> tuple[float, float]:
        if math.isinf(rate.tested):
            return rate.value, 0.0
        c, d = rate.beta(*FOR_UPPER_END[0])
        return c / (c + d), c * d / (c + d) ** 2 / (c + d + 1)

    (efficiency, efficiency_variance), (leak, leak_variance) = moments(cut.efficiency), moments(cut.leak)
    gain = max(efficiency - leak, 1e-100)
    noise = min(efficiency_variance / gain**2, 1e6), leak_variance / leak**2 if leak else 0.0
    return float(cut.events * leak), (float(noise[0]), float(noise[1])), float(cut.events * gain)


def feldman_cousins(cut: Experiment, level: float) -> Interval:
    background, noise, full = _as_poisson(cut)
    low, high = belts.feldman_cousins(float(cut.candidates), background, noise, level)
    return Interval(min(low / full, 1.0), min(high / full, 1.0))


def cls(cut: Experiment, level: float) -> Interval:
    background, noise, full = _as_poisson(cut)
    return Interval(0.0, min(belts.cls_limit(float(cut.candidates), background, noise, level) / full, 1.0))


def conservative(cut: Experiment, level: float) -> Interval:
    return Interval(0.0, feldman_cousins(cut._replace(leak=Rate.known(0.0)), level).high)


def likelihood_ratio_z(cut: Experiment) -> float:
    """The excess in sigma from the profile likelihood ratio: Li and Ma's Eq. 17 when candidates are rare."""
    if _best_fraction(cut) <= 0:
        return 0.0
    if math.isinf(cut.leak.tested) and cut.leak.value == 0:
        return math.inf
    return math.sqrt(three_rates.deviance(_rates(cut, ((0, 0), (0, 0)), 0), 0.0))


def profile(cut: Experiment, level: float, bounded: bool = True) -> Interval:
    """Rolke, López and Conrad's interval, with their rules for no candidates and for an unbounded fit's deficit."""

    def with_candidates(n: float) -> float:
        return profile(cut._replace(candidates=n), level, bounded).high

    from scipy.optimize import brentq

    rates, best = _rates(cut, ((0, 0), (0, 0)), 0), min(max(_best_fraction(cut), 0.0), 1.0)
    threshold = special.chdtri(1, 1 - level) + (three_rates.deviance(rates, best) if bounded else 0)

    def beyond(f: float) -> float:
        return min(three_rates.deviance(rates, f) - threshold, 1e6)

    def end(side: float) -> float:
        inside, step = best, math.sqrt(1 + cut.candidates) / cut.events
        while beyond(outside := min(max(best + side * step, 0.0), 1.0)) < 0:
            if outside in (0, 1):
                return outside
            inside, step = outside, 4 * step
        return brentq(beyond, inside, outside, xtol=1e-9 * step)

    if cut.candidates == 0 and cut.events > 2 and (high := 2 * with_candidates(1) - with_candidates(2)) > 0:
        return Interval(0.0, min(high, 1.0))
    if beyond(best) >= 0:
        return Interval(0.0, with_candidates(cut.candidates + 1))
    return Interval(end(-1), end(1))


def bayes(cut: Experiment, level: float) -> Interval:
    return Interval(0.0, posterior(cut).quantile(level))


METHODS: dict[str, Callable[[Experiment, float], Interval]] = {
    "bayes": bayes,
    "feldman-cousins": feldman_cousins,
    "profile": profile,
    "cls": cls,
    "conservative": conservative,
}

_AVERAGED = "Background and efficiency are averaged over Gamma distributions set by the test set (Cousins-Highland)."
TREATMENTS = {
    "bayes": "One-sided credible limit. Background and efficiency are integrated over the test set's posterior.",
    "feldman-cousins": f"Upper end of the unified interval. {_AVERAGED}",
    "profile": "Upper end of the two-sided, bounded profile-likelihood interval (Rolke). Background and efficiency "
    "are profiled over the test set's binomial likelihood. Asymptotic, so it can undercover at low counts.",
    "cls": f"One-sided, from counting probabilities rather than asymptotics. {_AVERAGED}",
    "conservative": "Every candidate counts as signal: Feldman-Cousins with no background. The efficiency is "
    "averaged over a Gamma distribution set by the test set.",
}
