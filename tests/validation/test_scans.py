"""Scans over families of analyses."""

import pytest

import bayes_unfold as bu


def test_a_larger_determinant_can_have_a_larger_error():
    scan = bu.scan_determinant(false_positive_rates=[1e-4, 0.1], efficiencies=[0.5, 0.9])
    assert scan.determinants[0, 0] < scan.determinants[1, 1]
    assert scan.errors[0, 0] < scan.errors[1, 1]
    assert scan.exceptions == pytest.approx(1 / 6)
