"""How an analysis's results are shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._support.display import Description, Table, format_number, percent, with_error
from ..composition.display import span
from ..spectra.display import energy_heading
from .summary import QuantityRow

if TYPE_CHECKING:
    from . import schema
    from .result import AnalysisResult


def analysis(result: AnalysisResult) -> Description:
    """The headline tables, and the conventions behind them."""
    return Description(list(named_tables(result).values()), notes(result))


def named_tables(result: AnalysisResult, full_precision: bool = False) -> dict[str, Table]:
    """The headline tables by file name; with `full_precision`, as plain numbers for every model."""
    composition = "Composition before selection" if result.analysis.selection else "Composition"
    central = not full_precision
    tables = {
        "limits": _limits(result),
        "flux": _fluxes(result),
        "composition": _quantities(result, composition, result.composition(central), full_precision),
        "mean_log_mass": _quantities(result, "Mean logarithmic mass", result.mean_log_mass(central), full_precision),
        "goodness_of_fit": _goodness_of_fit(result),
        "costs": _costs(result),
        "metrics": _metrics(result),
    }
    found = {name: table for name, table in tables.items() if table is not None}
    energy = result.analysis.energy
    if full_precision or energy is None:
        return found
    return {name: _in_reconstructed_energy(table, energy) for name, table in found.items()}


def _in_reconstructed_energy(table: Table, energy: schema.Energy) -> Table:
    """With headings that say which energy is meant. Programs read those of CSV files, which stay short."""
    unit = energy.unit
    longer = {
        "bin": energy_heading("reconstructed", energy.log10),
        f"E [{unit}]": f"reconstructed energy E [{unit}]",
        f"E0 [{unit}]": f"reconstructed energy E0 [{unit}]",
    }
    return Table(table.title, [longer.get(heading, heading) for heading in table.header], table.rows)


def _limits(result: AnalysisResult) -> Table | None:
    limit = result.analysis.limit
    if limit is None:
        return None
    title = f"{percent(result.analysis.level)} upper limits on {limit.signal} ({limit.method})"
    header = ["bin", "weakest model", "events", "count", "fraction", "median expected count", "excess in sigma"]
    return Table(title, header, result.limit_rows())


def _fluxes(result: AnalysisResult) -> Table | None:
    limit, energy = result.analysis.limit, result.analysis.energy
    if limit is None or not result.fluxes:
        return None
    title, per = f"{percent(result.analysis.level)} flux limits, weakest model", limit.exposure_unit
    header = ["bin", f"in the bin [1/({per})]"]
    if energy is None:
        return Table(title, header, [[flux.bin, flux.in_bin] for flux in result.fluxes])
    unit = energy.unit
    header += [f"E [{unit}]", f"dΦ/dE at E [1/({unit} {per})]", f"E0 [{unit}]", f"above E0 [1/({per})]"]
    rows = [
        [flux.bin, flux.in_bin, flux.energy, flux.differential, flux.threshold, flux.integral] for flux in result.fluxes
    ]
    return Table(title, header, rows)


def _quantities(result: AnalysisResult, title: str, rows: list[QuantityRow], full_precision: bool) -> Table | None:
    if not rows:
        return None
    if full_precision:
        return Table(title, QuantityRow._fields, rows)
    header = ["bin", "", "mean ± sd (statistical)", f"{percent(result.analysis.level)} interval (statistical)"]
    body = [
        [
            row.bin,
            row.quantity,
            with_error(row.mean, row.sd) if row.established else "not established",
            span(row.low, row.high, row.sd),
        ]
        for row in rows
    ]
    if len(result.solved) > 1:
        title += f" ({rows[0].model})"
        header.append("means of all models (systematic)")
        for cells, row in zip(body, rows, strict=True):
            cells.append(f"{format_number(row.models_low, row.sd)} to {format_number(row.models_high, row.sd)}")
    return Table(title, header, body)


def _goodness_of_fit(result: AnalysisResult) -> Table | None:
    rows = []
    for found in result.each_solved:
        if found.posterior:
            fit = found.posterior.fit
            p_value = "not testable" if fit.p_value is None else fit.p_value
            rows.append([found.bin, found.model, fit.degrees_of_freedom, p_value])
    return Table("Goodness of fit", ["bin", "model", "degrees of freedom", "p-value"], rows) if rows else None


def _costs(result: AnalysisResult) -> Table | None:
    costs = result.analysis.costs
    if costs is None:
        return None
    title = f"Total {costs.kind}, best first, with {percent(result.analysis.level)} intervals"
    rows = [
        [bin_name, model, total.value, total.low, total.high]
        for bin_name, ranking in result.rankings.items()
        for model, total in ranking.totals.items()
    ]
    return Table(title, ["bin", "model", "total", "low", "high"], rows)


def _metrics(result: AnalysisResult) -> Table | None:
    rows = [
        [found.bin, found.model, name, metric.value, metric.low, metric.high]
        for found in result.each_solved
        if found.metrics
        for name, metric in found.metrics.items()
    ]
    title = f"Metrics, with {percent(result.analysis.level)} intervals"
    return Table(title, ["bin", "model", "metric", "value", "low", "high"], rows) if rows else None


def notes(result: AnalysisResult) -> list[str]:
    """What a reader must know to use the tables."""
    energy, limit = result.analysis.energy, result.analysis.limit
    texts = []
    if energy:
        scale = f"log10(E/{energy.unit})" if energy.log10 else f"E/{energy.unit}"
        texts.append(f"Bins are of reconstructed energy, in {scale}; each holds its lower edge.")
        texts.append(
            "Migration between energy bins is not modelled, so these are not results at true energy. For those, give "
            "each response its true_energy and thrown, and add a [spectra] section."
        )
    if limit and result.fluxes:
        texts.append(_flux_convention(limit, binned=energy is not None))
    if empty := dict.fromkeys(found.bin for found in result.each_solved if found.empty):
        where = f" with a reconstructed energy from {', '.join(empty)}" if energy else ""
        texts.append(f"The data hold no events{where}: that gives limits, but no fraction or composition.")
    return [*texts, *result.remarks]


def _flux_convention(limit: schema.Limit, binned: bool) -> str:
    text = (
        "Flux = count limit / (exposure × selection efficiency). Counts are corrected for the classifier, so the "
        "exposure must not include its efficiency."
    )
    if not binned:
        return text
    return text + (
        f" The signal's spectrum is taken as E^−{limit.spectral_index:g}, continuing above the last bin. An integral "
        "limit sums all counts above its threshold, with each bin's background in proportion to its data and its "
        "efficiency weighted by spectrum and exposure. Events above the last edge or in bins not solved are counted, "
        "but add no exposure."
    )
