"""Names of classes and outcomes: checking them, and putting labelled numbers in their order."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from . import checks
from .containers import table_of
from .errors import UnfoldError
from .types import Array, Names

_WHOLE_NUMBER_WITH_DECIMALS = re.compile(r"(-?\d+)\.0+")
_BOOLEANS = {"false": "0", "true": "1"}
_MOST_LISTED = 12  # names in one message


def names_of(given: Iterable[Hashable] | None, length: int | None, what: str) -> Names:
    """Distinct plain-Python names; 0, 1, 2, … if none are given."""
    if given is None:
        return tuple(range(length or 0))
    if isinstance(given, str | bytes | set) or not np.iterable(given):
        raise UnfoldError(f"{what} must be a list of names, not {given!r}")
    names = tuple(name.item() if isinstance(name, np.generic) else name for name in given)
    unusable = [name for name in names if not isinstance(name, Hashable)]
    if unusable:
        raise UnfoldError(f"{what}: {unusable[0]!r} cannot be a name; use text or a number")
    if length is not None and len(names) != length:
        raise UnfoldError(f"{what} has {len(names)} names, but the matrix has {length}")
    for name, times in Counter(map(spelling, names)).items():
        if times > 1:
            raise UnfoldError(f"{what}: the name {name!r} appears {times} times")
    return names


def spelling(name: Any) -> str:
    """The text that identifies a label, the same for 22, 22.0, "22", "22.0" and " 22"."""
    if isinstance(name, float) and name.is_integer():
        return str(int(name))
    text = unicodedata.normalize("NFC", str(name)).strip()
    whole_number = _WHOLE_NUMBER_WITH_DECIMALS.fullmatch(text)
    return whole_number[1] if whole_number else text


def _caseless(name: Any) -> str:
    return unicodedata.normalize("NFKC", spelling(name)).casefold().removesuffix(".")


def loosely(name: Any) -> str:
    """The same for spellings that differ only in letter case, character width or a final full stop.

    True is also the same as 1, and False as 0.
    """
    text = _caseless(name)
    return _BOOLEANS.get(text, text)


def identity(name: Any) -> str:
    """The same only for names that cannot be two classes: one `spelling`, or one truth value such as TRUE and 1."""
    text = spelling(name)
    return _BOOLEANS.get(text.casefold(), text)


def unify(names: Iterable[Hashable], outcomes: Iterable[Hashable] = ()) -> dict[Hashable, Hashable]:
    """Map each of `names` to the one name that stands for all that are `loosely` like it.

    If the classifier's `outcomes` tell two such names apart, as with "b" and "B", they may be two classes or one
    that is spelled carelessly. That is an error.
    """
    predicted = {identity(name) for name in outcomes}
    groups: dict[str, list[Hashable]] = {}
    for name in in_order(names):
        groups.setdefault(loosely(name), []).append(name)
    unified: dict[Hashable, Hashable] = {}
    for alike in groups.values():
        if len({identity(name) for name in alike} & predicted) > 1:
            raise UnfoldError(
                f"{listed(alike)} barely differ; spell them alike if they are one class, or else rename one"
            )
        unified |= dict.fromkeys(alike, plainest(alike))
    return unified


def plainest(alike: Iterable[Hashable]) -> Hashable:
    """The name to show for several spellings of one: 22 before "22" before "22.0", and "He" before "HE"."""
    last_first = reversed(in_order(alike))
    return min(last_first, key=lambda name: (isinstance(name, str), len(str(name))))


def in_order(names: Iterable[Hashable]) -> Names:
    """Sorted, with numbers first and by value, also where they are written as text."""

    def key(name: Hashable) -> tuple[int, Any, str]:
        if isinstance(name, int | float):
            return 0, name, ""
        text = spelling(name)
        if text.removeprefix("-").isdecimal():
            return 0, int(text), text
        return 1, 0, text

    return tuple(sorted(names, key=key))


def find(names: Iterable[Any], known: Names) -> list[int | None]:
    """Where each name stands in `known`. Spelling counts only `loosely`, unless it tells known names apart."""
    names = list(names)
    # "true" is also a word. It is 1 only alone or beside "false", and not in a list such as true, predicted.
    asked, truth_values = {loosely(name) for name in names}, set(_BOOLEANS.values())
    fold = loosely if asked <= truth_values or asked >= truth_values else _caseless
    exact = {spelling(name): i for i, name in enumerate(known)}
    folded = {fold(text): i for text, i in exact.items()}
    if len(folded) < len(exact):
        folded = {}

    def position(name: Any) -> int | None:
        text = spelling(name)
        if text not in exact and isinstance(name, int | float | np.bool_) and name in known:  # True is 1
            return known.index(name)
        return exact.get(text, folded.get(fold(text)))

    return [position(name) for name in names]


def positions(names: Iterable[Any], known: Names, what: str) -> list[int]:
    """As `find`, but an unknown name is an error."""
    names = list(names)
    found = find(names, known)
    if None in found:
        unknown = names[found.index(None)]
        raise UnfoldError(f"{what}: {unknown!r} is unknown; {checks.suggestion(unknown, known)}")
    return [i for i in found if i is not None]


def ordered(values: Any, known: Names, what: str, *, missing: float | None = None) -> Array:
    """One number for each known name, from a list in that order or from anything labelled.

    A name that labelled input leaves out takes the value `missing`; without one that is an error.
    """
    names, array = _split_vector(values, known, what)
    if names is None:
        if len(array) != len(known):
            raise UnfoldError(
                f"{what} has {len(array)} values, but needs {len(known)}: one for each of {listed(known)}"
            )
        return array
    where = positions(names, known, what)
    if isinstance(values, Counter) and missing == 0:  # a tally may meet one name in several spellings
        return np.bincount(np.array(where, dtype=int), array, len(known))
    for i, times in Counter(where).items():
        if times > 1:
            raise UnfoldError(f"{what}: {known[i]!r} appears {times} times")
    if missing is None and len(where) < len(known):
        raise UnfoldError(f"{what} has no value for {listed(n for i, n in enumerate(known) if i not in where)}")
    result = np.full(len(known), missing, dtype=float)
    result[where] = array
    return result


def broadcast(values: Any, known: Names, what: str, *, missing: float | None = None) -> Array:
    """As `ordered`, but one number may stand for all."""
    return ordered([values] * len(known) if np.isscalar(values) else values, known, what, missing=missing)


def _split_vector(values: Any, known: Names, what: str) -> tuple[Iterable[Any] | None, Array]:
    table = table_of(values, what, ndim=1)
    if table.values.shape[1] != 1:
        raise UnfoldError(f"{what} needs one column of numbers, but has {table.values.shape[1]}")
    names, numbering = table.rows.names, range(len(table.values))
    if table.rows.default_index and None not in find(numbering, known):
        names = numbering
    return names, table.values[:, 0].copy()


def is_missing(name: Any) -> bool:
    """Whether a label is None, NaN or pandas' NA. Text such as "NA" is a name."""
    if isinstance(name, float | np.floating):
        return bool(np.isnan(name))
    return name is None or type(name).__name__ == "NAType"


def listed(names: Iterable[Any]) -> str:
    """Names for a sentence: 'p', 'He' and 'Fe'."""
    shown = [repr(name) for name in names]
    if len(shown) > _MOST_LISTED:
        kept = _MOST_LISTED - 2
        shown[kept:] = [f"{len(shown) - kept} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
