"""Compiled code is reused until anything that went into it changes."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bayes_unfold._support import jit
from bayes_unfold._support.jit_cache import StoredValue

HEADER = f"from typing import NamedTuple\nimport numpy as np\nfrom {jit.__name__} import compiled, compiled_inner\n"
PACKAGE = {
    "__init__": "",
    "caller": """
from . import settings
from .callee import outer
from .constants import OFFSET, TABLE
from .shapes import Made

@compiled
def total(given):
    return outer(given.first) + OFFSET + settings.SHIFT + TABLE[1] + Made(0.0, 2000.0).low + later()

@compiled
def later():
    return 0.0
""",
    "callee": "from .deep import inner\n@compiled\ndef outer(x, extra=0.0):\n    return inner(x) + extra",
    "deep": "@compiled_inner\ndef inner(x):\n    return 2 * x",
    "constants": "OFFSET = 10.0\nTABLE = np.array([0.0, 300.0])\nUNUSED = 1",
    "settings": "SHIFT = 40.0",
    "shapes": "class Made(NamedTuple):\n    low: float\n    high: float",
    "arguments": "class Given(NamedTuple):\n    first: float\n    second: float",
    "unrelated": "VALUE = 1",
}
ORIGINAL = 2 * 1 + 10 + 40 + 300


def forget_package():
    for name in [name for name in sys.modules if name.partition(".")[0] == "upgraded"]:
        del sys.modules[name]
    importlib.invalidate_caches()


def run(arguments="arguments"):
    """The result after a fresh import, and whether its machine code came from the cache."""
    forget_package()
    total = importlib.import_module("upgraded.caller").total
    value = total(importlib.import_module(f"upgraded.{arguments}").Given(1.0, 3.0))
    return value, bool(total.stats.cache_hits)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("site") / "upgraded").mkdir()
    return folder


@pytest.fixture
def package(folder, monkeypatch):
    """The original package, with its compiled code in the cache."""
    for name, text in PACKAGE.items():
        (folder / f"{name}.py").write_text(HEADER + text)
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would miss an edit within the same second
    assert run()[0] == ORIGINAL
    yield folder
    forget_package()


def edit(package, name, old, new):
    (package / f"{name}.py").write_text(HEADER + PACKAGE[name].replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "change"),
    [
        ("deep", "2 * x", "7 * x", 5),
        ("callee", "extra=0.0", "extra=0.5", 0.5),
        ("constants", "10.0", "11.0", 1),
        ("constants", "300.0", "400.0", 100),
        ("settings", "40.0", "60.0", 20),
        ("shapes", "low: float\n    high", "high: float\n    low", 2000),
        ("arguments", "first: float\n    second", "second: float\n    first", 4),
    ],
    ids=["callee", "default", "constant", "array", "module attribute", "tuple made", "tuple given"],
)
def test_a_change_in_another_file_takes_effect(package, name, old, new, change):
    edit(package, name, old, new)
    assert run() == (ORIGINAL + change, False)
    assert run() == (ORIGINAL + change, True)


def test_other_options_compile_anew(package, monkeypatch):
    monkeypatch.setitem(jit._OPTIONS, "fastmath", False)
    assert run() == (ORIGINAL, False)


def test_a_named_tuple_may_move_to_another_file(package):
    (package / "arguments.py").rename(package / "moved.py")
    assert run("moved") == (ORIGINAL, False)


def test_another_process_reuses_the_code_despite_unrelated_changes(package):
    edit(package, "unrelated", "1", "2")
    edit(package, "constants", "UNUSED = 1", "UNUSED = 2")
    script = "from upgraded import arguments, caller, unrelated\n"
    script += "print(caller.total(arguments.Given(1.0, 3.0)), len(caller.total.stats.cache_hits))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "random"}
    printed = subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, text=True)
    assert printed.split() == [str(float(ORIGINAL)), "1"]


def test_a_stored_value_is_found_only_under_its_key_and_survives_damage(package):
    function = importlib.import_module("upgraded.caller").total.py_func
    StoredValue(function, (2, 3)).save({"size": "2 by 3"})
    assert StoredValue(function, (2, 3)).load() == {"size": "2 by 3"}
    assert StoredValue(function, (3, 2)).load() is None

    stored = StoredValue(function, (2, 3))
    Path(stored._file._index_path).write_bytes(b"")
    assert stored.load() is None
    stored.save("again")
    assert stored.load() == "again"
