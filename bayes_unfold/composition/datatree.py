"""A posterior as an ArviZ DataTree. The tree holds all that the posterior is made of; `io.netcdf` reads it back."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ..response.binning import encode_bins
from ..response.clusters import ProbabilityClusters
from ..version import __version__
from .stored_names import encode_name

if TYPE_CHECKING:
    from .posterior import Posterior

FORMAT_VERSION = 2
"""Format 1 lacks `expected_total` and `allows_for_priors`, and holds names as plain JSON."""
EXTENDED_FORMAT_VERSION = 3
"""For a test set not sampled by true class, or clusters of probabilities. A reader of format 2 must refuse these."""

_DRAWS = ("chain", "draw")
_CELLS = ("outcome", "class")
_PER_CLASS = ("r_hat", "ess_bulk", "ess_tail")


def to_datatree(posterior: "Posterior") -> xr.DataTree:
    """The draws, replicated data and inputs in ArviZ's groups, with the remaining details as JSON."""
    response, report = posterior.response, posterior.diagnostics
    draws = {
        "fractions": ((*_DRAWS, "class"), posterior.draws),
        "expected_counts": ((*_DRAWS, "class"), posterior.expected_counts),
        "expected_total": (_DRAWS, posterior.total_draws),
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
    datasets = {}
    for name, variables in groups.items():
        dataset = xr.Dataset(variables)
        datasets[name] = dataset.assign_coords({dimension: coords[str(dimension)] for dimension in dataset.dims})
    tree = xr.DataTree.from_dict(datasets)
    details: dict[str, Any] = {
        "classes": list(map(encode_name, response.classes)),
        "outcomes": list(map(encode_name, response.outcomes)),
        "warnings": response.warnings,
        "seed": posterior.seed,
        "engine": report.engine,
        "allows_for_priors": posterior.allows_for_priors,
        "bins": encode_bins(response.bins),
        "sampled": response.sampled,
        "among_observed": response.among_observed,
    }
    is_extended = response.sampled != "true" or isinstance(response.bins, ProbabilityClusters)
    tree.attrs = {
        "bayes_unfold_format": EXTENDED_FORMAT_VERSION if is_extended else FORMAT_VERSION,
        "bayes_unfold_version": __version__,
        "details": json.dumps(details),
    }
    return tree
