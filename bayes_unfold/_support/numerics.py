"""Small pieces of linear algebra that several layers share."""

import numpy as np

from .types import Array

SINGULAR = 1e-11
"""Singular values of Q below this count as 0."""


def on_simplex(fractions: Array) -> Array:
    """Clip at 0 and renormalise."""
    clipped = np.maximum(fractions, 0)
    return clipped / clipped.sum(-1, keepdims=True)
