"""The errors that the package raises on purpose."""


class UnfoldError(ValueError):
    """Bad input, or a question that has no sound answer. The message says which, and what to do."""


class SingularResponseError(UnfoldError):
    """The response cannot tell some classes apart, so it has no inverse."""


class ConvergenceError(UnfoldError):
    """A sampler or a fit did not reach a result that can be trusted."""


class MethodError(UnfoldError):
    """The chosen method cannot serve this input. The message names one that can."""
