"""Limits and significances for a sky map, against a loop over its pixels and gammapy's WStatCountsStatistic.

Both rivals work pixel by pixel, so they are timed on a sample of the map and scaled up. All times are CPU times.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import time

import numpy as np
from scipy import special

import bayes_unfold as bu

from .harness import HERE, ask_peer, require, show

PIXELS, SAMPLE = 50_000, 2_000
BACKGROUNDS = (0.3, 3, 30, 100, 300, 400, 1000)
"""Each map's mean background in a pixel. It varies by a factor of 3 across the map, as exposure does."""
LEVEL = 0.95
BEFORE_ARRAYS = "b57d5f0"
"""The last commit whose on/off functions took only numbers."""


def toy_map(rng, mean_background):
    background, tau = mean_background * rng.uniform(0.5, 1.5, PIXELS), rng.uniform(3, 10, PIXELS)
    return {"n_on": rng.poisson(background), "n_off": rng.poisson(tau * background), "tau": tau}


def cpu_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def scan(sky_map, **options):
    return bu.on_off_interval(**sky_map, **options), bu.on_off_significance(**sky_map)


def ask_loop(sample):
    """Loop with the package as it was at `BEFORE_ARRAYS`."""
    home = HERE / ".peers" / BEFORE_ARRAYS
    if not (home / "bayes_unfold").exists():
        archive = subprocess.check_output(["git", "archive", BEFORE_ARRAYS, "bayes_unfold"], cwd=HERE.parent)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(home, filter="data")
    command = [sys.executable, HERE / "peer_scripts" / "pixel_loop.py"]
    request = json.dumps(sample, default=np.ndarray.tolist)
    return json.loads(subprocess.check_output(command, input=request, text=True, env=os.environ | {"PYTHONPATH": home}))


def check_against_gammapy(sample, reply):
    """gammapy's limit is the unbounded profile likelihood's. We use Rolke's rules for no events or a deep deficit."""
    interval, excess = scan(sample, method="profile-unbounded")
    require(np.allclose(excess.li_ma, np.maximum(reply["sqrt_ts"], 0), atol=1e-5), "Li and Ma's significance")
    comparable = (sample["n_on"] > 0) & (np.array(reply["limits"]) > 0)
    limits = np.array(reply["limits"])[comparable]
    require(np.allclose(interval.high[comparable], limits, rtol=1e-4, atol=1e-4), "the profile likelihood's limit")


def sky(seed):
    rng, rows, method_rows = np.random.default_rng(seed), [], []
    for background in BACKGROUNDS:
        sky_map = toy_map(rng, background)
        sample = {name: values[:SAMPLE] for name, values in sky_map.items()}
        interval, excess = scan(sample)
        ours = float(np.median([cpu_seconds(scan, sky_map) for _ in range(3)]))

        loop = ask_loop(sample)
        require(np.allclose(np.column_stack([*interval, excess.z]), loop["numbers"], atol=1e-4), "the loop's")
        gammapy = ask_peer("gammapy", "gammapy_sky.py", sample | {"sigmas": special.ndtri((1 + LEVEL) / 2)})
        check_against_gammapy(sample, gammapy)
        looped, theirs = (reply["seconds"] * PIXELS / SAMPLE for reply in (loop, gammapy))
        rows.append(
            [
                f"{background:g}",
                f"{ours:.2f}",
                f"{looped:.1f}",
                f"{looped / ours:.0f}",
                f"{theirs:.1f}",
                f"{theirs / ours:.0f}",
            ]
        )

        if background in (3, 300):
            for method in ("cls", "profile", "bayes"):
                scan({"n_on": 30, "n_off": 10, "tau": 1}, method=method)  # compiles
                seconds = cpu_seconds(scan, sample, method=method) * PIXELS / SAMPLE
                method_rows.append([f"{background:g}", method, f"{seconds:.2g}"])
    header = ["background", "arrays", "loop", "times ours", "gammapy", "times ours"]
    show(f"Seconds for {PIXELS:,} pixels, by default; the rivals' are scaled from {SAMPLE:,}", header, rows)
    show(f"The other methods, scaled from {SAMPLE:,} pixels", ["background", "method", "seconds"], method_rows)
