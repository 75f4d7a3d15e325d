"""The report of an analysis in bins of reconstructed energy."""

from collections.abc import Iterator, Mapping

from ...plots import plot_comparison, plot_response
from ...plots.canvas import file_axes
from .. import display
from ..result import AnalysisResult
from ..search.display import LEADING
from ..solve import Solved
from . import blocks, captions, opening
from .blocks import Block, Folded, Paragraph, Picture
from .document import document


def _title(found: Solved) -> str:
    return found.model if found.place == "all" else f"{_bin_title(found)}, {found.model}"


def _bin_title(found: Solved) -> str:
    if found.bin == "all":
        return found.place
    return (
        f"{found.data_set}, reconstructed energy {found.bin}" if found.data_set else f"Reconstructed energy {found.bin}"
    )


def _results(result: AnalysisResult, figures: Mapping[str, bytes]) -> Iterator[Block]:
    tables = display.shown_tables(result)
    yield from (table for name, table in tables.items() if name in LEADING)
    yield from (Picture(png, name.replace("_", " "), captions.of_bins(result, name)) for name, png in figures.items())
    yield from (table for name, table in tables.items() if name not in LEADING)
    for ranking in result.rankings.values():
        yield from blocks.shown(ranking)
    yield from map(Paragraph, result.notes())


def _comparisons(result: AnalysisResult) -> Iterator[Block]:
    compared = [(found, found.comparison) for found in result.each_solved if found.comparison]
    if compared and (result.analysis.has_selection or result.search):
        yield Paragraph("These are fractions of the selected events, in each bin of each data set alone.")
    for i, (found, comparison) in enumerate(compared):
        content = list(blocks.described(display.comparison(result, found), comparison.warnings))
        if result.search is None:  # the figure would show a second limit on the signal
            content.append(blocks.drawn(plot_comparison(comparison, file_axes()), "methods compared", captions.METHODS))
        yield Folded(_title(found), content, is_open=i == 0)


def _responses(result: AnalysisResult) -> Iterator[Block]:
    measured = [(found, found.response) for found in result.each_solved if found.response]
    for i, (found, response) in enumerate(measured):
        content = blocks.shown(response)
        if response.measures_rates:
            content.append(blocks.drawn(plot_response(response, file_axes()), "response", captions.RESPONSE))
        if found.cut is not None:
            content.insert(0, Paragraph(f"The cut is at a score of {found.cut!r}."))
        yield Folded(_title(found), content, is_open=i == 0)


def _diagnostics(result: AnalysisResult) -> Iterator[Block]:
    if runs := {_title(found): found.posterior.diagnostics for found in result.each_solved if found.posterior}:
        yield blocks.sampling("", runs)


def _validations(result: AnalysisResult) -> Iterator[Block]:
    if result.validations:
        yield Paragraph("Toys take the first response and its fitted composition as the truth.")
    if result.validations and result.search:
        yield Paragraph("They check each bin of each data set alone, and not their combination.")
    validated = [found for found in next(iter(result.solved.values())) if found.place in result.validations]
    for i, found in enumerate(validated):
        yield Folded(_bin_title(found), blocks.shown(result.validations[found.place]), is_open=i == 0)


def render(result: AnalysisResult, figures: Mapping[str, bytes]) -> str:
    """The page, with the headline `figures` given as PNG."""
    sections = {
        "Results": _results(result, figures),
        "Comparison": _comparisons(result),
        "Response": _responses(result),
        "Diagnostics": _diagnostics(result),
        "Validation": _validations(result),
    }
    return document(result.analysis, opening.of_bins(result), sections, result.provenance)
