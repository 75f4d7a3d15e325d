"""The analysis file: its keys, and errors that name them."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array
from ..limits.method_names import LimitMethod

FORMAT_VERSION = 1
EXPOSURE_UNIT = "km² sr yr"

# In [selection] a list has an entry for each bin, while a tuple or an array has one for each class.
_KEPT_AS_GIVEN = ("events", "efficiency", "error")


def listed(value: Any) -> list[Any]:
    """One value stands for a list of it."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_in_toml(value: Any) -> Any:
    """NumPy's values, tuples and ranges as the numbers and lists that a file would give. Labelled values stay."""
    if isinstance(value, np.ndarray | np.generic) and not np.ma.isMaskedArray(value):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_as_in_toml(item) for item in value]
    if isinstance(value, Mapping) and not isinstance(value, Counter):  # a Counter may spell one name in several ways
        return {key: item if key in _KEPT_AS_GIVEN else _as_in_toml(item) for key, item in value.items()}
    return value


def _increasing(values: list[float]) -> list[float]:
    if any(a >= b for a, b in pairwise(values)):
        raise ValueError("must increase")
    return values


Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]
Positive = Annotated[float, Field(gt=0)]
Relative = Annotated[float, Field(ge=0, le=1)]
Edges = Annotated[list[float], Field(max_length=1000), AfterValidator(_increasing)]
Several = Annotated[list[Any], BeforeValidator(listed), Field(min_length=1)]
ByBin = Annotated[list[Any], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Rows = Literal["predicted", "true"]


class Section(BaseModel):
    """A table of the file, which takes no unknown key and no value of another type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def columns_of(source: Section) -> dict[str, str]:
    """The heading of the column that plays each role in a section's events."""
    roles = ("true", "predicted", "score", "weight", "energy", "true_energy", "count")
    return {role: name for role in roles if (name := getattr(source, role, None)) is not None}


class Source(Section):
    """Where counts come from: `counts` given in place, a `file` of counts, or a table of `events`."""

    counts: Any = None
    file: Several | None = None
    events: Several | None = None
    tree: str | None = None
    predicted: str | None = None
    score: str | None = None
    energy: str | None = None
    count: str | None = None

    @property
    def columns(self) -> dict[str, str]:
        """The heading of the column that plays each role."""
        return columns_of(self)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.counts, self.file, self.events)) != 1:
            raise ValueError("needs exactly one of counts, file and events")
        if self.events is None and (self.columns or self.tree):
            raise ValueError(f"{next(iter(self.columns), 'tree')} applies only to events")
        return self


class Data(Source):
    """A source whose events are classified."""

    @model_validator(mode="after")
    def _classified(self) -> Self:
        if self.events is not None and (self.predicted is None) == (self.score is None):
            raise ValueError("events need the name of either their predicted or their score column")
        return self


class Simulation(Data):
    """A `[[response]]`: one model's test events or matrix."""

    name: Name = "simulation"
    true: str | None = None
    weight: str | None = None
    rows: Rows | None = None
    test_size: Any = None

    @model_validator(mode="after")
    def _fits_source(self) -> Self:
        if self.events is not None and self.true is None:
            raise ValueError("events need the name of their true column")
        if self.events is not None and (self.rows or self.test_size is not None):
            raise ValueError("rows and test_size apply only to a matrix")
        if self.counts is not None and self.rows is None:
            raise ValueError('counts need rows = "predicted" or "true"')
        return self


class Energy(Section):
    """The energy bins."""

    edges: Annotated[Edges, Field(min_length=2)]
    log10: bool
    unit: str = "eV"

    @property
    def energies(self) -> Array:
        """The edges in `unit`."""
        return 10 ** np.array(self.edges) if self.log10 else np.array(self.edges)

    @model_validator(mode="after")
    def _physical(self) -> Self:
        if (self.log10 and max(map(abs, self.edges)) > 50) or (not self.log10 and self.edges[0] <= 0):
            raise ValueError("edges must be positive energies or, with log10 = true, their logarithms")
        _increasing(self.energies.tolist())
        return self


class Score(Section):
    """How scores become outcomes; with no key, automatically."""

    cut: float | None = None
    edges: Annotated[Edges, Field(min_length=1)] | None = None
    bins: Annotated[int, Field(ge=2, le=1000)] | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if len(self.model_fields_set) > 1:
            raise ValueError("takes one of cut, edges and bins")
        return self


class Selection(Section):
    """The share of each class that reaches the classifier."""

    efficiency: ByBin
    error: ByBin = [0.0]


class Posterior(Section):
    """The sampler and its priors."""

    engine: Literal["auto", "fast", "pymc"] = "auto"
    prior: Positive | None = None
    response_prior: Annotated[float, Field(ge=0)] | None = None
    masses: dict[str, Positive] | None = None


class Limit(Section):
    """The class to set limits on, the method and the systematics."""

    signal: Name
    method: LimitMethod = "bayes"
    exposure: Annotated[list[Positive], BeforeValidator(listed)] | None = None
    exposure_unit: str = EXPOSURE_UNIT
    spectral_index: Annotated[float, Field(gt=1, le=10)] = 2.0
    background_uncertainty: Relative = 0.0
    efficiency_uncertainty: Relative = 0.0
    exposure_uncertainty: Relative = 0.0


class Metrics(Section):
    """Asks for the classifier's metrics."""

    positive: Name | None = None


class Costs(Section):
    """The cost or gain of each cell, by which the responses are ranked."""

    weights: list[list[float]]
    rows: Rows
    kind: Literal["costs", "gains"]


class Validation(Section):
    """The toy experiments that check each bin."""

    toys: Annotated[int, Field(ge=0, le=1_000_000)] = 200


class Preamble(Section):
    """The keys that stand before the sections, in every kind of analysis."""

    format: int
    title: str = "Analysis"
    description: str = ""
    seed: Annotated[int, Field(ge=0)] | None = None
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    classes: list[Name] | None = None
    outcomes: list[Name] | None = None


class Analysis(Preamble):
    """The whole file, for an analysis without true energies."""

    data: Data | None = None
    response: Annotated[list[Simulation], BeforeValidator(listed), Field(min_length=1)]
    energy: Energy | None = None
    score: Score | None = None
    selection: Selection | None = None
    posterior: Posterior = Posterior()
    limit: Limit | None = None
    metrics: Metrics | None = None
    costs: Costs | None = None
    validation: Validation = Validation()

    @property
    def bins(self) -> int:
        """The number of energy bins; 1 if there are no edges."""
        return len(self.energy.edges) - 1 if self.energy else 1

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sources: dict[str, Data] = {f"response[{i}]": source for i, source in enumerate(self.response)}
        sources |= {"data": self.data} if self.data else {}
        by_score = {source.score is not None for source in sources.values()}
        for key, source in sources.items():
            if source.events is not None and (source.energy is None) != (self.energy is None):
                raise ValueError(f"{key}.energy and the [energy] section need each other")
            if source.file is not None and len(source.file) != self.bins:
                raise ValueError(f"{key}.file needs one file for each of the {self.bins} energy bins")
        per_bin = {"limit.exposure": self.limit.exposure if self.limit else None}
        if self.selection:
            per_bin |= {"selection.efficiency": self.selection.efficiency, "selection.error": self.selection.error}
        for key, values in per_bin.items():
            if values is not None and len(values) not in (1, self.bins):
                raise ValueError(f"{key} needs one entry, or one for each of the {self.bins} energy bins")
        faults = {
            "each response needs a name of its own": len({r.name for r in self.response}) < len(self.response),
            "either all of data and responses have a score column, or none": len(by_score) > 1,
            "[score] needs events with a score column": self.score and True not in by_score,
            "[data] is missing": not self.data and (self.limit or self.selection or not (self.metrics or self.costs)),
            "[costs] needs classes, to give the order of its weights": self.costs and not self.classes,
        }
        for fault, present in faults.items():
            if present:
                raise ValueError(fault)
        return self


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
        section = _section_in(kind.model_fields[where[0]].annotation) if len(where) > 1 else kind
        return f"unknown key {key}; {checks.suggestion(where[-1], section.model_fields)}"
    if fault["type"] == "missing":
        advice = f"; start the file with format = {FORMAT_VERSION}" if key == "format" else ""
        return f"the key {key} is missing{advice}"
    if fault["type"] == "value_error":
        return ": ".join(filter(None, [key, str(fault["ctx"]["error"])]))
    message = "input should be a table" if fault["type"] == "model_type" else fault["msg"][0].lower() + fault["msg"][1:]
    return f"{key}: {message}, not {fault['input']!r:.60}"
