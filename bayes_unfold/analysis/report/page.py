"""The report of an analysis without true energies."""

from collections.abc import Iterator, Mapping

from ...plots import plot_comparison, plot_response
from ...plots.canvas import file_axes
from ..result import AnalysisResult
from ..solve import Solved
from . import markup


def _title(found: Solved) -> str:
    return found.model if found.bin == "all" else f"{_bin_title(found.bin)}, {found.model}"


def _bin_title(name: str) -> str:
    return name if name == "all" else f"Reconstructed energy {name}"


def _results(result: AnalysisResult, figures: Mapping[str, bytes]) -> Iterator[str]:
    yield from markup.warnings(result.warnings)
    yield from (markup.image(png, name.replace("_", " ")) for name, png in figures.items())
    yield from (table._repr_html_() for table in result.tables())
    yield from (ranking._repr_html_() for ranking in result.rankings.values())
    yield from (markup.text("p", note) for note in result.notes())


def _comparisons(result: AnalysisResult) -> Iterator[str]:
    compared = [found for found in result.each_solved if found.comparison or found.limit]
    if result.analysis.selection and any(found.comparison for found in compared):
        yield markup.text("p", "These are fractions of the selected events.")
    for i, found in enumerate(compared):
        if comparison := found.comparison:
            content = comparison._repr_html_() + markup.plot(
                plot_comparison(comparison, file_axes()), "methods compared"
            )
        else:
            content = markup.text("p", "There are no events, and so no composition.")
        content += "".join(part._repr_html_() for part in (found.limit, found.expected, found.significance) if part)
        yield markup.folded(_title(found), content, is_open=i == 0)


def _responses(result: AnalysisResult) -> Iterator[str]:
    measured = [(found, found.response) for found in result.each_solved if found.response]
    for i, (found, response) in enumerate(measured):
        content = response._repr_html_() + markup.plot(plot_response(response, file_axes()), "response")
        yield markup.folded(_title(found), content, is_open=i == 0)


def _diagnostics(result: AnalysisResult) -> Iterator[str]:
    if runs := {_title(found): found.posterior.diagnostics for found in result.each_solved if found.posterior}:
        yield markup.sampling("", runs)


def _validations(result: AnalysisResult) -> Iterator[str]:
    if result.validations:
        yield markup.text("p", "Toys take the first response and its fitted composition as the truth.")
    for i, (name, validation) in enumerate(result.validations.items()):
        yield markup.folded(_bin_title(name), validation._repr_html_(), is_open=i == 0)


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
