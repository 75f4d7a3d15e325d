"""What a search found, under the most cautious of its models."""

import math
from dataclasses import dataclass, field

from ...thresholds.result import IntegralLimits, ModelLimit
from .comparisons import Comparisons


@dataclass(frozen=True)
class SearchRow:
    """The weakest limit of any model above one threshold, or in one bin, and the least significance of any.

    `low` and `high` are energies as the analysis gives them. `exposure` is the signal events expected from a flux
    of 1. The fields that start with `expected` describe the limit on `flux` with no signal. NaN marks what is missing.
    """

    name: str
    low: float
    high: float
    model: str
    events: float = math.nan
    candidates: float = math.nan
    background: float = math.nan
    exposure: float = math.nan
    flux: float = math.nan
    expected_median: float = math.nan
    expected_68_low: float = math.nan
    expected_68_high: float = math.nan
    expected_95_low: float = math.nan
    expected_95_high: float = math.nan
    fraction: float = math.nan
    local_p_value: float = math.nan
    local_z: float = math.nan
    global_p_value: float = math.nan
    global_z: float = math.nan
    established: bool = False


@dataclass(frozen=True)
class Flux:
    """Limits for one bin, each the weakest over the models. NaN where there is none.

    `in_bin` is the flux within the bin, `differential` is dΦ/dE at the bin's logarithmic centre `energy`, and
    `integral` is the flux above `threshold`, its lower edge.
    """

    bin: str
    in_bin: float
    energy: float = math.nan
    differential: float = math.nan
    threshold: float = math.nan
    integral: float = math.nan


@dataclass(frozen=True)
class ChannelRow:
    """What one reconstructed bin of one data set adds to the limit above a threshold, under that limit's model."""

    threshold: str
    data_set: str
    bin: str
    events: float
    candidates: float
    background: float
    exposure: float


@dataclass(frozen=True)
class IndexRow:
    """The weakest limit on the flux above one threshold, for one assumed spectral index."""

    threshold: str
    spectral_index: float
    flux: float


@dataclass(frozen=True)
class SpectrumRow:
    """The weakest limit on the factor that may multiply a model's spectrum. Below 1, the model is excluded."""

    name: str
    model: str
    signal_events: float
    factor: float
    expected_factor: float
    excluded: bool


@dataclass(frozen=True)
class Search:
    """The limits of all data sets together.

    `integral` has a row for each threshold, and `differential` one for each bin from the first threshold up. `weakest`
    has the same limits for `bu.plots`, and `by_model` every model's own.
    """

    true_energy: bool
    integral: list[SearchRow]
    differential: list[SearchRow]
    channels: list[ChannelRow]
    by_index: list[IndexRow]
    spectra: list[SpectrumRow]
    weakest: IntegralLimits = field(repr=False)
    by_model: dict[str, IntegralLimits] = field(repr=False)
    comparisons: Comparisons = field(repr=False)
    model_limits: dict[str, ModelLimit] = field(repr=False)

    @property
    def largest_excess(self) -> SearchRow | None:
        """The most significant row of all; None if no row has a limit."""
        rows = [row for row in (*self.integral, *self.differential) if not math.isnan(row.local_p_value)]
        return min(rows, key=lambda row: (row.global_p_value, row.local_p_value), default=None)
