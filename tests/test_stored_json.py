"""JSON output keeps every key of format 1. The stored files are what release 0.1.0 printed for these commands."""

import json
import re
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
MASS = "examples/counts/mass_response.csv examples/counts/mass_observed.csv"
PHOTON_TEST, PHOTON_DATA = "examples/counts/photon_response.csv", "examples/counts/photon_observed.csv"
COMMANDS = {
    "unfold": f"unfold {MASS} --seed 1",
    "limit": f"limit {PHOTON_TEST} {PHOTON_DATA} --signal photon --exposure 1200 --seed 1",
    "validate": f"validate {PHOTON_TEST} --composition 200,999800 --events 1000000 --signal photon --toys 50 "
    "--methods inverse,eq7,cls --seed 1 --workers 1",
    "metrics": f"metrics {PHOTON_TEST} --positive photon --seed 1",
    "cut": "cut models/simulated/photon_simulation.csv --signal photon --events 10000 --seed 1",
    "run": "run models/santa_clara.toml --workers 1",
    "run_costs": "run models/churn.toml --workers 1",
    "run_flux": "run tests/stored/analysis_flux_format_1.toml --workers 1",
}

# Each pattern is searched for in a value's path, such as "limit/limits/cls/count". Such a value keeps only its type.
SAMPLED = [
    r"/posterior/(?!classes|level|seed)",
    r"^unfold/(shifts|width_ratios)",
    r"/comparison/(shifts|width_ratios)",
    r"/posterior_counts/",
    r"/composition/\d+/(?!(bin|model|quantity)$)",
    r"/methods/[^/]+/",  # toys
    r"^metrics/.*/(low|high)(/|$)",
    r"/(metrics|rankings)/.*/(low|high|beats)(/|$)",
    r"^run(_flux)?/results/\d+/metrics/",  # taken at the posterior's composition
]
IN_THE_CHANGELOG = [
    r"/(limit|limits/[^/]+)/count$",
    r"/(limit|limits/(bayes|profile))/fraction$",
    r"^limit/(other_priors/|interval/|flux/flux|estimate/(error|budget/signal)$)",
    r"/expected/(median|band_)",
    r"/fluxes/\d+/(in_bin|differential|integral)$",
]
NOT_PROMISED = [r"/version$", r"/(notes|warnings|verdicts|explanations)/", r"/(treatment|convention)$"]
MAY_DIFFER = re.compile("|".join(SAMPLED + IN_THE_CHANGELOG + NOT_PROMISED))
SENTENCES = re.compile(r"/(notes|warnings|explanations)$")


def differences(old, new, path):
    """Where `new` lacks a key of `old`, or has another type or value."""
    if type(new) is not type(old):
        yield f"{path} was {old!r}, and is now of type {type(new).__name__}"
    elif isinstance(old, dict):
        for key in old:
            if key in new:
                yield from differences(old[key], new[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is missing"
    elif isinstance(old, list):
        if len(new) != len(old) and not SENTENCES.search(path):
            yield f"{path} had {len(old)} items, and now has {len(new)}"
        for i, items in enumerate(zip(old, new, strict=False)):
            yield from differences(*items, f"{path}/{i}")
    elif not MAY_DIFFER.search(path):
        expected = pytest.approx(old, rel=1e-6, abs=0) if isinstance(old, float) else old
        if "/fit/deviance" in path:  # that of a perfect fit is only rounding
            expected = pytest.approx(old, abs=1e-6)
        if new != expected:
            yield f"{path} was {old!r}, and is now {new!r}"


@pytest.mark.parametrize("name", COMMANDS)
def test_json_format_1(name, cli, root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    output = ["--output", tmp_path / "results"] if name.startswith("run") else []
    finished = cli(*COMMANDS[name].split(), "--json", *output)
    assert finished.code == 0, finished.err
    stored = json.loads((STORED / f"{name}_format_1.json").read_text(encoding="utf-8"))
    assert list(differences(stored, json.loads(finished.out), name)) == []


@pytest.mark.parametrize("new", [{}, {"a": [1.0]}, {"a": [1.0, None]}, {"a": [1.0, 2.1]}])
def test_a_lost_key_item_type_or_value_is_noticed(new):
    assert len(list(differences({"a": [1.0, 2.0]}, new, "example"))) == 1
