"""The headings that only files have. `response/headings.py` has those that every table shares."""

import re

NOTES = re.compile(r"(?i)(note|comment|remark|description)s?")
_OF_COUNTS = re.compile(r"(?i)count|number|freq|event|observ|data|value|entries|total|^n(_.*)?$")
_OF_NAMES = re.compile(r"(?i)class|outcome|pred|reco|label|name|categor|type|primary|species|element|bin|^$")


def heads_counts(names: str, counts: str) -> bool:
    """Whether two cells are surely a header, and not an outcome whose count is missing or mistyped."""
    return bool(_OF_NAMES.search(names) or (_OF_COUNTS.search(counts) and not re.search(r"\d|!", counts)))
