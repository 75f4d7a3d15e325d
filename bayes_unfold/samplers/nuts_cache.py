"""The PyMC engine's model, compiled once for each size of response and kept on disk.

PyMC and nutpie take several seconds to import, rewrite and compile a model, in every process. What nutpie samples from
in the end is two C functions and a description of their arguments. Those are kept, so a later process needs no PyMC.
"""

import inspect
from dataclasses import replace
from functools import lru_cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import nutpie

from .._support import progress
from .._support.errors import UnfoldError
from .._support.jit_cache import MachineCode, StoredValue
from .._support.types import Array
from .nuts_model import whitened_model

_COMPILERS = ("pymc", "pytensor", "nutpie", "numpy", "pandas")
"""What is kept depends on the versions of these, and of Numba."""


class _DataVariable(NamedTuple):
    """All that nutpie's `with_data` needs of a PyMC data variable."""

    name: str


@lru_cache(maxsize=16)
def compiled_model(outcomes: int, classes: int) -> Any:
    """`whitened_model`, ready for nutpie. Give it its constants with `with_data`."""
    made_by = inspect.getsource(_compile), MachineCode, *map(version, _COMPILERS)
    stored = StoredValue(whitened_model, (outcomes, classes, made_by))
    model = stored.load()
    if model is None:
        model = _compile(outcomes, classes)
        stored.save(model)
    # The process that compiled the code loads it like any other, so that a seed gives both the same draws.
    return replace(
        model,
        compiled_logp_func=model.compiled_logp_func.load(),
        compiled_expand_func=model.compiled_expand_func.load(),
        initial_point_func=partial(_initial_point, model.n_dim),
    )


def _initial_point(dimensions: int, seed: int | None = None) -> Array:
    """Within a deviation of the peak, as PyMC would choose it."""
    return np.random.default_rng(seed).uniform(-1, 1, dimensions)


def _compile(outcomes: int, classes: int) -> Any:
    """The compiled model, with nothing left in it that belongs to this process or to PyMC."""
    progress.say("Compiling the PyMC model for this size of response, which takes a while. Later runs reuse it.")
    import pytensor

    try:
        pytensor.config.compiledir  # noqa: B018 (reading it makes the folder)
    except ValueError as error:
        raise UnfoldError(f"PyMC needs a cache. {error} Or set PYTENSOR_FLAGS=base_compiledir=FOLDER") from None
    with pytensor.config.change_flags(floatX="float64"):
        model = whitened_model(outcomes, classes)
        compiled: Any = nutpie.compile_pymc_model(model, var_names=["fractions", "response"], freeze_model=False)
    return replace(
        compiled,
        compiled_logp_func=MachineCode.of(compiled.compiled_logp_func),
        compiled_expand_func=MachineCode.of(compiled.compiled_expand_func),
        shared_var_keys={_DataVariable(variable.name): key for variable, key in compiled.shared_var_keys.items()},
        initial_point_func=None,
        logp_func=None,
        expand_func=None,
    )
