"""From a file's keys to checked settings, with errors that name the key."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from pydantic import ValidationError

from .._support import checks
from .._support.errors import UnfoldError
from .schema import FORMAT_VERSION, Preamble, Section

# In [selection] a list has an entry for each bin, while a tuple or an array has one for each class.
_KEPT_AS_GIVEN = ("events", "efficiency", "error")


def _as_in_toml(value: Any) -> Any:
    """NumPy's values, tuples and ranges as the numbers and lists that a file would give. Labelled values stay."""
    if isinstance(value, np.ndarray | np.generic) and not np.ma.isMaskedArray(value):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_as_in_toml(item) for item in value]
    if isinstance(value, Mapping) and not isinstance(value, Counter):  # a Counter may spell one name in several ways
        return {key: item if key in _KEPT_AS_GIVEN else _as_in_toml(item) for key, item in value.items()}
    return value


def parse[Kind: Preamble](settings: Mapping[str, Any], kind: type[Kind]) -> Kind:
    """Checked settings, from the keys of an analysis file or a mapping."""
    settings = _as_in_toml(settings)
    version = settings.get("format")
    if isinstance(version, int) and version != FORMAT_VERSION:
        raise UnfoldError(f"format = {version} is not known to this release, which reads format = {FORMAT_VERSION}")
    try:
        return kind.model_validate(dict(settings))
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, so it comes first.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise UnfoldError(_explain(faults[0], kind)) from None


def _section_in(annotation: Any) -> Any:
    """The section that a type such as `list[Simulation]` or `Energy | None` holds; None if it holds none."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _explain(fault: Any, kind: type[Preamble]) -> str:
    where = fault["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in where).lstrip(".")
    if fault["type"] == "extra_forbidden":
        section: Any = kind
        for name in where[:-1]:
            if isinstance(name, str):
                section = _section_in(section.model_fields[name].annotation)
        return f"unknown key {key}; {checks.suggestion(where[-1], section.model_fields)}"
    if fault["type"] == "missing":
        advice = f"; start the file with format = {FORMAT_VERSION}" if key == "format" else ""
        return f"the key {key} is missing{advice}"
    if fault["type"] == "value_error":
        return ": ".join(filter(None, [key, str(fault["ctx"]["error"])]))
    message = "input should be a table" if fault["type"] == "model_type" else fault["msg"][0].lower() + fault["msg"][1:]
    return f"{key}: {message}, not {fault['input']!r:.60}"
