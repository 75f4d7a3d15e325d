"""The names of the limit methods, each of which has a row in `methods.METHODS`.

Nothing heavy is imported here, so that the command line's parser can list them.
"""

from typing import Literal, get_args

SubtractingMethod = Literal["bayes", "feldman-cousins", "profile", "cls"]
"""The methods that subtract a background."""
LimitMethod = Literal[SubtractingMethod, "conservative"]

METHOD_NAMES: tuple[LimitMethod, ...] = get_args(LimitMethod)
