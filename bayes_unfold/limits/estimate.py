"""The closed forms of a rare-event search: Eq. 4 to 7, and the full error."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from .._support import checks
from .._support.arguments import checked
from .._support.display import Result, Table, format_number, with_error
from .._support.errors import MethodError, UnfoldError
from ..response.response import Response
from . import rare
from .search_data import SearchData


@dataclass(frozen=True, eq=False, repr=False)
class RareEstimate(Result):
    """`count` is Eq. 6 and `background_error` Eq. 7. `error`, on the expected count, adds up all of `budget`."""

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

    def tables(self) -> list[Table]:
        rows = [
            ["candidates", format_number(self.candidates)],
            ["expected from background (Eq. 5)", format_number(self.expected_background)],
            ["false-positive rate, efficiency", f"{self.false_positive_rate:.4g}, {self.efficiency:.4g}"],
            ["count (Eq. 6) ± full error", with_error(self.count, self.error)],
            *(
                [f"  error from {part.replace('_test', ' test set')}", format_number(e, self.error)]
                for part, e in self.budget.items()
            ),
            ["Eq. 7 (background fluctuation only)", format_number(self.background_error, self.error)],
        ]
        return [Table(f"Closed forms for {self.signal}", ["quantity", "value"], rows)]


@checked
def rare_estimate(
    response: Response, observed: Any, signal: Hashable, *, true_background: float | None = None
) -> RareEstimate:
    """Eq. 6 from the total number of events or, if it is given, from the true number of background events."""
    if true_background is not None:
        checks.number(true_background, "true_background")
    return estimate_of(SearchData.of(response, observed, signal), true_background)


def estimate_of(data: SearchData, true_background: float | None = None) -> RareEstimate:
    cut = data.cut_for("Eq. 6")
    if not data.events:
        raise MethodError("Eq. 6 has no error without events; set an upper limit")
    count, eq7, budget = rare.estimate(cut, true_background)
    warnings = list(data.warnings)
    if min(cut.candidates, cut.leak.passing) < 5:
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
    """Eq. 4 and 5: the candidates that true numbers of background and signal events give."""
    numbers = checks.number(background, "background"), checks.number(signal, "signal")
    return rare.candidates(*_rates(false_positive_rate, efficiency), *numbers)


def signal_count(
    candidates: float,
    *,
    false_positive_rate: float,
    efficiency: float,
    total: float | None = None,
    background: float | None = None,
) -> float:
    """Eq. 6, from either the `total` number of events or the true number of `background` events."""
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
    """Eq. 7: the error from the background's fluctuation alone."""
    return float(
        rare.background_error(*_rates(false_positive_rate, efficiency), checks.number(background, "background"))
    )
