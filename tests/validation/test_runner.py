"""The same toys on any workers."""

import os
import signal
import time

import bayes_unfold as bu
from benchmarks.shapes import neighbours

MASSES = bu.Response.from_probabilities(neighbours(3, 3), "predicted", 4000, ["p", "N", "Fe"])


def test_workers_do_not_change_the_result():
    methods = ["inverse", "posterior"]
    one, two = (bu.validate(MASSES, [7, 2, 1], 5000, 50, 6, methods=methods, workers=n).to_dict() for n in (1, 2))
    assert one == two


def test_a_dask_cluster_survives_a_killed_worker(tmp_path):
    from distributed import LocalCluster

    marker, here = tmp_path / "killed", os.getpid()

    def deadly(response, observed):
        """Kills the first worker to reach the middle of the campaign."""
        with open(tmp_path / "calls", "a") as calls:
            calls.write(".")
            if os.getpid() != here and calls.tell() > 100 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.001)
        return bu.invert(response, observed)

    def campaign(**where):
        return bu.validate(MASSES, [7, 2, 1], 5000, 200, 7, methods="inverse", estimators={"e": deadly}, **where)

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        remote = campaign(client=cluster.scheduler_address)
    assert marker.exists()
    assert remote.to_dict() == campaign(workers=1).to_dict()
