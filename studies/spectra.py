"""Coverage and error of unfolded spectra, against D'Agostini's iteration.

    python -m studies.spectra path/to/spectra.py [--toys 100] [--first-seed 1000]

The file given makes the toy experiments, with its `SHAPES`, `draw` and `Detector` and their constants.
Their data come from the detector's own laws, not from our folding. Published flux models from crflux are added.
"""

import argparse
import runpy
from functools import cache

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

import bayes_unfold as bu
from benchmarks.harness import require, show

LEVELS = (0.95, 0.6827)
LEAST_SHARE = 0.01
STEPS, START_INDEX, WIDE_BIN = 20, 2.8, 0.2


def published(model):
    """A crflux model as dN/dlog10 E of four groups: hydrogen, helium, charges up to 9, and the rest."""

    def spectra(energy):
        gev, groups = 10 ** (energy[:, 0] - 9), np.zeros((len(energy), 4))
        for nucleus in model.nucleus_ids:
            charge = 1 if nucleus == 14 else nucleus % 100
            groups[:, np.searchsorted([1, 2, 9], charge)] += gev * model.nucleus_flux(nucleus, gev)
        return groups

    return spectra


@cache
def experiments(path):
    from crflux import models

    toys = runpy.run_path(path)
    fluxes = {
        "H3a": models.HillasGaisser2012("H3a"),
        "H4a": models.HillasGaisser2012("H4a"),
        "GST 3-gen": models.GaisserStanevTilav("3-gen"),
    }
    toys["SHAPES"] |= {name: (published(model), toys["Detector"](), 1e6, 50_000) for name, model in fluxes.items()}
    return toys


def wide_response(toys, experiment):
    """The chance of each count, for wide bins of true energy weighted to the starting spectrum, and that spectrum."""
    edges = np.arange(toys["LOW"], toys["HIGH"] + WIDE_BIN / 2, WIDE_BIN)
    slope = 1 - START_INDEX
    start = np.diff(10 ** (slope * (edges - 15))) / slope / np.log(10) * experiment.thrown / (edges[-1] - edges[0])
    true, predicted = ((names[:, None] == np.array(toys["CLASSES"])).argmax(1) for names in experiment[:2])
    sums, _ = np.histogramdd(
        (experiment.energy, predicted, experiment.true_energy, true),
        (toys["EDGES"], np.arange(5), edges, np.arange(5)),
        weights=10 ** (slope * (experiment.true_energy - 15)),
    )
    first = np.searchsorted(edges, toys["REPORTED"][0] - WIDE_BIN / 2)
    reported = slice(first, first + len(toys["REPORTED"]) - 1)
    return (sums / start[:, None]).reshape(experiment.observed.size, -1), np.repeat(start, 4), reported


def dagostini(toys, experiment, against_pyunfold):
    """PyUnfold spends seconds on a covariance that is not needed here, so it only confirms the first toy."""
    (response, start, reported), observed = wide_response(toys, experiment), experiment.observed.ravel()
    efficiency, flux = response.sum(0), start
    for _ in range(STEPS):
        flux = flux * ((observed / (response @ flux)) @ response) / np.maximum(efficiency, 1e-300)
    if against_pyunfold:
        from pyunfold import iterative_unfold

        fed = efficiency > 0
        inputs = (
            observed,
            np.sqrt(observed),
            response[:, fed],
            0 * response[:, fed],
            efficiency[fed],
            0 * efficiency[fed],
        )
        theirs = iterative_unfold(*inputs, prior=start[fed] / start[fed].sum(), ts_stopping=0, max_iter=STEPS)
        require(np.allclose(theirs["unfolded"], flux[fed]), "D'Agostini's iteration")
    return flux.reshape(-1, 4)[reported]


def toy(path, shape, seed, against_pyunfold):
    toys = experiments(path)
    experiment = toys["draw"](*toys["SHAPES"][shape], seed=seed)
    migration = bu.Migration.from_events(
        true=experiment.true,
        predicted=experiment.predicted,
        true_energy=experiment.true_energy,
        energy=experiment.energy,
        edges=toys["EDGES"],
        classes=toys["CLASSES"],
        thrown=bu.Thrown(experiment.thrown, 1, toys["LOW"], toys["HIGH"]),
    )
    spectra, truth = bu.unfold_spectra(migration, experiment.observed, seed=seed), experiment.arriving
    flux, mass = spectra.flux(toys["REPORTED"]), spectra.mean_log_mass(toys["REPORTED"])
    shares = truth / truth.sum(1, keepdims=True)
    judged = shares >= LEAST_SHARE

    def covers(result, true, level):
        low, high = result.interval(level)
        return (low <= true) & (true <= high)

    return {
        "covered": [covers(flux, truth, level)[judged] for level in LEVELS],
        "mass": covers(mass, shares @ toys["LOG_MASS"], LEVELS[0]),
        "error": (flux.mean / truth - 1)[judged],
        "peer": (dagostini(toys, experiment, against_pyunfold) / truth - 1)[judged],
        "poor fit": spectra.fit.p_value < 0.05,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("shapes", nargs="*", help="by default, all")
    parser.add_argument("--toys", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    rows, ratios = [], []
    for number, shape in enumerate(experiments(options.path)["SHAPES"]):
        if options.shapes and shape not in options.shapes:
            continue
        first = options.first_seed + number * options.toys
        results = Parallel(-1)(delayed(toy)(options.path, shape, first + i, i == 0) for i in range(options.toys))
        found = {key: np.array([result[key] for result in results]) for key in results[0]}
        wide, narrow = found["covered"].mean(0)
        ours, peers = (np.median(np.sqrt((found[key] ** 2).mean(0))) for key in ("error", "peer"))
        ratios.append(ours / peers)
        rates = wide.mean(), wide.min(), narrow.mean(), found["mass"].mean(), found["poor fit"].mean()
        rows.append([shape, *(f"{rate:.1%}" for rate in rates), f"{ours:.3f}", f"{ratios[-1]:.2f}"])
        print(*rows[-1], flush=True)
    header = ["shape", "95%", "its worst cell", "68%", "⟨ln A⟩ 95%", "fit p < 5%", "RMS error", "over D'Agostini's"]
    show(f"{options.toys} toys each; the geometric mean of the last column is {stats.gmean(ratios):.2f}", header, rows)


if __name__ == "__main__":
    from studies import spectra  # workers can find a cached function only under the module's real name

    spectra.main()
