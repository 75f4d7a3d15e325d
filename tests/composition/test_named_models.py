"""Several models inside one of the user's."""

import numpy as np
import pymc as pm
import pytest

import bayes_unfold as bu

TWO = bu.Response.from_counts([[800, 100], [200, 900]], "predicted", ["p", "Fe"])
THREE = bu.Response.from_counts([[5, 1, 1], [2, 6, 1], [1, 1, 9]], "predicted", ["a", "b", "c"])


def test_named_models_keep_their_own_classes():
    with pm.Model(coords={"class": ["mine"]}) as model:
        north = bu.build_model(TWO, [31, 69], name="north")
        bu.build_model(THREE, [3, 4, 5], name="south")
    assert north["fractions"] is model["north::fractions"]
    assert model.named_vars_to_dims["south::response"] == ("south::outcome", "south::class")
    assert [model.coords[name] for name in ("class", "north::class")] == [("mine",), ("p", "Fe")]


def test_a_shared_response_is_one_variable():
    with pm.Model() as model:
        north = bu.build_model(TWO, [31, 69], name="north")
        bu.build_model(TWO, [50, 50], name="south", q=north["response"])
    assert {v.name for v in model.free_RVs} == {"north::fractions", "north::test_shares", "south::fractions"}
    q = np.array([[0.7, 0.2], [0.3, 0.8]])
    values = {model["north::test_shares"]: q.T, model["south::fractions"]: np.array([0.4, 0.6])}
    np.testing.assert_allclose(model["south::folded"].eval(values, mode="FAST_COMPILE"), q @ [0.4, 0.6])


def test_spectra_may_share_a_parameter_of_the_enclosing_model():
    showers = bu.toy_showers(seed=1)
    with pm.Model() as model:
        scale = pm.LogNormal("scale")
        for name in ("north", "south"):
            bu.build_spectra_model(*showers[:2], flux=lambda energies: scale * showers.density(energies).T, name=name)
        bu.build_spectra_model(*showers[:2], name="spline")
    assert [v.name for v in model.free_RVs] == ["scale", "spline::from_peak"]
    assert model.named_vars_to_dims["spline::coefficients"] == ("spline::class", "spline::knot")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "north"}, "name= of its own"),
        ({"name": "a/b"}, "name must be text"),
        ({"name": 3}, "name must be text"),
        ({"q": np.eye(2)}, "another model's variable"),
        ({"q": "north::response"}, "a row for each outcome"),
        ({"q": "north::fractions"}, "a row for each outcome"),
        ({"q": "north::response", "response_prior": 1}, "no effect"),
    ],
)
def test_bad_arguments_leave_the_enclosing_model_as_it_was(options, message):
    with pm.Model() as model:
        bu.build_model(THREE, [3, 4, 5], name="north")
        before = set(model.named_vars)
        if isinstance(options.get("q"), str):
            options = options | {"q": model[options["q"]]}
        with pytest.raises(bu.UnfoldError, match=message):
            bu.build_model(TWO, [31, 69], **options)
    assert set(model.named_vars) == before
