"""The sections of an analysis file, and their keys. Those of data and responses are in `source_schema`."""

import datetime
import json
import math
import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from .._support.types import Array
from ..classifiers.cuts import MOST_HOLDOUT
from ..limits.method_names import LimitMethod

FORMAT_VERSION = 1
EXPOSURE_UNIT = "km² sr yr"
CUT_OBJECTIVES = ("limit", "discovery", "median")


def listed(value: Any) -> list[Any]:
    """One value stands for a list of it."""
    return list(value) if isinstance(value, list | tuple) else [value]


def in_bin(values: list[Any], index: int) -> Any:
    """A setting given once, or once for each bin."""
    return values[index if len(values) > 1 else 0]


def _increasing(values: list[float]) -> list[float]:
    if any(a >= b for a, b in pairwise(values)):
        raise ValueError("must increase")
    return values


def _open_at_most_above(edges: list[float]) -> list[float]:
    if not all(map(math.isfinite, edges[:-1])) or math.isnan(edges[-1]):
        raise ValueError("must be finite numbers, except that the last may be inf")
    return _increasing(edges)


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max


def _cut(value: Any) -> Any:
    if _is_finite_number(value):
        return float(value)
    if isinstance(value, list) and value and all(map(_is_finite_number, value)):
        return [float(item) for item in value]
    if value is None or (isinstance(value, str) and value in CUT_OBJECTIVES):
        return value
    raise ValueError(f"must be a number, a list of numbers or one of {', '.join(CUT_OBJECTIVES)}, not {value!r:.60}")


def _by_group_or(*choices: Any) -> AfterValidator:
    """Takes a list or table of numbers, or one of `choices`."""

    def check(value: Any) -> Any:
        numbers = list(value.values()) if isinstance(value, dict) else value
        if isinstance(numbers, list) and all(map(_is_finite_number, numbers)):
            return value
        if isinstance(value, str | bool) and value in choices:
            return value
        words = " or ".join(map(json.dumps, choices))
        raise ValueError(f"must be {words}, or a list or table with a number for each group, not {value!r:.60}")

    return AfterValidator(check)


Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]
GroupName = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float | datetime.date) else value)
]
Positive = Annotated[float, Field(gt=0)]
Relative = Annotated[float, Field(ge=0, le=1)]
Edges = Annotated[list[float], Field(max_length=1000), AfterValidator(_increasing)]
Several = Annotated[list[Any], BeforeValidator(listed), Field(min_length=1)]
ByBin = Annotated[list[Any], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Exposures = Annotated[list[Positive], BeforeValidator(listed)]
File = Annotated[str, BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path)]
SpectralIndex = Annotated[float, Field(gt=1, le=10)]
Rows = Literal["predicted", "true"]


class Section(BaseModel):
    """A table of the file, which takes no unknown key and no value of another type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Energy(Section):
    """The energy bins. The last is open if its upper edge is infinite."""

    edges: Annotated[
        list[Annotated[float, Field(allow_inf_nan=True)]],
        Field(min_length=2, max_length=1000),
        AfterValidator(_open_at_most_above),
    ]
    log10: bool
    unit: str = "eV"

    @property
    def energies(self) -> Array:
        """The edges in `unit`."""
        return 10 ** np.array(self.edges) if self.log10 else np.array(self.edges)

    @property
    def is_open(self) -> bool:
        """Whether the last bin has no upper end."""
        return math.isinf(self.edges[-1])

    @model_validator(mode="after")
    def _physical(self) -> Self:
        finite = filter(math.isfinite, self.edges)
        if (self.log10 and max(map(abs, finite)) > 50) or (not self.log10 and self.edges[0] <= 0):
            raise ValueError("edges must be positive energies or, with log10 = true, their logarithms")
        _increasing(self.energies.tolist())
        return self


class Score(Section):
    """How scores become outcomes; with no key, automatically.

    `cut` is one number, a list with a number `per` bin or threshold, or the objective by which each is chosen.
    """

    cut: Annotated[Any, AfterValidator(_cut)] = None
    per: Literal["bin", "threshold"] | None = None
    holdout: Annotated[float, Field(gt=0, le=MOST_HOLDOUT)] | None = None
    edges: Annotated[Edges, Field(min_length=1)] | None = None
    bins: Annotated[int, Field(ge=2, le=1000)] | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if len(self.model_fields_set - {"per", "holdout"}) > 1:
            raise ValueError("takes one of cut, edges and bins")
        if self.per and not self.has_several_cuts:
            raise ValueError("per needs a cut that is a list, or the objective by which cuts are chosen")
        if self.holdout and not self.objective:
            raise ValueError(f"holdout needs a cut that is chosen, by one of {', '.join(CUT_OBJECTIVES)}")
        return self

    @property
    def objective(self) -> Any:
        """What the cuts are chosen for; None if they are given."""
        return self.cut if isinstance(self.cut, str) else None

    @property
    def has_several_cuts(self) -> bool:
        """Whether each bin or threshold has a cut of its own."""
        return isinstance(self.cut, list | str)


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


class Uncertainties(Section):
    """Relative systematic errors."""

    background_uncertainty: Relative = 0.0
    efficiency_uncertainty: Relative = 0.0
    exposure_uncertainty: Relative = 0.0


class NamedTable(Section):
    """A file of values against energy, and its name in figures and tables."""

    name: Name
    file: File


NamedTables = Annotated[list[NamedTable], BeforeValidator(listed)]


class Limit(Uncertainties):
    """The class to set limits on, the method, the systematics that all data share, and what to compare with."""

    signal: Name
    method: LimitMethod = "bayes"
    exposure: Exposures | None = None
    exposure_unit: str = EXPOSURE_UNIT
    spectral_index: SpectralIndex = 2.0
    other_indices: Annotated[list[SpectralIndex], Field(max_length=20)] | None = None
    thresholds: Annotated[Edges, Field(min_length=1)] | None = None
    all_particle_flux: Annotated[list[Positive], BeforeValidator(listed)] | None = None
    all_particle_uncertainty: Relative | None = None
    spectrum: NamedTables | None = None
    other_limit: NamedTables | None = None
    curve: NamedTables | None = None


class Metrics(Section):
    """Asks for the classifier's metrics."""

    positive: Name | None = None


class Costs(Section):
    """The cost or gain of each cell, by which the responses are ranked."""

    weights: list[list[float]]
    rows: Rows
    kind: Literal["costs", "gains"]


class Groups(Section):
    """The groups' `names`, the weights of their mean, the pairs to subtract, and the positions for a trend."""

    names: Annotated[list[GroupName], Field(min_length=1)] | None = None
    pool: Annotated[Any, _by_group_or("equal", "events")] = "equal"
    differences: list[Annotated[list[GroupName], Field(min_length=2, max_length=2)]] = []
    trend: Annotated[Any, _by_group_or(True, False)] = False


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
