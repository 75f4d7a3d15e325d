"""Running an analysis of spectra."""

from ..._support import checks, parallel
from ..._support.errors import UnfoldError
from ...composition.posterior import ess_for
from ...spectra.closed_forms.comparison import compare_spectra
from ...spectra.unfolding import unfold_spectra
from ...validation.spectra import validate_spectra
from ..sources import Sources
from . import schema
from .inputs import gather
from .quantities import quantities
from .result import SpectraAnalysisResult


def compute(analysis: schema.Analysis, sources: Sources, workers: int | None) -> SpectraAnalysisResult:
    """Read the inputs, unfold under every model, and check the first model's result."""
    seed, inputs = checks.seed_number(analysis.seed), gather(analysis, sources)
    provenance = sources.provenance(analysis, seed)
    spectra = unfold_spectra(
        inputs.migrations,
        inputs.observed,
        analysis.spectra.exposure,
        seed,
        min_ess=ess_for(analysis.level),
        energy_scale_uncertainty=analysis.spectra.energy_scale_uncertainty,
        exposure_uncertainty=analysis.spectra.exposure_uncertainty,
    )
    validation, warnings = None, (*inputs.warnings, *spectra.warnings)
    if toys := analysis.validation.toys:
        try:
            validation = validate_spectra(
                spectra.migration, spectra, toys, seed, edges=inputs.edges, level=analysis.level, workers=workers
            )
            warnings += tuple(f"In toys: {text}" for text in validation.warnings)
        except UnfoldError as fault:  # the spectra are worth having without it
            warnings += (f"No toys were run: {fault}.",)
    with parallel.one_blas_thread():
        found = quantities(analysis, spectra, inputs.edges, inputs.masses)
        comparison = compare_spectra(spectra, edges=inputs.edges, level=analysis.level)
    return SpectraAnalysisResult(
        analysis=analysis,
        spectra=spectra,
        edges=inputs.edges,
        quantities=found,
        masses=inputs.masses,
        curves=inputs.curves,
        comparison=comparison,
        validation=validation,
        remarks=inputs.remarks,
        provenance=provenance,
        input_files=sources.files,
        warnings=warnings,
    )
