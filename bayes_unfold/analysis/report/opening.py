"""What a report says first: the answer, and whether to trust it."""

import math
from collections.abc import Iterator, Mapping

from ..._support.display import Result, format_number, percent, with_error
from ..display import measured_composition
from ..result import AnalysisResult
from ..search.display import signal_verdict
from ..spectra import display as spectra_display
from ..spectra.result import SpectraAnalysisResult
from ..summary import QuantityRow
from .blocks import Opening

_MOST_SPELLED_OUT = 6
"""The fractions of more classes than this are left to the table."""
_EMPTY_CELLS = "The toys take empty cells of the response to be exactly 0"
"""This warning says what the toys left unchecked, and casts no doubt on the result."""
NO_TOYS = "the coverage of the intervals, as no toys were run"
ONE_MODEL = "how much the result depends on the simulation or test set, as only one was given"


def of_bins(result: AnalysisResult) -> Opening:
    """For a composition, a search or costs."""
    answer = [*_limit(result), *_composition(result), *_best_models(result)]
    fits = [found.posterior.fit for found in result.each_solved if found.posterior]
    unchecked = []
    if untestable := sum(fit.p_value is None for fit in fits):
        share = "" if untestable == len(fits) else f" in {untestable} of {len(fits)} fits"
        unchecked.append(f"the goodness of fit{share}, as the outcomes leave no freedom to test it")
    if not result.validations:
        unchecked.append(NO_TOYS)
    if len(result.solved) == 1:
        unchecked.append(ONE_MODEL)
    doubts = list(result.warnings)
    further: dict[str, Mapping[str, Result]] = {"Toys": result.validations, "Ranking": result.rankings}
    for label, checks in further.items():
        for place, check in checks.items():
            doubts += [f"{label}{_within(place)}: {text}" for text in _new(check.warnings, result.warnings)]
    if any(_EMPTY_CELLS in text for text in doubts):
        doubts = [text for text in doubts if _EMPTY_CELLS not in text]
        unchecked.append("the coverage if an empty cell of the response is not truly 0, as the toys take it to be")
    return Opening(answer, doubts, unchecked)


def of_spectra(result: SpectraAnalysisResult) -> Opening:
    """For spectra."""
    unchecked = []
    if untestable := [name for name, model in result.spectra.models.items() if model.fit.p_value is None]:
        unchecked.append(
            f"the goodness of fit under {', '.join(untestable)}, as the counts leave no freedom to test it"
        )
    doubts = list(result.warnings)
    if result.validation:
        doubts += [f"Toys: {text}" for text in _new(result.validation.warnings, result.warnings)]
    else:
        unchecked.append(NO_TOYS)
    if not result.spectra.other_models:
        unchecked.append(ONE_MODEL)
    return Opening([spectra_display.summary(result)], doubts, unchecked)


def _new(warnings: tuple[str, ...], given: tuple[str, ...]) -> list[str]:
    return [text for text in warnings if not any(text in old for old in given)]


def _within(place: str) -> str:
    return "" if place == "all" else f" in {place}"


def _limit(result: AnalysisResult) -> Iterator[str]:
    """The limit at the lowest threshold that has one."""
    analysis, search = result.analysis, result.search
    if search is None or analysis.limit is None:
        return
    row = next((row for row in search.integral if not math.isnan(row.flux)), None)
    if row is not None:
        above = ""
        if energy := analysis.energy:
            kind = "true" if search.true_energy else "reconstructed"
            above = f" above a {kind} energy of {'10^' if energy.log10 else ''}{row.low:g} {energy.unit}"
        limit = f"a count of {row.flux:,.1f} events"
        if analysis.has_exposure:
            limit = f"a flux of {row.flux:.2e} / ({analysis.limit.exposure_unit})"
        fraction = "" if math.isnan(row.fraction) else f", or a fraction of {row.fraction:.2e}"
        yield f"The {percent(analysis.level)} upper limit on {analysis.limit.signal}{above} is {limit}{fraction}."
    yield f"Is there a signal? {signal_verdict(analysis, search)}"


def _composition(result: AnalysisResult) -> Iterator[str]:
    rows = measured_composition(result)
    if result.search or not rows:
        return
    what = "composition before selection" if result.analysis.has_selection else "composition"
    under = f" under {result.central_model}" if len(result.solved) > 1 else ""
    bins = list(dict.fromkeys(row.bin for row in rows))
    if len(bins) == 1 and len(rows) <= _MOST_SPELLED_OUT:
        fractions = "; ".join(_fraction(row, result.analysis.level) for row in rows)
        yield f"The {what}{_within(bins[0])}{under}, with statistical standard deviations: {fractions}."
    else:
        classes = len({row.quantity for row in rows})
        where = f" in {len(bins)} bins of reconstructed energy" if len(bins) > 1 else ""
        established = sum(row.established for row in rows)
        yield (
            f"The {what} of {classes} classes{where}{under} is shown below. Of its {len(rows)} fractions, "
            f"{established} are established at {percent(result.analysis.level)}."
        )
    if masses := result.mean_log_mass():
        first, last = (f"{with_error(row.mean, row.sd)} (stat.){_within(row.bin)}" for row in (masses[0], masses[-1]))
        yield f"⟨ln A⟩ is {first}." if len(masses) == 1 else f"⟨ln A⟩ is {first}, and {last}."
    if len(result.solved) > 1:
        of_mass = f", and ⟨ln A⟩ by up to {_largest_shift(masses):.2g}" if masses else ""
        yield f"The other models move a fraction by up to {_largest_shift(rows):.2g}{of_mass}. No error includes that."


def _largest_shift(rows: list[QuantityRow]) -> float:
    return max(max(row.models_high - row.mean, row.mean - row.models_low) for row in rows)


def _fraction(row: QuantityRow, level: float) -> str:
    if row.established:
        return f"{row.quantity} {with_error(row.mean, row.sd)}"
    return f"{row.quantity} not established ({percent(level)} interval 0 to {format_number(row.high, row.sd)})"


def _best_models(result: AnalysisResult) -> Iterator[str]:
    for place, ranking in result.rankings.items():
        name, total = next(iter(ranking.totals.items()))
        has = "ranks first, with" if len(ranking.totals) > 1 else "has"
        yield (
            f"{name} {has} total {ranking.kind}{_within(place)} of {format_number(total.value)} "
            f"({percent(result.analysis.level)} interval {format_number(total.low)} to {format_number(total.high)})."
        )
