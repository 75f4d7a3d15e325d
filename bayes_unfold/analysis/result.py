"""An analysis's results."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._support.display import Description, Result, Table, plain
from ..classifiers.ranking import Ranking
from ..validation.result import Validation
from . import display, summary
from .search.result import Flux, Search
from .settings import Common
from .solve import Solved
from .summary import LimitRow, QuantityRow

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class AnalysisResult(Result):
    """Everything that an analysis computed.

    Attributes
    ----------
    analysis
        The checked settings.
    solved : dict
        `solved[model][i]` holds the results for energy bin i under that model. The first model gives central values.
        Several data sets follow one another, each with all of its bins.
    search
        If there is a `[limit]`, the limits of all data sets together: rows in `integral`, `differential`, `by_index`
        and `spectra`, and in `weakest` the same limits as `bu.plots` takes them.
    fluxes : list
        The flux limits of each bin, if the analysis gives an exposure.
    rankings, validations : dict
        By bin, the models ranked by cost, and the coverage in toys.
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
    >>> import bayes_unfold as bu
    >>> settings = {
    ...     "format": 1,
    ...     "seed": 1,
    ...     "classes": ["proton", "iron"],
    ...     "data": {"counts": [3100, 6900]},
    ...     "response": {"rows": "predicted", "counts": [[8000, 1000], [2000, 9000]]},
    ...     "validation": {"toys": 0},
    ... }
    >>> bu.run_analysis(settings).solved["simulation"][0].posterior.mean.round(2).tolist()
    [0.3, 0.7]
    """

    analysis: Common
    solved: dict[str, list[Solved]]
    search: Search | None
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
    def each_solved(self) -> list[Solved]:
        """The result of every bin under every model, bin by bin."""
        return [found for models in self.bins for found in models]

    @property
    def central_model(self) -> str:
        """The first model or, if that has no composition in any bin, the first that has."""
        unfolded = [model for model, row in self.solved.items() if any(found.posterior for found in row)]
        return next(iter(unfolded or self.solved))

    def composition(self, central: bool = True) -> list[QuantityRow]:
        """The fraction of each class in each bin.

        Parameters
        ----------
        central : bool
            Whether to give the central model's rows only, or those of every model.

        Returns
        -------
        list of QuantityRow
            Each has `bin`, `model`, `quantity`, `mean`, `sd`, the interval's `low` and `high`, `established`, and the
            range of all models' means, from `models_low` to `models_high`, and `data_set`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> settings = {
        ...     "format": 1,
        ...     "seed": 1,
        ...     "classes": ["proton", "iron"],
        ...     "data": {"counts": [3100, 6900]},
        ...     "response": {"rows": "predicted", "counts": [[8000, 1000], [2000, 9000]]},
        ...     "validation": {"toys": 0},
        ... }
        >>> [(row.quantity, round(row.mean, 2)) for row in bu.run_analysis(settings).composition()]
        [('proton', 0.3), ('iron', 0.7)]
        """
        rows = summary.over_models(summary.fraction_rows, self.bins, self.analysis.level)
        return self._of_central_model(rows) if central else rows

    def mean_log_mass(self, central: bool = True) -> list[QuantityRow]:
        """⟨ln A⟩ in each bin, if the classes are elements or have been given masses.

        Parameters
        ----------
        central : bool
            Whether to give the central model's rows only, or those of every model.

        Returns
        -------
        list of QuantityRow
            With the same fields as the rows of `composition`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> settings = {
        ...     "format": 1,
        ...     "seed": 1,
        ...     "classes": ["proton", "iron"],
        ...     "data": {"counts": [3100, 6900]},
        ...     "response": {"rows": "predicted", "counts": [[8000, 1000], [2000, 9000]]},
        ...     "validation": {"toys": 0},
        ... }
        >>> [round(float(row.mean), 1) for row in bu.run_analysis(settings).mean_log_mass()]
        [2.8]
        """
        rows = summary.over_models(summary.mass_rows, self.bins, self.analysis.level)
        return self._of_central_model(rows) if central else rows

    def _of_central_model(self, rows: list[QuantityRow]) -> list[QuantityRow]:
        model = self.central_model
        return [row for row in rows if row.model == model]

    def limit_rows(self) -> list[LimitRow]:
        """The weakest limit of each bin of each data set alone, where it has one."""
        return [row for row in map(summary.weakest_limit, self.bins) if row is not None]

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.analysis(self)

    def named_tables(self, full_precision: bool = False) -> dict[str, Table]:
        """Every table by file name; with `full_precision`, as plain numbers for every model."""
        return display.named_tables(self, full_precision)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON. Undefined numbers become None."""
        return plain(
            {
                "format": FORMAT_VERSION,
                "title": self.analysis.title,
                "provenance": self.provenance,
                "composition": [row._asdict() for row in self.composition()],
                "mean_log_mass": [row._asdict() for row in self.mean_log_mass()],
                "fluxes": self.fluxes,
                "search": self.search,
                "results": [_solved_as_dict(found, self.analysis.level) for found in self.each_solved],
                "rankings": self.rankings,
                "validations": self.validations,
                "notes": display.notes(self),
                "warnings": self.warnings,
            }
        )


def _solved_as_dict(found: Solved, level: float) -> dict[str, Any]:
    """The posterior and ⟨ln A⟩ do not know the analysis's level, so they are given it here."""
    record = plain(dataclasses.replace(found, posterior=None, mean_log_mass=None))
    if found.posterior:
        record["posterior"] = found.posterior.to_dict(level)
    if found.mean_log_mass:
        record["mean_log_mass"] = found.mean_log_mass.to_dict(level)
    return record
