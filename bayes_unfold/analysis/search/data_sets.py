"""An analysis's data sets as `integral_limits` takes them."""

import math
from collections.abc import Callable, Container
from functools import partial
from typing import Any

import numpy as np

from ..._support.errors import UnfoldError
from ..._support.safety import about
from ...composition.selection import Selection
from ...response.response import Response
from ...thresholds.data_set import DataSet
from ..inputs import Inputs
from ..schema import in_bin
from ..settings import UNCERTAINTIES, Analysis
from ..solve import Solved

ALL_ENERGIES = [1.0, math.inf]
"""Data without energy bins are one open bin."""


def data_set(name: str, analysis: Analysis, inputs: Inputs, solved: list[Solved]) -> DataSet:
    """One data set under the model of its `solved` bins. With no exposure given, a flux is a number of events."""
    assert analysis.limit is not None
    model, energy = solved[0].model, analysis.energy
    edges = energy.edges if energy else ALL_ENERGIES

    def under_each_cut(take: Callable[[Inputs], Any]) -> Any:
        return {edges[first]: take(above) for first, above in inputs.above.items()} or take(inputs)

    return DataSet(
        edges,
        under_each_cut(partial(_responses, solved=solved)),
        under_each_cut(partial(_observed, left_out=uncountable(inputs, solved))),
        [in_bin(analysis.limit.exposure or [1.0], i) for i in range(analysis.bins)],
        name=name or "data",
        log10=energy.log10 if energy else False,
        showers=under_each_cut(lambda view: view.showers[model]) if inputs.showers else None,
        **_selection(analysis.limit.signal, solved),
        **{key: getattr(analysis.data, key, 0.0) for key in UNCERTAINTIES},
    )


def _responses(inputs: Inputs, solved: list[Solved]) -> list[Response | None]:
    """None in a bin that was not solved, which reports its own fault."""
    model = solved[0].model
    responses = [None if found.error else _if_any(partial(inputs.response, model, i)) for i, found in enumerate(solved)]
    if inputs.overflow_observed:
        responses.append(_if_any(inputs.overflow_responses.get(model)))
    return responses


def _if_any(make: Callable[[], Response] | None) -> Response | None:
    try:
        return make() if make else None
    except UnfoldError:
        return None


def _observed(inputs: Inputs, left_out: Container[int] = ()) -> list[Any]:
    assert inputs.observed is not None
    observed = [*inputs.observed, inputs.overflow_observed] if inputs.overflow_observed else inputs.observed
    return [{} if i in left_out else counts for i, counts in enumerate(observed)]


def uncountable(inputs: Inputs, solved: list[Solved]) -> dict[int, str]:
    """By bin, why its events fit no outcome of the nearest response. Limits that would count them cannot be set."""
    known = {i: found.response for i, found in enumerate(solved) if found.response}
    faults = {}
    for i, counts in enumerate(_observed(inputs) if known else ()):
        try:
            with about(f"bin {solved[i].bin}" if i < len(solved) else "above the last edge"):
                known[min(known, key=lambda other: abs(other - i))].align(counts, allow_empty=True)
        except UnfoldError as error:
            faults[i] = str(error)
    return faults


def _selection(signal: str, solved: list[Solved]) -> dict[str, Any]:
    """The selection efficiency of the signal and of all particles. A bin not solved takes that of the nearest."""
    known = {i: found for i, found in enumerate(solved) if found.selection}
    if not known:
        return {}
    of_signal, errors, of_all = [], [], []
    for i in range(len(solved)):
        found = known[min(known, key=lambda other: abs(other - i))]
        assert found.selection is not None and found.response is not None
        column = found.response.index(signal)
        of_signal.append(float(found.selection.efficiency[column]))
        errors.append(float(found.selection.relative_error[column]))
        of_all.append(_of_all_particles(found, found.selection, column))
    return {"selection": of_signal, "selection_uncertainty": errors, "all_particle_selection": of_all}


def _of_all_particles(found: Solved, selection: Selection, signal: int) -> float:
    """Each class's efficiency, weighted by its share of the particles arriving. With no events, the backgrounds'."""
    if found.posterior:
        return float(np.average(selection.efficiency, weights=found.posterior.mean))
    return float(np.delete(selection.efficiency, signal).mean())
