"""Train a gamma/hadron classifier on MAGIC's simulated events, choose a cut and set a limit.

    python examples/magic.py path/to/magic04.data

Data: R. Bock (2004), MAGIC Gamma Telescope, UCI Machine Learning Repository, doi:10.24432/C52C8B, CC BY 4.0.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import bayes_unfold as bu


def scored_events(path):
    """Each event's class, and its score from a classifier that was not trained on it."""
    table = pd.read_csv(path, header=None)
    is_gamma, folds = table.pop(10) == "g", StratifiedKFold(3, shuffle=True, random_state=1)
    model = HistGradientBoostingClassifier(random_state=1)
    scores = cross_val_predict(model, table, is_gamma, cv=folds, method="predict_proba")[:, 1]
    return np.where(is_gamma, "gamma", "hadron"), scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    true, scores = scored_events(parser.parse_args().path)

    # 2,000 hadrons stand in for the data of a search. They hold no gammas.
    in_data = np.zeros(len(true), bool)
    in_data[np.random.default_rng(1).choice(np.flatnonzero(true == "hadron"), 2000, replace=False)] = True

    cut = bu.choose_cut(true=true[~in_data], scores=scores[~in_data], signal="gamma", events=2000)
    limit = bu.upper_limit(cut.response, cut.response.count(scores[in_data]), signal="gamma")
    print(cut, limit, sep="\n\n")


if __name__ == "__main__":
    main()
