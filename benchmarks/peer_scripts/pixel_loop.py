"""A limit and a significance for each pixel, one call at a time, by the bayes_unfold that is first on the path."""

import json
import sys
import time

import bayes_unfold as bu

request = json.load(sys.stdin)
pixels = list(zip(request["n_on"], request["n_off"], request["tau"], strict=True))
bu.on_off_interval(30, 10, 1.0), bu.on_off_significance(30, 10, 1.0)  # compiles
start = time.process_time()
results = [(bu.on_off_interval(*pixel), bu.on_off_significance(*pixel)) for pixel in pixels]
seconds = time.process_time() - start
json.dump({"seconds": seconds, "numbers": [[*ends, excess.z] for ends, excess in results]}, sys.stdout)
