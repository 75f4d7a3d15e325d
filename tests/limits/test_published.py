"""Published figures. Those typed here are checked in any clone; the whole tables where the reference data exist."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_unfold as bu

# Feldman and Cousins, Phys. Rev. D 57, 3873 (1998), arXiv:physics/9711021. Table IV: 90% intervals by n and b.
TABLE_IV_BACKGROUNDS = [0, 0.5, 1, 2, 3, 5]
TABLE_IV = {
    0: [(0.00, 2.44), (0.00, 1.94), (0.00, 1.61), (0.00, 1.26), (0.00, 1.08), (0.00, 0.98)],
    1: [(0.11, 4.36), (0.00, 3.86), (0.00, 3.36), (0.00, 2.53), (0.00, 1.88), (0.00, 1.22)],
    2: [(0.53, 5.91), (0.03, 5.41), (0.00, 4.91), (0.00, 3.91), (0.00, 3.04), (0.00, 1.73)],
    3: [(1.10, 7.42), (0.60, 6.92), (0.10, 6.42), (0.00, 5.42), (0.00, 4.42), (0.00, 2.78)],
    5: [(1.84, 9.99), (1.53, 9.49), (1.25, 8.99), (0.43, 7.99), (0.00, 6.99), (0.00, 4.99)],
    10: [(5.50, 16.50), (5.00, 16.00), (4.50, 15.50), (3.50, 14.50), (2.63, 13.50), (1.19, 11.50)],
    20: [(13.55, 28.52), (13.05, 28.02), (12.55, 27.52), (11.55, 26.52), (10.55, 25.52), (8.55, 23.52)],
}
# The same paper's Table XII: the average 90% upper limit, by b.
TABLE_XII = {0: 2.44, 0.5: 2.86, 1: 3.28, 2: 3.94, 3: 4.42, 5: 5.18, 10: 6.76, 15: 7.99}
# Particle Data Group, Review of Particle Physics (2024), Table 40.3: n, then one-sided limits at 90% and at 95%.
PDG_POISSON = [
    (0, 0, 2.30, 0, 3.00),
    (1, 0.105, 3.89, 0.051, 4.74),
    (2, 0.532, 5.32, 0.355, 6.30),
    (3, 1.10, 6.68, 0.818, 7.75),
    (5, 2.43, 9.27, 1.97, 10.51),
    (10, 6.22, 15.41, 5.43, 16.96),
]
# Cousins, Linnemann and Tucker, arXiv:physics/0702156, Table 1: n_on, n_off, tau, Z_Bi and Z_PL.
ON_OFF = [
    (4, 5, 5.0, 1.66, 1.95),
    (9, 17.83, 4.69, 1.82, 1.99),
    (50, 55, 2.0, 2.93, 3.02),
    (200, 10, 0.1, 2.20, 2.38),
    (498_426, 493_434, 1.0, 5.01, 5.01),
]


def check_interval(n, b, lower, upper):
    assert bu.poisson_interval(n, b, 0.9) == pytest.approx((lower, upper), abs=0.01)


def check_average_limit(b, average):
    """The table lies up to 0.03 above a plain construction."""
    limits = [bu.poisson_interval(n, b, 0.9).high for n in range(50)]
    assert stats.poisson.pmf(np.arange(50), b) @ limits == pytest.approx(average, abs=0.03)


def check_poisson_limits(n, lower_90, upper_90, lower_95, upper_95):
    for level, ends in {0.9: (lower_90, upper_90), 0.95: (lower_95, upper_95)}.items():
        assert bu.poisson_interval(n, 0, 2 * level - 1, "garwood") == pytest.approx(ends, abs=0.0051)
        assert bu.poisson_interval(n, 0, level, "cls").high == pytest.approx(ends[1], abs=0.0051)


@pytest.mark.parametrize("n", TABLE_IV)
def test_feldman_cousins_intervals(n):
    for b, (lower, upper) in zip(TABLE_IV_BACKGROUNDS, TABLE_IV[n], strict=True):
        check_interval(n, b, lower, upper)


@pytest.mark.parametrize(("b", "average"), TABLE_XII.items())
def test_feldman_cousins_sensitivity(b, average):
    check_average_limit(b, average)


@pytest.mark.parametrize("row", PDG_POISSON)
def test_pdg_poisson_limits(row):
    check_poisson_limits(*row)


@pytest.mark.parametrize(("n_on", "n_off", "tau", "z_bi", "z_pl"), ON_OFF)
def test_on_off_significance(n_on, n_off, tau, z_bi, z_pl):
    found = bu.on_off_significance(n_on, n_off, tau)
    assert (found.z, found.li_ma) == pytest.approx((z_bi, z_pl), abs=0.01)


def test_trolke():
    """ROOT 5.34's TRolke, as recorded by C. Deil in root_poisson_stats. docs/limits.md explains one more case."""
    for ends, expected in [
        (bu.on_off_interval(0, 15, 5, 0.9, "profile", efficiency=(90, 100)), (0, 1.1729)),
        (bu.on_off_interval(0, 15, 5, 0.9, "profile-unbounded", efficiency=(90, 100)), (0, 0.936334)),
        (bu.on_off_interval(1, 7, 5, 0.68, "profile-unbounded", efficiency=0.25), (0, 4.08807)),
        (bu.poisson_interval(25, 10, 0.9, "profile-unbounded", efficiency=(500, 750)), (11.4655, 36.3035)),
    ]:
        assert ends == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize(
    ("name", "columns", "check"),
    [
        ("feldman_cousins_90", ["n", "b", "lower", "upper"], check_interval),
        ("feldman_cousins_sensitivity_90", ["b", "average_upper_limit"], check_average_limit),
        ("pdg_poisson_limits", ["n", "lower_90", "upper_90", "lower_95", "upper_95"], check_poisson_limits),
    ],
)
def test_whole_tables(name, columns, check, data):
    rows = pd.read_csv(data / "published" / f"{name}.csv")[columns].fillna(0)
    assert len(rows) > 10
    for row in rows.itertuples(index=False):
        check(*row)
