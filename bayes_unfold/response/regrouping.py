"""Putting a response's classes and outcomes in another order, or pooling them."""

from collections.abc import Hashable, Iterable, Mapping

from .._support import checks, labels
from .._support.containers import Axis, LabelledTable
from .._support.errors import UnfoldError
from .._support.types import GivenNames, Names
from . import counting
from .measured import Measured


def merged(response: Measured, groups: Mapping[Hashable, Iterable[Hashable]]) -> LabelledTable:
    """The response's table, with each group's classes pooled as `Response.merge` describes."""
    if response.exact.any():
        raise UnfoldError("exact rates cannot be merged, because they do not give the mix within a group")
    true, predicted = list(response.classes), list(response.outcomes)
    own_outcomes = response.own_outcomes
    for b, group in _group_of_each_class(groups, response.classes).items():
        true[b] = group
        a = own_outcomes[b]
        if a is not None and response.sampled != "predicted":
            predicted[a] = group
    tally = LabelledTable(response.counts, Axis(predicted), Axis(true), variances=response.variances)
    return counting.tallied_table(tally, dict.fromkeys(true), dict.fromkeys(predicted))


def order(given: GivenNames, own: Names, what: str) -> list[int]:
    """The position in `own` of each of the `given` names, which must be all of them."""
    return labels.positions(labels.names_of(own if given is None else given, len(own), what), own, what)


def _group_of_each_class(groups: Mapping[Hashable, Iterable[Hashable]], classes: Names) -> dict[int, Hashable]:
    """The new name of each class that `groups` lists, by its position."""
    found: dict[int, Hashable] = {}
    for group, members in checks.mapping(groups, "groups", "{'hadron': ['p', 'He']}").items():
        what = f"the group {group!r}"
        if isinstance(members, set):  # order does not matter here
            members = list(members)
        names = labels.names_of(members, None, what)
        if not names:
            raise UnfoldError(f"{what} has no classes")
        for b in labels.positions(names, classes, what):
            if found.setdefault(b, group) != group:
                raise UnfoldError(f"the class {classes[b]!r} is in two groups, {found[b]!r} and {group!r}")
    return found
