"""From an analysis's sources to a response and counts for each model and energy bin."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .. import counting, labels
from ..binning import ScoreBins
from ..errors import UnfoldError
from ..files import events, matrices
from ..files.safety import about
from ..files.tally import Tally, tally
from ..response import Response
from . import schema

_SAMPLE_FOR_BINS = 200_000


@dataclass
class Inputs:
    """Responses are built on demand, so that one bin's fault does not stop the others."""

    bins: list[str]
    responses: dict[str, list[Callable[[], Response]]] = field(default_factory=dict)
    observed: list[Any] | None = None
    files: list[Path] = field(default_factory=list)
    frame_hashes: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def gather(analysis: schema.Analysis, base: Path) -> Inputs:
    edges = analysis.energy.edges if analysis.energy else None
    inputs = Inputs([f"{low:g} to {high:g}" for low, high in pairwise(edges)] if edges else ["all"])
    tables = {source.name: _events(source, base, inputs) for source in analysis.response if source.events is not None}
    rule = _score_bins(analysis, next(iter(tables.values()))) if analysis.response[0].score else None

    def count(table: events.Events, what: str) -> Tally:
        counted = tally(table, edges, rule.edges[0].tolist() if rule else ())
        if rule:
            names = rule.names
            counted.sums = {(where, b, names[a]): sums for (where, b, a), sums in counted.sums.items()}
        inputs.remarks += [f"{what}: {counted.used:,} rows used.", *counted.remarks(what)]
        return counted

    classes, outcomes = analysis.classes, rule.names if rule else analysis.outcomes
    for source in analysis.response:
        with about(f"response {source.name!r}"):
            if source.events is None:
                makers = _matrices(source, analysis, base, inputs)
            else:
                counted = count(tables[source.name], f"Response {source.name}")
                classes = classes or counted.classes()
                labels.positions(counted.names(1), tuple(classes), "true")
                makers = [partial(_from_tally, counted, i, classes, outcomes, rule) for i in range(analysis.bins)]
        inputs.responses[source.name] = makers

    if data := analysis.data:
        if data.events is not None:
            with about("data"):
                counted = count(_events(data, base, inputs), "Data")
            inputs.observed = [counted.observed(i) for i in range(analysis.bins)]
        elif data.file:
            inputs.observed = [matrices.read_observed(path) for path in _paths(data.file, base, inputs)]
        else:
            inputs.observed = _per_bin(data.counts, analysis, "data.counts")
    return inputs


def _paths(names: list[Any], base: Path, inputs: Inputs) -> list[Path]:
    if not all(isinstance(name, str | Path) for name in names):
        raise UnfoldError(f"file must be a path or a list of paths, not {names!r:.60}")
    inputs.files += (paths := [base / name for name in names])
    return paths


def _per_bin(counts: Any, analysis: schema.Analysis, key: str) -> list[Any]:
    if analysis.energy is None:
        return [counts]
    if not isinstance(counts, list | tuple) or len(counts) != analysis.bins:
        raise UnfoldError(f"{key} needs one entry for each of the {analysis.bins} energy bins")
    return list(counts)


def _events(source: schema.Data, base: Path, inputs: Inputs) -> events.Events:
    given = source.events or []
    paths = events.expand([item for item in given if isinstance(item, str | Path)], base)
    inputs.files += paths
    table = events.Events([*paths, *(x for x in given if not isinstance(x, str | Path))], source.columns, source.tree)
    for name, frame in replace(table, sources=table.sources[len(paths) :]).frames():
        digest = hashlib.sha256()
        with events.reading(name):
            for batch in frame.collect_batches():
                digest.update(batch.hash_rows().to_numpy().tobytes())
        inputs.frame_hashes[f"data frame {len(inputs.frame_hashes) + 1}"] = digest.hexdigest()
    return table


def _score_bins(analysis: schema.Analysis, table: events.Events) -> ScoreBins:
    """One rule for all energy bins and models, from the first response."""
    score = analysis.score or schema.Score()
    if score.cut is not None or score.edges:
        return ScoreBins((np.array(score.edges if score.cut is None else [score.cut], dtype=float),))
    sample, _ = events.load(table, _SAMPLE_FOR_BINS)
    if analysis.energy:
        sample = sample.filter(sample["energy"].is_between(analysis.energy.edges[0], analysis.energy.edges[-1]))
    if sample.is_empty():
        raise UnfoldError("the first response has no usable events")
    weights = np.prod(
        [np.ones(len(sample)), *(sample[role].to_numpy() for role in ("weight", "count") if role in sample)], 0
    )
    codes, _ = counting.encode(sample["true"], "true")
    return ScoreBins.choose(sample["score"].to_numpy(), codes, weights, score.bins, parts=analysis.bins)


def _from_tally(counted: Tally, where: int, classes: Any, outcomes: Any, rule: ScoreBins | None) -> Response:
    return replace(Response.from_table(*counted.table(where), classes, outcomes), bins=rule)


def _matrices(source: schema.Simulation, analysis: schema.Analysis, base: Path, inputs: Inputs) -> list[Any]:
    def from_file(path: Path) -> Response:
        response, named = matrices.read_named_response(path, source.rows, source.test_size)
        if named or not analysis.classes:
            return response.reordered(analysis.classes)
        classes = labels.names_of(analysis.classes, len(response.classes), "classes")
        outcomes = labels.names_of(analysis.outcomes or classes, len(response.outcomes), "outcomes")
        return replace(response, classes=classes, outcomes=outcomes)

    def in_place(counts: Any) -> Response:
        rows, names = source.rows or "", (analysis.classes, analysis.outcomes)
        if source.test_size is None:
            return Response.from_counts(counts, rows, *names)
        return Response.from_probabilities(counts, rows, source.test_size, *names)

    if source.file:
        return [partial(from_file, path) for path in _paths(source.file, base, inputs)]
    return [partial(in_place, counts) for counts in _per_bin(source.counts, analysis, "counts")]


def hashes(inputs: Inputs, base: Path) -> dict[str, str]:
    """SHA-256 of each input, by its path from the analysis file."""
    found = {}
    for path in inputs.files:
        with about(path), path.open("rb") as file:
            name = path.relative_to(base) if path.is_relative_to(base) else path
            found[name.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return found | inputs.frame_hashes
