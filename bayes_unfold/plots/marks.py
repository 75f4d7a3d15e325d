"""The marks that all figures share. Shape tells series apart; colours and sizes come from the user's style."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import colormaps, rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgb
from matplotlib.lines import Line2D
from matplotlib.path import Path
from numpy.typing import ArrayLike

from .._support.display import percent
from .canvas import legend

CLASS_MARKERS = "s^D*X<>pPh"
"""Without the circle, which is for all particles, and the downward triangle, which looks like a limit."""
DASHES = ("solid", (0, (8, 2)), (0, (8, 2, 2, 2)), (0, (2, 1)), (0, (4, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (4, 4)))
ARROW_ROOM = 0.1
"""The share of an axis that is left free beyond the results, for the arrow of the lowest limit."""
RARE = 0.02
"""A fraction below this shows only on a logarithmic axis."""

_LUMINANCE = np.array([0.299, 0.587, 0.114])
"""How much red, green and blue add to the grey that a colour is printed as."""

# Sizes, as multiples of the style's marker size and line width.
_MARKER_SIZE, _ARROW_SIZE, _KEY_ARROW_SIZE = 0.75, 4.2, 1.6
_MARKER_SIZES = {"*": 1.2, "X": 1.0, "P": 1.0}
"""These would look like squares at the size of the others."""
_THIN = 0.65

_HANGING_ARROW = Path.make_compound_path(Path([(0, -0.2), (0, -1)]), Path([(-0.2, -0.7), (0, -1), (0.2, -0.7)]))
_KEY_ARROW = Path.make_compound_path(Path([(0, 1), (0, -1)]), Path([(-0.5, -0.3), (0, -1), (0.5, -0.3)]))

_LEGEND_CHARACTERS = 62
"""About how many characters of a legend fit across a figure."""
_HANDLE_CHARACTERS = 7


class Look(NamedTuple):
    """How one series is told from the others."""

    colour: Any
    marker: str

    @classmethod
    def of_class(cls, position: int) -> "Look":
        """That of the class, or the outcome, at this position."""
        return cls(f"C{position}", CLASS_MARKERS[position % len(CLASS_MARKERS)])

    @classmethod
    def of_all(cls) -> "Look":
        """That of all particles together."""
        return cls(rcParams["text.color"], "o")

    def points(self, *, filled: bool = True) -> dict[str, Any]:
        """Matplotlib's options for its markers."""
        return {
            "linestyle": "none",
            "marker": self.marker,
            "markersize": _MARKER_SIZES.get(self.marker, _MARKER_SIZE) * _styled_size("lines.markersize"),
            "color": self.colour,
            "markeredgecolor": self.colour,
            "markeredgewidth": thin_line(),
            "markerfacecolor": self.colour if filled else rcParams["axes.facecolor"],
        }

    def joined(self, dashes: Any = "solid", *, filled: bool = True) -> dict[str, Any]:
        """The same for markers on a line."""
        return self.points(filled=filled) | {"linestyle": dashes, "linewidth": thin_line()}


class Key(NamedTuple):
    """An entry of a legend."""

    name: Any
    handle: Any


def thin_line() -> float:
    """The width of bars and guides."""
    return _THIN * _styled_size("lines.linewidth")


def _styled_size(name: Literal["lines.markersize", "lines.linewidth"]) -> float:
    """The style's own size. Where it sets none, Matplotlib's grows with the font, as the figure does."""
    if rcParams[name] != rcParamsDefault[name]:
        return rcParams[name]
    return rcParams[name] * rcParams["font.size"] / rcParamsDefault["font.size"]


def tint(strength: float, colour: Any = None) -> tuple[float, float, float]:
    """Between the style's background, at 0, and a colour, at 1. The default is that of text."""
    paper = np.array(to_rgb(rcParams["axes.facecolor"] if rcParams["axes.facecolor"] != "none" else "white"))
    return tuple(paper + strength * (to_rgb(rcParams["text.color"] if colour is None else colour) - paper))


def shades() -> Colormap:
    """The style's own colour map or, if it sets none, from the background to its first colour."""
    if rcParams["image.cmap"] != rcParamsDefault["image.cmap"]:
        return colormaps.get_cmap(rcParams["image.cmap"])
    return LinearSegmentedColormap.from_list("shades", [tint(0), tint(1, "C0")])


def ink_on(colour: Any) -> str:
    """Black or white, whichever reads on this colour."""
    return "black" if _LUMINANCE @ to_rgb(colour) > 0.5 else "white"


def guide_line(dashes: Any = "solid") -> dict[str, Any]:
    """Matplotlib's options for a faint line behind the results."""
    return {"color": tint(0.45), "linewidth": thin_line(), "linestyle": dashes, "zorder": 0.8}


def arrows(colour: Any, shape: Path = _HANGING_ARROW, size: float = _ARROW_SIZE) -> dict[str, Any]:
    """Arrows are markers, so that they have one length on any scale."""
    return Look(colour, "").points() | {
        "marker": shape,
        "markersize": size * _styled_size("lines.markersize"),
        "markerfacecolor": "none",
    }


def limit_key(level: float) -> Key:
    """What an arrow means."""
    arrow = Line2D([], [], **arrows(Look.of_all().colour, _KEY_ARROW, _KEY_ARROW_SIZE))
    return Key(f"{percent(level)} upper limit", arrow)


def draw_bars(ax: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, look: Look, gid: str | None = None) -> None:
    """Bars have caps, since those of several series may stand on one line."""
    ax.vlines(x, low, high, gid=gid, color=look.colour, linewidth=thin_line(), linestyle="solid", zorder=3)
    ax.plot(np.tile(x, 2), np.append(low, high), zorder=3, **look._replace(marker="_").points())


def is_rare(fractions: ArrayLike) -> bool:
    """Whether any of these fractions, of which some may be NaN, needs a logarithmic axis."""
    values = np.asarray(fractions)
    return bool(((values > 0) & (values < RARE)).any())


def set_fraction_axis(ax: Axes, fractions: ArrayLike) -> None:
    """Logarithmic if a fraction is rare, but linear below the least, so that estimates of 0 or less still show."""
    ax.set(ylabel="fraction", ymargin=ARROW_ROOM)
    if is_rare(fractions):
        values = np.asarray(fractions)
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(values[values > 0].min())), linscale=0.5)


def legend_above(ax: Axes, keys: Sequence[Key], title: str | None = None) -> None:
    """A legend where it can hide no point, in as few rows as fit."""
    if not keys and title is None:
        return
    widths = np.array([len(str(key.name)) + _HANDLE_CHARACTERS for key in keys])
    fitting = [
        columns
        for columns in range(1, len(keys) + 1)
        if sum(column.max() for column in np.array_split(widths, columns)) <= _LEGEND_CHARACTERS
    ]
    legend(
        ax,
        [key.handle for key in keys],
        [key.name for key in keys],
        title=title,
        ncols=min(fitting, key=lambda columns: math.ceil(len(keys) / columns), default=1),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        borderaxespad=0.1,
        columnspacing=1,
        handletextpad=0.4,
        labelspacing=0.3,
    ).get_title().set_multialignment("center")
