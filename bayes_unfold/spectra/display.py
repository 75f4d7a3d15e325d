"""How the results on spectra are shown."""

from typing import TYPE_CHECKING

import numpy as np

from .._support.display import Description, Table, format_number, percent, with_error
from ..response.binning import bin_names

if TYPE_CHECKING:
    from .binned import Binned
    from .goodness import FoldedFit
    from .knees.fitted import Fitted
    from .knees.result import Knees
    from .migration import Migration
    from .posterior import Spectra


def energy_heading(kind: str, log10: bool) -> str:
    """The heading of a column of bins in "true" or "reconstructed" energy."""
    return f"log10 {kind} energy" if log10 else f"{kind} energy"


def migration(result: "Migration") -> Description:
    """The effective number of simulated events that describe each data bin."""
    sums, squares = result.sums.sum((1, 3)), result.squares.sum((1, 3))
    effective = np.round(sums**2 / np.where(squares > 0, squares, 1)).astype(int)
    rows = [[name, *row] for name, row in zip(result.bin_names, effective.tolist(), strict=True)]
    table = Table(
        "Simulated events in each bin", [energy_heading("reconstructed", result.log10), *result.classes], rows
    )
    low, high = result.cell_edges[[0, -1]]
    return Description([table], [f"{len(result.outcomes)} outcomes. Thrown from 10^{low:g} to 10^{high:g}."])


def binned_table(result: "Binned", level: float = 0.95) -> Table:
    """A row for each bin and class: the estimate, its interval, and each systematic's shifts."""
    (low, high), present = result.interval(level), result.established(level)
    mean, median, sd, by_prior = result.mean, result.median, result.sd, result.prior_dominated
    names, rows = bin_names(result.edges), []
    for cell in np.ndindex(mean.shape):
        scale = (high[cell] - low[cell]) / 4
        ends = f"[{format_scaled(low[cell], scale)}, {format_scaled(high[cell], scale)}]"
        shifts = [
            f"−{format_scaled(median[cell] - moved.low[cell], scale)} "
            f"+{format_scaled(moved.high[cell] - median[cell], scale)}"
            for moved in result.systematics.values()
        ]
        rows.append(
            [
                names[cell[0]],
                *([result.classes[cell[1]]] if result.classes else []),
                scaled_with_error(float(mean[cell]), float(sd[cell])) if present[cell] else "not established",
                f"< {format_scaled(high[cell], scale)}" if result.is_amount and not present[cell] else ends,
                *(shift if present[cell] else "" for shift in shifts),
                "prior" if by_prior[cell] else "data",
            ]
        )
    header = [energy_heading("true", result.log10), *(["class"] if result.classes else [])]
    header += ["mean ± sd (statistical)", f"{percent(level)} interval", *result.systematics, "set by"]
    return Table(result.name[0].upper() + result.name[1:] if result.name[1] != "Φ" else result.name, header, rows)


def _power_of_ten(error: float) -> int:
    """The power to factor out of a number that would otherwise be long; 0 for none."""
    return int(np.floor(np.log10(error))) if error > 0 and not 1e-4 < error < 1e5 else 0


def format_scaled(value: float, error: float) -> str:
    """A number to its error's precision, with a power of ten if it is very large or small."""
    if not value:
        return "0"
    if not _power_of_ten(error):
        return format_number(value, error)
    power = int(np.floor(np.log10(max(abs(value), error))))
    return f"{format_number(value / 10.0**power, error / 10.0**power)}e{power}"


def scaled_with_error(value: float, error: float) -> str:
    """A value ± its error, with a shared power of ten if they are very large or small."""
    if not _power_of_ten(error):
        return with_error(value, error)
    power = int(np.floor(np.log10(max(abs(value), error))))
    return f"({with_error(value / 10.0**power, error / 10.0**power)})e{power}"


def binned(result: "Binned") -> Description:
    """The table, and what its columns mean."""
    notes = []
    if result.prior_dominated.any():
        notes.append(
            'Results set by "prior" follow mostly from smoothness: the bins are too narrow, or lie beyond the data.'
        )
    if result.systematics:
        notes.append("Each systematic is how far it moves the median. None is part of the interval.")
    return Description([binned_table(result)], notes)


def folded_fit(result: "FoldedFit") -> Description:
    """One sentence."""
    if result.p_value is None:
        return Description([], ["Goodness of fit: not testable, as the spectra have as much freedom as the counts."])
    statistic = f"χ² {result.chi_square:.1f}, degrees of freedom {result.degrees_of_freedom:.1f}"
    return Description([], [f"Goodness of fit: p = {result.p_value:.3g} ({statistic})."])


def spectra(result: "Spectra") -> Description:
    """The fluxes in the default bins, and each model's fit."""
    flux = binned(result.flux())
    fits = [
        f"{name}: {note}" if result.other_models else note
        for name, model in result.models.items()
        for note in folded_fit(model.fit).notes
    ]
    return Description(flux.tables, [*fits, *flux.notes, f"Sampling: {result.diagnostics}, seed {result.seed}."])


_FITTED_HEADER = ("mean ± sd (statistical)", "95% interval")


def _fitted_cells(result: "Fitted") -> list[list[str]]:
    """The columns of `_FITTED_HEADER`, for each of the flattened numbers."""
    columns = (np.ravel(values).tolist() for values in (result.mean, result.sd, *result.interval(0.95)))
    return [
        [scaled_with_error(mean, sd), f"[{format_scaled(low, sd)}, {format_scaled(high, sd)}]"]
        for mean, sd, low, high in zip(*columns, strict=True)
    ]


def fitted(result: "Fitted") -> Description:
    """A row for each number, with its position in the array."""
    positions = np.ndindex(result.draws.shape[2:])
    rows = [[", ".join(map(str, at)), *cells] for at, cells in zip(positions, _fitted_cells(result), strict=True)]
    return Description([Table(result.name, ["position", *_FITTED_HEADER], rows)])


def knees(result: "Knees") -> Description:
    """A row for each parameter and class. Where a knee is not located, its own rows say so."""
    rows = []
    for key, parameter in result.parameters.items():
        cells = _fitted_cells(parameter)
        if parameter.draws.ndim == 2:
            owners, located = ["all"], [result.located.any()]
        else:
            owners, located = list(map(str, result.classes)), list(result.located)
        for owner, numbers, is_located in zip(owners, cells, located, strict=True):
            remark = "" if is_located or key == "normalisation" else "knee not located"
            rows.append([parameter.name, owner, *numbers, remark])
    title = "Broken power laws with " + ("free knees" if result.charges is None else "knees at one rigidity")
    heading = energy_heading("true", result.migration.log10)
    notes = [
        f"The normalisation is dΦ/dlog10 E at a {heading} of {result.reference_energy:g}.",
        *folded_fit(result.fit).notes,
        f"Sampling: {result.diagnostics}, seed {result.seed}.",
    ]
    return Description([Table(title, ["parameter", "class", *_FITTED_HEADER, ""], rows)], notes)
