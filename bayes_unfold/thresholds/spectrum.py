"""The signal's assumed spectrum: a power law, or a model's table. Every energy here is its log10."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent
from ..spectra.energy import as_log10

_STEEPEST_INDEX = 10


@dataclass(frozen=True)
class PowerLaw:
    """dΦ/dE ∝ E^−`index`, with a flux of 1 between `low` and `high` and none elsewhere."""

    index: float
    low: float
    high: float

    def between(self, low: Array | float, high: Array | float) -> Array:
        """The flux between two energies."""
        return (self._above(low) - self._above(high)) / (1 - self._above(self.high))

    def density(self, energy: float) -> float:
        """dΦ/dE, per unit of plain energy."""
        return float((self.index - 1) * self._above(energy) / (1 - self._above(self.high)) / 10.0**energy)

    def _above(self, energy: Array | float) -> Array:
        return 10.0 ** ((1 - self.index) * (np.clip(energy, self.low, self.high) - self.low))


def checked_index(index: float) -> float:
    """A spectral index for which the flux above a threshold is finite."""
    return checks.number(index, "spectral_index", 1, _STEEPEST_INDEX, above=True)


@dataclass(frozen=True, eq=False)
class Tabulated:
    """dΦ/dE at increasing energies. It is a power law between two rows, and 0 beside a 0 and beyond the table."""

    energies: Array
    values: Array

    @classmethod
    def of(cls, energies: ByEvent, flux: ByEvent, log10: bool) -> Self:
        """Check a caller's table, whose rows may be in any order."""
        logs = as_log10(checks.numbers_of(energies, "energies", ndim=1), log10, "energies")
        values = checks.numbers_of(flux, "flux", ndim=1)
        if len(logs) != len(values) or len(np.unique(logs)) < max(len(logs), 2):
            raise UnfoldError("a model needs two or more distinct energies, and one value of dΦ/dE at each")
        checks.cells(values, "flux", ("row", range(len(values))), most=checks.MAX_MAGNITUDE)
        order = np.argsort(logs)
        table = cls(logs[order], values[order])
        if not table.total > 0:
            raise UnfoldError("the model has no flux: it needs two neighbouring rows that are above 0")
        return table

    @property
    def low(self) -> float:
        """The table's first energy."""
        return float(self.energies[0])

    @property
    def high(self) -> float:
        """The table's last energy."""
        return float(self.energies[-1])

    @property
    def total(self) -> float:
        """The flux at all energies."""
        return float(self.above(self.low))

    def between(self, low: Array | float, high: Array | float) -> Array:
        """The flux between two energies."""
        return np.maximum(self.above(low) - self.above(high), 0)

    def above(self, energy: Array | float) -> Array:
        """The integral flux."""
        segments = np.arange(len(self.energies) - 1)
        whole = self._to_end_of(segments, self.energies[:-1])
        beyond = np.append(np.cumsum(whole[::-1])[::-1][1:], 0)
        start = np.clip(energy, self.low, self.high)
        segment = np.searchsorted(self.energies[1:-1], start, side="right")
        return self._to_end_of(segment, start) + beyond[segment]

    def _to_end_of(self, segment: Array, start: Array) -> Array:
        """The flux from `start` to the next row. Between rows, the logarithm of dΦ/d ln E is linear in ln E."""
        first, second = segment, segment + 1
        has_flux = (self.values[first] > 0) & (self.values[second] > 0)
        ln_energy = self.energies * math.log(10)
        ln_density = np.log(np.where(self.values > 0, self.values, 1)) + ln_energy
        slope = (ln_density[second] - ln_density[first]) / (ln_energy[second] - ln_energy[first])
        width = ln_energy[second] - start * math.log(10)
        highest = ln_density[second] + np.maximum(-slope * width, 0)
        return np.where(has_flux, np.exp(highest) * width * special.exprel(-np.abs(slope) * width), 0)


type Spectrum = PowerLaw | Tabulated
