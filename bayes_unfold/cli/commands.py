"""What each command does with its options."""

import io
import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bayes_unfold as bu

from .._support import checks
from .._support.display import Result, Table, percent, plain, printable
from .._support.errors import UnfoldError
from .._support.safety import Content, PathLike, check_files, write_files
from .._support.types import Array
from ..io import matrices

JSON_FORMAT = 1


def check_outputs(inputs: list[Any], plot: str | None, save: str | None = None) -> None:
    """Before any work, so that a slip in a file name does not cost the result."""
    check_files([path for path in (plot, save) if path is not None], inputs)
    if plot:
        from ..plots.canvas import file_format

        file_format(plot)


def plot_file(options: Namespace, result: Result, *plots: str) -> dict[PathLike, Content]:
    """The name and content of the plot's file, if one is asked for."""
    if not options.plot:
        return {}
    from matplotlib.figure import Figure

    from ..plots import canvas

    figure = canvas.column_figure(Figure(), width=len(plots))
    for i, plot in enumerate(plots, 1):
        getattr(bu.plots, plot)(result, ax=figure.add_subplot(1, len(plots), i))
    return {options.plot: canvas.picture(figure, options.plot)}


def show(options: Namespace, result: Result, notes: Iterable[str] = (), **extras: Any) -> None:
    """Print a result and any `extras`, as tables or as one JSON object. `notes` go to standard error."""
    for note in notes:
        print(printable(note), file=sys.stderr)
    if options.json:
        for warning in result.warnings:
            print(f"Warning: {printable(warning)}", file=sys.stderr)
        data = {"format": JSON_FORMAT, "version": bu.__version__} | result.to_dict() | plain(extras)
        print(json.dumps(data, indent=2, allow_nan=False))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(result, *extras.values(), sep="\n\n")


def declared(options: Namespace) -> dict[str, Any]:
    """What the options say of the response file."""
    return {name: getattr(options, name) for name in matrices.Declared._fields}


def _inputs(options: Namespace, *, allow_empty: bool = False) -> matrices.Inputs:
    return matrices.read_inputs(options.response, options.observed, allow_empty=allow_empty, **declared(options))


def _as_truth(posterior: "bu.Posterior") -> Any:
    """A posterior as the composition of toys or costs. A test set from the data's population needs the whole of it."""
    return posterior.mean if posterior.response.sampled == "true" else posterior


def unfold(options: Namespace) -> None:
    """Print the composition by every method, and save its plot and draws if asked."""
    check_outputs([options.response, options.observed], options.plot, options.save)
    response, observed, notes = _inputs(options)
    comparison = bu.compare(
        response,
        observed,
        kind=options.interval,
        engine=options.engine,
        prior=options.prior,
        response_prior=options.response_prior,
        seed=options.seed,
        level=options.level,
        min_ess=options.min_ess,
    )
    files = plot_file(options, comparison, "plot_comparison")
    if options.save:
        from ..io.netcdf import as_netcdf

        files[options.save] = as_netcdf(comparison.posterior)
    write_files(files)
    show(options, comparison, notes)


def limit(options: Namespace) -> None:
    """Print a whole search, with a flux limit if there is an exposure."""
    check_outputs([options.response, options.observed], options.plot)
    if options.exposure is None and (options.exposure_uncertainty or options.exposure_includes_efficiency):
        raise UnfoldError("the other exposure options need --exposure")
    response, observed, notes = _inputs(options, allow_empty=True)
    if response.sampled != "true":
        _limit_from_posterior(options, response, observed, notes)
        return
    found = bu.search(
        response,
        observed,
        signal=options.signal,
        level=options.level,
        method=options.method,
        response_prior=options.response_prior,
        prior=options.prior,
        engine=options.engine,
        seed=options.seed,
        background_uncertainty=options.background_uncertainty,
        efficiency_uncertainty=options.efficiency_uncertainty,
    )
    extras = {}
    if options.exposure is not None:
        extras["flux"] = found.limit.flux(
            options.exposure,
            exposure_uncertainty=options.exposure_uncertainty,
            includes_efficiency=options.exposure_includes_efficiency,
        )
    write_files(plot_file(options, found, "plot_limit"))
    if options.json:
        show(options, found, notes, **extras)
    else:
        show(options, found.details(**extras) if options.verbose else found.summary(**extras), notes)


def _limit_from_posterior(options: Namespace, response: "bu.Response", observed: Array, notes: list[str]) -> None:
    """The limit on a fraction, which is all that a test set from the data's own population offers."""
    has_systematics = options.background_uncertainty or options.efficiency_uncertainty
    if options.method != "bayes" or options.exposure is not None or has_systematics or options.plot:
        response.require_sampled_by_class("Another method, a flux, a systematic uncertainty or a plot of a limit")
    from ..composition.posterior import ess_for

    priors = {"prior": options.prior, "response_prior": options.response_prior}
    posterior = bu.unfold(response, observed, seed=options.seed, min_ess=ess_for(checks.level(options.level)), **priors)
    signal = response.classes[response.index(options.signal, "signal")]
    fraction = posterior.upper_limit(signal, options.level)
    if options.json:
        show(options, posterior, notes, limit={"signal": signal, "level": options.level, "fraction": fraction})
    else:
        table = Table(f"One-sided {percent(options.level)} upper limit", ["class", "fraction"], [[signal, fraction]])
        show(options, posterior, notes, limit=table)


def validate(options: Namespace) -> None:
    """Print each method's coverage in toys."""
    check_outputs([path for path in (options.response, options.observed) if path], options.plot)
    notes: list[str] = []
    if options.observed:
        response, observed, notes = _inputs(options)
        composition = _as_truth(bu.unfold(response, observed, seed=options.seed or 0))
    else:
        response, composition = bu.read_response(options.response, **declared(options)), options.composition
    found = bu.validate(
        response,
        n_events=options.events,
        methods=options.methods and [name.strip() for name in options.methods.split(",")],
        redraw_data=options.fix != "data",
        redraw_test=options.fix != "test",
        client=options.scheduler,
        composition=composition,
        toys=options.toys,
        seed=options.seed,
        signal=options.signal,
        level=options.level,
        steps=options.steps,
        workers=options.workers,
    )
    write_files(plot_file(options, found, "plot_coverage"))
    show(options, found, notes)


def metrics(options: Namespace) -> None:
    """Print the classifier's metrics, with its total cost or gain if there are weights."""
    seed = options.seed or 0
    extras: dict[str, object] = {}
    notes: list[str] = []
    if options.observed:
        response, observed, notes = _inputs(options)
        composition = bu.unfold(response, observed, seed=seed)
        shares, events = _as_truth(composition), observed.sum()
    else:
        response = bu.read_response(options.response, **declared(options))
        composition = shares = options.composition
        events = None
    if options.costs or options.gains:
        kind = "costs" if options.costs else "gains"
        weights = matrices.read_weights(options.costs or options.gains, response, options.rows)
        total = bu.expected_weight(
            response, weights, "predicted", composition=shares, events=events, level=options.level, seed=seed
        )
        if options.json:
            extras["weights"] = {"kind": kind, "total": total}
        else:
            extras["weights"] = Table("Weighted outcomes", ["", "value [interval]"], [[f"total {kind}", total]])
    found = bu.metrics(
        response, composition=composition, seed=seed, positive=options.positive, level=options.level, beta=options.beta
    )
    show(options, found, notes, **extras)


def cut(options: Namespace) -> None:
    """Print the best cut on the scores in files of test events."""
    from ..io import events

    paths = events.expand(options.files)
    check_outputs(paths, options.plot)
    if (options.costs or options.gains) and options.objective != "cost":
        raise UnfoldError("--costs and --gains need --objective cost")
    columns = {"true": options.true, "score": options.score}
    if options.weight is not None:
        columns["weight"] = options.weight
    table, incomplete = events.load(events.Events(paths, columns, options.tree))
    choice = bu.choose_cut(
        true=table["true"],
        scores=table["score"],
        weights=table.get("weight"),
        outcome_weights=options.costs or options.gains,
        kind="gains" if options.gains else "costs",
        seed=options.seed or 0,
        signal=options.signal,
        events=options.events,
        objective=options.objective,
        level=options.level,
        holdout=options.holdout,
        signal_events=options.signal_events,
    )
    write_files(plot_file(options, choice, "plot_roc", "plot_cut"))
    show(options, choice, [f"{incomplete:,} rows with missing values were left out."] if incomplete else [])


def run(options: Namespace) -> None:
    """Run an analysis file, and write its output folder."""
    output = options.output or f"{Path(options.analysis).stem}-results"
    result = bu.run_analysis(options.analysis, output, workers=options.workers)
    show(options, result, [f"Wrote {Path(output, 'report.html')}, with figures, tables and draws beside it."])
