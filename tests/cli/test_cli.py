import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import bayes_unfold as bu

COMMAND = [sys.executable, "-m", "bayes_unfold"]


@pytest.fixture
def files(write):
    return write("predicted\\true,photon,p\nphoton,800,100\np,200,900\n"), write("photon,3100\np,6900\n", "data.csv")


def test_unfold_prints_a_table_and_saves(files, cli, tmp_path):
    finished = cli("unfold", *files, "--seed", 1, "--plot", tmp_path / "mix.png", "--save", tmp_path / "mix.nc")
    assert finished.code == 0
    assert "0.300 ± 0.013" in finished.out
    assert "photon 1000, p 1000" in finished.out
    assert (tmp_path / "mix.png").read_bytes().startswith(b"\x89PNG")
    assert bu.load_posterior(tmp_path / "mix.nc").seed == 1


def test_json_has_no_inverse_for_a_singular_response(write, cli):
    finished = cli("unfold", write("30,30\n70,70\n"), write("300\n700", "n.txt"), "--rows", "predicted", "--json")
    found = json.loads(finished.out)
    assert found["inverse"] is None
    assert found["posterior"]["level"] == 0.95
    assert found["posterior"]["low"] == [0, 0]
    assert "singular" in finished.err


def test_limit(files, cli, tmp_path):
    options = "--signal", "photon", "--exposure", 10, "--plot", tmp_path / "limit.pdf"
    found = json.loads(cli("limit", *files, *options, "--json").out)
    assert found["limit"]["fraction"] == pytest.approx(0.3 + 1.645 * 0.01277, abs=1e-3)
    assert found["flux"]["flux"] == pytest.approx(found["limit"]["count"] / 10)
    assert len(found["limits"]) == 5
    brief, verbose = (cli("limit", *files, *options[:4], *more).out for more in ([], ["--verbose"]))
    assert brief.splitlines()[3].startswith(f"limit on the flux                  {found['flux']['flux']:.4g} ")
    assert len(brief.splitlines()) < 15
    assert "Eq. 6 + z·Eq. 7" in verbose


def test_validate(files, cli, tmp_path):
    options = "--composition", "p=7,photon=3", "--events", "1e4", "--toys", 20, "--plot", tmp_path / "coverage.svg"
    found = json.loads(cli("validate", files[0], *options, "--signal", "photon", "--seed", 1, "--json").out)
    assert found["composition"] == [0.3, 0.7]
    assert found["methods"]["raw"]["bias"][0] == pytest.approx(0.01, abs=0.005)
    assert {"posterior", "eq7", "cls"} <= set(found["verdicts"])


def test_metrics_with_gains(files, cli, write):
    gains = write("true\\predicted,p,photon\nphoton,0,99\np,0,-1\n", "gains.csv")
    found = json.loads(cli("metrics", files[0], "--positive", "photon", "--gains", gains, "--json").out)
    assert found["metrics"]["recall"]["value"] == pytest.approx(0.8)
    assert found["weights"]["total"]["value"] == pytest.approx(800 * 99 - 100)


def test_cut(cli, write, tmp_path):
    rng = np.random.default_rng(1)
    true = rng.choice(["p", "photon"], 4000)
    scores = rng.normal(3 * (true == "photon")).round(3)
    text = "Type;BDT\n" + "".join(f"{t};{s}\n".replace(".", ",") for t, s in zip(true, scores, strict=True)) + "p;\n"
    text = text.replace("photon;2", "PHOTON;2").replace("-", "−")
    options = "--true", "type", "--score", "bdt", "--signal", "photon", "--events", 1e4, "--plot", tmp_path / "cut.png"
    finished = cli("cut", write(text), *options, "--json")
    expected = bu.choose_cut(true=true, scores=scores, signal="photon", events=10**4)
    assert json.loads(finished.out)["threshold"] == expected.threshold
    assert "1 rows with missing values" in finished.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--level", "95"], "level must be a probability"),
        (["--rows", "true"], "contradicts"),
        (["--plot", "nowhere/mix.png"], "folder that exists"),
        (["--plot", "mix.doc"], "file type"),
        (["--save", "data.csv"], "would replace the input"),
        (["--save", "mix.png", "--plot", "./mix.png"], "the same file"),
        (["--save", "x" * 300], "too long"),
        (["--plot", "x/" * 3000 + "mix.png"], "too long"),
        (["--save", "."], "would replace the input"),
        (["--seed", "1", "--min-ess", "1e308"], "min_ess must be"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(options, message, files, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    finished = cli("unfold", *files, *options)
    assert (finished.code, finished.out, finished.err.count("\n")) == (2, "", 1)
    assert message in finished.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_outputs_follow_links_and_keep_permissions(files, cli, write, tmp_path):
    saved, link = write("old", "mix.nc"), tmp_path / "link.png"
    saved.chmod(0o640)
    link.symlink_to(saved)
    assert "the same file" in cli("unfold", *files, "--save", saved, "--plot", link).err
    assert cli("unfold", *files, "--seed", 3, "--save", link).code == 0
    assert (link.is_symlink(), saved.stat().st_mode & 0o777, bu.load_posterior(saved).seed) == (True, 0o640, 3)


def test_only_ordinary_files_are_replaced(files, cli, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    assert "ordinary file" in cli("unfold", *files, "--save", tmp_path / "pipe").err
    assert "symbolic links" in cli("unfold", *files, "--save", tmp_path / "loop").err
    assert "symbolic links" in cli("cut", tmp_path / "loop", "--signal", "p", "--events", 5).err


def test_a_failed_write_changes_neither_output(files, cli, write, tmp_path):
    import resource

    plot, saved = write("old plot", "mix.png"), write("old draws", "mix.nc")
    assert cli("unfold", *files, "--plot", tmp_path / "a.png", "--save", tmp_path / "a.nc").code == 0
    plot_size, draws_size = ((tmp_path / name).stat().st_size for name in ("a.png", "a.nc"))
    assert 2 * plot_size < draws_size
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (draws_size // 2, limits[1]))
    try:
        finished = cli("unfold", *files, "--plot", plot, "--save", saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (finished.code, finished.err) == (2, f"bayes-unfold: error: {saved}: File too large\n")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_damaged_posterior_is_refused(files, cli, write, tmp_path):
    cli("unfold", *files, "--seed", 1, "--save", tmp_path / "mix.nc")
    whole = (tmp_path / "mix.nc").read_bytes()
    for at in np.linspace(0, len(whole) - 200, 20).astype(int):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            with pytest.raises(bu.UnfoldError, match="damaged"):
                bu.load_posterior(write(damaged, "damaged.nc"))


def test_damage_is_noticed_without_a_checksum(root, write):
    stored = root / "tests" / "stored" / "posterior_format_1.nc"
    whole = stored.read_bytes()
    names, draws = whole.index(b"GCOL") + 16, whole.index(bu.load_posterior(stored).draws.tobytes()[:64])
    for at in (0, 100, names, draws):
        with pytest.raises(bu.UnfoldError, match="damaged"):
            bu.load_posterior(write(whole[:at] + bytes(512) + whole[at + 512 :], "damaged.nc"))


def test_a_posterior_that_another_program_extended_still_opens(files, cli, tmp_path):
    import xarray as xr

    cli("unfold", *files, "--seed", 1, "--save", tmp_path / "mix.nc")
    xr.Dataset({"x": ("k", [1, 2])}).to_netcdf(tmp_path / "mix.nc", mode="a", group="mine", engine="h5netcdf")
    assert bu.load_posterior(tmp_path / "mix.nc").seed == 1


def test_a_huge_beta_gives_the_recall(files, cli):
    found = json.loads(cli("metrics", files[0], "--positive", "photon", "--beta", "1e200", "--json").out)
    assert found["metrics"]["f_beta"]["value"] == pytest.approx(0.8)


@pytest.mark.parametrize("text", ["photon,0\np,0\n", "0\n0\n", "predicted\n", "energy,predicted\n"])
def test_no_events_give_a_limit_but_no_composition(text, write, cli):
    paths = write("predicted\\true,photon,p\nphoton,1000000,0\np,0,1000000\n"), write(text, "none.csv")
    assert "events" in cli("unfold", *paths).err
    finished = cli("limit", *paths, "--signal", "photon", "--json")
    assert finished.code == 0, finished.err
    assert json.loads(finished.out)["limit"]["count"] == pytest.approx(-np.log(0.05), rel=1e-3)


def test_names_cannot_drive_the_terminal(write, cli):
    name = "\x1b[31mred"
    finished = cli("unfold", write(f"true\\predicted,{name},b\n{name},8,2\nb,1,9\n"), write("50,50", "n.csv"))
    assert "\x1b" not in finished.out + finished.err
    assert "\\x1b[31mred" in finished.out


def test_help_and_import_load_nothing_heavy():
    code = "import sys, bayes_unfold.cli as c; c.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "scipy", "numba", "pymc", "matplotlib", "pandas"} & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("unfold big.npy counts.npy --rows true", "past the posterior's limit"),
        ("unfold table.csv data.csv --min-ess 1e9", "min_ess must be"),
        ("validate table.csv --composition 1,1 --events 10 --toys 1e9", "toys must be"),
        ("metrics labels.csv", "past the limit of 2,000"),
    ],
)
def test_sizes_past_the_limits_are_refused_under_a_memory_cap(arguments, message, files, write, tmp_path):
    import resource

    np.save(tmp_path / "big.npy", 1 + 99 * np.eye(300))
    np.save(tmp_path / "counts.npy", np.ones(300))
    write("true,predicted\n" + "".join(f"{i},{i}\n" for i in range(100_000)), "labels.csv")
    finished = subprocess.run(
        [*COMMAND, *arguments.split()],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2", "POLARS_MAX_THREADS": "2"},  # each thread reserves memory
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9)),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 2
    assert message in finished.stderr


def test_slow_work_shows_progress_and_stops_on_ctrl_c(files):
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    options = ["--composition", "1,1", "--events", "1000", "--toys", "1e6", "--methods", "posterior"]
    with subprocess.Popen([*COMMAND, "validate", files[0], *options], stderr=terminal, process_group=0) as process:
        os.close(terminal)
        shown = b""
        while b"Toys:" not in shown:
            shown += os.read(screen, 1000)
        os.killpg(process.pid, signal.SIGINT)
        while b"interrupted" not in shown:
            shown += os.read(screen, 1000)
        assert process.wait(60) == 130
    os.close(screen)
    assert b"Traceback" not in shown
