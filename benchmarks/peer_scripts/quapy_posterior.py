"""QuaPy's BayesianCC sampler on a list of problems, with its default numbers of draws unless told otherwise."""

import contextlib
import json
import sys
import time

import numpy as np
from quapy.method._bayesian import P_TEST_Y, sample_posterior_bayesianCC

replies = []
for problem in json.load(sys.stdin):
    by_true_class = np.array(problem["test_counts"]).T
    start = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        samples = sample_posterior_bayesianCC(
            np.array(problem["observed"]),
            by_true_class,
            num_warmup=500,
            num_samples=problem.get("draws", 1000),
            alpha=np.array(problem.get("prior", np.ones(len(by_true_class)))),
            seed=problem["seed"],
        )
    draws = np.asarray(samples[P_TEST_Y])
    replies.append({"seconds": time.perf_counter() - start, "draws": draws.tolist()})
json.dump(replies, sys.stdout)
