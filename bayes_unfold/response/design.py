"""How a test set was sampled, which decides what its counts measure."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from .._support import checks, labels
from .._support.argument_names import argument
from .._support.errors import UnfoldError
from .._support.types import Array, Names

type Sampled = Literal["true", "predicted", "random"]
"""Whether the test events were picked by their true class, by their predicted outcome, or at random from the data."""

DESIGNS: tuple[Sampled, ...] = get_args(Sampled.__value__)

HOW_SAMPLED = {
    "true": "by true class",
    "predicted": "by predicted outcome",
    "random": "at random from the data's population",
}


@dataclass(frozen=True)
class _Roundness:
    """Totals look chosen if all are multiples of one of `units`, or all are equal and at least `least_equal`."""

    units: tuple[int, ...]
    least_equal: int

    def holds_for(self, totals: Array) -> bool:
        if np.ptp(totals) == 0 and totals[0] >= self.least_equal:
            return True
        return any((totals % unit == 0).all() for unit in self.units)


# By the number of totals: two, three, and four or more. Even where the grand total is round, chance meets the first
# standard at most about once in 100 times. The second is laxer, as it only lets a table pass.
_SURELY_CHOSEN = (_Roundness((100, 250), 120), _Roundness((25,), 12), _Roundness((5,), 6))
_PERHAPS_CHOSEN = (_Roundness((50,), 1), _Roundness((10, 25), 1), _Roundness((5,), 1))
_USUAL_AUDIT = 50
"""Two equal totals of this size look chosen too, small as they are."""


def check(sampled: str, among_observed: bool | None) -> None:
    """Refuse an unknown design, or an answer about the observed counts that this design has no use for."""
    checks.choice(sampled, "sampled", DESIGNS)
    if among_observed is None:
        return
    if not isinstance(among_observed, bool):
        raise UnfoldError(f"among_observed must be True or False, not {among_observed!r}")
    if sampled == "true":
        raise UnfoldError(
            f"{argument('among_observed')} is for a test set drawn from the data's population; give "
            f"{argument('sampled', 'predicted')} or {argument('sampled', 'random')} with it"
        )


def is_from_population(sampled: object) -> bool:
    """Whether a test set of this design was drawn from the data's own population, so that its outcomes are strata."""
    return isinstance(sampled, str) and sampled in ("predicted", "random")


def looks_sampled_by_outcome(counts: Array) -> bool:
    """Whether the predicted totals of whole counts (outcome, class) look chosen, while the true totals do not."""
    predicted, true = (totals[totals > 0] for totals in (counts.sum(1), counts.sum(0)))
    if min(len(predicted), len(true)) < 2:
        return False
    chosen = _standard(_SURELY_CHOSEN, predicted).holds_for(predicted) or bool((predicted == _USUAL_AUDIT).all())
    return chosen and not _standard(_PERHAPS_CHOSEN, true).holds_for(true)


def _standard(by_number: tuple[_Roundness, ...], totals: Array) -> _Roundness:
    return by_number[min(len(totals) - 2, len(by_number) - 1)]


def ask_if_in_doubt(counts: Array) -> None:
    """Refuse counts of undeclared design that would give a wrong answer if taken as sampled by true class."""
    if not looks_sampled_by_outcome(counts):
        return
    predicted, true = (labels.listed([int(total) for total in counts.sum(axis)]) for axis in (1, 0))
    raise UnfoldError(
        f"how was this test set sampled? Its predicted totals ({predicted}) look chosen, and its true totals ({true}) "
        f"do not. If so many items of each predicted class were checked, give {argument('sampled', 'predicted')}. "
        "If true and predicted are swapped, put that right. Otherwise give "
        f"{argument('sampled', 'true')} for events of known classes, or {argument('sampled', 'random')} for a random "
        "part of the data"
    )


def check_among_observed(labelled: Array, observed: Array, outcomes: Names) -> None:
    """Refuse data that have fewer events in some outcome than the labelled ones said to be among them."""
    if (labelled > observed).any():
        a = (labelled > observed).argmax()
        raise UnfoldError(
            f"the {labelled[a]:,.0f} labelled events of outcome {outcomes[a]!r} cannot be among the {observed[a]:,.0f} "
            f"observed. Count every event in the data, or change {argument('among_observed')}"
        )
