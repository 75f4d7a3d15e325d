"""Both engines against quadrature, each other and the plain PyMC model. They share one file to share compilation."""

import json

import numpy as np
import pymc as pm
import pytest
from references import SIGMAS, assert_quantiles, assert_same_posterior, counts, exact, mean_error, two_class_quantiles

import bayes_unfold as bu
from bayes_unfold.samplers import nuts_cache
from bayes_unfold.samplers.fast import FastSampler
from benchmarks.shapes import SHAPES, simulate

TAILS = [0.025, 0.5, 0.975]
both = pytest.mark.parametrize("engine", ["fast", "pymc"])


@both
@pytest.mark.parametrize("prior", [0.5, 1, 5])
@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize(("matrix", "observed"), [([[18, 6], [4, 30]], [21, 59]), ([[9, 5], [1, 45]], [3, 57])])
def test_two_classes_match_quadrature(engine, prior, known, matrix, observed):
    response = exact(np.divide(matrix, np.sum(matrix, 0))) if known else counts(matrix)
    result = bu.unfold(response, observed, engine, prior, 1, seed=1, min_ess=4000)
    assert result.diagnostics.engine == engine
    assert_quantiles(result.draws[..., 0], two_class_quantiles(matrix, observed, TAILS, prior, 1, known), TAILS)


@pytest.mark.parametrize("shape", SHAPES)
def test_engines_agree(shape):
    matrix, observed = simulate(*SHAPES[shape], seed=11)
    priors = (1, 1) if shape == "thirty-classes" else (None, None)  # as benchmarked; the defaults take ten times longer
    assert_same_posterior(*(bu.unfold(counts(matrix), observed, e, *priors, seed=2).draws for e in ("fast", "pymc")))


@both
def test_huge_counts(engine):
    result = bu.unfold(counts(np.array([[4, 1], [1, 4]]) * 10**9), np.array([3, 7]) * 10**9, engine, seed=3)
    assert abs(result.mean[0] - 1 / 6) < SIGMAS * mean_error(result.draws)[0]
    assert result.sd[0] == pytest.approx(1.107e-5, rel=SIGMAS / np.sqrt(2 * 1000))


@both
def test_kascade_on_the_command_line(engine, data, cli):
    files = [data / "kascade" / f"split_{part}.csv" for part in ("response", "observed")]
    options = "--engine", engine, "--prior", 1, "--response-prior", 1, "--seed", 4, "--min-ess", 4000, "--json"
    found = json.loads(cli("unfold", *files, *options).out)["posterior"]
    sd = np.array([0.016, 0.032, 0.028, 0.018, 0.007])
    slack = SIGMAS * sd / np.sqrt(4000) + 5e-4  # the reference has three decimals
    np.testing.assert_array_less(np.abs(np.subtract(found["mean"], [0.408, 0.272, 0.184, 0.030, 0.106])), slack)
    np.testing.assert_array_less(np.abs(found["sd"] - sd), slack)


@both
def test_a_sampled_limit_matches_quadrature(engine):
    problem = counts([[500, 3], [500, 19_997]]), [4, 9996], 0
    sampled = bu.upper_limit(*problem, engine=engine, seed=5, precision=0.01)
    assert 0 < sampled.monte_carlo_error <= 0.01
    assert sampled.count == pytest.approx(bu.upper_limit(*problem).count, rel=SIGMAS * sampled.monte_carlo_error)


@both
def test_calibration(engine):
    assert bu.calibrate(counts([[18, 2], [4, 30]]), 200, {"fast": 400, "pymc": 100}[engine], engine, seed=6).passed


def test_neither_new_counts_nor_a_new_process_recompile_and_a_seed_reproduces(monkeypatch):
    first = bu.unfold(counts([[18, 6], [4, 30]]), [21, 59], "pymc", seed=7)
    monkeypatch.delattr(nuts_cache.nutpie, "compile_pymc_model")
    nuts_cache.compiled_model.cache_clear()  # leaves only what is on disk
    assert bu.unfold(counts([[80, 1], [9, 50]]), [900, 100], "pymc", seed=7).mean[0] > 0.9
    np.testing.assert_array_equal(bu.unfold(counts([[18, 6], [4, 30]]), [21, 59], "pymc", seed=7).draws, first.draws)


def test_auto_falls_back_to_pymc(monkeypatch):
    def fail(self, effort):
        raise bu.ConvergenceError("stuck")

    monkeypatch.setattr(FastSampler, "warm_up", fail)
    assert bu.unfold(counts([[18, 6], [4, 30]]), [21, 59], seed=8).diagnostics.engine == "pymc"


def test_the_plain_model_is_the_same_posterior_and_can_be_extended():
    sums, squares = [[40, 9], [12, 70]], [[40, 27], [50, 70]]
    response = counts(sums, variances=squares, classes=["p", "Fe"])
    with bu.build_model(response, [45, 55], response_prior=1) as model:
        pm.Deterministic("iron", model["fractions"][1])
        trace = pm.sample(2000, chains=4, random_seed=9, progressbar=False)["posterior"]
    assert trace["fractions"].coords["class"].values.tolist() == ["p", "Fe"]
    np.testing.assert_array_equal(trace["iron"], trace["fractions"].sel({"class": "Fe"}))
    for engine in ("fast", "pymc"):
        result = bu.unfold(response, [45, 55], engine, response_prior=1, seed=9, min_ess=4000)
        assert_same_posterior(trace["fractions"].values, result.draws)
        assert_same_posterior(trace["response"].values[:, :, 0], result.response_draws[:, :, 0].astype(float))


def test_the_plain_model_keeps_counts_above_32_bits():
    model = bu.build_model(exact([[0.8, 0.2], [0.2, 0.8]]), [3 * 10**9, 7 * 10**9])
    assert model.rvs_to_values[model["observed"]].data.tolist() == [3e9, 7e9]
