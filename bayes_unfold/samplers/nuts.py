"""The PyMC engine: the posterior in coordinates that suit NUTS, compiled once for each size of response.

The density is the one in `moves`. In (f, Q) it is a thin, curved ridge when the data outnumber the test set. Here the
scales are whitened by the Gaussian sketch, and each row of cells by its Gaussian given the scales. What curvature is
left in a row's expected count is taken out by rescaling the row: a shear, whose Jacobian is 1.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt

from .._support.errors import ConvergenceError, UnfoldError
from .._support.numerics import on_simplex
from .._support.types import Array
from .target import USUAL_CAUSES, Draws, Sketch, Target

_ACCEPTANCES = (0.8, 0.95, 0.99)
_MOST_DIVERGENT = 0.002
_USUAL_STEPS = 32
_MOST_EXTRA_WORK = 6e8
"""Leapfrog steps beyond the usual, times their cost in cells: about a minute's work."""


def _constants(target: Target, sketch: Sketch) -> dict[str, Array]:
    """Everything that changes with the counts."""
    c, weight, n, prior = target
    scales = sketch.scales()
    damping = 1 / (1 + sketch.tilt[:, None] * scales * weight)
    kappa = scales * weight * damping
    live = np.where(c > 0, c, 1.0)
    # Only cells that are near Gaussian follow the data; failing those, the cell that matters most.
    solid = (c >= 1) | (np.arange(len(prior)) == (c * kappa).argmax(1, keepdims=True))
    size = np.maximum(live, 1)
    share = on_simplex(solid * (c * kappa + 1e-300))
    variance = (share**2 / size).sum(1)  # of the row's log expected count, by the test set alone
    squeeze = (1 + n * variance) ** -0.5
    thin = np.where(solid, 1, np.minimum(live, 1))
    return {
        "shape": live,
        "weight": weight,
        "observed": n,
        "prior": prior,
        "unreached": 1.0 - c.any(1),
        "knee": sketch.knee,
        "centre": sketch.centre,
        "factor": sketch.factor,
        "cell_centre": np.where(solid & (c > 0), sketch.cells, size * damping),
        "cell_width": size**-0.5,
        "peak_events": sketch.cells * weight,
        "row_centre": np.where(c.any(1), (sketch.cells * weight) @ scales, 1),
        "share": share,
        "response_to_row": share / size / variance[:, None],
        "squeeze": squeeze,
        "shear": n / (n + np.maximum(c.sum(1), 1)),
        "stretch": 1 / thin - 1,
        "stretch_start": np.log(thin),
    }


def _packed(target: Target, sketch: Sketch) -> Array:
    """The constants as one vector, because nutpie spends a second compiling for each array."""
    return np.concatenate(list(_constants(target, sketch).values()), axis=None)


@lru_cache(maxsize=16)
def _compiled(outcomes: int, classes: int) -> Any:
    try:
        pytensor.config.compiledir  # noqa: B018 (reading it makes the folder)
    except ValueError as error:
        raise UnfoldError(f"PyMC needs a cache. {error} Or set PYTENSOR_FLAGS=base_compiledir=FOLDER") from None
    example = Target(*(np.ones(shape) for shape in [(outcomes, classes)] * 2 + [outcomes, classes]))
    sketch = Sketch.of_modes(example)[0]
    with pm.Model() as model:
        packed, k, start = pm.Data("constants", _packed(example, sketch)), {}, 0
        for name, value in _constants(example, sketch).items():
            k[name], start = packed[start : start + value.size].reshape(value.shape), start + value.size
        z = pm.Flat("z", shape=(outcomes + 1, classes))
        u = k["centre"] + (k["factor"] * z[0]).sum(1)
        s = k["knee"] * pt.softplus(u)

        def log_row(events: Any) -> Any:
            """Each row's expected count, relative to the peak."""
            return pt.log(((events * s).sum(1) + k["unreached"]) / k["row_centre"])

        noise = k["cell_width"] * z[1:]
        by_scales, by_cells = log_row(k["peak_events"]), (k["share"] * noise).sum(1)
        row = k["squeeze"] ** 2 * by_scales + k["squeeze"] * by_cells
        # A Gamma of shape below 1 has a long tail in log g, which the stretch folds up.
        bend = k["stretch_start"] - z[1:]
        shift = noise + k["response_to_row"] * (row - by_scales - by_cells)[:, None] - k["stretch"] * pt.softplus(bend)
        h = k["cell_centre"] * pt.exp(pt.maximum(shift, -300))
        reached = log_row(k["weight"] * h)
        rescale = k["shear"] * (row - reached)
        g, log_mean = h * pt.exp(rescale)[:, None], reached + rescale
        totals = (k["weight"] * g).sum(0)

        cells = k["shape"] * (shift + rescale[:, None]) - (g - k["cell_centre"])
        rows = k["observed"] * log_mean - k["row_centre"] * pt.expm1(log_mean)
        scales = (k["prior"] - 1) * pt.log(s) - pt.softplus(-u) + k["prior"] * pt.log(totals)
        pm.Potential("posterior", (cells + pt.log1p(k["stretch"] * pt.sigmoid(bend))).sum() + rows.sum() + scales.sum())
        pm.Deterministic("fractions", s * totals / (s * totals).sum())
        pm.Deterministic("response", k["weight"] * g / totals)
    return nutpie.compile_pymc_model(model, var_names=["fractions", "response"], freeze_model=False)


class NutsSampler:
    name = "pymc"
    chains = 4
    draws_per_ess = 3.0

    def __init__(self, target: Target, sketch: Sketch, seed: int, budget_share: float) -> None:
        self.model = _compiled(*target.shape.shape).with_data(constants=_packed(target, sketch))
        self.rng = np.random.default_rng(seed)
        self.sweep_budget = int(max(budget_share * min(4e6 / (target.shape.size + 20), 40_000), 4_000))
        self.tune, self.caution = 200, 0
        self.steps, self.work_left = 0.0, budget_share * _MOST_EXTRA_WORK / (target.shape.size + 50)

    def warm_up(self, effort: int) -> None:
        """nutpie cannot resume a chain, so every call of `draw` warms up afresh, for this long."""
        self.tune = 200 * min(effort, 5)

    def draw(self, draws: int, thin: int, keep_response: bool = True) -> Draws:
        while True:
            self.work_left -= max(self.steps - _USUAL_STEPS, 0) * self.chains * (self.tune + draws * thin)
            if self.work_left < 0:
                raise ConvergenceError(
                    f"sampling did not converge: NUTS needs {self.steps:.0f} steps a draw. {USUAL_CAUSES}"
                )
            # A blocking call would swallow Ctrl-C and return the draws made so far.
            running = nutpie.sample(
                self.model,
                draws=draws * thin,
                tune=self.tune,
                chains=self.chains,
                seed=int(self.rng.integers(2**62)),
                target_accept=_ACCEPTANCES[self.caution],
                save_warmup=False,
                progress_bar=False,
                blocking=False,
            )
            try:
                trace = running.wait()
            except KeyboardInterrupt:
                running.cancel()
                raise
            self.steps = float(trace["sample_stats"]["n_steps"].mean())
            divergent = float(trace["sample_stats"]["diverging"].mean())
            if divergent <= _MOST_DIVERGENT:
                break
            self.caution += 1
            if self.caution == len(_ACCEPTANCES):
                raise ConvergenceError(
                    f"NUTS diverged on {divergent:.1%} of its draws even with small steps. {USUAL_CAUSES}"
                )
        fractions, response = (trace["posterior"][name].values[:, ::thin] for name in ("fractions", "response"))
        return Draws(fractions, response[:, : None if keep_response else 0].astype(np.float32))
