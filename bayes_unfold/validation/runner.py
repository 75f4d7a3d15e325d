"""Running methods over all toys. Only each toy's report is kept, never its draws."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._support import parallel, progress
from .._support.errors import UnfoldError
from .methods import Report, Study, available

_TOYS_PER_TASK = 20
_WORTH_PROCESSES = 300
"""Fewer slow toys than this finish on threads before worker processes would have started."""


@dataclass(frozen=True, eq=False)
class Record:
    """One method's reports (toy, class), NaN where it failed, and how often each reason for failing arose."""

    report: Report
    reasons: Counter[str]


def _task(study: Study, names: list[str], task: tuple[int, int, int]) -> dict[str, Record]:
    block, start, stop = task
    world, methods, records = study.world, available(study), {}
    drawn = {kind: world.draw(block, poisson_total=kind) for kind in {methods[name].of_counts for name in names}}
    for name in names:
        method, reasons = methods[name], Counter[str]()
        toys = drawn[method.of_counts]
        if method.vectorised:
            with np.errstate(invalid="ignore", divide="ignore"):
                report = method.run(study, toys)
            if method.realised:
                report["truth"] = world.realised(block, toys.observed)
        else:
            report = {"failed": np.zeros((stop - start, len(world.composition)), bool)}
            for i in range(start, stop):
                try:
                    seed = int(np.random.SeedSequence([world.seed, block, 3, i]).generate_state(1)[0])
                    for key, values in method.run(study, toys.pick(i), seed).items():
                        report.setdefault(key, np.full(report["failed"].shape, np.nan))[i - start] = values
                except UnfoldError as error:
                    report["failed"][i - start] = True
                    reasons[str(error).split(" (")[0]] += 1
        if "estimate" in report:
            undefined = ~np.isfinite(report["estimate"] + report["error"])
            if count := int((undefined & ~report.get("failed", np.False_)).any(1).sum()):
                reasons["no finite result, as when the toy's response is singular"] += count
            report["failed"] = undefined
        records[name] = Record(report, reasons)
    return records


def evaluate(study: Study, names: list[str], workers: int | None, client: Any) -> dict[str, Record]:
    world, methods = study.world, available(study)
    shape = world.toys, len(world.composition)
    records = {name: Record({"failed": np.zeros(shape, bool)}, Counter()) for name in names}
    for vectorised in (True, False):
        if not (group := [name for name in names if methods[name].vectorised == vectorised]):
            continue
        step = world.block_size if vectorised else _TOYS_PER_TASK
        tasks = [(b, i, min(i + step, size)) for b, size in enumerate(world.blocks) for i in range(0, size, step)]
        processes = not vectorised and world.toys >= _WORTH_PROCESSES
        results = parallel.run(partial(_task, study, group), tasks, workers, processes=processes, client=client)
        with progress.bar("Toys", world.toys, "toys") as advance:
            for result, (block, start, stop) in zip(results, tasks, strict=True):
                rows = slice(block * world.block_size + start, block * world.block_size + stop)
                for name, part in result.items():
                    records[name].reasons.update(part.reasons)
                    for key, values in part.report.items():
                        if key not in records[name].report:
                            records[name].report[key] = np.full(shape, np.nan)
                        records[name].report[key][rows] = values
                advance(stop - start)
    return records
