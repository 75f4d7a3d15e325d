"""The limits above one threshold, and within one bin."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .._support.intervals import Interval
from ..limits.combined import CombinedLimit
from ..limits.excess import Significance
from .combination import Combination


class Bands(NamedTuple):
    """The limits to expect without a signal: their median, and the ranges that hold 68% and 95% of them."""

    median: float
    band_68: Interval
    band_95: Interval

    def to_dict(self) -> dict[str, Any]:
        """The bands under their names."""
        return self._asdict()


def bands_of(combined: CombinedLimit | None, factor: float = 1.0, most: float = math.inf) -> Bands | None:
    """A combination's expected limits times `factor`, and no more than `most`."""
    if combined is None or math.isnan(factor):
        return None

    def scaled(flux: float) -> float:
        return min(flux * factor, most)

    expected = combined.expected
    return Bands(
        scaled(expected.median), Interval(*map(scaled, expected.band_68)), Interval(*map(scaled, expected.band_95))
    )


@dataclass(frozen=True, eq=False)
class RangeLimit:
    """The limit on the flux from `low` to `high`. Where there is none, numbers are NaN and the rest is None."""

    low: float
    high: float
    combination: Combination = field(repr=False)

    @property
    def combined(self) -> CombinedLimit | None:
        """The combination of channels behind the limit."""
        return self.combination.combined

    @property
    def flux(self) -> float:
        """The limit on the flux in this range."""
        return self.combination.flux

    @property
    def allowance(self) -> float:
        """The part of `flux` that is owed to candidates in bins without a response or an exposure."""
        return self.combination.allowance

    @cached_property
    def expected(self) -> Bands | None:
        """The limits on the flux to expect without a signal. They have no `allowance`."""
        return bands_of(self.combined)

    @property
    def significance(self) -> Significance | None:
        """The local significance, as if nothing else had been searched."""
        return None if self.combined is None else self.combined.significance

    @property
    def candidates(self) -> float:
        """The candidates in the bins that were combined."""
        return math.nan if self.combined is None else float(self.combined.candidates.sum())

    @property
    def background(self) -> float:
        """The candidates that the background alone should give there."""
        return math.nan if self.combined is None else float(self.combined.background.sum())

    @property
    def events(self) -> float:
        """All events in those bins."""
        return math.nan if self.combined is None else float(self.combined.combination.events)

    @property
    def exposure(self) -> float:
        """The signal events that a flux of 1 would give in those bins, before the classifier."""
        return math.nan if self.combined is None else self.combined.exposure


@dataclass(frozen=True, eq=False)
class ThresholdLimit(RangeLimit):
    """The limits above one threshold. `of_fraction` is the limit on the flux, widened by the all-particle error."""

    all_particle_flux: float
    of_fraction: Combination = field(repr=False)

    @property
    def threshold(self) -> float:
        """The threshold, as it was given."""
        return self.low

    @property
    def fraction(self) -> float:
        """The limit on the signal's share of the flux of all particles. It is at most 1, and NaN without that flux."""
        return math.nan if self.of_fraction.combined is None else min(self.of_fraction.flux / self.all_particle_flux, 1)

    @cached_property
    def expected_fraction(self) -> Bands | None:
        """The limits on the fraction to expect without a signal."""
        if self.of_fraction.combined is None:
            return None
        return bands_of(self.of_fraction.combined, 1 / self.all_particle_flux, most=1.0)


@dataclass(frozen=True, eq=False)
class BinLimit(RangeLimit):
    """The limits within one bin. `energy` is its logarithmic centre, and `density` is dΦ/dE there for a flux of 1."""

    energy: float
    density: float = field(repr=False)

    @property
    def differential(self) -> float:
        """The limit on dΦ/dE at `energy`, per unit of plain energy. An open bin has none."""
        return self.flux * self.density

    @cached_property
    def expected_differential(self) -> Bands | None:
        """The limits on dΦ/dE to expect without a signal."""
        return bands_of(self.combined, self.density)
