"""The keys of an analysis file that asks for spectra."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...response.design import is_from_population
from ...spectra.quoted import checked_text
from .. import schema, source_schema
from ..schema import Edges, Name, Positive, Section, Several

DEFAULT_TOYS = 10
"""Each toy is a whole posterior. So few show a gross bias, but not a coverage that is a few per cent short."""

Relative = Annotated[float, Field(ge=0, le=0.5)]

_NOT_FOR_SPECTRA = {
    "selection": "[selection] does not apply to spectra, whose acceptance is what was selected over what was thrown",
    "limit": "[limit] does not apply to spectra, whose smoothness does not suit a rare class; set the limit in a "
    "file of its own, without [spectra]",
    "metrics": "[metrics] is for bins of reconstructed energy; ask for it in a file without true_energy",
    "costs": "[costs] is for bins of reconstructed energy; ask for it in a file without true_energy",
    "groups": "[groups] does not apply to spectra; write a file for each group",
    "thrown": "thrown belongs in each [[response]], since it describes that simulation",
    "true_energy": "true_energy belongs in each [[response]], since it names a column of that simulation",
}
_NOT_FOR_THEIR_DATA = {
    "group": "data.group does not apply to spectra; write a file for each group",
    "weight": "data.weight does not apply to spectra, which need counted events; a file without [spectra] gives the "
    "composition of weighted data",
}


def asks_for_spectra(settings: Mapping[str, Any]) -> bool:
    """Whether an analysis has a [spectra] section, or true energies with no [limit] to use them."""
    if "limit" in settings and "spectra" not in settings:
        return False
    tables = [settings, *schema.listed(settings.get("response"))]
    return any(isinstance(table, Mapping) and table.keys() & {"spectra", "thrown", "true_energy"} for table in tables)


def _refuse(table: Any, reasons: Mapping[str, str]) -> Any:
    for key, reason in reasons.items():
        if isinstance(table, Mapping) and key in table:
            raise ValueError(reason)
    return table


class Simulation(Section):
    """A `[[response]]`: one hadronic model's selected events, and what it threw."""

    name: Name = "simulation"
    events: Several
    tree: str | None = None
    true_energy: str
    energy: str
    true: str | None = None
    predicted: str | None = None
    score: str | None = None
    weight: str | None = None
    count: str | None = None
    thrown: Any
    sampled: Literal["true"] | None = None

    @property
    def columns(self) -> dict[str, str]:
        """The heading of the column that plays each role."""
        return source_schema.columns_of(self)

    @model_validator(mode="before")
    @classmethod
    def _only_events(cls, table: Any) -> Any:
        if isinstance(table, Mapping) and (is_from_population(table.get("sampled")) or "among_observed" in table):
            raise ValueError(
                'spectra need a simulation, which has sampled = "true". For an audit or a random sample, a file '
                "without [spectra] gives the composition in bins of reconstructed energy"
            )
        reason = "spectra need the simulated events; a matrix holds no true energies"
        return _refuse(table, dict.fromkeys(("counts", "file", "rows", "test_size", "sensitivity"), reason))


class Posterior(Section):
    """The mass numbers for ⟨ln A⟩."""

    masses: dict[str, Positive] | None = None

    @model_validator(mode="before")
    @classmethod
    def _no_priors(cls, table: Any) -> Any:
        reason = "does not apply to spectra, which have one sampler and a fixed prior of smoothness"
        return _refuse(table, {key: f"{key} {reason}" for key in ("engine", "prior", "response_prior")})


class Spectra(Section):
    """The exposure, the bins of true energy, the systematics and what the figure shows."""

    exposure: Positive
    exposure_unit: str = schema.EXPOSURE_UNIT
    edges: Annotated[Edges, Field(min_length=2)] | None = None
    power: Annotated[float, Field(ge=0, le=5)] = 2.7
    energy_scale_uncertainty: Relative = 0.0
    exposure_uncertainty: Relative = 0.0
    curves: schema.File | None = None
    curves_label: str = "given curves"


class Validation(Section):
    """The toy experiments that check the unfolding."""

    toys: Annotated[int, Field(ge=0, le=1_000_000)] = DEFAULT_TOYS


class Analysis(schema.Preamble):
    """The whole file."""

    data: source_schema.Source
    response: Annotated[list[Simulation], BeforeValidator(schema.listed), Field(min_length=1)]
    energy: schema.Energy
    score: schema.Score | None = None
    spectra: Spectra
    posterior: Posterior = Posterior()
    validation: Validation = Validation()

    @property
    def bins(self) -> int:
        """The number of bins of reconstructed energy."""
        return len(self.energy.edges) - 1

    @model_validator(mode="before")
    @classmethod
    def _only_for_spectra(cls, table: Any) -> Any:
        _refuse(table, _NOT_FOR_SPECTRA)
        _refuse(table.get("data"), _NOT_FOR_THEIR_DATA)
        if isinstance(table.get("data"), list):
            raise ValueError("data: spectra take one [data]; several [[data]] are for limits and compositions")
        if "spectra" not in table:
            raise ValueError(
                "true_energy and thrown ask for spectra, which need a [spectra] section with the exposure, "
                "or for a [limit]"
            )
        return table

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        checked_text(self.title, "title")
        checked_text(self.energy.unit, "energy.unit")
        checked_text(self.spectra.exposure_unit, "spectra.exposure_unit")
        data = self.data
        by_score = {source.score is not None for source in self.response} | {data.score is not None}
        by_label = {source.predicted is not None for source in self.response}
        if data.events:
            by_label.add(data.predicted is not None)
        faults = {
            "each response needs a name of its own": len({r.name for r in self.response}) < len(self.response),
            "either all of data and responses have a score column, or none": len(by_score) > 1,
            "either all tables of events have a predicted column, or none": len(by_label) > 1,
            "events have either a predicted or a score column, not both": True in by_score and True in by_label,
            "[score] needs events with a score column": self.score and True not in by_score,
            "score.cut: spectra take one cut for all energies": self.score and self.score.has_several_cuts,
            "energy.edges: spectra need a finite last edge": self.energy.is_open,
            "data: events need the name of their energy column": data.events and data.energy is None,
            f"data.file needs one file for each of the {self.bins} energy bins": data.file
            and len(data.file) != self.bins,
            "classes need a true column in each response": self.classes and not all(r.true for r in self.response),
        }
        for fault, present in faults.items():
            if present:
                raise ValueError(fault)
        return self
