"""How limits, significances and searches are shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._support.display import Description, Table, format_number, percent, with_error
from .methods import METHODS

if TYPE_CHECKING:
    from .combined import CombinedLimit
    from .estimate import RareEstimate
    from .excess import Significance
    from .expected import ExpectedLimit
    from .search import Search
    from .trials import GlobalSignificance
    from .upper import FluxLimit, UpperLimit

_LIMIT_HEADER = ("method", "expected count", "fraction")
_CLOSED_FORMS = (
    "Eq. 6 is the plain estimate of the signal: the candidates less the expected background, over the efficiency. "
    "Eq. 7 is its error from the background's fluctuation alone: the root of that background, over the efficiency."
)


def upper_limit(limit: UpperLimit) -> Description:
    """The limit, with how it was set."""
    title = f"{percent(limit.level)} upper limit on {limit.signal}"
    notes = [limit.treatment]
    if limit.monte_carlo_error:
        notes.append(f"Monte Carlo error {limit.monte_carlo_error:.2%}, seed {limit.settings.seed}.")
    return Description([Table(title, _LIMIT_HEADER, [[limit.method, limit.count, limit.fraction]])], notes)


def flux_limit(limit: FluxLimit) -> Description:
    """The flux, with what its exposure must hold."""
    table = Table(f"{percent(limit.level)} flux limit", ["flux", "exposure"], [[limit.flux, limit.exposure]])
    return Description([table], [limit.convention])


def expected_limit(expected: ExpectedLimit) -> Description:
    """The median and both bands."""
    title = f"Expected {percent(expected.level)} limit with no signal ({expected.method})"
    bands = [f"{format_number(low)} to {format_number(high)}" for low, high in (expected.band_68, expected.band_95)]
    return Description([Table(title, ["median", "68% band", "95% band"], [[format_number(expected.median), *bands]])])


def significance(excess: Significance) -> Description:
    """The test to quote and, for one cut, Li and Ma's."""
    rows = [[excess.test, _sigmas(excess), f"{excess.p_value:.3g}"]]
    if excess.li_ma is not None and excess.li_ma_reliable:
        rows.append(["Li & Ma", f"{excess.li_ma:.2f}", f"{excess.li_ma_p_value:.3g}"])
    elif excess.li_ma is not None:
        rows.append(["Li & Ma", "too few events", ""])
    return Description([Table("Significance of an excess", ["test", "sigma", "p-value"], rows)])


def _sigmas(excess: Significance) -> str:
    return f"> {excess.LARGEST_Z:g}" if excess.z >= excess.LARGEST_Z else f"{excess.z:.2f}"


def combined_limit(limit: CombinedLimit) -> Description:
    """The limit beside its expectation, and then each channel."""
    expected, low_high = limit.expected, " to ".join(map(format_number, limit.expected.band_68))
    answer = Table(
        f"{percent(limit.level)} upper limit on the flux of {limit.signal} ({limit.method})",
        ["flux", "expected", "68% band", "excess"],
        [[limit.flux, expected.median, low_high, f"{limit.significance.z:.1f}σ"]],
    )
    rows = [
        [name, channel.exposure, float(channel.counts.sum()), float(candidates), float(background)]
        for name, channel, candidates, background in zip(
            limit.names, limit.channels, limit.candidates, limit.background, strict=True
        )
    ]
    channels = Table("Channels", ["channel", "exposure", "events", "candidates", "background"], rows)
    return Description([answer, channels], [METHODS[limit.method].treatment_of_bins])


def global_significance(found: GlobalSignificance) -> Description:
    """The best search, taken alone and among the others."""
    rows = [
        ["local", f"{found.local_z:.2f}", f"{found.local_p_value:.3g}"],
        ["global (quote this)", f"{found.z:.2f}", f"{found.p_value:.3g}"],
    ]
    note = f"The {format_number(found.trials)} searches count as {format_number(found.effective_trials, 1)} trials."
    return Description([Table("Significance of the largest excess", ["", "sigma", "p-value"], rows)], [note])


def rare_estimate(estimate: RareEstimate) -> Description:
    """Eq. 5 to 7, with the parts of the full error."""
    budget = [
        [f"  error from {part.replace('_test', ' test set')}", format_number(error, estimate.error)]
        for part, error in estimate.budget.items()
    ]
    rows = [
        ["candidates", format_number(estimate.candidates)],
        ["expected from background (Eq. 5)", format_number(estimate.expected_background)],
        ["false-positive rate, efficiency", f"{estimate.false_positive_rate:.4g}, {estimate.efficiency:.4g}"],
        ["count (Eq. 6) ± full error", with_error(estimate.count, estimate.error)],
        *budget,
        ["Eq. 7 (background fluctuation only)", format_number(estimate.background_error, estimate.error)],
    ]
    return Description([Table(f"Closed forms for {estimate.signal}", ["quantity", "value"], rows)], [_CLOSED_FORMS])


def search(found: Search, flux: FluxLimit | None = None) -> Description:
    """The limit to quote, beside its expectation and the significance."""
    notes = [flux.convention] if flux else []
    if any("Eq. 6" in warning for warning in found.warnings):
        notes.append(_CLOSED_FORMS)
    notes.append("For other methods and priors, and how each works, use --verbose or, in Python, .details().")
    return Description([_answer(found, flux)], notes)


def _answer(found: Search, flux: FluxLimit | None) -> Table:
    limit, expected, excess = found.limit, found.expected, found.significance
    rows = []
    if flux:
        rows.append(["limit on the flux", f"{format_number(flux.flux)} (exposure {format_number(flux.exposure)})"])
    rows += [
        ["limit on the expected count", format_number(limit.count)],
        ["limit on the fraction", format_number(limit.fraction)],
        ["median count limit with no signal", format_number(expected.median)],
        ["  68% band", " to ".join(map(format_number, expected.band_68))],
        ["significance of an excess", f"{_sigmas(excess)} sigma (p = {excess.p_value:.3g})"],
    ]
    title = f"{percent(limit.level)} upper limit on {limit.signal} ({limit.method})"
    return Table(title, ["quantity", "value"], rows)


def search_details(found: Search, flux: FluxLimit | None = None) -> Description:
    """Every part of a search, with the answer first."""
    tables = [_answer(found, flux), _all_limits(found), *found.expected.tables(), *found.significance.tables()]
    if found.estimate:
        tables += found.estimate.tables()
    tables.append(_two_sided_intervals(found))
    notes = [
        *([flux.convention] if flux else []),
        *(f"{name}: {' '.join(limit.notes())}" for name, limit in found.limits.items()),
        *(f"Not shown: {reason}." for reason in found.unavailable.values()),
        _CLOSED_FORMS,
        "Limits are on the expected count. Eq. 6 and 7 are about the realised count, the number in this sample.",
        found.limit.data.response.size_note(),
    ]
    return Description(tables, notes)


def _all_limits(found: Search) -> Table:
    rows: list[tuple[str, float, float | None]] = [
        (f"{name} (quote this)" if limit is found.limit else name, limit.count, limit.fraction)
        for name, limit in found.limits.items()
    ]
    rows += [(f"bayes, {name}", limit.count, limit.fraction) for name, limit in found.other_prior_limits.items()]
    if found.naive_limit is not None:
        rows.append(("Eq. 6 + z·Eq. 7 (not a valid limit)", found.naive_limit, found.naive_fraction))
    return Table(f"{percent(found.limit.level)} upper limits on {found.limit.signal}", _LIMIT_HEADER, rows)


def _two_sided_intervals(found: Search) -> Table:
    intervals = {"expected count, cautious at both ends": found.interval}
    intervals |= {f"{kind} count, composition posterior": ends for kind, ends in found.posterior_counts.items()}
    rows = [[name, format_number(float(low)), format_number(float(high))] for name, (low, high) in intervals.items()]
    return Table(f"Two-sided {percent(found.limit.level)} intervals", ["quantity", "from", "to"], rows)
