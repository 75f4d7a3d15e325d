"""The `bayes-unfold` command. It only parses, calls and prints."""

import gc
import os
import sys
from collections.abc import Sequence

from .._support.argument_names import as_flags
from .._support.errors import UnfoldError
from .parser import build_parser

_FAILED = 2
"""As argparse gives for bad options."""
_INTERRUPTED, _PIPE_CLOSED = 130, 141
"""As a shell gives for SIGINT and SIGPIPE."""
_OBJECTS_PER_COLLECTION = 100_000
"""Imports and figures make many lasting objects. At Python's default, searching them takes a tenth of a run."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    options = build_parser().parse_args(arguments)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        from .._support.display import printable
        from . import commands

        try:
            run = options.run if "run" in options else getattr(commands, options.command)
            run(options)
            sys.stdout.flush()
        except UnfoldError as error:
            print(f"bayes-unfold: error: {printable(as_flags(str(error), vars(options)))}", file=sys.stderr)
            return _FAILED
    except MemoryError:
        print("bayes-unfold: error: out of memory", file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        print("bayes-unfold: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:  # such as a full disk behind standard output
        print(f"bayes-unfold: error: {error}", file=sys.stderr)
        _discard_output()
        return _FAILED
    return 0


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would meet the same error again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
