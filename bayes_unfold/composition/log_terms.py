"""A posterior's log prior, log likelihood and prior draws, for ArviZ. The test set counts as data, not as prior.

ArviZ tests sensitivity by raising the prior to a power, and the outcome depends on the coordinates of the density.
A flat density stays flat under any power, and one with pseudo-events near 0 turns improper. So each density comes
with the Jacobian to logarithmic coordinates. There, the power k multiplies every pseudo-event by k.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from .._support.numerics import on_simplex
from .._support.prior_groups import PRIOR_DRAWS, PriorGroups, Terms
from .._support.types import Array
from .posterior import PRIOR_STREAM

if TYPE_CHECKING:
    from ..response.strata import Strata
    from .posterior import Posterior

_LEAST_SHARE = 1e-300
"""Stands for a share that underflowed to 0."""


def by_class(posterior: "Posterior", counts: Array, weight: Array, unit: float = 1.0) -> PriorGroups:
    """For a test set sampled by true class.

    The data are `counts` events of a `weight` in each outcome. For weighted data the priors are on these effective
    events, and `unit` takes their summed weights to the scale of `total_draws`.
    """
    response, cells = posterior.response, posterior.response.cells
    q = _response_draws(posterior)
    per_event = q / weight[:, None]
    events = posterior.selected_draws * per_event.sum(-2)  # of each class, for a summed weight of 1
    folded = on_simplex(np.matvec(per_event, posterior.selected_draws))

    # A column that is declared exact has neither a prior nor a test set.
    size, pseudo_counts = (np.where(response.exact, 0, table).T for table in (cells.size, posterior.response_prior))
    log_shares = _log_shares((q / cells.weight).mT)
    log_prior, log_likelihood = _total(posterior, counts, posterior.total_draws * events.sum(-1) / unit)
    log_prior |= _dirichlet("fractions", (), _log_shares(events), posterior.prior, posterior.prior > 0)
    log_prior |= _dirichlet("response", ("class",), log_shares, pseudo_counts, size + pseudo_counts > 0)
    log_likelihood |= {
        "observed": ((), _multinomial(counts, _log_shares(folded))),
        "test_counts": (("class",), _multinomial(size, log_shares)),
    }
    return PriorGroups(log_prior, log_likelihood, _draws_by_class(posterior, weight))


def _draws_by_class(posterior: "Posterior", weight: Array) -> Terms:
    """A tested cell without pseudo-events has an improper prior, and so Q has no draws."""
    response, rng = posterior.response, np.random.default_rng([posterior.seed, PRIOR_STREAM])
    fractions, cells = rng.dirichlet(posterior.prior, PRIOR_DRAWS), response.cells
    if ((posterior.response_prior == 0) & (cells.size > 0) & ~response.exact).any():
        return _prior_draws(posterior, fractions) if (weight == 1).all() else {}
    q = np.tile(response.matrix, (PRIOR_DRAWS, 1, 1))
    for b in np.flatnonzero(~response.exact):
        q[..., b] = on_simplex(rng.dirichlet(posterior.response_prior[:, b], PRIOR_DRAWS) * cells.weight[:, b])
    summed_weights = fractions / (q / weight[:, None]).sum(-2)
    return _prior_draws(posterior, on_simplex(summed_weights), q)


def by_outcome(posterior: "Posterior", strata: "Strata") -> PriorGroups:
    """For a test set sampled by predicted outcome or at random."""
    pseudo_counts = posterior.response_prior
    joint = _response_draws(posterior) * posterior.selected_draws[..., None, :]
    log_folded, log_mix = _log_shares(joint.sum(-1)), _log_shares(joint / strata.weight)
    log_prior, log_likelihood = _total(posterior, posterior.observed, posterior.total_draws)
    log_prior |= _dirichlet("folded", (), log_folded, pseudo_counts.sum(1), pseudo_counts.any(1))
    log_prior |= _dirichlet("class_given_outcome", ("outcome",), log_mix, pseudo_counts, pseudo_counts > 0)
    log_likelihood |= {
        "observed": ((), _multinomial(strata.events, log_folded)),
        "test_counts": (("outcome",), _multinomial(strata.size, log_mix)),
    }

    rng = np.random.default_rng([posterior.seed, PRIOR_STREAM])
    mixes = on_simplex(np.stack([rng.dirichlet(row, PRIOR_DRAWS) for row in pseudo_counts], axis=1) * strata.weight)
    joint = rng.dirichlet(pseudo_counts.sum(1), PRIOR_DRAWS)[..., None] * mixes + _LEAST_SHARE
    fractions = joint.sum(-2)
    return PriorGroups(log_prior, log_likelihood, _prior_draws(posterior, fractions, joint / fractions[:, None]))


def _response_draws(posterior: "Posterior") -> Array:
    """An empty cell's rate often underflows where it is stored. It counts as the least number that could be stored."""
    draws = posterior.response_draws
    return np.maximum(draws.astype(float), np.finfo(draws.dtype).smallest_subnormal)


def _prior_draws(posterior: "Posterior", selected: Array, q: Array | None = None) -> Terms:
    """One chain. Expected counts have an improper prior, and so no draws."""
    fractions = selected
    if posterior.selection_draws is not None:
        fractions = on_simplex(selected / np.resize(posterior.selection_draws, selected.shape))
    draws = {"fractions": (("class",), fractions[None])}
    return draws if q is None else {**draws, "response": (("outcome", "class"), q[None])}


def _total(posterior: "Posterior", counts: Array, expected: Array) -> tuple[dict, dict]:
    """The improper Gamma(Σ prior, 0) prior of the expected number of events, and the Poisson count that measures it."""
    log_expected, events = np.log(expected), counts.sum()
    log_prior = {
        "expected_total": ((), (posterior.prior.sum() - 1) * log_expected),
        "expected_total_jacobian": ((), log_expected),
    }
    return log_prior, {"events": ((), events * log_expected - expected - special.gammaln(events + 1))}


def _log_shares(amounts: Array) -> Array:
    """The logarithms of shares along the last axis."""
    amounts = np.maximum(amounts, _LEAST_SHARE)
    return np.log(amounts / amounts.sum(-1, keepdims=True))


def _dirichlet(name: str, dims: tuple[str, ...], log_shares: Array, alpha: Array, free: Array) -> Terms:
    """The log density of the shares that are `free`, and its Jacobian. An improper one is not normalised."""
    is_proper = free.any(-1) & ((alpha > 0) == free).all(-1)
    positive = np.where(alpha > 0, alpha, 1)
    normaliser = special.gammaln(np.where(is_proper, alpha.sum(-1), 1)) - special.gammaln(positive).sum(-1)
    jacobian = np.vecdot(log_shares, free.astype(float))
    density = np.vecdot(log_shares, alpha) - jacobian + np.where(is_proper, normaliser, 0)
    return {name: (dims, density), f"{name}_jacobian": (dims, jacobian)}


def _multinomial(counts: Array, log_shares: Array) -> Array:
    """The log probability of counts along the last axis. Effective counts need not be whole."""
    return np.vecdot(log_shares, counts) + special.gammaln(counts.sum(-1) + 1) - special.gammaln(counts + 1).sum(-1)
