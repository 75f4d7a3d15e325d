"""The report of an analysis in bins of reconstructed energy."""

from collections.abc import Iterator, Mapping

from ...plots import plot_comparison, plot_response
from ...plots.canvas import file_axes
from .. import display
from ..result import AnalysisResult
from ..search.display import LEADING
from ..solve import Solved
from . import markup


def _title(found: Solved) -> str:
    return found.model if found.place == "all" else f"{_bin_title(found)}, {found.model}"


def _bin_title(found: Solved) -> str:
    if found.bin == "all":
        return found.place
    return (
        f"{found.data_set}, reconstructed energy {found.bin}" if found.data_set else f"Reconstructed energy {found.bin}"
    )


def _results(result: AnalysisResult, figures: Mapping[str, bytes]) -> Iterator[str]:
    tables = display.shown_tables(result)
    yield from (table._repr_html_() for name, table in tables.items() if name in LEADING)
    yield from markup.warnings(result.warnings)
    yield from (markup.image(png, name.replace("_", " ")) for name, png in figures.items())
    yield from (table._repr_html_() for name, table in tables.items() if name not in LEADING)
    yield from (ranking._repr_html_() for ranking in result.rankings.values())
    yield from (markup.text("p", note) for note in result.notes())


def _comparisons(result: AnalysisResult) -> Iterator[str]:
    compared = [(found, found.comparison) for found in result.each_solved if found.comparison]
    if compared and (result.analysis.has_selection or result.search):
        yield markup.text("p", "These are fractions of the selected events, in each bin of each data set alone.")
    for i, (found, comparison) in enumerate(compared):
        content = markup.described(display.comparison(result, found), comparison.warnings)
        if result.search is None:  # a rare signal does not show on an axis from 0 to 1
            content += markup.plot(plot_comparison(comparison, file_axes()), "methods compared")
        yield markup.folded(_title(found), content, is_open=i == 0)


def _responses(result: AnalysisResult) -> Iterator[str]:
    measured = [(found, found.response) for found in result.each_solved if found.response]
    for i, (found, response) in enumerate(measured):
        content = response._repr_html_() + markup.plot(plot_response(response, file_axes()), "response")
        if found.cut is not None:
            content = markup.text("p", f"The cut is at a score of {found.cut!r}.") + content
        yield markup.folded(_title(found), content, is_open=i == 0)


def _diagnostics(result: AnalysisResult) -> Iterator[str]:
    if runs := {_title(found): found.posterior.diagnostics for found in result.each_solved if found.posterior}:
        yield markup.sampling("", runs)


def _validations(result: AnalysisResult) -> Iterator[str]:
    if result.validations:
        yield markup.text("p", "Toys take the first response and its fitted composition as the truth.")
    if result.validations and result.search:
        yield markup.text("p", "They check each bin of each data set alone, and not their combination.")
    validated = [found for found in next(iter(result.solved.values())) if found.place in result.validations]
    for i, found in enumerate(validated):
        yield markup.folded(_bin_title(found), result.validations[found.place]._repr_html_(), is_open=i == 0)


def render(result: AnalysisResult, figures: Mapping[str, bytes]) -> str:
    """The page, with the headline `figures` given as PNG."""
    sections = {
        "Results": _results(result, figures),
        "Comparison": _comparisons(result),
        "Response": _responses(result),
        "Diagnostics": _diagnostics(result),
        "Validation": _validations(result),
    }
    return markup.document(result.analysis, sections, result.provenance)
