"""One energy bin under one model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array
from ..classifiers.metrics import Metrics, metrics
from ..composition.comparison import Comparison, compare
from ..composition.masses import are_elements
from ..composition.posterior import Posterior
from ..composition.quantity import Quantity
from ..composition.selection import Selection
from ..io.matrices import pair
from ..limits.excess import Significance, significance
from ..limits.expected import ExpectedLimit, expected_limit
from ..limits.search_data import SearchData
from ..limits.upper import UpperLimit, upper_limit
from ..response.response import Response
from . import schema
from .inputs import Inputs

_NOTICEABLE_SIGMA, _DISCOVERY_SIGMA = 1.6, 5
"""An excess between these, from about p = 0.05 up to the customary threshold, could be mistaken for a signal."""


@dataclass
class Solved:
    """What could be computed. If `error` is set, the bin was not solved and the results are None.

    `posterior` is of the particles arriving if the analysis gives a selection; `comparison` is always of the data.
    A bin with no events has its limits, but no `posterior`, `comparison` or `metrics`.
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
    def empty(self) -> bool:
        """Whether the bin was solved and its data hold no events."""
        return self.observed is not None and not self.observed.any()

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why the bin was not solved, or the warnings of all its results, each once."""
        if self.error:
            return (f"Not solved: {self.error}.",)
        parts = (self.posterior, self.limit, self.metrics, self.response)
        found = [text for part in parts if part is not None for text in part.warnings]
        z = self.significance.z if self.significance else 0.0
        if _NOTICEABLE_SIGMA < z < _DISCOVERY_SIGMA:
            found.append(
                f"An excess of {z:.1f} sigma, before counting the bins tried, is no discovery; quote the limit."
            )
        return tuple(dict.fromkeys(found))


def in_bin(values: list[Any], index: int) -> Any:
    """A setting given once, or once for each bin."""
    return values[index if len(values) > 1 else 0]


def solve(analysis: schema.Analysis, inputs: Inputs, seed: int, task: tuple[int, str]) -> Solved:
    """Solve the `task`, a bin's number and a model's name. A bin that fails records why."""
    index, model = task
    found = Solved(inputs.bins[index], model)
    try:
        _fill(found, analysis, inputs, index, seed + index)
    except UnfoldError as error:
        return Solved(found.bin, model, error=str(error))
    return found


def _fill(found: Solved, analysis: schema.Analysis, inputs: Inputs, index: int, seed: int) -> None:
    response, level, limit = inputs.response(found.model, index), analysis.level, analysis.limit
    found.response = response
    if inputs.observed is not None:
        counts = inputs.observed[index]
        observed = found.observed = response.align(counts, allow_empty=limit is not None)
        if isinstance(counts, np.ndarray) and not (found.empty or analysis.outcomes):
            pair(response, True, counts)  # refuses a file without names if their order is in doubt
        if analysis.selection:
            found.selection = Selection.of(*_selection_in_bin(analysis.selection, index), response.classes)
        if not found.empty:
            _unfold(found, analysis, response, observed, index, seed)
        if limit:
            found.limit = limit_for(analysis, response, observed, seed)
            found.significance = significance(
                response, observed, limit.signal, background_uncertainty=limit.background_uncertainty
            )
            found.expected = expected_limit(response, observed, level=level, seed=seed, **_limit_settings(limit))
    if analysis.metrics and not found.empty:
        found.metrics = metrics(
            response, analysis.metrics.positive, composition=found.posterior, level=level, seed=seed
        )


def _unfold(
    found: Solved, analysis: schema.Analysis, response: Response, observed: Array, index: int, seed: int
) -> None:
    settings, limit = analysis.posterior, analysis.limit
    if limit:  # the composition must not claim a signal that the background's systematic error explains
        response = SearchData.of(response, observed, limit.signal, limit.background_uncertainty).response
    found.comparison = compare(
        response,
        observed,
        engine=settings.engine,
        prior=settings.prior,
        response_prior=settings.response_prior,
        seed=seed,
        level=analysis.level,
    )
    found.posterior = found.comparison.posterior
    if analysis.selection:
        found.posterior = found.posterior.before_selection(*_selection_in_bin(analysis.selection, index))
    if settings.masses or are_elements(response.classes):
        found.mean_log_mass = found.posterior.mean_log_mass(settings.masses)


def _selection_in_bin(selection: schema.Selection, index: int) -> tuple[Any, Any]:
    return in_bin(selection.efficiency, index), in_bin(selection.error, index)


def _limit_settings(limit: schema.Limit) -> dict[str, Any]:
    """The arguments that a limit and its expectation share."""
    return limit.model_dump(include={"signal", "method", "background_uncertainty", "efficiency_uncertainty"})


def limit_for(analysis: schema.Analysis, response: Response, observed: Array, seed: int) -> UpperLimit:
    """The upper limit on these data, as the analysis's [limit] section asks for it."""
    assert analysis.limit is not None
    return upper_limit(response, observed, level=analysis.level, seed=seed, **_limit_settings(analysis.limit))
