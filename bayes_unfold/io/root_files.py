"""What the readers of ROOT events and of ROOT histograms share."""

from types import ModuleType

from .._support.errors import UnfoldError

TREE_CLASSES = ["TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"]
"""The ROOT classes that hold events."""


def import_uproot() -> ModuleType:
    """The optional library that reads ROOT files, or an error that says how to install it."""
    try:
        import uproot
    except ImportError:
        raise UnfoldError("ROOT files need the optional extra: pip install '.[root]'") from None
    return uproot
