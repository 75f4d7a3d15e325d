"""The closed forms of a rare-event search: Eq. 4 to 7, and the full error."""

from collections.abc import Hashable
from dataclasses import dataclass

from .._support import checks
from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.errors import MethodError, UnfoldError
from .._support.types import ByName
from ..response.response import Response
from . import display, rare
from .search_data import SearchData

_LEAST_FOR_GAUSSIAN = 5


@dataclass(frozen=True, eq=False, repr=False)
class RareEstimate(Result):
    """The number of signal events by Eq. 6, with its errors.

    Attributes
    ----------
    signal : hashable
        The name of the rare class.
    candidates, expected_background : float
        The data events that pass the cut, and those that the background alone would give (Eq. 5).
    false_positive_rate, efficiency : float
        The shares of the test set's background and signal that pass.
    count : float
        Eq. 6. It is negative for a deficit.
    background_error : float
        Eq. 7, which is the background's fluctuation alone.
    error : float
        The full error on the expected count.
    budget : dict of float
        The parts of `error`, which add in quadrature.
    warnings : tuple of str
        Reasons to doubt the numbers.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> list(bu.rare_estimate(response, [110, 999_890], "photon").budget)
    ['background', 'signal', 'background_test', 'signal_test']
    """

    signal: Hashable
    candidates: float
    expected_background: float
    false_positive_rate: float
    efficiency: float
    count: float
    background_error: float
    error: float
    budget: dict[str, float]
    warnings: tuple[str, ...]

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.rare_estimate(self)


@checked
def rare_estimate(
    response: Response, observed: ByName, signal: Hashable, *, true_background: float | None = None
) -> RareEstimate:
    """Eq. 6 and 7 and the full error, for two classes and one cut.

    Parameters
    ----------
    response : Response
        The classifier's response, from its test set.
    observed : array_like or mapping
        The data's count for each outcome.
    signal : hashable
        The name of the rare class.
    true_background : float, optional
        The true number of background events. Without it, Eq. 6 works from the total number of events.

    Returns
    -------
    RareEstimate
        The count, with its errors.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> estimate = bu.rare_estimate(response, [110, 999_890], "photon")
    >>> round(estimate.count), round(estimate.background_error), round(estimate.error)
    (20, 20, 49)
    """
    if true_background is not None:
        checks.number(true_background, "true_background")
    return estimate_of(SearchData.of(response, observed, signal), true_background)


def estimate_of(data: SearchData, true_background: float | None = None) -> RareEstimate:
    """The closed forms, from checked arguments."""
    cut = data.cut_with_background("the rare-event estimate (Eq. 6)")
    if not data.events:
        raise MethodError("the rare-event estimate (Eq. 6) has no error without events; set an upper limit")
    count, eq7, budget = rare.estimate(cut, true_background)
    warnings = list(data.warnings)
    if min(cut.candidates, cut.leak.passing) < _LEAST_FOR_GAUSSIAN:
        warnings.append(
            "Eq. 6 and its errors rest on fewer than five candidates or passing test background events. They are "
            "not Gaussian, so do not read a significance or a limit from them."
        )
    background = cut.events if true_background is None else true_background
    return RareEstimate(
        signal=data.name,
        candidates=float(cut.candidates),
        expected_background=float(cut.leak.value * background),
        false_positive_rate=float(cut.leak.value),
        efficiency=float(cut.efficiency.value),
        count=float(count),
        background_error=float(eq7),
        error=float(budget.total),
        budget={part: float(error) for part, error in budget._asdict().items()},
        warnings=tuple(warnings),
    )


def _rates(false_positive_rate: float, efficiency: float) -> tuple[float, float]:
    leak = checks.number(false_positive_rate, "false_positive_rate", 0, 1)
    return leak, checks.number(efficiency, "efficiency", 0, 1, above=True)


def expected_candidates(*, false_positive_rate: float, efficiency: float, background: float, signal: float) -> float:
    """Eq. 4 and 5: the candidates that true numbers of background and signal events give.

    Parameters
    ----------
    false_positive_rate : float
        The share of the background that passes the cut.
    efficiency : float
        The share of the signal that passes it.
    background, signal : float
        The true numbers of events, before the cut.

    Returns
    -------
    float
        The expected number that pass.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> bu.expected_candidates(false_positive_rate=1e-4, efficiency=0.5, background=1e6, signal=20)
    110.0
    """
    background, signal = checks.number(background, "background"), checks.number(signal, "signal")
    leak, efficiency = _rates(false_positive_rate, efficiency)
    return rare.candidates(leak, efficiency, background, signal)


def signal_count(
    candidates: float,
    *,
    false_positive_rate: float,
    efficiency: float,
    total: float | None = None,
    background: float | None = None,
) -> float:
    """Eq. 6: the number of signal events behind so many candidates.

    Parameters
    ----------
    candidates : float
        The events that pass the cut.
    false_positive_rate : float
        The share of the background that passes the cut.
    efficiency : float
        The share of the signal that passes it.
    total, background : float
        Give one: the number of all events, or the true number of background events.

    Returns
    -------
    float
        The signal before the cut. It is negative for a deficit.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> bu.signal_count(110, false_positive_rate=1e-4, efficiency=0.5, background=1e6)
    20.0
    """
    leak, efficiency = _rates(false_positive_rate, efficiency)
    if (total is None) == (background is None):
        raise UnfoldError("give either total or background")
    n = checks.number(candidates, "candidates")
    if total is None:
        return rare.count_from_background(n, leak, efficiency, checks.number(background, "background"))
    if efficiency <= leak:
        raise UnfoldError("efficiency must exceed false_positive_rate")
    return rare.count_from_total(n, leak, efficiency, checks.number(total, "total", n))


def background_error(*, false_positive_rate: float, efficiency: float, background: float) -> float:
    """Eq. 7: the error from the background's fluctuation alone. `rare_estimate` gives the full error.

    Parameters
    ----------
    false_positive_rate : float
        The share of the background that passes the cut.
    efficiency : float
        The share of the signal that passes it.
    background : float
        The number of background events, before the cut.

    Returns
    -------
    float
        The error on the number of signal events.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> bu.background_error(false_positive_rate=1e-4, efficiency=0.5, background=1e6)
    20.0
    """
    leak, efficiency = _rates(false_positive_rate, efficiency)
    return float(rare.background_error(leak, efficiency, checks.number(background, "background")))
