"""Saving and loading spectra.

The file's root is the first model's ArviZ tree, with its migration and diagnostics in the group `constant_data`. Each
further model has the same tree under `model_1`, `model_2` and so on. What is not an array is JSON, in each tree's
attribute `details`.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.safety import PathLike, path_of, write_files
from ..composition.stored_names import decode_name, encode_name
from ..response.binning import decode_bins, encode_bins
from ..samplers.stopping import Diagnostics
from ..spectra.datatree import to_datatree
from ..spectra.migration import Migration
from ..spectra.posterior import Spectra
from ..version import __version__
from .saved_trees import SPECTRA, opened, tree_bytes

FORMAT_VERSION = 1
"""The coefficients mean something only on the knots of `Spline.over`, so a change to those needs a new format."""

_TALLY = ("energy", "outcome", "class", "cell")
_MIGRATION_ARRAYS = {
    "edges": ("energy_edge",),
    "cell_edges": ("cell_edge",),
    "sums": _TALLY,
    "squares": _TALLY,
    "thrown": ("class", "cell"),
}
_DIAGNOSTIC_ARRAYS = ("r_hat", "ess_bulk", "ess_tail")
_SETTINGS = ("exposure", "seed", "model", "energy_scale_uncertainty", "exposure_uncertainty")
_COMPRESSION = {"zlib": True, "complevel": 1, "shuffle": True}
"""Higher levels take longer, and gain little on draws."""
_COMPRESSED_FROM_BYTES = 4096
"""A compressed array needs an index of about this size."""


@checked
def as_netcdf(spectra: Spectra, attributes: Mapping[str, str] | None = None) -> bytes:
    """The bytes that `save_spectra` writes."""
    tree = _model_tree(spectra)
    for number, other in enumerate(spectra.other_models.values(), 1):
        tree[f"model_{number}"] = _model_tree(other)
    tree.attrs |= {SPECTRA.attribute: FORMAT_VERSION, "bayes_unfold_version": __version__}
    for group in tree.subtree:
        for variable in group.data_vars.values():
            if variable.nbytes >= _COMPRESSED_FROM_BYTES:
                variable.encoding.update(_COMPRESSION)
    return tree_bytes(tree, SPECTRA, attributes)


def save_spectra(spectra: Spectra, path: PathLike, attributes: Mapping[str, str] | None = None) -> None:
    """Write a netCDF file that both `load_spectra` and ArviZ open. It is written whole or not at all.

    Parameters
    ----------
    spectra : Spectra
        The result of `unfold_spectra`. Its migration, its data and its further models are saved too.
    path : str or path
        The file to write.
    attributes : mapping, optional
        Text of your own to keep in the file, by name.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1, min_ess=200)
    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bu.save_spectra(spectra, f"{folder}/spectra.nc")
    ...     os.listdir(folder)
    ['spectra.nc']
    """
    write_files({path_of(path): as_netcdf(spectra, attributes)})


def load_spectra(path: PathLike) -> Spectra:
    """Read a file that `save_spectra` wrote. One that is damaged, or that another program has changed, is refused.

    Parameters
    ----------
    path : str or path
        The file to read.

    Returns
    -------
    Spectra
        The spectra as they were saved, which give results in any bins.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1, min_ess=200)
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bu.save_spectra(spectra, f"{folder}/spectra.nc")
    ...     bu.load_spectra(f"{folder}/spectra.nc").classes
    ('p', 'He', 'N', 'Fe')
    """
    with opened(path, SPECTRA) as saved:
        version = saved.tree.attrs[SPECTRA.attribute]
        if version != FORMAT_VERSION:
            raise UnfoldError(f"these spectra have format {version}, which needs a newer bayes_unfold")
        if not saved.has_checksum:
            raise UnfoldError("the file has lost its checksum: it is cut short, or another program has changed it")
        further = json.loads(saved.tree.attrs["details"])["other_models"]
        others = {name: _model_of(saved.tree[f"model_{number}"]) for number, name in enumerate(further, 1)}
        return replace(_model_of(saved.tree), other_models=others)


def _model_tree(spectra: Spectra) -> xr.DataTree:
    migration, report = spectra.migration, spectra.diagnostics
    tree = to_datatree(spectra, None)
    tree["constant_data"] = xr.Dataset(
        {name: (dimensions, getattr(migration, name)) for name, dimensions in _MIGRATION_ARRAYS.items()}
        | {name: (("watched",), getattr(report, name)) for name in _DIAGNOSTIC_ARRAYS},
        coords={**tree["observed_data"].coords, "class": tree["posterior"]["class"]},
    )
    details: dict[str, Any] = {
        "classes": list(map(encode_name, migration.classes)),
        "outcomes": list(map(encode_name, migration.outcomes)),
        "log10": bool(migration.log10),
        "bins": encode_bins(migration.bins),
        "warnings": migration.warnings,
        "sampling": {"engine": report.engine, "chains": report.chains, "draws": report.draws},
        "settings": {name: getattr(spectra, name) for name in _SETTINGS},
        "other_models": list(spectra.other_models),
    }
    tree.attrs = {"details": json.dumps(details)}
    return tree


def _model_of(tree: xr.DataTree) -> Spectra:
    details, constants = json.loads(tree.attrs["details"]), tree["constant_data"]
    migration = Migration(
        classes=tuple(map(decode_name, details["classes"])),
        outcomes=tuple(map(decode_name, details["outcomes"])),
        log10=details["log10"],
        bins=decode_bins(details["bins"]),
        warnings=tuple(details["warnings"]),
        **{name: constants[name].values for name in _MIGRATION_ARRAYS},
    )
    return Spectra(
        migration=migration,
        observed=tree["observed_data"]["observed"].values.astype(float),
        coefficients=tree["posterior"]["coefficients"].values,
        diagnostics=Diagnostics(**details["sampling"], **{name: constants[name].values for name in _DIAGNOSTIC_ARRAYS}),
        **details["settings"],
    )
