"""Coverage with simulation generated as E⁻¹ over a decade and reweighted to E⁻²·⁷."""

import numpy as np
from joblib import Parallel, delayed

import bayes_unfold as bu

MIX = np.array([0.4, 0.3, 0.2, 0.1])
TOYS = 1000


def predict(rng, true, energy):
    """The resolution doubles over the decade."""
    return np.rint(rng.normal(true, 0.8 * energy**-0.3)).clip(0, 3).astype(int)


def toy(seed, test_size=2000, events=50_000):
    """Whether each class's 90% interval holds the truth."""
    rng = np.random.default_rng([seed, 6])
    true, energy = np.repeat(np.arange(4), test_size), 10 ** rng.random(4 * test_size)
    response = bu.Response.from_labels(true=true, predicted=predict(rng, true, energy), weights=energy**-1.7)
    data = predict(rng, rng.choice(4, events, p=MIX), rng.uniform(10**-1.7, 1, events) ** (-1 / 1.7))
    low, high = bu.unfold(response, response.count(data), seed=seed, min_ess=400).interval(0.9)
    return (low <= MIX) & (high >= MIX)


if __name__ == "__main__":
    for size in (500, 2000, 20_000):
        coverage = np.mean(Parallel(-1)(delayed(toy)(seed, size) for seed in range(1000, 1000 + TOYS)), 0)
        print(f"{size:,} test events per class, {TOYS:,} toys:", *(f"{share:.1%}" for share in coverage))
