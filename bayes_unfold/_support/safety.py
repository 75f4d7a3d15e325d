"""Turning file trouble into clear errors, and writing files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import UnfoldError

type PathLike = str | os.PathLike[str]
type Content = bytes | memoryview


def path_of(value: Any) -> Path:
    """`value` as a path, if it can name a file."""
    with suppress(TypeError, UnicodeError):
        if b"\0" not in os.fsencode(path := Path(value)) and os.fspath(value):
            return path
    raise UnfoldError(f"{value!r} is not the name of a file or folder")


@contextmanager
def about(path: PathLike) -> Iterator[None]:
    """Name `path` in any error from inside."""
    try:
        yield
    except UnicodeError:
        raise UnfoldError(f"{path} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as CSV UTF-8)") from None
    except OSError as error:
        raise UnfoldError(f"{path}: {error.strerror or error}") from None
    except UnfoldError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}: {error}") from None


def real_path(path: PathLike) -> Path:
    """Where `path` leads. Outputs are written there, so a symbolic link stays a link."""
    with about(path):
        target = Path(os.path.realpath(path_of(path)))
        with suppress(FileNotFoundError):
            target.stat()  # fails for a loop of links, or a name that is too long
        return target


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is one of the inputs, or a folder that holds one."""
    target = real_path(output)
    for source in inputs:
        place = real_path(source)
        if target.exists() and any(path.exists() and path.samefile(target) for path in (place, *place.parents)):
            raise UnfoldError(f"writing to {output} would replace the input {source}; choose another output")


def scratch_folder(parent: Path) -> tempfile.TemporaryDirectory[str]:
    """A place to build an output. It is on the output's file system, so a rename can finish the job."""
    return tempfile.TemporaryDirectory(dir=parent, prefix=".partial-")


def check_files(outputs: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    sources = list(inputs)
    taken: dict[str, PathLike] = {}
    for output in outputs:
        refuse_overwriting(output, sources)
        target = real_path(output)
        if not target.parent.is_dir() or (target.exists() and not target.is_file()):
            raise UnfoldError(f"cannot write {output}: it must name an ordinary file in a folder that exists")
        with about(output):
            scratch_folder(target.parent).cleanup()
        name = str(target).casefold()  # many file systems ignore letter case
        if name in taken:
            raise UnfoldError(f"the outputs {taken[name]} and {output} are the same file; give each its own name")
        taken[name] = output


def keep_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode and access lists of `old` and, where that is allowed, its group and owner."""
    if not old.exists():
        return
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    shutil.copystat(old, new)
    os.utime(new)  # copystat also brought the old date


def write_to_disk(path: Path, content: Content) -> None:
    """Wait for the disk, since some report that they are full only then."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_files(contents: Mapping[PathLike, Content]) -> None:
    """Write each file beside its place, and move them in only when all are whole."""
    check_files(contents)
    with ExitStack() as cleanup:
        drafts = {}
        for path, content in contents.items():
            target = real_path(path)
            with about(path):
                drafts[path] = Path(cleanup.enter_context(scratch_folder(target.parent)), "new")
                write_to_disk(drafts[path], content)
                keep_permissions(target, drafts[path])
        for path, draft in drafts.items():
            with about(path):
                draft.replace(real_path(path))
