"""python -m benchmarks [NAME ...] [--seed N]"""

import argparse
import secrets

from .counting import counting, events
from .limits import limits, search
from .posterior import hundred_classes, other_samplers, shapes
from .quantification import quantification
from .release import release
from .scaling import scaling
from .sky import sky
from .spectra import spectra
from .startup import startup
from .toys import toys

BENCHMARKS = {
    f.__name__: f
    for f in (
        shapes,
        other_samplers,
        release,
        hundred_classes,
        limits,
        search,
        sky,
        spectra,
        toys,
        counting,
        events,
        startup,
        scaling,
        quantification,
    )
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time bayes_unfold beside its peers.")
parser.add_argument("names", nargs="*", choices=BENCHMARKS, help="the benchmarks to run (default: all)")
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
options = parser.parse_args()
print(f"Seed {options.seed}\n", flush=True)
for name in options.names or BENCHMARKS:
    BENCHMARKS[name](options.seed)
