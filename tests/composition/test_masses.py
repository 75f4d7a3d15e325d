import pytest

from bayes_unfold.composition.masses import are_elements


@pytest.mark.parametrize("names", ["P N", "p n", "N C", "O N", "p N", "H C O", "P. N.", "p gamma", "He She"])
def test_letters_and_other_words_are_not_elements(names):
    assert not are_elements(tuple(names.split()))


@pytest.mark.parametrize("names", ["p Fe", "p He N Fe", "P HE FE", "proton iron", "H CNO"])
def test_elements_are_recognised(names):
    assert are_elements(tuple(names.split()))
