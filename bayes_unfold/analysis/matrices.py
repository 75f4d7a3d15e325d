"""Responses given as matrices, in the order of names that the analysis declares."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from .._support import labels
from .._support.errors import UnfoldError
from ..io import matrices
from ..response.response import Response
from . import source_schema
from .settings import Analysis
from .sources import Sources


def per_bin(counts: Any, analysis: Analysis, key: str) -> list[Any]:
    """Counts that are written in place, as a list with an entry for each bin."""
    if analysis.energy is None:
        return [counts]
    if not isinstance(counts, list | tuple) or len(counts) != analysis.bins:
        raise UnfoldError(f"{key} needs one entry for each of the {analysis.bins} energy bins")
    return list(counts)


def response_makers(source: source_schema.Simulation, analysis: Analysis, sources: Sources) -> list[Any]:
    """For each bin, a function that builds its response, once."""
    design: dict[str, Any] = {"sampled": source.design, "among_observed": source.among_observed}

    def from_file(path: Path) -> Response:
        test_size = source.test_size
        if test_size is not None and not np.isscalar(test_size) and (analysis.classes or analysis.outcomes):
            # It follows the declared names, but the reader takes it in the file's order, which a first reading gives.
            in_file = _with_declared_names(matrices.read_response(path, source.rows, math.inf), analysis)
            declared = _in_declared_order(in_file, analysis).classes
            sizes = labels.broadcast(test_size, declared, "test_size")
            test_size = sizes[labels.positions(in_file.classes, declared, "classes")]
        response = matrices.read_response(path, source.rows, test_size, **design)
        return _in_declared_order(_with_declared_names(response, analysis), analysis)

    def in_place(counts: Any) -> Response:
        assert source.rows  # the schema asks for it beside counts
        rows, names = source.rows, (analysis.classes, analysis.outcomes)
        if source.test_size is None:
            return _in_declared_order(Response.from_counts(counts, rows, *names, **design), analysis)
        return _in_declared_order(Response.from_probabilities(counts, rows, source.test_size, *names), analysis)

    if source.binary_test:
        return [cache(partial(_from_sensitivity, source, analysis))]
    if source.file:
        return [cache(partial(from_file, path)) for path in sources.paths(source.file)]
    return [cache(partial(in_place, counts)) for counts in per_bin(source.counts, analysis, "counts")]


def _from_sensitivity(source: source_schema.Simulation, analysis: Analysis) -> Response:
    """A yes-or-no test. Its outcomes are named after the classes, unless they are declared as positive and negative."""
    response = Response.from_sensitivity(**source.binary_test)
    classes = labels.names_of(analysis.classes or response.classes, 2, "classes")
    if source.positive is None and None in labels.find(classes, response.classes):
        raise UnfoldError(
            f"the key positive is missing; it says whose sensitivity this is, of {labels.listed(classes)}"
        )
    if labels.positions([source.positive or response.classes[0]], classes, "positive") != [0]:
        classes = classes[::-1]
    keeps_outcomes = analysis.outcomes and None not in labels.find(analysis.outcomes, response.outcomes)
    named = replace(response, classes=classes, outcomes=response.outcomes if keeps_outcomes else classes)
    return _in_declared_order(named, analysis)


def _with_declared_names(response: Response, analysis: Analysis) -> Response:
    """Name the axes that a file leaves numbered."""
    classes, outcomes = response.classes, response.outcomes
    if analysis.classes and classes == tuple(range(len(classes))):
        classes = labels.names_of(analysis.classes, len(classes), "classes")
    if outcomes == tuple(range(len(outcomes))):
        if analysis.outcomes:
            outcomes = labels.names_of(analysis.outcomes, len(outcomes), "outcomes")
        elif len(outcomes) == len(classes):
            outcomes = classes
    return replace(response, classes=classes, outcomes=outcomes)


def _in_declared_order(response: Response, analysis: Analysis) -> Response:
    """If only one of `classes` and `outcomes` is declared, it also orders its namesakes on the other axis."""
    return response.reordered(
        analysis.classes or following(response.classes, analysis.outcomes or ()),
        analysis.outcomes or following(response.outcomes, analysis.classes or ()),
    )


def following(names: Sequence[Any], order: Sequence[Any]) -> list[Any]:
    """`names`, with those that `order` has put in its order. The others keep their places."""
    ranks = dict(zip(names, labels.find(names, tuple(order)), strict=True))
    ranked = {name: rank for name, rank in ranks.items() if rank is not None}
    in_order = iter(sorted(ranked, key=ranked.__getitem__))
    return [next(in_order) if name in ranked else name for name in names]
