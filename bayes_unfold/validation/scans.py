"""Scans over families of analyses: where Eq. 7 holds, and how well det Q predicts the error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._support import checks
from .._support.arguments import checked
from .._support.display import Result, Table, percent
from .._support.types import Array, Seed
from ..response.response import Response
from .campaign import validate
from .planning import forecast

ONE_SIGMA = 0.6827


def _cut(leak: float, efficiency: float, test_sizes: Sequence[float]) -> Response:
    rates = [[1 - leak, 1 - efficiency], [leak, efficiency]]
    return Response.from_probabilities(rates, "predicted", test_sizes, ["background", "signal"])


@dataclass(frozen=True, eq=False, repr=False)
class Eq7Scan(Result):
    """Coverage (signal, test size) of Eq. 7 for the realised count, and of the full error for the expected one."""

    level: float
    test_sizes: Array
    signals: Array
    eq7: Array
    full: Array
    warnings: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        header = ["signal events", *(f"{size:.0e} test background" for size in self.test_sizes)]
        rows = [
            [signal, *(f"{a:.0%} / {b:.0%}" for a, b in zip(eq7, full, strict=True))]
            for signal, eq7, full in zip(self.signals, self.eq7, self.full, strict=True)
        ]
        return [Table(f"Coverage of the {percent(self.level)} interval: Eq. 7 / full error", header, rows)]


@checked
def scan_eq7(
    *,
    false_positive_rate: float = 1e-4,
    efficiency: float = 0.5,
    n_events: int = 1_000_000,
    signal_test_size: float = 2e4,
    test_sizes: Sequence[float] = (1e4, 2e5, 1e6, 1e7, 1e9),
    signals: Sequence[float] = (0, 50, 200, 1000),
    level: float = ONE_SIGMA,
    toys: int = 20_000,
    seed: Seed = None,
) -> Eq7Scan:
    """Coverage over the size of the background test set and the expected number of signal events."""
    coverage, rng = np.empty((2, len(signals), len(test_sizes))), np.random.default_rng(checks.seed_number(seed))
    for i, j in np.ndindex(coverage.shape[1:]):
        response = _cut(false_positive_rate, efficiency, [test_sizes[j], signal_test_size])
        mix = [n_events - signals[i], signals[i]]
        found = validate(response, mix, n_events, toys, rng, signal="signal", methods=["eq7", "eq6"], level=level)
        coverage[:, i, j] = found.coverage("eq7")[1], found.coverage("eq6")[1]
    return Eq7Scan(level, np.array(test_sizes, float), np.array(signals, float), coverage[0], coverage[1])


@dataclass(frozen=True, eq=False, repr=False)
class DeterminantScan(Result):
    """The signal fraction's expected error (leak, efficiency) for a grid of two-class responses."""

    signal_fraction: float
    false_positive_rates: Array
    efficiencies: Array
    determinants: Array
    errors: Array
    exceptions: float
    """The share of pairs of responses in which the larger determinant has the larger error."""
    warnings: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        header = ["false-positive rate", *(f"efficiency {e:g}" for e in self.efficiencies)]
        rows = [
            [leak, *(f"{e:.1e} (det {d:.2f})" for e, d in zip(errors, determinants, strict=True))]
            for leak, errors, determinants in zip(
                self.false_positive_rates, self.errors, self.determinants, strict=True
            )
        ]
        return [Table(f"Error on a signal fraction of {self.signal_fraction:g}", header, rows)]

    def notes(self) -> list[str]:
        return [f"In {self.exceptions:.0%} of pairs, the response with the larger determinant has the larger error."]


def scan_determinant(
    *,
    signal_fraction: float = 1e-4,
    n_events: int = 1_000_000,
    test_size: float = 1e6,
    false_positive_rates: Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1, 0.2),
    efficiencies: Sequence[float] = (0.3, 0.5, 0.7, 0.9),
) -> DeterminantScan:
    """Q⁻¹'s expected error against det Q."""
    grid = [[_cut(leak, e, [test_size] * 2) for e in efficiencies] for leak in false_positive_rates]
    determinants = np.array([[response.determinant for response in row] for row in grid])
    mix = [1 - signal_fraction, signal_fraction]
    errors = np.array([[forecast(response, mix, n_events).errors[1] for response in row] for row in grid])
    larger = np.subtract.outer(determinants, determinants) > 1e-9
    exceptions = (larger & np.greater.outer(errors, errors)).sum() / max(larger.sum(), 1)
    axes = np.array(false_positive_rates, float), np.array(efficiencies, float)
    return DeterminantScan(signal_fraction, axes[0], axes[1], determinants, errors, float(exceptions))
