"""The sections of an analysis file that say where counts come from: the data and the responses."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ..response.design import Sampled
from .schema import Exposures, Name, Relative, Rows, Score, Section, Selection, Several, Uncertainties, listed

_OF_BINARY_TEST = ("sensitivity", "specificity", "positives", "negatives")

SampleSize = Annotated[float, Field(ge=1, allow_inf_nan=True)]


def columns_of(source: Section) -> dict[str, str]:
    """The heading of the column that plays each role in a section's events."""
    # A tally is ordered by its first role, so groups that stand first keep the order that their table has.
    roles = ("group", "true", "predicted", "score", "weight", "energy", "true_energy", "count")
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

    def _has_own_source(self) -> bool:
        return False

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [source is not None for source in (self.counts, self.file, self.events)]
        if sum([*given, self._has_own_source()]) != 1:
            other = ", or else sensitivity" if self._has_own_source() else ""
            raise ValueError(f"needs exactly one of counts, file and events{other}")
        for_events = [role for role in self.columns if role != "group"] + (["tree"] if self.tree else [])
        if self.events is None and for_events:
            raise ValueError(f"{for_events[0]} applies only to events")
        return self


class Classified(Source):
    """A source whose events are classified."""

    @model_validator(mode="after")
    def _classified(self) -> Self:
        if self.events is not None and (self.predicted is None) == (self.score is None):
            raise ValueError("events need the name of either their predicted or their score column")
        return self


class Data(Classified):
    """The events to unfold. They may have weights, and may come in groups."""

    weight: str | None = None
    group: str | None = None


class Simulation(Classified):
    """A `[[response]]`: one model's test events or matrix, or a yes-or-no test's two rates."""

    name: Name = "simulation"
    true: str | None = None
    weight: str | None = None
    rows: Rows | None = None
    test_size: Any = None
    true_energy: str | None = None
    thrown: Any = None
    sampled: Sampled | None = None
    among_observed: bool | None = None
    sensitivity: Relative | None = None
    specificity: Relative | None = None
    positive: Name | None = None
    positives: SampleSize | None = None
    negatives: SampleSize | None = None

    @property
    def design(self) -> Sampled:
        """How the test set is taken to have been sampled."""
        return self.sampled or "true"

    @property
    def binary_test(self) -> dict[str, Any]:
        """Those arguments of `Response.from_sensitivity` that are given."""
        return self.model_dump(include=set(_OF_BINARY_TEST), exclude_none=True)

    def _has_own_source(self) -> bool:
        return bool(self.binary_test)

    @model_validator(mode="after")
    def _fits_design(self) -> Self:
        if self.binary_test and len(self.binary_test) < len(_OF_BINARY_TEST):
            raise ValueError("sensitivity, specificity, positives and negatives need each other")
        if self.positive is not None and not self.binary_test:
            raise ValueError("positive names the class of a sensitivity; that of the metrics belongs in [metrics]")
        if self.binary_test and (self.rows or self.test_size is not None):
            raise ValueError("rows and test_size apply only to a matrix")
        if self.design == "true" and self.among_observed is not None:
            raise ValueError('among_observed needs sampled = "predicted" or "random"')
        if self.design != "true" and (self.binary_test or self.test_size is not None):
            raise ValueError(
                f"{'sensitivity' if self.binary_test else 'test_size'} describes the rates of true classes, which "
                f'contradicts sampled = "{self.design}"; give the labelled items as counts'
            )
        return self

    @model_validator(mode="after")
    def _fits_source(self) -> Self:
        if self.events is not None and self.true is None:
            raise ValueError("events need the name of their true column")
        if self.events is not None and (self.rows or self.test_size is not None):
            raise ValueError("rows and test_size apply only to a matrix")
        if self.counts is not None and self.rows is None:
            raise ValueError('counts need rows = "predicted" or "true"')
        if (self.true_energy is None) != (self.thrown is None):
            raise ValueError("true_energy and thrown need each other")
        return self


class DataSet(Data, Uncertainties):
    """A `[[data]]`: one detector or period, with all that is its own."""

    name: Name
    response: Annotated[list[Simulation], BeforeValidator(listed), Field(min_length=1)]
    exposure: Exposures | None = None
    selection: Selection | None = None
    cuts: Score | None = None
