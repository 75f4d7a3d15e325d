"""The log prior, log likelihood and prior draws of spectra, for ArviZ. `model.py` states the same densities."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import special, stats

from .._support.prior_groups import PRIOR_DRAWS, PriorGroups, Terms
from .._support.types import Array, ByEvent
from .folding import Folding
from .spline import STEP_FREEDOM

if TYPE_CHECKING:
    from .posterior import Spectra

PRIOR_STREAM = 7
"""The random stream of a result's seed from which its prior is drawn."""


def prior_groups(spectra: "Spectra", edges: ByEvent | None) -> PriorGroups:
    """The prior's draws are in these bins of true energy."""
    problem, coefficients = spectra.problem, spectra.coefficients
    spline, target = problem.spline, problem.target
    steps = stats.t(STEP_FREEDOM, scale=spline.step_scale)
    log_prior = {
        "smoothness": (("class",), steps.logpdf(np.diff(coefficients, 2)).sum(-1)),
        "level_and_slope": (
            ("class",),
            stats.norm.logpdf(coefficients @ target.anchors.T, target.anchor_means).sum(-1),
        ),
    }
    densities = spline.density(coefficients, problem.cell_centres)

    # The second differences, the level and the slope are independent, and together they fix the coefficients.
    rng, shape = np.random.default_rng([spectra.seed, PRIOR_STREAM]), (1, PRIOR_DRAWS, len(spectra.classes))
    drawn = [steps.rvs((*shape, spline.size - 2), rng), rng.normal(target.anchor_means, 1, (*shape, 2))]
    to_drawn = np.vstack([np.diff(np.eye(spline.size), 2, axis=0), target.anchors])
    from_prior = np.concatenate(drawn, axis=-1) @ np.linalg.inv(to_drawn).T
    logs = spectra.migration.true_edges(spectra.default_edges if edges is None else edges)
    flux = spline.integrals(from_prior, logs) / spectra.exposure
    prior = {
        "flux": (("true_energy", "class"), flux),
        "fractions": (("true_energy", "class"), flux / flux.sum(-1, keepdims=True)),
        "all_particle": (("true_energy",), flux.sum(-1)),
        "coefficients": (("class", "knot"), from_prior),
    }
    return PriorGroups(log_prior, log_likelihood(problem.folding, spectra.observed, densities), prior)


def log_likelihood(folding: Folding, observed: Array, densities: Array) -> Terms:
    """Each count's negative binomial, at draws (chain, draw, class, cell) of dN/dlog10 E."""
    mean, variance = (moment.reshape(*densities.shape[:2], *observed.shape) for moment in folding.counts(densities))
    rate = mean / variance
    shape = mean * rate
    arrangements = special.gammaln(observed + shape) - special.gammaln(shape) - special.gammaln(observed + 1)
    return {"observed": (("energy", "outcome"), arrangements - shape * np.log1p(1 / rate) - observed * np.log1p(rate))}
