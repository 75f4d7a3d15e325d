"""The checks that every public function makes of its arguments, stated once."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, get_args

from . import checks
from .display import Result
from .errors import UnfoldError

type Check = Callable[[Any], Any]


def checked[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Check on entry any `level`, and any argument annotated as one of our results, such as a `Response`."""
    parameters = inspect.signature(function).parameters.values()
    planned = [(position, parameter.name, _check_for(parameter)) for position, parameter in enumerate(parameters)]
    wanted = [(position, name, check) for position, name, check in planned if check]

    @functools.wraps(function)
    def with_checks(*args: P.args, **kwargs: P.kwargs) -> T:
        positional = list(args)
        for position, name, check in wanted:
            if position < len(positional):
                positional[position] = check(positional[position])
            elif name in kwargs:
                kwargs[name] = check(kwargs[name])
        return function(*positional, **kwargs)  # type: ignore[arg-type]

    return with_checks


def _check_for(parameter: inspect.Parameter) -> Check | None:
    if parameter.name == "level":
        return checks.level
    kinds = get_args(parameter.annotation) or (parameter.annotation,)
    if all(isinstance(kind, type) and issubclass(kind, Result) for kind in kinds):
        return functools.partial(require, name=parameter.name, kinds=kinds)
    return None


def require[T](value: T, name: str, kinds: tuple[type[Result], ...]) -> T:
    """Refuse anything but a result of one of these kinds."""
    if isinstance(value, kinds):
        return value
    message = f"{name} must be a {' or '.join(kind.__name__ for kind in kinds)}, not {type(value).__name__}"
    if kinds[0].made_by:
        message += f"; see {kinds[0].made_by}"
    raise UnfoldError(message)
