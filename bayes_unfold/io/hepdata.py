"""Spectra as a HEPData submission: submission.yaml, which lists the tables, and a file for each table."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from .._support import checks
from .._support.arguments import checked
from .._support.display import percent
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about, real_path, write_files
from .._support.types import ByEvent, ByName
from ..composition.masses import are_elements, mass_numbers
from ..spectra.binned import Binned
from ..spectra.posterior import Spectra
from ..spectra.quoted import LIMIT_LEVEL, checked_text, per_exposure
from ..version import __version__
from .hepdata_tables import ERROR_LEVEL, Heading, covariance_table, results_table

_DEFAULT_TITLE = "Spectra in true energy"
_CONVENTIONS = (
    f"Values are posterior medians. The error 'stat' is the central {percent(ERROR_LEVEL)} interval, from the finite "
    "size of both the data and the simulation. Each error 'sys' is the range over which one source moves the median. "
    f"Where a group is not established it has no value, and a further column gives its {percent(LIMIT_LEVEL)} upper "
    "limit. Results that are 'set by' the prior follow mostly from the assumed smoothness, not from the data. Bins and "
    "groups are correlated."
)


class _Quantity(NamedTuple):
    """What one table gives, under each model by name."""

    file_stem: str
    name: str
    description: str
    heading: Heading
    results: Mapping[str, Binned]
    has_covariance: bool = True


@checked
def hepdata_files(
    spectra: Spectra,
    edges: ByEvent | None = None,
    *,
    unit: str = "eV",
    exposure_unit: str | None = None,
    masses: ByName | None = None,
    title: str = _DEFAULT_TITLE,
) -> dict[str, str]:
    """The text of each file that `write_hepdata` writes, by its name."""
    unit, title = checked_text(unit, "unit"), checked_text(title, "title")
    edges = spectra.default_edges if edges is None else checks.numbers_of(edges, "edges")
    flux_heading = Heading("dΦ/dE", f"{unit}^-1 {per_exposure(exposure_unit)}")
    comment = [title, f"Unfolded in mass and energy by bayes_unfold {__version__}.", _CONVENTIONS]
    comment += [f"Warning: {warning}" for warning in spectra.warnings]
    documents: list[dict[str, Any]] = [{"comment": "\n\n".join(comment)}]
    files = {}

    def add(file_name: str, name: str, description: str, table: dict[str, Any]) -> None:
        keywords = [{"name": "phrases", "values": ["Cosmic Rays"]}]
        documents.append({"name": name, "description": description, "keywords": keywords, "data_file": file_name})
        files[file_name] = _as_yaml([table])

    for quantity in _quantities(spectra, edges, flux_heading, masses):
        table = results_table(quantity.results, quantity.heading, unit)
        add(f"{quantity.file_stem}.yaml", quantity.name, f"{quantity.description} {_CONVENTIONS}", table)
        central = quantity.results[spectra.model]
        if quantity.has_covariance and central.established(LIMIT_LEVEL).any():
            description = f"Statistical covariance of the table '{quantity.name}'. Upper limits are left out."
            table = covariance_table(central, spectra.model, quantity.heading, unit)
            add(f"{quantity.file_stem}_covariance.yaml", f"{quantity.name}: covariance", description, table)
    return {"submission.yaml": _as_yaml(documents), **files}


def write_hepdata(
    spectra: Spectra,
    folder: PathLike,
    edges: ByEvent | None = None,
    *,
    unit: str = "eV",
    exposure_unit: str | None = None,
    masses: ByName | None = None,
    title: str = _DEFAULT_TITLE,
) -> None:
    """Write a HEPData submission: dΦ/dE of each class and of all particles, fractions, ⟨ln A⟩ and covariances.

    Parameters
    ----------
    spectra : Spectra
        From `unfold_spectra`. Each of its models has columns of its own.
    folder : str or path
        A new or empty folder. No file is ever replaced.
    edges : array_like, optional
        Bins of true energy, as for `Spectra.flux`.
    unit : str
        The unit of the migration's energies. It labels the tables, and converts nothing.
    exposure_unit : str, optional
        The unit of the exposure, such as "m² sr s".
    masses : list or mapping, optional
        Each class's mass number. Without them, ⟨ln A⟩ is given only if the classes are named as elements.
    title : str
        The start of the submission's comment.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1, min_ess=200)
    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bu.write_hepdata(spectra, folder, exposure_unit="m² sr s")
    ...     "submission.yaml" in os.listdir(folder)
    True
    """
    target = real_path(folder)
    with about(folder):
        is_new = not target.exists()
        if not is_new and (not target.is_dir() or any(target.iterdir())):
            raise UnfoldError("a submission needs a new or empty folder, so that none of your files is replaced")
    files = hepdata_files(spectra, edges, unit=unit, exposure_unit=exposure_unit, masses=masses, title=title)
    with about(folder):
        target.mkdir(exist_ok=True)
    try:
        write_files({target / name: text.encode() for name, text in files.items()})
    except BaseException:
        if is_new:
            with suppress(OSError):
                target.rmdir()
        raise


def _quantities(spectra: Spectra, edges: ByEvent, flux_heading: Heading, masses: ByName | None) -> list[_Quantity]:
    """One class has only its flux: its fraction and its mass are no measurements."""
    models = spectra.models
    flux = _Quantity(
        file_stem="flux",
        name="Flux",
        description="The differential flux of each group, averaged over each bin of true energy.",
        heading=flux_heading,
        results={name: model.differential_flux(edges) for name, model in models.items()},
    )
    if len(spectra.classes) == 1:
        return [flux]
    all_particle = _Quantity(
        file_stem="all_particle_flux",
        name="All-particle flux",
        description="The differential flux of all groups together, averaged over each bin of true energy.",
        heading=flux_heading,
        results={name: model.differential_flux(edges, total=True) for name, model in models.items()},
    )
    fractions = _Quantity(
        file_stem="fractions",
        name="Fractions",
        description="Each group's share of the flux in each bin of true energy.",
        heading=Heading("fraction"),
        results={name: model.fractions(edges) for name, model in models.items()},
        has_covariance=False,  # it is singular, as fractions sum to 1
    )
    if masses is None and not are_elements(spectra.classes):
        return [flux, all_particle, fractions]
    numbers = mass_numbers(spectra.classes, masses)
    assumed = ", ".join(f"{number:g} for {name}" for name, number in zip(spectra.classes, numbers, strict=True))
    mean_log_mass = _Quantity(
        file_stem="mean_log_mass",
        name="Mean logarithmic mass",
        description=f"The mean of ln A in each bin of true energy, where A is {assumed}.",
        heading=Heading("⟨ln A⟩"),
        results={name: model.mean_log_mass(edges, masses) for name, model in models.items()},
    )
    return [flux, all_particle, fractions, mean_log_mass]


def _as_yaml(documents: list[dict[str, Any]]) -> str:
    """The dumper in C is several times faster, which a covariance needs."""
    return yaml.dump_all(
        documents, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
