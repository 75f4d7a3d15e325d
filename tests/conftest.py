from pathlib import Path
from typing import NamedTuple

import matplotlib
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from bayes_unfold.cli import main

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data(root):
    folder = root.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared/data, which are not part of this repository")
    return folder


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        return Finished(main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture(autouse=True, scope="module")
def no_spinning_threads():
    """Idle BLAS and OpenMP threads would take the core that the other test process needs."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
