"""What each command does with its options."""

import io
import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bayes_unfold as bu

from .._support.display import Result, Table, plain, printable
from .._support.errors import UnfoldError
from .._support.safety import Content, PathLike, check_files, real_path, write_files
from ..io import matrices

JSON_FORMAT = 1


def _check_outputs(inputs: list[Any], plot: str | None, save: str | None = None) -> None:
    """Before any work, so that a slip in a file name does not cost the result."""
    check_files([path for path in (plot, save) if path is not None], inputs)
    if plot:
        from ..plots.canvas import file_format

        file_format(plot)


def _plot_file(options: Namespace, result: Result, *plots: str) -> dict[PathLike, Content]:
    """The name and content of the plot's file, if one is asked for."""
    if not options.plot:
        return {}
    from matplotlib.figure import Figure

    from ..plots import canvas

    figure = canvas.canvas(Figure(), (7 if len(plots) == 1 else 11, 4.5))
    for i, plot in enumerate(plots, 1):
        getattr(bu.plots, plot)(result, ax=figure.add_subplot(1, len(plots), i))
    return {options.plot: canvas.picture(figure, options.plot)}


def _show(options: Namespace, result: Result, notes: Iterable[str] = (), **extras: Any) -> None:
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


def _inputs(options: Namespace, *, allow_empty: bool = False) -> matrices.Inputs:
    return matrices.read_inputs(
        options.response, options.observed, options.rows, options.test_size, allow_empty=allow_empty
    )


def _picked(options: Namespace, names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names.split()}


def unfold(options: Namespace) -> None:
    _check_outputs([options.response, options.observed], options.plot, options.save)
    response, observed, notes = _inputs(options)
    settings = _picked(options, "engine prior response_prior seed level min_ess")
    comparison = bu.compare(response, observed, kind=options.interval, **settings)
    files = _plot_file(options, comparison, "plot_comparison")
    if options.save:
        from ..io.netcdf import as_netcdf

        files[options.save] = as_netcdf(comparison.posterior)
    write_files(files)
    _show(options, comparison, notes)


def limit(options: Namespace) -> None:
    _check_outputs([options.response, options.observed], options.plot)
    if options.exposure is None and (options.exposure_uncertainty or options.exposure_includes_efficiency):
        raise UnfoldError("the other exposure options need --exposure")
    response, observed, notes = _inputs(options, allow_empty=True)
    names = "signal level method response_prior prior engine seed background_uncertainty efficiency_uncertainty"
    found, extras = bu.search(response, observed, **_picked(options, names)), {}
    if options.exposure is not None:
        extras["flux"] = found.limit.flux(
            options.exposure,
            exposure_uncertainty=options.exposure_uncertainty,
            includes_efficiency=options.exposure_includes_efficiency,
        )
    write_files(_plot_file(options, found, "plot_limit"))
    _show(options, found, notes, **extras)


def validate(options: Namespace) -> None:
    _check_outputs([options.response], options.plot)
    found = bu.validate(
        bu.read_response(options.response, options.rows, options.test_size),
        n_events=options.events,
        methods=options.methods and [name.strip() for name in options.methods.split(",")],
        redraw_data=options.fix != "data",
        redraw_test=options.fix != "test",
        client=options.scheduler,
        **_picked(options, "composition toys seed signal level steps workers"),
    )
    write_files(_plot_file(options, found, "plot_coverage"))
    _show(options, found)


def metrics(options: Namespace) -> None:
    seed, extras = options.seed or 0, {}
    notes: list[str] = []
    if options.observed:
        response, observed, notes = _inputs(options)
        composition = bu.unfold(response, observed, seed=seed)
        shares, events = composition.mean, observed.sum()
    else:
        response = bu.read_response(options.response, options.rows, options.test_size)
        composition = shares = options.composition
        events = None
    if path := options.costs or options.gains:
        kind, weights = "costs" if options.costs else "gains", matrices.read_weights(path, response, options.rows)
        total = bu.expected_weight(
            response, weights, "predicted", composition=shares, events=events, level=options.level, seed=seed
        )
        rows = [[f"total {kind}", total]]
        extras["weights"] = (
            {"kind": kind, "total": total}
            if options.json
            else Table("Weighted outcomes", ["", "value [interval]"], rows)
        )
    found = bu.metrics(response, composition=composition, seed=seed, **_picked(options, "positive level beta"))
    _show(options, found, notes, **extras)


def cut(options: Namespace) -> None:
    from ..io import events

    for name in options.files:
        real_path(name)  # refuses a name that no file can have
    paths = events.expand(options.files)
    _check_outputs(paths, options.plot)
    if (options.costs or options.gains) and options.objective != "cost":
        raise UnfoldError("--costs and --gains need --objective cost")
    columns = {role: name for role, name in _picked(options, "true score weight").items() if name is not None}
    table, incomplete = events.load(events.Events(paths, columns, options.tree))
    choice = bu.choose_cut(
        true=table["true"],
        scores=table["score"].to_numpy(),
        weights=table["weight"].to_numpy() if "weight" in columns else None,
        outcome_weights=options.costs or options.gains,
        kind="gains" if options.gains else "costs",
        seed=options.seed or 0,
        **_picked(options, "signal events objective level holdout signal_events"),
    )
    write_files(_plot_file(options, choice, "plot_roc", "plot_cut"))
    _show(options, choice, [f"{incomplete:,} rows with missing values were left out."] if incomplete else [])


def run(options: Namespace) -> None:
    output = options.output or f"{Path(options.analysis).stem}-results"
    result = bu.run_analysis(options.analysis, output, workers=options.workers)
    _show(options, result, [f"Wrote {Path(output, 'report.html')}, with figures, tables and draws beside it."])
