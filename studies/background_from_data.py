"""How often a 95% limit covers the signal when the background is measured in data that hold signal too.

python -m studies.background_from_data [--toys N] [--seed N]
"""

import argparse
import math

import numpy as np

import bayes_unfold as bu
from bayes_unfold._support.display import Table

CLASSES = ["photon", "proton"]
PROTONS, LEAK, EFFICIENCY, TEST_PHOTONS = 1_000_000, 1e-4, 0.5, 20_000
BURN_SHARE = 0.1
"""The burn sample's exposure, over that of the data that are searched."""
TAU, SIDE_BAND_EFFICIENCY = 2.0, 0.4
"""The side band holds this many times the passing background, and this share of all the signal."""
SIGNALS = (10, 30, 100, 300)

PHOTON_RATES, PROTON_RATES = np.array([EFFICIENCY, 1 - EFFICIENCY]), np.array([LEAK, 1 - LEAK])


def limits(rng, photons):
    """One toy's limits on the expected number of photons, by each use of the data."""
    background, signal = PROTONS * PROTON_RATES, photons * PHOTON_RATES
    observed, test_photons = rng.poisson(background + signal), rng.multinomial(TEST_PHOTONS, PHOTON_RATES)

    def limit_with(test_background, method="bayes"):
        counts = np.column_stack([test_photons, test_background])
        response = bu.Response.from_counts(counts, "predicted", CLASSES, sampled="true")
        return bu.upper_limit(response, observed, "photon", method=method).count

    burn_sample = rng.poisson(BURN_SHARE * (background + signal))
    n_on, n_side = observed[0], rng.poisson(TAU * background[0] + SIDE_BAND_EFFICIENCY * photons)
    net_efficiency = EFFICIENCY - SIDE_BAND_EFFICIENCY / TAU
    return {
        "burn sample as the test set": limit_with(burn_sample),
        "one as large as the data": limit_with(rng.poisson(background + signal)),
        "burn sample, conservative": limit_with(burn_sample, "conservative"),
        "a tenth of the data, without signal": limit_with(rng.poisson(BURN_SHARE * background)),
        "side band, its signal ignored": bu.on_off_interval(n_on, n_side, TAU, 0.95, "cls", efficiency=EFFICIENCY).high,
        "side band, net efficiency": bu.on_off_interval(n_on, n_side, TAU, 0.95, "cls", efficiency=net_efficiency).high,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--toys", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, rows = np.random.default_rng(options.seed), {}
    for photons in SIGNALS:
        toys = [limits(rng, photons) for _ in range(options.toys)]
        for use in toys[0]:
            found = np.array([toy[use] for toy in toys])
            rows.setdefault(use, [use]).append(f"{np.mean(found >= photons):.1%} ({np.median(found):.0f})")
    title = (
        f"Coverage of 95% limits (median limit); the toy error at 95% is {math.sqrt(0.95 * 0.05 / options.toys):.1%}"
    )
    print(Table(title, ["background from", *(f"{photons} photons" for photons in SIGNALS)], list(rows.values())))


if __name__ == "__main__":
    main()
