"""How metrics, rankings and cuts are shown."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from .._support.display import Description, Table, format_number, percent
from ..response.display import design_note

if TYPE_CHECKING:
    from .cuts import CutChoice
    from .metrics import Metric, Metrics
    from .ranking import Ranking

_SHOWN_FOR_EACH_CLASS = ("recall", "specificity", "precision", "f_measure")
_LEAST_PROBABILITY = 0.001
"""A finite number of draws cannot show that one classifier is certain to beat another."""
_ROUNDING = 1e-12
"""An interval narrower than this share of its value comes from rounding, as for an exact rate."""


def metric_text(metric: "Metric") -> str:
    """A value and its interval, rounded as the interval's width warrants."""
    if not metric.defined:
        return "undefined"
    half_width = (metric.high - metric.low) / 2
    if half_width < _ROUNDING * abs(metric.value):
        half_width = 0.0
    value, low, high = (format_number(number, half_width) for number in (metric.value, metric.low, metric.high))
    return f"{value} [{low}, {high}]"


def metrics(result: "Metrics") -> Description:
    """The metrics by name, and then the main ones for each class and each average."""
    subject = "macro averages" if result.positive is None else f"positive class {result.positive}"
    header = ["metric", f"value [{percent(result.level)} interval]"]
    by_name = Table(f"Metrics, {subject}", header, list(result.items()))

    averages = [(f"({kind} average)", found) for kind, found in result.averages.items()]
    rows = [
        [label, *(found[name] for name in _SHOWN_FOR_EACH_CLASS)]
        for label, found in [*result.per_class.items(), *averages]
    ]
    by_class = Table("Each class against the rest", ["class", *_SHOWN_FOR_EACH_CLASS], rows)

    mix = ", ".join(f"{name} {share:.3g}" for name, share in zip(result.per_class, result.composition, strict=True))
    notes = [f"Taken at the composition {mix}. f_beta has beta = {result.beta:g}.", design_note(result.sampled)]
    return Description([by_name, by_class], notes)


def ranking(result: "Ranking") -> Description:
    """Each classifier's total, and its probability to beat each other one."""

    def beats(a: Hashable, b: Hashable) -> str:
        if a == b:
            return ""
        return f"{min(max(result.beats[a][b], _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY):.3f}"

    header = ["classifier", f"total [{percent(result.level)} interval]", *(f"P(beats {b})" for b in result.totals)]
    rows = [[a, total, *(beats(a, b) for b in result.totals)] for a, total in result.totals.items()]
    pairing = "event by event" if result.paired else "as if on independent test sets"
    note = (
        f"Compared {pairing}, at one composition. "
        f"Probabilities are shown no closer to 0 or 1 than {_LEAST_PROBABILITY}."
    )
    notes = [note, design_note(result.sampled)]
    return Description([Table(f"Classifiers by total {result.kind}, best first", header, rows)], notes)


def cut(result: "CutChoice") -> Description:
    """The cut's two rates with the test events behind them, and the limit to expect."""
    _, (background_passing, signal_passing) = result.response.effective_counts
    background_tested, signal_tested = result.response.test_sizes
    rows = [
        ["efficiency", result.efficiency, _out_of(signal_passing, signal_tested)],
        ["false-positive rate", result.false_positive_rate, _out_of(background_passing, background_tested)],
    ]
    title = f"Cut for {result.signal}, by {result.objective}: score ≥ {result.threshold!r}"
    note = f"For {result.events:,} data events."
    if result.holdout:
        note += f" The rates come from {percent(result.holdout)} of the test events, which had no say in the choice."
    rates = Table(title, ["rate", "value", "test events passing"], rows)
    return Description([rates, *result.expected.tables()], [note])


def _out_of(passing: float, tested: float) -> str:
    return f"{format_number(passing)} of {format_number(tested)}"
