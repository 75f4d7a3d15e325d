"""The groups' results as rows, with the range over the models."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..._support.labels import loosely
from ...composition.groups.combination import Combination
from ...composition.groups.result import Groups


class GroupRow(NamedTuple):
    """One class in one group under one model. `models_low` and `models_high` span all models' means."""

    group: Hashable
    model: str
    quantity: Hashable
    events: float
    mean: float
    sd: float
    low: float
    high: float
    inverse: float
    inverse_error: float
    models_low: float = np.nan
    models_high: float = np.nan


class CombinationRow(NamedTuple):
    """One class in a mean, difference or trend. The data's and the test set's errors are the parts of Q⁻¹'s."""

    combination: str
    model: str
    quantity: Hashable
    mean: float
    sd: float
    low: float
    high: float
    inverse: float
    inverse_error: float
    data_error: float
    test_error: float
    models_low: float = np.nan
    models_high: float = np.nan


def of_groups(by_model: Mapping[str, Groups]) -> list[GroupRow]:
    """A row for each model, group and class."""
    rows = []
    for model, groups in by_model.items():
        columns = groups.columns(groups.level)
        for g, b in np.ndindex(groups.mean.shape):
            numbers = {name: float(values[g, b]) for name, values in columns.items()}
            rows.append(GroupRow(groups.groups[g], model, groups.classes[b], **numbers))
    return _with_ranges(rows, [row.group for row in rows])


def of_combinations(by_model: Mapping[str, Sequence[Combination]]) -> list[CombinationRow]:
    """A row for each model, combination and class."""
    rows = [row for model, found in by_model.items() for each in found for row in _of_combination(each, model)]
    return _with_ranges(rows, [row.combination for row in rows])


def _of_combination(found: Combination, model: str) -> Iterator[CombinationRow]:
    columns = {
        "mean": found.mean,
        "sd": found.sd,
        **found.interval(found.level)._asdict(),
        "inverse": found.inverse.values,
        "inverse_error": found.inverse.errors,
        "data_error": found.inverse.data_errors,
        "test_error": found.inverse.test_errors,
    }
    for b, name in enumerate(found.classes):
        yield CombinationRow(found.name, model, name, **{key: float(values[b]) for key, values in columns.items()})


def _with_ranges[Row: (GroupRow, CombinationRow)](rows: list[Row], subjects: Sequence[Hashable]) -> list[Row]:
    """Each row with the range of the means of all rows that have its subject and its class."""
    keys = [(subject, loosely(row.quantity)) for subject, row in zip(subjects, rows, strict=True)]
    means = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        means[key].append(row.mean)
    return [
        row._replace(models_low=min(means[key]), models_high=max(means[key]))
        for key, row in zip(keys, rows, strict=True)
    ]
