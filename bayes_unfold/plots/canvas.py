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
    return canvas(None, (7, 4.5)).subplots() if ax is None else ax


def file_axes() -> Axes:
    """Axes that need no display and that pyplot does not keep."""
    return canvas(Figure(), (7, 4.5)).subplots()


def name_ticks(axis: Any, names: Sequence[Any]) -> None:
    shown = range(0, len(names), 1 + len(names) // 31)
    crowded = axis.axis_name == "x" and sum(len(str(names[i])) + 2 for i in shown) > 60
    axis.set_ticks(shown, [literal(names[i]) for i in shown], **({"rotation": 45, "ha": "right"} if crowded else {}))


def legend(ax: Axes, handles: Iterable[Any], names: Iterable[Any], **options: Any) -> None:
    """Names are passed outright, since Matplotlib hides automatic labels that start with an underscore."""
    ax.legend(list(handles), [literal(name) for name in names], frameon=False, **options)


def file_format(path: PathLike) -> str:
    known = set(FigureCanvasBase.get_supported_filetypes()) - {"pgf"}
    return checks.choice(path_of(path).suffix.lower().lstrip("."), f"the plot's file type in {path}", sorted(known))


def picture(figure: Any, path: PathLike, **options: Any) -> bytes:
    """What a file of this name would hold."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format(path), dpi=150, **options)
    return buffer.getvalue()


def save(figure: Any, path: PathLike, **options: Any) -> None:
    write_files({path: picture(figure, path, **options)})
