"""Random variates for compiled code, from uniform and normal ones. Numba's own take half a second more to compile."""

import numpy as np

from .._support.jit import compiled_inner

LEAST_VARIATE = 1e-100
_SQUEEZE = 0.0331
"""Marsaglia and Tsang's bound, which accepts nine in ten proposals without a logarithm."""


@compiled_inner
def log_uniform(rng: np.random.Generator) -> float:
    """The logarithm of a uniform variate. A Metropolis step is accepted if its log odds exceed this."""
    return np.log(1 - rng.random())


@compiled_inner
def gamma(rng: np.random.Generator, shape: float) -> float:
    """A Gamma variate that does not underflow to 0 for tiny shapes (Marsaglia and Tsang, ACM TOMS 26 (2000) 363).

    For a shape below 1, it is a variate of shape + 1, times a uniform one to the power 1 / shape.
    """
    centre = (shape + 1 if shape < 1 else shape) - 1 / 3
    width = 1 / np.sqrt(9 * centre)
    while True:
        normal = rng.standard_normal()
        root = 1 + width * normal
        ratio, square, uniform = root * root * root, normal * normal, rng.random()
        if root <= 0:
            continue
        if uniform < 1 - _SQUEEZE * square * square:
            break
        if np.log(uniform) < square / 2 + centre * (1 - ratio + np.log(ratio)):
            break
    if shape < 1:
        ratio *= np.exp(log_uniform(rng) / shape)
    return max(centre * ratio, LEAST_VARIATE)
