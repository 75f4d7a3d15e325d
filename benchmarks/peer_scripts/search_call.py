"""Time one search with whichever bayes_unfold is on the path. It uses only names that every release has."""

import json
import sys
import time

import bayes_unfold as bu

request = json.loads(sys.argv[1])
problem = bu.Response.from_counts(request["test_counts"], "predicted"), request["observed"], 0

# These load the libraries and the compiled code.
bu.search(bu.Response.from_counts([[10, 1], [10, 999]], "predicted"), [1, 999], 0, seed=0)
bu.upper_limit(*problem, seed=0, precision=0.01)

start, cpu_start = time.perf_counter(), time.process_time()
limit = bu.search(*problem, seed=request["seed"]).limit
seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
print(
    json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, "limit": limit.count, "error": limit.monte_carlo_error})
)
