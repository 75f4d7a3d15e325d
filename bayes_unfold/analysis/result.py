"""An analysis's results, and the tables that sum them up."""

import dataclasses
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .._support.display import Result, Table, format_number, percent, plain, with_error
from .._support.labels import loosely
from ..classifiers.ranking import Ranking
from ..composition.posterior import span
from ..validation.result import Validation
from . import schema
from .flux import Flux, convention
from .solve import Solved

FORMAT_VERSION = 1


class Row(NamedTuple):
    """One quantity in one bin. The statistics are one model's; the last two fields span all models' means."""

    bin: str
    model: str
    quantity: Hashable
    mean: float
    sd: float
    low: float
    high: float
    established: bool
    models_low: float
    models_high: float


@dataclass(frozen=True, eq=False, repr=False)
class AnalysisResult(Result):
    """`solved[model][i]` is energy bin i under that model. The first model gives the central values."""

    analysis: schema.Analysis
    solved: dict[str, list[Solved]]
    fluxes: list[Flux]
    rankings: dict[str, Ranking]
    validations: dict[str, Validation]
    remarks: list[str]
    provenance: dict[str, Any]
    input_files: list[Path]
    warnings: tuple[str, ...]

    @property
    def bins(self) -> list[tuple[Solved, ...]]:
        """For each bin, its result under each model."""
        return list(zip(*self.solved.values(), strict=True))

    @property
    def central_model(self) -> str:
        """The first model or, if that has no composition in any bin, the first that has."""
        unfolded = [model for model, row in self.solved.items() if any(found.posterior for found in row)]
        return next(iter(unfolded or self.solved))

    def composition(self, central: bool = True) -> list[Row]:
        """Fractions, under the central model or under every model."""
        return self._rows(central, masses=False)

    def mean_log_mass(self, central: bool = True) -> list[Row]:
        return self._rows(central, masses=True)

    def _rows(self, central: bool, masses: bool) -> list[Row]:
        level, central_model, rows = self.analysis.level, self.central_model, []
        for models in self.bins:
            here: list[tuple[Any, ...]] = []
            for found in models:
                if masses and (mass := found.mean_log_mass):
                    here.append((found.bin, found.model, mass.name, mass.mean, mass.sd, *mass.interval(level), True))
                elif not masses and (p := found.posterior):
                    numbers = (values.tolist() for values in (p.mean, p.sd, *p.interval(level), p.established(level)))
                    here += [(found.bin, found.model, *each) for each in zip(p.classes, *numbers, strict=True)]
            for row in here:
                means = [other[3] for other in here if loosely(other[2]) == loosely(row[2])]
                if not central or row[1] == central_model:
                    rows.append(Row._make((*row, min(means), max(means))))
        return rows

    def _composition_table(self, title: str, rows: list[Row]) -> Table:
        several = len(self.solved) > 1
        header = ["bin", "", "mean ± sd (statistical)", f"{percent(self.analysis.level)} interval (statistical)"]
        body = [
            [
                row.bin,
                row.quantity,
                with_error(row.mean, row.sd) if row.established else "not established",
                span(row.low, row.high, row.sd),
                *[f"{format_number(row.models_low, row.sd)} to {format_number(row.models_high, row.sd)}"] * several,
            ]
            for row in rows
        ]
        return Table(
            title + f" ({rows[0].model})" * several, header + ["means of all models (systematic)"] * several, body
        )

    def limit_rows(self) -> list[list[Any]]:
        """For each bin: the model with the weakest limit, that limit, its expectation, and the least significance."""
        rows: list[list[Any]] = []
        for models in self.bins:
            usable = [
                (f.limit, f.expected, f.significance, f) for f in models if f.limit and f.expected and f.significance
            ]
            if usable:
                limit, expected, _, found = max(usable, key=lambda entry: entry[0].count)
                events, sigma = int(limit.data.events), min(entry[2].z for entry in usable)
                rows.append([found.bin, found.model, events, limit.count, limit.fraction, expected.median, sigma])
        return rows

    def named_tables(self, full_precision: bool = False) -> dict[str, Table]:
        """The headline tables by file name; with `full_precision`, as plain numbers for every model."""
        tables, limit, level = {}, self.analysis.limit, percent(self.analysis.level)
        if limit:
            header = ["bin", "weakest model", "events", "count", "fraction", "median expected count", "excess in sigma"]
            tables["limits"] = Table(
                f"{level} upper limits on {limit.signal} ({limit.method})", header, self.limit_rows()
            )
        if limit and self.fluxes:
            unit, per = self.analysis.energy.unit if self.analysis.energy else "", limit.exposure_unit
            header = ["bin", f"in the bin [1/({per})]"]
            if self.analysis.energy:
                header += [f"E [{unit}]", f"dΦ/dE at E [1/({unit} {per})]", f"E0 [{unit}]", f"above E0 [1/({per})]"]
            rows = [dataclasses.astuple(flux)[: len(header)] for flux in self.fluxes]
            tables["flux"] = Table(f"{level} flux limits, weakest model", header, rows)
        for name, title, quantities in (
            ("composition", "Composition" + " before selection" * bool(self.analysis.selection), self.composition),
            ("mean_log_mass", "Mean logarithmic mass", self.mean_log_mass),
        ):
            if found := quantities(central=not full_precision):
                tables[name] = (
                    Table(title, Row._fields, found) if full_precision else self._composition_table(title, found)
                )
        body: list[list[Any]]
        if fits := [(f, f.posterior.fit) for models in self.bins for f in models if f.posterior]:
            body = [
                [f.bin, f.model, fit.degrees_of_freedom, "not testable" if fit.p_value is None else fit.p_value]
                for f, fit in fits
            ]
            tables["goodness_of_fit"] = Table(
                "Goodness of fit", ["bin", "model", "degrees of freedom", "p-value"], body
            )
        if costs := self.analysis.costs:
            body = [
                [name, model, t.value, t.low, t.high]
                for name, r in self.rankings.items()
                for model, t in r.totals.items()
            ]
            tables["costs"] = Table(
                f"Total {costs.kind}, best first, with {level} intervals",
                ["bin", "model", "total", "low", "high"],
                body,
            )
        if scored := [(f, f.metrics) for models in self.bins for f in models if f.metrics]:
            body = [
                [f.bin, f.model, name, m.value, m.low, m.high] for f, metrics in scored for name, m in metrics.items()
            ]
            tables["metrics"] = Table(
                f"Metrics, with {level} intervals", ["bin", "model", "metric", "value", "low", "high"], body
            )
        return tables

    def tables(self) -> list[Table]:
        return list(self.named_tables().values())

    def notes(self) -> list[str]:
        energy, notes = self.analysis.energy, []
        if energy:
            scale = f"log10(E/{energy.unit})" if energy.log10 else f"E/{energy.unit}"
            notes.append(f"Bins are in {scale}; each holds its lower edge.")
        if self.analysis.limit and self.fluxes:
            notes.append(convention(self.analysis.limit, energy is not None))
        elif energy:
            notes.append("Migration between energy bins is not modelled.")
        if empty := [models[0].bin for models in self.bins if any(found.empty for found in models)]:
            where = f" from {', '.join(empty)}" if energy else ""
            notes.append(f"The data hold no events{where}: that gives limits, but no fraction or composition.")
        return [*notes, *self.remarks]

    def to_dict(self) -> dict[str, Any]:
        def record(found: Solved) -> dict[str, Any]:
            at_level = {
                name: part.to_dict(self.analysis.level)
                for name in ("posterior", "mean_log_mass")
                if (part := getattr(found, name))
            }
            return plain(dataclasses.replace(found, posterior=None, mean_log_mass=None)) | at_level

        summary = {"composition": self.composition(), "mean_log_mass": self.mean_log_mass()}
        return plain(
            {
                "format": FORMAT_VERSION,
                "title": self.analysis.title,
                "provenance": self.provenance,
                **{name: [row._asdict() for row in rows] for name, rows in summary.items()},
                "fluxes": self.fluxes,
                "results": [record(found) for models in self.bins for found in models],
                "rankings": self.rankings,
                "validations": self.validations,
                "notes": self.notes(),
                "warnings": self.warnings,
            }
        )
