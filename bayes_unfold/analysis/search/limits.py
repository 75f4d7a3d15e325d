"""Setting a search's limits under each model, and taking the most cautious."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._support.errors import UnfoldError
from ..._support.safety import about
from ...response.binning import bin_names
from ...thresholds.combination import Combination
from ...thresholds.data_set import DataSet
from ...thresholds.integral import integral_limits
from ...thresholds.result import IntegralLimits, ModelLimit
from ..inputs import Inputs
from ..settings import UNCERTAINTIES, Common
from ..solve import Solved
from . import rows
from .comparisons import Comparisons
from .data_sets import ALL_ENERGIES, data_set, uncountable
from .result import IndexRow, Search, SearchRow, SpectrumRow

DEFAULT_INDICES = (1.5, 2.0, 2.5, 3.0)

_NOTICEABLE_SIGMA, _DISCOVERY_SIGMA = 1.6, 5
"""An excess between these, from about p = 0.05 up to the customary threshold, could be mistaken for a signal."""


def search_limits(
    analysis: Common, inputs: dict[str, Inputs], solved: dict[str, list[Solved]], comparisons: Comparisons, seed: int
) -> tuple[Search | None, list[str]]:
    """The search and its warnings. There is none unless every model gives one."""
    by_model, uncounted = {}, []
    for model, bins in solved.items():
        of_set = {name: [found for found in bins if found.data_set == name] for name in inputs}
        try:
            data_sets = [data_set(name, part, inputs[name], of_set[name]) for name, part in analysis.parts.items()]
            by_model[model] = _limits(analysis, data_sets, seed)
        except UnfoldError as error:
            return None, [f"No limit is set on the data as a whole, for {model}: {error}."]
        for name in inputs:
            for index, fault in uncountable(inputs[name], of_set[name]).items():
                uncounted.append(f"No integral limit is set that would count these events: {fault}.")
                by_model[model] = _without_thresholds_up_to(index, analysis, by_model[model])

    integral, weakest_integral = rows.weakest(analysis, by_model, "integral")
    differential, weakest_differential = rows.weakest(analysis, by_model, "differential")
    is_one_bin = analysis.energy is None and len(inputs) == 1
    if is_one_bin:
        integral = differential = [rows.of_only_bin(integral[0], analysis, [found for (found,) in solved.values()])]
    first = next(iter(by_model.values()))
    model_limits = {
        name: _weakest_for_spectrum(by_model, name, comparisons) for name in comparisons.spectra if not uncounted
    }
    search = Search(
        true_energy=first.true_energy,
        integral=integral,
        differential=differential,
        channels=list(rows.channels(analysis, integral, weakest_integral)),
        by_index=list(_by_index(analysis, by_model, integral)),
        spectra=[
            SpectrumRow(name, model, found.signal_events, found.factor, found.expected.median, found.excluded)
            for name, (model, found) in model_limits.items()
        ],
        weakest=replace(first, integral=weakest_integral, differential=weakest_differential),
        by_model=by_model,
        comparisons=comparisons,
        model_limits={name: found for name, (_, found) in model_limits.items()},
    )
    of_limits = [] if is_one_bin else _limit_warnings(analysis, by_model)  # one bin gives its own
    return search, list(dict.fromkeys([*uncounted, *of_limits, *_excess_warning(search)]))


def _limits(analysis: Common, data_sets: list[DataSet], seed: int) -> IntegralLimits:
    limit, energy = analysis.limit, analysis.energy
    assert limit is not None
    return integral_limits(
        data_sets,
        limit.signal,
        analysis.level,
        limit.method,
        thresholds=limit.thresholds,
        spectral_index=limit.spectral_index,
        all_particle_flux=limit.all_particle_flux,
        all_particle_uncertainty=limit.all_particle_uncertainty or 0.0,
        unit=energy.unit if energy else "eV",
        exposure_unit=limit.exposure_unit,
        seed=seed,
        **{key: getattr(limit, key) for key in UNCERTAINTIES},
    )


def _without_thresholds_up_to(index: int, analysis: Common, limits: IntegralLimits) -> IntegralLimits:
    """With no limit above any threshold that takes in the bin `index`."""
    highest = analysis.energy.edges[index] if analysis.energy and not limits.true_energy else math.inf
    nothing = Combination(None)
    rows = [
        replace(row, combination=nothing, of_fraction=nothing) if row.low <= highest else row for row in limits.integral
    ]
    return replace(limits, integral=tuple(rows))


def _by_index(analysis: Common, by_model: dict[str, IntegralLimits], integral: list[SearchRow]) -> Iterator[IndexRow]:
    limit = analysis.limit
    assert limit is not None
    others = DEFAULT_INDICES if limit.other_indices is None else limit.other_indices
    if not (analysis.energy and analysis.has_exposure and others):
        return
    indices = sorted({limit.spectral_index, *others})
    weakest = np.max([limits.by_index(indices).flux for limits in by_model.values()], axis=0)
    for row, fluxes in zip(integral, weakest.T.tolist(), strict=True):
        if not math.isnan(row.flux):
            yield from (IndexRow(row.name, index, flux) for index, flux in zip(indices, fluxes, strict=True))


def _weakest_for_spectrum(
    by_model: dict[str, IntegralLimits], name: str, comparisons: Comparisons
) -> tuple[str, ModelLimit]:
    with about(f"limit.spectrum {name!r}"):
        found = {model: limits.for_model(*comparisons.spectra[name], name=name) for model, limits in by_model.items()}
    return max(found.items(), key=lambda item: rows.weakness(item[1].factor))


def _limit_warnings(analysis: Common, by_model: dict[str, IntegralLimits]) -> Iterator[str]:
    for model, limits in by_model.items():
        for text in limits.warnings:
            of_all = all(text in other.warnings for other in by_model.values())
            plain = text if analysis.energy else text.replace(f", {bin_names(ALL_ENERGIES)[0]}", "")
            yield plain if of_all else f"{model}: {plain}"


def _excess_warning(search: Search) -> Iterator[str]:
    best = search.largest_excess
    if best and _NOTICEABLE_SIGMA < best.global_z < _DISCOVERY_SIGMA:
        yield (
            f"An excess of {best.global_z:.1f} sigma global ({best.local_z:.1f} local) is no discovery; "
            "quote the limit."
        )
