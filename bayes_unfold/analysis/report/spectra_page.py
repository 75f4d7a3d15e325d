"""The report of an analysis of spectra."""

from collections.abc import Iterator, Mapping

from ..._support.display import Table, percent
from ...validation.spectra_display import by_cell
from ..spectra import display
from ..spectra.result import SpectraAnalysisResult
from . import blocks, captions, opening
from .blocks import Block, Folded, Paragraph, Picture
from .document import document


def render(result: SpectraAnalysisResult, figures: Mapping[str, bytes], tables: Mapping[str, Table]) -> str:
    """The page, with the `figures` given as PNG."""
    sampling = {name: model.diagnostics for name, model in result.spectra.models.items()}
    sections = {
        "Results": _results(result, figures),
        "Tables": _tables(result, tables),
        "Fit": _fits(result, figures),
        "Comparison": _comparison(result),
        "Migration": _migrations(result, figures),
        "Diagnostics": [blocks.sampling("model", sampling)],
        "Validation": _validation(result),
    }
    return document(result.analysis, opening.of_spectra(result), sections, result.provenance)


def _results(result: SpectraAnalysisResult, figures: Mapping[str, bytes]) -> Iterator[Block]:
    for name in ("spectra", "fractions", "mean_log_mass"):
        if name in figures:
            yield Picture(figures[name], name.replace("_", " "), captions.of_spectra(result, name))


def _tables(result: SpectraAnalysisResult, tables: Mapping[str, Table]) -> Iterator[Block]:
    yield from map(Paragraph, result.notes())
    for i, name in enumerate(result.quantities):
        table = tables[name]
        yield Folded(table.title, [Table("", table.header, table.rows)], is_open=i == 0)


def _fits(result: SpectraAnalysisResult, figures: Mapping[str, bytes]) -> Iterator[Block]:
    if any(model.fit.p_value is not None for model in result.spectra.models.values()):
        yield display.goodness_of_fit(result)
    yield Paragraph("A good fit does not show that a model is right: other spectra can make up for its bias.")
    for number, name in enumerate(result.spectra.models, 1):
        picture = Picture(figures[f"residuals_model{number}"], "residuals", captions.RESIDUALS)
        yield Folded(f"Residuals under {name}", [picture], is_open=number == 1)


def _comparison(result: SpectraAnalysisResult) -> Iterator[Block]:
    unit = result.quantities["all_particle"].unit
    yield Paragraph(f"Closed forms beside the posterior, under {result.spectra.model}. Fluxes are in {unit}.")
    yield from blocks.shown(result.comparison)


def _migrations(result: SpectraAnalysisResult, figures: Mapping[str, bytes]) -> Iterator[Block]:
    for number, (name, model) in enumerate(result.spectra.models.items(), 1):
        picture = Picture(figures[f"migration_model{number}"], "migration", captions.MIGRATION)
        yield Folded(name, [picture, *blocks.shown(model.migration)], is_open=number == 1)


def _validation(result: SpectraAnalysisResult) -> Iterator[Block]:
    if result.validation:
        toys, level = result.analysis.validation.toys, result.analysis.level
        error = (level * (1 - level) / toys) ** 0.5
        yield Paragraph(
            f"Toys take {result.spectra.model} and its unfolded spectra as the truth, so they do not test sharper "
            f"features than those have. With {toys:,} of them, one bin's "
            f"coverage of {percent(level)} is known to about ±{100 * error:.2g} points, and its bias to "
            f"±{toys**-0.5:.2g} deviations. Fewer than a hundred toys show only gross faults; before you publish, "
            "set toys in [validation] to some hundreds.",
        )
        yield from blocks.shown(result.validation)
        yield Folded("The posterior in each bin", [by_cell(result.validation, "posterior")], is_open=False)
