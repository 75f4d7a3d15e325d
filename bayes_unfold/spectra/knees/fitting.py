"""Fitting broken power laws to the counts."""

from collections.abc import Hashable, Mapping

import numpy as np

from ..._support import checks, parallel
from ..._support.arguments import checked
from ..._support.errors import UnfoldError
from ..._support.types import ByEvent, ByName, Matrix, Seed
from ..folding import Problem
from ..migration import Migration
from .broken_laws import BrokenLaws, charge_numbers
from .result import Knees


@checked
def fit_knees(
    migration: Migration,
    observed: Matrix | Mapping[Hashable, ByEvent],
    exposure: float = 1.0,
    seed: Seed = None,
    *,
    rigidity: bool = False,
    charges: ByName | None = None,
    min_ess: float = 1000,
) -> Knees:
    """The posterior of a smoothly broken power law for each class, folded as in `unfold_spectra`.

    Parameters
    ----------
    migration : Migration
        The simulation.
    observed : array_like
        The data's counts (energy bin, outcome), as for `unfold_spectra`.
    exposure : float
        The exposure to the showers as they were thrown.
    seed : int, optional
        Reproduces a run. A fresh one is recorded in the result.
    rigidity : bool
        Whether each knee's energy is its class's charge times one rigidity. Otherwise each knee is free.
    charges : list or mapping, optional
        With `rigidity`, each class's charge. Classes named as elements (p, He, N, Fe, …) need none.
    min_ess : float
        Sampling goes on until R-hat is below 1.01 and the bulk and tail effective sample sizes reach this, for every
        parameter.

    Returns
    -------
    Knees

    Raises
    ------
    ConvergenceError
        If the chains do not converge.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> knees = bu.fit_knees(showers.migration, showers.observed, seed=1, rigidity=True)
    >>> low, high = knees.knee_rigidity.interval(0.95)
    >>> bool(low < 15.5 < high), knees.located[:2]
    (True, array([ True,  True]))
    """
    from .sampler import KneeRule, KneeSampler

    counts, exposure, seed = migration.align(observed), checks.exposure(exposure), checks.seed_number(seed)
    if not checks.flag(rigidity, "rigidity") and charges is not None:
        raise UnfoldError("charges are for knees that are tied by rigidity; set rigidity=True")
    charges = charge_numbers(migration.classes, charges) if rigidity else None
    problem = Problem.of(migration, counts)
    laws = BrokenLaws.of(problem, charges)

    rule = KneeRule(min_ess=min_ess, watched_bytes=laws.term_means.nbytes + laws.lowest.nbytes, parameter_bytes=0)
    with parallel.one_blas_thread():
        draws, diagnostics = rule.run(KneeSampler(problem, laws, seed))
    terms, shapes = np.split(draws.watched, [laws.term_means.size], axis=-1)
    return Knees(
        migration=migration,
        observed=counts,
        exposure=exposure,
        charges=charges,
        laws=laws,
        terms=terms.reshape(*terms.shape[:2], *laws.term_means.shape),
        shapes=shapes,
        diagnostics=diagnostics,
        seed=seed,
    )
