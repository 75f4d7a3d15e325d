"""The default priors. docs/method.md gives the coverage that chose them."""

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array, ByName, Matrix
from ..response.response import Response


def composition_prior(classes: int) -> float:
    """Flat for up to five classes. For more it is thinner, so that absent classes do not drain the present ones."""
    return 1.0 if classes <= 5 else max(3 / classes, 0.3)


def composition_pseudo_counts(outcomes: int) -> float:
    """Half a test event for each class, spread over its outcomes."""
    return 0.5 / outcomes


def limit_pseudo_counts(q: Array, signal: int) -> Array:
    """One test event for each class, spread over the outcomes where it raises a limit on `signal`.

    Outcomes that favour the signal get none, so that neither leak nor efficiency is overstated. For one cut these
    are the Beta distributions behind Clopper and Pearson's lower bounds.
    """
    lowers = (q[:, [signal]] > q) | (q[:, [signal]] == 1)  # a cut that everything passes still favours the signal
    lowers[:, signal] = np.delete(lowers, signal, axis=1).all(1)
    return ~lowers / (~lowers).sum(0)


def checked_prior(prior: ByName, response: Response) -> Array:
    """The caller's Dirichlet parameters for the composition: one number, a list or a mapping by class."""
    values = labels.broadcast(prior, response.classes, "prior")
    for value in values.tolist():
        checks.number(value, "prior", 0, checks.MAX_COUNT, above=True)
    return values


def checked_pseudo_counts(response_prior: Matrix, response: Response) -> Array:
    """The caller's pseudo-events per cell: one number, or a matrix laid out as `response.matrix`."""
    values = checks.numbers_of(response_prior, "response_prior")
    if values.shape not in ((), response.counts.shape):
        raise UnfoldError(f"response_prior must be a number or have shape {response.counts.shape}, not {values.shape}")
    for value in np.unique(values).tolist():
        checks.number(value, "response_prior", 0, checks.MAX_COUNT)
    return np.broadcast_to(values, response.counts.shape)


def for_composition(response: Response, prior: ByName | None, response_prior: Matrix | None) -> tuple[Array, Array]:
    """The composition's prior and the response's, with defaults for whichever is None."""
    outcomes, classes = response.counts.shape
    if prior is None:
        prior = composition_prior(classes)
    if response_prior is None:
        response_prior = composition_pseudo_counts(outcomes)
    return checked_prior(prior, response), checked_pseudo_counts(response_prior, response)


def are_default(prior: ByName | None, response_prior: Matrix | None) -> bool:
    """Whether the caller chose neither prior. Only then do intervals make an allowance for the priors."""
    return prior is None and response_prior is None


def describe(values: Array) -> str:
    """A prior's parameters as text: one number, or their range."""
    low, high = values.min(), values.max()
    return f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
