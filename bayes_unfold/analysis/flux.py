"""Flux limits in each energy bin and above each bin's lower edge, for a power-law spectrum."""

import math
from dataclasses import dataclass

import numpy as np

from .. import checks, labels
from ..checks import Array
from ..errors import UnfoldError
from ..response import Response
from . import schema
from .solve import Solved, in_bin, limit_for


@dataclass(frozen=True)
class Flux:
    """Limits for one bin, each the weakest over the models. NaN where there is none.

    `in_bin` is the flux within the bin, `differential` is dΦ/dE at the bin's logarithmic centre `energy`, and
    `integral` is the flux above `threshold`, its lower edge.
    """

    bin: str
    in_bin: float
    energy: float = math.nan
    differential: float = math.nan
    threshold: float = math.nan
    integral: float = math.nan


def convention(limit: schema.Limit, binned: bool) -> str:
    text = (
        "Flux = count limit / (exposure × selection efficiency). Counts are corrected for the classifier, so the "
        "exposure must not include its efficiency."
    )
    return text + binned * (
        f" The signal's spectrum is taken as E^−{limit.spectral_index:g}, continuing above the last bin. An integral "
        "limit sums the counts of all solved bins above its threshold, with each bin's background in proportion to its "
        "data and its efficiency weighted by spectrum and exposure. Migration between energy bins is not modelled."
    )


def flux_limits(analysis: schema.Analysis, solved: dict[str, list[Solved]], seed: int) -> tuple[list[Flux], list[str]]:
    """The limits, and a warning for each integral limit that could not be set."""
    limit, energy = analysis.limit, analysis.energy
    if limit is None or limit.exposure is None:
        return [], []
    within, above = np.full((2, len(solved), analysis.bins), np.nan)
    edges = np.array(energy.edges if energy else [1, 10], dtype=float)
    edges = 10**edges if energy and energy.log10 else edges
    # The flux above each edge, and in each bin, if that above the first edge is 1.
    beyond = (edges / edges[0]) ** (1 - limit.spectral_index)
    shares, warnings = -np.diff(beyond), []
    for m, (model, row) in enumerate(solved.items()):
        exposures, errors = np.array([_exposure(limit, found, i) for i, found in enumerate(row)]).T
        for i, found in enumerate(row):
            if found.limit is None:
                continue
            within[m, i] = found.limit.flux(exposures[i], exposure_uncertainty=errors[i]).flux
            usable = [j for j in range(i, len(row)) if row[j].limit]
            reach = (exposures * shares / beyond[i])[usable]
            try:
                pooled = found.limit
                if len(usable) > 1:
                    pooled = limit_for(analysis, *_pool([row[j] for j in usable], limit.signal, reach), seed)
                above[m, i] = pooled.flux(
                    reach.sum(), exposure_uncertainty=np.average(errors[usable], weights=reach)
                ).flux
            except UnfoldError as error:
                warnings.append(f"No integral limit from bin {found.bin} up, for {model}: {error}.")
    names, within, above = [found.bin for found in row], within.max(0), above.max(0)
    if energy is None:
        return [Flux(names[0], within[0])], warnings
    centres = np.sqrt(edges[1:] * edges[:-1])
    density = (limit.spectral_index - 1) * (centres / edges[0]) ** (1 - limit.spectral_index) / centres / shares
    return list(map(Flux, names, within, centres, within * density, edges[:-1], above)), warnings


def _exposure(limit: schema.Limit, found: Solved, index: int) -> tuple[float, float]:
    """The signal's exposure after selection, and its relative error."""
    exposure = in_bin(limit.exposure or [], index)
    if found.selection is None or found.response is None:
        return exposure, limit.exposure_uncertainty
    efficiency, error = (values[found.response.index(limit.signal)] for values in found.selection)
    return exposure * efficiency, min(math.hypot(limit.exposure_uncertainty, error), 1)


def _pool(bins: list[Solved], signal: str, signal_shares: Array) -> tuple[Response, Array]:
    """The summed counts, and the response of a test set reweighted to what each bin holds of each class."""
    responses = [found.response for found in bins if found.response is not None]
    classes = responses[0].classes
    outcomes = tuple(dict.fromkeys(name for response in responses for name in response.outcomes))
    sums, squares = np.zeros((2, len(outcomes), len(classes)))
    observed = np.zeros(len(outcomes))
    for found, response, signal_share in zip(bins, responses, signal_shares, strict=True):
        assert found.posterior is not None and found.observed is not None
        events = found.posterior.expected_counts.mean((0, 1))
        s = response.index(signal)
        events *= found.observed.sum() / (events.sum() - events[s])  # under no signal, all data are background
        events[s] = signal_share / signal_shares.sum()
        where = np.ix_(
            labels.positions(response.outcomes, outcomes, "outcomes"),
            labels.positions(response.classes, classes, "classes"),
        )
        scale = events / response.counts.sum(0)
        sums[where] += response.counts * scale
        squares[where] += response.variances * scale**2 / np.where(response.exact, checks.MAX_COUNT, 1)
        observed[where[0][:, 0]] += found.observed
    return Response.from_counts(sums, "predicted", classes, outcomes, variances=squares), observed
