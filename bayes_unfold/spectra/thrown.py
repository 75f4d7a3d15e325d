"""What the simulation threw, before any selection. The acceptance is what was selected over this."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent, Names
from .energy import ROUNDING, as_given, as_log10

CELL_WIDTH = 0.02
"""The simulation is tallied in cells of true energy this narrow, so that the spectrum within one does not matter."""
MOST_DECADES = 12


@dataclass(frozen=True)
class Thrown:
    """Showers thrown with a power-law spectrum, whether they were selected or not.

    Several ranges, which may overlap, are a list of these. Where the classes differ, give a mapping by class.

    Parameters
    ----------
    events : float
        The number thrown of each class. For weighted events, the sum of their weights.
    index : float
        They were thrown as dN/dE ∝ E^−`index`, so 1 is flat in log E.
    low, high : float
        The range of true energy, as logarithms if the migration's energies are.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> [bu.Thrown(events=50_000, index=1, low=14, high=17), bu.Thrown(events=5000, index=2, low=17, high=18)][1]
    Thrown(events=5000, index=2, low=17, high=18)
    """

    events: float
    index: float
    low: float
    high: float

    def __post_init__(self) -> None:
        checks.number(self.events, "thrown events", 0, checks.MAX_MAGNITUDE, above=True)
        checks.number(self.index, "the thrown index", -10, 10)
        low = checks.number(self.low, "the thrown range's low end", -checks.MAX_MAGNITUDE)
        checks.number(self.high, "the thrown range's high end", low, above=True)

    @classmethod
    def from_histogram(
        cls, counts: ByEvent, edges: ByEvent, *, log10: bool = True, index: float | None = None
    ) -> list["Thrown"]:
        """The ranges that a histogram of thrown true energies describes.

        Parameters
        ----------
        counts : array_like
            The showers thrown in each bin.
        edges : array_like
            The bins' edges.
        log10 : bool
            Whether the edges are logarithms. It must be as for the migration.
        index : float, optional
            The power law within each bin. By default it is the gentler of the slopes to the two neighbouring bins,
            which is exact for one power law, and for steps between ranges that are flat in log E.

        Returns
        -------
        list of Thrown
            One for each bin that is not empty.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> [round(part.index, 6) for part in bu.Thrown.from_histogram([1000, 100, 10], [15, 16, 17, 18])]
        [2.0, 2.0, 2.0]
        """
        events, ends = checks.numbers_of(counts, "counts", ndim=1), checks.numbers_of(edges, "edges", ndim=1)
        logs = as_log10(ends, log10, "edges")
        if len(ends) != len(events) + 1 or (np.diff(logs) <= 0).any():
            raise UnfoldError(f"edges must be {len(events) + 1} increasing energies, one more than there are counts")
        checks.cells(events, "counts", ("bin", range(len(events))))
        indices = _local_indices(events, logs) if index is None else np.full(len(events), index)
        bins = zip(events.tolist(), indices.tolist(), pairwise(ends.tolist()), strict=True)
        return [cls(count, slope, low, high) for count, slope, (low, high) in bins if count]


def _local_indices(events: Array, edges: Array) -> Array:
    """Each bin's power-law index, from its neighbours: the gentler slope, or none if they disagree in sign."""
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.diff(np.log10(events / np.diff(edges))) / np.diff(edges[1:] + edges[:-1]) * 2
    slopes[~np.isfinite(slopes)] = np.nan
    below, above = np.append(np.nan, slopes), np.append(slopes, np.nan)
    below, above = np.where(np.isnan(below), above, below), np.where(np.isnan(above), below, above)
    gentler = np.where(np.abs(below) < np.abs(above), below, above)
    return np.clip(1 - np.where(below * above > 0, gentler, 0), -10, 10)


type Ranges = Thrown | Sequence[Thrown]
type ThrownByClass = Ranges | Mapping[Hashable, Ranges]


def _listed(ranges: Ranges) -> list[Thrown]:
    found = list(ranges) if isinstance(ranges, Sequence) else [ranges]
    if not found or not all(isinstance(part, Thrown) for part in found):
        raise UnfoldError(f"thrown must be a Thrown, a list of them, or either for each class, not {ranges!r:.60}")
    return found


def _ends(ranges: Sequence[Thrown], log10: bool) -> Array:
    return as_log10(np.array([(part.low, part.high) for part in ranges], float), log10, "the thrown range")


def cell_edges(thrown: ThrownByClass, log10: bool) -> Array:
    """The fine grid of true energy, which has an edge wherever a thrown range starts or stops."""
    groups = thrown.values() if isinstance(thrown, Mapping) and thrown else [thrown]
    breaks = np.unique(_ends([part for ranges in groups for part in _listed(ranges)], log10))  # type: ignore[arg-type]
    breaks = breaks[np.append(True, np.diff(breaks) > ROUNDING)]
    if not 2 * CELL_WIDTH <= breaks[-1] - breaks[0] <= MOST_DECADES:
        raise UnfoldError(f"the thrown range must span from {2 * CELL_WIDTH} to {MOST_DECADES} decades of energy")
    parts = [np.linspace(a, b, math.ceil((b - a) / CELL_WIDTH - ROUNDING) + 1)[:-1] for a, b in pairwise(breaks)]
    return np.concatenate([*parts, breaks[-1:]])


def in_cells(thrown: ThrownByClass, classes: Names, log10: bool) -> Array:
    """The showers thrown (class, cell) on the grid of `cell_edges`."""
    if isinstance(thrown, Mapping):
        by_position = dict(zip(labels.positions(thrown, classes, "thrown"), thrown.values(), strict=True))
        if missing := [name for b, name in enumerate(classes) if b not in by_position]:
            raise UnfoldError(f"thrown has no entry for {labels.listed(missing)}")
    else:
        by_position = dict.fromkeys(range(len(classes)), thrown)
    edges = cell_edges(thrown, log10)
    counts = np.zeros((len(classes), len(edges) - 1))
    for b, ranges in by_position.items():
        parts = _listed(ranges)
        for part, (low, high) in zip(parts, _ends(parts, log10), strict=True):
            counts[b] += part.events * _power_law_shares(edges, part.index, low, high)
        used = np.flatnonzero(counts[b])
        if len(gap := np.flatnonzero(counts[b, used[0] : used[-1]] == 0)):
            start = as_given(edges[used[0] + gap[0]], log10)
            raise UnfoldError(f"the thrown ranges of {classes[b]!r} leave a gap above {start:g}, which data would fill")
    return counts


def _power_law_shares(edges: Array, index: float, low: float, high: float) -> Array:
    """Each cell's share of a power law between `low` and `high`."""
    widths, slope = np.diff(edges), (1 - index) * math.log(10)
    middles = edges[:-1] + widths / 2
    integrals = np.exp(slope * (edges[:-1] - low)) * widths * special.exprel(slope * widths)
    integrals[(middles < low) | (middles > high)] = 0
    if not integrals.any():
        raise UnfoldError("a thrown range is too narrow to hold a spectrum")
    return integrals / integrals.sum()
