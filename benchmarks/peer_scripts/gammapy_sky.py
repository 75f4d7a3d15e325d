"""gammapy's upper limit and significance for each pixel of an on/off map."""

import json
import sys
import time

import numpy as np
from gammapy.stats import WStatCountsStatistic

request = json.load(sys.stdin)
n_on, n_off, tau = (np.array(request[name], float) for name in ("n_on", "n_off", "tau"))
start = time.process_time()
statistic = WStatCountsStatistic(n_on, n_off, alpha=1 / tau)
limits, sqrt_ts = statistic.compute_upper_limit(n_sigma=request["sigmas"]), statistic.sqrt_ts
seconds = time.process_time() - start
json.dump({"seconds": seconds, "limits": limits.tolist(), "sqrt_ts": sqrt_ts.tolist()}, sys.stdout)
