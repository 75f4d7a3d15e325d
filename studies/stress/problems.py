"""Random problems, and changes to them that must not matter."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import bayes_unfold as bu

KINDS = ("ordinary", "sparse", "near-singular", "tall", "misfit")
METHODS = ("bayes", "feldman-cousins", "profile", "cls", "conservative")
SIGNAL = "photon"
BACKGROUNDS = ("proton", "helium", "iron")
AWKWARD_NAMES = ("γ", "z, last", "A b", "π⁰", "=1+1", "it's", "<b>", "x_1", "Ω", "50%", "a/b", "#3")
ENERGY_EDGES = [18.0, 18.5, 19.0]


class Table(NamedTuple):
    """Test counts with outcomes in rows, the data's counts, and the names of both axes."""

    matrix: np.ndarray
    observed: np.ndarray
    classes: list
    outcomes: list

    @property
    def response(self):
        return bu.Response.from_counts(self.matrix, "predicted", self.classes, self.outcomes, sampled="true")

    @property
    def counts(self):
        return dict(zip(self.outcomes, self.observed.tolist(), strict=True))

    def reordered(self, rng):
        columns, rows = rng.permutation(len(self.classes)), rng.permutation(len(self.outcomes))
        classes, outcomes = [self.classes[b] for b in columns], [self.outcomes[a] for a in rows]
        return Table(self.matrix[rows][:, columns], self.observed[rows], classes, outcomes)

    def renamed(self, names):
        classes, outcomes = ([names.get(name, name) for name in axis] for axis in (self.classes, self.outcomes))
        return self._replace(classes=classes, outcomes=outcomes)


def new_names(rng, classes):
    """Awkward names for the classes, which also sort in another order."""
    return dict(zip(classes, rng.permutation(AWKWARD_NAMES).tolist(), strict=False))


def weight_scale(rng):
    """A power of two from about 1e-200 to 1e200. It leaves the weights' ratios exact, and so breaks no ties."""
    return 2.0 ** int(rng.integers(-660, 660))


def composition_problem(seed):
    """From 2 to 12 classes, and counts up to 1e10. The seed also picks one of `KINDS`."""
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
    matrix = rng.multinomial(sizes.astype(np.int64), q.T).T
    names = [f"c{a}" for a in range(outcomes)]
    return Table(matrix, observed, names[:classes], names)


def search_problem(rng, backgrounds):
    """A signal, which comes first, and its backgrounds. The data may be empty, or hold an excess or a deficit."""
    names = [SIGNAL, *BACKGROUNDS[:backgrounds]]
    passing = np.array([rng.uniform(0.3, 1), *10 ** rng.uniform(-6, -0.7, backgrounds)])
    rejected_as = rng.dirichlet(np.ones(backgrounds), len(names)).T + 2 * np.eye(backgrounds, len(names), 1)
    q = np.vstack([passing, (1 - passing) * rejected_as / rejected_as.sum(0)])
    matrix = rng.multinomial((10 ** rng.uniform(1.3, 7, len(names))).astype(np.int64), q.T).T
    events = 10 ** rng.uniform(-0.5, 7)
    signal = rng.choice([0, 10 ** rng.uniform(0, 2)])
    expected = q @ [signal, *events * rng.dirichlet(np.ones(backgrounds))]
    expected[0] *= rng.choice([1, 1, rng.random()])
    return Table(matrix, rng.poisson(expected), names, names)


def scored_events(rng, classes, size, separation, shares=None):
    """Events with a true class, a score that is highest for the first class, its verdict, a weight and an energy."""
    codes = rng.choice(len(classes), size, p=shares)
    scores = rng.normal(-separation * codes).round(2)  # rounded, so that scores tie
    nearest = np.clip(np.rint(-scores / separation), 0, len(classes) - 1).astype(int)
    return pd.DataFrame(
        {
            "true": np.array(classes)[codes],
            "predicted": np.array(classes)[nearest],
            "score": scores,
            "weight": rng.lognormal(0, rng.choice([0, 0.5, 1.5]), size),
            "energy": rng.uniform(ENERGY_EDGES[0] - 0.1, ENERGY_EDGES[-1] + 0.1, size).round(2),
        }
    )
