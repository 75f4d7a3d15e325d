"""Write the simulated inputs of the ready analyses: `python models/simulate.py`.

These are toys with the look of air-shower data. They describe no real detector and no real hadronic model.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import bayes_unfold as bu

FOLDER = Path(__file__).parent / "simulated"
CLASSES = np.array(["p", "He", "N", "Fe"])
LOG_MASS = np.log([1, 4, 14, 56])

# As in spectra.toml. Some 2e-6 particles above 10^15 eV arrive per m² sr s, so this exposure gives that many events.
SPECTRA_THROWN, SPECTRA_EVENTS, SPECTRA_EXPOSURE = 200_000, 4e6, 2e12
PHOTONS_THROWN = 30_000  # as in photon_paper.toml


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
    counted = table.value_counts(sort=False).rename("events").sort_index()
    packing = {"method": "gzip", "mtime": 0} if name.endswith(".gz") else None  # no date, so that reruns are equal
    counted.to_csv(FOLDER / name, float_format="%.6g", compression=packing)


def centres(log_energy, per_decade=10):
    return np.floor(log_energy * per_decade) / per_decade + 0.5 / per_decade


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


def photon_paper(rng):
    """Two detectors. The array reconstructs photons at half their energy, and the hybrid detector at 90% of it."""
    detectors = {
        "array": {"separation": 3.2, "energy_scale": 0.5, "resolution": 0.12, "events": 120_000, "protons": 600_000},
        "hybrid": {"separation": 3.8, "energy_scale": 0.9, "resolution": 0.06, "events": 15_000, "protons": 150_000},
    }

    def table(log_energy, mean_score):
        score = rng.normal(mean_score, 1, len(log_energy))
        return pd.DataFrame({"log_energy": centres(log_energy, 2), "score": np.floor(5 * score) / 5})

    def protons(size, mean_score=0.0):
        return table(energies(rng, size, 18, 20.3, 2.7), mean_score)

    for name, detector in detectors.items():
        true_energy = energies(rng, PHOTONS_THROWN, 18, 21, 1)
        log_energy = rng.normal(true_energy + np.log10(detector["energy_scale"]), detector["resolution"])
        photons = table(log_energy, detector["separation"] + 0.3 * (true_energy - 18))
        photons = photons.assign(true="photon", log_true_energy=centres(true_energy, per_decade=50))
        triggered = rng.random(PHOTONS_THROWN) < 0.9 / (1 + np.exp(-5 * (true_energy - 18.2)))
        save(f"paper_{name}_photons.csv.gz", photons[triggered])
        for model, shift in {"a": 0.0, "b": -0.03}.items():
            simulated = protons(detector["protons"], shift)
            save(
                f"paper_{name}_protons_{model}.csv",
                simulated.assign(true="proton", log_true_energy=simulated.log_energy),
            )
        save(f"paper_{name}_data.csv", protons(detector["events"]))

    log_energy = pd.Index(np.linspace(18, 21, 31), name="energy")
    decay = 2e-22 * 10 ** (-1.5 * (log_energy - 18)) * np.exp(-(10 ** (log_energy - 20.3)))
    pd.DataFrame({"differential_flux": 40 * decay}, log_energy).to_csv(FOLDER / "paper_decay.csv", float_format="%.4g")
    earlier = {
        "energy": [18.3, 19.0, 19.5],
        "integral_flux": [0.06, 0.012, 0.008],
        "integral_fraction": [0.01, 0.03, 0.2],
    }
    pd.DataFrame(earlier).to_csv(FOLDER / "paper_earlier_limits.csv", index=False)


def spectra():
    """Showers that migrate in energy. The data follow model A. The true spectra are saved to be drawn beside them."""
    showers = bu.toy_showers(seed=3, events=SPECTRA_EVENTS, thrown=SPECTRA_THROWN)
    biased = bu.toy_showers(seed=4, thrown=SPECTRA_THROWN, mass_bias=0.1)
    for name, events in {"a": showers.events, "b": biased.events}.items():
        table = {"true": events["true"], "log_true_energy": centres(events["true_energy"], per_decade=50)}
        table |= {"predicted": events["predicted"], "log_energy": centres(events["energy"])}
        save(f"spectra_model_{name}.csv.gz", pd.DataFrame(table))

    rows = pd.MultiIndex.from_product([showers.migration.edges[:-1] + 0.05, CLASSES], names=["log_energy", "predicted"])
    data = pd.DataFrame({"events": showers.observed.ravel()}, rows).reset_index()
    data.to_csv(FOLDER / "spectra_data.csv", float_format="%.6g", index=False)

    log_energy = np.linspace(14.8, 17.2, 49)
    per_ev = showers.density(log_energy) / (np.log(10) * 10 ** log_energy[:, None])
    truth = pd.DataFrame(per_ev / SPECTRA_EXPOSURE, pd.Index(log_energy, name="energy"), CLASSES)
    truth.assign(all=truth.sum(axis=1)).to_csv(FOLDER / "spectra_truth.csv", float_format="%.6g")


if __name__ == "__main__":
    mass_composition(np.random.default_rng(1))
    photon_search(np.random.default_rng(2))
    photon_paper(np.random.default_rng(3))
    spectra()
