"""Whole processes with warm caches: the command against a QuaPy script, and imports against NumPy's."""

import json
import sys
from pathlib import Path

import numpy as np

import bayes_unfold as bu

from .harness import DATA, ask_peer, median_time, process, require, show, timed

COMMAND = Path(sys.executable).with_name("bayes-unfold")


def startup(seed):
    numpy = median_time(process, sys.executable, "-c", "import numpy", repeats=9)
    rows = [
        [name, "import numpy", median_time(process, *command, repeats=9), numpy]
        for name, command in {
            "import bayes_unfold": [sys.executable, "-c", "import bayes_unfold"],
            "bayes-unfold --help": [COMMAND, "--help"],
        }.items()
    ]
    files = [DATA / "kascade" / f"split_{part}.csv" for part in ("response", "observed")]
    if files[0].exists():
        response = bu.read_response(files[0])
        counts = response.counts.astype(int), response.align(bu.read_observed(files[1])).astype(int)
        request = [{"test_counts": counts[0], "observed": counts[1], "seed": seed}]
        theirs = [timed(ask_peer, "quapy", "quapy_posterior.py", request) for _ in range(4)][1:]
        command = COMMAND, "unfold", *files, "--prior", 1, "--response-prior", 1, "--json"
        mean = json.loads(process(*command)[1])["posterior"]["mean"]
        require(np.allclose(mean, np.mean(theirs[0][1][0]["draws"], 0), atol=0.01), "the KASCADE split")
        peer = float(np.median([seconds for seconds, _ in theirs]))
        rows.append(["bayes-unfold unfold, KASCADE", "a QuaPy script", median_time(process, *command, repeats=5), peer])
    else:
        print(f"Skipped the comparison with QuaPy: needs {files[0]}.")
    header = ["process", "peer", "our seconds", "peer's seconds", "peer's / ours"]
    show("Whole processes", header, [[*row, row[3] / row[2]] for row in rows])
