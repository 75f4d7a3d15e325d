"""How an analysis of spectra is shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._support.display import Description, Table, percent
from ...response.binning import bin_names
from ...response.display import design_note
from ...spectra.display import binned_table

if TYPE_CHECKING:
    from ...spectra.binned import Binned
    from .quantities import Quantity
    from .result import SpectraAnalysisResult

_HEADLINES = ("flux", "all_particle", "mean_log_mass")


def analysis(result: SpectraAnalysisResult) -> Description:
    """The fluxes, ⟨ln A⟩ and the goodness of fit, with the conventions behind them."""
    shown = [result.quantities[name] for name in _HEADLINES if name in result.quantities]
    tables = [rounded_table(quantity, result.analysis.level) for quantity in shown]
    return Description([*tables, goodness_of_fit(result)], notes(result))


def rounded_table(quantity: Quantity, level: float) -> Table:
    """The first model's table, with its unit, and a column for each further model's estimate."""
    (model, table), *others = ((name, binned_table(found, level)) for name, found in quantity.by_model.items())
    estimate = 2 if quantity.central.classes else 1  # the column after the bin and the class
    rows = [list(row) for row in table.rows]
    if quantity.unit:
        _systematics_as_shares(table.header, rows, quantity.central)
    title = f"{table.title} [{quantity.unit}]" if quantity.unit else table.title
    header = [f"{name} (syst.)" if name in quantity.central.systematics else name for name in table.header]
    header += [f"under {name}" for name, _ in others]
    rows = [[*row, *(other.rows[i][estimate] for _, other in others)] for i, row in enumerate(rows)]
    return Table(f"{title}, under {model}" if others or model != "simulation" else title, header, rows)


def _systematics_as_shares(header: Sequence[str], rows: list[list[Any]], flux: Binned) -> None:
    """A flux spans decades, so its shifts are quoted in per cent. Those of an upper limit stay empty."""
    median = flux.median
    for source, moved in flux.systematics.items():
        column = header.index(source)
        for row, down, up in zip(rows, (1 - moved.low / median).flat, (moved.high / median - 1).flat, strict=True):
            if row[column]:
                row[column] = f"−{down:.1%} +{up:.1%}"


def goodness_of_fit(result: SpectraAnalysisResult) -> Table:
    """A row for each model."""
    fits = {name: model.fit for name, model in result.spectra.models.items()}
    rows = [
        [name, fit.chi_square, fit.degrees_of_freedom, "not testable" if fit.p_value is None else fit.p_value]
        for name, fit in fits.items()
    ]
    return Table("Goodness of fit", ["model", "chi-square", "degrees of freedom", "p-value"], rows)


def exact_table(quantity: Quantity, level: float) -> Table:
    """Plain numbers for every model, bin and class. Each systematic is the range over which it moves the median."""
    sources = list(quantity.central.systematics)
    header = ["model", *_place_headings(quantity.central), "unit", "mean", "median", "sd", "low", "high", "level"]
    header += ["established", "prior_dominated"]
    header += [f"{source.replace(' ', '_')}_{end}" for source in sources for end in ("low", "high")]
    rows = []
    for model, found in quantity.by_model.items():
        columns = [found.mean, found.median, found.sd, *found.interval(level), np.full(found.mean.shape, level)]
        columns += [found.established(level), found.prior_dominated]
        for source in sources:
            columns.extend(found.systematics.get(source, np.full((2, *found.mean.shape), np.nan)))
        cells = zip(*(column.ravel().tolist() for column in columns), strict=True)
        rows += [[model, *place, quantity.unit, *row] for place, row in zip(_places(found), cells, strict=True)]
    return Table(quantity.central.name, header, rows)


def covariance_table(quantity: Quantity) -> Table:
    """Each model's statistical covariance as a square, whose rows and columns follow the rows of `exact_table`."""
    central = quantity.central
    names = bin_names(central.edges)
    if central.classes:
        names = [f"{bin_name}: {name}" for bin_name in names for name in central.classes]
    rows = [
        [model, *place, *row]
        for model, found in quantity.by_model.items()
        for place, row in zip(_places(found), found.covariance.tolist(), strict=True)
    ]
    return Table(f"Covariance of {central.name}", ["model", *_place_headings(central), *names], rows)


def _place_headings(found: Binned) -> list[str]:
    energy = "log10_true_energy" if found.log10 else "true_energy"
    return [f"{energy}_low", f"{energy}_high", *(["class"] if found.classes else [])]


def _places(found: Binned) -> list[list[Any]]:
    """The bin's edges and the class of each number, in the order of `found.mean.ravel()`."""
    bins = np.column_stack([found.edges[:-1], found.edges[1:]]).tolist()
    return [[*ends, str(name)] for ends in bins for name in found.classes] if found.classes else bins


def summary(result: SpectraAnalysisResult) -> str:
    """What was measured, from what, and how well it fits."""
    spectra, energy = result.spectra, result.analysis.energy
    low, high = (f"10^{edge:g}" if energy.log10 else f"{edge:g}" for edge in result.edges[[0, -1]])
    what = "The all-particle spectrum"
    if len(spectra.classes) > 1:
        what = f"The spectra of {', '.join(map(str, spectra.classes))}"
    fits = [
        f"{'not testable' if model.fit.p_value is None else f'p = {model.fit.p_value:.2g}'} under {name}"
        for name, model in spectra.models.items()
    ]
    return (
        f"{what} from {low} to {high} {energy.unit} in true energy, unfolded from {spectra.observed.sum():,.0f} "
        f"events. Goodness of fit: {'; '.join(fits)}."
    )


def notes(result: SpectraAnalysisResult) -> list[str]:
    """What a reader must know to use the tables."""
    energy, settings = result.analysis.energy, result.analysis.spectra
    scale = f"log10(E/{energy.unit})" if energy.log10 else f"E/{energy.unit}"
    texts = [
        f"Bins are of true energy, in {scale}. A flux is the particles arriving, over an exposure of "
        f"{settings.exposure:g} {settings.exposure_unit}; the simulation gives the acceptance.",
        "Statistical errors include the finite simulation. Bins and classes are correlated, so use the covariance in "
        "any fit.",
        design_note("true"),
    ]
    sources = []
    if result.spectra.other_models:
        sources.append(f"the other models ({', '.join(result.spectra.other_models)})")
    if settings.energy_scale_uncertainty:
        sources.append(f"an energy scale of ±{percent(settings.energy_scale_uncertainty)}")
    if settings.exposure_uncertainty:
        sources.append(f"an exposure of ±{percent(settings.exposure_uncertainty)}")
    if sources:
        texts.append(
            f"Systematics are how far each source moves the median, and are in no interval: {'; '.join(sources)}."
        )
    if any(quantity.central.prior_dominated.any() for quantity in result.quantities.values()):
        texts.append('Results set by "prior" follow mostly from smoothness: the bin is too narrow, or beyond the data.')
    return [*texts, *result.remarks]
