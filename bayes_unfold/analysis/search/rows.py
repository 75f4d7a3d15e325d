"""A search's limits under all models, as rows of the most cautious numbers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._support.intervals import Interval
from ...composition.default_interval import established
from ...limits.excess import sigmas
from ...response.binning import bin_names, edge_labels
from ...thresholds.result import IntegralLimits
from ...thresholds.rows import Bands, RangeLimit, ThresholdLimit
from ..settings import UNNAMED, Common
from ..solve import Solved
from .result import ChannelRow, Flux, Search, SearchRow


def weakness(limit: float) -> float:
    """No limit at all is the weakest."""
    return math.inf if math.isnan(limit) else limit


def weakest(analysis: Common, by_model: dict[str, IntegralLimits], kind: str) -> tuple[list[SearchRow], Any]:
    """For each "integral" or "differential" limit, a summary over the models, and the weakest model's own result."""
    rows, weakest = [], []
    for alternatives in zip(*(getattr(limits, kind) for limits in by_model.values()), strict=True):
        of_model = dict(zip(by_model, alternatives, strict=True))
        model = max(of_model, key=lambda name: weakness(of_model[name].flux))
        found = of_model[model]
        weakest.append(found)
        row = SearchRow(_name(analysis, found.low, kind), found.low, found.high, model)
        if not math.isnan(found.flux):
            local = max(own.significance.p_value for own in alternatives)
            overall = max(by_model[name].global_p_value(own) for name, own in of_model.items())
            row = _with_p_values(_with_limit(row, found), local, overall, analysis.level)
        rows.append(row)
    return rows, tuple(weakest)


def _name(analysis: Common, low: float, kind: str) -> str:
    if analysis.energy is None:
        return "all"
    edges = analysis.energy.edges
    return (edge_labels(edges, 6) if kind == "integral" else bin_names(edges))[edges.index(low)]


def _with_limit(row: SearchRow, found: RangeLimit) -> SearchRow:
    row = replace(
        row,
        events=found.events,
        candidates=found.candidates,
        background=found.background,
        exposure=found.exposure,
        flux=found.flux,
        fraction=found.fraction if isinstance(found, ThresholdLimit) else math.nan,
    )
    return _with_bands(row, found.expected) if found.expected else row


def _with_bands(row: SearchRow, expected: Bands) -> SearchRow:
    return replace(
        row,
        expected_median=expected.median,
        expected_68_low=expected.band_68.low,
        expected_68_high=expected.band_68.high,
        expected_95_low=expected.band_95.low,
        expected_95_high=expected.band_95.high,
    )


def _with_p_values(row: SearchRow, local: float, overall: float, level: float) -> SearchRow:
    return replace(
        row,
        local_p_value=local,
        local_z=sigmas(local),
        global_p_value=overall,
        global_z=sigmas(overall),
        established=bool(established(np.array(overall), level)),
    )


def channels(analysis: Common, rows: list[SearchRow], limits: Sequence[ThresholdLimit]) -> Iterator[ChannelRow]:
    """The channels behind each threshold's limit."""
    for row, limit in zip(rows, limits, strict=True):
        if (combined := limit.combined) is None:
            continue
        counted = zip(combined.channels, combined.candidates.tolist(), combined.background.tolist(), strict=True)
        for channel, candidates, background in counted:
            name, _, bin_name = str(channel.name).rpartition(", ")
            yield ChannelRow(
                threshold=row.name,
                data_set=UNNAMED if UNNAMED in analysis.parts else name,
                bin=bin_name if analysis.energy else "all",
                events=float(channel.counts.sum()),
                candidates=candidates,
                background=background,
                exposure=float(channel.exposure),
            )


def of_only_bin(row: SearchRow, analysis: Common, models: list[Solved]) -> SearchRow:
    """With nothing to combine, the row has the bin's own limit, which is that of `upper_limit`."""
    limit = analysis.limit
    assert limit is not None
    if any(found.error for found in models):
        return SearchRow(row.name, row.low, row.high, row.model)

    def flux(found: Solved) -> float:
        assert found.limit is not None and found.response is not None
        exposure, error = (limit.exposure or [1.0])[0], limit.exposure_uncertainty
        if found.selection:
            efficiency, of_selection = (values[found.response.index(limit.signal)] for values in found.selection)
            exposure, error = exposure * efficiency, min(math.hypot(error, of_selection), 1)
        return found.limit.flux(exposure, exposure_uncertainty=error).flux

    found = max(models, key=flux)
    assert found.limit is not None and found.expected is not None
    per_count, expected = flux(found) / found.limit.count, found.expected
    p_value = max(other.significance.p_value for other in models if other.significance)
    row = replace(row, model=found.model, flux=flux(found))
    if found.selection is None:
        row = replace(row, fraction=found.limit.fraction)
    scaled = (Interval(band.low * per_count, band.high * per_count) for band in (expected.band_68, expected.band_95))
    row = _with_bands(row, Bands(expected.median * per_count, *scaled))
    return _with_p_values(row, p_value, p_value, analysis.level)


def fluxes_of(analysis: Common, search: Search | None) -> list[Flux]:
    """The flux limits of each bin and above its lower edge, with energies in their plain unit."""
    energy = analysis.energy
    if not analysis.has_exposure:
        return []
    if energy is None:
        return [Flux(bin="all", in_bin=search.integral[0].flux if search else math.nan)]
    integral: Sequence[Any] = search.weakest.integral if search else ()
    differential: Sequence[Any] = search.weakest.differential if search else ()
    above, within = {row.low: row.flux for row in integral}, {row.low: row for row in differential}
    edges = energy.energies
    centres = np.sqrt(edges[1:]) * np.sqrt(edges[:-1])
    return [
        Flux(
            bin=name,
            in_bin=within[low].flux if low in within else math.nan,
            energy=centres[i] if math.isfinite(centres[i]) else math.nan,
            differential=within[low].differential if low in within else math.nan,
            threshold=edges[i],
            integral=above.get(low, math.nan),
        )
        for i, (name, low) in enumerate(zip(bin_names(energy.edges), energy.edges, strict=False))
    ]
