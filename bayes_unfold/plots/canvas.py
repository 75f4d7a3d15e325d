"""What all plots share: axes, literal text and saving."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from .._support import checks
from .._support.display import printable
from .._support.safety import PathLike, path_of, write_files

DODGE_WIDTH = 0.6
"""The share of a slot over which several series stand side by side. Points in bins of energy never do."""

_COLUMN_EMS = 35
"""A figure's width in units of its font size. Scaled to a column of 3.4 inches, its text is 7 points high."""
_PANEL_SHAPE = 0.95
_POINTS_PER_INCH = 72
_DOTS_PER_INCH = 150
"""For files, unless the style has its own."""
_MOST_TICKS = 20
_MOST_LEVEL_CHARACTERS = 44
"""Names that together are longer than this are slanted."""
_TICK_LINE_CHARACTERS = 18
"""A longer name is wrapped, so that it leaves room for the axes."""


def literal(name: Any) -> str:
    """A user's text, with nothing in it that Matplotlib would read as mathematics."""
    return printable(name).replace("$", r"\$")


def column_figure(figure: Figure | None, height: float = _PANEL_SHAPE, width: float = 1) -> Figure:
    """`figure`, or a new pyplot figure. Its size is given in a journal's columns, and follows the style's font."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    column = _COLUMN_EMS * rcParams["font.size"] / _POINTS_PER_INCH
    figure.set_layout_engine("constrained")
    figure.set_size_inches(width * column, height * column)
    return figure


def axes(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new `column_figure`."""
    return column_figure(None).subplots() if ax is None else ax


def file_axes() -> Axes:
    """Axes that need no display and that pyplot does not keep."""
    return column_figure(Figure()).subplots()


def name_ticks(axis: Any, names: Sequence[Any]) -> None:
    """Label the positions 0, 1, … with names, thinned if there are many."""
    shown = range(0, len(names), 1 + len(names) // (_MOST_TICKS + 1))
    texts = [_wrapped(names[i]) for i in shown]
    axis.set_ticks([], minor=True)
    if axis.axis_name == "x" and sum(len(str(names[i])) + 2 for i in shown) > _MOST_LEVEL_CHARACTERS:
        axis.set_ticks(shown, texts, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axis.set_ticks(shown, texts)


def _wrapped(name: Any) -> str:
    return "\n".join(map(literal, textwrap.wrap(printable(name), _TICK_LINE_CHARACTERS)))


def dodge(series: int, count: int) -> float:
    """How far from the middle of its slot one of `count` series stands."""
    return DODGE_WIDTH * ((series + 0.5) / count - 0.5)


def legend(ax: Axes, handles: Iterable[Any], names: Iterable[Any], **options: Any) -> Legend:
    """Names are passed outright, since Matplotlib hides automatic labels that start with an underscore."""
    return ax.legend(list(handles), [literal(name) for name in names], frameon=False, **options)


def file_format(path: PathLike) -> str:
    """The format that a file's suffix names, if Matplotlib can write it without TeX."""
    known = set(FigureCanvasBase.get_supported_filetypes()) - {"pgf"}
    return checks.choice(path_of(path).suffix.lower().lstrip("."), f"the plot's file type in {path}", sorted(known))


def picture(figure: Any, path: PathLike, **options: Any) -> bytes:
    """What a file of this name would hold."""
    buffer = io.BytesIO()
    dpi = _DOTS_PER_INCH if rcParams["savefig.dpi"] == "figure" else rcParams["savefig.dpi"]
    figure.savefig(buffer, format=file_format(path), dpi=dpi, **options)
    return buffer.getvalue()


def save(figure: Any, path: PathLike, **options: Any) -> None:
    """Write a figure's file, whole or not at all."""
    write_files({path: picture(figure, path, **options)})
