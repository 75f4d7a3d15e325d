"""Compilation with Numba, cached on disk."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from .jit_cache import DependencyCache

LEAST_VARIATE = 1e-100
_SERIES_BELOW = 2e-3
"""Below this, five terms of the series of log(1 + x) are good to 1e-14."""

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use. Infinities and NaN keep their meaning; sums may be reordered."""
    return _cached(numba.njit(**_OPTIONS)(function))


def compiled_inner[F: Callable[..., Any]](function: F) -> F:
    """As `compiled`, for the steps of a hot loop. They may neither allocate nor return an array.

    In exchange, Numba does not count references to their arrays, which is a fifth of a small problem's time.
    """
    return _cached(numba.njit(**_OPTIONS, _nrt=False)(function))


def _cached(dispatcher: Any) -> Any:
    if is_jitted(dispatcher):  # it is not under NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
            dispatcher._cache = DependencyCache(dispatcher)  # where cache=True puts Numba's own
    return dispatcher


@compiled
def log1p(x: float) -> float:
    """Twice as fast as the C library's, and as accurate as sums of count × logarithm need."""
    if abs(x) < _SERIES_BELOW:
        return x * (1 - x * (1 / 2 - x * (1 / 3 - x * (1 / 4 - x / 5))))
    return np.log(1 + x)


@compiled
def gamma(rng: np.random.Generator, shape: float) -> float:
    """A Gamma variate that does not underflow to 0 for tiny shapes."""
    return max(rng.standard_gamma(shape), LEAST_VARIATE)


class _Announcer(numba.core.event.Listener):
    """Tells a person at a terminal, once, why the first run is slow."""

    said = False

    def on_start(self, event: Any) -> None:
        ours = str(event.data["dispatcher"].py_func.__module__).startswith("bayes_unfold")
        if ours and not self.said and sys.stderr and sys.stderr.isatty():
            self.said = True
            print("Compiling numerical routines; later runs reuse them.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


numba.core.event.register("numba:compile", _Announcer())
