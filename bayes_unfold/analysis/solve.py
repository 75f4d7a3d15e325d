"""One energy bin under one model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import labels
from ..checks import Array
from ..comparison import Comparison, compare
from ..errors import UnfoldError
from ..files.matrices import pair
from ..limits.excess import Significance, significance
from ..limits.expected import ExpectedLimit, expected_limit
from ..limits.question import Question
from ..limits.upper import UpperLimit, upper_limit
from ..posterior import MASS_NUMBERS, Posterior, Quantity
from ..response import Response
from ..scoring import Metrics, metrics
from ..selection import Selection
from . import schema
from .inputs import Inputs


@dataclass
class Solved:
    """What could be computed. If `error` is set, the bin was not solved and the results are None.

    `posterior` is of the particles arriving if the analysis gives a selection; `comparison` is always of the data.
    """

    bin: str
    model: str
    error: str | None = None
    response: Response | None = field(default=None, repr=False)
    observed: Array | None = field(default=None, repr=False)
    selection: Selection | None = field(default=None, repr=False)
    comparison: Comparison | None = None
    posterior: Posterior | None = None
    mean_log_mass: Quantity | None = None
    limit: UpperLimit | None = None
    expected: ExpectedLimit | None = None
    significance: Significance | None = None
    metrics: Metrics | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.error:
            return (f"Not solved: {self.error}.",)
        parts = (self.posterior, self.limit, self.metrics, self.response)
        found = [text for part in parts if part is not None for text in part.warnings]
        if self.significance and 1.6 < (z := self.significance.z) < 5:
            found.append(
                f"An excess of {z:.1f} sigma, before counting the bins tried, is no discovery; quote the limit."
            )
        return tuple(dict.fromkeys(found))


def in_bin(values: list[Any], index: int) -> Any:
    """A setting given once, or once for each bin."""
    return values[index if len(values) > 1 else 0]


def solve(analysis: schema.Analysis, inputs: Inputs, seed: int, task: tuple[int, str]) -> Solved:
    index, model = task
    found = Solved(inputs.bins[index], model)
    try:
        _fill(found, analysis, inputs, index, seed + index)
    except UnfoldError as error:
        return Solved(found.bin, model, str(error))
    return found


def _fill(found: Solved, analysis: schema.Analysis, inputs: Inputs, index: int, seed: int) -> None:
    response, level = inputs.responses[found.model][index](), analysis.level
    if inputs.observed is not None:
        counts = inputs.observed[index]
        if isinstance(counts, np.ndarray):  # a file without names
            counts = pair(response, True, counts).observed
        observed = found.observed = response.align(counts)
        settings, limit, uncertain = analysis.posterior, analysis.limit, response
        if limit:  # the composition must not claim a signal that the background's systematic error explains
            uncertain = Question.of(response, observed, limit.signal, limit.background_uncertainty).response
        found.comparison = compare(
            uncertain, observed, settings.engine, settings.prior, settings.response_prior, seed, level=level
        )
        found.posterior = found.comparison.posterior
        if analysis.selection:
            given = in_bin(analysis.selection.efficiency, index), in_bin(analysis.selection.error, index)
            found.selection = Selection.of(*given, response.classes)
            found.posterior = found.posterior.before_selection(*given)
        if settings.masses or None not in labels.find(response.classes, tuple(MASS_NUMBERS)):
            found.mean_log_mass = found.posterior.mean_log_mass(settings.masses)
        if limit:
            found.limit = limit_for(analysis, response, observed, seed)
            found.significance = significance(uncertain, observed, limit.signal)
            found.expected = expected_limit(uncertain, observed, limit.signal, level, limit.method, seed=seed)
    if analysis.metrics:
        found.metrics = metrics(
            response, analysis.metrics.positive, composition=found.posterior, level=level, seed=seed
        )
    found.response = response


def limit_for(analysis: schema.Analysis, response: Response, observed: Array, seed: int) -> UpperLimit:
    assert analysis.limit is not None
    settings = analysis.limit.model_dump(
        include={"signal", "method", "background_uncertainty", "efficiency_uncertainty"}
    )
    return upper_limit(response, observed, level=analysis.level, seed=seed, **settings)
