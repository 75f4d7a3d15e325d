"""Splitting a table of simulated events at random in two.

The split depends only on the events: not on their order, their split into files, or whether equal ones share a row.
"""

import zlib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._support.types import Array
from .events import Batch, Events, reading

if TYPE_CHECKING:
    import pandas as pd

_ORDER = ("score", "energy", "true_energy", "true", "weight")  # weights last, so that reweighting keeps the split


class Split(NamedTuple):
    """Two frames with a column for each role, and a `count`."""

    kept: "pd.DataFrame"
    held_out: "pd.DataFrame"


def split(events: Events, holdout: float) -> Split:
    """Hold out each usable event with the probability `holdout`. All distinct rows are held in memory."""
    rows = _distinct_rows(events)
    held_out = np.random.default_rng(_seed_of(rows)).binomial(rows["count"].to_numpy(np.int64), holdout)
    kept, held = rows.assign(count=rows["count"] - held_out), rows.assign(count=held_out)
    return Split(kept[kept["count"] > 0], held[held["count"] > 0])


def _seed_of(rows: "pd.DataFrame") -> int:
    """A seed from the scores themselves, so that a rerun splits alike and no seed can be picked for its limit.

    One fixed seed would hold out the same ranks of score in every simulation of the same size, which is not random.
    """
    with np.errstate(over="ignore"):
        scores = rows["score"].to_numpy().astype("<f4") + np.float32(0)  # −0.0 becomes 0.0
    return zlib.crc32(scores.tobytes() + rows["count"].to_numpy("<f8").tobytes())


def _distinct_rows(events: Events) -> "pd.DataFrame":
    import pandas as pd

    parts = []
    for source in events.sources:
        with reading(source):
            parts += [_usable(batch, events) for batch in events.batches(source)]
    if not parts:
        return pd.DataFrame(columns=list(dict.fromkeys([*events.columns, "count"])), dtype=float)
    rows = pd.DataFrame({role: _joined([part[role] for part in parts]) for role in parts[0]})
    keys = [role for role in _ORDER if role in rows]
    return rows.groupby(keys, sort=True, dropna=False, as_index=False).agg(count=("count", "sum"))


def _usable(batch: Batch, events: Events) -> dict[str, Array]:
    """The columns of the rows that a tally counts. Only the signal needs a true energy, so that may be missing."""
    true = batch.labels["true"]
    columns = {"count": np.ones(batch.rows), **batch.numbers, "true": np.array(true.names, object)[true.codes]}
    usable = ~true.among(events.words_for_missing()) & (columns["count"] > 0)
    for role in batch.numbers.keys() - {"true_energy"}:
        usable &= np.isfinite(columns[role]) if role == "weight" else ~np.isnan(columns[role])
    columns["count"] = columns["count"].astype(float)
    return {role: values[usable] for role, values in columns.items()}


def _joined(parts: list[Array]) -> Array:
    """If files differ in precision, a 32-bit 0.7 is widened to 0.7, so that it stays on an edge there."""
    if len({part.dtype for part in parts}) > 1:
        parts = [part if part.dtype == float else part.astype(str).astype(float) for part in parts]
    return np.concatenate(parts)
