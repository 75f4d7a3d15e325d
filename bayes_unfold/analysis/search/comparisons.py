"""The tables that a search is compared with: model spectra, other experiments' limits and model curves."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from ..._support import labels
from ..._support.errors import UnfoldError
from ..._support.safety import about
from ...spectra.energy import as_log10
from .. import schema
from ..curve_tables import Curve, read_table
from ..settings import Common
from ..sources import Sources

INTEGRAL_FLUX, INTEGRAL_FRACTION, DIFFERENTIAL_FLUX = QUANTITIES = (
    "integral_flux",
    "integral_fraction",
    "differential_flux",
)
"""The headings that a table may have. Each is drawn in the figure of that name."""

_MOST_DECADES_AWAY = 6
"""A table this far from every bin has its energies in another unit, such as EeV for eV."""

type Overlays = dict[Hashable, dict[str, Curve]]
"""By quantity, and then by the table's name."""


@dataclass(frozen=True)
class Comparisons:
    """Each model's dΦ/dE, what is drawn as points and as lines, and remarks on how the tables were read."""

    spectra: dict[str, Curve] = field(default_factory=dict)
    other_limits: Overlays = field(default_factory=lambda: {quantity: {} for quantity in QUANTITIES})
    curves: Overlays = field(default_factory=lambda: {quantity: {} for quantity in QUANTITIES})
    remarks: list[str] = field(default_factory=list)


def read_comparisons(analysis: Common, sources: Sources) -> Comparisons:
    """Read every table that [limit] names."""
    found, limit, energy = Comparisons(), analysis.limit, analysis.energy
    if limit is None or energy is None:
        return found

    def read(table: schema.NamedTable, key: str, known: tuple[str, ...], least_points: int) -> dict[Hashable, Curve]:
        with about(f"limit.{key} {table.name!r}"):
            (path,) = sources.paths([table.file])
            curves, unused = read_table(path, known, energy.log10, "a flux or a fraction", least_points)
            for quantity, curve in curves.items():
                _check(curve, quantity, energy)
                if quantity != INTEGRAL_FRACTION and not analysis.has_exposure:
                    found.remarks.append(f"{table.name}: {quantity} is not drawn, since there is no exposure.")
        if unused:
            found.remarks.append(f"{table.name}: other columns are not used ({labels.listed(unused)}).")
        return curves

    for table in limit.spectrum or ():
        found.spectra[table.name] = read(table, "spectrum", (DIFFERENTIAL_FLUX,), least_points=2)[DIFFERENTIAL_FLUX]
    for table in limit.other_limit or ():
        for quantity, curve in read(table, "other_limit", QUANTITIES, least_points=1).items():
            found.other_limits[quantity][table.name] = curve
    for table in limit.curve or ():
        for quantity, curve in read(table, "curve", QUANTITIES, least_points=2).items():
            found.curves[quantity][table.name] = curve
    return found


def _check(curve: Curve, quantity: Hashable, energy: schema.Energy) -> None:
    if quantity == INTEGRAL_FRACTION and curve.values.max() > 1:
        raise UnfoldError(f"{quantity} reaches {curve.values.max():g}; give fractions of 1, not percentages")
    logarithms = as_log10(curve.energies, energy.log10, "energy")
    edges = np.log10(energy.energies[np.isfinite(energy.energies)])
    if logarithms[-1] < edges[0] - _MOST_DECADES_AWAY or logarithms[0] > edges[-1] + _MOST_DECADES_AWAY:
        raise UnfoldError("its energies lie far from the bins; give them as those of [energy] are given")
