"""One energy bin under one model."""

from dataclasses import dataclass, field, replace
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
from ..composition.weighting import weighted_counts
from ..io.matrices import pair
from ..io.tally import WeightSums
from ..limits.excess import Significance, significance
from ..limits.expected import ExpectedLimit, expected_limit
from ..limits.search_data import SearchData
from ..limits.upper import UpperLimit, upper_limit
from ..response.response import Response
from ..response.weighted import WeightedCounts
from . import schema
from .inputs import Inputs
from .schema import in_bin
from .settings import UNNAMED, Analysis


def place(data_set: str, bin_name: str) -> str:
    """A bin's name, after that of its data set if there are several."""
    if data_set == UNNAMED:
        return bin_name
    return data_set if bin_name == "all" else f"{data_set}: {bin_name}"


@dataclass
class Solved:
    """What could be computed. If `error` is set, the bin was not solved and the results are None.

    `posterior` is of the particles arriving if the analysis gives a selection; `comparison` is always of the data.
    A bin with no events has its limits, but no `posterior`, `comparison` or `metrics`.

    `limit` and `significance` are of this bin of this data set alone. `global_p_value` is of all data sets in this bin,
    and allows for every trial. If the data have weights, they are `weighted`, and `observed` has their sums.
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
    data_set: str = UNNAMED
    cut: float | None = None
    global_p_value: float | None = None
    weighted: WeightedCounts | None = None

    @property
    def place(self) -> str:
        """The bin, after its data set if that has a name."""
        return place(self.data_set, self.bin)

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
        return tuple(dict.fromkeys(found))


def solve(analysis: Analysis, inputs: Inputs, seed: int, data_set: str, index: int, model: str) -> Solved:
    """Solve the bin `index` of a data set. A bin that fails records why."""
    unsolved = Solved(inputs.bins[index], model, data_set=data_set)
    if inputs.outcomes:
        unsolved.cut = inputs.outcomes.cut(index)
    found = replace(unsolved)
    try:
        _fill(found, analysis, inputs, index, seed + index)
    except UnfoldError as error:
        return replace(unsolved, error=str(error))
    return found


def _fill(found: Solved, analysis: Analysis, inputs: Inputs, index: int, seed: int) -> None:
    response, level, limit = inputs.response(found.model, index), analysis.level, analysis.limit
    found.response = response
    if inputs.observed is not None:
        counts = inputs.observed[index]
        if isinstance(counts, WeightSums):
            if not counts.sums:
                raise UnfoldError("observed has no events, or only events of weight zero")
            found.weighted = weighted_counts(response, sums=counts.sums, squares=counts.squares)
            observed = found.observed = found.weighted.sums
        else:
            observed = found.observed = response.align(counts, allow_empty=limit is not None)
        if isinstance(counts, np.ndarray) and not (found.empty or analysis.outcomes):
            pair(response, True, counts)  # refuses a file without names if their order is in doubt
        if analysis.selection:
            found.selection = Selection.of(*_selection_in_bin(analysis.selection, index), response.classes)
        if not found.empty:
            _unfold(found, analysis, response, observed, index, seed)
        if limit:
            found.limit = upper_limit(response, observed, level=level, seed=seed, **_limit_settings(limit))
            found.significance = significance(
                response, observed, limit.signal, background_uncertainty=limit.background_uncertainty
            )
            found.expected = expected_limit(response, observed, level=level, seed=seed, **_limit_settings(limit))
    if analysis.metrics and not found.empty:
        found.metrics = metrics(
            response, analysis.metrics.positive, composition=found.posterior, level=level, seed=seed
        )


def _unfold(found: Solved, analysis: Analysis, response: Response, observed: Array, index: int, seed: int) -> None:
    settings, limit = analysis.posterior, analysis.limit
    if limit:  # the composition must not claim a signal that the background's systematic error explains
        response = SearchData.of(response, observed, limit.signal, limit.background_uncertainty).response
    found.comparison = compare(
        response,
        found.weighted or observed,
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
