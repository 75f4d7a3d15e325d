"""A user's own spectra, read from a table to be drawn beside the unfolded ones."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._support import labels
from ..._support.errors import UnfoldError
from ..._support.types import Array, Names
from ...io.event_formats import tables_in
from ...io.events import Events, reading
from ...spectra.energy import as_log10
from ...spectra.migration import ALL, Migration

_ENERGY = "energy"


class Curve(NamedTuple):
    """Values at increasing energies, which are logarithms if the analysis's are."""

    energies: Array
    values: Array


def read_curves(path: Path, migration: Migration, edges: Array) -> tuple[dict[Hashable, Curve], list[str]]:
    """From a column `energy`, and a column for any of the classes or for `all`. An empty cell is no point.

    Each curve must reach into `edges`, the bins of true energy that are shown. Also returns the headings of the
    columns that name no class.
    """
    with reading(path):
        headings, unused = _headings(path, tuple(dict.fromkeys([*migration.classes, ALL])))
        roles = {name: f"flux {i}" for i, name in enumerate(headings)}
        table = Events([path], {"energy": _ENERGY} | {roles[name]: heading for name, heading in headings.items()})
        batches = list(table.batches(path))
        if not batches:
            raise UnfoldError("the table has no rows")
        columns = {role: np.concatenate([batch.numbers[role] for batch in batches]) for role in table.columns}
        curves = {
            name: _curve(columns["energy"], columns[role], name, migration.log10, edges) for name, role in roles.items()
        }
    return curves, unused


def _headings(path: Path, known: Names) -> tuple[dict[Hashable, str], list[str]]:
    """The heading of each class's column, and the other headings. A frame's index has none, and is passed over."""

    def fit(header: list[str]) -> int:
        return sum(i is not None for i in labels.find(header, (_ENERGY, *known)))

    header = [name.strip() for table in tables_in(path, fit)[:1] for name in table.header if name.strip()]
    headings = [name for name in header if labels.loosely(name) != _ENERGY]
    matched = {name: i for name, i in zip(headings, labels.find(headings, known), strict=True) if i is not None}
    if len(headings) == len(header) or not matched:
        raise UnfoldError(f"curves need a column {_ENERGY!r}, and dΦ/dE in a column for any of {labels.listed(known)}")
    if len(set(matched.values())) < len(matched):
        raise UnfoldError("the header names a class more than once; keep one column for each")
    return {known[i]: name for name, i in matched.items()}, [name for name in headings if name not in matched]


def _curve(energies: Array, flux: Array, name: Hashable, log10: bool, edges: Array) -> Curve:
    given = ~np.isnan(flux)
    energies, flux = energies[given].astype(float), flux[given].astype(float)
    if np.isnan(energies).any():
        raise UnfoldError(f"the row in which {name!r} is {flux[np.isnan(energies)][0]:g} has no energy")
    as_log10(energies, log10, _ENERGY)
    if len(flux) < 2 or (flux < 0).any() or not np.isfinite(flux).all():
        raise UnfoldError(f"the column {name!r} must hold two or more values of dΦ/dE, finite and none negative")
    if len(np.unique(energies)) < len(energies):
        raise UnfoldError(f"the column {name!r} has more than one value at the same energy")
    if energies.max() <= edges[0] or energies.min() >= edges[-1]:
        raise UnfoldError(
            f"the curve of {name!r} lies outside the bins of true energy, from {edges[0]:g} to {edges[-1]:g}. Give "
            "its energies as those of [energy] are given"
        )
    order = np.argsort(energies)
    return Curve(energies[order], flux[order])


def class_shares(curves: Mapping[Hashable, Curve], classes: Names) -> dict[Hashable, Curve]:
    """Each class's share of the curves' sum; empty unless every class has a curve, and all at the same energies."""
    given = [curves[name] for name in classes if name in curves]
    if len(given) < len(classes) or any(not np.array_equal(curve.energies, given[0].energies) for curve in given):
        return {}
    total = np.sum([curve.values for curve in given], axis=0)
    if not total.all():
        return {}
    return {name: Curve(curve.energies, curve.values / total) for name, curve in zip(classes, given, strict=True)}
