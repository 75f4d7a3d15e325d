"""Running an analysis from start to finish."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._support import parallel
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about
from . import binned, parsing
from .groups import run as groups_run
from .groups.result import GroupsAnalysisResult
from .result import AnalysisResult
from .settings import Analysis, Combined, Common
from .sources import Sources
from .spectra import run as spectra_run
from .spectra import schema as spectra_schema
from .spectra.result import SpectraAnalysisResult


def run_analysis(
    analysis: PathLike | Mapping[str, object], output: PathLike | None = None, *, workers: int | None = None
) -> AnalysisResult | GroupsAnalysisResult | SpectraAnalysisResult:
    """Run a whole analysis, and write its report if asked.

    Parameters
    ----------
    analysis : path or mapping
        An analysis file, or a mapping with the same keys. In a mapping, `events` may be pandas or Polars frames,
        `counts` may be histograms, and paths start from the working folder.
    output : path, optional
        The folder for the report, figures, tables and draws. It may hold only an earlier run's unchanged files.
    workers : int, optional
        How many bins or toys are solved at once. The default is one for each core.

    Returns
    -------
    AnalysisResult, GroupsAnalysisResult or SpectraAnalysisResult
        The results of every bin under every model; of every group, if the data come in groups; or the spectra, if
        there is a `spectra` section.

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
        settings, sources = parse(analysis), Sources(Path())
    else:
        settings, sources = _read(analysis), Sources(Path(analysis).parent, [Path(analysis)])
    if output is not None:
        from .report import folder

        folder.check(Path(output), sources.files)
    result: AnalysisResult | GroupsAnalysisResult | SpectraAnalysisResult
    if isinstance(settings, spectra_schema.Analysis):
        result = spectra_run.compute(settings, sources, workers)
    elif isinstance(settings, Analysis) and settings.is_grouped:
        result = groups_run.compute(settings, sources)
    else:
        result = binned.compute(settings, sources, workers)
    if output is not None:
        with parallel.one_blas_thread():  # its many small products are slower on several threads
            folder.write(result, Path(output))
    return result


def parse(settings: Mapping[str, Any]) -> Common | spectra_schema.Analysis:
    """Checked settings, of the kind of analysis that their keys ask for."""
    if spectra_schema.asks_for_spectra(settings):
        return parsing.parse(settings, spectra_schema.Analysis)
    if isinstance(settings.get("data"), list | tuple):
        return parsing.parse(settings, Combined)
    return parsing.parse(settings, Analysis)


def _read(path: PathLike) -> Common | spectra_schema.Analysis:
    with about(path):
        try:
            return parse(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except tomllib.TOMLDecodeError as error:
            raise UnfoldError(f"this is not valid TOML: {error}") from None
