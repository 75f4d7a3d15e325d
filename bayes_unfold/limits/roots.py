"""A root search for compiled code, which cannot call SciPy's solvers.

The caller keeps the loop: it evaluates its function at `trial`, and hands the value back for the next search.
"""

from typing import NamedTuple

from .._support.jit import compiled

_LAST_STEP = 1e-6
"""A Newton or secant step below this share of the trial and of the first bracket ends the search.

The error that it leaves is near the square of this.
"""
_LONGEST_CHORD = 0.03
"""A secant over more than this share may be far steeper than the function, so its short step proves nothing."""
_LAST_BRACKET = 1e-12
"""Where such steps fail, bisection goes on to this share."""
_MOST_FAST_STEPS = 12
"""A smooth function needs about four. After this many, only bisection is trusted."""
_MOST_STEPS = 100
"""By then bisection has met `_LAST_BRACKET`, or used up the digits of a float."""


class RootSearch(NamedTuple):
    """The function is positive at `inside` and not at `outside`. Once `is_done`, `trial` is the root."""

    inside: float
    outside: float
    trial: float
    last_trial: float
    last_value: float
    first_width: float
    steps: int
    is_done: bool


@compiled
def from_guess(inside: float, outside: float, guess: float) -> RootSearch:
    """Start a search by `newton_step`."""
    return RootSearch(inside, outside, guess, guess, 0.0, abs(outside - inside), 0, inside == outside)


@compiled
def from_ends(inside: float, at_inside: float, outside: float, at_outside: float) -> RootSearch:
    """Start a search by `secant_step`, from the function's values at both ends."""
    share = at_inside / (at_inside - at_outside)
    trial = inside + (share if 0 < share <= 1 else 0.5) * (outside - inside)
    nearer, at_nearer = (inside, at_inside) if share < 0.5 else (outside, at_outside)
    return RootSearch(inside, outside, trial, nearer, at_nearer, abs(outside - inside), 0, inside == outside)


@compiled
def newton_step(search: RootSearch, value: float, slope: float) -> RootSearch:
    """Follow the slope from the trial, or bisect if that would leave the bracket."""
    inside, outside = (search.trial, search.outside) if value > 0 else (search.inside, search.trial)
    step = -value / slope if value != 0 else 0.0
    trial = search.trial + step
    is_usable = (step != 0 or value == 0) and min(inside, outside) <= trial <= max(inside, outside)
    scale = min(search.first_width, abs(search.trial))
    if is_usable and search.steps < _MOST_FAST_STEPS:
        is_local = abs(search.trial - search.last_trial) <= _LONGEST_CHORD * scale
        is_done = value == 0 or (is_local and abs(step) <= _LAST_STEP * scale)
    else:
        trial = (inside + outside) / 2
        is_done = abs(outside - inside) <= _LAST_BRACKET * scale or search.steps >= _MOST_STEPS
    return RootSearch(inside, outside, trial, search.trial, value, search.first_width, search.steps + 1, is_done)


@compiled
def secant_step(search: RootSearch, value: float) -> RootSearch:
    """As `newton_step`, with the slope between the last two trials."""
    return newton_step(search, value, (value - search.last_value) / (search.trial - search.last_trial))
