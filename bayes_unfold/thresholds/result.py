"""What `integral_limits` returns, and how its limits depend on the signal's spectrum."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._support import checks
from .._support.display import Description, Result, plain
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent
from ..limits.combined import CombinedLimit
from ..limits.trials import GlobalSignificance, global_significance
from ..spectra.energy import as_given, as_log10
from ..spectra.quoted import checked_text
from . import display
from .combination import Combination, Combiner
from .edges import log_threshold
from .rows import Bands, BinLimit, RangeLimit, ThresholdLimit, bands_of
from .spectrum import PowerLaw, Tabulated, checked_index


@dataclass(frozen=True, eq=False, repr=False)
class IndexScan(Result):
    """The limits on the integral flux, shaped (index, threshold), under several spectral indices."""

    level: float
    indices: Array
    thresholds: Array
    flux: Array
    warnings: tuple[str, ...] = ()

    def describe(self) -> Description:
        """The table that shows this result."""
        return display.index_scan(self)


@dataclass(frozen=True, eq=False, repr=False)
class ModelLimit(Result):
    """The limit on the `factor` by which a model's flux could be multiplied. Below 1, the model is excluded.

    `signal_events` is what the model as given would put in the data, before the classifier.
    """

    name: str
    level: float
    factor: float
    signal_events: float
    log10: bool = field(repr=False)
    table: Tabulated = field(repr=False)
    combination: Combination = field(repr=False)
    warnings: tuple[str, ...] = ()

    @property
    def excluded(self) -> bool:
        """Whether the model as given is excluded at `level`."""
        return self.factor < 1

    @cached_property
    def expected(self) -> Bands:
        """The limits on the factor to expect without a signal."""
        bands = bands_of(self.combination.combined, 1 / self.table.total)
        assert bands is not None
        return bands

    @property
    def energies(self) -> Array:
        """The table's energies, in increasing order and in the scale of the edges."""
        return as_given(self.table.energies, self.log10)

    @property
    def flux(self) -> Array:
        """The model's dΦ/dE at `energies`."""
        return self.table.values

    def integral_flux(self, energies: ByEvent) -> Array:
        """The model's flux above each of these energies."""
        return self.table.above(as_log10(checks.numbers_of(energies, "energies"), self.log10, "energies"))

    def describe(self) -> Description:
        """The table and notes that show this result."""
        return display.model_limit(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON."""
        return super().to_dict() | {"excluded": self.excluded, "expected": plain(self.expected.to_dict())}


@dataclass(frozen=True, eq=False, repr=False)
class IntegralLimits(Result):
    """Limits on a signal's flux above each threshold and within each bin. See `integral_limits`.

    Attributes
    ----------
    integral : tuple
        A row for each threshold. It has the limits `flux` and `fraction`, their bands `expected` and
        `expected_fraction`, the `candidates`, the expected `background`, the `all_particle_flux` and the local
        `significance`. Where there is no limit, numbers are NaN and the rest is None.
    differential : tuple
        A row for each bin from the first threshold up. It has `flux` and the like for the bin from `low` to `high`,
        and the limit `differential` on dΦ/dE at `energy`, with `expected_differential`.
    true_energy : bool
        Whether thresholds and bins are in true energy, and not in reconstructed energy.
    all_particle_from_data : bool
        Whether the fraction's denominator was counted in the data, and not given.
    signal, level, method, spectral_index, log10, unit, exposure_unit
        As they were given.

    Examples
    --------
    >>> import math
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_probabilities([[1, 0], [0, 1]], "predicted", math.inf, ["photon", "proton"])
    >>> data = bu.DataSet([18, 19, math.inf], [response, response], [[0, 9000], [0, 200]], exposure=100)
    >>> [round(row.flux, 4) for row in bu.integral_limits(data, "photon").integral]
    [0.03, 0.03]
    """

    made_by = "integral_limits"

    signal: Hashable
    level: float
    method: str
    spectral_index: float
    log10: bool
    true_energy: bool
    all_particle_from_data: bool
    unit: str
    exposure_unit: str | None
    integral: tuple[ThresholdLimit, ...] = field(repr=False)
    differential: tuple[BinLimit, ...] = field(repr=False)
    combiner: Combiner = field(repr=False)

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]  # they take a fit of each channel
        """Reasons to doubt the numbers."""
        return (*display.gaps(self), *_channel_warnings(self._searches))

    @cached_property
    def _searches(self) -> list[CombinedLimit]:
        """Every search once. An open last bin is the same search as its threshold."""
        rows: list[RangeLimit] = [*self.integral, *self.differential]
        return list({id(row.combined): row.combined for row in rows if row.combined is not None}.values())

    @cached_property
    def significance(self) -> GlobalSignificance | None:
        """The significance of the largest excess, allowing for every threshold and bin that was searched."""
        return global_significance(self._searches) if self._searches else None

    def global_p_value(self, row: RangeLimit) -> float:
        """The p-value of one threshold or bin, allowing for all that were searched.

        Parameters
        ----------
        row : a row of `integral` or of `differential`

        Returns
        -------
        float
            NaN if the row has no limit.

        Examples
        --------
        >>> import math
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[500, 2], [500, 19_998]], "predicted", ["photon", "proton"])
        >>> data = bu.DataSet([18, 19, math.inf], [response, response], [[4, 9000], [0, 200]], exposure=100)
        >>> limits = bu.integral_limits(data, "photon")
        >>> limits.global_p_value(limits.integral[0]) >= limits.integral[0].significance.p_value
        True
        """
        if not any(row is own for own in (*self.integral, *self.differential)):
            raise UnfoldError("row must be one of this result's integral or differential rows")
        if row.combined is None or self.significance is None:
            return math.nan
        position = next(i for i, search in enumerate(self._searches) if search is row.combined)
        return float(self.significance.p_values[position])

    def by_index(self, indices: Sequence[float] = (1.5, 2, 2.5, 3)) -> IndexScan:
        """The limits on the integral flux under other spectral indices.

        Parameters
        ----------
        indices : list of float
            Each above 1.

        Returns
        -------
        IndexScan
            Its `flux` is shaped (index, threshold).

        Examples
        --------
        >>> import math
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_probabilities([[1, 0], [0, 1]], "predicted", math.inf, ["photon", "proton"])
        >>> data = bu.DataSet([18, 19], [response], [[0, 9000]], exposure=100)
        >>> bu.integral_limits(data, "photon").by_index([2, 3]).flux.round(3).tolist()
        [[0.033], [0.03]]
        """
        checked = [checked_index(index) for index in checks.numbers_of(indices, "indices", ndim=1).tolist()]
        if not checked:
            raise UnfoldError("indices is empty")
        thresholds = [row.threshold for row in self.integral]
        logs = [log_threshold(threshold, self.log10) for threshold in thresholds]
        flux = [[self.combiner.power_law(PowerLaw(index, low, math.inf)).flux for low in logs] for index in checked]
        return IndexScan(self.level, np.array(checked), np.array(thresholds), np.array(flux))

    def for_model(self, energies: ByEvent, flux: ByEvent, *, name: str = "model") -> ModelLimit:
        """The limit on a model spectrum's normalisation, from all bins. Each bin takes the cut of its own energy.

        Parameters
        ----------
        energies : array_like
            The table's energies, as logarithms if the edges are.
        flux : array_like
            dΦ/dE at each, per unit of plain energy and of exposure. It is a power law between two rows, and 0
            beyond the table.
        name : str
            What tables and figures call the model.

        Returns
        -------
        ModelLimit
            The limit `factor` on the normalisation, its bands `expected`, and whether the model is `excluded`.

        Examples
        --------
        >>> import math
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_probabilities([[1, 0], [0, 1]], "predicted", math.inf, ["photon", "proton"])
        >>> limits = bu.integral_limits(bu.DataSet([18, 19], [response], [[0, 9000]], exposure=100), "photon")
        >>> model = limits.for_model([18, 19], [1e-19, 1e-21])
        >>> round(model.signal_events), round(model.factor, 2), model.excluded
        (9, 0.33, True)
        """
        table = Tabulated.of(energies, flux, self.log10)
        combination = self.combiner.model(table, table.total)
        if combination.combined is None:
            low, high = as_given(table.energies[[0, -1]], self.log10)
            raise UnfoldError(
                f"the model, from {low:g} to {high:g}, puts no signal in any bin. Give its energies as the edges are"
            )
        return ModelLimit(
            name=checked_text(name, "name"),
            level=self.level,
            factor=combination.flux / table.total,
            signal_events=table.total * combination.combined.exposure,
            log10=self.log10,
            table=table,
            combination=combination,
            warnings=combination.combined.warnings,
        )

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.integral_limits(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON."""
        above = ("threshold", "all_particle_flux", "fraction", "expected_fraction")
        within = ("low", "high", "energy", "differential", "expected_differential")
        return super().to_dict() | {
            "integral": [self._row_dict(row, above) for row in self.integral],
            "differential": [self._row_dict(row, within) for row in self.differential],
            "significance": plain(self.significance),
            "warnings": list(self.warnings),
        }

    def _row_dict(self, row: RangeLimit, own: tuple[str, ...]) -> dict[str, Any]:
        names = (*own, "flux", "expected", "allowance", "candidates", "background", "events", "exposure")
        values = {name: getattr(row, name) for name in names}
        values = {name: value.to_dict() if isinstance(value, Bands) else value for name, value in values.items()}
        local = row.significance.p_value if row.significance else math.nan
        return plain(values | {"local_p_value": local, "global_p_value": self.global_p_value(row)})


def _channel_warnings(searches: Sequence[CombinedLimit]) -> Iterator[str]:
    """The doubts about each bin under each cut, once, although it is a channel of many searches."""
    seen = set()
    for search in searches:
        for channel in search.channels:
            if (key := (channel.name, channel.counts.tobytes())) not in seen:
                seen.add(key)
                yield from replace(search, channels=(channel,)).warnings
