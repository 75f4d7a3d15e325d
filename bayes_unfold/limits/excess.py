"""How significant an excess is."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

from scipy import special

from .._support.arguments import checked
from .._support.display import Result, Table
from ..composition import presence
from ..response.counting_experiment import Experiment
from ..response.response import Response
from .frequentist import likelihood_ratio_z
from .search_data import SearchData


@dataclass(frozen=True, eq=False, repr=False)
class Significance(Result):
    """`p_value` and `z` are the ones to quote. `z` is 0 for a deficit and stops at 37. `li_ma` needs one cut."""

    test: str
    p_value: float
    z: float
    li_ma: float | None
    li_ma_reliable: bool
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_cut(cls, cut: Experiment, p_value: float, warnings: tuple[str, ...] = ()) -> Self:
        reliable = bool(min(cut.candidates, cut.leak.passing) >= 10)
        return cls("exact conditional test", p_value, _sigmas(p_value), likelihood_ratio_z(cut), reliable, warnings)

    @classmethod
    def of(cls, data: SearchData) -> Self:
        if data.one_cut:
            cut = data.experiment()
            return cls.of_cut(cut, presence.exact_test(cut), data.warnings)
        p_value = 1.0
        if data.events:
            p_value = float(presence.p_values(data.response.cells, data.observed)[data.signal])
        return cls("conditional test, by saddlepoint", p_value, _sigmas(p_value), None, False, data.warnings)

    def tables(self) -> list[Table]:
        rows = [[self.test, f"{self.z:.2f}" if self.z < 37 else "> 37", f"{self.p_value:.3g}"]]
        if self.li_ma is not None:
            shown = [f"{self.li_ma:.2f}", f"{special.ndtr(-self.li_ma):.3g}"]
            rows.append(["Li & Ma", *(shown if self.li_ma_reliable else ["too few events", ""])])
        return [Table("Significance of an excess", ["test", "sigma", "p-value"], rows)]


def _sigmas(p_value: float) -> float:
    return min(max(0.0, float(-special.ndtri(p_value))), 37.0)


@checked
def significance(
    response: Response, observed: Any, signal: Hashable, *, background_uncertainty: float = 0.0
) -> Significance:
    """Test the hypothesis of no signal, in a way that stays valid when no test background passes."""
    return Significance.of(SearchData.of(response, observed, signal, background_uncertainty))
