"""Binned results as HEPData tables, which are lists of independent and dependent variables."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._support.display import percent
from .._support.errors import UnfoldError
from .._support.intervals import Interval
from ..spectra.binned import Binned
from ..spectra.quoted import LIMIT_LEVEL, MODELS, Quoted

type Entry = dict[str, Any]

ERROR_LEVEL = 0.68

_MISSING = "-"
"""HEPData's mark for a bin without a value."""
_VALUE_DIGITS, _ERROR_DIGITS = 6, 4
_EXACT_DIGITS = 12
"""For edges, and for covariances, which coarse rounding would leave no longer positive definite."""
_MOST_FILE_BYTES = 10 * 2**20
"""HEPData takes no larger table."""
_COVARIANCE_ROW_BYTES = 170
"""At most, besides the names of the two groups."""


class Heading(NamedTuple):
    """A column's name and unit."""

    name: str
    unit: str | None = None

    def over(self, values: Iterable[Entry], qualifiers: Mapping[str, str] | None = None) -> Entry:
        """The column of these values. Qualifiers tell dependent columns of one name apart."""
        column: Entry = {"header": {"name": self.name}}
        if self.unit is not None:
            column["header"]["units"] = self.unit
        if qualifiers:
            column["qualifiers"] = [{"name": name, "value": value} for name, value in qualifiers.items()]
        return column | {"values": list(values)}


def results_table(results: Mapping[str, Binned], heading: Heading, unit: str) -> Entry:
    """A row for each bin. Each model and group has its values, any limits, and what sets them."""
    central = next(iter(results.values()))
    source_names = {MODELS: f"hadronic model ({', '.join(results)})"}
    columns = []
    for model, result in results.items():
        for series in Quoted.each(result, ERROR_LEVEL):
            qualifiers = {"group": series.name, "model": model}
            if not series.is_limit.all():
                columns.append(heading.over(_measurements(series, source_names), qualifiers))
            if series.is_limit.any():
                limits = ({"value": _number(limit, _VALUE_DIGITS)} for limit in series.limit)
                limit_heading = Heading(f"upper limit on {heading.name}", heading.unit)
                columns.append(limit_heading.over(limits, qualifiers | {"credibility": percent(LIMIT_LEVEL)}))
            sources = ({"value": "prior" if by_prior else "data"} for by_prior in series.prior_dominated)
            columns.append(Heading("set by").over(sources, qualifiers))
    energies = _energy_column(central, range(len(central.edges) - 1), unit)
    return {"independent_variables": [energies], "dependent_variables": columns}


def covariance_table(result: Binned, model: str, heading: Heading, unit: str) -> Entry:
    """A row for each ordered pair of measured values."""
    names = [series.name for series in Quoted.each(result, ERROR_LEVEL)]
    measured = np.flatnonzero(result.established(LIMIT_LEVEL))
    row_bytes = _COVARIANCE_ROW_BYTES + 2 * max(len(name.encode()) for name in names)
    if len(measured) ** 2 * row_bytes > _MOST_FILE_BYTES:
        raise UnfoldError(f"the covariance of {len(measured):,} values is too large for HEPData; give fewer edges")
    rows, columns = (cells.ravel() for cells in np.meshgrid(measured, measured, indexing="ij"))
    independent = []
    for side, cells in {"first": rows, "second": columns}.items():
        bins, groups = np.divmod(cells, len(names))
        independent.append(_energy_column(result, bins, unit, prefix=f"{side} "))
        if len(names) > 1:
            # A bare name such as "1-4" would be refused, as a range of numbers written as text.
            independent.append(Heading(f"{side} group").over({"value": f"group {names[i]}"} for i in groups))
    values = ({"value": _number(value, _EXACT_DIGITS)} for value in result.covariance[rows, columns])
    squared = Heading(f"covariance of {heading.name}", None if heading.unit is None else f"({heading.unit})^2")
    return {"independent_variables": independent, "dependent_variables": [squared.over(values, {"model": model})]}


def _energy_column(result: Binned, bins: Iterable[int], unit: str, prefix: str = "") -> Entry:
    edges = [_number(edge, _EXACT_DIGITS) for edge in result.edges]
    heading = Heading(f"{prefix}true energy", unit)
    if result.log10:
        heading = Heading(f"{prefix}log10(true energy / {unit})")
    return heading.over({"low": edges[i], "high": edges[i + 1]} for i in bins)


def _measurements(series: Quoted, source_names: Mapping[str, str]) -> Iterable[Entry]:
    ranges: dict[str, Interval] = {"stat": series.statistical}
    ranges |= {f"sys,{source_names.get(source, source)}": moved for source, moved in series.systematics.items()}
    for i, median in enumerate(series.median):
        if series.is_limit[i]:
            yield {"value": _MISSING}
            continue
        errors = [_error(label, ends.low[i] - median, ends.high[i] - median) for label, ends in ranges.items()]
        yield {"value": _number(median, _VALUE_DIGITS), "errors": errors}


def _error(label: str, minus: float, plus: float) -> Entry:
    return {"label": label, "asymerror": {"minus": _number(minus, _ERROR_DIGITS), "plus": _number(plus, _ERROR_DIGITS)}}


def _number(value: float, digits: int) -> float | str:
    return _MISSING if np.isnan(value) else float(f"{value:.{digits}g}")
