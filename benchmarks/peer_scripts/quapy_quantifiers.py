"""QuaPy's KDEyML, calibrated EMQ and PACC on a classifier's stored outputs, each in several settings."""

import contextlib
import json
import sys
import time
import warnings

import numpy as np
from quapy.method.aggregative import EMQ, PACC, KDEyML
from sklearn.dummy import DummyClassifier

FLOOR = 1e-4  # calibration takes logarithms, and a forest gives exact zeros

warnings.filterwarnings("ignore", "val_split=")  # the test set is handed to aggregation_fit
warnings.filterwarnings("ignore", category=RuntimeWarning, module="abstention")
request = json.load(sys.stdin)
probabilities, true = np.array(request["probabilities"]), np.array(request["true"])
floored = (probabilities + FLOOR) / (probabilities + FLOOR).sum(1, keepdims=True)
given = {"classifier": DummyClassifier().fit(probabilities, true), "fit_classifier": False}  # it only names the classes
# Vector scaling can diverge on a small test set. That trial then uses the probabilities as they are.
calibrated = {"val_split": 5, "exact_train_prev": False, "on_calib_error": "backup"}

SETTINGS = {
    "KDEyML": {
        f"bandwidth {bandwidth}": (KDEyML(**given, bandwidth=bandwidth), probabilities)
        for bandwidth in request["bandwidths"]
    },
    "EMQ": {calib: (EMQ(**given, **calibrated, calib=calib), floored) for calib in ("bcts", "vs")},
    "PACC": {"default": (PACC(**given), probabilities)},
}


def run(quantifier, rows):
    estimates, start = [], time.process_time()
    for trial in request["trials"]:
        quantifier.aggregation_fit(rows[trial["test"]], true[trial["test"]])
        estimates.append(quantifier.aggregate(rows[trial["data"]]).tolist())
    return {"estimates": estimates, "seconds": (time.process_time() - start) / len(estimates)}


with contextlib.redirect_stdout(sys.stderr):
    reply = {peer: {name: run(*setting) for name, setting in settings.items()} for peer, settings in SETTINGS.items()}
json.dump(reply, sys.stdout)
