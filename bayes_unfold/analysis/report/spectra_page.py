"""The report of an analysis of spectra."""

from collections.abc import Iterator, Mapping

from ..._support.display import Table, percent
from ...validation.spectra_display import by_cell
from ..spectra import display
from ..spectra.result import SpectraAnalysisResult
from . import markup


def render(result: SpectraAnalysisResult, figures: Mapping[str, bytes], tables: Mapping[str, Table]) -> str:
    """The page, with the `figures` given as PNG."""
    sampling = {name: model.diagnostics for name, model in result.spectra.models.items()}
    sections = {
        "Results": _results(result, figures),
        "Tables": _tables(result, tables),
        "Fit": _fits(result, figures),
        "Comparison": _comparison(result),
        "Migration": _migrations(result, figures),
        "Diagnostics": [markup.sampling("model", sampling)],
        "Validation": _validation(result),
    }
    return markup.document(result.analysis, sections, result.provenance)


def _results(result: SpectraAnalysisResult, figures: Mapping[str, bytes]) -> Iterator[str]:
    yield from markup.warnings(result.warnings)
    yield markup.text("p", display.summary(result))
    yield markup.image(figures["spectra"], "spectra")
    yield markup.text("p", _caption(result))
    yield from (
        markup.image(figures[name], name.replace("_", " "))
        for name in ("fractions", "mean_log_mass")
        if name in figures
    )


def _caption(result: SpectraAnalysisResult) -> str:
    settings = result.analysis.spectra
    parts = [
        "Points are medians with 68% statistical bars, and are open where smoothness rather than the data sets them.",
        "Arrows are 95% upper limits.",
    ]
    if settings.energy_scale_uncertainty or settings.exposure_uncertainty:
        parts.append("Boxes are the systematics of energy scale and exposure, added in quadrature.")
    if result.spectra.other_models:
        parts.append(f"The points are under {result.spectra.model}; each further model has a broken line.")
    if result.curves:
        parts.append(f"Solid lines: {settings.curves_label}, from {settings.curves}.")
    return " ".join(parts)


def _tables(result: SpectraAnalysisResult, tables: Mapping[str, Table]) -> Iterator[str]:
    yield from (markup.text("p", note) for note in result.notes())
    for i, name in enumerate(result.quantities):
        table = tables[name]
        yield markup.folded(table.title, Table("", table.header, table.rows)._repr_html_(), is_open=i == 0)


def _fits(result: SpectraAnalysisResult, figures: Mapping[str, bytes]) -> Iterator[str]:
    yield display.goodness_of_fit(result)._repr_html_()
    yield markup.text("p", "A good fit does not show that a model is right: other spectra can make up for its bias.")
    for number, name in enumerate(result.spectra.models, 1):
        picture = markup.image(figures[f"residuals_model{number}"], "residuals")
        yield markup.folded(f"Residuals under {name}", picture, is_open=number == 1)


def _comparison(result: SpectraAnalysisResult) -> Iterator[str]:
    unit = result.quantities["all_particle"].unit
    yield markup.text("p", f"Closed forms beside the posterior, under {result.spectra.model}. Fluxes are in {unit}.")
    yield result.comparison._repr_html_()


def _migrations(result: SpectraAnalysisResult, figures: Mapping[str, bytes]) -> Iterator[str]:
    for number, (name, model) in enumerate(result.spectra.models.items(), 1):
        content = markup.image(figures[f"migration_model{number}"], "migration") + model.migration._repr_html_()
        yield markup.folded(name, content, is_open=number == 1)


def _validation(result: SpectraAnalysisResult) -> Iterator[str]:
    if result.validation:
        toys, level = result.analysis.validation.toys, result.analysis.level
        error = (level * (1 - level) / toys) ** 0.5
        yield markup.text(
            "p",
            f"Toys take {result.spectra.model} and its unfolded spectra as the truth, so they do not test sharper "
            f"features than those have. With {toys:,} of them, one bin's "
            f"coverage of {percent(level)} is known to about ±{100 * error:.2g} points, and its bias to "
            f"±{toys**-0.5:.2g} deviations. Fewer than a hundred toys show only gross faults; before you publish, "
            "set toys in [validation] to some hundreds.",
        )
        yield result.validation._repr_html_()
        yield markup.folded(
            "The posterior in each bin", by_cell(result.validation, "posterior")._repr_html_(), is_open=False
        )
