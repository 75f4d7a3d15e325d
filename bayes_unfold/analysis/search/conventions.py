"""What a reader must know of how a search was made: its cuts, its systematics and its assumptions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._support.display import Table, percent
from ...response.binning import edge_labels
from ..settings import UNNAMED, Common
from .choosing import DEFAULT_HOLDOUT
from .result import Search

if TYPE_CHECKING:
    from ..result import AnalysisResult


def cuts(result: AnalysisResult, full_precision: bool) -> Table | None:
    """Each cut on a score, the energies that it is for, and how it was arrived at."""
    analysis, rows = result.analysis, []
    for name, part in analysis.parts.items():
        score = part.score
        if score is None or score.cut is None:
            continue
        bins = [found for found in next(iter(result.solved.values())) if found.data_set == name]
        spans = {"all events": score.cut}
        if score.per == "threshold":
            names = edge_labels(analysis.energy.edges, 6) if analysis.energy else []
            spans = {f"the limit above {names[i]}": bins[i].cut for i in analysis.threshold_bins}
        elif score.has_several_cuts:
            spans = {f"the bin {found.bin}" if analysis.energy else "all events": found.cut for found in bins}
        origin = "given"
        if score.objective:
            choosing = percent(1 - (score.holdout or DEFAULT_HOLDOUT))
            origin = f"by {score.objective}, on {choosing} of {part.response[0].name}; the rest measures it"
        rows += [[name, span, cut if full_precision else repr(cut), origin] for span, cut in spans.items()]
    if not rows:
        return None
    first = 1 if UNNAMED in analysis.parts else 0
    header = ["data set", "for", "cut", "chosen"]
    return Table("Cuts: a score at or above the cut passes", header[first:], [row[first:] for row in rows])


def notes(analysis: Common, search: Search) -> list[str]:
    """The conventions behind the limits."""
    limit, energy = analysis.limit, analysis.energy
    assert limit is not None
    texts = []
    if search.true_energy:
        texts.append(
            "Limits are at true energy: the signal's acceptance, efficiency and migration follow its assumed spectrum. "
            "Each row counts the candidates of every reconstructed bin that its signal reaches."
        )
    elif energy:
        texts.append(
            "The signal's true energy is taken to be its reconstructed energy. If they differ, as they do for photons "
            "on a proton's scale, give each response its true_energy and thrown."
        )
    texts.append(
        "Candidates are the events in outcomes that favour the signal, and background is their expected number."
    )
    if any(row.events and not row.background for row in search.channels):
        texts.append("Where the background is 0, no simulated event passes, and the limit subtracts none.")
    if len(search.channels) > 1:
        texts.append(
            "Each channel counts by its own signal and background, so the summed candidates alone give neither the "
            "limit nor the significance."
        )
    if len(search.by_model) > 1:
        texts.append("Each limit is the weakest of any model, and each significance the least.")
    if analysis.has_exposure:
        texts.append("Limits are corrected for the classifier and any selection, which the exposure must not include.")
    elif energy:
        texts.append("With no exposure given, all bins are taken to have the same.")
    if energy and not energy.is_open:
        texts.append(
            "The spectrum continues above the last edge. Events there, or in bins not solved, are counted but add no "
            "exposure; a last edge of inf uses it."
        )
    if limit.all_particle_flux:
        texts.append("The fraction is of limit.all_particle_flux.")
    elif energy:
        texts.append(
            "The fraction is of the data above the threshold in reconstructed energy, corrected for any [selection]. "
            "The resolution inflates a falling spectrum, which lowers the fraction; limit.all_particle_flux avoids it."
        )
    elif analysis.has_selection:
        texts.append("The fraction is of the particles arriving, before selection.")
    if energy:
        texts.append("The global significance allows for every threshold and bin that was searched.")
    return texts


def systematics(analysis: Common) -> Table | None:
    """The relative uncertainties that the limits include."""
    keys = ("background", "efficiency", "exposure")
    owners: dict[str, Any] = {"all data": analysis.limit}
    owners |= {f"{name} alone": part.data for name, part in analysis.parts.items() if name != UNNAMED}
    values = {name: [getattr(owner, f"{key}_uncertainty", 0.0) for key in keys] for name, owner in owners.items()}
    rows = [[name, *map(percent, own)] for name, own in values.items() if any(own)]
    return Table("Systematic uncertainties in the limits", ["of", *keys], rows) if rows else None
