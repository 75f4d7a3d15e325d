"""Running an analysis from start to finish."""

import tomllib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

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
from .inputs import gather, hashes
from .result import AnalysisResult
from .solve import Solved, solve


def run_analysis(
    analysis: PathLike | Mapping[str, Any], output: PathLike | None = None, *, workers: int | None = None
) -> AnalysisResult:
    """Run an analysis file, or a mapping with the same keys, and write its report to the folder `output` if given.

    In a mapping, `events` may be pandas or Polars frames, `counts` may be histograms, and paths start from here.
    """
    if isinstance(analysis, Mapping):
        settings, base, own = schema.parse(analysis), Path(), []
    else:
        base, own = Path(analysis).parent, [Path(analysis)]
        with about(analysis):
            try:
                settings = schema.parse(tomllib.loads(own[0].read_text(encoding="utf-8-sig")))
            except tomllib.TOMLDecodeError as error:
                raise UnfoldError(f"this is not valid TOML: {error}") from None
    if output is not None:
        from .report import folder

        folder.check(Path(output), own)
    result = _compute(settings, base, own, workers)
    if output is not None:
        folder.write(result, Path(output))
    return result


def _compute(analysis: schema.Analysis, base: Path, own: list[Path], workers: int | None) -> AnalysisResult:
    seed, inputs = checks.seed_number(analysis.seed), gather(analysis, base)
    inputs.files[:0] = own
    described = plain(analysis.model_dump(exclude_none=True))
    provenance = {"version": __version__, "seed": seed, "settings": described, "input_sha256": hashes(inputs, base)}

    tasks = [(index, model) for model in inputs.responses for index in range(analysis.bins)]
    solved: dict[str, list[Solved]] = {model: [] for model in inputs.responses}
    workers = 1 if analysis.posterior.engine == "pymc" else workers  # nutpie already takes every core
    for found in parallel.gather(partial(solve, analysis, inputs, seed), tasks, "Bins", "bins", workers):
        solved[found.model].append(found)
    everything = [found for row in solved.values() for found in row]
    if all(found.error for found in everything):
        raise UnfoldError(f"{'no bin could be solved; in the first, ' * (len(tasks) > 1)}{everything[0].error}")

    fluxes, warnings = flux_limits(analysis, inputs, solved, seed)
    warnings = inputs.warnings + warnings
    for found in everything:
        where = ", ".join([f"bin {found.bin}"] * (analysis.bins > 1) + [found.model] * (len(solved) > 1))
        warnings += [f"{where}: {text}" if where else text for text in found.warnings]
    central = [found for found in next(iter(solved.values())) if found.posterior and analysis.validation.toys]
    validations = {found.bin: _validate(analysis, found, seed, workers) for found in central}
    rankings = _rankings(analysis, solved, seed)
    return AnalysisResult(
        analysis, solved, fluxes, rankings, validations, inputs.remarks, provenance, inputs.files, tuple(warnings)
    )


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
    rankings = {}
    for models in zip(*solved.values(), strict=True):
        if (costs := analysis.costs) and (responses := {f.model: f.response for f in models if f.response}):
            with about("costs"):
                rankings[models[0].bin] = rank_classifiers(
                    responses, costs.weights, costs.rows, costs.kind, level=analysis.level, seed=seed
                )
    return rankings
