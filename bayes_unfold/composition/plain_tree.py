"""Draws and data as an ArviZ DataTree, for results that have no stored format."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from .._support.types import Array, Names
from ..version import __version__

type Variables = Mapping[str, tuple[tuple[str, ...], Array]]
"""Each variable's dimensions and values."""


def plain_tree(posterior: Variables, observed: Variables, names: Mapping[str, Names], seed: int) -> xr.DataTree:
    """The dimensions of the `posterior` variables are given without their first two, chain and draw."""
    draws = xr.Dataset({name: (("chain", "draw", *dims), values) for name, (dims, values) in posterior.items()})
    coords = {dimension: np.arange(draws.sizes[dimension]) for dimension in ("chain", "draw")}
    coords |= {dimension: np.array(list(map(str, values))) for dimension, values in names.items()}
    datasets = {"posterior": draws, "observed_data": xr.Dataset(observed)}
    tree = xr.DataTree.from_dict(
        {name: data.assign_coords({dim: coords[str(dim)] for dim in data.dims}) for name, data in datasets.items()}
    )
    tree.attrs = {"bayes_unfold_version": __version__, "seed": str(seed)}  # a seed may pass netCDF's 64 bits
    return tree
