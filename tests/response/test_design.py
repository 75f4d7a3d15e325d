"""How a test set was sampled: declaring it, keeping it, and being asked for it."""

from dataclasses import replace

import pytest

import bayes_unfold as bu


def test_a_method_for_test_sets_by_class_refuses_the_others():
    response = bu.Response.from_counts([[5, 1, 0], [2, 6, 1], [0, 1, 9]], "predicted")
    response.require_sampled_by_class("this method")
    audit = replace(response, sampled="predicted").merge({"light": [0, 1]}).reordered(classes=[2, "light"])
    with pytest.raises(bu.MethodError, match=r"this method needs .* by predicted outcome.* invert and unfold"):
        audit.require_sampled_by_class("this method")
