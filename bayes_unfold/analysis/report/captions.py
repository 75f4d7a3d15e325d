"""What the report says under each figure. The figures themselves have no titles, so that a journal can take them."""

from ..._support.display import percent
from ..result import AnalysisResult
from ..spectra.result import SpectraAnalysisResult

METHODS = "The fraction of each class by each method. The legend gives the probability within the bars."
RESPONSE = "The probability of each outcome, for each true class."
RESIDUALS = "How far each count lies from the folded spectra. The bands are of 1 and 2 standard deviations."
MIGRATION = (
    "For each true class, where a thrown shower lands in reconstructed energy, with a line where the two energies "
    "are equal, and how the outcomes share each bin."
)

_EXPECTED = "Boxes hold 68% and 95% of the limits that are expected without a signal."
_OF_SPECTRA = {
    "spectra": "The flux against true energy.",
    "fractions": "Each class's share of the flux.",
    "mean_log_mass": "The mean logarithmic mass, with a guide at each pure class.",
}


def of_bins(result: AnalysisResult, figure: str) -> str:
    """The caption of one of `headline_figures`, by its file name."""
    name, _, number = figure.partition("_data")
    level, analysis = percent(result.analysis.level), result.analysis
    of_data = f" of {list(analysis.parts)[int(number) - 1]}" if number else ""
    marks = "The legend says what the bars and any arrows mean."
    if analysis.energy:
        marks = "Points are medians with 68% statistical bars, at the centres of the bins."
        if len(result.solved) > 1:
            marks += f" They are under {result.central_model}; each further model has a broken line."
        if analysis.energy.is_open:
            marks += " The last bin has no upper edge."
    return {
        "flux": f"{level} upper limits on the flux above each threshold. {_EXPECTED}",
        "fraction": f"{level} upper limits on the signal's share of the flux above each threshold. {_EXPECTED}",
        "differential_flux": f"{level} upper limits on the flux within each bin. {_EXPECTED}",
        "limit": f"The posterior of the signal's count, with the {level} upper limit under the weakest model.",
        "composition": f"The composition{of_data}. {marks}",
        "mean_log_mass": f"The mean logarithmic mass{of_data}. {marks}",
        "costs": f"The total for each model, with {level} intervals.",
    }[name]


def of_spectra(result: SpectraAnalysisResult, figure: str) -> str:
    """The caption of the spectra, the fractions or ⟨ln A⟩, by the figure's file name."""
    settings, parts = result.analysis.spectra, [_OF_SPECTRA[figure]]
    if figure != "spectra":
        return f"{parts[0]} The marks are those of the first figure."
    parts += [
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
