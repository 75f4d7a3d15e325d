import pytest
from references import (
    counts,
)

import bayes_unfold as bu
from benchmarks.shapes import neighbours, simulate

MASSES = counts([[700, 200, 20], [250, 500, 130], [50, 100, 450]], classes=["p", "He", "Fe"]), [4190, 3437, 2373]


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (MASSES, "agree"),
        (([[90, 50], [10, 950]], [30, 970]), "boundary"),
        (([[52, 45], [48, 55]], [48, 52]), "weak"),
        (([[30, 30], [70, 70]], [300, 700]), "No Q⁻¹"),
        (simulate(neighbours(4, 4), [1, 0, 0, 0], 10_000, 5000, 0), "boundary"),
    ],
)
def test_the_comparison_explains_itself(problem, words):
    response = problem[0] if isinstance(problem[0], bu.Response) else counts(problem[0])
    assert words in repr(bu.compare(response, problem[1], seed=0))


def test_score_bins_have_no_raw_column():
    comparison = bu.compare(counts([[70, 5], [20, 15], [10, 80]], classes=["a", "b"], outcomes=[*"xyz"]), [30, 20, 50])
    assert "raw" not in comparison.tables()[0].header
    assert len(comparison.tables()[0].header) == len(comparison.tables()[0].rows[0])
