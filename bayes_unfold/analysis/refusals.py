"""The sections that cannot serve an audit, a random sample, weighted data or groups, and what does instead."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..response.design import HOW_SAMPLED

if TYPE_CHECKING:
    from . import source_schema
    from .settings import Analysis

type Faults = dict[str, Any]
"""Each message, and whether it applies."""

_WITHOUT_LIMIT = "Without it, a class that is not established gets the upper end of its interval"


def _asks_for_toys(analysis: Analysis) -> bool:
    return "toys" in analysis.validation.model_fields_set and analysis.validation.toys > 0


def of_design(analysis: Analysis, source: source_schema.Simulation, key: str) -> Faults:
    """For the response at `key`, if its test set was drawn from the data's own population."""
    if source.design == "true":
        return {}
    but = f"but {key} was sampled {HOW_SAMPLED[source.design]}"
    by_class = f"needs a test set sampled by true class, {but}"
    is_audit, score = source.design == "predicted", analysis.score
    lacks_edges = source.score is not None and not (score and (score.cut is not None or score.edges))
    is_validated = source is analysis.response[0]
    return {
        f"[limit] {by_class}. {_WITHOUT_LIMIT}, and `bayes-unfold limit --sampled {source.design}` gives a one-sided "
        "limit on its fraction": analysis.limit,
        f"[costs] {by_class}. In Python, expected_weight gives the cost at the posterior": analysis.costs,
        f"[groups] {by_class}. Give each group a [[data]] with its own labelled items": analysis.is_grouped,
        f"data.weight {by_class}. Count every item of the population once": analysis.is_weighted,
        f"posterior.prior {by_class}. Here posterior.response_prior sets the prior": analysis.posterior.prior,
        f"posterior.engine {by_class}. Here the draws are direct, so leave it out": analysis.posterior.engine != "auto",
        f"[metrics] needs [data], since {key} is an audit, which over-represents the small predicted classes": (
            is_audit and not analysis.data
        ),
        f"[metrics] with [selection] {by_class}. Without [selection], they are those of the population that was "
        "sampled": analysis.metrics and analysis.selection,
        f"{key} is an audit of scores, so [score] needs a cut or edges that include every cut by which it was "
        "sampled": is_audit and lacks_edges,
        f"validation.toys cannot redraw the weighted labels of {key}; set it to 0": (
            is_validated and source.weight and _asks_for_toys(analysis)
        ),
    }


def of_weighted_data(analysis: Analysis) -> Faults:
    """For data whose events have weights."""
    if not analysis.is_weighted:
        return {}
    return {
        f"[limit] needs counted events, but the data have weights. {_WITHOUT_LIMIT}": analysis.limit,
        "posterior.prior does not apply to weighted data. In Python, build_model takes a prior on the population": (
            analysis.posterior.prior
        ),
        "validation.toys cannot redraw weighted data; set it to 0": _asks_for_toys(analysis),
    }


def of_groups(analysis: Analysis) -> Faults:
    """For data in groups."""
    if not analysis.is_grouped:
        return {}
    data, summed = analysis.data, "in a file without groups"
    return {
        "[groups] needs [data]": data is None,
        "[groups] needs data.group, the column that names each event's group": (
            data and data.events is not None and data.group is None
        ),
        "groups cannot be combined with [energy], as they share one response. Write a file for each energy bin": (
            analysis.energy
        ),
        f"groups cannot be combined with [limit]. {_WITHOUT_LIMIT} in each group; for a limit on all groups together, "
        f"ask {summed}": analysis.limit,
        "groups cannot be combined with [selection]. In Python, divide the groups' draws by the efficiencies": (
            analysis.selection
        ),
        f"groups cannot be combined with [metrics]; ask for them {summed}": analysis.metrics,
        f"groups cannot be combined with [costs]; ask for them {summed}": analysis.costs,
        "groups cannot be combined with [posterior], as they have one prior, on their summed counts. In Python, "
        "build_groups_model takes a law of your own": analysis.posterior != type(analysis.posterior)(),
        f"validation.toys cannot redraw groups; set it to 0, or run toys {summed}": _asks_for_toys(analysis),
    }
