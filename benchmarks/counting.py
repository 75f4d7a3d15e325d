"""Counting labels, scanning scores and streaming events."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from sklearn.metrics import confusion_matrix, roc_curve

import bayes_unfold as bu

from .harness import measured_python, median_time, require, show


def counting(seed):
    rng, rows = np.random.default_rng(seed), []
    true = rng.integers(4, size=10**7)
    predicted = np.where(rng.random(len(true)) < 0.7, true, rng.integers(4, size=len(true)))
    names = np.array(["Fe", "He", "N", "p"])
    for kind, (t, p) in {
        "1e7 integer labels": (true, predicted),
        "1e6 string labels": (names[true[: 10**6]], names[predicted[: 10**6]]),
    }.items():
        ours = partial(bu.Response.from_labels, true=t, predicted=p)
        require(np.array_equal(ours().counts.T, confusion_matrix(t, p)), kind)
        rows.append(
            [f"from_labels, {kind}", "confusion_matrix", median_time(ours), median_time(confusion_matrix, t, p)]
        )
    signal = (true == 0).astype(int)
    scores = rng.normal(3 * signal)
    ours = partial(bu.choose_cut, true=signal, scores=scores, signal=1, events=10**6)
    rows.append(["choose_cut, 1e7 scores", "roc_curve", median_time(ours), median_time(roc_curve, signal, scores)])
    header = ["job", "scikit-learn", "our seconds", "its seconds", "its / ours"]
    show("Counting", header, [[*row, row[3] / row[2]] for row in rows])


COUNT_EVENTS = """
import time
from pathlib import Path
import pyarrow.parquet
from bayes_unfold.io.events import Events
from bayes_unfold.io.tally import tally
events = Events([Path({path!r})], {{role: role for role in ("true", "predicted", "weight", "energy")}})
start = time.perf_counter()
print(tally(events, {{"energy": [15, 15.5, 16, 16.5, 17]}}).used, time.perf_counter() - start)
"""


def events(seed):
    rng, size, rows = np.random.default_rng(seed), 10**6, []
    names = pa.array(["p", "He", "N", "Fe"])
    labels = {role: names.take(rng.integers(4, size=size)) for role in ("true", "predicted")}
    block = pa.table(labels | {"weight": rng.random(size, "f"), "energy": 15 + 1.9 * rng.random(size, "f")})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.parquet")
        for blocks in (10, 100):
            with parquet.ParquetWriter(path, block.schema) as writer:
                for _ in range(blocks):
                    writer.write_table(block)
            (used, seconds), memory = measured_python(COUNT_EVENTS.format(path=str(path)))
            require(int(used) == blocks * size, "the number of events")
            rows.append([f"{blocks * size:.0e}", float(seconds), memory])
    show("Weighted Parquet events, counted by class, outcome and energy", ["events", "seconds", "peak GB"], rows)
