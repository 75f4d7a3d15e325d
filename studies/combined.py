"""Coverage of combined limits, and false alarms of their significance.

Each toy redraws the data and every test set, and any shared systematic error. Signals are multiples of the median
expected limit, since a limit can hardly miss a smaller one.
"""

import argparse
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

import bayes_unfold as bu

METHODS = ("bayes", "cls", "profile")
SIGNALS = (0.7, 1.0, 1.5, 4.0)


class Truth(NamedTuple):
    """One channel: rates (outcome, class) with the signal first, and the events of each background class."""

    rates: np.ndarray
    backgrounds: np.ndarray
    test_sizes: np.ndarray
    exposure: float


class Case(NamedTuple):
    channels: list[Truth]
    background_uncertainty: float = 0.0
    one_test_set: bool = False


def cut(efficiency, leak, events, test_events, exposure, test_signal=2000):
    rates = np.array([[efficiency, leak], [1 - efficiency, 1 - leak]])
    return Truth(rates, np.array([events]), np.array([test_signal, test_events]), exposure)


def scores(means, bins, events, test_events, exposure, test_signal=2000):
    """Logistic scores, whose tails are heavier than a normal distribution's."""
    edges = np.r_[-np.inf, np.linspace(-1.5, means[0] + 1.5, bins - 1), np.inf]
    rates = np.diff(stats.logistic.cdf(edges[:, None], np.array(means), 0.55), axis=0)
    sizes = np.r_[test_signal, np.full(len(means) - 1, test_events)]
    return Truth(rates, np.atleast_1d(events), sizes, exposure)


def cases():
    events, shares = 20_000 * 0.35 ** np.arange(10), 0.63 ** np.arange(10)  # the top bins hold 4.5 and 1.6 events
    spectrum = list(zip(events, shares, strict=True))
    few_protons = np.array([0.1, 0.3, 0.3, 0.3])
    return {
        "Ten energy bins": Case([cut(0.5, 0.005, n, 20_000, share) for n, share in spectrum]),
        "Ten bins, test sets a third of the data": Case([cut(0.5, 0.005, 3000, 1000, 1) for _ in range(10)]),
        "Ten bins, 20 test photons in each": Case([cut(0.5, 0.005, n, 20_000, share, 20) for n, share in spectrum]),
        "One bin, 10 test photons": Case([cut(0.5, 0.01, 1000, 10_000, 1, 10)]),
        "20 bins of one event, loose cut": Case([cut(0.7, 0.1, 1, 500, 1) for _ in range(20)]),
        "20 bins with no background": Case([cut(0.5, 0.01, 0, 500, 1) for _ in range(20)]),
        "Ten bins, shared 20% on the background": Case([cut(0.5, 0.005, n, 1e5, share) for n, share in spectrum], 0.2),
        "Ten equal bins, shared 20%": Case([cut(0.5, 0.005, 4000, 1e5, 1) for _ in range(10)], 0.2),
        "Five periods, one test set": Case([cut(0.5, 0.01, 1000 * k, 2000, k) for k in range(1, 6)], one_test_set=True),
        "20 score bins": Case([scores([4, 0], 20, 5000, 5000, 1)]),
        "Five bins of 10 score bins, 200 test photons": Case(
            [scores([3, 0], 10, n, 5000, share, 200) for n, share in spectrum[::2]]
        ),
        "Four backgrounds, 10 score bins": Case([scores([4, 0, -0.5, -1, -1.5], 10, 5000 * few_protons, 5000, 1)]),
        "Four backgrounds, five bins": Case(
            [scores([3, 0, -0.5, -1, -1.5], 8, n * few_protons[::-1], 5000, share) for n, share in spectrum[::2]]
        ),
    }


def draw_channels(case, flux, rng):
    spread = case.background_uncertainty
    factor = rng.lognormal(-(spread**2) / 2, spread)
    channels, response = [], None
    for truth in case.channels:
        if response is None or not case.one_test_set:
            counts = rng.multinomial(truth.test_sizes.astype(int), truth.rates.T)
            response = bu.Response.from_counts(counts, "true", sampled="true")
        background = truth.rates[:, 1:] @ truth.backgrounds
        background[truth.rates[:, 0] > truth.rates[:, 1:].max(1)] *= factor
        observed = rng.poisson(background + flux * truth.exposure * truth.rates[:, 0])
        channels.append(bu.Channel(response, observed, truth.exposure))
    return channels


def limit(case, channels, method):
    """None where the test sets leave no outcome that favours the signal."""
    try:
        return bu.combined_limit(channels, 0, method=method, background_uncertainty=case.background_uncertainty)
    except bu.MethodError:
        return None


def measure(case, toys, seed):
    """Each method's worst coverage and its median limit over the Bayesian one, and how often no signal gives p < 5%."""
    rng = np.random.default_rng(seed)
    medians, p_values = {method: [] for method in METHODS}, []
    for toy in range(2 * toys):
        channels = draw_channels(case, 0.0, rng)
        if found := limit(case, channels, "bayes"):
            p_values.append(found.significance.p_value)
            for method in METHODS if toy < toys // 4 else ():
                medians[method].append(limit(case, channels, method).flux)
    typical = {method: np.median(limits) for method, limits in medians.items()}

    misses = {method: np.zeros(len(SIGNALS)) for method in METHODS}
    for index, multiple in enumerate(SIGNALS):
        flux = multiple * typical["bayes"]
        for _ in range(toys):
            channels = draw_channels(case, flux, rng)
            for method in METHODS:
                found = limit(case, channels, method)
                misses[method][index] += found is not None and found.flux < flux
    cells = [f"{1 - misses[method].max() / toys:.1%}" for method in METHODS]
    cells += [f"{typical[method] / typical['bayes']:.2f}" for method in METHODS[1:]]
    return [*cells, f"{np.mean(np.array(p_values) < 0.05):.1%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    parser.add_argument("--workers", type=int, default=-1)
    arguments = parser.parse_args()
    chosen = {name: case for name, case in cases().items() if arguments.only in name}
    rows = Parallel(arguments.workers, return_as="generator")(
        delayed(measure)(case, arguments.toys, arguments.seed) for case in chosen.values()
    )
    print("| Case | `bayes` | `cls` | `profile` | `cls` limit | `profile` limit | p < 5% |\n" + "|---" * 7 + "|")
    for name, cells in zip(chosen, rows, strict=True):
        print("| " + " | ".join([name, *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
