"""pyhf's asymptotic CLs limit with its expected bands, for one bin with an uncertain background."""

import json
import sys
import time

import pyhf

replies = []
for problem in json.load(sys.stdin):
    start = time.perf_counter()
    # pyhf bounds the signal strength at 10, so the unit is set near the limit, which also speeds its search.
    unit = problem["scale"]
    model = pyhf.simplemodels.uncorrelated_background([unit], [problem["background"]], [problem["error"]])
    try:
        observed, _ = pyhf.infer.intervals.upper_limits.upper_limit([problem["n"], *model.config.auxdata], model)
        replies.append({"seconds": time.perf_counter() - start, "limit": float(observed) * unit})
    except ValueError:  # its search meets NaN for some counts
        replies.append(None)
json.dump(replies, sys.stdout)
