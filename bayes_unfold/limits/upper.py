"""Upper limits on a signal's expected count, fraction and flux."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

from .._support import checks
from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.errors import MethodError, UnfoldError
from .._support.types import ByName, Matrix, Seed
from ..composition.fitting import fit
from ..response.response import Response
from ..samplers.driver import Engine
from . import display
from .bayesian import PRECISION, BayesSettings, SignalPosterior, signal_posterior
from .method_names import LimitMethod
from .methods import METHODS, checked_level, method_named, set_limit, uses_bins
from .search_data import SearchData

_UNINFORMATIVE_FRACTION = 0.9
"""A limit on the fraction above this gets a warning."""


@dataclass(frozen=True, eq=False, repr=False)
class FluxLimit(Result):
    """A limit in units of 1/exposure."""

    flux: float
    level: float
    exposure: float
    convention: str
    warnings: tuple[str, ...]

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.flux_limit(self)


@dataclass(frozen=True, eq=False, repr=False)
class UpperLimit(Result):
    """An upper limit on a signal's expected count, and on its fraction of the data.

    Attributes
    ----------
    signal : hashable
        The name of the rare class.
    method : str
        How the limit was set.
    level : float
        The confidence or credible level, as a probability.
    count : float
        The limit on the expected number of signal events, before the classifier. It allows for the Poisson noise of
        the number of events, so it is not that number times `fraction`.
    fraction : float
        The limit on the signal's share of the data; NaN if there are no events.
    treatment : str
        What the method does with the uncertain background and efficiency.
    monte_carlo_error : float
        The limit's relative sampling error; 0 where nothing was sampled.
    efficiency_uncertainty : float
        The relative systematic error on the efficiency that the limit includes.
    warnings : tuple of str
        Reasons to doubt the numbers.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> limit = bu.upper_limit(response, [110, 999_890], "photon")
    >>> limit.method, round(limit.count), f"{limit.fraction:.1e}"
    ('bayes', 106, '1.1e-04')
    """

    signal: Hashable
    method: str
    level: float
    count: float
    fraction: float
    treatment: str
    monte_carlo_error: float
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

        Parameters
        ----------
        exposure : float
            Such as area × solid angle × time. The count is already corrected for the classifier.
        exposure_uncertainty : float
            The exposure's relative error, taken as log-normal.
        selection : float
            The share of the signal that passes the cuts before the classifier.
        includes_efficiency : bool
            Whether the exposure was reduced by the classifier's efficiency too. That is then undone.

        Returns
        -------
        FluxLimit
            Its `flux` is in units of 1/exposure, and its `convention` says what was included.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
        >>> limit = bu.upper_limit(response, [110, 999_890], "photon")
        >>> round(limit.flux(1000).flux, 2)
        0.11
        """
        effective = checks.number(exposure, "exposure", above=True)
        effective *= checks.number(selection, "selection", 0, 1, above=True)
        convention = "Flux = count limit / exposure. The count is corrected for the classifier's efficiency, so "
        if includes_efficiency:
            try:
                efficiency = self.data.cut_without_background("includes_efficiency").efficiency.value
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
        return FluxLimit(
            flux=count / effective, level=self.level, exposure=exposure, convention=convention, warnings=self.warnings
        )

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.upper_limit(self)


@checked
def upper_limit(
    response: Response,
    observed: ByName,
    signal: Hashable,
    level: float = 0.95,
    method: LimitMethod = "bayes",
    response_prior: Matrix | None = None,
    *,
    prior: ByName | None = None,
    engine: Engine = "auto",
    seed: Seed = None,
    precision: float = PRECISION,
    background_uncertainty: float = 0.0,
    efficiency_uncertainty: float = 0.0,
) -> UpperLimit:
    """An upper limit on a rare class. Every method includes the test set's uncertainty.

    Parameters
    ----------
    response : Response
        The classifier's response, from its test set.
    observed : array_like or mapping
        The data's count for each outcome.
    signal : hashable
        The name of the rare class.
    level : float
        The confidence or credible level, as a probability.
    method : {"bayes", "feldman-cousins", "profile", "cls", "conservative"}
        How the limit is set. "feldman-cousins" needs two classes and one cut.
    response_prior : float or array_like, optional
        Pseudo-events added to each cell of the test set. The default adds them only where they raise the limit.
    prior : float, array_like or mapping, optional
        The composition's Dirichlet parameters. If they are given, the limit is the plain credible one under them.
    engine : {"auto", "fast", "pymc"}
        The sampler. With "auto", two classes and one cut are integrated without sampling.
    seed : int or numpy.random.Generator, optional
        Makes a sampled result reproducible.
    precision : float
        Where "bayes" samples, it goes on until the limit's relative Monte Carlo error is below this.
    background_uncertainty, efficiency_uncertainty : float
        Relative systematic errors on the background that passes and on the signal's efficiency.

    Returns
    -------
    UpperLimit
        The limits on the expected count and on the fraction.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> round(bu.upper_limit(response, [110, 999_890], "photon").count)
    106
    """
    data = SearchData.of(response, observed, signal, background_uncertainty, efficiency_uncertainty)
    has_priors = prior is not None or response_prior is not None
    if not method_named(method).is_bayesian and has_priors:
        raise UnfoldError(f"priors belong to method='bayes', not {method!r}")
    settings = BayesSettings.of(data, prior, response_prior, engine, seed, precision)
    return limit_of(data, settings, checked_level(level), method)


def limit_of(data: SearchData, settings: BayesSettings, level: float, method: str) -> UpperLimit:
    """Set a limit from checked arguments, and say how it was set."""
    limit = set_limit(data, settings, level, method)
    treatment, warnings = METHODS[method].treatment, data_warnings(data)
    if uses_bins(data, method):
        treatment = METHODS[method].treatment_of_bins
    if METHODS[method].is_bayesian:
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


def data_warnings(data: SearchData) -> tuple[str, ...]:
    """Reasons to doubt any limit from these data."""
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
