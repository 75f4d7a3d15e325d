"""A user's tables of values against energy: spectra, model curves and other experiments' limits."""

from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._support import labels
from .._support.errors import UnfoldError
from .._support.types import Array, Names
from ..io.event_formats import tables_in
from ..io.events import Events, reading
from ..spectra.energy import as_log10

_ENERGY = "energy"


class Curve(NamedTuple):
    """Values at increasing energies, which are logarithms if the analysis's are."""

    energies: Array
    values: Array


class CurveTable(NamedTuple):
    """The curves by name, and the headings of the other columns."""

    curves: dict[Hashable, Curve]
    unused: list[str]


def read_table(path: Path, known: Names, log10: bool, quantity: str, least_points: int = 2) -> CurveTable:
    """From a column `energy`, and a column of the `quantity` for any `known` name. An empty cell is no point."""
    with reading(path):
        headings, unused = _headings(path, known, quantity)
        roles = {name: f"value {i}" for i, name in enumerate(headings)}
        table = Events([path], {"energy": _ENERGY} | {roles[name]: heading for name, heading in headings.items()})
        batches = list(table.batches(path))
        if not batches:
            raise UnfoldError("the table has no rows")
        columns = {role: np.concatenate([batch.numbers[role] for batch in batches]) for role in table.columns}
        curves = {name: _curve(columns["energy"], columns[role], name, log10) for name, role in roles.items()}
        for name, (_, values) in curves.items():
            if len(values) < least_points or (values < 0).any() or not np.isfinite(values).all():
                amount = "one" if least_points == 1 else "two"
                raise UnfoldError(
                    f"the column {name!r} must hold {amount} or more values of {quantity}, finite and none negative"
                )
    return CurveTable(curves, unused)


def _headings(path: Path, known: Names, quantity: str) -> tuple[dict[Hashable, str], list[str]]:
    """The heading of each known column, and the other headings. A frame's index has none, and is passed over."""

    def fit(header: list[str]) -> int:
        return sum(i is not None for i in labels.find(header, (_ENERGY, *known)))

    header = [name.strip() for table in tables_in(path, fit)[:1] for name in table.header if name.strip()]
    headings = [name for name in header if labels.loosely(name) != _ENERGY]
    matched = {name: i for name, i in zip(headings, labels.find(headings, known), strict=True) if i is not None}
    if len(headings) == len(header) or not matched:
        raise UnfoldError(
            f"curves need a column {_ENERGY!r}, and {quantity} in a column for any of {labels.listed(known)}"
        )
    if len(set(matched.values())) < len(matched):
        raise UnfoldError("the header names a class or a quantity more than once; keep one column for each")
    return {known[i]: name for name, i in matched.items()}, [name for name in headings if name not in matched]


def _curve(energies: Array, values: Array, name: Hashable, log10: bool) -> Curve:
    given = ~np.isnan(values)
    energies, values = energies[given].astype(float), values[given].astype(float)
    if np.isnan(energies).any():
        raise UnfoldError(f"the row in which {name!r} is {values[np.isnan(energies)][0]:g} has no energy")
    as_log10(energies, log10, _ENERGY)
    if len(np.unique(energies)) < len(energies):
        raise UnfoldError(f"the column {name!r} has more than one value at the same energy")
    order = np.argsort(energies)
    return Curve(energies[order], values[order])
