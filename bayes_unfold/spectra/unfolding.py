"""Unfolding spectra, under one simulation or several."""

from collections.abc import Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from .._support import checks, labels, parallel
from .._support.arguments import require
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent, Matrix, Seed
from .folding import Problem
from .migration import Migration
from .posterior import Spectra

_LARGEST_SYSTEMATIC = 0.5


def unfold_spectra(
    migration: Migration | Mapping[str, Migration],
    observed: Matrix | Mapping[Hashable, ByEvent],
    exposure: float = 1.0,
    seed: Seed = None,
    *,
    min_ess: float = 1000,
    energy_scale_uncertainty: float = 0.0,
    exposure_uncertainty: float = 0.0,
) -> Spectra:
    """The posterior of each class's smooth spectrum in true energy, including the simulation's finite size.

    Parameters
    ----------
    migration : Migration, or a mapping of them by name
        The simulation. Of several hadronic models, the first gives the central values and the others a systematic
        range.
    observed : array_like
        The data's counts, with a row for each bin of reconstructed energy and a column for each of
        `migration.outcomes`. A frame's or a mapping's columns are matched by name. `Migration.count` makes them.
    exposure : float
        The exposure to the showers as they were thrown, such as area × solid angle × time. It must not include the
        acceptance, which the migration holds.
    seed : int, optional
        Reproduces a run. A fresh one is recorded in the result.
    min_ess : float
        Sampling goes on until R-hat is below 1.01 and the bulk and tail effective sample sizes reach this, for every
        class's flux in each of the default bins.
    energy_scale_uncertainty, exposure_uncertainty : float
        Relative systematic uncertainties, up to 0.5. They go to each result's `systematics`, not to its intervals.

    Returns
    -------
    Spectra

    Raises
    ------
    ConvergenceError
        If the chains do not converge.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, exposure=300, seed=1)
    >>> spectra.flux([15.2, 15.6, 16.0]).mean.shape
    (2, 4)
    """
    exposure, seed = checks.exposure(exposure), checks.seed_number(seed)
    energy_scale = checks.number(energy_scale_uncertainty, "energy_scale_uncertainty", 0, _LARGEST_SYSTEMATIC)
    exposure_error = checks.number(exposure_uncertainty, "exposure_uncertainty", 0, _LARGEST_SYSTEMATIC)
    migrations = _by_name(migration)
    counts = next(iter(migrations.values())).align(observed)
    central, *others = (
        replace(
            sample_spectra(simulation, counts, seed, min_ess),
            model=name,
            exposure=exposure,
            energy_scale_uncertainty=energy_scale,
            exposure_uncertainty=exposure_error,
        )
        for name, simulation in migrations.items()
    )
    return replace(central, other_models={other.model: other for other in others})


def sample_spectra(migration: Migration, counts: Array, seed: int, min_ess: float, threads: bool = True) -> Spectra:
    """The posterior for aligned counts, with an exposure of 1."""
    from .sampler import SpectraRule, SpectraSampler

    problem, watched_edges = Problem.of(migration, counts), migration.measured_edges
    rule = SpectraRule(
        min_ess=min_ess,
        watched_bytes=8 * len(migration.classes) * (len(watched_edges) - 1),
        parameter_bytes=problem.typical.nbytes,
    )
    workers = ThreadPoolExecutor(min(SpectraSampler.chains, parallel.cores())) if threads else nullcontext()
    with workers as pool, parallel.one_blas_thread():
        draws, diagnostics = rule.run(SpectraSampler(problem, watched_edges, min_ess, seed, pool))
    return Spectra(migration, counts, 1.0, draws.parameters, diagnostics, seed)


def _by_name(given: Migration | Mapping[str, Migration]) -> dict[str, Migration]:
    """The simulations, with the classes and outcomes of each in the first one's order."""
    if not isinstance(given, Mapping):
        return {"simulation": require(given, "migration", (Migration,))}
    if not given:
        raise UnfoldError("migration is an empty mapping")
    names = map(str, labels.names_of(given, None, "migration"))
    named = {
        name: require(value, f"migration[{name!r}]", (Migration,))
        for name, value in zip(names, given.values(), strict=True)
    }
    first = next(iter(named.values()))
    return {name: _like(first, other, name) for name, other in named.items()}


def _like(first: Migration, other: Migration, name: str) -> Migration:
    if other.log10 != first.log10 or not np.array_equal(other.edges, first.edges):
        raise UnfoldError(f"the migration {name!r} has other energy bins than the first")
    classes, outcomes = labels.find(first.classes, other.classes), labels.find(first.outcomes, other.outcomes)
    if None in classes + outcomes or (len(classes), len(outcomes)) != (len(other.classes), len(other.outcomes)):
        raise UnfoldError(
            f"the migration {name!r} has other classes or outcomes than the first. For scores, give each the same bins"
        )
    return replace(
        other,
        classes=first.classes,
        outcomes=first.outcomes,
        sums=other.sums[:, np.array(outcomes)][:, :, np.array(classes)],
        squares=other.squares[:, np.array(outcomes)][:, :, np.array(classes)],
        thrown=other.thrown[np.array(classes)],
    )
