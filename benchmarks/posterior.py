"""Effective draws per second against QuaPy, pm.sample and tuned nutpie, all with flat priors."""

import logging
from typing import NamedTuple

import numpy as np
import nutpie
import pymc as pm
from arviz_stats.base import array_stats

import bayes_unfold as bu

from .harness import DATA, ask_peer, measured_python, require, show, timed
from .shapes import SHAPES, simulate

REPEATS = 3
AXES = {"chain_axis": 0, "draw_axis": 1}


class Run(NamedTuple):
    seconds: float
    draws: np.ndarray

    @property
    def speed(self):
        """The least bulk ESS over the classes, per second."""
        return float(array_stats.ess(self.draws, **AXES).min() / self.seconds)

    def agrees_with(self, other):
        errors = np.hypot(*(array_stats.mcse(run.draws, **AXES) for run in (self, other)))
        shifts = np.abs(self.draws.mean((0, 1)) - other.draws.mean((0, 1)))
        narrow, wide = np.sort([run.draws.std((0, 1)) for run in (self, other)], axis=0)
        return bool((shifts < 5 * errors).all() and (wide < 1.65 * narrow).all())


def plain_model(test_counts, observed):
    with pm.Model() as model:
        fractions = pm.Dirichlet("fractions", np.ones(test_counts.shape[1]))
        q = pm.Dirichlet("q", test_counts.T + 1.0)
        pm.Multinomial("observed", n=observed.sum(), p=fractions @ q, observed=observed)
    return model


def plain_sample(test_counts, observed, seed):
    logging.getLogger("pymc").setLevel(logging.ERROR)
    seconds, trace = timed(pm.sample, model=plain_model(test_counts, observed), random_seed=seed, progressbar=False)
    return Run(seconds, trace["posterior"]["fractions"].values)


def tuned_nutpie(test_counts, observed, seed):
    """Compiled beforehand, storing only the fractions, with the better of its two adaptations."""
    model = nutpie.compile_pymc_model(plain_model(test_counts, observed), var_names=["fractions"])
    best = []
    for adaptation in ("diag", "low_rank"):
        runs = []
        while len(runs) < REPEATS and sum(run.seconds for run in runs) < 5:
            options = {"chains": 4, "adaptation": adaptation, "progress_bar": False, "save_warmup": False}
            seconds, trace = timed(nutpie.sample, model, seed=seed + len(runs), **options)
            runs.append(Run(seconds, trace["posterior"]["fractions"].values))
        best.append(median_run(runs))
    return max(best, key=lambda run: run.speed)


def ours(test_counts, observed, engine, seed):
    """A whole default call, with its warm-up and convergence checks. The first call compiles and is left out."""

    def call(seed):
        return bu.unfold(bu.Response.from_counts(test_counts, "predicted"), observed, engine, 1, 1, seed).draws

    return median_run([Run(*timed(call, seed + i)) for i in range(REPEATS + 1)][1:])


def median_run(runs):
    return sorted(runs, key=lambda run: run.speed)[len(runs) // 2]


def quapy(problems, seed):
    requests = [{"test_counts": counts, "observed": observed, "seed": seed} for counts, observed in problems]
    replies = ask_peer("quapy", "quapy_posterior.py", requests)
    return [Run(reply["seconds"], np.array([reply["draws"]])) for reply in replies]


def shapes(seed):
    problems = {name: simulate(*shape, seed) for name, shape in SHAPES.items()}
    plain_sample(*problems["photon"], seed)  # fills PyTensor's caches
    rows, ratios = [], []
    for (name, problem), by_quapy in zip(problems.items(), quapy(problems.values(), seed), strict=True):
        fast, nuts = (ours(*problem, engine, seed) for engine in ("fast", "pymc"))
        peers = [by_quapy, plain_sample(*problem, seed), tuned_nutpie(*problem, seed)]
        require(fast.agrees_with(nuts) and fast.agrees_with(peers[2]), name)
        sound = [peer.speed for peer in peers if peer.agrees_with(fast)]
        ratios.append(fast.speed / max(sound))
        shown = [f"{peer.speed:,.0f}" if peer.agrees_with(fast) else "wrong" for peer in peers]
        figures = fast.speed, ratios[-1], fast.speed / peers[1].speed, nuts.speed / peers[2].speed
        rows.append([name, *shown, *(f"{x:,.{int(x < 100)}f}" for x in figures)])
    header = ["shape", "QuaPy", "pm.sample", "nutpie", "fast", "fast / best", "fast / pm.sample", "pymc / nutpie"]
    show(f"ESS per second; geometric mean of fast / best: {np.exp(np.log(ratios).mean()):.1f}", header, rows)


def hundred_classes(seed):
    path = DATA / "labels" / "cifar100.csv"
    if not path.exists():
        print(f"Skipped: needs {path}, a table of true and predicted CIFAR-100 labels.\n")
        return
    true, predicted = np.random.default_rng(seed).permutation(np.loadtxt(path, int, delimiter=",", skiprows=1)).T
    half = len(true) // 2
    response = bu.Response.from_labels(true=true[:half], predicted=predicted[:half])
    problem = response.counts.astype(int), response.count(predicted[half:])
    fast, (peer,) = ours(*problem, "fast", seed), quapy([problem], seed)
    require(fast.agrees_with(peer), "CIFAR-100")
    call = f"bu.unfold(bu.read_response({str(path)!r}), {problem[1].tolist()})"
    _, memory = measured_python(f"import bayes_unfold as bu; {call}")
    row = [peer.speed, fast.speed, fast.speed / peer.speed, memory]
    show("CIFAR-100, split in half", ["QuaPy ESS/s", "fast ESS/s", "ratio", "our peak GB"], [row])
