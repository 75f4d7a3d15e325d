"""The mass numbers of nuclei, from the names of classes."""

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array, ByName, Names

_NAMES_BY_MASS = {
    1: ("p", "H", "proton"),
    4: ("He", "helium"),
    12: ("C", "carbon"),
    14: ("N", "CNO", "nitrogen"),
    16: ("O", "oxygen"),
    20: ("Ne", "neon"),
    24: ("Mg", "magnesium"),
    27: ("Al", "aluminium"),
    28: ("Si", "silicon"),
    56: ("Fe", "iron"),
}
MASS_NUMBERS = {name: mass for mass, names in _NAMES_BY_MASS.items() for name in names}


def are_elements(classes: Names) -> bool:
    """Whether the names alone show that the classes are nuclei, so that ⟨ln A⟩ can be given unasked.

    Single letters prove nothing: P and N usually mean positive and negative. So every name must be a known element,
    and at least one must be longer than a letter, as He, Fe and proton are.

    Parameters
    ----------
    classes : tuple
        The names of the classes.
    """
    all_known = None not in labels.find(classes, tuple(MASS_NUMBERS))
    return all_known and any(len(labels.loosely(name)) > 1 for name in classes)


def mass_numbers(classes: Names, masses: ByName | None = None) -> Array:
    """Each class's mass number: the caller's, or else that of the element that it is named after."""
    if masses is None:
        known = labels.find(classes, tuple(MASS_NUMBERS))
        if None in known:
            raise UnfoldError(f"the mass number of class {classes[known.index(None)]!r} is unknown; give masses")
        masses = np.array(list(MASS_NUMBERS.values()))[np.array(known)]
    values = labels.ordered(masses, classes, "masses")
    for value in values.tolist():
        checks.number(value, "masses", above=True)
    return values
