"""Random hard problems: each must end in an answer that keeps its invariances, or in an UnfoldError.

python -m studies.stress [--problems 2000] [--only limits cuts] [--against-pymc 40]

A fault is printed with its seed. To see its traceback, run `--only CHECK --first-seed SEED --problems 1 --verbose`.
"""

import argparse
import math
from collections import Counter

import numpy as np
from joblib import Parallel, delayed

from . import analyses, cuts, interfaces, limits, posteriors
from .verdicts import attempt

# Each check, and the share of --problems that it runs.
CHECKS = {
    "posteriors": (posteriors.check_answer, 1),
    "composition": (posteriors.check_invariances, 0.1),
    "limits": (limits.check, 0.1),
    "cuts": (cuts.check, 0.1),
    "analyses": (analyses.check, 0.05),
    "interfaces": (interfaces.check, 0.05),
}
SLOW_SECONDS = 2


def parse():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=2000, help="for posteriors; other checks run a share of these")
    parser.add_argument("--only", nargs="+", choices=CHECKS, help="run these checks, each on all of --problems")
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--against-pymc", type=int, default=40, help="posteriors to give to both engines")
    parser.add_argument("--workers", type=int, default=-1, help="processes (default: one for each core)")
    parser.add_argument("--verbose", action="store_true", help="list refusals and slow problems, and show tracebacks")
    return parser.parse_args()


def report(name, verdicts, verbose):
    seconds = [verdict.seconds for verdict in verdicts]
    print(f"{name}: median {np.median(seconds):.2f} s, longest {max(seconds):.1f} s")
    for outcome, count in sorted(Counter(verdict.outcome for verdict in verdicts).items()):
        print(f"{count:7}  {outcome}")
    for verdict in verdicts:
        if verdict.faulty or (verbose and (not verdict.answered or verdict.seconds > SLOW_SECONDS)):
            print(f"  seed {verdict.seed}, {verdict.seconds:.1f} s, {verdict.outcome}. {verdict.detail}", flush=True)
            if verbose and verdict.faulty:
                print(verdict.traceback)


def main():
    options = parse()
    faulty = False
    for name in options.only or CHECKS:
        check, share = CHECKS[name]
        problems = options.problems if options.only else math.ceil(share * options.problems)
        seeds = range(options.first_seed, options.first_seed + problems)
        verdicts = Parallel(options.workers)(delayed(attempt)(check, seed) for seed in seeds)
        report(name, verdicts, options.verbose)
        if name == "posteriors":
            answered = [verdict.seed for verdict in verdicts if verdict.answered]
            if seeds_for_both := posteriors.of_few_sizes(answered)[: options.against_pymc]:
                compared = [attempt(posteriors.check_engines_agree, seed) for seed in seeds_for_both]
                report("against PyMC", compared, options.verbose)
                verdicts += compared
        faulty |= any(verdict.faulty for verdict in verdicts)
    raise SystemExit(faulty)


if __name__ == "__main__":
    main()
