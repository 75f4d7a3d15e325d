"""How significant an excess is."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.types import ByName
from ..composition import presence
from ..response.counting_experiment import Experiment
from ..response.response import Response
from . import display
from .frequentist import likelihood_ratio_z
from .search_data import SearchData

LEAST_FOR_LI_MA = 10
"""Li and Ma's formula is asymptotic. It needs this many candidates, and this many passing test events."""


@dataclass(frozen=True, eq=False, repr=False)
class Significance(Result):
    """`p_value` and `z` are the ones to quote. `z` is 0 for a deficit and stops at 37. `li_ma` needs one cut."""

    test: str
    p_value: float
    z: float
    li_ma: float | None
    li_ma_reliable: bool
    warnings: tuple[str, ...] = ()

    LARGEST_Z: ClassVar[float] = 37.0
    """Beyond this many sigma, a p-value is too small for a float."""

    @classmethod
    def of_cut(cls, cut: Experiment, p_value: float, warnings: tuple[str, ...] = ()) -> Self:
        """For two classes and one cut, given the exact test's p-value."""
        return cls(
            test="exact conditional test",
            p_value=p_value,
            z=sigmas(p_value),
            li_ma=likelihood_ratio_z(cut),
            li_ma_reliable=bool(min(cut.candidates, cut.leak.passing) >= LEAST_FOR_LI_MA),
            warnings=warnings,
        )

    @classmethod
    def of(cls, data: SearchData) -> Self:
        """For any number of classes and outcomes."""
        if data.one_cut:
            cut = data.experiment()
            return cls.of_cut(cut, presence.exact_test(cut), data.warnings)
        p_value = 1.0
        if data.events:
            p_value = float(presence.p_values(data.response.cells, data.observed)[data.signal])
        return cls.by_saddlepoint(p_value, data.warnings)

    @classmethod
    def by_saddlepoint(cls, p_value: float, warnings: tuple[str, ...] = ()) -> Self:
        """From the test of a weighted sum of counts."""
        return cls(
            test="conditional test, by saddlepoint",
            p_value=p_value,
            z=sigmas(p_value),
            li_ma=None,
            li_ma_reliable=False,
            warnings=warnings,
        )

    @property
    def li_ma_p_value(self) -> float | None:
        """The one-sided p-value of `li_ma`."""
        return None if self.li_ma is None else float(special.ndtr(-self.li_ma))

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.significance(self)


def sigmas(p_value: Any) -> Any:
    """One-sided p-values in sigma: 0 for a deficit, and at most `Significance.LARGEST_Z`."""
    z = np.where(p_value < 0.5, np.minimum(-special.ndtri(p_value), Significance.LARGEST_Z), 0.0)
    return z if z.ndim else float(z)


@checked
def significance(
    response: Response, observed: ByName, signal: Hashable, *, background_uncertainty: float = 0.0
) -> Significance:
    """Test the hypothesis of no signal, in a way that stays valid when no test background passes.

    Parameters
    ----------
    response : Response
        The classifier's response, from its test set.
    observed : array_like or mapping
        The data's count for each outcome.
    signal : hashable
        The name of the rare class.
    background_uncertainty : float
        A relative systematic error on the background that passes.

    Returns
    -------
    Significance
        Quote its `p_value`, or `z` in sigma. For two classes and one cut, `li_ma` is Li and Ma's significance.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> round(bu.significance(response, [200, 999_800], "photon").z, 1)
    3.1
    """
    return Significance.of(SearchData.of(response, observed, signal, background_uncertainty))
