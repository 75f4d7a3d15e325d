"""The errors that the package raises on purpose."""


class UnfoldError(ValueError):
    """Bad input, or a question that has no sound answer. The message says which, and what to do.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> try:
    ...     bu.poisson_interval(-1, background=0)
    ... except bu.UnfoldError as error:
    ...     print(error)
    n must be a number at least 0 and at most 1e+12, not -1
    """


class SingularResponseError(UnfoldError):
    """The response cannot tell some classes apart, so it has no inverse.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[30, 30], [70, 70]], "predicted")
    >>> try:
    ...     bu.invert(response, [300, 700])
    ... except bu.SingularResponseError:
    ...     print("no inverse, though unfold still gives a posterior")
    no inverse, though unfold still gives a posterior
    """


class ConvergenceError(UnfoldError):
    """A sampler or a fit did not reach a result that can be trusted.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> issubclass(bu.ConvergenceError, bu.UnfoldError)
    True
    """


class MethodError(UnfoldError):
    """The chosen method cannot serve this input. The message names one that can.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> try:
    ...     bu.poisson_interval(5, background=2, method="garwood")
    ... except bu.MethodError as error:
    ...     print(error)
    garwood takes no background or efficiency; use feldman-cousins
    """
