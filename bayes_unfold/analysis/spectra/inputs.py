"""From an analysis's sources to a migration for each model, and the data's counts."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._support import labels
from ..._support.errors import UnfoldError
from ..._support.safety import about
from ..._support.types import Array
from ...composition.masses import are_elements, mass_numbers
from ...io import matrices
from ...io.migrations import OUTSIDE, count_events, migration_of
from ...spectra.energy import as_given, checked_edges
from ...spectra.migration import Migration
from ..curve_tables import Curve
from ..sources import Sources
from ..thrown import thrown_of
from . import schema
from .curves import read_curves


@dataclass(frozen=True)
class Inputs:
    """What is unfolded, how it is to be reported, and remarks on how it was read. `edges` are of true energy."""

    migrations: dict[str, Migration]
    observed: Array
    edges: Array
    masses: Array | None
    curves: dict[Hashable, Curve]
    remarks: list[str]
    warnings: list[str]


def gather(analysis: schema.Analysis, sources: Sources) -> Inputs:
    """Read every source of an analysis."""
    migrations = _migrations(analysis, sources)
    first = next(iter(migrations.values()))
    remarks, warnings = [], []
    with about("data"):
        if analysis.data.events is None:
            observed = first.align(_given_counts(analysis, sources))
        else:
            observed, counted = count_events(sources.events(analysis.data, analysis.classes), first)
            remarks = [f"Data: {counted.used:,} rows used.", *counted.remarks("Data")]
            if incomplete := counted.skipped.total() - counted.skipped[OUTSIDE]:
                warnings.append(
                    f"{incomplete:,} rows of the data lack a value and are left out. The fluxes are too low unless the "
                    "simulation loses such events too."
                )
    edges = _true_edges(analysis, migrations)
    curves: dict[Hashable, Curve] = {}
    if analysis.spectra.curves is not None:
        curves, unused = read_curves(sources.paths([analysis.spectra.curves])[0], first, edges)
        if unused:
            remarks.append(f"Curves: columns that name no class are not drawn ({labels.listed(unused)}).")
    masses = None
    if len(first.classes) > 1 and (analysis.posterior.masses or are_elements(first.classes)):
        masses = mass_numbers(first.classes, analysis.posterior.masses)
    return Inputs(
        migrations=migrations,
        observed=observed,
        edges=edges,
        masses=masses,
        curves=curves,
        remarks=remarks,
        warnings=warnings,
    )


def _true_edges(analysis: schema.Analysis, migrations: dict[str, Migration]) -> Array:
    """The bins asked for, or else the first model's default. Every model must have been thrown across them."""
    first = next(iter(migrations.values()))
    edges = np.array(analysis.spectra.edges or as_given(first.measured_edges, first.log10))
    for name, migration in migrations.items():
        with about(f"spectra.edges, for the response {name!r}"):
            migration.true_edges(edges)
    return edges


def _migrations(analysis: schema.Analysis, sources: Sources) -> dict[str, Migration]:
    """The first response settles the order of the classes and the score bins for all."""
    log10 = analysis.energy.log10
    edges = checked_edges(analysis.energy.edges, log10, "energy.edges")
    classes = labels.names_of(analysis.classes, None, "classes") or None
    bins: Any = None
    if score := analysis.score:
        bins = [score.cut] if score.cut is not None else score.edges or score.bins
    migrations = {}
    for source in analysis.response:
        with about(f"response {source.name!r}"):
            thrown = thrown_of(source.thrown, log10)
            migration = migration_of(sources.events(source, analysis.classes), edges, thrown, log10, classes, bins)
        migrations[source.name] = migration
        classes, bins = migration.classes, migration.bins.edges[0] if migration.bins else None
    return migrations


def _given_counts(analysis: schema.Analysis, sources: Sources) -> Any:
    """The counts of each bin, from its file or from the analysis. Unnamed ones follow any declared `outcomes`."""
    data = analysis.data
    rows = [matrices.read_observed(path) for path in sources.paths(data.file)] if data.file else data.counts
    if not isinstance(rows, list):
        return rows  # with named columns
    if len(rows) != analysis.bins:
        raise UnfoldError(f"counts needs one entry for each of the {analysis.bins} energy bins, not {len(rows)}")
    if not analysis.outcomes:
        return rows
    outcomes = labels.names_of(analysis.outcomes, None, "outcomes")

    def named(row: Any) -> Mapping[Hashable, float]:
        return dict(zip(outcomes, labels.ordered(np.atleast_1d(row), outcomes, "counts"), strict=True))

    return [row if isinstance(row, Mapping) else named(row) for row in rows]
