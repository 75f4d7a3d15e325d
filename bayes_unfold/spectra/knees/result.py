"""The posterior of broken power laws: where the knees lie, and whether the data show them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._support import checks, intervals, labels
from ..._support.display import Description, Result, plain
from ..._support.errors import UnfoldError
from ..._support.types import Array, ByEvent, Names
from ...response.binning import bin_names
from ...samplers.stopping import Diagnostics
from .. import display
from ..energy import ROUNDING, as_given, as_log10
from ..folding import Folding
from ..goodness import FoldedFit
from ..migration import Migration
from .broken_laws import BrokenLaws
from .fitted import Fitted

if TYPE_CHECKING:
    import xarray as xr

_LOCATED_LEVEL = 0.95
_FOLDED_DRAWS = 400
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)
_PANEL_WIDTH = 0.05
"""In log10 E. Three nodes on such a panel integrate even the sharpest knee to a part in 10,000."""
_PARAMETERS = ("knee_energy", "index_below", "index_above", "normalisation", "sharpness")


@dataclass(frozen=True, eq=False, repr=False)
class Knees(Result):
    """Converged draws of a smoothly broken power law for each class. Each parameter is a `Fitted`.

    Attributes
    ----------
    migration : Migration
        The simulation.
    observed : ndarray
        The data's counts (bin, outcome).
    exposure : float
        What the particles arriving are divided by to give a flux.
    charges : ndarray or None
        Each class's charge, if the knees are tied by rigidity.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> knees = bu.fit_knees(showers.migration, showers.observed, seed=1, rigidity=True)
    >>> knees.flux([15.2, 15.6, 16]).mean.shape, knees.density([15, 15.5, 16]).mean.shape
    ((2, 4), (3, 4))
    """

    made_by = "fit_knees"

    migration: Migration = field(repr=False)
    observed: Array
    exposure: float
    charges: Array | None
    laws: BrokenLaws = field(repr=False)
    terms: Array = field(repr=False)
    """Draws (chain, draw, class, term) of each law's level, index and steepening."""
    shapes: Array = field(repr=False)
    """Draws (chain, draw, ...) of the logarithms of the knees or the rigidity, and then of the sharpness."""
    diagnostics: Diagnostics
    seed: int

    @property
    def classes(self) -> Names:
        """The true classes."""
        return self.migration.classes

    @property
    def knee_energy(self) -> Fitted:
        """Where each class's index is halfway between its two values, in the migration's scale of energy."""
        return self._fitted_energy("knee energy", self.laws.knees(self.shapes))

    @property
    def knee_rigidity(self) -> Fitted | None:
        """The knee energy of a charge of 1; None unless the knees are tied."""
        return None if self.charges is None else self._fitted_energy("knee rigidity", self.shapes[..., 0])

    @property
    def index_below(self) -> Fitted:
        """Each class's γ in dΦ/dE ∝ E^−γ, far below its knee."""
        return self._fitted("index below", self.terms[..., 1])

    @property
    def index_above(self) -> Fitted:
        """Each class's γ far above its knee."""
        return self._fitted("index above", self.terms[..., 1] + self.terms[..., 2])

    @property
    def sharpness(self) -> Fitted:
        """How abruptly the index changes. All classes share it."""
        return self._fitted("sharpness", 10 ** self.shapes[..., -1])

    @property
    def reference_energy(self) -> float:
        """The true energy at which `normalisation` is given, in the migration's scale."""
        return float(as_given(self.laws.pivot, self.migration.log10))

    @property
    def normalisation(self) -> Fitted:
        """Each class's dΦ/dlog10 E at `reference_energy`."""
        return self._fitted("normalisation", np.exp(self.terms[..., 0]) / self.exposure)

    @cached_property
    def located(self) -> Array:
        """Whether each class's index is shown to change, at a knee within the measured energies, both at 95%."""
        knee = intervals.equal_tailed(np.concatenate(self.laws.knees(self.shapes)), _LOCATED_LEVEL)
        steepening = intervals.equal_tailed(np.concatenate(self.terms[..., 2]), _LOCATED_LEVEL)
        low, high = self.migration.sensitive_range
        return (low < knee.low) & (knee.high < high) & ((steepening.low > 0) | (steepening.high < 0))

    @cached_property
    def fit(self) -> FoldedFit:
        """The goodness of fit, with the folded counts and the residuals."""
        some = slice(None, None, max(math.prod(self.shapes.shape[:2]) // _FOLDED_DRAWS, 1))
        densities = self.laws.density(self.terms[:, some], self.shapes[:, some], self.migration.cell_centres)
        means, variances = Folding.of(self.migration).counts(np.concatenate(densities))
        mean, variance = means.mean(0), variances.mean(0)
        # Each parameter that the data fix lets the folded counts vary by one unit of their noise in all.
        fitted_parameters = float((means.var(0) / (mean + variance)).sum())
        complaint = (
            "Broken power laws do not describe these data (goodness of fit p = {p_value:.2g}), so no interval here "
            "can be trusted. Look at the residuals, and at the result of unfold_spectra."
        )
        return FoldedFit.of_counts(self.observed, mean, variance, fitted_parameters, complaint)

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        """Reasons to doubt the numbers."""
        found = [*self.migration.warnings, *self.fit.warnings]
        if missing := [name for name, located in zip(self.classes, self.located, strict=True) if not located]:
            found.append(
                f"The data do not locate a knee for {labels.listed(missing)}: there may be none, or it may lie beyond "
                "the measured energies. That knee's energy and indices may be set by the priors, or by a tie to "
                "other classes."
            )
        return tuple(found)

    def density(self, energies: ByEvent) -> Fitted:
        """The fitted curves: dΦ/dlog10 E, which is E ln(10) dΦ/dE.

        Parameters
        ----------
        energies : array_like
            True energies within the thrown range, as logarithms if the migration's energies are.

        Returns
        -------
        Fitted
            Shaped (energy, class).

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> knees = bu.fit_knees(showers.migration, showers.observed, seed=1, rigidity=True)
        >>> knees.density([15.5, 16, 16.5]).interval(0.68).low.shape
        (3, 4)
        """
        logs = as_log10(checks.numbers_of(energies, "energies", ndim=1), self.migration.log10, "energies")
        ends = self.migration.cell_edges[[0, -1]]
        if not 1 <= len(logs) <= checks.MAX_ENERGY_BINS:
            raise UnfoldError(f"energies must be from 1 to {checks.MAX_ENERGY_BINS:,} numbers")
        if logs.min() < ends[0] - ROUNDING or logs.max() > ends[1] + ROUNDING:
            low, high = as_given(ends, self.migration.log10)
            raise UnfoldError(f"energies must lie within the thrown range of true energy, from {low:g} to {high:g}")
        return self._fitted("dΦ/dlog10 E", np.stack([self._density(log[None])[..., 0] for log in logs], axis=-2))

    def flux(self, edges: ByEvent | None = None) -> Fitted:
        """Each class's flux: the fitted curve's integral over each bin of true energy.

        Parameters
        ----------
        edges : array_like, optional
            As for `Spectra.flux`, and with the same default.

        Returns
        -------
        Fitted
            Shaped (bin, class).

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> knees = bu.fit_knees(showers.migration, showers.observed, seed=1, rigidity=True)
        >>> (knees.flux([15.4, 16]).mean / showers.flux([15.4, 16])).round(1)
        array([[1., 1., 1., 1.]])
        """
        fluxes = []
        for low, high in pairwise(self._log_edges(edges)):
            panels = np.linspace(low, high, math.ceil((high - low) / _PANEL_WIDTH) + 1)
            half = (panels[1] - panels[0]) / 2
            fluxes.append(half * sum(self._density(start + half * (1 + _NODES)) @ _WEIGHTS for start in panels[:-1]))
        return self._fitted("flux", np.stack(fluxes, axis=-2))

    def to_arviz(self, edges: ByEvent | None = None) -> "xr.DataTree":
        """The draws of the parameters and the fluxes, and the data, as an ArviZ DataTree.

        Parameters
        ----------
        edges : array_like, optional
            The bins of the tree's `flux`.

        Returns
        -------
        xarray.DataTree
            It also has `prior`, `log_prior` and `log_likelihood`, for checks of the prior.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> showers = bu.toy_showers(seed=1)
        >>> knees = bu.fit_knees(showers.migration, showers.observed, seed=1, rigidity=True)
        >>> knees.to_arviz()["posterior"]["knee_energy"].dims
        ('chain', 'draw', 'class')
        """
        from arviz_base import from_dict

        from .log_terms import prior_groups

        draws = {name: parameter.draws for name, parameter in self.parameters.items()}
        dims = {name: ["class"] for name, values in draws.items() if values.ndim == 3}
        tree = from_dict(
            {
                "posterior": draws | {"flux": self.flux(edges).draws},
                "observed_data": {"observed": self.observed.astype(np.int64)},
            },
            dims=dims | {"flux": ["true_energy", "class"], "observed": ["energy", "outcome"]},
            coords={
                "class": list(map(str, self.classes)),
                "true_energy": bin_names(as_given(self._log_edges(edges), self.migration.log10)),
                "energy": self.migration.bin_names,
                "outcome": list(map(str, self.migration.outcomes)),
            },
        )
        return prior_groups(self, edges).added_to(tree)

    @property
    def parameters(self) -> dict[str, Fitted]:
        """Every parameter, by the name of its attribute."""
        names = _PARAMETERS if self.charges is None else ("knee_rigidity", *_PARAMETERS)
        return {name: getattr(self, name) for name in names}

    def describe(self) -> Description:
        """The parameters, with the fit and the sampling."""
        return display.knees(self)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The result as plain data for JSON, with intervals at `level`."""
        parameters = {name: parameter.to_dict(level) for name, parameter in self.parameters.items()}
        others = {name: getattr(self, name) for name in ("classes", "reference_energy", "located", "fit", "warnings")}
        return super().to_dict() | parameters | plain(others)

    def _log_edges(self, edges: ByEvent | None) -> Array:
        return self.migration.measured_edges if edges is None else self.migration.true_edges(edges)

    def _density(self, logs: Array) -> Array:
        return self.laws.density(self.terms, self.shapes, logs) / self.exposure

    def _fitted(self, name: str, draws: Array) -> Fitted:
        return Fitted(name, draws, self.warnings, self.diagnostics.least_ess)

    def _fitted_energy(self, name: str, logs: Array) -> Fitted:
        return self._fitted(f"log10 {name}" if self.migration.log10 else name, as_given(logs, self.migration.log10))
