"""A search's figures and pyhf workspaces."""

import json
import math
from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes

from ..._support.errors import UnfoldError
from ...io.pyhf_workspace import pyhf_workspace
from ...plots import plot_differential_limits, plot_integral_flux, plot_integral_fraction
from ...plots.canvas import file_axes
from ..search.comparisons import DIFFERENTIAL_FLUX, INTEGRAL_FLUX, INTEGRAL_FRACTION
from ..search.result import Search


def figures(search: Search, has_exposure: bool) -> Iterator[tuple[str, Axes]]:
    """Each figure that has a limit to show, with its file name."""
    limits = search.weakest

    def overlays(quantity: str, spectra: dict[str, Any]) -> dict[str, Any]:
        given = search.comparisons
        return {"others": given.other_limits[quantity], "curves": spectra | given.curves[quantity], "ax": file_axes()}

    if has_exposure and any(math.isfinite(row.flux) for row in limits.integral):
        yield "flux", plot_integral_flux(limits, **overlays(INTEGRAL_FLUX, search.model_limits))
    if any(math.isfinite(row.fraction) for row in limits.integral):
        yield "fraction", plot_integral_fraction(limits, **overlays(INTEGRAL_FRACTION, {}))
    if has_exposure and any(math.isfinite(row.differential) for row in limits.differential):
        yield "differential_flux", plot_differential_limits(limits, **overlays(DIFFERENTIAL_FLUX, search.model_limits))


def workspaces(search: Search) -> Iterator[tuple[str, bytes]]:
    """The likelihood behind each threshold's limit under each model or, where pyhf has none like it, the reason."""
    for model_number, limits in enumerate(search.by_model.values(), 1):
        for number, row in enumerate(limits.integral, 1):
            name = f"pyhf/threshold{number}_model{model_number}"
            if row.combined is None:
                continue
            try:
                yield f"{name}.json", json.dumps(pyhf_workspace(row.combined), indent=1).encode()
            except UnfoldError as error:
                yield f"{name}_not_written.txt", f"No workspace was written: {error}.\n".encode()
