import numpy as np
import pytest

import bayes_unfold as bu
from bayes_unfold._support import labels
from bayes_unfold.response import counting

TWENTY_TWO = [22, 22.0, np.float32(22), "22", "22.0", " 22"]
YES = [True, "True", "TRUE", 1, "1", "1.0"]


@pytest.mark.parametrize(("spellings", "other"), [(TWENTY_TWO, 2212), (YES, 0)])
def test_every_spelling_finds_every_other(spellings, other):
    for known in spellings:
        assert [labels.find([name], (other, known)) for name in spellings] == [[1]] * len(spellings)
    assert len(set(labels.unify(spellings).values())) == 1
    codes, found = counting.encode(np.array([*spellings, other], dtype=object), "true")
    assert (len(found), np.bincount(codes).tolist()) == (2, [len(spellings), 1])


def test_names_that_only_resemble_numbers_stay_apart():
    assert len(set(labels.unify(["1.1", "1.10", "7", "007", "10", "1"]).values())) == 6


def test_a_heading_called_true_is_not_the_number_one():
    assert labels.find(["true", "predicted"], ("0", "1")) == [None, None]


def test_letter_case_counts_only_where_the_classifier_tells_it_apart():
    assert labels.unify(["HE", "He", "p"], ["He", "p"]) == {"HE": "He", "He": "He", "p": "p"}
    with pytest.raises(bu.UnfoldError, match="'B' and 'b' barely differ"):
        labels.unify(["b", "B"], ["b", "B"])


def test_booleans_meet_zero_and_one():
    response = bu.Response.from_labels(true=["TRUE", "FALSE", "True", "False"], predicted=[1, 0, 1, 1])
    assert response.counts.tolist() == [[1, 0], [1, 2]]
