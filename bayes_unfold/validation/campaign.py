"""Setting up a validation."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from .._support import checks
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.types import Seed
from ..composition import priors
from ..response.response import Response
from .methods import Study, available
from .outcome import SLOW_TOYS, Validation
from .toys import World


@checked
def validate(
    response: Response,
    composition: Any,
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
    prior: Any = None,
    response_prior: Any = None,
    estimators: Mapping[str, Callable[..., Any]] | None = None,
    workers: int | None = None,
    client: Any = None,
) -> Validation:
    """Test every method on pseudo-experiments, with `response` and `composition` as the truth.

    Named `methods` run at once; without them, each runs when first asked about. `signal` adds Eq. 6, Eq. 7 and the
    limits. `steps` is D'Agostini's, and the priors are the posterior's. Each of `estimators` takes
    (response, observed) and returns (fractions, errors). `client` is a Dask client or a scheduler's address.
    """
    if not (redraw_data or (redraw_test and not response.exact.all())):
        raise UnfoldError("with the data and the test set both fixed, every toy is the same")
    toys = checks.whole(toys, "toys", 1, checks.MAX_TOY_VALUES // len(response.classes))
    events, seed = checks.whole(n_events, "n_events", 1), checks.seed_number(seed)
    priors.for_composition(response, prior, response_prior)  # a bad prior is an error, not a failure of every toy
    study = Study(
        World(response, response.composition(composition), events, toys, seed, redraw_data, redraw_test),
        level,
        None if signal is None else response.index(signal, "signal"),
        checks.whole(steps, "steps", 1, 10_000),
        prior,
        response_prior,
        dict(estimators or {}),
    )
    if methods is None:
        known = available(study).items()
        names = tuple(
            name for name, method in known if method.vectorised or toys <= SLOW_TOYS or name in study.estimators
        )
        return Validation(study, names, workers, client)
    names = tuple(dict.fromkeys([*([methods] if isinstance(methods, str) else methods), *study.estimators]))
    validation = Validation(study, names, workers, client)
    validation.run(*names)
    return validation
