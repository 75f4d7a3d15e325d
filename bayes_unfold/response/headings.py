"""What the words in a table's headings mean, whichever container holds the table."""

import re
from collections.abc import Sequence
from typing import Any

_QUALIFIER = r"( (class|label))?(e?s)?"
_ROLES = {
    "true": re.compile(rf"(y ?)?(true|truth|actual|real|reference){_QUALIFIER}"),
    "predicted": re.compile(rf"(y ?)?(pred|predicted|prediction|reco|reconstructed){_QUALIFIER}"),
    "count": re.compile(r"counts?|n|freq|frequency|events|number|observed"),
    "weight": re.compile(r"(sample |event )?weights?|w"),
}
_PREFIXED = re.compile(r"(\w+?)[ _:=]+(.+)")
_SUMMARY = re.compile(
    r"(?i)(?<![a-z])(recall|precision|accuracy|sensitivity|specificity|efficiency|purity|f1|area|percent(age)?"
    r"|(class|omission|commission).error|error.rate)(?![a-z0-9])|%\)?$"
)

TOTAL = re.compile(r"(?i)((grand|row|column|col) )?(totals?|sum|all|σ|support):?")
NO_CLASS = re.compile(r"(?i)unknown|other|reject(ed)?|abstain|none|unclassified")
MISSING = re.compile(r"<?NA>?|(?i:nan|null)")  # as R, pandas and databases write a missing label
OTHER_AXIS = {"true": "predicted", "predicted": "true"}


def role(text: str) -> str | None:
    """What a column's heading stands for: "true", "predicted", "count" or "weight"."""
    words = re.sub(r"[\W_]+", " ", text).strip().casefold()
    return next((name for name, pattern in _ROLES.items() if pattern.fullmatch(words)), None)


def declared(title: str) -> str | None:
    r"""What an axis is, from its title or from a corner cell such as true\predicted, which puts the rows first."""
    roles = [role(part) for part in re.split(r"[\\/]", title)]
    return roles[0] if roles in (["true"], ["predicted"], ["true", "predicted"], ["predicted", "true"]) else None


def is_total(name: Any) -> bool:
    """Whether a name is one that margins go by, such as "Total" or "All"."""
    return isinstance(name, str) and TOTAL.fullmatch(name.strip()) is not None


def is_summary(name: Any) -> bool:
    """Whether a name is that of a figure often printed beside a matrix, such as "Recall"."""
    return isinstance(name, str) and _SUMMARY.search(name) is not None


def without_prefix(names: Sequence[Any] | None) -> tuple[str | None, Sequence[Any] | None]:
    """The axis that labels such as "true p" declare, if they do, and the labels without that word."""
    matches = [_PREFIXED.fullmatch(name) if isinstance(name, str) else None for name in names or []]
    if not all(matches):
        return None, names
    roles = {role(match[1]) for match in matches if match}
    if roles in ({"true"}, {"predicted"}):
        return roles.pop(), [match[2] for match in matches if match]
    return None, names
