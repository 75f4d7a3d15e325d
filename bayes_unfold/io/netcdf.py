"""Saving and loading posteriors."""

import json
from collections.abc import Mapping

import numpy as np
import xarray as xr

from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.safety import PathLike, path_of, write_files
from ..composition.datatree import EXTENDED_FORMAT_VERSION, FORMAT_VERSION, to_datatree
from ..composition.posterior import Posterior
from ..composition.stored_names import decode_name
from ..composition.stratified_posterior import StratifiedPosterior
from ..composition.weighted_posterior import WeightedPosterior
from ..response.binning import decode_rule
from ..response.response import Response
from ..samplers.stopping import Diagnostics
from .saved_trees import POSTERIOR, opened, tree_bytes

_SHARE_ROUNDING = 1e-4
"""Draws of Q are stored in single precision, so their sums may miss 1 by a little."""


def as_netcdf(posterior: Posterior, attributes: Mapping[str, str] | None = None) -> bytes:
    """A saved posterior's bytes."""
    if not isinstance(posterior, Posterior):
        raise UnfoldError(f"posterior must be a Posterior, as unfold gives, not {type(posterior).__name__}")
    if isinstance(posterior, WeightedPosterior):
        raise UnfoldError("a posterior of weighted data cannot be loaded again; write its to_arviz() for ArviZ")
    return tree_bytes(to_datatree(posterior), POSTERIOR, attributes)


@checked
def save_posterior(posterior: Posterior, path: PathLike, attributes: Mapping[str, str] | None = None) -> None:
    """Write a netCDF file that both `load_posterior` and ArviZ open. It is written whole or not at all.

    Parameters
    ----------
    posterior : Posterior
        The result of `unfold`.
    path : str or path
        The file to write.
    attributes : mapping, optional
        Text of your own to keep in the file, by name.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bu.save_posterior(posterior, f"{folder}/draws.nc")
    ...     os.listdir(folder)
    ['draws.nc']
    """
    write_files({path_of(path): as_netcdf(posterior, attributes)})


def load_posterior(path: PathLike) -> Posterior:
    """Read a file that `save_posterior` wrote. A damaged one is refused.

    Parameters
    ----------
    path : str or path
        The file to read.

    Returns
    -------
    Posterior
        The posterior as it was saved.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> posterior = bu.unfold(response, [3100, 6900], seed=1)
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bu.save_posterior(posterior, f"{folder}/draws.nc")
    ...     bu.load_posterior(f"{folder}/draws.nc").classes
    ('p', 'Fe')
    """
    with opened(path, POSTERIOR) as saved:
        posterior = _from_datatree(saved.tree)
        if not saved.has_checksum:
            _check_plausible(posterior)
        return posterior


def _from_datatree(tree: xr.DataTree) -> Posterior:
    version = tree.attrs[POSTERIOR.attribute]
    if version not in (1, FORMAT_VERSION, EXTENDED_FORMAT_VERSION):
        raise UnfoldError(f"this posterior has format {version}, which needs a newer bayes_unfold")
    details = json.loads(tree.attrs["details"])
    stored = {name: value.values for group in ("posterior", "constant_data") for name, value in tree[group].items()}
    response = Response(
        counts=stored["test_counts"],
        variances=stored["test_variances"],
        classes=tuple(map(decode_name, details["classes"])),
        outcomes=tuple(map(decode_name, details["outcomes"])),
        exact=stored["exact"].astype(bool),
        bins=decode_rule(details["bins"]),
        warnings=tuple(details["warnings"]),
        sampled=details.get("sampled", "true"),
        among_observed=details.get("among_observed"),
    )
    chains, draws, _ = stored["fractions"].shape
    observed = tree["observed_data"]["observed"].values.astype(float)
    if version == 1:  # it keeps the numbers that it had: a fixed total, and plain intervals
        stored["expected_total"] = np.full((chains, draws), observed.sum())
        details["allows_for_priors"] = False
    diagnostics = Diagnostics(
        engine=details["engine"],
        r_hat=stored["r_hat"],
        ess_bulk=stored["ess_bulk"],
        ess_tail=stored["ess_tail"],
        chains=chains,
        draws=draws,
    )
    kind = Posterior if response.sampled == "true" else StratifiedPosterior
    return kind(
        response=response,
        observed=observed,
        draws=stored["fractions"],
        response_draws=stored["response"],
        prior=stored["prior"],
        response_prior=stored["response_prior"],
        diagnostics=diagnostics,
        seed=details["seed"],
        total_draws=stored["expected_total"],
        allows_for_priors=details["allows_for_priors"],
        selection_draws=stored.get("selection"),
    )


def _check_plausible(posterior: Posterior) -> None:
    """Look for the damage that can be seen without a checksum."""
    for shares, axis in ((posterior.draws, -1), (posterior.response_draws, -2)):
        in_range = ((shares >= 0) & (shares <= 1 + _SHARE_ROUNDING)).all()
        if not (in_range and np.allclose(shares.sum(axis), 1, atol=_SHARE_ROUNDING)):
            raise UnfoldError("the file is damaged: its draws are not shares that sum to 1")
    test = posterior.response
    if not np.isfinite(test.variances).all() or ((test.counts > 0) & (test.variances <= 0)).any():
        raise UnfoldError("the file is damaged: its test counts have lost their variances")
    if not test.align(posterior.observed, allow_empty=True).any():
        raise UnfoldError("the file is damaged: its data have no events")
