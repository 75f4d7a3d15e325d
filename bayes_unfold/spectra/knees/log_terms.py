"""The log prior, log likelihood and prior draws of broken power laws, for ArviZ."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import stats

from ..._support.prior_groups import PRIOR_DRAWS, PriorGroups
from ..._support.types import ByEvent
from ..folding import Folding
from ..log_terms import PRIOR_STREAM, log_likelihood
from .broken_laws import TERM_WIDTHS

if TYPE_CHECKING:
    from .result import Knees


def prior_groups(knees: "Knees", edges: ByEvent | None) -> PriorGroups:
    """The prior's fluxes are in these bins of true energy."""
    laws, migration = knees.laws, knees.migration
    log_prior = {
        "level_and_indices": (("class",), stats.norm.logpdf(knees.terms, laws.term_means, TERM_WIDTHS).sum(-1)),
        "knees_and_sharpness": ((), np.full(knees.shapes.shape[:2], -np.log(laws.highest - laws.lowest).sum())),
    }
    by_chain = zip(knees.terms, knees.shapes, strict=True)
    densities = np.array([laws.density(terms, shapes, migration.cell_centres) for terms, shapes in by_chain])

    rng = np.random.default_rng([knees.seed, PRIOR_STREAM])
    from_prior = replace(
        knees,
        terms=rng.normal(laws.term_means, TERM_WIDTHS, (1, PRIOR_DRAWS, *laws.term_means.shape)),
        shapes=rng.uniform(laws.lowest, laws.highest, (1, PRIOR_DRAWS, len(laws.lowest))),
    )
    prior: dict = {
        name: (("class",) if found.draws.ndim == 3 else (), found.draws)
        for name, found in from_prior.parameters.items()
    }
    prior["flux"] = ("true_energy", "class"), from_prior.flux(edges).draws
    return PriorGroups(log_prior, log_likelihood(Folding.of(migration), knees.observed, densities), prior)
