"""The PyMC engine: the posterior in coordinates that suit NUTS, compiled once for each size of response.

In (f, Q) the posterior is a thin ridge when the data outnumber the test set. Here each outcome's expected count is a
coordinate of its own, and the cells only share it out. That leaves one spare coordinate per outcome, the factor r by
which its cells are rescaled, which gets a Gaussian of its own. All else is shifted and scaled by the Gaussian
sketch. None of this changes the posterior of f and Q.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

from ..checks import Array
from ..errors import ConvergenceError
from .target import Draws, Sketch, Target

_ACCEPTANCES = (0.8, 0.95, 0.99)
_MOST_DIVERGENT = 0.002


def _constants(target: Target) -> dict[str, Array]:
    """Everything that changes with the counts."""
    c, weight, n, prior = target
    sketch = Sketch.of(target)
    scales = sketch.knee * np.logaddexp(0, sketch.centre)
    damping = 1 / (1 + sketch.tilt[:, None] * scales * weight)
    kappa = scales * weight * damping
    expected = (c * kappa).sum(1)
    spread = (c * kappa**2).sum(1) + expected**2 / np.maximum(n, 1e-9)
    reached = c.any(1)
    live = np.where(c > 0, c, 1.0)
    thin = np.minimum(live, 1)
    return {
        "shape": live,
        "weight": weight,
        "observed": n,
        "prior": prior,
        "unreached": 1.0 - reached,
        "knee": sketch.knee,
        "centre": sketch.centre,
        "factor": sketch.factor,
        "scales": scales,
        # How each outcome's tilt, and with it each cell, follows a change of the scales.
        "tilt_by_scale": c * weight * damping**2 / np.where(reached, spread, 1)[:, None],
        "cell_by_tilt": kappa * (c >= 1),
        "cell_centre": np.maximum(live, 1) * damping,
        "cell_width": np.maximum(live, 1) ** -0.5,
        "stretch": 1 / thin - 1,
        "stretch_start": np.log(thin),
        "row_centre": np.where(reached, np.maximum(expected, 1e-3), 1),
        "row_width": np.maximum(n, 1) ** -0.5,
        "row_free": (n > 0) * 1.0,
        "spare_precision": np.maximum(c.sum(1), 1),
    }


@lru_cache(maxsize=16)
def _compiled(outcomes: int, classes: int) -> Any:
    example = Target(*(np.ones(shape) for shape in [(outcomes, classes)] * 2 + [outcomes, classes]))
    with pm.Model() as model:
        k = {name: pm.Data(name, value, shape=value.shape) for name, value in _constants(example).items()}
        z = pm.Flat("z", shape=classes + outcomes * (classes + 1))
        z_scale, z_row = z[:classes], z[classes : classes + outcomes]
        z_cell = z[classes + outcomes :].reshape((outcomes, classes))

        u = k["centre"] + (k["factor"] * z_scale).sum(1)
        s = k["knee"] * pt.softplus(u)
        tilt = (k["tilt_by_scale"] * (s - k["scales"])).sum(1)

        # A Gamma of shape below 1 has a long tail in log g, which the stretch folds up.
        bend = k["stretch_start"] - z_cell
        shift = k["cell_width"] * z_cell - k["stretch"] * pt.softplus(bend) - k["cell_by_tilt"] * tilt[:, None]
        h = k["cell_centre"] * pt.exp(pt.maximum(shift, -300))
        reach = (k["weight"] * h * s).sum(1) + k["unreached"]
        # An outcome without data pins nothing down, so its cells stay as they are.
        log_r = k["row_free"] * (pt.log(k["row_centre"] / reach) + k["row_width"] * z_row)
        r = pt.exp(log_r)
        g = h * r[:, None]
        totals = (k["weight"] * g).sum(0)
        mean = reach * r

        log_ratio = shift + log_r[:, None]
        cells = k["shape"] * log_ratio - (g - k["cell_centre"]) + pt.log1p(k["stretch"] * pt.sigmoid(bend))
        rows = k["observed"] * k["row_width"] * z_row - (mean - k["row_centre"])
        spare = k["spare_precision"] * log_r**2 + (1 - k["row_free"]) * z_row**2
        scales = (k["prior"] - 1) * pt.log(s) - pt.softplus(-u) + k["prior"] * pt.log(totals)
        pm.Potential("posterior", cells.sum() + rows.sum() - spare.sum() / 2 + scales.sum())
        pm.Deterministic("fractions", s * totals / (s * totals).sum())
        pm.Deterministic("response", k["weight"] * g / totals)
    return nutpie.compile_pymc_model(model, var_names=["fractions", "response"], freeze_model=False)


class NutsSampler:
    name = "pymc"
    chains = 4
    draws_per_ess = 4.0

    def __init__(self, target: Target, seed: int, keep_response: bool) -> None:
        self.model = _compiled(*target.shape.shape).with_data(**_constants(target))
        self.rng, self.keep_response = np.random.default_rng(seed), keep_response
        self.sweep_budget = int(np.clip(4e6 / (target.shape.size + 20), 4_000, 40_000))
        self.tune, self.caution = 200, 0

    def warm_up(self, effort: int) -> None:
        """nutpie cannot resume a chain, so every call of `draw` warms up afresh, for this long."""
        self.tune = 200 * min(effort, 5)

    def draw(self, draws: int, thin: int) -> Draws:
        while True:
            trace = nutpie.sample(
                self.model,
                draws=draws * thin,
                tune=self.tune,
                chains=self.chains,
                seed=int(self.rng.integers(2**62)),
                target_accept=_ACCEPTANCES[self.caution],
                save_warmup=False,
                progress_bar=False,
            )
            divergent = float(trace["sample_stats"]["diverging"].mean())
            if divergent <= _MOST_DIVERGENT:
                break
            self.caution += 1
            if self.caution == len(_ACCEPTANCES):
                raise ConvergenceError(
                    f"NUTS diverged on {divergent:.1%} of its draws even with small steps. The usual causes are data "
                    "that the response cannot describe (see fit) and priors very close to 0"
                )
        fractions, response = (trace["posterior"][name].values[:, ::thin] for name in ("fractions", "response"))
        return Draws(fractions, response[:, : None if self.keep_response else 0].astype(np.float32))
