"""Running an analysis without true energies, in which each bin of reconstructed energy is solved on its own."""

from collections.abc import Iterator
from functools import partial

from .._support import checks, parallel
from .._support.errors import UnfoldError
from .._support.safety import about
from ..classifiers.ranking import Ranking, rank_classifiers
from ..validation.result import Validation
from ..validation.validate import validate
from . import schema
from .flux import flux_limits
from .inputs import Inputs, gather
from .result import AnalysisResult
from .solve import Solved, solve
from .sources import Sources


def compute(analysis: schema.Analysis, sources: Sources, workers: int | None) -> AnalysisResult:
    """Read the inputs, and solve and validate every bin."""
    seed, inputs = checks.seed_number(analysis.seed), gather(analysis, sources)
    provenance = sources.provenance(analysis, seed)

    if analysis.posterior.engine == "pymc":
        workers = 1  # nutpie already takes every core
    solved = _solve_all(analysis, inputs, seed, workers)
    fluxes, flux_warnings = flux_limits(analysis, inputs, solved, seed)
    validations = {}
    if analysis.validation.toys:
        first_model = next(iter(solved.values()))
        validations = {found.bin: _validate(analysis, found, seed, workers) for found in first_model if found.posterior}
    return AnalysisResult(
        analysis=analysis,
        solved=solved,
        fluxes=fluxes,
        rankings=_rankings(analysis, solved, seed),
        validations=validations,
        remarks=inputs.remarks,
        provenance=provenance,
        input_files=sources.files,
        warnings=(*inputs.warnings, *flux_warnings, *_bin_warnings(solved)),
    )


def _solve_all(analysis: schema.Analysis, inputs: Inputs, seed: int, workers: int | None) -> dict[str, list[Solved]]:
    """Each model's bins. Some may fail, but not all."""
    tasks = [(index, model) for model in inputs.responses for index in range(analysis.bins)]
    results = parallel.gather(partial(solve, analysis, inputs, seed), tasks, "Bins", "bins", workers)
    if all(found.error for found in results):
        message = results[0].error
        if len(tasks) > 1:
            message = f"no bin could be solved; in the first, {message}"
        raise UnfoldError(message)
    return {model: [found for found in results if found.model == model] for model in inputs.responses}


def _bin_warnings(solved: dict[str, list[Solved]]) -> Iterator[str]:
    """Each warning, headed by its bin and its model where there are several."""
    for model, bins in solved.items():
        for found in bins:
            where = []
            if len(bins) > 1:
                where.append(f"reconstructed energy bin {found.bin}")
            if len(solved) > 1:
                where.append(model)
            for text in found.warnings:
                yield f"{', '.join(where)}: {text}" if where else text


def _validate(analysis: schema.Analysis, found: Solved, seed: int, workers: int | None) -> Validation:
    """Toys at the fitted composition."""
    assert found.posterior is not None
    posterior, limit = found.posterior, analysis.limit
    return validate(
        posterior.response,
        posterior.fit.fractions,
        int(posterior.observed.sum()),
        analysis.validation.toys,
        seed,
        signal=limit.signal if limit else None,
        methods=["inverse", "posterior", *([limit.method] if limit else [])],
        level=analysis.level,
        prior=analysis.posterior.prior,
        response_prior=analysis.posterior.response_prior,
        workers=workers,
    )


def _rankings(analysis: schema.Analysis, solved: dict[str, list[Solved]], seed: int) -> dict[str, Ranking]:
    """For each bin that has a response, the models in order of their total cost or gain."""
    costs = analysis.costs
    if costs is None:
        return {}
    rankings = {}
    for models in zip(*solved.values(), strict=True):
        responses = {found.model: found.response for found in models if found.response}
        if responses:
            with about("costs"):
                rankings[models[0].bin] = rank_classifiers(
                    responses, costs.weights, costs.rows, costs.kind, level=analysis.level, seed=seed
                )
    return rankings
