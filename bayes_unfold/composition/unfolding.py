"""From counts to a posterior: choose the priors, sample, and draw the total."""

import numpy as np

from .._support import checks
from .._support.arguments import checked
from .._support.types import ByName, Matrix, Seed
from ..response.response import Response
from ..response.weighted import WeightedCounts
from ..samplers.driver import ENGINES, Engine, sample
from ..samplers.target import Target
from . import priors, stratified_draws
from .posterior import TOTAL_STREAM, Posterior
from .stratified_posterior import StratifiedPosterior
from .weighted_posterior import unfold_weighted


@checked
def unfold(
    response: Response,
    observed: ByName | WeightedCounts,
    engine: Engine = "auto",
    prior: ByName | None = None,
    response_prior: Matrix | None = None,
    seed: Seed = None,
    *,
    min_ess: float = 1000,
) -> Posterior:
    """The posterior of the composition, sampled until R-hat < 1.01 and bulk and tail ESS reach `min_ess`.

    With `prior` or `response_prior` given, intervals make no allowance for the priors' pull.

    For a test set sampled by predicted outcome or at random, the draws are direct, whatever the `engine`. There is
    then no `prior`, and `response_prior` is by default one over the number of classes, or of outcomes if that is more.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set.
    observed : array_like, mapping or WeightedCounts
        The number of data events in each outcome, in the response's order or by name; or `weighted_counts`.
    engine : {"auto", "fast", "pymc"}
        The sampler. "auto" is the fast engine and, should that not converge, PyMC.
    prior : float, array_like or mapping, optional
        The composition's Dirichlet parameters. The default is flat for up to five classes, and thinner for more.
    response_prior : float or array_like, optional
        The pseudo-events added to each test cell. The default spreads half an event over each class's outcomes.
    seed : int, optional
        The same seed gives the same draws. Without one, a fresh seed is chosen and recorded.
    min_ess : float
        The least effective sample size of every fraction.

    Returns
    -------
    Posterior
        The draws, with their summaries and intervals.

    Raises
    ------
    ConvergenceError
        If the chains do not converge. Unconverged draws are never returned.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> bu.unfold(response, {"p": 3100, "Fe": 6900}, seed=1).mean.round(1)
    array([0.3, 0.7])
    """
    if isinstance(observed, WeightedCounts):
        return unfold_weighted(response, observed, engine, prior, response_prior, seed, min_ess)
    counts = response.align(observed)
    allows_for_priors = priors.are_default(prior, response_prior)
    seed = checks.seed_number(seed)
    if response.sampled != "true":
        checks.choice(engine, "engine", ENGINES)
        pseudo_counts = stratified_draws.pseudo_counts(response, prior, response_prior)
        return StratifiedPosterior.draw(response, counts, pseudo_counts, seed, min_ess, by_default=allows_for_priors)
    prior, pseudo_counts = priors.for_composition(response, prior, response_prior)
    draws, diagnostics = sample(Target.of(response.cells, counts, prior, pseudo_counts), seed, engine, min_ess)
    # With Gamma(prior, 0) priors on the classes' expected counts, their total is independent of the fractions.
    totals = np.random.default_rng([seed, TOTAL_STREAM]).gamma(
        counts.sum() + prior.sum(), size=draws.fractions.shape[:2]
    )
    return Posterior(
        response=response,
        observed=counts,
        draws=draws.fractions,
        response_draws=draws.response,
        prior=prior,
        response_prior=pseudo_counts,
        diagnostics=diagnostics,
        seed=seed,
        total_draws=totals,
        allows_for_priors=allows_for_priors,
    )
