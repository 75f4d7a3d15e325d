"""The waits that users notice, beside the same jobs at an earlier commit. Both run in this environment, in turns.

A job takes the folder that holds a `bayes_unfold` and a seed, and returns its `Timing`. To add one, enter it in `JOBS`.
"""

import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from .harness import HERE, process, require, show
from .limits import time_search
from .shapes import SHAPES, neighbours, simulate

COMMIT = "e80d520"
REPEATS = 3
MOST_DEVIATIONS = 0.25
"""Two default runs' means differ by 0.045 deviations at most, typically. This is over five times as much."""
LIMITS_AGREE = 0.008
"""Relative. It is over four times the Monte Carlo error of the difference of two limits."""
COUNTS = [HERE.parent / "examples" / "counts" / f"mass_{part}.csv" for part in ("response", "observed")]
NINE_CLASSES = neighbours(9, 9), np.ones(9), 2_000, 20_000


class Timing(NamedTuple):
    """A job's seconds, and its answers with their deviations."""

    seconds: float
    answers: list[float]
    deviations: list[float]


def python(tree, *arguments, **environment):
    """Seconds and output of a Python process that imports bayes_unfold from `tree`."""
    return process(sys.executable, "-P", *arguments, PYTHONPATH=str(tree), **environment)


def unfold_command(tree, seed, *options, **environment):
    command = "-m", "bayes_unfold", "unfold", *COUNTS, "--json", "--seed", seed
    seconds, output = python(tree, *command, *options, **environment)
    posterior = json.loads(output)["posterior"]
    return Timing(seconds, posterior["mean"], posterior["sd"])


def first_unfold(tree, seed):
    with TemporaryDirectory() as empty_cache:
        return unfold_command(tree, seed, NUMBA_CACHE_DIR=empty_cache)


def pymc_process(tree, seed):
    return unfold_command(tree, seed, "--engine", "pymc")


def poorly_separated(shape):
    """The job of a call to `unfold` with default priors: the median over five data sets of this shape."""

    def job(tree, seed):
        problems = [[counts.tolist() for counts in simulate(*shape, seed + i)] for i in range(5)]
        _, output = python(tree, HERE / "peer_scripts" / "unfold_calls.py", json.dumps(problems), seed)
        return Timing(**json.loads(output))

    return job


def whole_search(shape):
    """The job of a call to `search`. Its deviation is set so that the limits must meet `LIMITS_AGREE`."""

    def job(tree, seed):
        timing = time_search(shape, seed, tree)
        return Timing(timing.seconds, [timing.limit], [LIMITS_AGREE * timing.limit / MOST_DEVIATIONS])

    return job


def mass_analysis(tree, seed):
    """The whole command, with its report. The file holds its own seed."""
    analysis = HERE.parent / "models" / "mass_composition.toml"
    with TemporaryDirectory() as folder:
        seconds, _ = python(tree, "-m", "bayes_unfold", "run", analysis, "--output", Path(folder, "out"))
        table = pd.read_csv(Path(folder, "out", "tables", "composition.csv"))
    return Timing(seconds, table["mean"].tolist(), table["sd"].tolist())


JOBS = {
    "unfold, nine poorly separated classes": poorly_separated(NINE_CLASSES),
    "unfold, ten poorly separated classes": poorly_separated(SHAPES["ten-overlapping"]),
    "search, 20 score bins": whole_search("20 score bins"),
    "search, four backgrounds": whole_search("four backgrounds"),
    "first unfold after installing": first_unfold,
    "a later process with --engine pymc": pymc_process,
    "run models/mass_composition.toml": mass_analysis,
}


def compare(name, job, earlier, seed):
    """The row of one job."""
    pairs = [(job(earlier, seed + 10 * i), job(HERE.parent, seed + 10 * i)) for i in range(REPEATS)]
    for then, now in pairs:
        gaps = np.abs(np.subtract(then.answers, now.answers))
        require((gaps < MOST_DEVIATIONS * np.array(now.deviations)).all(), name)
    then, now = np.median([[timing.seconds for timing in pair] for pair in pairs], axis=0)
    return [name, f"{then:.3g}", f"{now:.3g}", f"{then / now:.1f}"]


def release(seed):
    archive = subprocess.check_output(["git", "archive", COMMIT, "bayes_unfold"], cwd=HERE.parent)
    with TemporaryDirectory() as earlier, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(earlier, filter="data")
        for tree in (earlier, HERE.parent):  # fills the caches
            unfold_command(tree, seed)
            pymc_process(tree, seed)
        rows = [compare(name, job, earlier, seed) for name, job in JOBS.items()]
    show(f"Seconds, as the median of {REPEATS} runs", ["job", COMMIT, "now", "times as fast"], rows)
