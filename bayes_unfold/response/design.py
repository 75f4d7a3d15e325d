"""How a test set was sampled, which decides what its counts measure."""

from typing import Literal, get_args

type Sampled = Literal["true", "predicted", "random"]
"""Whether the test events were picked by their true class, by their predicted outcome, or at random from the data."""

DESIGNS: tuple[Sampled, ...] = get_args(Sampled.__value__)

HOW_SAMPLED = {
    "true": "by true class",
    "predicted": "by predicted outcome",
    "random": "at random from the data's population",
}
