"""One detector's or one period's search: a response, counts and an exposure in each bin of energy."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from .._support import checks
from .._support.arguments import require
from .._support.errors import UnfoldError
from .._support.safety import about
from .._support.types import Array, ByEvent, ByName
from ..limits.channel import UNCERTAINTIES, Uncertainty
from ..response.binning import bin_names
from ..response.response import Response
from ..spectra.energy import ROUNDING
from ..spectra.quoted import checked_text
from ..spectra.thrown import Ranges
from .edges import checked_edges, log_threshold, logs_of
from .events import Cuts, Sample, tally_events
from .showers import SignalShowers

type ByBin = float | Sequence[float] | Array
"""One number for all bins, or one for each."""
type ByThreshold[T] = T | Mapping[float, T]


class EnergyBin(NamedTuple):
    """A bin of reconstructed energy under one cut. `low` and `high` are logarithms.

    `observed` is in the order of the outcomes of `nearest_response`, which is the bin's own if it has one.
    """

    number: int
    name: str
    low: float
    high: float
    response: Response | None
    nearest_response: Response
    observed: Array
    signal_exposure: float
    selection_uncertainty: float
    all_particle_exposure: float
    showers: SignalShowers | None


@dataclass(frozen=True, eq=False, repr=False)
class DataSet:
    """The bins of energy of one detector or period, for `integral_limits`. `from_events` builds one from events.

    Parameters
    ----------
    edges : array_like
        The edges of reconstructed energy. The last may be `math.inf`.
    responses : list of Response, or a mapping of such lists by threshold
        One for each bin, or None where a bin has none. A mapping gives each threshold its own cut.
    observed : list, or a mapping of lists by threshold
        Each bin's counts by outcome. If the last edge is finite, give the events above it as one more entry, with
        one more response if you have it. They promise no signal, and can only raise a limit.
    exposure : float or list
        One for all bins, or one for each. It is that of any particle, before `selection` and the classifier. With
        `showers`, it is the exposure over which they were thrown.
    name : str, optional
        What messages call this data set.
    log10 : bool
        Whether energies are logarithms.
    selection, selection_uncertainty : float or list
        The share of the signal that the selection keeps, and its relative error, which moves all bins together.
        Leave out whatever `showers` already lose.
    all_particle_selection : float or list
        The share of all particles that the selection keeps. Only the limit on the fraction uses it.
    background_uncertainty, efficiency_uncertainty, exposure_uncertainty : float or mapping
        Relative errors that move all bins together. A mapping such as {"energy scale": 0.1} also moves the other
        data sets that name that source.
    showers : SignalShowers, or a mapping of them by threshold, optional
        The signal's simulation by true energy. Thresholds are then in true energy, and the signal's column of each
        response follows the assumed spectrum.

    Examples
    --------
    >>> import math
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[500, 2], [500, 19_998]], "predicted", ["photon", "proton"])
    >>> bu.DataSet([18, 18.5, math.inf], [response, response], [[1, 9000], [0, 700]], exposure=300, name="hybrid")
    DataSet 'hybrid': 2 bins from 18 to inf
    """

    edges: Any
    responses: ByThreshold[Sequence[Response | None]]
    observed: ByThreshold[Sequence[ByName]]
    exposure: ByBin
    _: KW_ONLY
    name: str | None = None
    log10: bool = True
    selection: ByBin = 1.0
    selection_uncertainty: ByBin = 0.0
    all_particle_selection: ByBin = 1.0
    background_uncertainty: Uncertainty = 0.0
    efficiency_uncertainty: Uncertainty = 0.0
    exposure_uncertainty: Uncertainty = 0.0
    showers: ByThreshold[SignalShowers] | None = None
    cuts: dict[float | None, tuple[EnergyBin, ...]] = field(init=False)
    """The checked bins under each threshold's cut, lowest first. The only key is None if all share one cut."""

    def __post_init__(self) -> None:
        if self.name is not None:
            checked_text(self.name, "name")
        object.__setattr__(self, "edges", checked_edges(self.edges, checks.flag(self.log10, "log10")))
        for kind in UNCERTAINTIES:
            given = getattr(self, kind)
            for size in given.values() if isinstance(given, Mapping) else [given]:
                checks.number(size, kind, 0, 1)
        object.__setattr__(self, "cuts", {threshold: self._bins(threshold) for threshold in self._thresholds()})

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        return f"DataSet{name}: {len(self.edges) - 1} bins from {self.edges[0]:g} to {self.edges[-1]:g}"

    @classmethod
    def from_events(
        cls,
        *,
        signal: Hashable,
        edges: ByEvent,
        exposure: ByBin,
        cut: Cuts,
        true: ByEvent,
        scores: ByEvent,
        energy: ByEvent,
        data_scores: ByEvent,
        data_energy: ByEvent,
        weights: ByEvent | None = None,
        true_energy: ByEvent | None = None,
        thrown: Ranges | None = None,
        log10: bool = True,
        **options: ByBin | Uncertainty | str,
    ) -> Self:
        """From simulated and observed events, and a cut on their score. Events below `edges` are left out.

        Parameters
        ----------
        signal : hashable
            The rare class. All other classes are pooled as "background", in the mix that their weights give.
        edges, exposure, log10
            As for `DataSet`.
        cut : float, list or mapping
            Events that score this or more are candidates. A list has a cut for each bin, and a mapping has one for
            each threshold.
        true, scores, energy : array_like
            Each simulated event's class, score and reconstructed energy.
        data_scores, data_energy : array_like
            Each observed event's score and reconstructed energy.
        weights : array_like, optional
            Each simulated event's weight. Weight the background to its real spectrum. With `thrown`, a signal event's
            weight is the number of thrown showers that it stands for, which is usually 1.
        true_energy : array_like, optional
            Each simulated event's true energy. Only the signal's are read, so the others may be NaN.
        thrown : Thrown or list of Thrown, optional
            The signal's showers before selection. It comes with `true_energy`.
        options
            Any other keyword of `DataSet`, such as `name` or `exposure_uncertainty`.

        Returns
        -------
        DataSet

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> bu.DataSet.from_events(
        ...     signal="photon", edges=[18, 19], exposure=300, cut=0.5,
        ...     true=["photon", "proton"], scores=[0.9, 0.1], energy=[18.2, 18.4],
        ...     data_scores=[0.2, 0.3, 0.7], data_energy=[18.1, 18.1, 18.6],
        ... ).observed
        [[1, 2], [0, 0]]
        """
        edges = checked_edges(edges, checks.flag(log10, "log10"))
        simulation = Sample.of(scores, energy, edges, log10, "scores", "energy")
        data = Sample.of(data_scores, data_energy, edges, log10, "data_scores", "data_energy")
        tallied = tally_events(signal, edges, log10, cut, simulation, data, true, weights, true_energy, thrown)
        return cls(edges, exposure=exposure, log10=log10, **tallied, **options)  # type: ignore[arg-type]

    def bins_under_cut_of(self, energy: float) -> tuple[EnergyBin, ...]:
        """All bins, under the cut of the highest threshold at or below a log10 energy, or else of the lowest."""
        chosen = next(iter(self.cuts))
        for threshold in self.cuts:
            if threshold is not None and log_threshold(threshold, self.log10) <= energy + ROUNDING:
                chosen = threshold
        return self.cuts[chosen]

    def bins_under_own_cuts(self) -> tuple[EnergyBin, ...]:
        """Each bin under the cut that belongs to its own energy."""
        return tuple(self.bins_under_cut_of(one.low)[one.number] for one in self.bins_under_cut_of(-math.inf))

    def _thresholds(self) -> list[float | None]:
        by_cut = [self.responses, self.observed] + ([] if self.showers is None else [self.showers])
        keys = [set(given) if isinstance(given, Mapping) else {None} for given in by_cut]
        if not keys[0] or any(other != keys[0] for other in keys):
            raise UnfoldError("for a cut per threshold, responses, observed and showers must have the same thresholds")
        if not isinstance(self.responses, Mapping):
            return [None]
        logs = {threshold: log_threshold(threshold, self.log10) for threshold in self.responses}
        return [*sorted(logs, key=logs.__getitem__)]

    def _bins(self, threshold: float | None) -> tuple[EnergyBin, ...]:
        """Check one cut's bins. Above a finite last edge there is one more, which has no exposure."""
        edges = self.edges if self.edges[-1] == math.inf else np.append(self.edges, math.inf)
        names, logs = bin_names(edges), logs_of(edges, self.log10)
        responses = self._one_for_each_bin(_of_cut(self.responses, threshold), "responses", None)
        observed = self._one_for_each_bin(_of_cut(self.observed, threshold), "observed", {})
        known = {i: require(one, "each response", (Response,)) for i, one in enumerate(responses) if one is not None}
        if not known:
            raise UnfoldError("no bin has a response" + ("" if threshold is None else f" for threshold {threshold:g}"))
        showers = self._checked_showers(_of_cut(self.showers, threshold))
        exposure = self._by_bin("exposure", checks.MAX_MAGNITUDE**0.25)
        if not exposure.any():
            raise UnfoldError("exposure is 0 in every bin")
        signal_exposure = exposure * self._by_bin("selection", 1)
        all_particle_exposure = exposure * self._by_bin("all_particle_selection", 1)
        selection_uncertainty = self._by_bin("selection_uncertainty", 1)
        bins = []
        for i, name in enumerate(names):
            nearest = known[min(known, key=lambda other: abs(other - i))]
            with about(f"bin {name}"):
                counts = nearest.align(observed[i], allow_empty=True)
            bins.append(
                EnergyBin(
                    number=i,
                    name=name,
                    low=float(logs[i]),
                    high=float(logs[i + 1]),
                    response=responses[i],
                    nearest_response=nearest,
                    observed=counts,
                    signal_exposure=float(signal_exposure[i]),
                    selection_uncertainty=float(selection_uncertainty[i]),
                    all_particle_exposure=float(all_particle_exposure[i]),
                    showers=showers,
                )
            )
        return tuple(bins)

    def _one_for_each_bin(self, given: Any, name: str, above_last_edge: Any) -> list[Any]:
        bins, closed = len(self.edges) - 1, self.edges[-1] < math.inf
        if not isinstance(given, list | tuple | np.ndarray) or len(given) not in (bins, bins + closed):
            more = ", and may have one more for the events above the last edge" if closed else ""
            raise UnfoldError(f"{name} must be a list with an entry for each of the {bins} bins{more}")
        return [*given, above_last_edge] if closed and len(given) == bins else list(given)

    def _by_bin(self, name: str, most: float) -> Array:
        """A field's value in each bin, and then 0 for the events above the last edge."""
        names, values = bin_names(self.edges), checks.numbers_of(getattr(self, name), name)
        if values.shape not in ((), (len(names),)):
            raise UnfoldError(f"{name} must be one number, or one for each of the {len(names)} bins")
        values = np.broadcast_to(values, len(names))
        checks.cells(values, name, ("bin", names), most=most)
        return np.append(values, 0)

    def _checked_showers(self, showers: SignalShowers | None) -> SignalShowers | None:
        if showers is not None:
            require(showers, "showers", (SignalShowers,))
            if showers.log10 != self.log10 or not np.array_equal(showers.edges, self.edges):
                raise UnfoldError("showers must be tallied with the data set's own edges and log10")
        return showers


def _of_cut(given: Any, threshold: float | None) -> Any:
    return given[threshold] if isinstance(given, Mapping) else given
