"""The results of an analysis of spectra."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._support.display import Description, Result, plain
from ..._support.types import Array
from ...spectra.closed_forms.comparison import SpectraComparison
from ...spectra.posterior import Spectra
from ...validation.spectra_result import SpectraValidation
from ..curve_tables import Curve
from ..result import FORMAT_VERSION
from . import display, schema
from .quantities import Quantity


@dataclass(frozen=True, eq=False, repr=False)
class SpectraAnalysisResult(Result):
    """Everything that an analysis with true energies computed.

    Attributes
    ----------
    analysis
        The checked settings.
    spectra : Spectra
        The posterior under the first model, with the others in its `models`. It gives results in any bins.
    edges : ndarray
        The bins of true energy in the tables and figures.
    quantities : dict
        By the name of its table, each quantity's `unit`, and its `Binned` result `by_model`.
    masses : ndarray or None
        The mass numbers behind ⟨ln A⟩; None if there is no ⟨ln A⟩.
    curves : dict
        The spectra that are drawn beside the results, by class.
    comparison : SpectraComparison
        The closed forms beside the first model's posterior.
    validation : SpectraValidation or None
        Their coverage in toys.
    remarks : list of str
        How the inputs were read.
    provenance : dict
        The version, the seed, the settings and the SHA-256 of each input.
    input_files : list of pathlib.Path
        The files that were read.
    warnings : tuple of str
        Reasons to doubt the numbers.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1, thrown=10_000)
    >>> simulation = {"events": pd.DataFrame(showers.events), "true_energy": "true_energy", "energy": "energy"}
    >>> settings = {
    ...     "format": 1,
    ...     "seed": 1,
    ...     "energy": {"edges": showers.migration.edges, "log10": True},
    ...     "data": {"counts": showers.observed.sum(1)},
    ...     "response": simulation | {"thrown": {"events": 40_000, "index": 1, "low": 14.4, "high": 17.6}},
    ...     "spectra": {"exposure": 300},
    ...     "validation": {"toys": 0},
    ... }
    >>> bu.run_analysis(settings).spectra.spectral_index([15.4, 16.8], total=True).mean.round()
    array([3.])
    """

    analysis: schema.Analysis
    spectra: Spectra
    edges: Array
    quantities: dict[str, Quantity]
    masses: Array | None
    curves: dict[Hashable, Curve]
    comparison: SpectraComparison
    validation: SpectraValidation | None
    remarks: list[str]
    provenance: dict[str, Any]
    input_files: list[Path]
    warnings: tuple[str, ...]

    def describe(self) -> Description:
        """The headline tables, and the conventions behind them."""
        return display.analysis(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON. Undefined numbers become None."""
        level, migration = self.analysis.level, self.spectra.migration
        quantities = {
            name: {"unit": unit, "models": {model: found.to_dict(level) for model, found in by_model.items()}}
            for name, (unit, by_model) in self.quantities.items()
        }
        return plain(
            {
                "format": FORMAT_VERSION,
                "title": self.analysis.title,
                "provenance": self.provenance,
                "classes": migration.classes,
                "true_energy_edges": self.edges,
                "spectra": quantities,
                "data": {"edges": migration.edges, "outcomes": migration.outcomes, "counts": self.spectra.observed},
                "fits": {name: model.fit for name, model in self.spectra.models.items()},
                "diagnostics": {name: model.diagnostics for name, model in self.spectra.models.items()},
                "comparison": self.comparison,
                "validation": self.validation,
                "notes": display.notes(self),
                "warnings": self.warnings,
            }
        )
