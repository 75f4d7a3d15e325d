"""How a map of significances is shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._support.display import Description, Table
from .excess import Significance

if TYPE_CHECKING:
    from .sky import SignificanceMap


def significance_map(sky: SignificanceMap) -> Description:
    """The largest excess, locally and globally, and then the hottest pixels."""
    hottest = sky.hottest()
    overall = [
        ["local", _sigmas(hottest[0].z), f"{hottest[0].p_value:.3g}"],
        ["global (quote this)", _sigmas(sky.global_z), f"{sky.global_p_value:.3g}"],
    ]
    rows = [
        [hot.pixel, f"{hot.n_on:,}", hot.background, _sigmas(hot.z), f"{hot.p_value:.3g}", f"{hot.global_p_value:.3g}"]
        for hot in hottest
    ]
    tables = [
        Table(f"The largest excess, at pixel {sky.best}", ["significance", "sigma", "p-value"], overall),
        Table("The hottest pixels", ["pixel", "events", "background", "local sigma", "local p", "global p"], rows),
    ]
    searched = f"Pixels searched: {sky.pixels:,}."
    if sky.masked:
        searched += f" Masked and left out: {sky.masked:,}."
    method = f"Local values are from the {sky.test}. Global ones allow for {sky.trials:,.10g} independent trials."
    return Description(tables, [searched, method])


def _sigmas(z: float) -> str:
    return f"> {Significance.LARGEST_Z:g}" if z >= Significance.LARGEST_Z else f"{z:.2f}"
