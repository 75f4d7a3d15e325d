"""Writing problems as users' files, and running the command line on them."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from importlib.metadata import entry_points

import numpy as np
import pandas as pd

import bayes_unfold as bu

REFUSAL_CODE = 2


def write_events(rng, events, folder, name, parts=1):
    """Split events, in order, among files that are all CSV or all Parquet. Returns their paths."""
    ends = [0, *np.sort(rng.choice(np.arange(1, len(events)), parts - 1, replace=False)), len(events)]
    suffix = rng.choice(["csv", "parquet"])
    paths = [folder / f"{name}_{part}.{suffix}" for part in range(parts)]
    for path, start, end in zip(paths, ends, ends[1:], strict=False):
        getattr(events[start:end], f"to_{suffix}")(path, index=False)
    return paths


def write_table(table, folder):
    """The paths of a file with the test counts, which has outcomes in rows, and of a file with the data."""
    response, observed = folder / "response.csv", folder / "observed.csv"
    pd.DataFrame(table.matrix, table.outcomes, table.classes).to_csv(response)
    pd.DataFrame({"predicted": table.outcomes, "count": table.observed}).to_csv(observed, index=False)
    return response, observed


def write_analysis(settings, folder):
    path = folder / "analysis.toml"
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in settings.items()), encoding="utf-8")
    return path


def _toml(value):
    """JSON's strings, numbers and lists are also TOML's. Its tables differ."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def command(*arguments, **options):
    """What `bayes-unfold` prints with --json. It runs in this process, and a refusal is raised again."""
    (script,) = entry_points(group="console_scripts", name="bayes-unfold")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()) as messages:
        try:
            code = script.load()([*map(str, arguments), *flags, "--json"])
        except SystemExit as error:
            raise AssertionError(f"the options were not understood: {messages.getvalue()}") from error
    if code == REFUSAL_CODE:
        raise bu.UnfoldError(messages.getvalue())
    assert code == 0, f"exit code {code}: {messages.getvalue()}"
    return json.loads(printed.getvalue())
