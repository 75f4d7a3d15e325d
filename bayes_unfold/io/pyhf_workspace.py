"""A search as a pyhf workspace, which is HistFactory's model in JSON. pyhf itself is not needed to write one."""

import json
import warnings
from typing import Any

from .._support import checks
from .._support.arguments import checked
from .._support.safety import PathLike, write_files
from ..limits.channel import Channel
from ..limits.combined import CombinedLimit
from ..limits.regions import Regions
from ..limits.search import Search
from ..limits.upper import UpperLimit
from .histfactory import STRENGTH, model_of

_SCHEMA_VERSION = "1.0.0"
_MOST_SIGNAL = 10.0
"""The signal is bounded at this many times the limit, which leaves room for the expected limits after a deficit."""
_MOST_FOR_DIFFERENCES = 1e7
"""With more events in a bin, rounding spoils the gradients that pyhf takes by differences."""


@checked
def pyhf_workspace(
    search: UpperLimit | Search | CombinedLimit,
    path: PathLike | None = None,
    *,
    unit: float | None = None,
    scale_down: bool = True,
) -> dict[str, Any]:
    """A search's likelihood as a pyhf workspace: its data, its test sets and its systematic uncertainties.

    Parameters
    ----------
    search : UpperLimit, Search or CombinedLimit
        The search, by any method. Its priors are no part of a likelihood, and are left out.
    path : str or path, optional
        A file to write the workspace to, as JSON.
    unit : float, optional
        What a signal strength `mu` of 1 stands for: a flux for a `CombinedLimit`, and otherwise an expected count. By
        default it is the search's limit, since pyhf's optimiser needs `mu` near 1. The measurement's name records it.
    scale_down : bool
        Whether to scale down bins of over a million events, which pyhf's default optimiser gets wrong. They keep at
        least 50 times the candidates, so a limit hardly changes. The measurement's name says if any were.

    Returns
    -------
    dict
        For `pyhf.Workspace`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> workspace = bu.pyhf_workspace(bu.upper_limit(response, [110, 999_890], "photon"), unit=100)
    >>> [channel["name"] for channel in workspace["channels"]]
    ['data', 'test set of photon', 'test set of proton']
    >>> workspace["measurements"][0]["name"]
    'mu = count of photon / 100.0'
    """
    found = search.limit if isinstance(search, Search) else search
    if isinstance(found, CombinedLimit):
        quantity, limit, channels = "flux", found.flux, found.channels
        titles = [f"data {name}" for name in found.names]
    else:
        quantity, limit, channels, titles = "count", found.count, (_as_channel(found),), ["data"]
    limit = limit or 1 / sum(channel.exposure for channel in channels)  # one event, for a limit of 0 at a low level
    unit = limit if unit is None else checks.number(unit, "unit", limit / checks.MAX_COUNT, limit * checks.MAX_COUNT)

    regions = [Regions.of(channel, i, found.signal, subtract_background=True) for i, channel in enumerate(channels)]
    model = model_of(titles, regions, unit, scale_down=checks.flag(scale_down, "scale_down"))
    measurement = f"{STRENGTH} = {quantity} of {found.signal} / {unit!r}"
    fullest = max(max(observation["data"]) for observation in model.observations)
    if fullest == model.largest_count:
        measurement += f"; bins are scaled down to at most {fullest:.0f} events"
    if fullest > _MOST_FOR_DIFFERENCES:
        warnings.warn(
            f"A bin of this workspace holds {fullest:,.0f} events, so pyhf's default backend may give wrong results "
            "without an error. Use pyhf.set_backend('jax').",
            stacklevel=3,  # past @checked
        )
    strength = {"name": STRENGTH, "inits": [limit / unit], "bounds": [[0.0, _MOST_SIGNAL * limit / unit]]}
    config = {"poi": STRENGTH, "parameters": [strength, *model.parameters]}
    workspace = {
        "channels": model.channels,
        "observations": model.observations,
        "measurements": [{"name": measurement, "config": config}],
        "version": _SCHEMA_VERSION,
    }
    if path is not None:
        write_files({path: (json.dumps(workspace, indent=2, allow_nan=False) + "\n").encode()})
    return workspace


def _as_channel(limit: UpperLimit) -> Channel:
    """With an exposure of 1, the flux is the count."""
    data = limit.data
    return Channel(
        data.measured,
        data.observed,
        exposure=1.0,
        background_uncertainty=data.background_uncertainty,
        efficiency_uncertainty=data.efficiency_uncertainty,
    )
