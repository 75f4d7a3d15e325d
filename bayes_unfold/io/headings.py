"""What the words in a table's headings mean."""

import re

_QUALIFIER = r"( (class|label))?(e?s)?"
_ROLES = {
    "true": re.compile(rf"(y ?)?(true|truth|actual|real|reference){_QUALIFIER}"),
    "predicted": re.compile(rf"(y ?)?(pred|predicted|prediction|reco|reconstructed){_QUALIFIER}"),
    "count": re.compile(r"counts?|n|freq|frequency|events|number|observed"),
    "weight": re.compile(r"(sample |event )?weights?|w"),
}
_PREFIXED = re.compile(r"(\w+?)[ _:=]+(.+)")

TOTAL = re.compile(r"(?i)((grand|row|column|col) )?(totals?|sum|all|σ|support):?")
NO_CLASS = re.compile(r"(?i)unknown|other|reject(ed)?|abstain|none|unclassified")
NOTES = re.compile(r"(?i)(note|comment|remark|description)s?")
_OF_COUNTS = re.compile(r"(?i)count|number|freq|event|observ|data|value|entries|total|^n(_.*)?$")
_OF_NAMES = re.compile(r"(?i)class|outcome|pred|reco|label|name|categor|type|primary|species|element|bin|^$")
OTHER_AXIS = {"true": "predicted", "predicted": "true"}


def role(text: str) -> str | None:
    """What a column's heading stands for: "true", "predicted", "count" or "weight"."""
    words = re.sub(r"[\W_]+", " ", text).strip().casefold()
    return next((name for name, pattern in _ROLES.items() if pattern.fullmatch(words)), None)


def declared(corner: str) -> str | None:
    """The rows' axis, from a corner cell such as true\\predicted, or one that names the rows alone."""
    roles = [role(part) for part in re.split(r"[\\/]", corner)]
    return roles[0] if roles in (["true"], ["predicted"], ["true", "predicted"], ["predicted", "true"]) else None


def heads_counts(names: str, counts: str) -> bool:
    """Whether two cells are surely a header, and not an outcome whose count is missing or mistyped."""
    return bool(_OF_NAMES.search(names) or (_OF_COUNTS.search(counts) and not re.search(r"\d|!", counts)))


def without_prefix(names: list[str] | None) -> tuple[str | None, list[str] | None]:
    """The axis that labels such as "true p" declare, if they do, and the labels without that word."""
    matches = [_PREFIXED.fullmatch(name) for name in names or []]
    roles = {role(match[1]) if match else None for match in matches}
    if roles in ({"true"}, {"predicted"}):
        return roles.pop(), [match[2] for match in matches if match]
    return None, names
