"""Judging a method's coverage, and naming the cause if it falls short."""

from typing import TYPE_CHECKING

import numpy as np

from .._support.display import percent

if TYPE_CHECKING:
    from .performance import Performance
    from .result import Validation

_NOISE_IN_SIGMAS = 3
"""So many binomial errors allow for the look at several classes."""
_TOLERATED_SHORTFALL = 0.02
"""A share of the level. Discrete counts alone move coverage by about this much."""
_TOO_NOISY = 0.1
"""With this much noise in the coverage, the toys cannot confirm that a method holds."""
_LARGE_BIAS = 0.5
"""A bias above this share of the RMS error is named as the cause."""
_TOO_SMALL_BY = 1.1
"""A quoted error that falls short of the real one by this factor is named as the cause."""
_NOTABLE_TEST_SHARE = 0.2


def verdict(validation: "Validation", title: str, found: "Performance") -> str:
    """In words, how the method called `title` does for the worst of the reported classes."""
    level, toys = validation.level, validation.setup.model.toys
    if found.failures == toys:
        return f"{title} fails on every toy."
    reported = validation.reported
    worst = reported[np.nan_to_num(found.coverage[reported], nan=np.inf).argmin()]
    name, coverage = validation.classes[worst], found.coverage[worst]
    if np.isnan(coverage):
        return f"{title} claims {name} in {found.discoveries[worst]:.1%} of toys."

    covers = f"covers {name} in {coverage:.1%} of toys, for {percent(level)}"
    noise = _NOISE_IN_SIGMAS * np.sqrt(level * (1 - level) / toys)
    if coverage < level - max(noise, _TOLERATED_SHORTFALL * level):
        return f"{title} {_shortfall(validation, found, worst, covers)}"
    if coverage > level + max(noise, (1 - level) / 2):
        return f"{title} is conservative: it {covers}."
    if noise >= _TOO_NOISY:
        return f"{title} is not ruled out by so few toys: it {covers}."
    return f"{title} holds: it {covers}."


def _shortfall(validation: "Validation", found: "Performance", b: int, covers: str) -> str:
    bias, real_error, quoted_error = found.bias[b], found.rms_error[b], found.quoted_error[b]
    if abs(bias) > _LARGE_BIAS * real_error:
        return f"misses a bias of {bias:+.2g}: it {covers}."
    if quoted_error > 0 and real_error > _TOO_SMALL_BY * quoted_error:
        fault = f"is {real_error / quoted_error:.1f} times too small here"
        test_share = validation.test_share[b]
        if test_share > _NOTABLE_TEST_SHARE:
            fault += f"; {test_share:.0%} of the variance comes from the test set"
        return f"{fault}. It {covers}."
    return f"falls short: it {covers}."
