"""Testing the unfolding of spectra on pseudo-experiments."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .._support import checks, parallel
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent, Seed
from ..composition.posterior import ess_for
from ..spectra.closed_forms import solvers
from ..spectra.closed_forms.solvers import DEFAULT_STEPS, Request
from ..spectra.migration import Migration
from ..spectra.posterior import Spectra
from ..spectra.spline import TYPICAL_INDEX
from ..spectra.unfolding import sample_spectra
from .spectra_result import FluxPerformance, SpectraValidation, ToyFlux
from .spectra_toys import Density, Truth, redrawn

_METHODS = ("posterior", "inverse", "dagostini")


@checked
def validate_spectra(
    migration: Migration,
    truth: Density | Spectra,
    toys: int = 100,
    seed: Seed = None,
    *,
    exposure: float | None = None,
    events: float | None = None,
    edges: ByEvent | None = None,
    methods: Iterable[str] = _METHODS,
    level: float = 0.95,
    steps: int = DEFAULT_STEPS,
    index: float = TYPICAL_INDEX,
    workers: int | None = None,
) -> SpectraValidation:
    """Test the fluxes of every method on the same pseudo-experiments, which redraw the data and the simulation.

    Parameters
    ----------
    migration : Migration
        The true detector, and the size of each toy's simulation.
    truth : callable or Spectra
        A function from an array of log10 true energies to dΦ/dlog10 E, shaped (energy, class) or as a mapping by
        class. It must serve the whole thrown range. Of a `Spectra`, the median at each energy is the truth.
    toys : int
        The number of pseudo-experiments. The posterior takes about a second of one core for each.
    seed : int, optional
        Gives the same result for any number of workers.
    exposure, events : float, optional
        The exposure, or else the expected number of data events. The default is the exposure of a `Spectra`, or 1.
    edges : array_like, optional
        The bins of true energy to judge, as for `Spectra.flux`.
    methods : list of str
        Any of "posterior", "inverse" and "dagostini".
    level : float
        The level of the intervals.
    steps, index : optional
        The settings of the closed forms, as for `dagostini_spectra`.
    workers : int, optional
        The number of cores to use; by default all.

    Returns
    -------
    SpectraValidation
        Each method's `coverage` and `verdict`, and under `[method]` its bias and pulls.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> toys = bu.validate_spectra(showers.migration, showers.density, toys=3, events=1e5, methods=["inverse"])
    >>> round(toys.exposure, 2), toys.coverage("inverse").shape
    (0.1, (10, 4))
    """
    named = [methods] if isinstance(methods, str) or not isinstance(methods, Iterable) else list(methods)
    if not named:
        raise UnfoldError("methods is empty")
    logs = Request.of(migration, edges, 1.0, index).logs
    true = Truth.of(migration, truth, logs)
    if events is not None:
        if exposure is not None:
            raise UnfoldError("give either exposure or events, not both")
        exposure = checks.number(events, "events", 1, checks.MAX_COUNT) / true.counts.sum()
    elif exposure is None:
        exposure = truth.exposure if isinstance(truth, Spectra) else 1.0
    request = Request.of(migration, edges, exposure, index)
    expected = true.counts * request.exposure
    if not 1 <= round(expected.sum(), 3) <= checks.MAX_COUNT:
        raise UnfoldError(
            f"this truth and exposure give {expected.sum():.3g} data events, but a toy needs from 1 to "
            f"{checks.MAX_COUNT:.0e}; set exposure or events"
        )
    campaign = _Campaign(
        migration=migration,
        expected=expected,
        request=request,
        methods=tuple(dict.fromkeys(checks.choice(name, "methods", _METHODS) for name in named)),
        level=level,
        steps=solvers.checked_steps(steps),
        seed=checks.seed_number(seed),
    )
    toys = checks.whole(toys, "toys", 1, checks.MAX_TOY_VALUES // (len(ToyFlux._fields) * true.flux.size))
    results = parallel.gather(campaign.run_toy, range(toys), "Toys", "toys", workers)
    return SpectraValidation(
        classes=migration.classes,
        edges=request.edges,
        log10=migration.log10,
        truth=true.flux,
        exposure=request.exposure,
        events=float(expected.sum()),
        toys=toys,
        level=level,
        seed=campaign.seed,
        performances={name: _judge([toy[name] for toy in results], true.flux, level) for name in campaign.methods},
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Campaign:
    """All that a worker needs to draw and unfold any toy."""

    migration: Migration
    expected: Array
    request: Request
    methods: tuple[str, ...]
    level: float
    steps: int
    seed: int

    def run_toy(self, toy: int) -> dict[str, ToyFlux | str]:
        """Each method's result, or the reason why it has none."""
        rng = np.random.default_rng([self.seed, toy])
        try:
            migration = redrawn(self.migration, rng)
            counts = migration.align(rng.poisson(self.expected))
        except UnfoldError as error:
            return dict.fromkeys(self.methods, str(error))
        results: dict[str, ToyFlux | str] = {}
        for method in self.methods:
            try:
                results[method] = self._unfold(method, migration, counts, rng)
            except UnfoldError as error:
                results[method], _, _ = str(error).partition(" (")  # the figures in brackets differ from toy to toy
        return results

    def _unfold(self, method: str, migration: Migration, counts: Array, rng: np.random.Generator) -> ToyFlux:
        if method == "posterior":
            spectra = sample_spectra(migration, counts, checks.seed_number(rng), ess_for(self.level), threads=False)
            flux = replace(spectra, exposure=self.request.exposure).flux(self.request.edges)
            return ToyFlux(flux.median, flux.sd, *flux.interval(self.level))
        if method == "inverse":
            found = solvers.inverse(migration, counts, self.request)
        else:
            found = solvers.iterated(migration, counts, self.request, self.steps)
        return ToyFlux(found.flux, found.errors, *found.interval(self.level))


def _judge(results: list[ToyFlux | str], truth: Array, level: float) -> FluxPerformance:
    reasons = Counter(result for result in results if isinstance(result, str))
    return FluxPerformance.of([result for result in results if isinstance(result, ToyFlux)], reasons, truth, level)
