"""An analysis's headline numbers as rows, gathered over its bins and models."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from .._support.labels import loosely
from ..limits.excess import sigmas
from .solve import Solved


class QuantityRow(NamedTuple):
    """One quantity in one bin under one model; `models_low` and `models_high` span all means."""

    bin: str
    model: str
    quantity: Hashable
    mean: float
    sd: float
    low: float
    high: float
    established: bool
    models_low: float
    models_high: float
    data_set: str


class LimitRow(NamedTuple):
    """One bin's weakest limit, with its model and its expectation, and the least local and global significances."""

    bin: str
    model: str
    events: int
    count_limit: float
    fraction_limit: float
    median_expected: float
    least_sigma: float
    global_sigma: float


def fraction_rows(found: Solved, level: float) -> list[QuantityRow]:
    """A row for each class, as if this were the only model."""
    posterior = found.posterior
    if posterior is None:
        return []
    (low, high), established = posterior.interval(level), posterior.established(level)
    return [
        QuantityRow(
            bin=found.bin,
            model=found.model,
            quantity=name,
            mean=float(posterior.mean[i]),
            sd=float(posterior.sd[i]),
            low=float(low[i]),
            high=float(high[i]),
            established=bool(established[i]),
            models_low=float(posterior.mean[i]),
            models_high=float(posterior.mean[i]),
            data_set=found.data_set,
        )
        for i, name in enumerate(posterior.classes)
    ]


def mass_rows(found: Solved, level: float) -> list[QuantityRow]:
    """The row of ⟨ln A⟩, if there is one, as if this were the only model."""
    mass = found.mean_log_mass
    if mass is None:
        return []
    low, high = mass.interval(level)
    row = QuantityRow(
        bin=found.bin,
        model=found.model,
        quantity=mass.name,
        mean=mass.mean,
        sd=mass.sd,
        low=low,
        high=high,
        established=True,
        models_low=mass.mean,
        models_high=mass.mean,
        data_set=found.data_set,
    )
    return [row]


def over_models(
    rows_of: Callable[[Solved, float], list[QuantityRow]], bins: Sequence[Sequence[Solved]], level: float
) -> list[QuantityRow]:
    """The rows of every bin and model, each with the range of all models' means in its bin."""
    rows = []
    for models in bins:
        in_bin = [row for found in models for row in rows_of(found, level)]
        for row in in_bin:
            means = [other.mean for other in in_bin if loosely(other.quantity) == loosely(row.quantity)]
            rows.append(row._replace(models_low=min(means), models_high=max(means)))
    return rows


def weakest_limit(models: Sequence[Solved]) -> LimitRow | None:
    """The row of one bin; None if no model gave a limit there."""
    rows = [
        LimitRow(
            bin=found.place,
            model=found.model,
            events=int(found.limit.data.events),
            count_limit=found.limit.count,
            fraction_limit=found.limit.fraction,
            median_expected=found.expected.median,
            least_sigma=found.significance.z,
            global_sigma=found.significance.z if found.global_p_value is None else sigmas(found.global_p_value),
        )
        for found in models
        if found.limit and found.expected and found.significance
    ]
    if not rows:
        return None
    weakest = max(rows, key=lambda row: row.count_limit)
    return weakest._replace(least_sigma=min(row.least_sigma for row in rows))
