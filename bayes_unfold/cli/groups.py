"""The `groups` command: its own options, and what it does. Nothing heavy is imported until it runs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import bayes_unfold as bu


def add_options(parser: ArgumentParser, numbers: Callable[[str], Any]) -> None:
    """The options that follow those of the response. `numbers` reads a list or a mapping."""
    parser.add_argument(
        "counts", metavar="COUNTS", help="a row or a column for each group, or the columns group, predicted and count"
    )
    parser.add_argument("--by", metavar="COLUMN", help="the column of groups, if several could be it")
    parser.add_argument(
        "--pool",
        type=lambda text: text if text in ("equal", "events") else numbers(text),
        default="equal",
        metavar="WEIGHTS",
        help="the mean's weights: equal (default), events, 2,1,1 or May=2,June=1",
    )
    parser.add_argument(
        "--difference", nargs=2, action="append", metavar=("A", "B"), help="group A less group B; may be repeated"
    )
    parser.add_argument(
        "--trend",
        nargs="?",
        type=numbers,
        default=False,
        metavar="POSITIONS",
        help="the slope against 0,1,3 or May=5,June=6; without positions, against the groups' names",
    )
    parser.add_argument("--table", metavar="FILE", help="save every group's result as CSV")


def run(options: Namespace) -> None:
    """Print each group's composition, their mean, and any differences and trend."""
    from .._support.safety import write_files
    from ..composition.groups.display import every_group
    from ..io.tables import as_csv
    from .commands import check_outputs, declared, plot_file, show

    check_outputs([options.response, options.counts], options.plot, options.table)
    response = bu.read_response(options.response, **declared(options))
    response.require_sampled_by_class("The groups command")
    counts = bu.read_groups(options.counts, response, options.by)
    found = bu.unfold_groups(response, counts, options.seed, level=options.level)
    pooled = found.pooled(options.pool)
    differences = [found.difference(first, second) for first, second in options.difference or ()]
    trend = None if options.trend is False else found.trend(options.trend)

    files = plot_file(options, found, "plot_groups")
    if options.table is not None:
        files[options.table] = as_csv(every_group(found)).encode()
    write_files(files)
    if options.json:
        show(options, found, pooled=pooled, differences=differences, trend=trend)
    else:
        sums = [replace(each, warnings=()) for each in (pooled, *differences, trend) if each]  # warned of once, above
        show(options, found, sums="\n\n".join(map(str, sums)))
