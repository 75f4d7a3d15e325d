"""Each engine restates the posterior's density. Here its value and gradient are held against the plain PyMC model.

The graphs are run by Python, which for a few hundred points is quicker than compiling them.
"""

import numpy as np
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.compile.mode import Mode
from references import counts
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.samplers import hamiltonian, state
from bayes_unfold.samplers.laplace import Laplace
from bayes_unfold.samplers.nuts_model import Constants, whitened_model
from bayes_unfold.samplers.target import Target

UNCOMPILED = Mode(linker="py", optimizer=None)
RESPONSE = counts([[40, 9], [12, 70], [0, 6]], variances=[[40, 27], [50, 70], [0, 9]])
PRIOR, PSEUDO_COUNTS = np.array([0.3, 2.0]), 0.2
OUTCOMES, CLASSES = RESPONSE.counts.shape
STEP = 1e-4
"""Central differences with this step are good to about 1e-8, and differences of those to about 1e-6."""


def derivative(function, point):
    steps = STEP * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([np.ravel(function(point + step) - function(point - step)) / (2 * STEP) for step in steps])


def log_jacobian(function, point):
    return np.linalg.slogdet(derivative(function, point)).logabsdet


@pytest.fixture(scope="module", params=[[45, 55, 3], [4500, 5500, 0]], ids=["few events", "many, and an empty outcome"])
def target(request):
    return Target.of(RESPONSE.cells, np.array(request.param, float), PRIOR, PSEUDO_COUNTS)


@pytest.fixture(scope="module")
def plain_density(target):
    """The plain model's log density, carried over to the engines' scales and cells.

    Those also hold the expected total and each column's sum, which are Gamma variates independent of the model.
    """
    model = remove_value_transforms(bu.build_model(RESPONSE, target.observed, PRIOR, PSEUDO_COUNTS))
    logp = model.compile_logp(mode=UNCOMPILED)

    def density(scales, cells):
        sums, totals = cells.sum(0), (target.weight * cells).sum(0)
        events = scales @ totals
        value = logp({"fractions": scales * totals / events, "test_shares": (cells / sums).T})
        value += stats.gamma.logpdf(events, target.observed.sum() + PRIOR.sum())
        value += stats.gamma.logpdf(sums, target.shape.sum(0)).sum()
        jacobian = np.log(totals).sum() - (CLASSES - 1) * np.log(events) - (OUTCOMES - 1) * np.log(sums).sum()
        return value + jacobian

    return density


def test_the_fast_engine_has_the_plain_density_and_its_gradient(target, plain_density):
    rng, laplace = np.random.default_rng(1), Laplace.of_modes(target)[0]
    start = np.log(laplace.cells) + rng.normal(0, 0.1, laplace.cells.shape)

    def carried(u, log_cells=start):
        """The engine's value and trial at u, for cells that were anchored at the centre."""
        trial = state.empty_trial(OUTCOMES, CLASSES)
        state.set_scales(target, laplace.unit, laplace.centre, trial)
        hamiltonian.anchor_cells(np.exp(log_cells), trial.sigma, trial.tilt, trial.untilted, trial.row_events)
        state.set_scales(target, laplace.unit, u, trial)
        return hamiltonian.log_density(target, trial, True), trial

    def expected(u):
        _, trial = carried(u)
        of_scales = log_jacobian(lambda moved: carried(moved)[1].scales, u)
        of_cells = log_jacobian(lambda log_cells: carried(u, log_cells)[1].g, start)
        return plain_density(trial.scales, trial.g) + of_scales + of_cells

    near_zero = np.array([-3.0, laplace.centre[1]])
    points = [near_zero, *(laplace.centre + laplace.factor @ rng.normal(size=CLASSES) for _ in range(3))]
    values = [carried(u)[0] for u in points]
    np.testing.assert_allclose(np.diff(values), np.diff([expected(u) for u in points]), atol=1e-6)
    for u in points:
        np.testing.assert_allclose(carried(u)[1].gradient, derivative(expected, u).ravel(), rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module")
def whitened():
    """The PyMC engine's model, with functions for its log density and gradient, and for its scales and cells."""
    model = whitened_model(OUTCOMES, CLASSES)
    outputs = [model.logp(), model.dlogp()], model.replace_rvs_by_values([model["scales"], model["cells"]])
    return model, *(model.compile_fn(wanted, inputs=model.value_vars, mode=UNCOMPILED) for wanted in outputs)


def test_the_pymc_engine_has_the_plain_density_and_its_gradient(target, plain_density, whitened):
    model, value_and_gradient, scales_and_cells = whitened
    model.set_data("constants", Constants.of(target, Laplace.of_modes(target)[0]).packed())

    def expected(z):
        jacobian = log_jacobian(lambda moved: np.append(*scales_and_cells({"z": moved})), z)
        return plain_density(*scales_and_cells({"z": z})) + jacobian

    rng = np.random.default_rng(2)
    points = rng.normal(size=(3, OUTCOMES + 1, CLASSES))
    values, gradients = zip(*(value_and_gradient({"z": z}) for z in points), strict=True)
    np.testing.assert_allclose(np.diff(values), np.diff([expected(z) for z in points]), atol=1e-5)
    np.testing.assert_allclose(gradients[0], derivative(expected, points[0]).ravel(), rtol=1e-4, atol=1e-4)
