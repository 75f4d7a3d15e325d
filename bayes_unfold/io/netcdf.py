"""Saving and loading posteriors.

A saved file ends in a line with the SHA-256 of all that precedes it. HDF5, the format beneath netCDF, ignores that
line when it reads, and drops it when another program changes the file. Without it, damage to the draws would go
unnoticed.
"""

import hashlib
import io
import json
import re
import struct
from collections.abc import Mapping

import h5py
import numpy as np
import xarray as xr

from .._support import checks
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about, path_of, write_files
from ..composition.datatree import FORMAT_VERSION
from ..composition.posterior import Posterior
from ..composition.stored_names import decode_name
from ..response.binning import ScoreBins
from ..response.response import Response
from ..samplers.stopping import Diagnostics

_CHECKSUM_LABEL = b"\nbayes_unfold sha256 "
_CHECKSUM_LENGTH = len(_CHECKSUM_LABEL) + 64
_SHARE_ROUNDING = 1e-4
"""Draws of Q are stored in single precision, so their sums may miss 1 by a little."""

# From the HDF5 file format: a global heap, which holds text, and each object in it. Sizes are in bytes.
_HEAP_START = re.compile(b"GCOL\x01\0\0\0")
_HEAP_HEADER = struct.Struct("<8xQ")  # the heap's size
_OBJECT_HEADER = struct.Struct("<H6xQ")  # the object's number and size


def _checksum(body: memoryview) -> bytes:
    return _CHECKSUM_LABEL + hashlib.sha256(body).hexdigest().encode()


def as_netcdf(posterior: Posterior, attributes: Mapping[str, str] | None = None) -> bytes:
    """A saved posterior's bytes. They are made in memory, as HDF5 can crash the process if a write to disk fails."""
    if not isinstance(posterior, Posterior):
        raise UnfoldError(f"posterior must be a Posterior, as unfold gives, not {type(posterior).__name__}")
    tree = posterior.to_arviz()
    if attributes is not None:
        attributes = checks.mapping(attributes, "attributes", "{'run': '12'}")
        if taken := attributes.keys() & tree.attrs.keys():
            raise UnfoldError(f"attributes: the name {taken.pop()!r} is needed for the posterior itself")
        tree.attrs |= attributes
    try:
        body = tree.to_netcdf(engine="h5netcdf")
    except (TypeError, ValueError, AttributeError) as error:
        raise UnfoldError(f"netCDF cannot hold one of the names or attributes ({error})") from None
    return b"".join([body, _checksum(body)])


@checked
def save_posterior(posterior: Posterior, path: PathLike, attributes: Mapping[str, str] | None = None) -> None:
    """Write a netCDF file that both `load_posterior` and ArviZ open. It is written whole or not at all.

    Parameters
    ----------
    posterior : Posterior
        The result of `unfold`.
    path : str or path
        The file to write.
    attributes : mapping, optional
        Text of your own to keep in the file, by name.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bu.save_posterior(posterior, f"{folder}/draws.nc")
    ...     os.listdir(folder)
    ['draws.nc']
    """
    write_files({path_of(path): as_netcdf(posterior, attributes)})


def load_posterior(path: PathLike) -> Posterior:
    """Read a file that `save_posterior` wrote. A damaged one is refused.

    Parameters
    ----------
    path : str or path
        The file to read.

    Returns
    -------
    Posterior
        The posterior as it was saved.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bu.save_posterior(posterior, f"{folder}/draws.nc")
    ...     bu.load_posterior(f"{folder}/draws.nc").classes
    ('p', 'Fe')
    """
    with about(path):
        content = path_of(path).read_bytes()
        body, ending = memoryview(content)[:-_CHECKSUM_LENGTH], content[-_CHECKSUM_LENGTH:]
        has_checksum = ending.startswith(_CHECKSUM_LABEL)
        if has_checksum and ending != _checksum(body):
            raise UnfoldError("the file is damaged: it does not match the checksum that was saved with it")
        try:
            return _from_netcdf(content) if has_checksum else _from_unchecked_netcdf(content)
        except (UnfoldError, MemoryError):
            raise
        except Exception as error:  # damage surfaces as almost any kind of error, from any of three libraries
            raise UnfoldError(
                f"the file is damaged, or is not a saved posterior ({type(error).__name__}: {error})"
            ) from None


def _from_netcdf(content: bytes) -> Posterior:
    return _from_datatree(xr.load_datatree(io.BytesIO(content), engine="h5netcdf"))


def _from_datatree(tree: xr.DataTree) -> Posterior:
    version = tree.attrs.get("bayes_unfold_format")
    if version is None:
        raise UnfoldError("this is not a posterior saved by bayes_unfold")
    if version not in (1, FORMAT_VERSION):
        raise UnfoldError(f"this posterior has format {version}, which needs a newer bayes_unfold")
    details = json.loads(tree.attrs["details"])
    stored = {name: value.values for group in ("posterior", "constant_data") for name, value in tree[group].items()}
    bins = None
    if details["bins"]:
        bins = ScoreBins(tuple(map(np.array, details["bins"]["edges"])), details["bins"]["columns"])
    response = Response(
        counts=stored["test_counts"],
        variances=stored["test_variances"],
        classes=tuple(map(decode_name, details["classes"])),
        outcomes=tuple(map(decode_name, details["outcomes"])),
        exact=stored["exact"].astype(bool),
        bins=bins,
        warnings=tuple(details["warnings"]),
    )
    chains, draws, _ = stored["fractions"].shape
    observed = tree["observed_data"]["observed"].values.astype(float)
    if version == 1:  # it keeps the numbers that it had: a fixed total, and plain intervals
        stored["expected_total"] = np.full((chains, draws), observed.sum())
        details["allows_for_priors"] = False
    diagnostics = Diagnostics(
        engine=details["engine"],
        r_hat=stored["r_hat"],
        ess_bulk=stored["ess_bulk"],
        ess_tail=stored["ess_tail"],
        chains=chains,
        draws=draws,
    )
    return Posterior(
        response=response,
        observed=observed,
        draws=stored["fractions"],
        response_draws=stored["response"],
        prior=stored["prior"],
        response_prior=stored["response_prior"],
        diagnostics=diagnostics,
        seed=details["seed"],
        total_draws=stored["expected_total"],
        allows_for_priors=details["allows_for_priors"],
        selection_draws=stored.get("selection"),
    )


def _from_unchecked_netcdf(content: bytes) -> Posterior:
    """Read a file that has no checksum, looking for the damage that can be seen without one."""
    _check_heaps(content)
    with h5py.File(io.BytesIO(content)) as file:
        dict(file.attrs)  # if h5netcdf is the first to fail on these, its destructor prints a traceback
    posterior = _from_netcdf(content)
    for shares, axis in ((posterior.draws, -1), (posterior.response_draws, -2)):
        in_range = ((shares >= 0) & (shares <= 1 + _SHARE_ROUNDING)).all()
        if not (in_range and np.allclose(shares.sum(axis), 1, atol=_SHARE_ROUNDING)):
            raise UnfoldError("the file is damaged: its draws are not shares that sum to 1")
    test = posterior.response
    if not np.isfinite(test.variances).all() or ((test.counts > 0) & (test.variances <= 0)).any():
        raise UnfoldError("the file is damaged: its test counts have lost their variances")
    if not test.align(posterior.observed, allow_empty=True).any():
        raise UnfoldError("the file is damaged: its data have no events")
    return posterior


def _check_heaps(content: bytes) -> None:
    """HDF5 loops for ever on a heap that is partly overwritten with zeros."""
    for heap in _HEAP_START.finditer(content):
        end = heap.start() + _HEAP_HEADER.unpack_from(content, heap.start())[0]
        position = heap.start() + _HEAP_HEADER.size
        while position + _OBJECT_HEADER.size <= end:
            number, size = _OBJECT_HEADER.unpack_from(content, position)
            is_free_space = number == 0
            padding = -size % 8
            step = size if is_free_space else _OBJECT_HEADER.size + size + padding
            if not 0 < step <= end - position:
                raise UnfoldError("the file is damaged: its names cannot be read")
            position += step
