"""One limit on the normalisation of one spectrum, from every bin of every data set that the spectrum reaches."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from scipy import special

from .._support.safety import about
from ..limits.channel import Channel
from ..limits.combined import CombinedLimit, combined_limit
from ..limits.method_names import LimitMethod
from ..response.response import Response
from ..spectra.energy import ROUNDING
from .all_particle import AllParticles
from .channels import SignalBin, SortedBins, candidate_outcomes, channel_of, is_usable, sort_bins
from .data_set import DataSet, EnergyBin
from .spectrum import PowerLaw, Spectrum


class Combination(NamedTuple):
    """The channels' limit, if there are any, and what the candidates in blind bins add to it."""

    combined: CombinedLimit | None
    allowance: float = 0.0

    @property
    def flux(self) -> float:
        """The limit on the flux."""
        return math.nan if self.combined is None else self.combined.flux + self.allowance


@dataclass(frozen=True, eq=False)
class Combiner:
    """Named data sets and checked settings. The three uncertainties are shared by all the data sets."""

    data_sets: Mapping[str, DataSet]
    signal: Hashable
    level: float
    method: LimitMethod
    seed: int
    background_uncertainty: float
    efficiency_uncertainty: float
    exposure_uncertainty: float

    def was_thrown(self, spectrum: PowerLaw) -> bool:
        """Whether showers were thrown at both ends of the spectrum's range. An open end needs none."""
        showers = [data_set.bins_under_cut_of(spectrum.low)[0].showers for data_set in self.data_sets.values()]
        ranges = [(one.cell_edges[0] - ROUNDING, one.cell_edges[-1] + ROUNDING) for one in showers if one]
        ends = [end for end in (spectrum.low, spectrum.high) if end < math.inf]
        return not ranges or all(any(low <= end <= high for low, high in ranges) for end in ends)

    def unusable_bins(self, above: float) -> list[str]:
        """The bins above a log10 energy whose exposure is lost for want of a response."""
        return [
            f"{name}, {one.name}"
            for name, data_set in self.data_sets.items()
            for one in data_set.bins_under_own_cuts()
            if one.high > above + ROUNDING and one.signal_exposure and not is_usable(one, self.signal)
        ]

    def power_law(self, spectrum: PowerLaw, over: AllParticles | None = None) -> Combination:
        """The limit on a power law's flux, under the cut of its lowest energy.

        For a limit that will be divided by the flux of all particles, give that as `over`: its error then counts.
        """
        if not self.was_thrown(spectrum):
            return Combination(None)
        bins = {name: data_set.bins_under_cut_of(spectrum.low) for name, data_set in self.data_sets.items()}
        return self._combine(bins, spectrum, over=over)

    def model(self, spectrum: Spectrum, total: float) -> Combination:
        """The limit on a model's `total` flux, with each bin under the cut of its own energy."""
        bins = {name: data_set.bins_under_own_cuts() for name, data_set in self.data_sets.items()}
        return self._combine(bins, spectrum, total=total)

    def _combine(
        self,
        bins: Mapping[str, tuple[EnergyBin, ...]],
        spectrum: Spectrum,
        total: float = 1.0,
        over: AllParticles | None = None,
    ) -> Combination:
        shared_cancels = over is not None and over.from_data
        own_cancels = shared_cancels and len(self.data_sets) == 1
        sorted_bins: list[SortedBins] = []
        channels = []
        for name, data_set in self.data_sets.items():
            with about(name):
                sorted_bins.append(sort_bins(bins[name], spectrum, self.signal))
                for part in sorted_bins[-1].reached:
                    channels.append(channel_of(part, data_set, name, 1 / total, own_cancels))
        if not channels:
            return Combination(None)
        shared = math.hypot(0 if shared_cancels else self.exposure_uncertainty, over.relative_error if over else 0)
        combined = combined_limit(
            channels,
            self.signal,
            self.level,
            self.method,
            seed=self.seed,
            background_uncertainty=self.background_uncertainty,
            efficiency_uncertainty=self.efficiency_uncertainty,
            exposure_uncertainty=min(shared, 1),
        )
        reached = [part for one in sorted_bins for part in one.reached]
        blind = [energy_bin for one in sorted_bins for energy_bin in one.blind]
        return Combination(combined, total * self._allowance(reached, blind))

    def _allowance(self, reached: list[SignalBin], blind: list[EnergyBin]) -> float:
        """What the candidates in bins without a response or an exposure add to a limit.

        Such bins promise no signal, so the likelihood ignores them, and its limit holds for the assumed spectrum. But
        their candidates may be the sign of a harder one. So the limit rises by as much as they raise a Poisson limit,
        over any background that is known. With no background anywhere, that is the limit from all candidates together.
        """
        without = special.gammaincinv(1, self.level)
        unexplained = over_background = 0.0
        for one in blind:
            candidates = one.observed[candidate_outcomes(one.nearest_response, self.signal)].sum()
            if one.response is None or not is_usable(one, self.signal):
                unexplained += candidates
            elif candidates:
                alone = combined_limit([Channel(one.response, one.observed, 1.0)], self.signal, self.level)
                over_background += max(alone.count * self._efficiency(one.response) - without, 0)
        added = special.gammaincinv(unexplained + 1, self.level) - without + over_background
        if not added:
            return 0.0
        return float(added / sum(part.exposure * self._efficiency(part.response) for part in reached))

    def _efficiency(self, response: Response) -> float:
        return float(response.matrix[candidate_outcomes(response, self.signal), response.index(self.signal)].sum())
