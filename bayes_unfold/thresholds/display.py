"""How limits by energy are shown."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .._support.display import Description, Table, format_number, percent
from ..spectra.quoted import per_exposure
from .edges import log_threshold
from .rows import Bands, RangeLimit

if TYPE_CHECKING:
    from .result import IndexScan, IntegralLimits, ModelLimit

_NONE = "none"
_BAND_HEADER = ("expected", "68% band", "95% band")


def flux_unit(exposure_unit: str | None) -> str:
    """The unit of an integral flux."""
    return per_exposure(None) if exposure_unit is None else f"1 {per_exposure(exposure_unit)}"


def _short(value: float) -> str:
    return _NONE if math.isnan(value) else f"{value:.3g}"


def _band_cells(bands: Bands | None) -> list[str]:
    if bands is None:
        return [""] * len(_BAND_HEADER)
    return [_short(bands.median), *(f"{_short(low)} to {_short(high)}" for low, high in (bands.band_68, bands.band_95))]


def _count_cells(row: RangeLimit) -> list[Any]:
    if row.significance is None:
        return ["", "", ""]
    return [f"{row.candidates:,.0f}", format_number(float(f"{row.background:.3g}")), f"{row.significance.p_value:.2g}"]


def integral_limits(result: "IntegralLimits") -> Description:
    """A table each for the integral flux, the integral fraction and the differential flux."""
    kind = "true" if result.true_energy else "reconstructed"
    energy = f"log10(E/{result.unit})" if result.log10 else f"E ({result.unit})"
    limits = f"{percent(result.level)} upper limits on the"
    per = per_exposure(result.exposure_unit)
    counts = ["candidates", "background", "local p"]
    flux = Table(
        f"{limits} integral flux of {result.signal} [{flux_unit(result.exposure_unit)}], above {kind} energy",
        [energy, *counts, "limit", *_BAND_HEADER],
        [[f"{r.low:g}", *_count_cells(r), _short(r.flux), *_band_cells(r.expected)] for r in result.integral],
    )
    fraction = Table(
        f"{limits} integral fraction of {result.signal}",
        [energy, "all-particle flux", "limit", *_BAND_HEADER],
        [
            [f"{r.low:g}", _short(r.all_particle_flux), _short(r.fraction), *_band_cells(r.expected_fraction)]
            for r in result.integral
        ],
    )
    differential = Table(
        f"{limits} differential flux dΦ/dE [1/{result.unit} {per}], at each bin's logarithmic centre",
        [energy, *counts, "limit", *_BAND_HEADER],
        [
            [
                f"{r.low:g} to {r.high:g}",
                *_count_cells(r),
                _short(r.differential),
                *_band_cells(r.expected_differential),
            ]
            for r in result.differential
            if r.high < math.inf
        ],
    )
    return Description([table for table in (flux, fraction, differential) if table.rows], _notes(result))


def _notes(result: "IntegralLimits") -> list[str]:
    notes = []
    if found := result.significance:
        notes.append(
            f"The largest excess has a local p = {found.local_p_value:.2g}. Allowing for all {found.trials} thresholds "
            f"and bins, the global p = {found.p_value:.2g} ({found.z:.1f}σ)."
        )
    notes.append(f"The method is {result.method}, and the signal is taken to follow E^−{result.spectral_index:g}.")
    if result.true_energy:
        notes.append(
            "Thresholds and bins are in true energy. Each row uses every reconstructed bin that its signal reaches, "
            "so its candidates may be reconstructed outside it. Energies that were not thrown add no exposure."
        )
    else:
        notes.append(
            "Thresholds and bins are in reconstructed energy. If the signal is reconstructed at another energy than "
            "its true one, give the simulation's true energies."
        )
    if result.all_particle_from_data:
        notes.append(
            "The all-particle flux is the events reconstructed above the threshold, over the exposure, and the limit "
            "includes their Poisson noise. It is not corrected for the energy resolution, which inflates a falling "
            "spectrum and so lowers the fraction; for that, give the all-particle flux."
        )
    return notes


def gaps(result: "IntegralLimits") -> Iterator[str]:
    """Warnings of the limits that could not be set, and of those that blind bins raise."""
    unthrown = ", or signal showers were not thrown there" if result.true_energy else ""
    reason = f"no bin that the signal reaches has a response and an exposure{unthrown}"
    if missing := [f"{row.low:g}" for row in result.integral if row.combined is None]:
        yield f"There is no limit above {', '.join(missing)}: {reason}."
    if missing := [f"{row.low:g} to {row.high:g}" for row in result.differential if row.combined is None]:
        yield f"There is no limit from {', '.join(missing)}: {reason}."
    if unusable := result.combiner.unusable_bins(above=log_threshold(result.integral[0].low, result.log10)):
        yield f"These bins have no response that favours the signal, so their exposure is lost: {'; '.join(unusable)}."
    if raised := [f"{row.low:g}" for row in result.integral if row.allowance]:
        yield (
            "Candidates above the last edge, or in a bin without a response or simulated signal, raise the limits "
            f"above {', '.join(raised)}. They add no exposure, and count in neither the expected limits nor the "
            "significance. To use them fully, simulate those energies and end the edges with inf."
        )


def index_scan(scan: "IndexScan") -> Description:
    """A row for each threshold, and a column for each index."""
    header = ["threshold", *(f"E^−{index:g}" for index in scan.indices)]
    rows = [[f"{low:g}", *map(_short, limits)] for low, limits in zip(scan.thresholds, scan.flux.T, strict=True)]
    return Description([Table(f"{percent(scan.level)} upper limits on the integral flux, by spectrum", header, rows)])


def model_limit(model: "ModelLimit") -> Description:
    """The limit on the normalisation, and the verdict."""
    table = Table(
        f"{percent(model.level)} upper limit on the normalisation",
        ["model", "signal events", "limit", *_BAND_HEADER],
        [[model.name, _short(model.signal_events), _short(model.factor), *_band_cells(model.expected)]],
    )
    if model.excluded:
        return Description([table], [f"The model is excluded: its flux is {1 / model.factor:.3g} times the limit."])
    return Description([table], [f"The model is not excluded: the limit is {model.factor:.3g} times its flux."])
