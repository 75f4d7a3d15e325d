"""Closed forms and posteriors of the composition."""

from contextlib import suppress

import numpy as np

import bayes_unfold as bu

from .problems import BACKGROUNDS, composition_problem, new_names, scored_events, weight_scale
from .verdicts import ROOT_FINDING, must_answer, require_printable, require_same, require_same_means

PYMC_SIZES = {(2, 2), (3, 3), (5, 5), (8, 8)}


def check_answer(seed):
    table = composition_problem(seed)
    result = bu.compare(table.response, table.counts, "fast", seed=seed)
    require_printable(result)
    posterior = result.posterior
    assert np.isfinite([posterior.mean, posterior.sd, *posterior.interval(), posterior.presence_p]).all()
    assert posterior.diagnostics.r_hat.max() < 1.01 and posterior.diagnostics.least_ess >= 1000


def of_few_sizes(seeds):
    """PyMC compiles anew for each size of response, so it is given only a few."""
    return [seed for seed in seeds if composition_problem(seed).matrix.shape in PYMC_SIZES]


def check_engines_agree(seed):
    table = composition_problem(seed)
    fast, pymc = (bu.unfold(table.response, table.counts, engine, seed=seed) for engine in ("fast", "pymc"))
    require_same_means("the other engine", fast.draws, pymc.draws)


def check_invariances(seed):
    rng = np.random.default_rng([seed, 1])
    _check_weight_scale(rng)
    table = composition_problem(seed)
    names = new_names(rng, table.classes)
    changed = table.reordered(rng).renamed(names)
    order = [changed.classes.index(names[name]) for name in table.classes]
    change = "reordering and renaming"

    with suppress(bu.SingularResponseError):
        first = bu.invert(table.response, table.counts)
        with must_answer(change):
            second = bu.invert(changed.response, changed.counts)
        require_same(f"{change} (inverse)", first.fractions, second.fractions[order], 0, ROOT_FINDING * first.errors)
        require_same(f"{change} (its errors)", first.errors, second.errors[order], ROOT_FINDING)

    first = bu.unfold(table.response, table.counts, "fast", seed=seed)
    with must_answer(change):
        second = bu.unfold(changed.response, changed.counts, "fast", seed=seed + 1)
    require_same_means(f"{change} (posterior)", first.draws, second.draws[..., order])
    require_same(f"{change} (presence)", first.presence_p, second.presence_p[order], ROOT_FINDING, ROOT_FINDING)
    require_same(f"{change} (deviance)", first.fit.deviance, second.fit.deviance, ROOT_FINDING, 0.01)


def _check_weight_scale(rng):
    events = scored_events(rng, BACKGROUNDS, int(10 ** rng.uniform(2, 4)), rng.uniform(1.5, 4))
    counts = dict(zip(BACKGROUNDS, rng.integers(1, 1000, len(BACKGROUNDS)).tolist(), strict=True))

    def inverse(scale):
        response = bu.Response.from_labels(true=events.true, predicted=events.predicted, weights=scale * events.weight)
        estimate = bu.invert(response, counts)
        return [estimate.fractions, estimate.errors]

    plain, scale = inverse(1), weight_scale(rng)
    with must_answer(change := f"scaling weights by {scale:.3g}"):
        require_same(change, plain, inverse(scale))
