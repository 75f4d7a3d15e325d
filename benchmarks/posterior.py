"""Effective draws per second, with default priors: against tuned nutpie, and against the slower samplers."""

import logging
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import nutpie
import pymc as pm
from arviz_stats.base import array_stats

import bayes_unfold as bu
from bayes_unfold.composition.priors import composition_prior, composition_pseudo_counts

from .harness import DATA, ask_peer, measured_python, require, show, timed
from .shapes import SHAPES, simulate

SEEDS = 5
"""Each seed draws a test set and data of its own."""
PEER_SECONDS = 30
"""Once nutpie has spent this long on a shape, it is given no further seed. The table says how many it had."""
LOW_RANK_SECONDS = 60
"""The low-rank adaptation is given up after this long. By then its 4,000 draws would come at under 70 a second."""
MOST_ERRORS = 5
"""Means or deviations that differ by more Monte Carlo errors than this do not agree."""
AXES = {"chain_axis": 0, "draw_axis": 1}


class Problem(NamedTuple):
    test_counts: np.ndarray
    observed: np.ndarray
    seed: int

    @classmethod
    def of(cls, shape, seed):
        return cls(*simulate(*SHAPES[shape], seed), seed)

    @property
    def prior(self):
        classes = self.test_counts.shape[1]
        return np.full(classes, composition_prior(classes))

    @property
    def dirichlet(self):
        """The parameters (class, outcome) of Q, given the test set."""
        return self.test_counts.T + composition_pseudo_counts(len(self.observed))


class Run(NamedTuple):
    seconds: float
    draws: np.ndarray

    @property
    def speed(self):
        """The least ESS, bulk or tail, over the classes, per second."""
        bulk = array_stats.ess(self.draws, **AXES)
        tail = array_stats.ess(self.draws, method="tail", prob=(0.05, 0.95), **AXES)
        return float(min(bulk.min(), tail.min()) / self.seconds)

    def agrees_with(self, other):
        """Whether every class has the same mean and the same deviation, within Monte Carlo error."""
        for method, statistic in {"mean": np.mean, "sd": np.std}.items():
            errors = np.hypot(*(array_stats.mcse(run.draws, method=method, **AXES) for run in (self, other)))
            gaps = statistic(self.draws, (0, 1)) - statistic(other.draws, (0, 1))
            if not (np.abs(gaps) < MOST_ERRORS * errors).all():
                return False
        return True


def ours(problem, engine, **priors):
    """A whole call, with its warm-up and convergence checks. It is made twice, as the first may compile."""

    def call():
        response = bu.Response.from_counts(problem.test_counts, "predicted")
        return bu.unfold(response, problem.observed, engine, seed=problem.seed, **priors).draws

    call()
    return Run(*timed(call))


def plain_sample(problem):
    logging.getLogger("pymc").setLevel(logging.ERROR)
    with pm.Model():
        fractions, q = pm.Dirichlet("fractions", problem.prior), pm.Dirichlet("q", problem.dirichlet)
        pm.Multinomial("observed", n=problem.observed.sum(), p=fractions @ q, observed=problem.observed)
        seconds, trace = timed(pm.sample, random_seed=problem.seed, progressbar=False)
    return Run(seconds, trace["posterior"]["fractions"].values)


def compiled_plain_model(example):
    """The model of `plain_sample`, with counts that can be changed and without the terms that depend on them alone."""
    with pm.Model() as model:
        dirichlet = pm.Data("dirichlet", example.dirichlet, shape=example.dirichlet.shape)
        observed = pm.Data("observed", example.observed.astype(float), shape=example.observed.shape)
        fractions = pm.Dirichlet("fractions", example.prior)
        start = example.dirichlet / example.dirichlet.sum(1, keepdims=True)
        q = pm.Dirichlet("q", np.ones(start.shape), initval=start)
        pm.Potential("test_set", ((dirichlet - 1) * pm.math.log(q)).sum())
        pm.Potential("data", (observed * pm.math.log(fractions @ q)).sum())
    return nutpie.compile_pymc_model(model, var_names=["fractions"])


def tuned_nutpie(problems):
    """Compiled beforehand, storing only the fractions, with the adaptation that does better on the first problem."""
    model = compiled_plain_model(problems[0])

    def run(problem, adaptation, timeout=None):
        given = model.with_data(dirichlet=problem.dirichlet, observed=problem.observed)
        options = {"chains": 4, "adaptation": adaptation, "progress_bar": False, "save_warmup": False}
        start = time.perf_counter()
        running = nutpie.sample(given, seed=problem.seed, blocking=False, **options)
        try:
            trace = running.wait(timeout=timeout)
        except TimeoutError:
            running.cancel()
            raise
        return Run(time.perf_counter() - start, trace["posterior"]["fractions"].values)

    first_runs = {"diag": run(problems[0], "diag")}
    with suppress(TimeoutError):
        first_runs["low_rank"] = run(problems[0], "low_rank", LOW_RANK_SECONDS)
    better = max(first_runs, key=lambda adaptation: first_runs[adaptation].speed)
    runs = [first_runs[better]]
    for problem in problems[1:]:
        if sum(done.seconds for done in runs) < PEER_SECONDS:
            runs.append(run(problem, better))
    return runs


def is_wrong(peer, fast, problem, **priors):
    """Whether the peer's answer is wrong. Where it differs from ours, the PyMC engine must confirm ours."""
    if peer.agrees_with(fast):
        return False
    require(fast.agrees_with(ours(problem, "pymc", **priors)), f"{problem.test_counts.shape}, seed {problem.seed}")
    return True


def shapes(seed):
    rows, ratios = [], []
    for name in SHAPES:
        problems = [Problem.of(name, seed + i) for i in range(SEEDS)]
        fast, peer = [ours(problem, "fast") for problem in problems], tuned_nutpie(problems)
        wrong = sum(map(is_wrong, peer, fast, problems))
        our_speed, peer_speed = (np.median([run.speed for run in runs]) for runs in (fast, peer))
        ratios.append(our_speed / peer_speed)
        seconds = np.median([run.seconds for run in fast])
        rows.append(
            [name, f"{peer_speed:,.1f}", len(peer), wrong, f"{our_speed:,.0f}", f"{seconds:.3f}", f"{ratios[-1]:,.0f}"]
        )
    header = ["shape", "tuned nutpie", "its seeds", "its wrong answers", "fast", "fast's seconds", "fast / nutpie"]
    show(f"Median ESS per second; geometric mean of fast / nutpie: {np.exp(np.log(ratios).mean()):.0f}", header, rows)


def quapy(problems):
    """QuaPy has no choice of prior on Q: it adds one pseudo-event to each cell."""
    requests = [problem._asdict() | {"prior": problem.prior} for problem in problems]
    replies = ask_peer("quapy", "quapy_posterior.py", requests)
    return [Run(reply["seconds"], np.array([reply["draws"]])) for reply in replies]


def other_samplers(seed):
    """One seed only. QuaPy and pm.sample compile in every call, and are far behind tuned nutpie."""
    problems = {name: Problem.of(name, seed) for name in SHAPES}
    plain_sample(problems["photon"])  # fills PyTensor's caches
    rows = []
    for (name, problem), by_quapy in zip(problems.items(), quapy(problems.values()), strict=True):
        fast, nuts, plain = ours(problem, "fast"), ours(problem, "pymc"), plain_sample(problem)
        require(fast.agrees_with(nuts), name)
        quapy_is_right = by_quapy.agrees_with(ours(problem, "fast", response_prior=1))
        peers = (by_quapy, quapy_is_right), (plain, plain.agrees_with(fast))
        shown = [f"{peer.speed:,.1f}" if is_right else "wrong" for peer, is_right in peers]
        rows.append([name, *shown, f"{nuts.speed:,.0f}", f"{fast.speed:,.0f}"])
    show("ESS per second, from one seed", ["shape", "QuaPy", "pm.sample", "PyMC engine", "fast engine"], rows)


def hundred_classes(seed):
    path = DATA / "labels" / "cifar100.csv"
    if not path.exists():
        print(f"Skipped: needs {path}, a table of true and predicted CIFAR-100 labels.\n")
        return
    true, predicted = np.random.default_rng(seed).permutation(np.loadtxt(path, int, delimiter=",", skiprows=1)).T
    half = len(true) // 2
    response = bu.Response.from_labels(true=true[:half], predicted=predicted[:half])
    problem = Problem(response.counts.astype(int), response.count(predicted[half:]), seed)
    fast, (peer,) = ours(problem, "fast", response_prior=1), quapy([problem])
    require(fast.agrees_with(peer), "CIFAR-100")
    call = f"bu.unfold(bu.read_response({str(path)!r}), {problem.observed.tolist()})"
    _, memory = measured_python(f"import bayes_unfold as bu; {call}")
    row = [peer.speed, fast.speed, fast.speed / peer.speed, memory]
    show("CIFAR-100, split in half", ["QuaPy ESS/s", "fast ESS/s", "ratio", "our peak GB"], [row])
