"""The netCDF files in which results are saved.

A saved file ends in a line with the SHA-256 of all that precedes it. HDF5, the format beneath netCDF, ignores that
line when it reads, and drops it when another program changes the file. Without it, damage to the draws would go
unnoticed.
"""

import hashlib
import io
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import h5py
import xarray as xr

from .._support import checks
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about, path_of

_CHECKSUM_LABEL = b"\nbayes_unfold sha256 "
_CHECKSUM_LENGTH = len(_CHECKSUM_LABEL) + 64

# From the HDF5 file format: a global heap, which holds text, and each object in it. Sizes are in bytes.
_HEAP_START = re.compile(b"GCOL\x01\0\0\0")
_HEAP_HEADER = struct.Struct("<8xQ")  # the heap's size
_OBJECT_HEADER = struct.Struct("<H6xQ")  # the object's number and size


class Kind(NamedTuple):
    """A kind of saved result. Its files have the `attribute`, which holds the version of their format."""

    name: str
    attribute: str
    loader: str


POSTERIOR = Kind(name="posterior", attribute="bayes_unfold_format", loader="load_posterior")
SPECTRA = Kind(name="set of spectra", attribute="bayes_unfold_spectra_format", loader="load_spectra")


class Saved(NamedTuple):
    """A file's content, and whether a checksum vouches for it."""

    tree: xr.DataTree
    has_checksum: bool


def _checksum(body: memoryview) -> bytes:
    return _CHECKSUM_LABEL + hashlib.sha256(body).hexdigest().encode()


def tree_bytes(tree: xr.DataTree, kind: Kind, attributes: Mapping[str, str] | None) -> bytes:
    """A file's bytes. They are made in memory, as HDF5 can crash the process if a write to disk fails."""
    if attributes is not None:
        attributes = checks.mapping(attributes, "attributes", "{'run': '12'}")
        if taken := attributes.keys() & {*tree.attrs, POSTERIOR.attribute, SPECTRA.attribute}:
            raise UnfoldError(f"attributes: the name {taken.pop()!r} is needed for the {kind.name} itself")
        tree.attrs |= attributes
    try:
        body = tree.to_netcdf(engine="h5netcdf")
    except (TypeError, ValueError, AttributeError) as error:
        raise UnfoldError(f"netCDF cannot hold one of the names or attributes ({error})") from None
    return b"".join([body, _checksum(body)])


@contextmanager
def opened(path: PathLike, kind: Kind) -> Iterator[Saved]:
    """Read a file of this kind. Whatever goes wrong in making a result of it is reported as damage."""
    with about(path):
        content = path_of(path).read_bytes()
        body, ending = memoryview(content)[:-_CHECKSUM_LENGTH], content[-_CHECKSUM_LENGTH:]
        has_checksum = ending.startswith(_CHECKSUM_LABEL)
        if has_checksum and ending != _checksum(body):
            raise UnfoldError("the file is damaged: it does not match the checksum that was saved with it")
        try:
            if not has_checksum:
                _check_heaps(content)
                with h5py.File(io.BytesIO(content)) as file:
                    dict(file.attrs)  # if h5netcdf is the first to fail on these, its destructor prints a traceback
            tree = xr.load_datatree(io.BytesIO(content), engine="h5netcdf")
            _check_kind(tree, kind)
            yield Saved(tree, has_checksum)
        except (UnfoldError, MemoryError):
            raise
        except Exception as error:  # damage surfaces as almost any kind of error, from any of three libraries
            raise UnfoldError(
                f"the file is damaged, or is not a saved {kind.name} ({type(error).__name__}: {error})"
            ) from None


def _check_kind(tree: xr.DataTree, kind: Kind) -> None:
    if kind.attribute in tree.attrs:
        return
    for other in (POSTERIOR, SPECTRA):
        if other.attribute in tree.attrs:
            raise UnfoldError(f"this is a saved {other.name}, not a {kind.name}; open it with {other.loader}")
    raise UnfoldError(f"this is not a {kind.name} saved by bayes_unfold")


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
