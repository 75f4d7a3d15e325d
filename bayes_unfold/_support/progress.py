"""Notices and progress bars on standard error, shown only to a person. A bar waits until work turns out to be slow."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_inside_bar: ContextVar[bool] = ContextVar("inside_bar", default=False)


def _at_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


def say(notice: str) -> None:
    """Tell a person at a terminal or in a notebook what a wait is for. A pipe or a file gets nothing."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if in_notebook or _at_terminal():
        print(notice, file=sys.stderr, flush=True)


@contextmanager
def silenced() -> Iterator[None]:
    """Show no bars from here on. For work whose caller has a bar of its own."""
    token = _inside_bar.set(True)
    try:
        yield
    finally:
        _inside_bar.reset(token)


@contextmanager
def bar(description: str, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar. Only the outermost bar shows."""
    if _inside_bar.get() or not _at_terminal():
        yield lambda _: None
        return
    from tqdm import tqdm

    meter = tqdm(desc=description, total=total, unit=f" {unit}", unit_scale=True, delay=1.0, leave=False)
    with silenced(), meter:
        yield meter.update
