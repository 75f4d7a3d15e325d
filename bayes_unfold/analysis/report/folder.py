"""Writing an analysis's output folder, whole or not at all, and never over anything that a user made or changed."""

import hashlib
import itertools
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._support.display import printable
from ..._support.errors import UnfoldError
from ..._support.safety import about, keep_permissions, real_path, refuse_overwriting, scratch_folder, write_to_disk
from ..groups.result import GroupsAnalysisResult
from ..result import AnalysisResult
from ..spectra.result import SpectraAnalysisResult

type AnyResult = AnalysisResult | GroupsAnalysisResult | SpectraAnalysisResult

RESULTS = "results.json"
CHECKSUMS = "checksums.json"
"""Holds the SHA-256 of every other file, which tells a later run what it may replace."""

_ADVICE = "choose another output, or move it"


def check(folder: Path, inputs: list[Path]) -> None:
    """Refuse a folder that cannot be written, or that holds anything but the unchanged files of an earlier run."""
    refuse_overwriting(folder, inputs)
    target = real_path(folder)
    with about(folder):
        if target.exists():
            _check_contents(folder)
        base = _existing_parent(target)
        with scratch_folder(base) as scratch:  # a trial shows whether the place and the names are allowed
            Path(scratch, target.relative_to(base)).mkdir(parents=True)


def write(result: AnyResult, folder: Path) -> None:
    """Build the folder beside its place, then swap it in.

    An earlier run without checksums may hold edits that cannot be detected, so it is kept under another name.
    """
    target = real_path(folder)
    with about(folder), scratch_folder(_existing_parent(target)) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        _fill(result, new)
        check(folder, result.input_files)
        for path in [*new.rglob("*"), new]:
            keep_permissions(target / path.relative_to(new), path)
        keep_old = (target / RESULTS).exists() and _recorded_checksums(target) is None
        if keep_old:
            names = (target.with_name(f"{target.name}-old{i}") for i in itertools.count(1))
            old = next(name for name in names if not os.path.lexists(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
    if keep_old:
        message = f"The earlier run in {folder} has no checksums to show that it is unedited, so it is kept as {old}."
        logging.getLogger("bayes_unfold").warning(printable(message))


def _existing_parent(target: Path) -> Path:
    return next((parent for parent in target.parents if parent.exists()), target)


def _check_contents(folder: Path) -> None:
    if not folder.is_dir():
        raise UnfoldError(f"{folder} is not a folder; {_ADVICE}")
    checksums = _recorded_checksums(folder)
    files = _listed_files(folder) if checksums is None else {CHECKSUMS, *checksums}
    subfolders = {Path(name).parent.as_posix() for name in files}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        ours = name in subfolders if path.is_dir() else name in files and path.is_file()
        if path.is_symlink() or not ours:
            raise UnfoldError(f"{folder} holds {name}, which no analysis wrote; {_ADVICE}")
        if checksums and name in checksums and _sha256(path) != checksums[name]:
            raise UnfoldError(f"{folder} holds {name}, which was changed after the analysis wrote it; {_ADVICE}")
    for path in (folder / name for name in {".", *subfolders}):
        if path.exists() and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
            raise UnfoldError(f"{path} is protected from changes; choose another output")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum_record(checksums: dict[str, str]) -> bytes:
    return json.dumps({"written_by": "bayes_unfold", "format": 1, "sha256": checksums}, indent=1).encode()


def _json_object(path: Path) -> dict[str, Any]:
    """What the file holds; empty if it is missing, or is anything but a JSON object."""
    try:
        found = json.loads(path.read_bytes()) if path.is_file() else None
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _recorded_checksums(folder: Path) -> dict[str, str] | None:
    """Each file's SHA-256 as an earlier run recorded it; None unless that record is there, and in its own form."""
    checksums = _json_object(folder / CHECKSUMS).get("sha256")
    if isinstance(checksums, dict) and (folder / CHECKSUMS).read_bytes() == _checksum_record(checksums):
        return checksums
    return None


def _listed_files(folder: Path) -> set[str]:
    """The files that an earlier run lists in its results; none if these are another program's."""
    match _json_object(folder / RESULTS):
        case {"format": 1, "provenance": {"version": _, "settings": _, "input_sha256": _}, "files": [*names]}:
            return set(map(str, names))
    return set()


def _products(result: AnyResult) -> Iterator[tuple[str, bytes]]:
    from . import groups_products, products, spectra_products

    if isinstance(result, GroupsAnalysisResult):
        return groups_products.products(result)
    return products.products(result) if isinstance(result, AnalysisResult) else spectra_products.products(result)


def _fill(result: AnyResult, folder: Path) -> None:
    checksums = {}

    def put(name: str, content: bytes) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_to_disk(folder / name, content)
        checksums[name] = hashlib.sha256(content).hexdigest()

    for name, content in _products(result):
        put(name, content)
    files = sorted([RESULTS, CHECKSUMS, *checksums])
    put(RESULTS, json.dumps(result.to_dict() | {"files": files}, indent=1, allow_nan=False).encode())
    write_to_disk(folder / CHECKSUMS, _checksum_record(checksums))
