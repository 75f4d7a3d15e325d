"""Testing the methods on pseudo-experiments."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial

from .._support import checks
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.types import ByName, Matrix, Seed
from ..composition import priors, stratified_draws
from ..composition.posterior import Posterior
from ..response.response import Response
from . import population
from .methods import Estimator, Setup, available
from .result import Validation
from .runner import Cluster
from .toys import StratifiedToyModel, ToyModel

_MOST_SLOW_TOYS = 20_000
"""With more toys than this, a result shows only the vectorised methods, unless others are asked for."""
_MOST_STEPS = 10_000


@checked
def validate(
    response: Response,
    composition: ByName | Posterior,
    n_events: int,
    toys: int = 1000,
    seed: Seed = None,
    *,
    signal: Hashable | None = None,
    methods: Iterable[str] | None = None,
    level: float = 0.95,
    redraw_data: bool = True,
    redraw_test: bool = True,
    steps: int = 4,
    prior: ByName | None = None,
    response_prior: Matrix | None = None,
    estimators: Mapping[str, Estimator] | None = None,
    workers: int | None = None,
    client: Cluster | None = None,
) -> Validation:
    """Test every method on the same pseudo-experiments, which redraw the data and the test set.

    Parameters
    ----------
    response : Response
        The true rates, and the size of each toy's test set.
    composition : list, mapping or Posterior
        The true shares of the classes. For a test set sampled by predicted outcome, give the posterior of the data
        instead: the toys' population is then the one that it measured. A random sample takes either.
    n_events : int
        Each toy's data events; for a method that speaks of a count, their expected number.
    toys : int
        The number of pseudo-experiments.
    seed : int, optional
        Gives the same result for any number of workers.
    signal : name, optional
        A class to search for. This adds the limits, "interval" and "significance", and for one cut "eq6" and "eq7".
    methods : list of str, optional
        Methods to run at once, and to show: the above, "raw", "inverse", "inverse-data-only", "clipped", "dagostini",
        "fit" or "posterior". Without them, each runs when it is first asked about. A test set that was not sampled
        by true class has "raw", "inverse", "posterior" and, for a signal, the limit "bayes".
    level : float
        The level of the intervals and limits.
    redraw_data, redraw_test : bool
        False holds that sample fixed.
    steps : int
        D'Agostini's number of steps.
    prior, response_prior : optional
        The posterior's priors, as for `unfold`.
    estimators : mapping, optional
        Methods of your own, by name. Each takes (response, observed) and returns (fractions, errors).
    workers : int, optional
        The number of cores to use; by default all.
    client : distributed.Client or str, optional
        A Dask client, or a scheduler's address, to run the toys on.

    Returns
    -------
    Validation
        Each method's `coverage`, `discoveries` and `verdict`, and under `[method]` its bias and pulls.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[900, 200], [100, 800]], "predicted")
    >>> toys = bu.validate(response, [0.3, 0.7], 10_000, seed=1, methods=["inverse"], level=0.9)
    >>> toys.coverage("inverse").round(1).tolist()
    [0.9, 0.9]
    """
    test_set_varies = redraw_test and not response.exact.all()
    if not (redraw_data or test_set_varies):
        raise UnfoldError("with the data and the test set both fixed, every toy is the same")
    # A bad prior is an error, not a failure of every toy.
    make_model: Callable[..., ToyModel]
    if response.sampled == "true":
        priors.for_composition(response, prior, response_prior)
        make_model = partial(ToyModel, composition=response.composition(population.require_shares(composition)))
    else:
        stratified_draws.pseudo_counts(response, prior, response_prior)
        joint = population.joint_shares(response, composition)
        make_model = partial(StratifiedToyModel, composition=joint.sum(0), joint=joint)
    model = make_model(
        response=response,
        toys=checks.whole(toys, "toys", 1, checks.MAX_TOY_VALUES // len(response.classes)),
        events=checks.whole(n_events, "n_events", 1),
        seed=checks.seed_number(seed),
        redraw_data=redraw_data,
        redraw_test=redraw_test,
    )
    setup = Setup(
        model=model,
        level=level,
        signal=None if signal is None else response.index(signal, "signal"),
        steps=checks.whole(steps, "steps", 1, _MOST_STEPS),
        prior=prior,
        response_prior=response_prior,
        estimators=dict(estimators or {}),
    )
    if methods is None:
        return Validation(setup=setup, methods=_default_methods(setup), workers=workers, client=client)
    named = [methods] if isinstance(methods, str) else list(methods)
    shown = tuple(dict.fromkeys([*named, *setup.estimators]))
    validation = Validation(setup=setup, methods=shown, workers=workers, client=client)
    validation.run(*shown)
    return validation


def _default_methods(setup: Setup) -> tuple[str, ...]:
    methods = available(setup)
    if setup.model.toys <= _MOST_SLOW_TOYS:
        return tuple(methods)
    return tuple(name for name, method in methods.items() if method.vectorised or name in setup.estimators)
