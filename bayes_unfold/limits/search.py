"""A whole search in one result: closed forms, every limit, the expected limit and the significance."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from .._support import checks
from .._support.arguments import checked, require
from .._support.display import Description, Result
from .._support.errors import MethodError, UnfoldError
from .._support.intervals import Interval
from .._support.types import ByName, Matrix, Seed
from ..composition import default_interval
from ..composition.posterior import ess_for
from ..composition.unfolding import unfold
from ..response.response import Response
from ..samplers.driver import Engine
from . import display
from .bayesian import BayesSettings
from .estimate import RareEstimate, estimate_of
from .excess import Significance
from .expected import ExpectedLimit, expected_of
from .interval import interval_of
from .method_names import LimitMethod
from .methods import METHODS, checked_level
from .search_data import SearchData
from .upper import FluxLimit, UpperLimit, limit_of

_SIDE_PRECISION = 0.01
"""The Monte Carlo error of the limits that are shown only for comparison."""
_JEFFREYS = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Search(Result):
    """A whole search for a rare class. It prints its `summary`, and `details` shows the rest.

    Attributes
    ----------
    limit : UpperLimit
        The limit to quote.
    limits : dict of UpperLimit
        The limit by each method that can serve these data.
    unavailable : dict of str
        Why a method or a prior is missing.
    other_priors : dict of float
        The Bayesian limit on the count under other usual priors.
    estimate : RareEstimate or None
        The excess of candidates over the efficiency (Eq. 6), with its errors, for two classes and one cut.
    naive_limit : float or None
        That estimate plus z times the background's fluctuation (Eq. 7), for comparison only.
    expected : ExpectedLimit
        The limits to expect if there is no signal.
    significance : Significance
        The test for an excess.
    interval : Interval
        A two-sided interval for the expected count, cautious at both ends.
    posterior_counts : dict of Interval
        The "expected" and the "realised" count, under the composition's priors.
    warnings : tuple of str
        Reasons to doubt the numbers.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> found = bu.search(response, [110, 999_890], "photon", seed=1)
    >>> round(found.limit.count), round(found.expected.median), round(found.estimate.count)
    (106, 91, 20)
    """

    limit: UpperLimit
    limits: dict[str, UpperLimit]
    unavailable: dict[str, str]
    other_priors: dict[str, float]
    estimate: RareEstimate | None
    naive_limit: float | None
    expected: ExpectedLimit
    significance: Significance
    interval: Interval
    posterior_counts: dict[str, Interval]
    warnings: tuple[str, ...]
    other_prior_limits: dict[str, UpperLimit] = field(repr=False)

    @property
    def naive_fraction(self) -> float | None:
        """`naive_limit` as a share of the data."""
        return None if self.naive_limit is None else self.naive_limit / self.limit.data.events

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.search(self)

    def summary(self, flux: FluxLimit | None = None) -> Result:
        """The limit to quote, its expectation, the significance and any warning.

        Parameters
        ----------
        flux : FluxLimit, optional
            From `limit.flux`. It is shown first.

        Returns
        -------
        Result
            To print, or to show in a notebook.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
        >>> found = bu.search(response, [110, 999_890], "photon", seed=1)
        >>> "limit on the flux" in str(found.summary(found.limit.flux(1200)))
        True
        """
        return _Shown(display.search(self, _checked_flux(flux)), self.warnings)

    def details(self, flux: FluxLimit | None = None) -> Result:
        """The summary, and then every method and prior, the closed forms, the intervals and how each was set.

        Parameters
        ----------
        flux : FluxLimit, optional
            From `limit.flux`. It is shown first.

        Returns
        -------
        Result
            To print, or to show in a notebook.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
        >>> "feldman-cousins" in str(bu.search(response, [110, 999_890], "photon", seed=1).details())
        True
        """
        return _Shown(display.search_details(self, _checked_flux(flux)), self.warnings)


@dataclass(frozen=True, eq=False, repr=False)
class _Shown(Result):
    """One way to show a search."""

    description: Description
    warnings: tuple[str, ...]

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return self.description


def _checked_flux(flux: FluxLimit | None) -> FluxLimit | None:
    return None if flux is None else require(flux, "flux", (FluxLimit,))


@checked
def search(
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
    background_uncertainty: float = 0.0,
    efficiency_uncertainty: float = 0.0,
) -> Search:
    """Set the limit by `method`, beside all other methods and priors, the expected limit and the significance.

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
    background_uncertainty, efficiency_uncertainty : float
        Relative systematic errors on the background that passes and on the signal's efficiency.

    Returns
    -------
    Search
        Its `limit` is the one to quote.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> found = bu.search(response, [110, 999_890], "photon", method="cls", seed=1)
    >>> found.limit.method, len(found.limits)
    ('cls', 5)
    """
    data = SearchData.of(response, observed, signal, background_uncertainty, efficiency_uncertainty)
    checked_level(level)
    checks.choice(method, "method", METHODS)
    settings = BayesSettings.of(data, prior, response_prior, engine, seed)
    limits: dict[str, UpperLimit] = {method: limit_of(data, settings, level, method)}
    unavailable: dict[str, str] = {}
    rough = replace(settings, precision=_SIDE_PRECISION, engine="auto")
    for other in [name for name in METHODS if name != method]:
        try:
            limits[other] = limit_of(data, rough, level, other)
        except MethodError as error:
            unavailable[other] = str(error)
    estimate = naive = None
    try:
        estimate = estimate_of(data)
        naive = estimate.count + float(special.ndtri(level)) * estimate.background_error
    except MethodError as error:
        unavailable["eq6"] = str(error)

    other_priors = {}
    for name, changed in _under_other_priors(data, rough).items():
        try:
            other_priors[name] = limit_of(data, changed, level, "bayes")
        except UnfoldError as error:
            unavailable[name] = f"{name}, because {error}"

    warnings = limits[method].warnings + (estimate.warnings if estimate else ())
    if efficiency_uncertainty:
        warnings += ("The closed forms and the composition posterior leave out the efficiency's systematic error.",)
    return Search(
        limit=limits[method],
        limits=limits,
        unavailable=unavailable,
        other_priors={name: limit.count for name, limit in other_priors.items()},
        estimate=estimate,
        naive_limit=naive,
        expected=expected_of(data, settings, level, method),
        significance=Significance.of(data),
        interval=interval_of(data, BayesSettings.of(data, seed=settings.seed, precision=_SIDE_PRECISION), level),
        posterior_counts=_posterior_counts(data, settings.seed, level) if data.events else {},
        warnings=tuple(dict.fromkeys(warnings)),
        other_prior_limits=other_priors,
    )


def _under_other_priors(data: SearchData, settings: BayesSettings) -> dict[str, BayesSettings]:
    """The usual alternatives to each of the two priors, which show how much the limit leans on them."""
    is_signal = np.arange(len(data.response.classes)) == data.signal
    prior = np.where(is_signal, _JEFFREYS, settings.prior)
    pseudo_counts = np.full(data.response.counts.shape, _JEFFREYS)
    return {
        "Jeffreys prior on the signal": replace(settings, prior=prior, prior_is_given=True),
        f"{_JEFFREYS} pseudo-events per cell": replace(settings, pseudo_counts=pseudo_counts),
    }


def _posterior_counts(data: SearchData, seed: int, level: float) -> dict[str, Interval]:
    """Intervals for the signal's expected and realised count, under the composition's priors."""
    posterior = unfold(data.response, data.observed, seed=seed, min_ess=ess_for(level))
    p_value, found = posterior.presence_p[data.signal], {}
    for kind, draws in {"expected": posterior.expected_counts, "realised": posterior.realised_counts}.items():
        low, high = default_interval.cautious(draws[..., data.signal].ravel(), p_value, level)
        found[kind] = Interval(float(low), float(high))
    return found
