"""One limit on a flux from several detectors, periods or energy bins."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._support import checks
from .._support.arguments import checked
from .._support.display import Description, Result, plain
from .._support.errors import MethodError, UnfoldError
from .._support.safety import about
from .._support.types import Array, Seed
from ..composition.fitting import POOR_FIT
from . import display
from .channel import UNCERTAINTIES, Channel
from .combination import TOYS, Combination
from .excess import Significance
from .expected import ExpectedLimit
from .method_names import LimitMethod
from .methods import METHODS, checked_level, method_named
from .search_data import SearchData
from .upper import data_warnings

MAX_CHANNELS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class CombinedLimit(Result):
    """An upper limit on the flux that several channels share.

    Attributes
    ----------
    signal : hashable
        The name of the rare class.
    method : str
        How the limit was set.
    level : float
        The confidence or credible level, as a probability.
    flux : float
        The limit, in units of 1/exposure.
    count : float
        The same limit on the signal events expected in all channels together, before the classifier.
    fraction : float
        That count over the number of events, but at most 1; NaN if there are no events.
    expected : ExpectedLimit
        The limits on the flux to expect if there is no signal.
    significance : Significance
        The test for an excess in all channels together. It does not count other searches that you tried.
    channels : tuple of Channel
        The channels, each with the uncertainties that all share added to its own.
    candidates, background : numpy.ndarray
        For each channel, the events in the outcomes that favour the signal, and those that the background explains.
    seed : int
        Of the toys behind `expected`. The limit itself is not random.
    warnings : tuple of str
        Reasons to doubt the numbers.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> perfect = bu.Response.from_probabilities([[1, 0], [0, 1]], "predicted", float("inf"), ["photon", "proton"])
    >>> limit = bu.combined_limit([bu.Channel(perfect, [0, 50], 300), bu.Channel(perfect, [0, 90], 700)], "photon")
    >>> round(limit.flux, 6), round(limit.count, 3)
    (0.002996, 2.996)
    """

    signal: Hashable
    method: str
    level: float
    flux: float
    count: float
    fraction: float
    seed: int
    channels: tuple[Channel, ...] = field(repr=False)
    data_sets: tuple[Hashable, ...] = field(repr=False)
    """What tells whether a channel of another search holds the same events: its name, or else the channel itself."""
    combination: Combination = field(repr=False)

    @cached_property
    def with_background(self) -> Combination:
        """The channels with their background subtracted, whatever the method does."""
        if METHODS[self.method].subtracts_background:
            return self.combination
        return Combination.of(self.channels, self.signal)

    @property
    def exposure(self) -> float:
        """The summed exposure."""
        return sum(channel.exposure for channel in self.channels)

    @property
    def names(self) -> list[Hashable]:
        """Each channel's name, or else its number."""
        return _names(self.channels)

    @property
    def candidates(self) -> Array:
        """Each channel's events in the outcomes that favour the signal."""
        return np.array([region.candidates.sum() for region in self.with_background.reduction.regions])

    @property
    def background(self) -> Array:
        """The candidates that each channel's background should give."""
        return np.array([region.background.sum() for region in self.with_background.reduction.regions])

    @cached_property
    def expected(self) -> ExpectedLimit:
        """The limits on the flux to expect if there is no signal."""
        counts = self.combination.expected(
            METHODS[self.method].on_bins, self.level, self.seed, truth=self.with_background
        )
        return ExpectedLimit.of_bands(self.method, self.level, [count / self.exposure for count in counts], TOYS)

    @cached_property
    def significance(self) -> Significance:
        """The local significance of an excess in all channels together."""
        return Significance.by_saddlepoint(self.with_background.excess.p_value)

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]  # they take a fit of each channel
        """Reasons to doubt the numbers."""
        found = [
            f"Channel {name}: {text}"
            for name, channel in zip(self.names, self.channels, strict=True)
            for text in data_warnings(_search_data(channel, self.signal))
        ]
        if len(self.channels) > 1 and (p_value := self.with_background.disagreement) < POOR_FIT:
            found.append(
                f"No one flux describes all channels (p = {p_value:.2g}), so the limit cannot be trusted. Check their "
                "backgrounds and exposures, and any spectrum that you assumed."
            )
        return tuple(found)

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.combined_limit(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON."""
        derived = ("exposure", "names", "candidates", "background", "expected", "significance", "warnings")
        return super().to_dict() | {name: plain(getattr(self, name)) for name in derived}


@checked
def combined_limit(
    channels: Iterable[Channel],
    signal: Hashable,
    level: float = 0.95,
    method: LimitMethod = "bayes",
    *,
    seed: Seed = None,
    background_uncertainty: float = 0.0,
    efficiency_uncertainty: float = 0.0,
    exposure_uncertainty: float = 0.0,
) -> CombinedLimit:
    """An upper limit on one flux from several channels, with its expected bands and the significance.

    Parameters
    ----------
    channels : list of Channel
        Detectors, periods or energy bins. No event may be in two of them.
    signal : hashable
        The name of the rare class.
    level : float
        The confidence or credible level, as a probability.
    method : {"bayes", "cls", "profile", "feldman-cousins", "conservative"}
        How the limit is set. The first three weigh each channel by what it is worth. The last two add up the
        candidates, and so need one cut in each channel.
    seed : int or numpy.random.Generator, optional
        Makes the expected bands reproducible.
    background_uncertainty, efficiency_uncertainty, exposure_uncertainty : float
        Relative systematic errors that move all channels together. They come on top of each channel's own.

    Returns
    -------
    CombinedLimit
        Quote its `flux`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> north = bu.Response.from_counts([[500, 20], [500, 199_980]], "predicted", ["photon", "proton"])
    >>> south = bu.Response.from_counts([[800, 90], [200, 299_910]], "predicted", ["photon", "proton"])
    >>> channels = [bu.Channel(north, [1, 9_999], exposure=300), bu.Channel(south, [7, 19_993], exposure=700)]
    >>> round(bu.combined_limit(channels, "photon").flux, 3)
    0.011
    """
    given = _checked_channels(channels)
    shared = (background_uncertainty, efficiency_uncertainty, exposure_uncertainty)
    sizes = {kind: checks.number(size, kind, 0, 1) for kind, size in zip(UNCERTAINTIES, shared, strict=True)}
    complete = tuple(_with_shared(channel, number, sizes) for number, channel in enumerate(given))
    for name, channel in zip(_names(given), given, strict=True):
        with about(f"channel {name}"):
            SearchData.of(channel.response, channel.counts, signal)

    chosen = method_named(method)
    combination = Combination.of(complete, signal, subtract_background=chosen.subtracts_background)
    if chosen.adds_candidates and np.bincount(combination.reduction.channel).max() > 1:
        raise MethodError(f"{method} needs one cut in each channel, not score bins; use bayes, cls or profile")
    count = combination.limit(chosen.on_bins, checked_level(level))
    return CombinedLimit(
        signal=signal,
        method=method,
        level=level,
        flux=count / sum(channel.exposure for channel in given),
        count=count,
        fraction=min(count / combination.events, 1.0) if combination.events else math.nan,
        seed=checks.seed_number(seed),
        channels=complete,
        data_sets=tuple(channel if channel.name is None else channel.name for channel in given),
        combination=combination,
    )


def _names(channels: Iterable[Channel]) -> list[Hashable]:
    return [number if channel.name is None else channel.name for number, channel in enumerate(channels, 1)]


def _checked_channels(channels: Iterable[Channel]) -> tuple[Channel, ...]:
    given = tuple(channels) if isinstance(channels, Iterable) and not isinstance(channels, Mapping) else ()
    if not given or not all(isinstance(channel, Channel) for channel in given):
        raise UnfoldError("channels must be a list of one or more Channel(response, observed, exposure)")
    if len(given) > MAX_CHANNELS:
        raise UnfoldError(f"{len(given):,} channels are past the limit of {MAX_CHANNELS:,}")
    names = [channel.name for channel in given if channel.name is not None]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise UnfoldError(f"two channels are named {twice!r}; each needs events and a name of its own")
    return given


def _with_shared(channel: Channel, number: int, sizes: Mapping[str, float]) -> Channel:
    """The channel with every source of uncertainty named, those that all channels share among them."""
    named: dict[str, Any] = {}
    for kind, size in sizes.items():
        named[kind] = channel.sources(kind, own=f"{kind} of channel {number + 1}")
        if size:
            named[kind][f"{kind} of all channels"] = size
    return replace(channel, **named) if any(named.values()) else channel


def _search_data(channel: Channel, signal: Hashable) -> SearchData:
    """For judging the fit, in which a background that is uncertain may be further off."""
    relative = min(math.hypot(*channel.sources("background_uncertainty", own=None).values()), 1)
    data = SearchData.of(channel.response, channel.counts, signal)
    return replace(data, background_uncertainty=min(relative, data.most_background_uncertainty))
