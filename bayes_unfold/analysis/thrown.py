"""The `thrown` key of a response, in each of its forms."""

from collections.abc import Collection, Mapping
from typing import Any

from .._support import checks
from .._support.errors import UnfoldError
from .._support.safety import about
from ..spectra.thrown import Thrown, ThrownByClass

_POWER_LAW = ("events", "index", "low", "high")
_HISTOGRAM = ("counts", "edges")


def thrown_of(given: Any, log10: bool) -> ThrownByClass:
    """From a power law's table, a histogram's table, a list of such tables, or a table of any of these by class."""
    if isinstance(given, Mapping) and given and all(map(_holds_tables, given.values())):
        return {name: _ranges(ranges, log10, f"thrown.{name}") for name, ranges in given.items()}
    return _ranges(given, log10, "thrown")


def _holds_tables(value: Any) -> bool:
    return any(isinstance(item, Mapping | Thrown) for item in (value if isinstance(value, list) else [value]))


def _ranges(given: Any, log10: bool, key: str) -> list[Thrown]:
    with about(key):
        tables = given if isinstance(given, list) and given else [given]
        return [part for table in tables for part in _from_table(table, log10)]


def _from_table(table: Any, log10: bool) -> list[Thrown]:
    if isinstance(table, Thrown):
        return [table]
    if not isinstance(table, Mapping):
        raise UnfoldError(f"give a table of events, index, low and high, or one of counts and edges, not {table!r:.60}")
    if table.keys() & _HISTOGRAM:
        _check_keys(table, required=_HISTOGRAM, known=(*_HISTOGRAM, "index"))
        return Thrown.from_histogram(**table, log10=log10)
    _check_keys(table, required=_POWER_LAW, known=_POWER_LAW)
    return [Thrown(**table)]


def _check_keys(table: Mapping[str, Any], required: Collection[str], known: Collection[str]) -> None:
    if unknown := [key for key in table if key not in known]:
        raise UnfoldError(f"unknown key {unknown[0]}; {checks.suggestion(unknown[0], known)}")
    if missing := [key for key in required if key not in table]:
        raise UnfoldError(f"the key {missing[0]} is missing")
