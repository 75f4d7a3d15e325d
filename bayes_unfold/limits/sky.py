"""The significance of an excess in each pixel of an on/off map, and of the map as a whole."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from .._support import checks
from .._support.display import Description, Result
from .._support.errors import UnfoldError
from .._support.types import Array
from . import sky_display
from .excess import LEAST_FOR_LI_MA, Significance, sigmas
from .pixels import Layout
from .trials import global_significance

_TEST = "exact conditional test"
_ABOVE_MINUS_ONE = -1 + 1e-16
"""Keeps a logarithm finite where the off region holds next to nothing."""


class OnOff(NamedTuple):
    """For each pixel, the events in its on and off regions, and how many times larger the off region is."""

    n_on: Array
    n_off: Array
    tau: Array

    def take(self, chosen: Array) -> "OnOff":
        """Only these pixels."""
        return OnOff(self.n_on[chosen], self.n_off[chosen], self.tau[chosen])

    def p_values(self) -> Array:
        """With no signal, the chance that at least so many of a pixel's events fall in its on region (Z_Bi)."""
        return np.where(self.n_on > 0, special.betainc(self.n_on, self.n_off + 1, 1 / (1 + self.tau)), 1.0)

    def li_ma(self) -> Array:
        """Li and Ma's Eq. 17; 0 for a deficit. It is written in the surplus, so that large counts keep their digits."""
        expected_on = np.maximum(self.n_on + self.n_off, 1) / (1 + self.tau)
        surplus = np.maximum(self.tau * self.n_on - self.n_off, 0) / (1 + self.tau)
        on_term = special.xlog1py(self.n_on, surplus / expected_on)
        off_term = special.xlog1py(self.n_off, np.maximum(-surplus / (self.tau * expected_on), _ABOVE_MINUS_ONE))
        return np.sqrt(2 * np.maximum(on_term + off_term, 0))


class HotPixel(NamedTuple):
    """One of the most significant pixels. `pixel` is its index or label."""

    pixel: Hashable
    n_on: int
    background: float
    p_value: float
    z: float
    global_p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class SignificanceMap(Result):
    """The significance of an excess in each pixel, and of the largest one given how many were searched.

    Attributes
    ----------
    p_value, z : numpy.ndarray
        Each pixel's local significance, from the exact conditional test. `z` is 0 for a deficit and stops at 37.
    li_ma : numpy.ndarray
        Li and Ma's significance; 0 for a deficit.
    li_ma_reliable : numpy.ndarray
        Where both counts are large enough for it.
    global_p_value, global_z : float
        The chance that, with no signal, some pixel is as significant as the best; and the same in sigma.
    best : hashable
        The most significant pixel: its index or, for pandas and xarray input, its label.
    trials : float
        The number of independent trials that the global significance allows for.
    pixels, masked : int
        How many pixels were searched, and how many were left out.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> sky = bu.on_off_significance([3, 14, 2, 5], n_off=30, tau=10)
    >>> sky.best, round(float(sky.z[sky.best]), 1), round(sky.global_z, 1)
    (1, 4.1, 3.8)
    """

    test: str
    p_value: Array
    z: Array
    li_ma: Array
    li_ma_reliable: Array
    global_p_value: float
    global_z: float
    best: Hashable
    trials: float
    pixels: int
    masked: int
    warnings: tuple[str, ...]
    counts: OnOff = field(repr=False)
    layout: Layout = field(repr=False)

    @classmethod
    def of(cls, counts: OnOff, layout: Layout, trials: float | None) -> Self:
        """From checked counts. Without `trials`, each pixel is one."""
        pixels = len(counts.n_on)
        if not pixels:
            raise UnfoldError("the map has no pixels to search, or all of them are masked")
        local = _Local.of(counts)
        overall = global_significance(local.p_value, trials)
        warnings = []
        if overall.trials < pixels:
            warnings.append(
                f"{pixels:,} pixels were searched, but only {overall.trials:,.6g} trials are allowed for. Overlapping "
                "pixels are worth more trials than fit side by side, so take that number from maps with no signal."
            )
        return cls(
            test=_TEST,
            **{name: layout.to_map(values) for name, values in local._asdict().items()},
            global_p_value=overall.p_value,
            global_z=overall.z,
            best=layout.name(local.most_significant(1)[0]),
            trials=overall.trials,
            pixels=pixels,
            masked=layout.masked.size - pixels,
            warnings=tuple(warnings),
            counts=counts,
            layout=layout,
        )

    @property
    def li_ma_p_value(self) -> Array:
        """The one-sided p-value of `li_ma`."""
        return special.ndtr(-self.li_ma)

    def hottest(self, most: int = 5) -> list[HotPixel]:
        """The most significant pixels.

        Parameters
        ----------
        most : int
            How many to give at most.

        Returns
        -------
        list of HotPixel
            Each has its `pixel`, `n_on`, `background`, local `p_value` and `z`, and `global_p_value`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> sky = bu.on_off_significance([3, 14, 2, 5], n_off=30, tau=10)
        >>> [(hot.pixel, hot.n_on) for hot in sky.hottest(2)]
        [(1, 14), (3, 5)]
        """
        local = _Local.of(self.counts)
        positions = local.most_significant(checks.whole(most, "most", 1))
        global_p_values = global_significance(local.p_value[positions], self.trials).p_values
        return [
            HotPixel(
                pixel=self.layout.name(i),
                n_on=int(self.counts.n_on[i]),
                background=float(self.counts.n_off[i] / self.counts.tau[i]),
                p_value=float(local.p_value[i]),
                z=float(local.z[i]),
                global_p_value=float(global_p_value),
            )
            for i, global_p_value in zip(positions, global_p_values, strict=True)
        ]

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return sky_display.significance_map(self)


class _Local(NamedTuple):
    """Each pixel taken alone."""

    p_value: Array
    z: Array
    li_ma: Array
    li_ma_reliable: Array

    @classmethod
    def of(cls, counts: OnOff) -> Self:
        p_value = counts.p_values()
        return cls(
            p_value=p_value,
            z=sigmas(p_value),
            li_ma=counts.li_ma(),
            li_ma_reliable=np.minimum(counts.n_on, counts.n_off) >= LEAST_FOR_LI_MA,
        )

    def most_significant(self, most: int) -> list[int]:
        """Positions, by p-value. Li and Ma's significance ranks those that are equal, or too small for a float."""
        last = min(most, len(self.p_value)) - 1
        contenders = np.flatnonzero(self.p_value <= np.partition(self.p_value, last)[last])
        order = np.lexsort((-self.li_ma[contenders], self.p_value[contenders]))
        return contenders[order[:most]].tolist()


def significance_of_one(counts: OnOff) -> Significance:
    """For a single pixel that was named in advance."""
    return Significance(test=_TEST, **{name: values.item() for name, values in _Local.of(counts)._asdict().items()})
