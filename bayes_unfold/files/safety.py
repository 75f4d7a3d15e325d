"""Turning file trouble into clear errors, and writing files whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UnfoldError

type PathLike = str | os.PathLike[str]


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


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is one of the inputs, or a folder that holds one."""
    for source in inputs:
        if Path(source).resolve().is_relative_to(Path(output).resolve()):
            raise UnfoldError(f"writing to {output} would replace the input {source}; choose another output")


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name, which takes the place of `path` if all goes well."""
    target = Path(path).resolve()
    with about(path), tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
        yield Path(scratch, Path(path).name)
        os.replace(Path(scratch, Path(path).name), target)
