"""The channels, samples and parameters that state a search in HistFactory's terms.

Each class is a sample, and each outcome a bin. A class's test set is a channel of its own, tied to the data by a
`shapefactor`: one free factor for each cell. That is a Poisson constraint, like `shapesys`. Unlike it, it can be shared
between channels, and it leaves an empty cell free to hold some background.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._support import labels
from .._support.types import Array, Names
from ..limits.regions import Regions

type Json = dict[str, Any]

STRENGTH = "mu"

_HEADROOM = 10.0
"""A factor is bounded at this many times the most that the counts suggest."""
_LEAST_FACTOR = 1e-10
"""As pyhf bounds its own factors. At 0, a bin that holds events would have no likelihood."""
_LEAST_YIELD = 1e-10
"""For the same reason, this stands for an exact rate of 0."""
_LEAST_SHARE = 0.01
"""A background that seems absent starts at this share of the events, so that its factor has a useful scale."""
_LARGEST_SAFE_COUNT = 1e6
"""pyhf's default fit takes gradients by differences. Rounding spoils them from about 1e7 events in a bin, silently."""
_MARGIN_OVER_CANDIDATES = 50.0
"""A bin of this many times the candidates adds at most 1% to the error of their excess."""


class Model(NamedTuple):
    """The parts of a workspace. `parameters` has the starting values and bounds of all but the signal strength."""

    channels: list[Json]
    observations: list[Json]
    parameters: list[Json]
    largest_count: float
    """Any bin that holds more is scaled down to this."""


class _Sample(NamedTuple):
    """One class in one channel of data. Each array has an entry for each bin."""

    name: str
    channel: str
    is_signal: bool
    events: float
    """What the class is expected to have when its normalisation is 1."""
    rates: Array
    observed: Array
    in_signal_region: Array
    systematics: Mapping[str, float]
    test_set: Hashable
    """Equal for samples that have the same test events; None if the rates are exact."""
    test_events: Array
    yield_per_test_event: Array


def model_of(titles: Sequence[str], regions: Sequence[Regions], unit: float, *, scale_down: bool) -> Model:
    """The model in which a signal strength of 1 is the flux `unit`."""
    taken: set[str] = set()
    bin_orders: dict[frozenset[Hashable], Names] = {}
    by_channel: list[list[_Sample]] = []
    for title, region in zip(titles, regions, strict=True):
        outcomes = region.channel.response.outcomes
        # Factors are shared by position, so channels that may share a test set list their outcomes alike.
        order = labels.positions(bin_orders.setdefault(frozenset(outcomes), outcomes), outcomes, "outcomes")
        by_channel.append(_samples(_new_name(title, taken), region, order, unit))

    sharing: dict[Hashable, list[_Sample]] = defaultdict(list)
    for samples in by_channel:
        for sample in samples:
            if sample.test_set is not None:
                sharing[sample.test_set].append(sample)
    test_sets = {key: _TestSet.of(users, taken) for key, users in sharing.items()}

    model = Model([], [], [], largest_count=_safe_count(by_channel) if scale_down else math.inf)
    for samples in by_channel:
        stated = []
        for sample in samples:
            normalisation = STRENGTH
            if not sample.is_signal:
                normalisation = _new_name(f"normalisation of {sample.name} in {sample.channel}", taken)
                model.parameters.append(_factors(normalisation, [(sample.observed.sum() + 1) / sample.events]))
            stated += _stated(sample, normalisation, test_sets.get(sample.test_set))
        _add_channel(model, samples[0].channel, samples[0].observed, stated)
    for test_set in test_sets.values():
        events = _sample("test events", test_set.nominal, [_modifier(test_set.name, "shapefactor")])
        _add_channel(model, test_set.name, test_set.observed, [events])
        model.parameters.append(_factors(test_set.name, test_set.most / test_set.nominal))
    return model


def _samples(title: str, regions: Regions, order: list[int], unit: float) -> list[_Sample]:
    channel, response = regions.channel, regions.channel.response
    cells = response.cells
    backgrounds = np.maximum(regions.sizes, max(_LEAST_SHARE * channel.counts.sum(), 1))
    events = np.insert(backgrounds, regions.signal, unit * channel.exposure)
    samples, taken = [], set[str]()
    for column, name in enumerate(response.classes):
        is_signal = column == regions.signal
        test_events, per_test_event = cells.size[:, column], cells.weight[:, column] / cells.totals[column]
        if is_signal and not cells.exact[column]:
            # No free normalisation absorbs the noise of the signal's total. So its cells get their binomial errors,
            # as if one more test event had fallen elsewhere.
            share_elsewhere = 1 - response.matrix[:, column] / (1 + per_test_event)
            test_events, per_test_event = test_events / share_elsewhere, per_test_event * share_elsewhere
        sample = _Sample(
            name=_new_name(str(name), taken),
            channel=title,
            is_signal=is_signal,
            events=float(events[column]),
            rates=response.matrix[order, column],
            observed=channel.counts[order],
            in_signal_region=regions.in_signal_region[order],
            systematics=_systematics(regions, column),
            test_set=None if cells.exact[column] else regions.test_sets[column],
            test_events=test_events[order],
            yield_per_test_event=events[column] * per_test_event[order],
        )
        samples.append(sample)
    return samples


def _systematics(regions: Regions, column: int) -> dict[str, float]:
    """The relative size of each source that moves this class, by the name of its parameter."""
    channel = regions.channel
    sizes: dict[str, float] = defaultdict(float)
    if column == regions.signal:
        for kind in ("efficiency_uncertainty", "exposure_uncertainty"):
            for source, size in channel.sources(kind, own=kind).items():
                sizes[f"signal: {source}"] += size
        return sizes
    # Events that pass are also missing from the other outcomes. The free normalisation supplies that side.
    rejected = channel.response.matrix[~regions.in_signal_region, column].sum()
    for source, size in channel.sources("background_uncertainty", own="background_uncertainty").items():
        sizes[f"background: {source}"] = size / max(rejected, size)
    return sizes


class _TestSet(NamedTuple):
    """One class's test events. In each cell a factor of 1 stands for `nominal` events, and a fit finds at `most`."""

    name: str
    observed: Array
    nominal: Array
    most: Array

    @classmethod
    def of(cls, users: Sequence[_Sample], taken: set[str]) -> "_TestSet":
        observed = users[0].test_events
        in_data = np.sum([sample.observed for sample in users], axis=0)
        yields = np.sum([sample.yield_per_test_event for sample in users], axis=0)
        if_empty = np.minimum((1 + in_data) / (1 + yields), 1)  # no more than the data have room for
        name = _new_name(f"test set of {users[0].name}", taken)
        return cls(name, observed, nominal=np.where(observed > 0, observed, if_empty), most=observed + in_data + 1)


def _safe_count(by_channel: Sequence[Sequence[_Sample]]) -> float:
    """The count to which larger bins can be scaled down, so that pyhf can fit them and next to nothing is lost.

    It follows the effective candidates: the background of one bin that has all the passing signal, and measures it as
    well as the real bins do.
    """
    signal = information = 0.0
    for samples in by_channel:
        variance = samples[0].observed + 1
        for sample in samples:
            if sample.is_signal:
                passing = sample.events * sample.rates * sample.in_signal_region
            else:
                variance = variance + sample.yield_per_test_event**2 * (sample.test_events + 1)
        signal += passing.sum()
        information += (passing**2 / variance).sum()
    candidates = signal**2 / information if information else 0.0
    return float(max(_LARGEST_SAFE_COUNT, math.ceil(_MARGIN_OVER_CANDIDATES * candidates)))


def _stated(sample: _Sample, normalisation: str, test_set: _TestSet | None) -> list[Json]:
    """A `normsys` scales a whole sample. So a background that has one is split into its signal region and the rest."""
    modifiers = [_modifier(normalisation, "normfactor")]
    if test_set is None:
        yields = np.maximum(sample.events * sample.rates, _LEAST_YIELD)
    else:
        yields = sample.yield_per_test_event * test_set.nominal
        modifiers.append(_modifier(test_set.name, "shapefactor"))
    log_normal = [
        _modifier(name, "normsys", {"hi": math.exp(size), "lo": math.exp(-size)})
        for name, size in sample.systematics.items()
    ]
    if sample.is_signal:
        return [_sample(f"signal: {sample.name}", yields, modifiers + log_normal)]
    if not log_normal:
        return [_sample(f"background: {sample.name}", yields, modifiers)]
    return [
        _sample(
            f"passing background: {sample.name}", np.where(sample.in_signal_region, yields, 0), modifiers + log_normal
        ),
        _sample(f"rejected background: {sample.name}", np.where(sample.in_signal_region, 0, yields), modifiers),
    ]


def _new_name(wanted: str, taken: set[str]) -> str:
    """Names that read alike, such as 1 and "1", would be one thing to pyhf. Later ones get a number."""
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted} ({number})"
    taken.add(name)
    return name


def _add_channel(model: Model, name: str, observed: Array, samples: list[Json]) -> None:
    """Scaling a bin's count and all its yields alike leaves the best fit where it was."""
    kept = np.minimum(observed, model.largest_count)
    scale = np.divide(kept, observed, out=np.ones(len(observed)), where=observed > 0)
    samples = [sample | {"data": (scale * sample["data"]).tolist()} for sample in samples]
    model.channels.append({"name": name, "samples": samples})
    model.observations.append({"name": name, "data": kept.tolist()})


def _sample(name: str, yields: Array, modifiers: Iterable[Json]) -> Json:
    return {"name": name, "data": yields.tolist(), "modifiers": [dict(modifier) for modifier in modifiers]}


def _modifier(name: str, kind: str, data: Json | None = None) -> Json:
    return {"name": name, "type": kind, "data": data}


def _factors(name: str, most: Iterable[float]) -> Json:
    """Factors that start at 1."""
    bounds = [[_LEAST_FACTOR, _HEADROOM * max(float(value), 1)] for value in most]
    return {"name": name, "inits": [1.0] * len(bounds), "bounds": bounds}
