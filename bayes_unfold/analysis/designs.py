"""How an analysis's test sets were sampled: saying so, and asking where that is in doubt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array
from ..response import design
from ..response.display import design_note
from ..response.response import Response
from . import source_schema

WEIGHTED_DATA = "The data are weighted. Events are taken as sampled independently, without clusters or strata."


def assumed(responses: Mapping[str, source_schema.Simulation]) -> str:
    """The value of `sampled` that holds for all responses, or else each one's after its name."""
    designs = {source.design for source in responses.values()}
    if len(designs) == 1:
        return designs.pop()
    return "; ".join(f"{name}: {source.design}" for name, source in responses.items())


def notes(responses: Mapping[str, source_schema.Simulation]) -> list[str]:
    """One sentence for all the named responses if they agree, or else one for each."""
    texts = {name: design_note(source.design, source.among_observed) for name, source in responses.items()}
    distinct = list(set(texts.values()))
    return distinct if len(distinct) == 1 else [f"{name}: {text}" for name, text in texts.items()]


def may_be_audit(source: source_schema.Simulation) -> bool:
    """Whether a response of undeclared design holds counts of labels, whose totals can give an audit away."""
    is_rates = source.test_size is not None or source.sensitivity is not None
    return source.sampled is None and not is_rates and source.score is None


def counts_to_judge(makers: Sequence[Callable[[], Response]]) -> Array | None:
    """The counts of a response's energy bins together, or those of the first if every bin looks like an audit.

    None if they are weighted, or if no bin has a response.
    """
    responses: list[Response] = []
    for make in makers:
        with suppress(UnfoldError):  # that bin reports its own fault
            response = make()
            responses.append(response.reordered(responses[0].classes, responses[0].outcomes) if responses else response)
    if not responses or any(response.weighted for response in responses):
        return None
    if all(design.looks_sampled_by_outcome(response.counts) for response in responses):
        return responses[0].counts
    return np.sum([response.counts for response in responses], axis=0)


def ask_if_in_doubt(undeclared: Mapping[str, Array]) -> Iterator[str]:
    """Refuse the first of these counts, given by their keys in the file, if they look like an audit's.

    Totals are round by chance now and then, so a refusal for every model would stop too many honest analyses. The
    others get a remark.
    """
    for number, (key, counts) in enumerate(undeclared.items()):
        try:
            design.ask_if_in_doubt(counts)
        except UnfoldError as question:
            if number == 0:
                raise UnfoldError(f"the key {key}.sampled is needed: {question}") from None
            yield (
                f"The predicted totals of {key} look chosen. If so many items of each predicted class were checked, "
                'its results are wrong until it has sampled = "predicted".'
            )
