"""What all plots share: axes, literal text and saving."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from .._support import checks
from .._support.display import printable
from .._support.safety import PathLike, path_of, write_files

MARKERS = "osD^vP*X"
DODGE_WIDTH = 0.6
"""The share of a slot over which several series stand side by side."""
PANEL_INCHES = (7, 4.5)

_MOST_TICKS = 30
_MOST_LEVEL_CHARACTERS = 60
"""Names that together are longer than this are slanted."""


def literal(name: Any) -> str:
    """A user's text, with nothing in it that Matplotlib would read as mathematics."""
    return printable(name).replace("$", r"\$")


def canvas(figure: Figure | None, size: tuple[float, float]) -> Figure:
    """`figure` at this size, or a new pyplot figure."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(size)
    return figure


def axes(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure."""
    return canvas(None, PANEL_INCHES).subplots() if ax is None else ax


def file_axes() -> Axes:
    """Axes that need no display and that pyplot does not keep."""
    return canvas(Figure(), PANEL_INCHES).subplots()


def name_ticks(axis: Any, names: Sequence[Any]) -> None:
    """Label the positions 0, 1, … with names, thinned if there are many."""
    shown = range(0, len(names), 1 + len(names) // (_MOST_TICKS + 1))
    texts = [literal(names[i]) for i in shown]
    if axis.axis_name == "x" and sum(len(str(names[i])) + 2 for i in shown) > _MOST_LEVEL_CHARACTERS:
        axis.set_ticks(shown, texts, rotation=45, ha="right")
    else:
        axis.set_ticks(shown, texts)


def dodge(series: int, count: int) -> float:
    """How far from the middle of its slot one of `count` series stands."""
    return DODGE_WIDTH * ((series + 0.5) / count - 0.5)


def legend(ax: Axes, handles: Iterable[Any], names: Iterable[Any], **options: Any) -> None:
    """Names are passed outright, since Matplotlib hides automatic labels that start with an underscore."""
    ax.legend(list(handles), [literal(name) for name in names], frameon=False, **options)


def file_format(path: PathLike) -> str:
    """The format that a file's suffix names, if Matplotlib can write it without TeX."""
    known = set(FigureCanvasBase.get_supported_filetypes()) - {"pgf"}
    return checks.choice(path_of(path).suffix.lower().lstrip("."), f"the plot's file type in {path}", sorted(known))


def picture(figure: Any, path: PathLike, **options: Any) -> bytes:
    """What a file of this name would hold."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format(path), dpi=150, **options)
    return buffer.getvalue()


def save(figure: Any, path: PathLike, **options: Any) -> None:
    """Write a figure's file, whole or not at all."""
    write_files({path: picture(figure, path, **options)})
