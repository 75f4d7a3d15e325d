"""A whole analysis in bins of reconstructed energy, of one data set or several, and the rules between its sections."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from . import refusals, schema, source_schema

UNNAMED = ""
"""The name of the data set in an analysis with a single `[data]`."""

UNCERTAINTIES = tuple(schema.Uncertainties.model_fields)

_NEED_ENERGY = ("thresholds", "other_indices", "all_particle_flux", "spectrum", "other_limit", "curve")
_NEED_EXPOSURE = ("other_indices", "all_particle_flux", "spectrum")


class _Keys(NamedTuple):
    """Where the file gives each setting of a data set, so that a message can name the place."""

    data: str = "data"
    response: str = "response"
    exposure: str = "limit.exposure"
    selection: str = "selection"
    score: str = "score"


def _refuse(faults: Mapping[str, Any]) -> None:
    for fault, present in faults.items():
        if present:
            raise ValueError(fault)


class Common(schema.Preamble):
    """The sections that hold for all data sets."""

    energy: schema.Energy | None = None
    score: schema.Score | None = None
    selection: schema.Selection | None = None
    posterior: schema.Posterior = schema.Posterior()
    limit: schema.Limit | None = None
    metrics: schema.Metrics | None = None
    costs: schema.Costs | None = None
    validation: schema.Validation = schema.Validation()
    groups: schema.Groups | None = None

    @property
    def bins(self) -> int:
        """The number of energy bins; 1 if there are no edges."""
        return len(self.energy.edges) - 1 if self.energy else 1

    @property
    def threshold_bins(self) -> list[int]:
        """The number of the bin that starts at each threshold."""
        if self.energy and self.limit and self.limit.thresholds:
            return [self.energy.edges.index(threshold) for threshold in self.limit.thresholds]
        return list(range(self.bins))

    @property
    def parts(self) -> dict[str, "Analysis"]:
        """Each data set by name, as an analysis of its own."""
        raise NotImplementedError

    @property
    def responses(self) -> dict[str, source_schema.Simulation]:
        """Every response by its name, after that of its data set if there are several."""
        return {
            ", ".join(filter(None, [name, source.name])): source
            for name, part in self.parts.items()
            for source in part.response
        }

    @property
    def has_exposure(self) -> bool:
        """Whether limits can be set on a flux."""
        return all(part.limit and part.limit.exposure for part in self.parts.values())

    @property
    def has_selection(self) -> bool:
        """Whether some composition is of the particles arriving, and not of the data."""
        return any(part.selection for part in self.parts.values())

    def _check_limit(self) -> None:
        limit = self.limit
        if limit is None:
            return
        _refuse({f"limit.{key} needs [energy]": getattr(limit, key) and not self.energy for key in _NEED_ENERGY})
        if self.energy and not set(limit.thresholds or ()) <= set(self.energy.edges[:-1]):
            raise ValueError("limit.thresholds must be lower edges of the bins in energy.edges")
        thresholds = len(self.threshold_bins)
        if limit.all_particle_flux is not None and len(limit.all_particle_flux) != thresholds:
            raise ValueError(f"limit.all_particle_flux needs one entry for each of the {thresholds} thresholds")
        if limit.all_particle_flux and limit.all_particle_flux != sorted(limit.all_particle_flux, reverse=True):
            raise ValueError("limit.all_particle_flux is the flux above each threshold, so it cannot rise")
        if limit.all_particle_uncertainty and not limit.all_particle_flux:
            raise ValueError("limit.all_particle_uncertainty needs limit.all_particle_flux")
        names = [table.name for table in [*(limit.spectrum or ()), *(limit.other_limit or ()), *(limit.curve or ())]]
        if len(set(names)) < len(names):
            raise ValueError("each limit.spectrum, limit.other_limit and limit.curve needs a name of its own")


class Analysis(Common):
    """The whole file, for one data set."""

    data: source_schema.Data | None = None
    response: Annotated[list[source_schema.Simulation], BeforeValidator(schema.listed), Field(min_length=1)]

    @property
    def parts(self) -> dict[str, "Analysis"]:
        """The one data set."""
        return {UNNAMED: self}

    @property
    def is_weighted(self) -> bool:
        """Whether the data's events have weights."""
        return self.data is not None and self.data.weight is not None

    @property
    def is_grouped(self) -> bool:
        """Whether the data come in groups: a key says so, or their counts are lists or tables under names."""
        if self.groups is not None or self.data is None:
            return self.groups is not None
        named = self.data.counts.values() if isinstance(self.data.counts, Mapping) else ()
        return self.data.group is not None or any(isinstance(own, Mapping | list) and len(own) > 1 for own in named)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_limit()
        self.check(_Keys())
        return self

    def check(self, keys: _Keys) -> None:
        """Refuse settings that contradict each other."""
        responses = {f"{keys.response}[{i}]": source for i, source in enumerate(self.response)}
        for key, response in responses.items():
            _refuse(refusals.of_design(self, response, key))
            if response.binary_test and self.energy:
                raise ValueError(
                    f"{key}.sensitivity cannot serve [energy], whose bins each need a test set of their own"
                )
        _refuse(refusals.of_groups(self) | refusals.of_weighted_data(self))
        sources: dict[str, source_schema.Classified] = {**responses, **({keys.data: self.data} if self.data else {})}
        for key, source in sources.items():
            if source.events is not None and (source.energy is None) != (self.energy is None):
                raise ValueError(f"{key}.energy and the [energy] section need each other")
            if source.file is not None and len(source.file) != self.bins:
                raise ValueError(f"{key}.file needs one file for each of the {self.bins} energy bins")
        per_bin = {keys.exposure: self.limit.exposure if self.limit else None}
        if self.selection:
            per_bin[f"{keys.selection}.efficiency"] = self.selection.efficiency
            per_bin[f"{keys.selection}.error"] = self.selection.error
        for key, values in per_bin.items():
            if values is not None and len(values) not in (1, self.bins):
                raise ValueError(f"{key} needs one entry, or one for each of the {self.bins} energy bins")
        by_score = {source.score is not None for source in sources.values()}
        names = {source.name for source in self.response}
        needs_data = self.limit or self.selection or not (self.metrics or self.costs)
        _refuse(
            {
                f"each {keys.response} needs a name of its own": len(names) < len(self.response),
                f"either all of {keys.data} and responses have a score column, or none": len(by_score) > 1,
                f"[{keys.score}] needs events with a score column": self.score and True not in by_score,
                "[data] is missing": not self.data and needs_data,
                "[costs] needs classes, to give the order of its weights": self.costs and not self.classes,
            }
        )
        self._check_cuts(keys.score)
        self._check_true_energy(keys)
        if self.limit and not self.limit.exposure:
            _refuse({f"limit.{key} needs {keys.exposure}": getattr(self.limit, key) for key in _NEED_EXPOSURE})

    def _check_cuts(self, key: str) -> None:
        score = self.score
        if score is None:
            return
        if score.objective and not self.limit:
            raise ValueError(f"{key}.cut can be chosen only for the signal that [limit] names")
        if score.per == "threshold" and not (self.limit and self.energy):
            raise ValueError(f'{key}.per = "threshold" needs [limit] and [energy]')
        needed, what = (len(self.threshold_bins), "thresholds") if score.per == "threshold" else (self.bins, "bins")
        if isinstance(score.cut, list) and len(score.cut) != needed:
            raise ValueError(f"{key}.cut needs one number, or one for each of the {needed} energy {what}")

    def _check_true_energy(self, keys: _Keys) -> None:
        given = [source.true_energy is not None for source in self.response]
        if any(given):
            key = f"{keys.response}.true_energy"
            _refuse(
                {
                    f"{key} must be given under every model, or under none": not all(given),
                    f"{key} needs [limit] and [energy]": not (self.limit and self.energy),
                    f"{key} needs {keys.exposure}": not (self.limit and self.limit.exposure),
                    f"[{keys.selection}] does not apply with {key}, since the acceptance is then what was selected "
                    "over what was thrown": self.selection,
                }
            )


class Combined(Common):
    """The whole file, for several data sets."""

    data: Annotated[list[source_schema.DataSet], Field(min_length=1)]

    @property
    def parts(self) -> dict[str, Analysis]:
        """Each data set by name, as an analysis of its own. Its uncertainties then include the shared ones."""
        return {data.name: self._part(data) for data in self.data}

    def _part(self, data: source_schema.DataSet) -> Analysis:
        limit = self.limit
        if limit:
            both = {key: min(math.hypot(getattr(limit, key), getattr(data, key)), 1.0) for key in UNCERTAINTIES}
            limit = limit.model_copy(update=both | {"exposure": data.exposure})
        own: dict[str, Any] = {
            "selection": data.selection or self.selection,
            "score": data.cuts or self.score,
            "limit": limit,
        }
        own |= {"data": data, "response": data.response}
        return Analysis.model_construct(**dict(self) | own)

    @model_validator(mode="before")
    @classmethod
    def _no_common_response(cls, table: Any) -> Any:
        if "response" in table:
            raise ValueError("response: each [[data]] has its own responses, written as [[data.response]]")
        return table

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_limit()
        names, first = {data.name.strip() for data in self.data} - {UNNAMED}, self.data[0].response
        if len(names) < len(self.data):
            raise ValueError("data.name: each [[data]] needs a name of its own")
        if self.limit and self.limit.exposure:
            raise ValueError("limit.exposure: each [[data]] has its own exposure")
        for i, data in enumerate(self.data):
            key = f"data[{i}]"
            if self._part(data).is_grouped:
                raise ValueError("groups share one response, so they need a single [data], and not several [[data]]")
            for_limit = sorted(data.model_fields_set & {"exposure", *UNCERTAINTIES})
            _refuse({f"{key}.{name} needs [limit]": not self.limit for name in for_limit})
            if self.limit and not data.exposure:
                raise ValueError(f"the key {key}.exposure is missing; it gives this data set's share of the signal")
            if [source.name for source in data.response] != [source.name for source in first]:
                models = ", ".join(repr(source.name) for source in first)
                raise ValueError(f"{key}.response needs the names of data[0].response, in their order: {models}")
            if (data.response[0].true_energy is None) != (first[0].true_energy is None):
                raise ValueError(f"{key}.response.true_energy must be given in every data set, or in none")
            keys = _Keys(
                data=key,
                response=f"{key}.response",
                exposure=f"{key}.exposure",
                selection=f"{key}.selection" if data.selection else "selection",
                score=f"{key}.cuts" if data.cuts else "score",
            )
            self._part(data).check(keys)
        return self
