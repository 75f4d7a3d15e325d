"""A user's own spectra, read from a table to be drawn beside the unfolded ones."""

from collections.abc import Hashable, Mapping
from pathlib import Path

import numpy as np

from ..._support.errors import UnfoldError
from ..._support.safety import about
from ..._support.types import Array, Names
from ...spectra.migration import ALL, Migration
from ..curve_tables import Curve, CurveTable, read_table


def read_curves(path: Path, migration: Migration, edges: Array) -> CurveTable:
    """From a column `energy`, and a column for any of the classes or for `all`. An empty cell is no point.

    Each curve must reach into `edges`, the bins of true energy that are shown.
    """
    table = read_table(path, tuple(dict.fromkeys([*migration.classes, ALL])), migration.log10, "dΦ/dE")
    with about(path):
        for name, (energies, _) in table.curves.items():
            if energies[-1] <= edges[0] or energies[0] >= edges[-1]:
                raise UnfoldError(
                    f"the curve of {name!r} lies outside the bins of true energy, from {edges[0]:g} to {edges[-1]:g}. "
                    "Give its energies as those of [energy] are given"
                )
    return table


def class_shares(curves: Mapping[Hashable, Curve], classes: Names) -> dict[Hashable, Curve]:
    """Each class's share of the curves' sum; empty unless every class has a curve, and all at the same energies."""
    given = [curves[name] for name in classes if name in curves]
    if len(given) < len(classes) or any(not np.array_equal(curve.energies, given[0].energies) for curve in given):
        return {}
    total = np.sum([curve.values for curve in given], axis=0)
    if not total.all():
        return {}
    return {name: Curve(curve.energies, curve.values / total) for name, curve in zip(classes, given, strict=True)}
