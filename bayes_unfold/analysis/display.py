"""How an analysis's results are shown."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from .._support import labels
from .._support.display import Description, Table, format_number, percent, with_error
from ..composition.display import span
from ..spectra.display import energy_heading
from . import designs
from .search import conventions
from .search import display as search_display
from .settings import UNNAMED
from .solve import Solved, place
from .summary import QuantityRow

if TYPE_CHECKING:
    from . import schema
    from .result import AnalysisResult


_OF_BINS_ALONE = ("limits", "flux")
"""These tables are written as files, but a search shows its own limits in their place."""


def analysis(result: AnalysisResult) -> Description:
    """The headline tables, and the conventions behind them."""
    return Description(list(shown_tables(result).values()), notes(result))


def shown_tables(result: AnalysisResult) -> dict[str, Table]:
    """The tables that are printed and reported. None of them holds a second limit on a search's signal."""
    tables = named_tables(result)
    if result.search is None:
        return tables
    hidden = _OF_BINS_ALONE if measured_composition(result) else (*_OF_BINS_ALONE, "composition")
    return {name: table for name, table in tables.items() if name not in hidden}


def is_only_limited(result: AnalysisResult, row: QuantityRow) -> bool:
    """Whether a row is of a search's signal where that is not established."""
    limit = result.analysis.limit
    if result.search is None or limit is None or row.established:
        return False
    return labels.find([limit.signal], (row.quantity,)) == [0]


def measured_composition(result: AnalysisResult, central: bool = True) -> list[QuantityRow]:
    """The composition, less what would only restate a search's limit: the signal, or all that is not signal."""
    rows = result.composition(central)
    measured = [row for row in rows if not is_only_limited(result, row)]
    left = Counter((row.data_set, row.bin, row.model) for row in measured)
    return [row for row in measured if result.search is None or left[row.data_set, row.bin, row.model] > 1]


def named_tables(result: AnalysisResult, full_precision: bool = False) -> dict[str, Table]:
    """Every table by file name; with `full_precision`, as plain numbers for every model."""
    composition = "Composition before selection" if result.analysis.has_selection else "Composition"
    central = not full_precision
    tables = search_display.exact_tables(result.search) if full_precision else search_display.tables(result)
    tables |= {
        "cuts": conventions.cuts(result, full_precision),
        "systematics": None if full_precision else conventions.systematics(result.analysis),
        "limits": _limits(result),
        "flux": _fluxes(result),
        "composition": _quantities(result, composition, result.composition(central), full_precision),
        "mean_log_mass": _quantities(result, "Mean logarithmic mass", result.mean_log_mass(central), full_precision),
        "goodness_of_fit": _goodness_of_fit(result, full_precision),
        "costs": _costs(result),
        "metrics": _metrics(result),
    }
    found = {name: table for name, table in tables.items() if table is not None}
    energy = result.analysis.energy
    if full_precision or energy is None:
        return found
    in_true_energy = {"flux"} if result.search and result.search.true_energy else set()
    return {
        name: table if name in in_true_energy else _in_reconstructed_energy(table, energy)
        for name, table in found.items()
    }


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
    title += " among the selected events of each bin alone"
    header = [
        "bin",
        "weakest model",
        "events",
        "count",
        "fraction",
        "median expected count",
        "excess in sigma",
        "global excess in sigma",
    ]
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
        columns = [name for name in QuantityRow._fields if name != "data_set" or rows[0].data_set != UNNAMED]
        return Table(title, columns, [[getattr(row, name) for name in columns] for row in rows])
    header = ["bin", "", "mean ± sd (statistical)", f"{percent(result.analysis.level)} interval (statistical)"]
    body = [
        [
            place(row.data_set, row.bin),
            row.quantity,
            with_error(row.mean, row.sd) if row.established else "not established",
            "see its limit" if is_only_limited(result, row) else span(row.low, row.high, row.sd),
        ]
        for row in rows
    ]
    if len(result.solved) > 1:
        title += f" ({rows[0].model})"
        header.append("means of all models (systematic)")
        for cells, row in zip(body, rows, strict=True):
            cells.append(f"{format_number(row.models_low, row.sd)} to {format_number(row.models_high, row.sd)}")
    return Table(title, header, body)


def _goodness_of_fit(result: AnalysisResult, full_precision: bool) -> Table | None:
    """A reader sees only the fits that can be tested."""
    rows = []
    for found in result.each_solved:
        if found.posterior and (full_precision or found.posterior.fit.p_value is not None):
            fit = found.posterior.fit
            p_value = "not testable" if fit.p_value is None else fit.p_value
            rows.append([found.place, found.model, fit.degrees_of_freedom, p_value])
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
        [found.place, found.model, name, metric.value, metric.low, metric.high]
        for found in result.each_solved
        if found.metrics
        for name, metric in found.metrics.items()
    ]
    title = f"Metrics, with {percent(result.analysis.level)} intervals"
    return Table(title, ["bin", "model", "metric", "value", "low", "high"], rows) if rows else None


def notes(result: AnalysisResult) -> list[str]:
    """What a reader must know to use the tables."""
    energy, texts = result.analysis.energy, []
    if energy:
        scale = f"log10(E/{energy.unit})" if energy.log10 else f"E/{energy.unit}"
        texts.append(f"The data's bins are of reconstructed energy, in {scale}; each holds its lower edge.")
    if result.search:
        texts += conventions.notes(result.analysis, result.search)
    if energy and measured_composition(result):
        texts.append(
            "Migration between energy bins is not modelled in the composition, so that is not at true energy. For "
            "that, give each response its true_energy and thrown, and add a [spectra] section."
        )
    posteriors = [found.posterior for found in result.each_solved if found.posterior]
    untested = {posterior.response.sampled for posterior in posteriors if posterior.fit.p_value is None}
    if "true" in untested:
        texts.append("Goodness of fit is not testable where the fit has as many free fractions as there are outcomes.")
    if "predicted" in untested:
        texts.append("An audit has no goodness of fit, and holds only for the population that was audited.")
    if empty := dict.fromkeys(found.place for found in result.each_solved if found.empty):
        where = "" if list(empty) == ["all"] else f" in {', '.join(empty)}"
        texts.append(f"The data hold no events{where}: that gives limits, but no composition.")
    if any(found.weighted for found in result.each_solved):
        texts.append(designs.WEIGHTED_DATA)
    return [*texts, *designs.notes(result.analysis.responses), *result.remarks]


def comparison(result: AnalysisResult, found: Solved) -> Description:
    """One bin's composition by every method. After a cut, the raw share of a search's signal is that which passes."""
    assert found.comparison is not None and found.observed is not None
    (table,), texts = found.comparison.describe()
    columns = dict(zip(table.header, zip(*table.rows, strict=True), strict=True))
    limit, posterior = result.analysis.limit, found.comparison.posterior
    if limit and found.cut is not None and len(posterior.classes) == 2:
        failing, passing = found.observed / found.observed.sum()
        signal = posterior.response.index(limit.signal)
        shares = (passing, failing) if signal == 0 else (failing, passing)
        columns = {"class": columns.pop("class"), "raw": tuple(map(format_number, shares, posterior.sd)), **columns}
    if (
        limit
        and result.search
        and not posterior.established(result.analysis.level)[posterior.response.index(limit.signal)]
    ):
        del columns[f"{percent(result.analysis.level)} interval"]  # it would be a second limit, at another level
    return Description([Table(table.title, list(columns), list(zip(*columns.values(), strict=True)))], texts)
