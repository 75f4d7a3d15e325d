"""The files in the output folder of an analysis in bins of reconstructed energy."""

import json
from collections.abc import Iterator

from ...composition.posterior import Posterior
from ...composition.weighted_posterior import WeightedPosterior
from ...io.netcdf import as_netcdf
from ...io.saved_trees import POSTERIOR, tree_bytes
from ..result import AnalysisResult
from . import page, search_products, stamped
from .figures import headline_figures


def products(result: AnalysisResult) -> Iterator[tuple[str, bytes]]:
    """The name and content of each figure and table, of the report, of any workspaces, and of the draws."""
    figures = stamped.figure_files(((name, ax.figure) for name, ax in headline_figures(result)), result.provenance)
    yield from figures.items()
    yield from stamped.table_files(result.named_tables(), result.named_tables(full_precision=True), result.provenance)
    yield "report.html", page.render(result, stamped.pictures(figures)).encode()
    if result.search:
        yield from search_products.workspaces(result.search)

    provenance = json.dumps(result.provenance)
    for position, models in enumerate(result.bins):
        set_number, bin_number = (index + 1 for index in divmod(position, result.analysis.bins))
        for model_number, found in enumerate(models, 1):
            if found.posterior:
                attributes = {"bin": found.bin, "model": found.model, "provenance": provenance}
                name = f"bin{bin_number}_model{model_number}"
                if found.data_set:
                    attributes["data_set"], name = found.data_set, f"data{set_number}_{name}"
                yield f"draws/{name}.nc", _draws(found.posterior, attributes)


def _draws(posterior: Posterior, attributes: dict[str, str]) -> bytes:
    """Those of weighted data have no stored format, so they are for ArviZ alone."""
    if isinstance(posterior, WeightedPosterior):
        return tree_bytes(posterior.to_arviz(), POSTERIOR, attributes | {"sampled": posterior.response.sampled})
    return as_netcdf(posterior, attributes)
