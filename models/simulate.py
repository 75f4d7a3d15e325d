"""Write the simulated inputs of the ready analyses: `python models/simulate.py`.

These are toys with the look of air-shower data. They describe no real detector and no real hadronic model.
"""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent / "simulated"
CLASSES = np.array(["p", "He", "N", "Fe"])
LOG_MASS = np.log([1, 4, 14, 56])


def energies(rng, size, low, high, index):
    """log10 E from a spectrum E^−index."""
    if index == 1:
        return rng.uniform(low, high, size)
    slope = 1 - index
    return np.log10(rng.uniform(10 ** (slope * high), 10 ** (slope * low), size)) / slope


def true_composition(log_energy):
    """The mix gets heavier with energy."""
    shares = np.array([0.42, 0.3, 0.18, 0.1]) * np.exp(0.28 * np.outer(log_energy - 15, LOG_MASS))
    return shares / shares.sum(1, keepdims=True)


def predict(rng, classes, log_energy, shift=0.0):
    """A classifier that measures ln A, better at high energy. `shift` is a model's bias in ln A."""
    measured = rng.normal(LOG_MASS[classes] + shift, 0.8 - 0.1 * (log_energy - 15))
    return CLASSES[np.searchsorted((LOG_MASS[1:] + LOG_MASS[:-1]) / 2, measured)]


def save(name, table):
    """Events that agree in every column share a row, with their number in `events`."""
    table.value_counts(sort=False).rename("events").sort_index().to_csv(FOLDER / name, float_format="%.6g")


def centres(log_energy):
    return np.floor(log_energy * 10) / 10 + 0.05


def mass_composition(rng):
    for name, shift in {"a": 0.0, "b": 0.1}.items():
        log_energy, classes = energies(rng, 400_000, 15, 17, 1), rng.integers(4, size=400_000)
        table = {"log_energy": centres(log_energy), "true": CLASSES[classes]}
        table |= {
            "predicted": predict(rng, classes, log_energy, shift),
            "weight": 10 ** (-1.7 * (table["log_energy"] - 15)),
        }
        save(f"mass_model_{name}.csv", pd.DataFrame(table))
    log_energy = energies(rng, 2_000_000, 15, 17, 2.7)
    classes = rng.multinomial(1, true_composition(log_energy)).argmax(1)
    save(
        "mass_data.csv",
        pd.DataFrame({"log_energy": centres(log_energy), "predicted": predict(rng, classes, log_energy)}),
    )


def photon_search(rng):
    def events(kind, size, index):
        log_energy = energies(rng, size, 18, 19.5, index)
        score = rng.normal(3.4 + 0.5 * (log_energy - 18) if kind == "photon" else 0, 1, size)
        return pd.DataFrame({"log_energy": centres(log_energy), "true": kind, "score": np.floor(2 * score) / 2 + 0.25})

    save("photon_simulation.csv", pd.concat([events("proton", 1_000_000, 2.7), events("photon", 30_000, 2)]))
    save("photon_data.csv", events("proton", 300_000, 2.7).drop(columns="true"))


if __name__ == "__main__":
    mass_composition(np.random.default_rng(1))
    photon_search(np.random.default_rng(2))
