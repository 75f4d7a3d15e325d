"""One detector, period or energy bin of a search."""

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass

from .._support import checks
from .._support.arguments import require
from .._support.types import Array, ByName
from ..response.response import Response

type Uncertainty = float | Mapping[str, float]
"""A relative error: one number for a source of its own, or a number for each named source."""

UNCERTAINTIES = ("background_uncertainty", "efficiency_uncertainty", "exposure_uncertainty")


@dataclass(frozen=True, eq=False)
class Channel:
    """One detector, period or energy bin, for `combined_limit`.

    Attributes
    ----------
    response : Response
        The classifier's response in this channel. Channels with the same test set share its error.
    observed : array_like or mapping
        The data's count for each outcome. There may be no events.
    exposure : float
        The signal events that a flux of 1 gives here, before the classifier.
    name : hashable, optional
        For tables. Channels of the same name in different searches are taken to hold the same events.
    background_uncertainty, efficiency_uncertainty, exposure_uncertainty : float or mapping
        Relative systematic errors on the background that passes, on the signal's efficiency and on the exposure. A
        number is this channel's own. A mapping, such as `{"energy scale": 0.1}`, names sources, and all channels that
        name a source move together.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> bu.Channel(response, {"proton": 9_999, "photon": 1}, exposure=300, name="north").counts.tolist()
    [1.0, 9999.0]
    """

    response: Response
    observed: ByName
    exposure: float
    _: KW_ONLY
    name: Hashable = None
    background_uncertainty: Uncertainty = 0.0
    efficiency_uncertainty: Uncertainty = 0.0
    exposure_uncertainty: Uncertainty = 0.0

    def __post_init__(self) -> None:
        response = require(self.response, "response", (Response,))
        checked = {
            "observed": response.align(self.observed, allow_empty=True),
            "exposure": checks.number(self.exposure, "exposure", 1 / checks.MAX_MAGNITUDE, checks.MAX_MAGNITUDE),
            **{kind: _checked_uncertainty(getattr(self, kind), kind) for kind in UNCERTAINTIES},
        }
        for field, value in checked.items():
            object.__setattr__(self, field, value)

    @property
    def counts(self) -> Array:
        """The data, in the order of the response's outcomes."""
        return self.observed  # type: ignore[return-value]  # it was aligned on entry

    def sources(self, kind: str, own: Hashable) -> dict[Hashable, float]:
        """The relative size of each source of one of the `UNCERTAINTIES`. A source without a name is called `own`."""
        given = getattr(self, kind)
        named = given if isinstance(given, Mapping) else {own: given}
        return {source: size for source, size in named.items() if size}


def _checked_uncertainty(given: Uncertainty, kind: str) -> Uncertainty:
    if isinstance(given, Mapping):
        return {str(source): checks.number(size, f"{kind}[{source!r}]", 0, 1) for source, size in given.items()}
    return checks.number(given, kind, 0, 1)
