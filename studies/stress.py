"""Random hard problems: each must end in a converged answer or an UnfoldError.

python -m studies.stress [--problems 2000] [--against-pymc 40]
"""

import argparse
import json
import re
import time
import warnings
from collections import Counter

import numpy as np
from joblib import Parallel, delayed

import bayes_unfold as bu

KINDS = ("ordinary", "sparse", "near-singular", "tall", "misfit")


def problem(seed):
    """The kind of problem, its response and its data."""
    rng = np.random.default_rng(seed)
    kind, classes = KINDS[seed % len(KINDS)], int(rng.integers(2, 13))
    outcomes = classes + (int(rng.integers(1, 12)) if kind == "tall" or rng.random() < 0.2 else 0)
    accuracy = rng.uniform(0.2, 0.999)
    mistakes = rng.dirichlet(np.full(outcomes, 0.05 if kind == "sparse" else 1.0), classes).T
    q = accuracy * np.eye(outcomes, classes) + (1 - accuracy) * mistakes
    if kind == "near-singular":
        closeness = 10 ** rng.uniform(-5, -1)
        q[:, 1] = (1 - closeness) * q[:, 0] + closeness * q[:, 1]
    sizes = 10 ** np.clip(rng.uniform(0, 3 if kind == "sparse" else 10) + rng.uniform(-0.5, 0.5, classes), 0, 10)
    shares = rng.dirichlet(np.ones(classes)) * (rng.random(classes) < rng.uniform(0.3, 1.2))
    shares[rng.integers(classes)] += 1e-3
    folded = rng.dirichlet(np.full(outcomes, 0.5)) if kind == "misfit" else q @ shares / shares.sum()
    observed = rng.multinomial(int(10 ** rng.uniform(-0.2, 10)), folded / folded.sum())
    return kind, bu.Response.from_counts(rng.multinomial(sizes.astype(np.int64), q.T), "true"), observed


def attempt(seed, engine="fast"):
    kind, response, observed = problem(seed)
    start, outcome = time.perf_counter(), "answer"
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            result = bu.compare(response, observed, engine, seed=seed)
            json.dumps(result.to_dict(), allow_nan=False)
            assert not re.search(r"\bnan\b", repr(result))
            posterior = result.posterior
            assert np.isfinite([posterior.mean, posterior.sd, *posterior.interval(), posterior.presence_p]).all()
            assert posterior.diagnostics.r_hat.max() < 1.01 and posterior.diagnostics.least_ess >= 1000
        except bu.UnfoldError as error:
            outcome = f"refused: {str(error)[:30]}"
        except Exception as error:
            outcome = f"FAULT: {error!r:.100}"
    return seed, kind, outcome, time.perf_counter() - start


def largest_shift(seed):
    """The engines' worst difference of means, in Monte Carlo errors; None if either refuses."""
    _, response, observed = problem(seed)
    try:
        both = [bu.unfold(response, observed, engine, seed=seed) for engine in ("fast", "pymc")]
    except bu.UnfoldError:
        return None
    import arviz

    errors = [arviz.mcse(posterior.draws, chain_axis=0, draw_axis=1) for posterior in both]
    return float(np.max(np.abs(both[0].mean - both[1].mean) / np.hypot(*errors)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--against-pymc", type=int, default=40)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.problems)
    results = Parallel(-1)(delayed(attempt)(seed) for seed in seeds)
    for (kind, outcome), count in sorted(Counter(result[1:3] for result in results).items()):
        print(f"{kind:14} {count:5}  {outcome}")
    seconds = np.array([result[3] for result in results])
    print(f"seconds: median {np.median(seconds):.2f}, longest {seconds.max():.1f}")
    for result in results:
        if result[2].startswith("FAULT") or (options.verbose and (result[2] != "answer" or result[3] > 2)):
            print(*result)

    # Each size of response compiles anew, so the sample keeps to a few sizes.
    sizes = {(2, 2), (3, 3), (5, 5), (8, 8)}
    answered = [seed for seed, _, outcome, _ in results if outcome == "answer"]
    sample = [seed for seed in answered if problem(seed)[1].counts.shape in sizes][: options.against_pymc]
    shifts = {seed: largest_shift(seed) for seed in sample}
    compared = {seed: shift for seed, shift in shifts.items() if shift is not None}
    if compared:
        worst = max(compared, key=compared.get)
        print(
            f"PyMC answered {len(compared)} of {len(sample)}; worst shift {compared[worst]:.1f} errors (seed {worst})"
        )
    raise SystemExit(any(result[2].startswith("FAULT") for result in results))


if __name__ == "__main__":
    main()
