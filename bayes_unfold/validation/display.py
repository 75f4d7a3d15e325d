"""How validations, calibrations and scans are shown."""

import math
from typing import TYPE_CHECKING

from .._support.display import Description, Table, format_number, percent
from ..response.display import design_note

if TYPE_CHECKING:
    from .calibration import Calibration
    from .performance import Performance
    from .result import Validation
    from .scans import DeterminantScan, Eq7Scan


def validation(result: "Validation") -> Description:
    """A table of the methods for each reported class, then the verdicts, then how the toys were made."""
    performances = result.performances()
    tables = [_methods_table(result, performances, b) for b in result.reported]
    return Description(tables, [*map(result.verdict, result.methods), *_notes_on_toys(result)])


def _methods_table(result: "Validation", performances: dict[str, "Performance"], b: int) -> Table:
    fraction = result.setup.model.composition[b]
    title = f"{result.classes[b]}: true fraction {format_number(fraction)}, {percent(result.level)} level"
    claims = "false discoveries" if fraction == 0 else "discoveries"
    header = ["method", "bias", "RMS error", "pull mean", "pull width", "coverage", "width", claims, "failed"]
    rows = [
        [
            name,
            _unless_nan(found.bias[b], "{:.3g}"),
            _unless_nan(found.rms_error[b], "{:.3g}"),
            _unless_nan(found.pull_mean[b], "{:z.2f}"),
            _unless_nan(found.pull_width[b], "{:z.2f}"),
            _unless_nan(found.coverage[b], "{:.1%}") + _unless_nan(found.coverage_error[b], " ± {:.1%}"),
            _unless_nan(found.width[b], "{:.3g}"),
            _unless_nan(found.discoveries[b], "{:.1%}"),
            found.failures,
        ]
        for name, found in performances.items()
    ]
    return Table(title, header, rows)


def _unless_nan(value: float, template: str) -> str:
    return "" if math.isnan(value) else template.format(value)


def _notes_on_toys(result: "Validation") -> list[str]:
    model, available = result.setup.model, result.available
    samples = {"the data": model.redraw_data, "the test set": model.redraw_test}
    redrawn = " and ".join(name for name, is_redrawn in samples.items() if is_redrawn)
    truth = "the expected fraction"
    if "eq7" in result.methods:
        truth += ", and for eq7 the realised one"
    notes = [
        f"{model.toys:,} toys of {model.events:,} events redraw {redrawn}, seed {model.seed}. The truth is {truth}.",
        design_note(model.response.sampled, model.response.among_observed),
    ]
    of_counts = [name for name in result.methods if available[name].of_counts]
    if of_counts:
        notes.append(f"These judge the count, so their toys draw the number of events too: {', '.join(of_counts)}.")
    not_run = [name for name in available if name not in result.methods]
    if not_run:
        notes.append(f"Not run: {', '.join(not_run)}.")
    return notes


def calibration(result: "Calibration") -> Description:
    """Whether the sampler passed, and each quantity's p-value."""
    outcome = "passed" if result.passed else "FAILED"
    title = f"Calibration on {len(result.ranks):,} toys: {outcome} (p = {result.p_value:.3g})"
    rows = list(zip(result.quantities, result.p_values, strict=True))
    return Description([Table(title, ["quantity", "p-value of uniform ranks"], rows)])


def eq7_scan(scan: "Eq7Scan") -> Description:
    """Both coverages for each number of signal events and each size of the test set."""
    header = ["signal events", *(f"{size:.0e} test background" for size in scan.test_sizes)]
    rows = []
    for i, signal in enumerate(scan.signals):
        cells = (f"{eq7:.0%} / {full:.0%}" for eq7, full in zip(scan.eq7[i], scan.full[i], strict=True))
        rows.append([signal, *cells])
    title = f"Coverage of the {percent(scan.level)} interval: background-only error (Eq. 7) / full error"
    return Description([Table(title, header, rows)])


def determinant_scan(scan: "DeterminantScan") -> Description:
    """The error and the determinant for each false-positive rate and efficiency."""
    header = ["false-positive rate", *(f"efficiency {efficiency:g}" for efficiency in scan.efficiencies)]
    rows = []
    for i, leak in enumerate(scan.false_positive_rates):
        pairs = zip(scan.errors[i], scan.determinants[i], strict=True)
        rows.append([leak, *(f"{error:.1e} (det {determinant:.2f})" for error, determinant in pairs)])
    note = f"In {scan.exceptions:.0%} of pairs, the response with the larger determinant has the larger error."
    return Description([Table(f"Error on a signal fraction of {scan.signal_fraction:g}", header, rows)], [note])
