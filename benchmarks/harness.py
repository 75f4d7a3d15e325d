"""Timing, peers' environments and the tables that benchmarks print."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from bayes_unfold._support.display import Table

HERE = Path(__file__).parent
DATA = HERE.parent.parent / "shared" / "data"
PEERS = {
    # QuaPy's sampler fails with later NumPyro releases.
    "quapy": ["quapy[bayes]==0.2.3", "numpyro==0.19.0", "jax==0.7.2"],
    "pyhf": ["pyhf==0.7.6"],
    # gammapy imports a helper that later releases of regions lack.
    "gammapy": ["gammapy==2.0.1", "regions==0.10"],
}


def timed(function, *arguments, **options):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def median_time(function, *arguments, repeats=3, **options):
    return float(np.median([timed(function, *arguments, **options)[0] for _ in range(repeats)]))


def peer_python(name):
    """The interpreter of a peer's own environment, which is made on first use."""
    home = HERE / ".peers" / name
    python, record = home / "bin" / "python", home / "installed.json"
    if not record.exists() or json.loads(record.read_text()) != PEERS[name]:
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, home], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, *PEERS[name]], check=True)
        record.write_text(json.dumps(PEERS[name]))
    return python


def ask_peer(name, script, request):
    """Run one of peer_scripts/ on a JSON request, and return its JSON reply."""
    command = [peer_python(name), HERE / "peer_scripts" / script]
    text = json.dumps(request, default=np.ndarray.tolist)
    return json.loads(subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout)


def process(*command, **environment):
    """Seconds and standard output of a whole process."""
    options = {"stdout": subprocess.PIPE, "text": True, "check": True, "env": os.environ | environment}
    seconds, finished = timed(subprocess.run, list(map(str, command)), **options)
    return seconds, finished.stdout


def measured_python(code):
    """Run code in a fresh process. Returns the words that it prints, and its peak memory in GB."""
    # getrusage would report the parent's peak if that is higher.
    _, output = process(sys.executable, "-c", f"{code}\nprint(open('/proc/self/status').read())")
    printed, status = output.split("Name:")
    return printed.split(), int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def require(agreed, what):
    if not agreed:
        raise SystemExit(f"The answers differ, so times would mean nothing: {what}")


def show(title, header, rows):
    print(Table(title, header, rows), end="\n\n", flush=True)
