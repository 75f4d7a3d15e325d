"""All the data above an energy threshold as one counting experiment."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.safety import about
from .._support.types import Array
from ..composition.fitting import fit
from ..response.response import Response
from .inputs import Inputs
from .solve import Solved

_TRACE = 1e-6  # the background events taken for a class or a bin that has none, so that its response stays defined


class _Part(NamedTuple):
    """A range of energy: its response and data, its composition, and its share of the signal."""

    response: Response
    observed: Array
    fractions: Array
    signal_share: float


def pool_above(
    inputs: Inputs, bins: list[Solved], signal_shares: dict[int, float], signal: str
) -> tuple[Response, Array]:
    """The response and counts of everything from the first bin in `signal_shares` up, under one model.

    `signal_shares` has the solved bins by number. The other bins, and the events above the last edge, are counted but
    promise no signal, which can only weaken the limit on average.
    """
    assert inputs.observed is not None
    parts = [_solved_part(bins[i], share) for i, share in signal_shares.items()]
    unsolved = [i for i in range(min(signal_shares), len(bins)) if i not in signal_shares]
    unmodelled = {f"bin {bins[i].bin}": inputs.observed[i] for i in unsolved}
    if inputs.overflow_observed:
        if overflow := _overflow_part(inputs, bins[0].model):
            parts.append(overflow)
        else:
            unmodelled["above the last edge"] = inputs.overflow_observed
    response, observed = _pool(parts, signal)
    for where, counts in unmodelled.items():
        with about(where):
            response, observed = _with_unmodelled(response, observed, counts, signal)
    return response, observed


def _solved_part(found: Solved, signal_share: float) -> _Part:
    assert found.response is not None and found.observed is not None
    if found.posterior is None:
        return _Part(found.response, found.observed, np.zeros(len(found.response.classes)), signal_share)
    return _Part(found.response, found.observed, found.posterior.selected_draws.mean((0, 1)), signal_share)


def _overflow_part(inputs: Inputs, model: str) -> _Part | None:
    """None unless the simulation gives a response above the last edge."""
    if model in inputs.overflow_responses:
        with suppress(UnfoldError):
            response = inputs.overflow_responses[model]()
            observed = response.align(inputs.overflow_observed)
            return _Part(response, observed, fit(response, observed).fractions, signal_share=0.0)
    return None


def _pool(parts: list[_Part], signal: str) -> tuple[Response, Array]:
    """The summed counts, and the response of a test set reweighted to what each part holds of each class."""
    classes = parts[0].response.classes
    outcomes = parts[0].response.outcomes
    for part in parts[1:]:
        known = labels.find(part.response.outcomes, outcomes)
        outcomes += tuple(name for name, a in zip(part.response.outcomes, known, strict=True) if a is None)
    sums, squares = np.zeros((2, len(outcomes), len(classes)))
    observed = np.zeros(len(outcomes))
    for response, counts, fractions, signal_share in parts:
        signal_column = response.index(signal)
        mix = fractions + _TRACE
        mix[signal_column] = 0  # under no signal, all data are background
        events = max(counts.sum(), _TRACE) * mix / mix.sum()
        events[signal_column] = signal_share
        rows = labels.positions(response.outcomes, outcomes, "outcomes")
        where = np.ix_(rows, labels.positions(response.classes, classes, "classes"))
        totals = response.counts.sum(0)
        relative_variances = response.variances / totals / totals / np.where(response.exact, checks.MAX_COUNT, 1)
        sums[where] += events * response.matrix
        squares[where] += events**2 * relative_variances
        observed[rows] += counts
    sums[squares == 0] = 0  # the share of a far bin can be too small to square
    return Response.from_counts(sums, "predicted", classes, outcomes, variances=squares), observed


def _with_unmodelled(response: Response, observed: Array, counts: Any, signal: str) -> tuple[Response, Array]:
    """Add events whose response is unknown, subtracting no background from their candidates.

    Candidates are the events in outcomes that favour the signal. The rest join the background's columns as they are,
    which lowers its leak rate so that it predicts no more candidates than before.
    """
    extra = response.align(counts, allow_empty=True)
    signal_column, q = response.index(signal), response.matrix
    mix = response.counts.sum(0)
    mix[signal_column] = 0
    mix /= mix.sum()
    favours_signal = q[:, signal_column] > q @ mix
    rejected = np.where(favours_signal, 0, extra)
    widened = replace(
        response,
        counts=response.counts + np.outer(rejected, mix),
        variances=response.variances + np.outer(rejected, mix**2),
    )
    return widened, observed + extra
