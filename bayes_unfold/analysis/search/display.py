"""How a search is shown: one limit for each threshold first, and then whether to trust it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import astuple, fields
from typing import TYPE_CHECKING, Any

from ..._support.display import Table, percent
from ..settings import UNNAMED, Common
from .result import Search, SearchRow

if TYPE_CHECKING:
    from ..result import AnalysisResult

LEADING = ("integral_limits", "checks")
"""The tables that stand before all else."""

_NOTHING = "none"
_BAND_PRECISION = 1.02
"""Bands come from toys, and a limit with no candidates lies on the very end of its band."""


def tables(result: AnalysisResult) -> dict[str, Table | None]:
    """The tables of a search as a reader sees them, by file name."""
    analysis, search = result.analysis, result.search
    if search is None:
        return {}
    return {
        "integral_limits": _integral(result, search),
        "checks": _checks(result, search),
        "model_spectra": _spectra(analysis, search),
        "differential_limits": _differential(result, search),
        "limits_by_index": _by_index(analysis, search),
        "channels": _channels(analysis, search),
    }


def exact_tables(search: Search | None) -> dict[str, Table | None]:
    """The same with a column for each field of the rows, for programs to read."""
    if search is None:
        return {}

    def table(rows: Sequence[Any]) -> Table | None:
        return Table("", [field.name for field in fields(rows[0])], list(map(astuple, rows))) if rows else None

    return {
        "integral_limits": table(search.integral),
        "model_spectra": table(search.spectra),
        "channels": table(search.channels),
        "differential_limits": table(search.differential),
        "limits_by_index": table(search.by_index),
    }


def _number(value: float) -> str:
    """Three figures, which is more than a limit's own precision."""
    if math.isnan(value):
        return _NOTHING
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:#.3g}" if value else "0"


def _small(value: float) -> str:
    """A flux or a fraction, in one notation down a column."""
    return _NOTHING if math.isnan(value) else f"{value:.2e}"


def _count(value: float) -> str:
    return _NOTHING if math.isnan(value) else f"{value:,.0f}"


def _energy_heading(analysis: Common, search: Search) -> str:
    energy, kind = analysis.energy, "true" if search.true_energy else "reconstructed"
    if energy is None:
        return ""
    return f"log10 {kind} energy" if energy.log10 else f"{kind} energy [{energy.unit}]"


def _quantity(analysis: Common) -> str:
    assert analysis.limit is not None
    return f"flux in 1/({analysis.limit.exposure_unit})" if analysis.has_exposure else "count of events"


def _limit_table(result: AnalysisResult, search: Search, title: str, rows: list[SearchRow], integral: bool) -> Table:
    """The columns that thresholds and bins share; thresholds also have a fraction."""
    analysis = result.analysis
    text = _small if analysis.has_exposure else _number
    names = [f"≥ {row.name}" if integral and analysis.energy else row.name for row in rows]
    columns = {
        _energy_heading(analysis, search): names,
        "candidates": [_count(row.candidates) for row in rows],
        "background": [_number(row.background) for row in rows],
        "flux limit" if analysis.has_exposure else "count limit": [text(row.flux) for row in rows],
        "expected": [text(row.expected_median) for row in rows],
        "68% band": [f"{text(row.expected_68_low)} to {text(row.expected_68_high)}" for row in rows],
    }
    if integral:
        columns["fraction limit"] = [_small(row.fraction) for row in rows]
    elif analysis.has_exposure:
        columns["dΦ/dE limit"] = [_small(found.differential) for found in search.weakest.differential]
    columns["local σ"] = [_NOTHING if math.isnan(row.local_z) else f"{row.local_z:.1f}" for row in rows]
    columns["global σ"] = [_NOTHING if math.isnan(row.global_z) else f"{row.global_z:.1f}" for row in rows]
    if len(result.solved) > 1:
        columns["weakest model"] = [row.model for row in rows]
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)))


def _integral(result: AnalysisResult, search: Search) -> Table:
    analysis, limit = result.analysis, result.analysis.limit
    assert limit is not None
    title = f"{percent(analysis.level)} upper limits on {limit.signal} ({limit.method}): {_quantity(analysis)}"
    if analysis.energy:
        title += f" above each threshold, for a spectrum E^−{limit.spectral_index:g}"
    return _limit_table(result, search, title, search.integral, integral=True)


def _differential(result: AnalysisResult, search: Search) -> Table | None:
    analysis = result.analysis
    if analysis.energy is None:
        return None
    title = f"Limits within each bin: {_quantity(analysis)}"
    if analysis.has_exposure:
        title += f", and that per {analysis.energy.unit} at the bin's logarithmic centre"
    return _limit_table(result, search, title, search.differential, integral=False)


def _checks(result: AnalysisResult, search: Search) -> Table:
    rows = [["Is there a signal?", signal_verdict(result.analysis, search)]]
    limited = [row for row in search.integral if not math.isnan(row.expected_median)]
    if limited:
        outside = [row.name for row in limited if not _is_expected(row)]
        verdict = "Yes: each limit above lies in its expected 95% band."
        if outside:
            where = f" at {', '.join(outside)}" if result.analysis.energy else ""
            verdict = f"No: outside the expected 95% band{where}. Quote the expected limit too."
        rows.append(["Are the limits as expected?", verdict])
    if len(search.by_model) > 1 and limited:
        fluxes = zip(*([row.flux for row in limits.integral] for limits in search.by_model.values()), strict=True)
        spread = max((1 - min(own) / max(own) for own in fluxes if not any(map(math.isnan, own))), default=0)
        rows.append(["Does the model matter?", f"The others' limits are up to {spread:.0%} lower than the weakest."])
    verdict = "No check raised a warning."
    if count := len(result.warnings):
        verdict = "Yes: read the warning." if count == 1 else f"Yes: read the {count} warnings."
    rows.append(["Is there reason for doubt?", verdict])
    return Table("Checks", ["question", "answer"], rows)


def _is_expected(row: SearchRow) -> bool:
    return row.expected_95_low / _BAND_PRECISION <= row.flux <= row.expected_95_high * _BAND_PRECISION


def signal_verdict(analysis: Common, search: Search) -> str:
    """A sentence on whether the search found a signal."""
    best = search.largest_excess
    if best is None:
        return "Nothing could be searched."
    if best.local_z == 0:
        return "Not established: the best fit has no signal."
    where = ""
    if analysis.energy:
        where = f", above {best.name}," if best in search.integral else f", in {best.name},"
    verdict = f"Established at {percent(analysis.level)}" if best.established else "Not established"
    return f"{verdict}: the largest excess{where} is {best.local_z:.1f}σ local and {best.global_z:.1f}σ global."


def _spectra(analysis: Common, search: Search) -> Table | None:
    if not search.spectra:
        return None
    rows = [
        [
            row.name,
            _number(row.signal_events),
            _number(row.factor),
            _number(row.expected_factor),
            f"excluded, by a factor of {_number(1 / row.factor)}" if row.excluded else "not excluded",
        ]
        for row in search.spectra
    ]
    title = f"Model spectra: {percent(analysis.level)} upper limits on the factor that multiplies each"
    return Table(title, ["spectrum", "signal events", "limit", "expected", "verdict"], rows)


def _channels(analysis: Common, search: Search) -> Table | None:
    rows = search.channels
    if len(rows) < 2:
        return None
    assert analysis.limit is not None
    columns = {}
    if analysis.energy:
        columns[_energy_heading(analysis, search)] = [f"≥ {row.threshold}" for row in rows]
    if UNNAMED not in analysis.parts:
        columns["data set"] = [row.data_set for row in rows]
    if analysis.energy:
        columns["reconstructed bin"] = [row.bin for row in rows]
    columns["events"] = [_count(row.events) for row in rows]
    columns["candidates"] = [_count(row.candidates) for row in rows]
    columns["background"] = [_number(row.background) for row in rows]
    if analysis.has_exposure:
        columns[f"signal's exposure [{analysis.limit.exposure_unit}]"] = [_number(row.exposure) for row in rows]
    return Table("The channels behind each limit", list(columns), list(zip(*columns.values(), strict=True)))


def _by_index(analysis: Common, search: Search) -> Table | None:
    if not search.by_index:
        return None
    indices = dict.fromkeys(row.spectral_index for row in search.by_index)
    header = [_energy_heading(analysis, search), *(f"E^−{index:g}" for index in indices)]
    rows = [
        [f"≥ {own.name}", *(_small(row.flux) for row in search.by_index if row.threshold == own.name)]
        for own in search.integral
        if not math.isnan(own.flux)
    ]
    return Table(f"Limits on the {_quantity(analysis)} for other spectra", header, rows)
