"""Simulate toy p/He/N/Fe showers, train a classifier on them, and unfold a known mix."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayes_unfold as bu

CLASSES = np.array(["p", "He", "N", "Fe"])
MASSES = np.array([1, 4, 14, 56])
TRUE_MIX = [0.5, 0.3, 0.15, 0.05]
rng = np.random.default_rng(1)


def showers(count, mix=None):
    """Depth of maximum and log muon number. A nucleus acts as A protons that share its energy."""
    kind = rng.choice(4, count, p=mix)
    mass = MASSES[kind]
    depth = rng.gumbel(700 - 25 * np.log(mass), 45 * mass**-0.25)
    muons = rng.normal(0.1 * np.log(mass), 0.09 * mass**-0.15)
    return np.column_stack([depth, muons]), CLASSES[kind]


classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(*showers(20_000))

features, true = showers(80_000)  # the test set had no part in the training
response = bu.Response.from_labels(true=true, predicted=classifier.predict(features), classes=CLASSES)
data, _ = showers(30_000, TRUE_MIX)
comparison = bu.compare(response, response.count(classifier.predict(data)), seed=1)

print(comparison, comparison.posterior.mean_log_mass(), sep="\n\n")
print(f"\nThe truth is {TRUE_MIX}, with ⟨ln A⟩ = {np.log(MASSES) @ TRUE_MIX:.3f}.")
