"""The results of an analysis whose data come in groups."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..._support.display import Description, Result, plain
from ...composition.groups.combination import Combination
from ...composition.groups.result import Groups
from ..result import FORMAT_VERSION
from ..settings import Analysis
from . import display, rows


@dataclass(frozen=True, eq=False, repr=False)
class GroupsAnalysisResult(Result):
    """Everything that an analysis of groups computed.

    Attributes
    ----------
    analysis
        The checked settings.
    groups : dict
        Each model's `Groups`, as `unfold_groups` gives them. The first model gives the central values.
    combinations : dict
        For each model, a list of the groups' mean, then any differences, then any trend.
    group_rows, combination_rows : list
        The same as rows for every model, each with the range of all models' means.
    remarks : list of str
        How the inputs were read.
    provenance : dict
        The version, the seed, the design, the settings and the SHA-256 of each input.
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
    ...     "data": {"counts": {"May": [3100, 6900], "June": [3800, 6200]}},
    ...     "response": {"rows": "predicted", "counts": [[800, 100], [200, 900]]},
    ...     "groups": {"differences": [["June", "May"]]},
    ... }
    >>> mean, difference = bu.run_analysis(settings).combinations["simulation"]
    >>> difference.mean.round(2)
    array([ 0.1, -0.1])
    """

    analysis: Analysis
    groups: dict[str, Groups]
    combinations: dict[str, list[Combination]]
    remarks: list[str]
    provenance: dict[str, Any]
    input_files: list[Path]
    warnings: tuple[str, ...]

    @property
    def central_model(self) -> str:
        """The first model."""
        return next(iter(self.groups))

    @cached_property
    def group_rows(self) -> list[rows.GroupRow]:
        """A row for each model, group and class."""
        return rows.of_groups(self.groups)

    @cached_property
    def combination_rows(self) -> list[rows.CombinationRow]:
        """A row for each model, combination and class."""
        return rows.of_combinations(self.combinations)

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return Description(list(display.tables(self).values()), display.notes(self))

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON. Undefined numbers become None."""
        return plain(
            {
                "format": FORMAT_VERSION,
                "title": self.analysis.title,
                "provenance": self.provenance,
                "groups": [row._asdict() for row in self.group_rows],
                "combinations": [row._asdict() for row in self.combination_rows],
                "results": [
                    {"model": model, "groups": groups, "combinations": self.combinations[model]}
                    for model, groups in self.groups.items()
                ],
                "notes": self.notes(),
                "warnings": self.warnings,
            }
        )
