"""Spectra as an ArviZ DataTree."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from .._support.types import ByEvent
from ..response.binning import bin_names

if TYPE_CHECKING:
    from .posterior import Spectra

_DRAWS = ("chain", "draw")
_COUNTS = ("energy", "outcome")
_MOST_EXPECTED = 1e15


def to_datatree(spectra: "Spectra", edges: ByEvent | None) -> xr.DataTree:
    """Draws in these bins of true energy, replicated data, and the data."""
    flux, migration = spectra.flux(edges), spectra.migration
    shape = (*flux.draws.shape[:2], *spectra.observed.shape)
    rng = np.random.default_rng([spectra.seed, 2])
    replicas = []
    for chain in spectra.coefficients:
        mean, variance = spectra.problem.counts(chain)
        replicas.append(rng.poisson(np.minimum(rng.gamma(mean**2 / variance, variance / mean), _MOST_EXPECTED)))
    by_bin = (*_DRAWS, "true_energy", "class")
    groups = {
        "posterior": {
            "flux": (by_bin, flux.draws),
            "fractions": (by_bin, flux.draws / flux.draws.sum(-1, keepdims=True)),
            "all_particle": (by_bin[:-1], flux.draws.sum(-1)),
            "coefficients": ((*_DRAWS, "class", "knot"), spectra.coefficients),
        },
        "posterior_predictive": {"observed": ((*_DRAWS, *_COUNTS), np.reshape(replicas, shape))},
        "observed_data": {"observed": (_COUNTS, spectra.observed.astype(np.int64))},
    }
    coords = {
        "chain": np.arange(shape[0]),
        "draw": np.arange(shape[1]),
        "true_energy": bin_names(flux.edges),
        "class": list(map(str, migration.classes)),
        "knot": spectra.problem.spline.centres,
        "energy": migration.bin_names,
        "outcome": list(map(str, migration.outcomes)),
    }
    datasets = {name: xr.Dataset(variables) for name, variables in groups.items()}
    return xr.DataTree.from_dict(
        {name: data.assign_coords({dim: coords[str(dim)] for dim in data.dims}) for name, data in datasets.items()}
    )
