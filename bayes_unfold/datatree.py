"""A posterior as an ArviZ DataTree, and back. The tree holds all that the posterior is made of."""

import json
from typing import Any

import numpy as np
import xarray as xr

from .binning import ScoreBins
from .display import plain
from .engines.driver import Diagnostics
from .errors import UnfoldError
from .posterior import Posterior
from .response import Response
from .version import __version__

FORMAT_VERSION = 1

_DRAWS = ("chain", "draw")
_CELLS = ("outcome", "class")
_PER_CLASS = ("r_hat", "ess_bulk", "ess_tail")


def to_datatree(posterior: Posterior) -> xr.DataTree:
    response, report = posterior.response, posterior.diagnostics
    draws = {
        "fractions": ((*_DRAWS, "class"), posterior.draws),
        "expected_counts": ((*_DRAWS, "class"), posterior.expected_counts),
        "realised_counts": ((*_DRAWS, "class"), posterior.realised_counts),
        "response": ((*_DRAWS, *_CELLS), posterior.response_draws),
    }
    if posterior.selection_draws is not None:
        draws["selection"] = ((*_DRAWS, "class"), posterior.selection_draws)
    groups: dict[str, dict[str, Any]] = {
        "posterior": draws,
        "posterior_predictive": {"observed": ((*_DRAWS, "outcome"), posterior.predict())},
        "observed_data": {"observed": ("outcome", posterior.observed.astype(np.int64))},
        "constant_data": {
            "test_counts": (_CELLS, response.counts),
            "test_variances": (_CELLS, response.variances),
            "exact": ("class", response.exact.astype(np.int8)),
            "prior": ("class", posterior.prior),
            "response_prior": (_CELLS, posterior.response_prior),
            **{name: ("class", getattr(report, name)) for name in _PER_CLASS},
        },
    }
    coords = {
        "chain": np.arange(report.chains),
        "draw": np.arange(report.draws),
        "class": list(map(str, response.classes)),
        "outcome": list(map(str, response.outcomes)),
    }
    datasets = {name: xr.Dataset(variables) for name, variables in groups.items()}
    tree = xr.DataTree.from_dict({k: v.assign_coords({d: coords[str(d)] for d in v.dims}) for k, v in datasets.items()})
    details = plain({name: getattr(response, name) for name in ("classes", "outcomes", "warnings")})
    details |= {"seed": posterior.seed, "engine": report.engine, "bins": None}
    if response.bins is not None:
        details["bins"] = {"edges": [edges.tolist() for edges in response.bins.edges], "columns": response.bins.columns}
    tree.attrs = {
        "bayes_unfold_format": FORMAT_VERSION,
        "bayes_unfold_version": __version__,
        "details": json.dumps(details),
    }
    return tree


def from_datatree(tree: xr.DataTree) -> Posterior:
    version = tree.attrs.get("bayes_unfold_format")
    if version is None:
        raise UnfoldError("this is not a posterior saved by bayes_unfold")
    if version != FORMAT_VERSION:
        raise UnfoldError(f"this posterior has format {version}, which needs a newer bayes_unfold")
    details = json.loads(tree.attrs["details"])
    stored = {name: value.values for group in ("posterior", "constant_data") for name, value in tree[group].items()}
    bins = details["bins"] and ScoreBins(tuple(map(np.array, details["bins"]["edges"])), details["bins"]["columns"])
    response = Response(
        stored["test_counts"],
        stored["test_variances"],
        tuple(details["classes"]),
        tuple(details["outcomes"]),
        stored["exact"].astype(bool),
        bins,
        tuple(details["warnings"]),
    )
    chains, draws, _ = stored["fractions"].shape
    return Posterior(
        response,
        tree["observed_data"]["observed"].values.astype(float),
        stored["fractions"],
        stored["response"],
        stored["prior"],
        stored["response_prior"],
        Diagnostics(details["engine"], stored["r_hat"], stored["ess_bulk"], stored["ess_tail"], chains, draws),
        details["seed"],
        stored.get("selection"),
    )
