"""A posterior as an ArviZ DataTree, and back. The tree holds all that the posterior is made of."""

import ast
import json
from collections.abc import Callable, Hashable
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import xarray as xr

from .._support.errors import UnfoldError
from ..response.binning import ScoreBins
from ..response.response import Response
from ..samplers.driver import Diagnostics
from ..version import __version__
from .posterior import Posterior

FORMAT_VERSION = 2
"""Format 1 lacks `expected_total` and `allows_for_priors`, and holds names as plain JSON."""

_DRAWS = ("chain", "draw")
_CELLS = ("outcome", "class")
_PER_CLASS = ("r_hat", "ess_bulk", "ess_tail")
_READ_FROM_TEXT: dict[str, Callable[[str], Hashable]] = {
    "bytes": ast.literal_eval,
    "complex": complex,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "Decimal": Decimal,
    "Fraction": Fraction,
}
"""Types of name that JSON lacks, each with the function that undoes `str`."""


def to_datatree(posterior: Posterior) -> xr.DataTree:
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
    datasets = {name: xr.Dataset(variables) for name, variables in groups.items()}
    tree = xr.DataTree.from_dict({k: v.assign_coords({d: coords[str(d)] for d in v.dims}) for k, v in datasets.items()})
    details: dict[str, Any] = {
        "classes": list(map(_encode_name, response.classes)),
        "outcomes": list(map(_encode_name, response.outcomes)),
        "warnings": response.warnings,
        "seed": posterior.seed,
        "engine": report.engine,
        "allows_for_priors": posterior.allows_for_priors,
        "bins": None,
    }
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
    if version not in (1, FORMAT_VERSION):
        raise UnfoldError(f"this posterior has format {version}, which needs a newer bayes_unfold")
    details = json.loads(tree.attrs["details"])
    stored = {name: value.values for group in ("posterior", "constant_data") for name, value in tree[group].items()}
    bins = details["bins"] and ScoreBins(tuple(map(np.array, details["bins"]["edges"])), details["bins"]["columns"])
    response = Response(
        stored["test_counts"],
        stored["test_variances"],
        tuple(map(_decode_name, details["classes"])),
        tuple(map(_decode_name, details["outcomes"])),
        stored["exact"].astype(bool),
        bins,
        tuple(details["warnings"]),
    )
    chains, draws, _ = stored["fractions"].shape
    observed = tree["observed_data"]["observed"].values.astype(float)
    if version == 1:  # it keeps the numbers that it had: a fixed total, and plain intervals
        stored["expected_total"] = np.full((chains, draws), observed.sum())
        details["allows_for_priors"] = False
    return Posterior(
        response,
        observed,
        stored["fractions"],
        stored["response"],
        stored["prior"],
        stored["response_prior"],
        Diagnostics(details["engine"], stored["r_hat"], stored["ess_bulk"], stored["ess_tail"], chains, draws),
        details["seed"],
        total_draws=stored["expected_total"],
        allows_for_priors=details["allows_for_priors"],
        selection_draws=stored.get("selection"),
    )


def _encode_name(name: Hashable) -> Any:
    """A name as JSON. One of a type that is not listed here becomes its text, by which it can still be looked up."""
    if isinstance(name, np.generic):
        name = name.item()
    if isinstance(name, tuple):
        return list(map(_encode_name, name))
    if isinstance(name, frozenset):
        return {"frozenset": list(map(_encode_name, name))}
    if name is None or isinstance(name, str | int | float):
        return name
    if type(name).__name__ in _READ_FROM_TEXT:
        return {type(name).__name__: str(name)}
    return str(name)


def _decode_name(stored: Any) -> Hashable:
    if isinstance(stored, list):
        return tuple(map(_decode_name, stored))
    if isinstance(stored, dict):
        ((kind, content),) = stored.items()
        return frozenset(map(_decode_name, content)) if kind == "frozenset" else _READ_FROM_TEXT[kind](content)
    return stored
