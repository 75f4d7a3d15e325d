"""Saving and loading posteriors."""

from collections.abc import Mapping

import xarray as xr

from ..datatree import from_datatree
from ..errors import UnfoldError
from ..posterior import Posterior
from .safety import PathLike, about, whole_file


def save_posterior(posterior: Posterior, path: PathLike, attributes: Mapping[str, str] | None = None) -> None:
    """Write a netCDF file that both `load_posterior` and ArviZ open."""
    tree = posterior.to_arviz()
    tree.attrs |= attributes or {}
    with whole_file(path) as scratch:
        tree.to_netcdf(scratch, engine="h5netcdf")


def load_posterior(path: PathLike) -> Posterior:
    with about(path):
        tree = xr.load_datatree(path, engine="h5netcdf")
        try:
            return from_datatree(tree)
        except KeyError as error:
            raise UnfoldError(f"the saved posterior lacks {error}") from None
