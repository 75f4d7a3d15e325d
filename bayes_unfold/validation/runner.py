"""Running methods over all toys. Only each toy's report is kept, never its draws."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from .._support import parallel, progress
from .._support.errors import UnfoldError
from .._support.types import Array
from .methods import Method, Setup, available
from .report import Report
from .toys import ToyModel, Toys

if TYPE_CHECKING:
    from distributed import Client

type Cluster = Client | str
"""A Dask client, or the address of a scheduler."""

_TOYS_PER_TASK = 20
"""Enough slow toys to outweigh the drawing of their block, and few enough to share out evenly among workers."""
_WORTH_PROCESSES = 300
"""Fewer slow toys than this finish on threads before worker processes would have started."""


@dataclass(frozen=True, eq=False)
class Record:
    """One method's report on some toys, where (toy, class) it failed, and how often each reason for that arose."""

    report: Report
    failed: Array
    reasons: Counter[str]

    @classmethod
    def empty(cls, toys: int, classes: int) -> Self:
        """A record yet to be filled."""
        return cls(report=Report(), failed=np.zeros((toys, classes), bool), reasons=Counter())

    def insert(self, where: slice, part: "Record") -> None:
        """Copy in the record of a range of the toys."""
        self.report.insert(where, part.report, toys=len(self.failed))
        self.failed[where] = part.failed
        self.reasons.update(part.reasons)


class _Task(NamedTuple):
    """The toys from `start` up to `stop`, counted within one block."""

    block: int
    start: int
    stop: int


def evaluate(setup: Setup, names: list[str], workers: int | None, client: Cluster | None) -> dict[str, Record]:
    """The record of each named method on all of the toys."""
    model, methods = setup.model, available(setup)
    records = {name: Record.empty(model.toys, len(model.composition)) for name in names}
    for vectorised in (True, False):
        group = [name for name in names if methods[name].vectorised == vectorised]
        if not group:
            continue
        tasks = _tasks(model, model.block_size if vectorised else _TOYS_PER_TASK)
        processes = not vectorised and model.toys >= _WORTH_PROCESSES
        results = parallel.run(partial(_run_task, setup, group), tasks, workers, processes=processes, client=client)
        with progress.bar("Toys", model.toys, "toys") as advance:
            for task, result in zip(tasks, results, strict=True):
                first = task.block * model.block_size
                for name, part in result.items():
                    records[name].insert(slice(first + task.start, first + task.stop), part)
                advance(task.stop - task.start)
    return records


def _tasks(model: ToyModel, toys_per_task: int) -> list[_Task]:
    return [
        _Task(block=block, start=start, stop=min(start + toys_per_task, model.toys_in(block)))
        for block in model.blocks
        for start in range(0, model.toys_in(block), toys_per_task)
    ]


def _run_task(setup: Setup, names: list[str], task: _Task) -> dict[str, Record]:
    methods, records = available(setup), {}
    drawn: dict[bool, Toys] = {}
    by_class = setup.model.response.sampled == "true"
    usual_cause = "the toy's response is singular" if by_class else "an outcome has no labelled event"
    for name in names:
        method = methods[name]
        if method.of_counts not in drawn:
            drawn[method.of_counts] = setup.model.draw(task.block, poisson_total=method.of_counts)
        run = _run_at_once if method.vectorised else _run_one_by_one
        records[name] = run(setup, method, drawn[method.of_counts], task)
        _count_undefined_as_failed(records[name], usual_cause)
    return records


def _run_at_once(setup: Setup, method: Method, toys: Toys, task: _Task) -> Record:
    """A vectorised method's task is a whole block."""
    with np.errstate(invalid="ignore", divide="ignore"):
        report = method.run(setup, toys)
    if method.realised:
        report.realised = setup.model.realised(task.block, toys.observed)
    failed = np.zeros((len(toys.observed), len(setup.model.composition)), bool)
    return Record(report=report, failed=failed, reasons=Counter())


def _run_one_by_one(setup: Setup, method: Method, toys: Toys, task: _Task) -> Record:
    count = task.stop - task.start
    record = Record.empty(count, len(setup.model.composition))
    for row, toy in enumerate(range(task.start, task.stop)):
        try:
            report = method.run(setup, toys.pick(toy), setup.model.method_seed(task.block, toy))
        except UnfoldError as error:
            reason, _, _ = str(error).partition(" (")  # the figures in brackets differ from toy to toy
            record.failed[row] = True
            record.reasons[reason] += 1
        else:
            record.report.insert(row, report, count)
    return record


def _count_undefined_as_failed(record: Record, usual_cause: str) -> None:
    estimate, error = record.report.estimate, record.report.error
    if estimate is None or error is None:
        return
    newly_failed = ~(np.isfinite(estimate + error) | record.failed)
    if newly_failed.any():
        record.reasons[f"no finite result, as when {usual_cause}"] += int(newly_failed.any(1).sum())
        record.failed[newly_failed] = True
