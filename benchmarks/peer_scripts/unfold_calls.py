"""The median time of `unfold` on several problems, by the bayes_unfold that is first on the path."""

import json
import statistics
import sys
import time

import bayes_unfold as bu

problems, seed = json.loads(sys.argv[1]), int(sys.argv[2])
bu.unfold(bu.Response.from_counts([[8, 1], [1, 8]], "predicted"), [3, 4], seed=seed)  # loads the compiled code
times, means, deviations = [], [], []
for test_counts, observed in problems:
    start = time.perf_counter()
    posterior = bu.unfold(bu.Response.from_counts(test_counts, "predicted"), observed, seed=seed)
    times.append(time.perf_counter() - start)
    means += posterior.mean.tolist()
    deviations += posterior.sd.tolist()
json.dump({"seconds": statistics.median(times), "answers": means, "deviations": deviations}, sys.stdout)
