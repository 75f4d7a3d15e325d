"""Pseudo-experiments, against bare NumPy and against pm.sample."""

import numpy as np

import bayes_unfold as bu

from .harness import median_time, require, show, timed
from .posterior import Problem, plain_sample
from .shapes import SHAPES

Q, SHARES, TEST_SIZE, EVENTS = SHAPES["mixed"]


def numpy_toys(toys, seed):
    rng = np.random.default_rng(seed)
    observed = rng.multinomial(EVENTS, Q @ SHARES / sum(SHARES), toys)
    return np.matvec(np.linalg.inv(rng.multinomial(TEST_SIZE, Q.T, (toys, 4)).mT / TEST_SIZE), observed / EVENTS)


def our_toys(method, toys, seed):
    response = bu.Response.from_probabilities(Q, "predicted", TEST_SIZE)
    return bu.validate(response, SHARES, EVENTS, toys, seed, methods=[method])[method]


def toys(seed):
    spreads = our_toys("inverse", 10**5, seed).rms_error, numpy_toys(10**5, seed).std(0)
    require(np.allclose(*spreads, rtol=0.02), "the spread of Q⁻¹")
    closed = median_time(our_toys, "inverse", 10**6, seed), median_time(numpy_toys, 10**6, seed)
    our_toys("posterior", 2, seed)
    peer = [plain_sample(Problem.of("mixed", seed + i)).seconds for i in range(4)][1:]
    sampled = timed(our_toys, "posterior", 1000, seed)[0], sum(peer)
    rows = [
        ["1e6 closed-form toys", "NumPy's draws and inverses", *closed, closed[0] / closed[1]],
        ["1,000 posterior toys", "three pm.sample calls", *sampled, sampled[0] / sampled[1]],
    ]
    show("Toys", ["job", "peer", "our seconds", "peer's seconds", "ours / peer's"], rows)
