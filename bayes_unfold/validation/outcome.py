"""What the toys say about each method."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from .._support import checks
from .._support.display import Result, Table, format_number, percent, plain
from .._support.errors import UnfoldError
from .._support.types import Array, Names
from ..composition import default_interval, linear
from .methods import Method, Study, available, is_posterior, posterior_interval
from .runner import Record, evaluate

SLOW_TOYS = 20_000
"""With more toys than this, a report holds only the vectorised methods, unless others are asked for."""


@dataclass(frozen=True, eq=False)
class Performance:
    """One method's record, with an entry for each class; NaN where it makes no such statement.

    Bias, errors and pulls are over the toys where it gave an answer. For `coverage`, a failed toy is a miss.
    """

    truth: str
    bias: Array
    rms_error: Array
    quoted_error: Array
    pull_mean: Array
    pull_width: Array
    coverage: Array
    coverage_error: Array
    width: Array
    discoveries: Array
    failures: int
    reasons: dict[str, int]


def _mean(values: Array) -> Array:
    """Over the toys that have a finite value."""
    finite = np.isfinite(values)
    return np.where(finite, values, 0).sum(0) / np.where(finite.any(0), finite.sum(0), np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """Toys of one analysis. A method runs when it is first asked about, always on the same toys."""

    study: Study
    methods: tuple[str, ...]
    workers: int | None = None
    client: Any = None
    _records: dict[str, Record] = field(default_factory=dict)

    @property
    def classes(self) -> Names:
        return self.study.world.response.classes

    def run(self, *methods: str) -> None:
        """Run these methods now, in one pass over the toys."""
        known = available(self.study)
        wanted = [checks.choice(name, "method", known) for name in methods if name not in self._records]
        self._records.update(evaluate(self.study, wanted, self.workers, self.client))

    def _method(self, name: str) -> tuple[Method, dict[str, Array]]:
        self.run(name)
        return available(self.study)[name], self._records[name].report

    def _rate(self, hits: Array, report: dict[str, Array]) -> Array:
        """The share of all toys, for the classes that the method speaks about."""
        answers = [values for key, values in report.items() if key != "failed"]
        silent = np.isnan(answers[0]).all(0) & ~report["failed"].all(0) if answers else False
        return np.where(silent, np.nan, (hits & ~report["failed"]).mean(0))

    def coverage(self, method: str, level: float | None = None) -> Array:
        """For each class, the share of toys whose interval or limit at `level` holds the truth."""
        level = self.study.level if level is None else checks.level(level)
        _, report = self._method(method)
        truth = report.get("truth", self.study.world.composition)
        if is_posterior(report):
            low, high = posterior_interval(report, level)
            hits = (low <= truth) & (truth <= high)
        elif "error" in report:
            hits = np.abs(report["estimate"] - truth) <= special.ndtri((1 + level) / 2) * report["error"] + 1e-15
        elif "high" in report:
            if level != self.study.level:
                raise UnfoldError(f"{method} ran at level={self.study.level:g}; call validate with level={level:g}")
            hits = (report.get("low", 0) <= truth) & (truth <= report["high"])
        else:
            return np.full(len(self.classes), 0.0 if report["failed"].all() else np.nan)
        return self._rate(hits, report)

    def discoveries(self, method: str, level: float | None = None) -> Array:
        """For each class, the share of toys that claim it is present. For an absent class these are all false."""
        level = self.study.level if level is None else checks.level(level)
        _, report = self._method(method)
        if is_posterior(report):
            claims = default_interval.established(report["presence_p"], level)
        elif "presence_p" in report:
            claims = report["presence_p"] < 1 - level
        elif "error" in report:
            claims = report["estimate"] > special.ndtri((1 + level) / 2) * report["error"] + 1e-15
        elif "low" in report:
            self.coverage(method, level)  # refuses another level
            claims = report["low"] > 0
        else:
            return np.full(len(self.classes), np.nan)
        return self._rate(claims, report)

    def _widths(self, report: dict[str, Array], error: Array) -> Array:
        if is_posterior(report):
            low, high = posterior_interval(report, self.study.level)
            return high - low
        if "high" in report:
            return report["high"] - report.get("low", 0)
        return 2 * special.ndtri((1 + self.study.level) / 2) * error

    def __getitem__(self, method: str) -> Performance:
        kind, report = self._method(method)
        nothing = np.full((1, len(self.classes)), np.nan)
        miss = report.get("estimate", nothing) - report.get("truth", self.study.world.composition)
        error = report.get("error", nothing)
        pulls = miss / np.where(error > 0, error, np.nan)
        coverage, pull_mean = self.coverage(method), _mean(pulls)
        return Performance(
            "realised" if kind.realised else "expected",
            _mean(miss),
            np.sqrt(_mean(miss**2)),
            np.sqrt(_mean(error**2)),
            pull_mean,
            np.sqrt(_mean((pulls - pull_mean) ** 2)),
            coverage,
            np.sqrt(coverage * (1 - coverage) / self.study.world.toys),
            _mean(self._widths(report, error)),
            self.discoveries(method),
            int(report["failed"].any(1).sum()),
            dict(self._records[method].reasons),
        )

    @property
    def reported(self) -> list[int]:
        """Positions of the classes that tables and verdicts speak of: the signal, if one was named."""
        return list(range(len(self.classes))) if self.study.signal is None else [self.study.signal]

    def _all(self) -> dict[str, Performance]:
        self.run(*self.methods)
        return {name: self[name] for name in self.methods}

    @property
    def test_share(self) -> Array:
        """The share of Q⁻¹'s variance that comes from the test set, for each class."""
        world = self.study.world
        solution = linear.solve(world.response.cells, world.response.fold(world.composition) * world.events)
        data, test = np.diag(solution.data_covariance), np.diag(solution.test_covariance)
        return test * world.redraw_test / np.maximum(test * world.redraw_test + data * world.redraw_data, 1e-300)

    def verdict(self, method: str) -> str:
        """In words, how the method does for its worst class, or for the signal."""
        found, title, level = self[method], self._method(method)[0].title, self.study.level
        shown, world = np.array(self.reported), self.study.world
        if found.failures == world.toys:
            return f"{title} fails on every toy."
        b = shown[np.nan_to_num(found.coverage[shown], nan=2).argmin()]
        if np.isnan(found.coverage[b]):
            return f"{title} claims {self.classes[b]} in {found.discoveries[b]:.1%} of toys."
        covers = f"covers {self.classes[b]} in {found.coverage[b]:.1%} of toys, for {percent(level)}"
        # Three binomial errors allow for the look at several classes; a shortfall of 2% of the level is let pass.
        noise = 3 * np.sqrt(level * (1 - level) / world.toys)
        if found.coverage[b] >= level - max(noise, 0.02 * level):
            cautious = found.coverage[b] > level + max(noise, (1 - level) / 2)
            word = "is conservative" if cautious else "holds" if noise < 0.1 else "is not ruled out by so few toys"
            return f"{title} {word}: it {covers}."
        if abs(found.bias[b]) > 0.5 * found.rms_error[b]:
            return f"{title} misses a bias of {found.bias[b]:+.2g}: it {covers}."
        if found.rms_error[b] > 1.1 * found.quoted_error[b] > 0:
            ratio, share = found.rms_error[b] / found.quoted_error[b], self.test_share[b]
            cause = f"; {share:.0%} of the variance comes from the test set" if share > 0.2 else ""
            return f"{title} is {ratio:.1f} times too small here{cause}. It {covers}."
        return f"{title} falls short: it {covers}."

    @property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        self.run(*self.methods)
        world = self.study.world
        found = [
            f"{name} failed on {count:,} of {world.toys:,} toys, counted as misses: {reason}."
            for name in self.methods
            for reason, count in self._records[name].reasons.most_common(3)
        ]
        if ((world.response.counts == 0) & ~world.response.exact).any():
            found.append("The toys take empty cells of the response to be exactly 0, so they never test a leak there.")
        return tuple(found)

    def tables(self) -> list[Table]:
        world, results, tables = self.study.world, self._all(), []
        for b in self.reported:
            claims = "false discoveries" if world.composition[b] == 0 else "discoveries"
            header = ["method", "bias", "RMS error", "pull mean", "pull width", "coverage", "width", claims, "failed"]
            rows = [
                [
                    name,
                    *(_cell(values[b], ".3g") for values in (found.bias, found.rms_error)),
                    *(_cell(values[b], "z.2f") for values in (found.pull_mean, found.pull_width)),
                    _cell(found.coverage[b], ".1%") + _cell(found.coverage_error[b], ".1%", " ± "),
                    _cell(found.width[b], ".3g"),
                    _cell(found.discoveries[b], ".1%"),
                    found.failures,
                ]
                for name, found in results.items()
            ]
            title = f"{self.classes[b]}: true fraction {format_number(world.composition[b])}, {percent(self.study.level)} level"
            tables.append(Table(title, header, rows))
        return tables

    def notes(self) -> list[str]:
        world = self.study.world
        redrawn = " and ".join(["the data"] * world.redraw_data + ["the test set"] * world.redraw_test)
        known = available(self.study)
        of_counts = ", ".join(name for name in self.methods if known[name].of_counts)
        left_out = [name for name in known if name not in self.methods]
        return [
            *map(self.verdict, self.methods),
            f"{world.toys:,} toys of {world.events:,} events redraw {redrawn}, seed {world.seed}. The truth is the "
            "expected fraction" + (", and for eq7 the realised one." if "eq7" in self.methods else "."),
            *(
                [f"These judge the count, so their toys draw the number of events too: {of_counts}."]
                if of_counts
                else []
            ),
            *([f"Not run: {', '.join(left_out)}."] if left_out else []),
        ]

    def to_dict(self) -> dict[str, Any]:
        world = self.study.world
        settings = {name: getattr(world, name) for name in ("composition", "events", "toys", "seed")}
        settings |= {"redraw_data": world.redraw_data, "redraw_test": world.redraw_test, "level": self.study.level}
        results = {"methods": self._all(), "verdicts": {name: self.verdict(name) for name in self.methods}}
        return plain({"classes": self.classes, **settings, **results, "warnings": self.warnings})


def _cell(value: float, form: str, prefix: str = "") -> str:
    return "" if np.isnan(value) else prefix + format(value, form)
