"""The groups that ArviZ needs to compare a posterior with its prior. Saved files never hold them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .types import Array

if TYPE_CHECKING:
    import xarray as xr

PRIOR_DRAWS = 2000
"""Enough for a smooth curve."""

type Terms = Mapping[str, tuple[tuple[str, ...], Array]]
"""Each variable's dimensions after chain and draw, and its values (chain, draw, ...)."""


class PriorGroups(NamedTuple):
    """The terms of the log prior and of the log likelihood at each posterior draw, and draws from the prior."""

    log_prior: Terms
    log_likelihood: Terms
    prior: Terms

    def added_to(self, tree: "xr.DataTree") -> "xr.DataTree":
        """`tree`, with these groups on its own coordinates."""
        import xarray as xr

        names = {**tree["observed_data"].coords, **tree["posterior"].coords}
        for group, terms in self._asdict().items():
            if terms:
                data = xr.Dataset({name: (("chain", "draw", *dims), values) for name, (dims, values) in terms.items()})
                counted = {dimension: np.arange(data.sizes[dimension]) for dimension in ("chain", "draw")}
                tree[group] = data.assign_coords({dimension: names[dimension] for dimension in data.dims} | counted)
        return tree
