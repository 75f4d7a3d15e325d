"""The compiled logarithm, and what happens around a compilation."""

import gc
import io
import math
import sys

import numba
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bayes_unfold._support import jit


@given(st.floats(-0.999, 10, allow_subnormal=False))
@example(-0.24999)
@example(0.24999)
def test_log1p_matches_the_c_library(x):
    assert jit.log1p(x) == pytest.approx(math.log1p(x), rel=3e-15, abs=1e-300)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def compile_one_of_ours():
    def function():
        return 1

    function.__module__ = "bayes_unfold.example"
    numba.njit(function)()


@pytest.mark.parametrize(("stream", "notices"), [(Terminal, 1), (Notebook, 1), (io.StringIO, 0)])
def test_compiling_is_announced_once_and_only_to_a_person(monkeypatch, capsys, stream, notices):
    monkeypatch.setattr(jit._WHILE_COMPILING, "said", False)
    monkeypatch.setattr(sys, "stderr", stream())
    compile_one_of_ours()
    compile_one_of_ours()
    assert sys.stderr.getvalue().count("Compiling") == notices
    assert capsys.readouterr().out == ""


def test_garbage_collection_is_left_as_it_was_found():
    compile_one_of_ours()
    assert gc.isenabled()
    gc.disable()
    try:
        compile_one_of_ours()
        assert not gc.isenabled()
    finally:
        gc.enable()
