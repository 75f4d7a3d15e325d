"""Running an analysis from start to finish."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from .._support import checks, parallel
from .._support.display import plain
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about
from ..classifiers.ranking import Ranking, rank_classifiers
from ..validation.result import Validation
from ..validation.validate import validate
from ..version import __version__
from . import schema
from .flux import flux_limits
from .inputs import Inputs, gather, hashes
from .result import AnalysisResult
from .solve import Solved, solve


def run_analysis(
    analysis: PathLike | Mapping[str, object], output: PathLike | None = None, *, workers: int | None = None
) -> AnalysisResult:
    """Run a whole analysis, and write its report if asked.

    Parameters
    ----------
    analysis : path or mapping
        An analysis file, or a mapping with the same keys. In a mapping, `events` may be pandas or Polars frames,
        `counts` may be histograms, and paths start from the working folder.
    output : path, optional
        The folder for the report, figures, tables and draws. It may hold only an earlier run's unchanged files.
    workers : int, optional
        How many bins are solved at once. The default is one for each core.

    Returns
    -------
    AnalysisResult
        The results of every bin under every model.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> settings = {
    ...     "format": 1,
    ...     "seed": 1,
    ...     "classes": ["proton", "iron"],
    ...     "data": {"counts": [3100, 6900]},
    ...     "response": {"rows": "predicted", "counts": [[8000, 1000], [2000, 9000]]},
    ...     "validation": {"toys": 0},
    ... }
    >>> round(bu.run_analysis(settings).composition()[0].mean, 2)
    0.3
    """
    if isinstance(analysis, Mapping):
        settings, base, own_files = schema.parse(analysis), Path(), []
    else:
        settings, base, own_files = _read(analysis), Path(analysis).parent, [Path(analysis)]
    if output is not None:
        from .report import folder

        folder.check(Path(output), own_files)
    result = _compute(settings, base, own_files, workers)
    if output is not None:
        folder.write(result, Path(output))
    return result


def _read(path: PathLike) -> schema.Analysis:
    with about(path):
        try:
            return schema.parse(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except tomllib.TOMLDecodeError as error:
            raise UnfoldError(f"this is not valid TOML: {error}") from None


def _compute(analysis: schema.Analysis, base: Path, own_files: list[Path], workers: int | None) -> AnalysisResult:
    seed, inputs = checks.seed_number(analysis.seed), gather(analysis, base)
    inputs.files[:0] = own_files
    described = plain(analysis.model_dump(exclude_none=True))
    provenance = {"version": __version__, "seed": seed, "settings": described, "input_sha256": hashes(inputs, base)}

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
        input_files=inputs.files,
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
                where.append(f"bin {found.bin}")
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
