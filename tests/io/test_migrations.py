"""A migration read from a table is the one that the same events give as arrays."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_unfold as bu

from .test_event_tables import WRITERS, saved

EDGES = [15.2, 15.6, 16.0, 16.4, 16.8]
ENERGIES = {"true_energy": "true_energy", "energy": "energy"}
LABELS = ENERGIES | {"true": "true", "predicted": "predicted"}
THROWN = bu.Thrown(events=3000, index=1, low=14.4, high=17.6)


@pytest.fixture(scope="module")
def events():
    frame = pd.DataFrame(bu.toy_showers(seed=1, thrown=2000).events).iloc[::4].reset_index(drop=True)
    rng = np.random.default_rng(2)
    frame["weight"] = rng.uniform(0.5, 3, len(frame))
    frame["score"] = rng.normal(frame["true"].map({"p": 0, "He": 1, "N": 2, "Fe": 3}).astype(float))
    return frame.round(8)


def from_arrays(frame, columns, thrown=THROWN, edges=EDGES, **options):
    plural = {"weight": "weights", "score": "scores"}
    arrays = {plural.get(role, role): frame[name].to_numpy() for role, name in columns.items()}
    return bu.Migration.from_events(**arrays, edges=edges, thrown=thrown, **options)


def assert_same(found, expected):
    assert (found.classes, found.outcomes, found.warnings) == (expected.classes, expected.outcomes, expected.warnings)
    for name in ("edges", "cell_edges", "sums", "squares", "thrown"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-12, err_msg=name)


@pytest.mark.parametrize("container", [*WRITERS, "pandas", "polars"])
def test_every_container_gives_the_migration_of_the_arrays(events, container, tmp_path):
    frames = {"pandas": events, "polars": pl.from_pandas(events)}
    source = frames[container] if container in frames else saved(events, tmp_path, container)
    columns = LABELS | {"weight": "weight"}
    assert_same(bu.read_migration(source, **columns, edges=EDGES, thrown=THROWN), from_arrays(events, columns))


@settings(max_examples=20)
@given(
    roles=st.sampled_from([(), ("predicted",), ("score",), ("true", "predicted"), ("true", "score")]),
    bins=st.sampled_from([None, 3, [0.5, 2.0]]),
    scale=st.sampled_from([None, 1e-30, 1.0, 1e30]),
    log10=st.booleans(),
)
def test_any_choice_of_columns_and_scales(events, roles, bins, scale, log10):
    columns = ENERGIES | {role: role for role in roles} | ({"weight": "weight"} if scale else {})
    frame, edges, ends = events.assign(weight=events["weight"] * (scale or 1)), np.array(EDGES), np.array([14.4, 17.6])
    if not log10:
        frame = frame.assign(energy=10 ** frame["energy"], true_energy=10 ** frame["true_energy"])
        edges, ends = 10**edges, 10**ends
    options = {"edges": edges, "thrown": bu.Thrown(12_000 * (scale or 1), 1, *ends), "log10": log10}
    options["bins"] = bins if "score" in roles else None
    assert_same(bu.read_migration(frame, **columns, **options), from_arrays(frame, columns, **options))


def test_counted_rows_in_several_files(events, tmp_path):
    counted = events.assign(n=np.arange(len(events)) % 3)
    counted.loc[0, "true_energy"] = 20  # a row of no events lies nowhere
    counted[:500].to_csv(tmp_path / "part1.csv")
    counted[500:].to_parquet(tmp_path / "part2.parquet")
    classes = ["p", "He", "N", "Fe"]
    found = bu.read_migration(tmp_path / "part*", **LABELS, count="n", edges=EDGES, thrown=THROWN, classes=classes)
    assert_same(found, from_arrays(counted.loc[counted.index.repeat(counted["n"])], LABELS, classes=classes))


def test_a_cell_of_tiny_weights_keeps_its_scale(events):
    frame = events.assign(weight=np.where(events["true_energy"] > 17.3, 1e-120, 1.0))
    columns = LABELS | {"weight": "weight"}
    per_decade = THROWN.events / (THROWN.high - THROWN.low)
    ranges = [(1, THROWN.low, 17.3), (1e-120, 17.3, THROWN.high)]  # what was thrown sums the same weights
    thrown = [bu.Thrown(weight * per_decade * (high - low), 1, low, high) for weight, low, high in ranges]
    options = {"edges": [15.2, 16, 17.25], "thrown": thrown}
    found = bu.read_migration(frame, **columns, **options)
    assert 0 < found.sums[found.sums > 0].min() < 1e-100
    assert_same(found, from_arrays(frame, columns, **options))


def test_rows_left_out_are_reported(events):
    frame = events.copy()
    frame.loc[:2, "true_energy"] = np.nan
    found = bu.read_migration(frame, **LABELS, edges=EDGES, thrown=THROWN)
    assert len(found.warnings) == 1 and "3 rows left out (no true_energy)" in found.warnings[0]
    np.testing.assert_array_equal(found.sums, from_arrays(events[3:], LABELS).sums)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"thrown": bu.Thrown(3000, 1, 14.4, 17.4)}, "true energy lies above the thrown range, from 14.4 to 17.4"),
        ({"thrown": bu.Thrown(30, 1, 14.4, 17.6)}, "were thrown"),
        ({"predicted": None}, "need predicted or score"),
        ({"score": "score"}, "not both"),
        ({"bins": 3}, "bins are for a score"),
        ({"energy": np.ones(3)}, "energy must be a name in the table"),
        ({"energy": "enrgy"}, "'enrgy' is unknown"),
        ({"classes": ["p", "He", "N"]}, "'Fe' is unknown"),
        ({"weight": "huge"}, "scale nearer 1"),
        ({"weight": "zero"}, "every weight or count is zero"),
        ({"events": []}, "empty list"),
        ({"events": "nowhere*.csv"}, "no file matches"),
    ],
)
def test_faults_are_named(events, changes, message):
    arguments = {"events": events.assign(huge=1e200, zero=0.0), **LABELS, "edges": EDGES, "thrown": THROWN}
    with pytest.raises(bu.UnfoldError, match=message):
        bu.read_migration(**(arguments | changes))
