"""Names of classes and outcomes as JSON, and back, with their types."""

import ast
from collections.abc import Callable, Hashable
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

_READ_FROM_TEXT: dict[str, Callable[[str], Hashable]] = {
    "bytes": ast.literal_eval,
    "complex": complex,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "Decimal": Decimal,
    "Fraction": Fraction,
}
"""Types of name that JSON lacks, each with the function that undoes `str`."""


def encode_name(name: Hashable) -> Any:
    """A name as JSON. One of a type that is not listed here becomes its text, by which it can still be looked up."""
    if isinstance(name, np.generic):
        name = name.item()
    if isinstance(name, tuple):
        return list(map(encode_name, name))
    if isinstance(name, frozenset):
        return {"frozenset": list(map(encode_name, name))}
    if name is None or isinstance(name, str | int | float):
        return name
    if type(name).__name__ in _READ_FROM_TEXT:
        return {type(name).__name__: str(name)}
    return str(name)


def decode_name(stored: Any) -> Hashable:
    """The name that `encode_name` stored."""
    if isinstance(stored, list):
        return tuple(map(decode_name, stored))
    if isinstance(stored, dict):
        ((kind, content),) = stored.items()
        return frozenset(map(decode_name, content)) if kind == "frozenset" else _READ_FROM_TEXT[kind](content)
    return stored
