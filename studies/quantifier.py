"""Coverage of Quantifier's intervals from start to end: every toy redraws the labelled items and trains afresh.

Compositions come from Dirichlet(0.5), so rare classes are commoner than the prior expects for up to five classes.

python -m studies.quantifier
"""

import argparse

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import bayes_unfold as bu
from benchmarks import labelled_sets
from benchmarks.harness import show
from benchmarks.quantification import with_error

CONCENTRATION = 0.5
CASES = [  # table, classifier, labelled items per class, new items, toys
    ("magic", DecisionTreeClassifier(min_samples_leaf=10), 300, 3000, 200),
    ("diamonds", RidgeClassifier(), 200, 2000, 80),
    ("satimage", KNeighborsClassifier(), 100, 1000, 80),
    ("optdigits", RidgeClassifier(), 50, 1000, 40),
]


def one_toy(features, true, classifier, per_class, items, rng):
    """The share of the classes whose interval holds the expected fraction, and the share whose holds `predict`."""
    trial = labelled_sets.draw_trial(true, per_class, items, rng, CONCENTRATION)
    quantifier = bu.Quantifier(make_pipeline(StandardScaler(), classifier)).fit(features[trial.test], true[trial.test])
    low, high = quantifier.posterior(features[trial.data], seed=rng).interval(0.95)
    return [np.mean((low <= x) & (x <= high)) for x in (trial.expected, quantifier.predict(features[trial.data]))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    rng = np.random.default_rng(parser.parse_args().seed)
    rows = []
    for table, classifier, per_class, items, toys in CASES:
        features, true = labelled_sets.read(table)
        found = np.array([one_toy(features, true, classifier, per_class, items, rng) for _ in range(toys)])
        rows.append([table, type(classifier).__name__, per_class, toys, *(with_error(x, ".1%") for x in found.T)])
    show("95% intervals", ["data", "classifier", "labelled per class", "toys", "cover", "hold predict"], rows)


if __name__ == "__main__":
    main()
