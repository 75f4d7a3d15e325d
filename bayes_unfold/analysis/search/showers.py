"""The signal's simulated showers by true energy, from which its efficiency and migration follow any spectrum."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..._support import labels
from ..._support.errors import UnfoldError
from ..._support.types import Names
from ...io.events import Events
from ...io.tally import Tally, tally
from ...spectra.energy import ROUNDING, as_given
from ...spectra.thrown import Thrown, cell_edges
from ...thresholds.showers import SignalShowers
from .. import schema, source_schema
from ..thrown import thrown_of


def signal_thrown(source: source_schema.Simulation, signal: str, log10: bool, share: float = 1.0) -> list[Thrown]:
    """What was thrown of the signal, or the `share` of it that a random part of the events stands for."""
    thrown = thrown_of(source.thrown, log10)
    if isinstance(thrown, Mapping):
        thrown = list(thrown.values())[labels.positions([signal], tuple(thrown), "thrown: the signal")[0]]
    assert isinstance(thrown, list)
    return [replace(part, events=part.events * share) for part in thrown]


def tally_signal(signal: Events, edges: dict[str, list[float]], thrown: list[Thrown], log10: bool) -> Tally:
    """The signal's events in `edges`, and in the cells of true energy. Each must lie in the thrown range."""
    cells = cell_edges(thrown, log10)
    with_margins = np.concatenate([[cells[0] - ROUNDING], cells[1:-1], [cells[-1] + ROUNDING]])
    counted = tally(signal, edges | {"true_energy": as_given(with_margins, log10).tolist()})
    heading = signal.columns["true_energy"]
    if lacking := counted.skipped[f"no {heading}"]:
        raise UnfoldError(f"true_energy: {lacking:,} of the signal's rows have no {heading}")
    if outside := counted.only("true_energy", [0, len(cells)]).used:
        low, high = as_given(cells[[0, -1]], log10)
        raise UnfoldError(
            f"true_energy: {outside:,} of the signal's rows lie outside the thrown range, from {low:g} to {high:g}. "
            "Check that range, the column's unit, and log10"
        )
    return counted


def showers_of(counted: Tally, outcomes: Names, energy: schema.Energy, thrown: list[Thrown]) -> SignalShowers:
    """From `tally_signal`'s events, once they have their outcomes."""
    shape = len(energy.edges) + 1, len(outcomes), len(cell_edges(thrown, energy.log10)) - 1
    names = counted.names("predicted")
    position = dict(zip(names, labels.positions(names, outcomes, "predicted"), strict=True))
    outcome = np.array([position[name] for name in counted.cells["predicted"]], np.intp)
    flat = np.ravel_multi_index((counted.cells["energy"], outcome, counted.cells["true_energy"] - 1), shape)
    sums, squares = (np.bincount(flat, own, np.prod(shape)).reshape(shape) for own in counted.sums.in_unit(np.ones(1)))
    return SignalShowers.from_table(sums, squares, outcomes, energy.edges, thrown, energy.log10)
