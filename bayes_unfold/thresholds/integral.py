"""Limits above each threshold of energy and within each bin, from one or several data sets."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import cache

import numpy as np

from .._support import checks, labels
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.safety import about
from .._support.types import Array, ByEvent, Seed
from ..limits.method_names import LimitMethod
from ..limits.methods import METHODS, checked_level
from ..spectra.energy import as_given
from ..spectra.quoted import checked_text
from . import all_particle
from .combination import Combination, Combiner
from .data_set import DataSet
from .edges import common_edges, logs_of, position_of
from .result import IntegralLimits
from .rows import BinLimit, ThresholdLimit
from .spectrum import PowerLaw, checked_index


@checked
def integral_limits(
    data_sets: DataSet | Sequence[DataSet],
    signal: Hashable,
    level: float = 0.95,
    method: LimitMethod = "bayes",
    *,
    thresholds: ByEvent | None = None,
    spectral_index: float = 2.0,
    all_particle_flux: ByEvent | Mapping[float, float] | None = None,
    all_particle_uncertainty: float = 0.0,
    background_uncertainty: float = 0.0,
    efficiency_uncertainty: float = 0.0,
    exposure_uncertainty: float = 0.0,
    unit: str = "eV",
    exposure_unit: str | None = None,
    seed: Seed = None,
) -> IntegralLimits:
    """Limits on a signal's flux and fraction above each threshold, and on its flux within each bin.

    Every bin of every data set is a channel with its own background, and `combined_limit` combines them.

    Parameters
    ----------
    data_sets : DataSet or list of DataSet
        They must share no events. Their ranges of energy may differ, but where they overlap their edges must agree.
    signal : hashable
        The name of the rare class.
    level : float
        The confidence or credible level, as a probability.
    method : {"bayes", "feldman-cousins", "profile", "cls", "conservative"}
        How the limits are set.
    thresholds : array_like, optional
        Some of the bins' lower edges. By default, those that have a cut of their own, or else all.
    spectral_index : float
        The signal is taken to follow dΦ/dE ∝ E^−`spectral_index`, without end.
    all_particle_flux : list or mapping, optional
        The flux of all particles above each threshold, for the fraction. By default it is counted in the data.
    all_particle_uncertainty : float
        The relative error of that flux. If it is counted in the data, its Poisson noise comes on top.
    background_uncertainty, efficiency_uncertainty, exposure_uncertainty : float
        Relative errors that move all the data sets together, beside their own.
    unit, exposure_unit : str, optional
        The units of energy and of exposure, such as "km² sr yr". They label tables and figures, and convert nothing.
    seed : int or numpy.random.Generator, optional
        Makes a sampled result reproducible.

    Returns
    -------
    IntegralLimits
        Its rows are `integral` and `differential`, and its `significance` is global.

    Examples
    --------
    >>> import math
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_probabilities([[1, 0], [0, 1]], "predicted", math.inf, ["photon", "proton"])
    >>> data = bu.DataSet([18, 19, math.inf], [response, response], [[0, 9800], [0, 200]], exposure=100)
    >>> first = bu.integral_limits(data, "photon").integral[0]
    >>> round(first.flux, 3), round(first.fraction, 5)
    (0.03, 0.0003)
    """
    named = _named(data_sets, signal)
    first = next(iter(named.values()))
    log10, index = first.log10, checked_index(spectral_index)
    edges = common_edges({name: data_set.edges for name, data_set in named.items()}, log10)
    logs, searched = logs_of(edges, log10), _searched(named, thresholds, edges, log10)
    combiner = Combiner(
        named,
        signal,
        checked_level(level),
        checks.choice(method, "method", METHODS),  # type: ignore[arg-type]
        checks.seed_number(seed),
        checks.number(background_uncertainty, "background_uncertainty", 0, 1),
        checks.number(efficiency_uncertainty, "efficiency_uncertainty", 0, 1),
        checks.number(exposure_uncertainty, "exposure_uncertainty", 0, 1),
    )
    all_particle_uncertainty = checks.number(all_particle_uncertainty, "all_particle_uncertainty", 0, 1)
    if all_particle_flux is not None:
        totals = all_particle.given(all_particle_flux, all_particle_uncertainty, edges, log10, searched)
    else:
        totals = {i: all_particle.counted([*named.values()], logs, logs[i], all_particle_uncertainty) for i in searched}

    limit_on = cache(combiner.power_law)  # an open last bin and its threshold are one search
    integral = []
    for i in sorted(searched):
        spectrum, total = PowerLaw(index, logs[i], math.inf), totals[i]
        of_fraction = limit_on(spectrum, total) if total.flux else Combination(None)
        integral.append(ThresholdLimit(float(edges[i]), math.inf, limit_on(spectrum), total.flux, of_fraction))
    differential = []
    for i in range(min(searched), len(edges) - 1):
        spectrum = PowerLaw(index, logs[i], logs[i + 1])
        centre = (spectrum.low + spectrum.high) / 2 if spectrum.high < math.inf else math.nan
        energy, density = float(as_given(centre, log10)), spectrum.density(centre)
        differential.append(BinLimit(float(edges[i]), float(edges[i + 1]), limit_on(spectrum), energy, density))
    return IntegralLimits(
        signal=signal,
        level=level,
        method=method,
        spectral_index=index,
        log10=log10,
        true_energy=first.showers is not None,
        all_particle_from_data=all_particle_flux is None,
        unit=checked_text(unit, "unit"),
        exposure_unit=None if exposure_unit is None else checked_text(exposure_unit, "exposure_unit"),
        integral=tuple(integral),
        differential=tuple(differential),
        combiner=combiner,
    )


def _named(data_sets: DataSet | Sequence[DataSet], signal: Hashable) -> dict[str, DataSet]:
    """The data sets by name, if they can be combined."""
    listed = list(data_sets) if isinstance(data_sets, list | tuple) else [data_sets]
    named: dict[str, DataSet] = {}
    for number, data_set in enumerate(listed, start=1):
        if not isinstance(data_set, DataSet):
            raise UnfoldError(f"data_sets must be a DataSet or a list of them, not {type(data_set).__name__}")
        name = data_set.name or f"data set {number}"
        if name in named or data_set in named.values():
            raise UnfoldError(f"{name!r} is given twice. Data sets must share no events, and each needs its own name")
        with about(name):
            for one in data_set.bins_under_own_cuts():
                one.nearest_response.index(signal, "signal")
        named[name] = data_set
    if not named:
        raise UnfoldError("data_sets is empty")
    if len({data_set.log10 for data_set in named.values()}) > 1:
        raise UnfoldError("all data sets must have the same log10")
    without = [name for name, data_set in named.items() if data_set.showers is None]
    if 0 < len(without) < len(named):
        raise UnfoldError(
            f"thresholds would be in reconstructed energy for {labels.listed(without)}, and in true energy for the "
            "rest. Give showers for all data sets, or for none"
        )
    return named


def _searched(named: Mapping[str, DataSet], thresholds: ByEvent | None, edges: Array, log10: bool) -> list[int]:
    """The positions of the thresholds among the edges, in the caller's order."""
    with_cuts = {position_of(key, edges, log10) for one in named.values() for key in one.cuts if key is not None}
    if thresholds is None:
        return sorted(with_cuts) or list(range(len(edges) - 1))
    listed = np.atleast_1d(checks.numbers_of(thresholds, "thresholds")).tolist()
    positions = [position_of(threshold, edges, log10) for threshold in listed]
    if not positions or len(set(positions)) < len(positions):
        raise UnfoldError("thresholds must be one or more distinct energies")
    return positions
