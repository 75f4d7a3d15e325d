"""The files in the output folder of an analysis of spectra."""

import json
from collections.abc import Iterator

from ..._support.errors import UnfoldError
from ...io.hepdata import hepdata_files
from ...io.saved_spectra import as_netcdf
from ..spectra import display
from ..spectra.result import SpectraAnalysisResult
from . import spectra_page, stamped
from .spectra_figures import figures


def products(result: SpectraAnalysisResult) -> Iterator[tuple[str, bytes]]:
    """The name and content of each figure and table, of the report, of the draws and of the HEPData submission."""
    analysis, provenance = result.analysis, result.provenance
    figure_files = stamped.figure_files(figures(result), provenance)
    yield from figure_files.items()

    rounded = {"goodness_of_fit": display.goodness_of_fit(result)}
    exact = dict(rounded)
    for name, quantity in result.quantities.items():
        rounded[name] = display.rounded_table(quantity, analysis.level)
        exact[name] = display.exact_table(quantity, analysis.level)
        exact[f"covariance/{name}"] = display.covariance_table(quantity)
    yield from stamped.table_files(rounded, exact, provenance)
    yield "report.html", spectra_page.render(result, stamped.pictures(figure_files), rounded).encode()
    yield "draws/spectra.nc", as_netcdf(result.spectra, {"provenance": json.dumps(provenance)})

    try:
        submission = hepdata_files(
            result.spectra,
            result.edges,
            unit=analysis.energy.unit,
            exposure_unit=analysis.spectra.exposure_unit,
            masses=result.masses,
            title=analysis.title,
        )
    except UnfoldError as error:  # bins too fine for HEPData must not cost the rest of the results
        submission = {"not_written.txt": f"No submission was written: {error}.\n"}
    yield from ((f"hepdata/{name}", text.encode()) for name, text in submission.items())
