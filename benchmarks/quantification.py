"""The error of an estimated composition beside QuaPy's, and the coverage of our intervals, on real classifiers.

Every method gets the same probabilities. Each trial redraws the test set, and draws a composition from the flat
Dirichlet. Each peer is shown in whichever of its settings did best on these very trials; we run with our defaults.
"""

import time
from typing import NamedTuple

import numpy as np

import bayes_unfold as bu

from . import labelled_sets
from .harness import DATA, ask_peer, show

PEERS = ("KDEyML", "EMQ", "PACC")
BANDWIDTHS = (0.025, 0.05, 0.1, 0.2, 0.3)


class Score(NamedTuple):
    """Each trial's mean absolute error, and the CPU seconds of a trial."""

    errors: np.ndarray
    seconds: float
    setting: str = ""

    @property
    def error(self):
        return self.errors.mean()


class Ours(NamedTuple):
    predict: Score
    posterior: Score
    covered: np.ndarray  # trial, class
    misfits: float


class StoredOutputs:
    """A fitted classifier whose features are already its probabilities."""

    def __init__(self, classes):
        self.classes_ = np.arange(classes)

    def fit(self, probabilities, true):
        return self

    def predict_proba(self, probabilities):
        return probabilities


def errors_of(estimates, trials):
    return np.abs(np.array(estimates) - [trial.actual for trial in trials]).mean(1)


def ours(probabilities, true, trials, seed):
    quantifier = bu.Quantifier(StoredOutputs(probabilities.shape[1]), cv="prefit")
    quantifier.fit(probabilities[trials[0].test], true[trials[0].test])
    quantifier.posterior(probabilities[trials[0].data], seed=seed)  # compiles, and is not timed
    estimates, means, covered, misfits, predicting, sampling = [], [], [], [], [], []
    for number, trial in enumerate(trials):
        start = time.process_time()
        quantifier.fit(probabilities[trial.test], true[trial.test])
        estimates.append(quantifier.predict(probabilities[trial.data]))
        predicted = time.process_time()
        posterior = quantifier.posterior(probabilities[trial.data], seed=seed + number)
        low, high = posterior.interval(0.95)
        predicting.append(predicted - start)
        sampling.append(time.process_time() - predicted)
        means.append(posterior.mean)
        covered.append((low <= trial.expected) & (trial.expected <= high))
        misfits.append(posterior.fit.p_value is not None and posterior.fit.p_value < 0.01)
    return Ours(
        predict=Score(errors_of(estimates, trials), np.mean(predicting)),
        posterior=Score(errors_of(means, trials), np.mean(sampling)),
        covered=np.array(covered),
        misfits=np.mean(misfits),
    )


def peers(probabilities, true, trials):
    request = {"probabilities": probabilities, "true": true, "bandwidths": BANDWIDTHS}
    request["trials"] = [{"test": trial.test, "data": trial.data} for trial in trials]
    best = {}
    for peer, settings in ask_peer("quapy", "quapy_quantifiers.py", request).items():
        scores = [Score(errors_of(run["estimates"], trials), run["seconds"], name) for name, run in settings.items()]
        best[peer] = min(scores, key=lambda score: score.error)
    return best


def with_error(by_trial, form):
    return f"{by_trial.mean():{form}} ± {by_trial.std(ddof=1) / np.sqrt(len(by_trial)):{form}}"


def geometric_mean(rows):
    return np.exp(np.log(rows).mean(0))


def quantification(seed):
    errors, seconds, verdicts = {}, {}, []
    for number, (name, case) in enumerate(labelled_sets.CASES.items()):
        if case.table == "magic" and not (DATA / "magic").exists():
            print(f"Skipped MAGIC: needs {DATA / 'magic'}.\n")
            continue
        rng = np.random.default_rng([seed, number])
        probabilities, true = labelled_sets.outputs(case, seed)
        trials = [labelled_sets.draw_trial(true, case.test_per_class, case.items, rng) for _ in range(case.trials)]
        own, others = ours(probabilities, true, trials, seed), peers(probabilities, true, trials)
        scores = [own.predict, own.posterior, *(others[peer] for peer in PEERS)]
        errors[name], seconds[name] = [100 * s.error for s in scores], [1000 * s.seconds for s in scores]
        best = min(others.values(), key=lambda score: score.error)
        ratios = 1 + (own.predict.errors - best.errors) / best.error  # paired, trial by trial
        verdicts.append(
            [
                name,
                probabilities.shape[1],
                f"{np.mean(probabilities.argmax(1) == true):.0%}",
                with_error(ratios, ".2f"),
                with_error(own.covered.mean(1), ".1%"),
                f"{own.misfits:.1%}",
                f"{others['KDEyML'].setting}; {others['EMQ'].setting}",
            ]
        )
    methods = ["predict", "posterior mean", *PEERS]
    for title, table, form in (("Mean absolute error, in points", errors, ".3f"), ("CPU ms a trial", seconds, ",.0f")):
        table["geometric mean"] = geometric_mean(list(table.values()))
        show(title, ["data", *methods], [[name, *(f"{x:{form}}" for x in row)] for name, row in table.items()])
    header = [
        "data",
        "classes",
        "accuracy",
        "predict / best peer",
        "95% intervals cover",
        "misfit warned",
        "peers used",
    ]
    show("Against the targets, with standard errors", header, verdicts)
