"""The `bayes-unfold` command. It only parses, calls and prints."""

import os
import sys
from collections.abc import Sequence

from .._support.argument_names import as_flags
from .._support.errors import UnfoldError
from .parser import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    try:
        from .._support.display import printable
        from . import commands

        try:
            getattr(commands, options.command)(options)
            sys.stdout.flush()
        except UnfoldError as error:
            print(f"bayes-unfold: error: {printable(as_flags(str(error), vars(options)))}", file=sys.stderr)
            return 2
    except MemoryError:
        print("bayes-unfold: error: out of memory", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("bayes-unfold: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        _discard_output()
        return 141
    except OSError as error:  # such as a full disk behind standard output
        print(f"bayes-unfold: error: {error}", file=sys.stderr)
        _discard_output()
        return 2
    return 0


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would meet the same error again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
