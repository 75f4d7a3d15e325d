"""Upper limits on a signal's expected count, fraction and flux."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._support import checks
from .._support.arguments import checked
from .._support.display import Result, Table, percent
from .._support.errors import MethodError, UnfoldError
from .._support.types import Seed
from ..composition.closed_forms import fit
from ..response.response import Response
from .bayesian import PRECISION, BayesSettings, SignalPosterior, signal_posterior
from .methods import METHODS, checked_level, set_limit
from .search_data import SearchData

_UNINFORMATIVE_FRACTION = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class FluxLimit(Result):
    """A limit in units of 1/exposure."""

    flux: float
    level: float
    exposure: float
    convention: str
    warnings: tuple[str, ...]

    def tables(self) -> list[Table]:
        return [Table(f"{percent(self.level)} flux limit", ["flux", "exposure"], [[self.flux, self.exposure]])]

    def notes(self) -> list[str]:
        return [self.convention]


@dataclass(frozen=True, eq=False, repr=False)
class UpperLimit(Result):
    """A limit on the signal's expected `count` before the classifier, and on its `fraction` of the data.

    The count allows for the Poisson noise of the number of events, so it is not that number times the fraction. With
    no events the fraction is NaN.
    """

    signal: Hashable
    method: str
    level: float
    count: float
    fraction: float
    treatment: str
    monte_carlo_error: float
    """Relative; 0 where nothing was sampled."""
    efficiency_uncertainty: float
    warnings: tuple[str, ...]
    data: SearchData = field(repr=False)
    settings: BayesSettings = field(repr=False)
    known_posterior: SignalPosterior | None = field(repr=False)

    @cached_property
    def posterior(self) -> SignalPosterior:
        """The posteriors of the count and the fraction, before any `efficiency_uncertainty`."""
        return self.known_posterior or signal_posterior(self.data, self.settings, self.level)

    def flux(
        self,
        exposure: float,
        *,
        exposure_uncertainty: float = 0.0,
        selection: float = 1.0,
        includes_efficiency: bool = False,
    ) -> FluxLimit:
        """The limit on the flux, count / (exposure × selection).

        The count is already corrected for the classifier. If the exposure was reduced by the classifier's efficiency
        too, say `includes_efficiency=True`, and that is undone. `exposure_uncertainty` is relative.
        """
        effective = checks.number(exposure, "exposure", above=True) * checks.number(
            selection, "selection", 0, 1, above=True
        )
        convention = "Flux = count limit / exposure. The count is corrected for the classifier's efficiency, so "
        if includes_efficiency:
            try:
                efficiency = self.data.cut_for("conservative").efficiency.value
            except MethodError:
                raise UnfoldError("score bins have no single efficiency; give the exposure without it") from None
            effective /= efficiency
            convention += f"that efficiency ({efficiency:.4g}) was taken out of the exposure given."
        else:
            convention += "the exposure must not include it."
        if selection != 1:
            convention += f" The exposure is multiplied by the selection efficiency, {selection:.4g}."
        count = self.count
        if relative := checks.number(exposure_uncertainty, "exposure_uncertainty", 0, 1):
            curve = self.posterior.count
            if self.data.events:  # with none, the efficiency plays no part
                curve = curve.over_log_normal(self.efficiency_uncertainty)
            count *= curve.widening(self.level, relative)
            convention += f" A log-normal uncertainty of {relative:.1%} on the exposure is included."
        return FluxLimit(count / effective, self.level, exposure, convention, self.warnings)

    def tables(self) -> list[Table]:
        title = f"{percent(self.level)} upper limit on {self.signal}"
        return [Table(title, ["method", "expected count", "fraction"], [[self.method, self.count, self.fraction]])]

    def notes(self) -> list[str]:
        noise = f"Monte Carlo error {self.monte_carlo_error:.2%}, seed {self.settings.seed}."
        return [self.treatment, *([noise] if self.monte_carlo_error else [])]


@checked
def upper_limit(
    response: Response,
    observed: Any,
    signal: Hashable,
    level: float = 0.95,
    method: str = "bayes",
    response_prior: Any = None,
    *,
    prior: Any = None,
    engine: str = "auto",
    seed: Seed = None,
    precision: float = PRECISION,
    background_uncertainty: float = 0.0,
    efficiency_uncertainty: float = 0.0,
) -> UpperLimit:
    """An upper limit by "bayes", "feldman-cousins", "profile", "cls" or "conservative".

    Every method includes the test set's uncertainty. The two `_uncertainty` arguments add relative systematic ones.
    Beyond two classes and one cut, "bayes" samples until its relative Monte Carlo error is below `precision`.
    """
    data = SearchData.of(response, observed, signal, background_uncertainty, efficiency_uncertainty)
    if checks.choice(method, "method", METHODS) != "bayes" and not (prior is None and response_prior is None):
        raise UnfoldError(f"priors belong to method='bayes', not {method!r}")
    settings = BayesSettings.of(data, prior, response_prior, engine, seed, precision)
    return limit_of(data, settings, checked_level(level), method)


def limit_of(data: SearchData, settings: BayesSettings, level: float, method: str) -> UpperLimit:
    limit = set_limit(data, settings, level, method)
    treatment, warnings = METHODS[method].treatment, _warnings(data)
    if method == "bayes":
        treatment += f" Priors: {settings.description}."
    if relative := data.efficiency_uncertainty:
        treatment += f" Widened, as the posterior is, by a {relative:.1%} uncertainty on the efficiency."
    if limit.fraction > _UNINFORMATIVE_FRACTION:
        warnings += ("The limit on the fraction is close to all of the data: it says next to nothing.",)
    return UpperLimit(
        signal=data.name,
        method=method,
        level=level,
        count=float(limit.count),
        fraction=float(limit.fraction),
        treatment=treatment,
        monte_carlo_error=limit.monte_carlo_error,
        efficiency_uncertainty=relative,
        warnings=warnings,
        data=data,
        settings=settings,
        known_posterior=limit.posterior,
    )


def _warnings(data: SearchData) -> tuple[str, ...]:
    if not data.events:
        return data.warnings
    if not data.one_cut:
        return fit(data.response, data.observed).warnings
    cut = data.experiment()
    if not cut.leak.value <= cut.candidates / cut.events <= cut.efficiency.value:  # else the response fits exactly
        return tuple(dict.fromkeys(data.warnings + fit(data.response, data.observed).warnings))
    if cut.leak.passing == 0 and cut.candidates > 0:
        return (*data.warnings, "No test background passes, so the limit subtracts none. That is no excess.")
    return data.warnings
