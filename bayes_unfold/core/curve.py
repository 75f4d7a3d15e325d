"""A one-dimensional posterior, held as its cumulative distribution on a fine grid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from ..checks import Array
from ..errors import ConvergenceError
from .intervals import Interval

_FINE = np.linspace(0, 1, 33)[1:]
_PARTIAL = np.linalg.solve(
    np.vander(np.linspace(0, 1, 5), increasing=True).T, (_FINE[:, None] ** np.arange(1, 6) / np.arange(1, 6)).T
)
"""Takes five equally spaced values in a unit panel to the integrals of their quartic up to each fine point."""


@dataclass(frozen=True, eq=False)
class Curve:
    x: Array
    cdf: Array

    @classmethod
    def of_draws(cls, draws: Array) -> Self:
        ordered = np.sort(draws, axis=None)
        ranks = np.unique(np.linspace(0, len(ordered) - 1, 20_001).astype(int))
        return cls(ordered[ranks], ranks / (len(ordered) - 1))

    @classmethod
    def of_density(cls, log_density: Callable[[Array], Array], centre: float, scale: float) -> Self:
        """Integrate a density on (0, 1), by halving panels that start at `scale` near `centre` and grow outwards."""
        rungs = scale * 3.0 ** np.arange(np.log(1 / scale) / np.log(3) + 1)
        edges = np.unique(np.clip(np.concatenate([centre - rungs, [0, centre, 1], centre + rungs]), 0, 1))
        at_edges = log_density(edges)
        # Panels whose ends are both negligible hold nothing, as the density has one peak or none narrower than they.
        left, width = edges[:-1], np.diff(edges)
        mass = np.maximum(at_edges[:-1], at_edges[1:]) + np.log(width)
        kept = mass > (np.minimum(at_edges[:-1], at_edges[1:]) + np.log(width)).max() - 20
        left, width = left[kept], width[kept]
        coarse = np.column_stack([at_edges[:-1][kept], log_density(left + width / 2), at_edges[1:][kept]])
        done: list[Array] = []
        for _ in range(40):
            logs = np.empty((len(left), 5))
            logs[:, ::2] = coarse
            logs[:, 1::2] = log_density((left[:, None] + width[:, None] * [0.25, 0.75]).ravel()).reshape(-1, 2)
            panels = np.vstack([*done, np.column_stack([left, width, logs])])
            top = panels[:, 2:].max(initial=-np.inf)
            if not np.isfinite(top) or len(panels) > 5_000:
                break
            total = panels[:, 1] @ np.exp(panels[:, 2:] - top) @ _PARTIAL[:, -1]
            rough = np.abs(np.exp(logs - top) @ [1, -4, 6, -4, 1]) * width > 1e-3 * total
            if not rough.any():
                panels = panels[panels[:, 0].argsort()]
                parts = np.exp(panels[:, 2:] - top) @ _PARTIAL * panels[:, 1:2]
                cdf = np.maximum.accumulate(np.append(0, parts + (parts[:, -1].cumsum() - parts[:, -1])[:, None]))
                return cls(np.append(panels[0, 0], panels[:, :1] + panels[:, 1:2] * _FINE), cdf / cdf[-1])
            done.append(np.column_stack([left, width, logs])[~rough])
            left, width = np.append(left[rough], (left + width / 2)[rough]), np.tile(width[rough] / 2, 2)
            coarse = np.vstack([logs[rough, :3], logs[rough, 2:]])
        raise ConvergenceError("the posterior cannot be integrated: the response gives these data no probability")

    def quantile(self, probability: float) -> float:
        return float(np.interp(probability, self.cdf, self.x))

    def shortest(self, level: float) -> Interval:
        below = np.linspace(0, 1 - level, 2001)
        low, high = np.interp([below, below + level], self.cdf, self.x)
        best = (high - low).argmin()
        return Interval(float(low[best]) if best else 0.0, float(high[best]))

    def widening(self, level: float, relative_error: float) -> float:
        """The factor by which a quantile grows when x is divided by a log-normal factor, under a flat prior."""
        if relative_error == 0:
            return 1.0
        from scipy.optimize import brentq

        centres = np.log((self.x[1:] + self.x[:-1]) / (2 * self.quantile(level)) + 1e-300) + relative_error**2
        shares = np.diff(self.cdf)
        growth = brentq(lambda y: shares @ special.ndtr((y - centres) / relative_error) - level, -50, 50)
        return max(1.0, float(np.exp(growth)))
