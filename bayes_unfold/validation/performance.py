"""A method's bias, pulls, coverage and discoveries, from its record on the toys."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._support.types import Array
from .methods import Method, Setup
from .runner import Record


@dataclass(frozen=True, eq=False, kw_only=True)
class Performance:
    """How one method did. Each array has an entry for each class, which is NaN if the method makes no such statement.

    Bias, errors, pulls and widths are over the toys where it gave an answer. A count is taken over `n_events`.

    Attributes
    ----------
    truth : {"expected", "realised"}
        Whether it was judged against the true fraction, or against the events really present in each toy.
    bias : ndarray
        The mean of the estimate minus the truth.
    rms_error : ndarray
        The root mean square of that difference.
    quoted_error : ndarray
        The root mean square of the error that the method quotes.
    pull_mean, pull_width : ndarray
        The mean and deviation of the difference over the quoted error. They should be 0 and 1.
    coverage, coverage_error : ndarray
        The share of toys whose interval or limit holds the truth, and its binomial error. A failed toy is a miss.
    width : ndarray
        The mean width of the interval, or the mean limit.
    discoveries : ndarray
        The share of toys that claim that the class is present.
    failures : int
        The number of toys on which the method gave no answer.
    reasons : dict
        How often each reason for that arose.
    """

    truth: Literal["expected", "realised"]
    bias: Array
    rms_error: Array
    quoted_error: Array
    pull_mean: Array
    pull_width: Array
    coverage: Array
    coverage_error: Array
    width: Array
    discoveries: Array
    failures: int
    reasons: dict[str, int]

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)


def measure(setup: Setup, method: Method, record: Record) -> Performance:
    """The method's performance at the setup's level."""
    model, report = setup.model, record.report
    not_stated = np.full((1, len(model.composition)), np.nan)
    residuals = not_stated if report.estimate is None else report.estimate - _truth(record, model.composition)
    errors = not_stated if report.error is None else report.error
    pulls = residuals / np.where(errors > 0, errors, np.nan)
    pull_mean = _mean(pulls)
    covered = coverage(record, model.composition, setup.level)
    widths = report.widths(setup.level)
    return Performance(
        truth="realised" if method.realised else "expected",
        bias=_mean(residuals),
        rms_error=np.sqrt(_mean(residuals**2)),
        quoted_error=np.sqrt(_mean(errors**2)),
        pull_mean=pull_mean,
        pull_width=np.sqrt(_mean((pulls - pull_mean) ** 2)),
        coverage=covered,
        coverage_error=np.sqrt(covered * (1 - covered) / model.toys),
        width=_mean(not_stated if widths is None else widths),
        discoveries=discoveries(record, setup.level),
        failures=int(record.failed.any(1).sum()),
        reasons=dict(record.reasons),
    )


def coverage(record: Record, composition: Array, level: float) -> Array:
    """For each class, the share of toys whose interval or limit holds the truth."""
    covers = record.report.covers(_truth(record, composition), level)
    if covers is None:
        return np.full(len(composition), 0.0 if record.failed.all() else np.nan)
    return _share_of_toys(covers, record)


def discoveries(record: Record, level: float) -> Array:
    """For each class, the share of toys that claim that it is present."""
    claims = record.report.claims_presence(level)
    if claims is None:
        return np.full(record.failed.shape[1], np.nan)
    return _share_of_toys(claims, record)


def _truth(record: Record, composition: Array) -> Array:
    return composition if record.report.realised is None else record.report.realised


def _share_of_toys(hits: Array, record: Record) -> Array:
    """The share of all toys, failed ones included. NaN for a class that the method does not speak of."""
    any_statement = next(iter(record.report.statements().values()))
    not_spoken_of = np.isnan(any_statement).all(0) & ~record.failed.all(0)
    return np.where(not_spoken_of, np.nan, (hits & ~record.failed).mean(0))


def _mean(values: Array) -> Array:
    """Over the toys that have a finite value."""
    finite = np.isfinite(values)
    return np.where(finite, values, 0).sum(0) / np.where(finite.any(0), finite.sum(0), np.nan)
