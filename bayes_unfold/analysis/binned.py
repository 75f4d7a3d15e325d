"""Running an analysis in which each bin of reconstructed energy is solved on its own."""

import operator
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

from .._support import checks, parallel
from .._support.errors import UnfoldError
from .._support.safety import about
from ..classifiers.ranking import Ranking, rank_classifiers
from ..validation.result import Validation
from ..validation.validate import validate
from . import designs
from .inputs import Inputs, gather
from .result import AnalysisResult
from .search.comparisons import read_comparisons
from .search.limits import search_limits
from .search.rows import fluxes_of
from .search.trials import allow_for_trials
from .settings import UNNAMED, Common
from .solve import Solved, solve
from .sources import Sources, shared_files


def compute(analysis: Common, sources: Sources, workers: int | None) -> AnalysisResult:
    """Read the inputs, solve and validate every bin, and set the limits of any search."""
    seed, comparisons = checks.seed_number(analysis.seed), read_comparisons(analysis, sources)
    warnings = shared_files(analysis, sources.base)
    inputs, remarks = {}, []
    for name, part in analysis.parts.items():
        with nullcontext() if name == UNNAMED else about(f"data set {name!r}"):
            inputs[name] = gather(part, sources)
        remarks += [_headed([name], text) for text in inputs[name].remarks]
        warnings += [_headed([name], text) for text in inputs[name].warnings]
    undeclared = {
        key if name == UNNAMED else f"data[{i}].{key}": counts
        for i, name in enumerate(inputs)
        for key, counts in inputs[name].undeclared.items()
    }
    remarks += designs.ask_if_in_doubt(undeclared)
    provenance = sources.provenance(analysis, seed)

    if analysis.posterior.engine == "pymc":
        workers = 1  # nutpie already takes every core
    solved = _solve_all(analysis, inputs, seed, workers)
    search = None
    if analysis.limit:
        search, search_warnings = search_limits(analysis, inputs, solved, comparisons, seed)
        warnings += search_warnings
        if sum(map(len, solved.values())) > 1:
            solved = {
                model: [allow_for_trials(found, i % analysis.bins, analysis, search) for i, found in enumerate(bins)]
                for model, bins in solved.items()
            }
    validations = {}
    if analysis.validation.toys:
        unfolded = [found for found in next(iter(solved.values())) if found.posterior]
        redrawn = [found for found in unfolded if _can_be_redrawn(found)]
        validations = {found.place: _validate(analysis, found, seed, workers) for found in redrawn}
        if len(redrawn) < len(unfolded):
            remarks.append("No toys were run for weighted data, or for an audit or random sample with weighted labels.")
    return AnalysisResult(
        analysis=analysis,
        solved=solved,
        search=search,
        fluxes=fluxes_of(analysis, search),
        rankings=_rankings(analysis, solved, seed),
        validations=validations,
        remarks=[*remarks, *comparisons.remarks],
        provenance=provenance,
        input_files=sources.files,
        warnings=(*warnings, *_bin_warnings(analysis, solved, warnings)),
    )


def _solve_all(analysis: Common, inputs: dict[str, Inputs], seed: int, workers: int | None) -> dict[str, list[Solved]]:
    """Each model's bins, data set by data set. Some may fail, but not all of a data set's."""
    parts, models = analysis.parts, next(iter(inputs.values())).responses
    tasks = [
        partial(solve, parts[name], inputs[name], seed + number * analysis.bins, name, index, model)
        for model in models
        for number, name in enumerate(parts)
        for index in range(analysis.bins)
    ]
    results = parallel.gather(operator.call, tasks, "Bins", "bins", workers)
    for name in parts:
        own = [found for found in results if found.data_set == name]
        if all(found.error for found in own):
            message = str(own[0].error)
            if len(own) > 1:
                message = f"no bin could be solved; in the first, {message}"
            raise UnfoldError(message if name == UNNAMED else f"data set {name!r}: {message}")
    return {model: [found for found in results if found.model == model] for model in models}


def _headed(places: list[str], text: str) -> str:
    where = ", ".join(filter(None, places))
    return f"{where}: {text}" if where else text


def _bin_warnings(analysis: Common, solved: dict[str, list[Solved]], given: list[str]) -> Iterator[str]:
    """Each warning not yet `given`, headed by its data set, its bin and its model where there are several."""
    for model, bins in solved.items():
        for found in bins:
            where = [found.data_set]
            if analysis.bins > 1:
                where.append(f"reconstructed energy bin {found.bin}")
            if len(solved) > 1:
                where.append(model)
            of_bin = [text for text in given if found.bin in text or analysis.energy is None]
            yield from (_headed(where, text) for text in found.warnings if not any(text in old for old in of_bin))


def _can_be_redrawn(found: Solved) -> bool:
    assert found.response is not None
    return found.weighted is None and (found.response.sampled == "true" or not found.response.weighted)


def _validate(analysis: Common, found: Solved, seed: int, workers: int | None) -> Validation:
    """Toys at the fitted composition or, for an audit or a random sample, of the population that it measured."""
    assert found.posterior is not None
    posterior, limit = found.posterior, analysis.limit
    return validate(
        posterior.response,
        posterior.fit.fractions if posterior.response.sampled == "true" else posterior,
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


def _rankings(analysis: Common, solved: dict[str, list[Solved]], seed: int) -> dict[str, Ranking]:
    """For each bin that has a response, the models in order of their total cost or gain."""
    costs = analysis.costs
    if costs is None:
        return {}
    rankings = {}
    for models in zip(*solved.values(), strict=True):
        responses = {found.model: found.response for found in models if found.response}
        if responses:
            with about("costs"):
                rankings[models[0].place] = rank_classifiers(
                    responses, costs.weights, costs.rows, costs.kind, level=analysis.level, seed=seed
                )
    return rankings
