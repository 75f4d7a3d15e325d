"""The quantities that an analysis of spectra reports, each under every model."""

from collections.abc import Callable
from typing import NamedTuple

from ..._support.display import format_number
from ..._support.types import Array
from ...spectra.binned import Binned
from ...spectra.posterior import Spectra
from . import schema


class Quantity(NamedTuple):
    """One quantity's unit, which is empty for a pure number, and its posterior under each model."""

    unit: str
    by_model: dict[str, Binned]

    @property
    def central(self) -> Binned:
        """Under the first model."""
        return next(iter(self.by_model.values()))


def quantities(analysis: schema.Analysis, spectra: Spectra, edges: Array, masses: Array | None) -> dict[str, Quantity]:
    """By the name of their files. One class has only those of all particles."""
    power, energy, exposure = analysis.spectra.power, analysis.energy.unit, analysis.spectra.exposure_unit
    integrated, differential = f"1/({exposure})", f"1/({energy} {exposure})"
    scaled = f"{energy}^{format_number(power - 1)}/({exposure})"

    def of(unit: str, formula: Callable[[Spectra], Binned]) -> Quantity:
        return Quantity(unit, {name: formula(model) for name, model in spectra.models.items()})

    found = {}
    if len(spectra.classes) > 1:
        found["flux"] = of(integrated, lambda model: model.flux(edges))
        found["differential_flux"] = of(differential, lambda model: model.differential_flux(edges))
        if power:
            found["scaled_flux"] = of(scaled, lambda model: model.differential_flux(edges, power))
        found["fractions"] = of("", lambda model: model.fractions(edges))
        if masses is not None:
            found["mean_log_mass"] = of("", lambda model: model.mean_log_mass(edges, masses))
        found["spectral_index"] = of("", lambda model: model.spectral_index(edges))
    found["all_particle"] = of(integrated, lambda model: model.all_particle(edges))
    found["all_particle_differential"] = of(differential, lambda model: model.differential_flux(edges, total=True))
    if power:
        found["all_particle_scaled"] = of(scaled, lambda model: model.differential_flux(edges, power, total=True))
    found["all_particle_index"] = of("", lambda model: model.spectral_index(edges, total=True))
    return found
