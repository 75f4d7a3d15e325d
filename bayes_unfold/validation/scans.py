"""Scans over families of analyses: where Eq. 7 holds, and how well det Q predicts the error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._support import checks
from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.types import Array, Seed
from ..response.response import Response
from . import display
from .planning import forecast
from .validate import validate

ONE_SIGMA = 0.6827
_SIGNAL = 1  # its position among the classes of `_cut`
_ROUNDING = 1e-9  # determinants closer than this are equal


def _cut(leak: float, efficiency: float, background_tested: float, signal_tested: float) -> Response:
    rates = [[1 - leak, 1 - efficiency], [leak, efficiency]]
    return Response.from_probabilities(rates, "predicted", [background_tested, signal_tested], ["background", "signal"])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Eq7Scan(Result):
    """The coverage of Eq. 7, and of the full error, over a grid of searches.

    Attributes
    ----------
    level : float
        The coverage that both should have.
    test_sizes : ndarray
        The numbers of test background events.
    signals : ndarray
        The expected numbers of signal events.
    eq7 : ndarray
        (signal, test size): how often Eq. 7 covers the realised count.
    full : ndarray
        (signal, test size): how often the full error covers the expected count.
    """

    level: float
    test_sizes: Array
    signals: Array
    eq7: Array
    full: Array
    warnings: tuple[str, ...] = ()

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.eq7_scan(self)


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
    """Eq. 7's coverage, over the size of the background test set and the expected number of signal events.

    Parameters
    ----------
    false_positive_rate, efficiency : float
        The true shares of the background and of the signal that pass the cut.
    n_events : int
        The expected number of data events.
    signal_test_size : float
        The number of test signal events.
    test_sizes : list of float
        The numbers of test background events to try.
    signals : list of float
        The expected numbers of signal events to try.
    level : float
        The level of the intervals.
    toys : int
        Pseudo-experiments at each point of the grid.
    seed : int, optional
        Makes the result repeatable.

    Returns
    -------
    Eq7Scan
        The coverages `eq7` and `full`, each shaped (signal, test size).

    Examples
    --------
    With 200,000 test protons, Eq. 7's 68% interval covers less than half as often as it should.

    >>> import bayes_unfold as bu
    >>> scan = bu.scan_eq7(test_sizes=[2e5], signals=[0], toys=5000, seed=1)
    >>> scan.eq7.round(1).tolist(), scan.full.round(1).tolist()
    ([[0.3]], [[0.7]])
    """
    rng = np.random.default_rng(checks.seed_number(seed))
    shape = len(signals), len(test_sizes)
    eq7, full = np.empty(shape), np.empty(shape)
    for i, j in np.ndindex(shape):
        response = _cut(false_positive_rate, efficiency, test_sizes[j], signal_test_size)
        mix = [n_events - signals[i], signals[i]]
        found = validate(response, mix, n_events, toys, rng, signal="signal", methods=["eq7", "eq6"], level=level)
        eq7[i, j] = found.coverage("eq7")[_SIGNAL]
        full[i, j] = found.coverage("eq6")[_SIGNAL]
    return Eq7Scan(
        level=level, test_sizes=np.array(test_sizes, float), signals=np.array(signals, float), eq7=eq7, full=full
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DeterminantScan(Result):
    """The expected error on a signal's fraction, and det Q, over a grid of two-class responses.

    Attributes
    ----------
    signal_fraction : float
        The true fraction.
    false_positive_rates, efficiencies : ndarray
        The two axes of the grid.
    determinants, errors : ndarray
        (false-positive rate, efficiency): det Q, and Q⁻¹'s expected error.
    exceptions : float
        The share of pairs of responses in which the larger determinant has the larger error.
    """

    signal_fraction: float
    false_positive_rates: Array
    efficiencies: Array
    determinants: Array
    errors: Array
    exceptions: float
    warnings: tuple[str, ...] = ()

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.determinant_scan(self)


def scan_determinant(
    *,
    signal_fraction: float = 1e-4,
    n_events: int = 1_000_000,
    test_size: float = 1e6,
    false_positive_rates: Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1, 0.2),
    efficiencies: Sequence[float] = (0.3, 0.5, 0.7, 0.9),
) -> DeterminantScan:
    """Q⁻¹'s expected error against det Q, over a grid of two-class responses.

    Parameters
    ----------
    signal_fraction : float
        The true fraction of the signal.
    n_events : int
        The number of data events.
    test_size : float
        The number of test events of each class.
    false_positive_rates, efficiencies : list of float
        The shares of the background and of the signal that pass. Every pair is tried.

    Returns
    -------
    DeterminantScan
        The `determinants` and `errors`, and the share of `exceptions` to the rule that a larger det Q is better.

    Examples
    --------
    For a rare signal, the clean cut has the smaller determinant and yet the smaller error.

    >>> import bayes_unfold as bu
    >>> scan = bu.scan_determinant(false_positive_rates=[1e-4, 0.1], efficiencies=[0.5, 0.9])
    >>> scan.determinants.diagonal().round(2).tolist(), scan.errors.diagonal().round(5).tolist()
    ([0.5, 0.8], [3e-05, 0.00053])
    """
    mix = [1 - signal_fraction, signal_fraction]
    shape = len(false_positive_rates), len(efficiencies)
    determinants, errors = np.empty(shape), np.empty(shape)
    for i, leak in enumerate(false_positive_rates):
        for j, efficiency in enumerate(efficiencies):
            response = _cut(leak, efficiency, test_size, test_size)
            determinants[i, j] = response.determinant
            errors[i, j] = forecast(response, mix, n_events).errors[_SIGNAL]
    larger_determinant = np.subtract.outer(determinants, determinants) > _ROUNDING
    larger_error = np.greater.outer(errors, errors)
    return DeterminantScan(
        signal_fraction=signal_fraction,
        false_positive_rates=np.array(false_positive_rates, float),
        efficiencies=np.array(efficiencies, float),
        determinants=determinants,
        errors=errors,
        exceptions=float((larger_determinant & larger_error).sum() / max(int(larger_determinant.sum()), 1)),
    )
