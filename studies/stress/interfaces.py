"""The same counts through Python, the command line and an analysis file."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bayes_unfold as bu

from .files import command, write_analysis, write_table
from .problems import METHODS, SIGNAL, new_names, search_problem
from .verdicts import ROOT_FINDING, SIGMAS, must_answer, require_same

LEAST_ESS = 1000


def check(seed):
    rng = np.random.default_rng([seed, 5])
    table = search_problem(rng, backgrounds=1)
    names = new_names(rng, table.classes)
    table = table.reordered(rng).renamed(names)
    shared = {"level": float(rng.choice([0.9, 0.95])), "seed": seed}
    search = {"signal": names[SIGNAL], "method": str(rng.choice(METHODS))}
    search["efficiency_uncertainty"] = float(rng.choice([0, 0.2]))
    exposure = {"exposure": 10 ** rng.uniform(-2, 5), "exposure_uncertainty": float(rng.choice([0, 0.1]))}

    found = bu.search(table.response, table.counts, **search, **shared)
    limits = [found.limit.count, found.expected.median, found.limit.flux(**exposure).flux]
    posterior = bu.unfold(table.response, table.counts, seed=seed) if table.observed.any() else None

    with TemporaryDirectory() as folder:
        files = write_table(table, Path(folder))
        with must_answer(change := "the command line"):
            printed = command("limit", *files, rows="predicted", **search, **exposure, **shared)
            require_same(change, limits, _limits(printed, printed["flux"]["flux"]), ROOT_FINDING)
            if posterior:
                printed = command("unfold", *files, rows="predicted", **shared)
                _require_same_posterior(change, posterior, printed["posterior"], shared["level"])

        common = {"format": 1, **shared, "limit": search | exposure, "validation": {"toys": 0}}
        sources = {
            "an analysis file with counts": {
                "classes": table.classes,
                "outcomes": table.outcomes,
                "response": {"counts": table.matrix.T.tolist(), "rows": "true"},
                "data": {"counts": table.observed.tolist()},
            },
            "an analysis file that names files": {
                "response": {"file": files[0].name, "rows": "predicted"},
                "data": {"file": files[1].name},
            },
        }
        for change, source in sources.items():
            with must_answer(change):
                result = bu.run_analysis(write_analysis(common | source, Path(folder))).to_dict()
            (solved,), (flux,) = result["results"], result["fluxes"]
            require_same(change, limits, _limits(solved, flux["in_bin"]), ROOT_FINDING)
            if posterior:
                _require_same_posterior(change, posterior, solved["posterior"], shared["level"])


def _limits(printed, flux):
    return [printed["limit"]["count"], printed["expected"]["median"], flux]


def _require_same_posterior(change, posterior, printed, level):
    order = [printed["classes"].index(name) for name in posterior.classes]
    error = np.sqrt(2 / LEAST_ESS) * posterior.sd
    require_same(f"{change} (means)", posterior.mean, np.take(printed["mean"], order), 0, SIGMAS * error)
    require_same(f"{change} (established)", posterior.established(level), np.take(printed["established"], order))
