"""Simulation-based calibration (Talts et al. 2018): whether an engine draws from the right posterior."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._support import checks, parallel
from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.errors import ConvergenceError
from .._support.numerics import on_simplex
from .._support.types import Array, ByName, Matrix, Names, Seed
from ..composition import priors
from ..response.response import Response
from ..samplers.driver import ENGINES, Engine, sample
from ..samplers.target import Target
from . import display
from .methods import TOY_ESS
from .runner import Cluster

DRAWS = 99
"""The truth's rank among so many draws takes 100 values, which fill the bins evenly."""
BINS = 10
_LEAST_TOYS_PER_BIN = 5  # for the chi-squared test to hold
_MOST_TOYS = 1e6
_FALSE_ALARM_RATE = 0.001
"""How often a correct sampler is failed."""
_TOLERATED_FAILURES = 0.01
"""The share of toys that may go unconverged. More could hide a fault, since they are left out of the ranks."""

type Sampler = Callable[[Response, Array, int], ArrayLike]
"""Takes (response, observed, seed), and returns draws of the fractions with the classes along the last axis."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration(Result):
    """The ranks of the truth among a posterior's draws, which are uniform if the sampler is right.

    Attributes
    ----------
    quantities : tuple
        What was ranked: each class's fraction, and the distance of the folded fractions from the data.
    ranks : ndarray
        (toy, quantity): how many of 99 draws lie below the truth. Toys that did not converge are left out.
    histograms : ndarray
        (quantity, bin): the ranks in ten bins.
    p_values : ndarray
        For each quantity, the chi-squared test that its ranks are uniform.
    p_value : float
        The smallest of `p_values`, times their number.
    failures : int
        The number of toys on which the sampler did not converge.
    passed : bool
        Whether `p_value` is at least 0.001, and at most 1% of the toys failed.
    warnings : tuple of str
        What went wrong.
    """

    quantities: Names
    ranks: Array = field(repr=False)
    histograms: Array
    p_values: Array
    p_value: float
    failures: int
    passed: bool
    warnings: tuple[str, ...]

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.calibration(self)


@checked
def calibrate(
    response: Response,
    n_events: int,
    toys: int = 500,
    engine: Engine | Sampler = "fast",
    seed: Seed = None,
    *,
    prior: ByName | None = None,
    response_prior: Matrix | None = None,
    workers: int | None = None,
    client: Cluster | None = None,
) -> Calibration:
    """Draw truths from the priors, unfold their data, and test that the truth's posterior rank is uniform.

    Parameters
    ----------
    response : Response
        The test set. Each toy's true Q is drawn from its posterior.
    n_events : int
        Each toy's data events.
    toys : int
        The number of pseudo-experiments, at least 50.
    engine : {"fast", "pymc", "auto"} or function
        The sampler to test. A function takes (response, observed, seed), and returns 99 or more draws of the fractions.
    seed : int, optional
        Gives the same result for any number of workers.
    prior, response_prior : optional
        The priors, as for `unfold`.
    workers : int, optional
        The number of cores to use; by default all.
    client : distributed.Client or str, optional
        A Dask client, or a scheduler's address, to run the toys on.

    Returns
    -------
    Calibration
        Whether the sampler `passed`, its `p_value` and the `ranks`.

    Examples
    --------
    A sampler that ignores the data is found out.

    >>> import bayes_unfold as bu
    >>> import numpy as np
    >>> def from_the_prior(response, observed, seed):
    ...     return np.random.default_rng(seed).dirichlet([1, 1], 100)
    >>> response = bu.Response.from_counts([[900, 200], [100, 800]], "predicted")
    >>> bu.calibrate(response, 1000, toys=50, engine=from_the_prior, seed=1).passed
    False
    """
    response.require_sampled_by_class("Calibrating a sampler")
    if not callable(engine):
        checks.choice(engine, "engine", ENGINES)
    toys = checks.whole(toys, "toys", _LEAST_TOYS_PER_BIN * BINS, _MOST_TOYS)
    seed = checks.seed_number(seed)
    pseudo_counts, response_pseudo_counts = priors.for_composition(response, prior, response_prior)
    trial = _Trial(
        response=response,
        events=checks.whole(n_events, "n_events", 1),
        engine=engine,
        prior=pseudo_counts,
        response_prior=response_pseudo_counts,
        seed=seed,
    )
    if engine == "pymc":
        workers = 1  # nutpie already takes every core
    ranks = parallel.gather(trial.ranks, range(toys), "Calibration", "toys", workers, client)
    return _test_uniformity((*response.classes, "distance from the data"), ranks)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Trial:
    """What all toys of a calibration share."""

    response: Response
    events: int
    engine: Engine | Sampler
    prior: Array
    response_prior: Array
    seed: int

    def ranks(self, toy: int) -> Array | None:
        """The truth's rank in each quantity, or None if the sampler does not converge."""
        rng = np.random.default_rng([self.seed, toy])
        (true_q,) = self.response.cells.draw_matrices(rng, self.response_prior, self.events, draws=1)
        truth = rng.dirichlet(self.prior)
        observed = rng.multinomial(self.events, on_simplex(true_q @ truth)).astype(float)
        try:
            draws = self._sample(observed, seed=checks.seed_number(rng)).reshape(-1, len(truth))
        except ConvergenceError:
            return None
        checks.whole(len(draws), "the number of the sampler's draws", DRAWS)
        thinned = draws[np.linspace(0, len(draws) - 1, DRAWS).astype(int)]
        return (self._quantities(thinned, observed) < self._quantities(truth[None], observed)).sum(0)

    def _sample(self, observed: Array, seed: int) -> Array:
        if callable(self.engine):
            return checks.numbers_of(self.engine(self.response, observed, seed), "the sampler's draws")
        target = Target.of(self.response.cells, observed, self.prior, self.response_prior)
        chains, _ = sample(target, seed, self.engine, TOY_ESS, keep_response=False, threads=False)
        return chains.fractions

    def _quantities(self, fractions: Array, observed: Array) -> Array:
        """The fractions and their distance from the data. The fractions alone would pass a sampler that ignores it."""
        distance = ((fractions @ self.response.matrix.T - observed / self.events) ** 2).sum(1)
        return np.column_stack([fractions, distance])


def _test_uniformity(quantities: Names, ranks_by_toy: list[Array | None]) -> Calibration:
    ranks = np.array([found for found in ranks_by_toy if found is not None], int).reshape(-1, len(quantities))
    toys = len(ranks_by_toy)
    failures = toys - len(ranks)
    histograms = np.array([np.bincount(column * BINS // (DRAWS + 1), minlength=BINS) for column in ranks.T])
    expected = max(len(ranks), 1) / BINS
    p_values = special.chdtrc(BINS - 1, ((histograms - expected) ** 2 / expected).sum(1))
    p_value = min(1.0, float(p_values.min() * len(p_values)))  # Bonferroni's correction

    warnings = []
    if failures:
        warnings.append(f"The sampler did not converge on {failures:,} of {toys:,} toys.")
    if p_value < _FALSE_ALARM_RATE:
        warnings.append("The ranks are not uniform: this sampler does not draw from the posterior.")
    return Calibration(
        quantities=quantities,
        ranks=ranks,
        histograms=histograms,
        p_values=p_values,
        p_value=p_value,
        failures=failures,
        passed=p_value >= _FALSE_ALARM_RATE and failures <= _TOLERATED_FAILURES * toys,
        warnings=tuple(warnings),
    )
