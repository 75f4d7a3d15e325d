"""`unfold_spectra` against tuned nutpie on the plain PyMC model, and its memory for a large analysis."""

from typing import NamedTuple

import numpy as np
import nutpie
from arviz_stats.base import array_stats
from scipy import special

import bayes_unfold as bu
from bayes_unfold._support.parallel import cores, one_blas_thread

from .harness import HERE, measured_python, require, show, timed
from .posterior import AXES

REPEATS = 3
MOST_SIGMAS = 4.5
"""For about 80 comparisons, samplers that agree pass this in all but one run of 2,000."""
LOG_MASSES = {"p": 0.0, "He": 1.39, "N": 2.64, "Si": 3.33, "Fe": 4.03}


class Run(NamedTuple):
    seconds: float
    draws: np.ndarray
    """Fluxes (chain, draw, bin, class)."""

    @property
    def least_ess(self):
        bulk = array_stats.ess(self.draws, method="bulk", **AXES)
        tail = array_stats.ess(self.draws, method="tail", prob=(0.05, 0.95), **AXES)
        return float(min(bulk.min(), tail.min()))

    @property
    def speed(self):
        return self.least_ess / self.seconds

    def sigmas_from(self, other, method):
        """The largest difference of the fluxes' "mean" or "sd", in Monte Carlo errors."""
        summary = {"mean": np.mean, "sd": np.std}[method]
        errors = np.hypot(*(array_stats.mcse(run.draws, method=method, **AXES) for run in (self, other)))
        return float(np.max(np.abs(summary(self.draws, (0, 1)) - summary(other.draws, (0, 1))) / errors))


def tuned_nutpie(model, spectra, adaptation, draws, seed):
    """Four chains of a model that was compiled beforehand, and their share of divergent draws."""
    options = {"chains": 4, "cores": cores(), "progress_bar": False, "save_warmup": False}
    with one_blas_thread():
        seconds, trace = timed(nutpie.sample, model, draws=draws, adaptation=adaptation, seed=seed, **options)
    coefficients = trace["posterior"]["coefficients"].values
    fluxes = spectra.problem.spline.integrals(coefficients, spectra.migration.measured_edges)
    return Run(seconds, fluxes), float(trace["sample_stats"]["diverging"].mean())


def speed(seed, draws=1000, adaptations=("low_rank", "diag")):
    migration, observed = bu.toy_showers(seed)[:2]
    posterior = bu.unfold_spectra(migration, observed, seed=seed)  # compiles, and is not timed
    calls = [timed(bu.unfold_spectra, migration, observed, seed=seed + 1 + i) for i in range(REPEATS)]
    runs = [Run(seconds, result.flux().draws) for seconds, result in calls]
    fast = sorted(runs, key=lambda run: run.speed)[REPEATS // 2]

    model = nutpie.compile_pymc_model(bu.build_spectra_model(migration, observed), var_names=["coefficients"])
    rows, peers = [["unfold_spectra", fast.seconds, fast.least_ess, fast.speed, "", "", ""]], []
    for adaptation in adaptations:
        peer, divergent = tuned_nutpie(model, posterior, adaptation, draws, seed)
        sigmas = [fast.sigmas_from(peer, method) for method in ("mean", "sd")]
        rows.append([f"nutpie, {adaptation}", peer.seconds, peer.least_ess, peer.speed, *sigmas, f"{divergent:.1%}"])
        peers.append((peer.speed, max(sigmas)))
    best_speed, sigmas = max(peers)
    require(sigmas < MOST_SIGMAS, f"spectra, by {sigmas:.1f} Monte Carlo errors")
    header = ["sampler", "seconds", "least ESS", "ESS/s", "means differ by σ", "deviations by σ", "divergent"]
    show(f"Spectra of toy showers; fast / best: {fast.speed / best_speed:.1f}", header, rows)


def large_analysis(seed, thrown=200_000):
    """Five classes in 40 energy bins, with an estimate of ln A as the score, and a million data events."""
    rng = np.random.default_rng(seed)

    def detect(true_energy):
        true = rng.integers(len(LOG_MASSES), size=len(true_energy))
        log_mass = np.array(list(LOG_MASSES.values()))[true]
        kept = rng.random(len(true)) < special.expit((true_energy - 14.8 - 0.05 * log_mass) / 0.1)
        columns = {
            "true": np.array(list(LOG_MASSES))[true],
            "true_energy": true_energy,
            "energy": rng.normal(true_energy - 0.02 * (log_mass - 2), 0.08),
            "scores": rng.normal(log_mass, 0.6),
        }
        return {name: column[kept] for name, column in columns.items()}

    migration = bu.Migration.from_events(
        **detect(rng.uniform(14.4, 17.6, thrown * len(LOG_MASSES))),
        edges=np.linspace(15, 17, 41),
        classes=list(LOG_MASSES),
        thrown=bu.Thrown(thrown, 1, 14.4, 17.6),
    )
    observed = 0
    for _ in range(12):  # in parts, so that making the data does not set the peak of memory
        data = detect(14.4 + rng.exponential(1 / (1.7 * np.log(10)), 1_000_000))
        observed += migration.count(energy=data["energy"], scores=data["scores"])
    return migration, observed


def memory(seed):
    """In a fresh process, which also imports nutpie and PyMC with this file. The peak is the whole process's."""
    (outcomes, seconds), peak = measured_python(
        f"import sys; sys.path.insert(0, {str(HERE.parent)!r})\n"
        "from benchmarks.spectra import bu, large_analysis, timed\n"
        f"migration, observed = large_analysis({seed})\n"
        f"seconds, spectra = timed(bu.unfold_spectra, migration, observed, seed={seed})\n"
        "repr(spectra)\n"
        "print(len(migration.outcomes), seconds)"
    )
    row = [outcomes, float(seconds), peak]
    show("Five classes by 40 energy bins (target: under 2 GB)", ["score bins", "seconds", "peak GB"], [row])


def spectra(seed):
    speed(seed)
    memory(seed)
