"""Upper limits by every method."""

import numpy as np

import bayes_unfold as bu

from .problems import METHODS, SIGNAL, new_names, search_problem
from .verdicts import ROOT_FINDING, SIGMAS, must_answer, require_printable, require_same, require_same_limit

PRECISION = 0.02
"""Of sampled limits; the default would take seconds for each."""


def check(seed):
    rng = np.random.default_rng([seed, 2])
    backgrounds = int(rng.choice([1, 1, 1, 2, 3]))
    table = search_problem(rng, backgrounds)
    settings = {
        "level": float(rng.choice([0.9, 0.95, 0.99])),
        "background_uncertainty": float(rng.choice([0, 0.05, 0.3])),
        "efficiency_uncertainty": float(rng.choice([0, 0.1])),
    }
    if backgrounds > 1:  # one cut is left to quadrature
        settings["engine"] = "fast"
    for method in METHODS if backgrounds == 1 else ("bayes", "conservative"):
        _check_method(rng, table, settings | {"method": method})
    if backgrounds == 1:
        _check_search(rng, table)


def _check_method(rng, table, settings):
    def limit(table=table, signal=SIGNAL, **changes):
        options = settings | changes | {"seed": int(rng.integers(2**31)), "precision": PRECISION}
        return bu.upper_limit(table.response, table.counts, signal, **options)

    found = limit()
    require_printable(found)
    assert 0 < found.count < np.inf, f"the limit by {found.method} is {found.count}"
    assert table.observed.sum() == 0 or 0 < found.fraction <= 1, f"the fraction by {found.method} is {found.fraction}"

    names = new_names(rng, table.classes)
    with must_answer(change := "reordering and renaming"):
        require_same_limit(change, found, limit(table.reordered(rng).renamed(names), names[SIGNAL]))

    _require_no_higher("a lower level", found, limit(level=settings["level"] - 0.05))
    for name in ("background_uncertainty", "efficiency_uncertainty"):
        if settings[name]:
            _require_no_higher(f"a smaller {name}", found, limit(**{name: settings[name] / 2}))
    if len(table.classes) == 2 and (candidates := table.observed[0]):
        lost = rng.integers(1, candidates + 1)
        fewer = table._replace(observed=table.observed + np.array([-lost, lost]))
        _require_no_higher(f"{lost} fewer candidates", found, limit(fewer))


def _require_no_higher(change, before, after):
    slack = ROOT_FINDING + SIGMAS * np.hypot(before.monte_carlo_error, after.monte_carlo_error)
    message = f"{change} raised the limit by {before.method} from {before.count} to {after.count}"
    assert after.count <= before.count * (1 + slack), message


def _check_search(rng, table):
    """The expected limit, significance and interval, which are not sampled for one cut."""

    def numbers(table, signal):
        found = bu.search(table.response, table.counts, signal, seed=0)
        require_printable(found)
        expected = found.expected
        bands = [
            expected.band_95.low,
            expected.band_68.low,
            expected.median,
            expected.band_68.high,
            expected.band_95.high,
        ]
        assert bands == sorted(bands), f"the expected limit's bands are out of order: {bands}"
        assert 0 <= found.interval.low < found.interval.high, f"the signal's interval is {found.interval}"
        assert 0 <= found.significance.p_value <= 1, f"the p-value is {found.significance.p_value}"
        return [*bands, *found.interval, found.significance.p_value]

    plain, names = numbers(table, SIGNAL), new_names(rng, table.classes)
    with must_answer(change := "reordering and renaming (search)"):
        require_same(change, plain, numbers(table.reordered(rng).renamed(names), names[SIGNAL]), ROOT_FINDING)
