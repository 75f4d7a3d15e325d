"""What a report is made of. Blocks hold plain text, and `report.html.jinja` turns them into HTML."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes

from ..._support.display import Description, Result, Table
from ...plots.canvas import picture
from ...samplers.stopping import Diagnostics


class Paragraph(NamedTuple):
    """Plain text."""

    text: str


class Caution(NamedTuple):
    """A warning."""

    text: str


class Picture(NamedTuple):
    """A figure. `name` stands in for it where it cannot be seen, and `caption` says what its marks mean."""

    png: bytes
    name: str
    caption: str = ""


class Folded(NamedTuple):
    """Blocks that a click on their title shows or hides."""

    title: str
    blocks: Sequence["Block"]
    is_open: bool


type Block = Paragraph | Caution | Picture | Folded | Table


class Opening(NamedTuple):
    """What a report says first: the `answer`, the `doubts` that checks raised, and what went `unchecked`."""

    answer: Sequence[str]
    doubts: Sequence[str]
    unchecked: Sequence[str]


def described(description: Description, warnings: Iterable[str]) -> Iterator[Block]:
    """Tables, then warnings, then notes."""
    yield from description.tables
    yield from map(Caution, warnings)
    yield from map(Paragraph, description.notes)


def shown(result: Result) -> list[Block]:
    """A result as it shows itself."""
    return list(described(result.describe(), result.warnings))


def drawn(ax: Axes, name: str, caption: str) -> Picture:
    """The figure of these axes, for the page alone."""
    return Picture(picture(ax.figure, "page.png"), name, caption)


def sampling(heading: str, runs: Mapping[str, Diagnostics]) -> Table:
    """A table of each named run's convergence."""
    rows = [
        [name, run.engine, f"{run.r_hat.max():.4f}", int(run.ess_bulk.min()), int(run.ess_tail.min())]
        for name, run in runs.items()
    ]
    return Table("Sampling", [heading, "engine", "largest R-hat", "least bulk ESS", "least tail ESS"], rows)
