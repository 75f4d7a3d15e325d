"""The command line's options. Nothing heavy is imported here, so that --help is instant."""

import argparse
from argparse import ArgumentParser
from typing import Any

from ..limits.method_names import METHOD_NAMES
from ..version import __version__
from . import groups


def _numbers(text: str) -> Any:
    """One number, a list `1,2,3`, or a mapping `p=1,He=2`."""
    items = [item.rpartition("=") for item in text.split(",")]
    try:
        values = [float(value) for _, _, value in items]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, a list 1,2,3 or a mapping p=1,He=2") from None
    names = [name.strip() for name, _, _ in items]
    if not any(names):
        return values if len(values) > 1 else values[0]
    if len(set(names) - {""}) < len(names):
        raise argparse.ArgumentTypeError(f"{text!r} must name every value, and each name once")
    return dict(zip(names, values, strict=True))


def _command(commands: Any, name: str, summary: str, example: str, plot: str | None = None) -> ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.epilog = f"Example: bayes-unfold {name} {example}"
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print one JSON object; messages go to standard error")
    if plot:
        group.add_argument("--plot", metavar="FILE", help=f"save a plot of {plot} (.png, .pdf or .svg)")
    if name != "run":
        parser.add_argument("--level", type=float, default=0.95, help="probability level (default 0.95)")
        parser.add_argument("--seed", type=int, help="makes the run reproducible")
    return parser


def _response(parser: ArgumentParser, observed: bool = False) -> None:
    parser.add_argument(
        "response",
        metavar="RESPONSE",
        help="the test set: a confusion matrix (CSV, TSV, text, .xlsx, .npy), or true,predicted columns",
    )
    if observed:
        parser.add_argument(
            "observed", metavar="OBSERVED", help="the data: a count for each outcome, or a predicted column"
        )
    parser.add_argument(
        "--rows", choices=("predicted", "true"), help="what the matrix's rows are, unless its corner cell says so"
    )
    parser.add_argument(
        "--test-size",
        type=_numbers,
        metavar="N",
        help="the matrix holds rates from N test events per class: one number, a list, or inf for exact",
    )
    parser.add_argument(
        "--dirichlet", action="store_true", help="the matrix holds Dirichlet parameters of each class's rates"
    )
    parser.add_argument(
        "--sampled",
        choices=("true", "predicted", "random"),
        help="the test events were picked by true class (default), by predicted outcome, or at random from the data",
    )
    parser.add_argument(
        "--among-observed",
        action=argparse.BooleanOptionalAction,
        help="for the last two: whether the observed counts include the test events (safe to leave open)",
    )


def _sampling(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", choices=("auto", "fast", "pymc"), default="auto", help="sampler (default auto)")
    parser.add_argument("--prior", type=_numbers, metavar="A", help="Dirichlet parameter of the composition")
    parser.add_argument("--response-prior", type=float, metavar="A", help="pseudo-events added to each test cell")


def build_parser() -> ArgumentParser:
    """The parser for every command. Its `command` names a function in `commands`, unless it sets a `run` of its own."""
    parser = ArgumentParser(
        prog="bayes-unfold",
        description="True class composition and upper limits from an imperfect classifier's counts.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (_unfold, _groups, _limit, _validate, _metrics, _cut, _run):
        add(commands)
    return parser


def _unfold(commands: Any) -> None:
    summary = "the true composition, by matrix inverse and by posterior"
    parser = _command(commands, "unfold", summary, "response.csv observed.csv --plot mix.png", "the comparison")
    _response(parser, observed=True)
    _sampling(parser)
    kinds = ("default", "equal-tailed", "shortest")
    parser.add_argument(
        "--interval",
        choices=kinds,
        default="default",
        help="the default starts at 0 for a class that is not established",
    )
    parser.add_argument("--min-ess", type=float, metavar="N", help="least effective sample size (default 1000)")
    parser.add_argument("--save", metavar="FILE", help="save the draws as netCDF")


def _groups(commands: Any) -> None:
    summary = "the compositions of groups that share one response, with their mean, differences and trend"
    parser = _command(commands, "groups", summary, "response.csv weeks.csv --trend", "the groups")
    _response(parser)
    groups.add_options(parser, _numbers)
    parser.set_defaults(run=groups.run)


def _limit(commands: Any) -> None:
    summary = "upper limits on a rare class, by every method"
    example = "response.csv observed.csv --signal photon --exposure 1200"
    parser = _command(commands, "limit", summary, example, "the posterior with the limits")
    _response(parser, observed=True)
    parser.add_argument("--signal", required=True, help="the rare class")
    parser.add_argument("--method", choices=METHOD_NAMES, default="bayes", help="the limit to quote (default bayes)")
    parser.add_argument("--verbose", action="store_true", help="add other methods and priors, and explain each")
    _sampling(parser)
    parser.add_argument("--exposure", type=float, help="gives a flux limit; without the classifier's efficiency")
    parser.add_argument(
        "--exposure-includes-efficiency", action="store_true", help="the exposure has that efficiency in it"
    )
    for name in ("background", "efficiency", "exposure"):
        parser.add_argument(
            f"--{name}-uncertainty",
            type=float,
            default=0.0,
            metavar="R",
            help=f"relative systematic error on the {name}",
        )


def _validate(commands: Any) -> None:
    summary = "test every error formula on pseudo-experiments"
    parser = _command(
        commands, "validate", summary, "response.csv --composition p=0.7,Fe=0.3 --events 5000", "coverage"
    )
    _response(parser)
    truth = parser.add_mutually_exclusive_group(required=True)
    truth.add_argument("--composition", type=_numbers, help="true shares: 7,3 or p=0.7,Fe=0.3")
    truth.add_argument("--observed", metavar="FILE", help="take the truth to be what these data unfold to")
    parser.add_argument("--events", type=float, required=True, help="data events in each toy")
    parser.add_argument("--toys", type=float, default=1000, help="number of toys (default 1000)")
    parser.add_argument("--signal", help="a rare class; adds its closed-form estimate and the limits")
    parser.add_argument("--methods", help="only these, such as inverse,posterior,eq7")
    parser.add_argument("--fix", choices=("data", "test"), help="hold the data or the test set fixed")
    parser.add_argument("--steps", type=int, default=4, help="D'Agostini steps (default 4)")
    parser.add_argument("--workers", type=int, help="local workers (default: all cores)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def _metrics(commands: Any) -> None:
    summary = "recall, precision and other metrics, with intervals"
    parser = _command(commands, "metrics", summary, "response.csv --positive photon")
    _response(parser)
    parser.add_argument("--positive", help="the positive class (default: macro averages)")
    parser.add_argument("--beta", type=float, default=1.0, help="for F-beta (default 1)")
    mix = parser.add_mutually_exclusive_group()
    mix.add_argument("--composition", type=_numbers, help="take the metrics at these shares: 7,3 or p=0.7,Fe=0.3")
    mix.add_argument("--observed", metavar="FILE", help="take the metrics at the composition unfolded from these data")
    weights = parser.add_mutually_exclusive_group()
    for kind in ("costs", "gains"):
        weights.add_argument(f"--{kind}", metavar="FILE", help=f"a matrix of {kind}, declared as a response is")


def _cut(commands: Any) -> None:
    summary = "choose a cut on a classifier's score"
    parser = _command(
        commands, "cut", summary, "scores.csv --signal photon --events 1e6", "the ROC curve and the expected limit"
    )
    parser.add_argument("files", nargs="+", metavar="EVENTS", help="test events: text, Parquet or ROOT files")
    parser.add_argument("--signal", required=True, help="the class with the high scores")
    parser.add_argument("--events", type=float, required=True, help="events in the data to be searched")
    parser.add_argument("--true", default="true", metavar="COLUMN", help="column of true classes (default true)")
    parser.add_argument("--score", default="score", metavar="COLUMN", help="column of scores (default score)")
    parser.add_argument("--weight", metavar="COLUMN", help="column of event weights")
    parser.add_argument("--tree", help="the tree, if a ROOT file has several")
    objectives = ("limit", "eq7", "discovery", "cost", "median")
    parser.add_argument("--objective", choices=objectives, default="limit", help="what to optimise (default limit)")
    parser.add_argument(
        "--holdout", type=float, default=0.5, help="share of events that only measure the rates (default 0.5)"
    )
    parser.add_argument("--signal-events", type=float, metavar="N", help="expected signal, for discovery and cost")
    weights = parser.add_mutually_exclusive_group()
    for kind in ("costs", "gains"):
        weights.add_argument(f"--{kind}", type=_numbers, metavar="tp=A,fp=B,…", help=f"{kind} of tp, fn, fp and tn")


def _run(commands: Any) -> None:
    summary = "a whole analysis from a TOML file, with a report"
    parser = _command(commands, "run", summary, "models/spectra.toml")
    parser.add_argument("analysis", metavar="ANALYSIS", help="the analysis file")
    parser.add_argument("-o", "--output", metavar="FOLDER", help="where to write (default: NAME-results, here)")
    parser.add_argument("--workers", type=int, help="bins solved at once (default: all cores)")
