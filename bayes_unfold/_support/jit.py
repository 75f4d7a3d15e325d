"""Compilation with Numba, cached on disk."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, cast

import numba
import numpy as np
from numba.extending import is_jitted

from . import jit_parts, progress
from .jit_cache import DependencyCache

_SERIES_BELOW = 0.25
"""Below this, eight terms of the series of log(1 + x) in x / (2 + x) are good to 2e-15."""

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use. Infinities and NaN keep their meaning; sums may be reordered."""
    return _cached(numba.njit(**_OPTIONS)(function))


def compiled_inner[F: Callable[..., Any]](function: F) -> F:
    """As `compiled`, for the steps of a hot loop, which are inlined into the compiled functions that call them.

    They take positional arguments, and may neither allocate nor return an array. An array that they write must not
    overlap another argument. In exchange, their loops neither count references to arrays nor check for overlaps.
    """
    options = _OPTIONS | {"_nrt": False}
    on_its_own = _cached(numba.njit(**options)(function))

    @wraps(function)
    def from_python(*arguments: Any) -> Any:
        return on_its_own(*arguments)

    jit_parts.register(from_python, function, options)
    return cast(F, from_python)


def _cached(dispatcher: Any) -> Any:
    if is_jitted(dispatcher):  # it is not under NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
            dispatcher._cache = DependencyCache(dispatcher)  # where cache=True puts Numba's own
    return dispatcher


@compiled_inner
def log1p(x: float) -> float:
    """Several times as fast as the C library's, and as accurate as sums of count × logarithm need."""
    if abs(x) < _SERIES_BELOW:
        z = x / (2 + x)
        z2 = z * z
        z4 = z2 * z2
        first_terms = 1 + z2 / 3 + z4 * (1 / 5 + z2 / 7)
        last_terms = 1 / 9 + z2 / 11 + z4 * (1 / 13 + z2 / 15)
        return 2 * z * (first_terms + z4 * z4 * last_terms)
    return np.log(1 + x)


class _WhileCompiling(numba.core.event.Listener):
    """Tells a person, once, why the first run is slow, and pauses garbage collection, which is a tenth of that time."""

    said = False
    depth = 0
    """How many of our functions are being compiled. Each compiles those that it calls."""
    was_collecting = False

    def on_start(self, event: Any) -> None:
        if not _is_ours(event):
            return
        if not self.said:
            self.said = True
            progress.say("Compiling numerical routines, which takes a few seconds. Later runs reuse them.")
        if self.depth == 0:
            self.was_collecting = gc.isenabled()
            gc.disable()
        self.depth += 1

    def on_end(self, event: Any) -> None:
        if not _is_ours(event):
            return
        self.depth -= 1
        if self.depth == 0 and self.was_collecting:
            gc.enable()


def _is_ours(event: Any) -> bool:
    return str(event.data["dispatcher"].py_func.__module__).startswith("bayes_unfold")


_WHILE_COMPILING = _WhileCompiling()
numba.core.event.register("numba:compile", _WHILE_COMPILING)
