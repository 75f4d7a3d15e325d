"""Analyses of weighted events in energy bins."""

from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bayes_unfold as bu

from .files import command, write_analysis, write_events
from .problems import BACKGROUNDS, ENERGY_EDGES, METHODS, SIGNAL, new_names, scored_events, weight_scale
from .verdicts import (
    ROOT_FINDING,
    must_answer,
    require_printable,
    require_same,
    require_same_limit,
    require_same_means,
)

REPORT_EVERY = 10
"""A report takes seconds to draw, so only the seeds that this divides write one."""


def check(seed):
    rng = np.random.default_rng([seed, 4])
    classes = [SIGNAL, *BACKGROUNDS[: rng.integers(1, 4)]]
    separation = rng.uniform(1, 5)
    simulation = scored_events(rng, classes, int(10 ** rng.uniform(2, 4.3)), separation)
    shares = rng.dirichlet([0.1, *np.ones(len(classes) - 1)])
    data = scored_events(rng, classes, int(10 ** rng.uniform(0.5, 4.3)), separation, shares)
    column = str(rng.choice(["predicted", "score"]))
    settings = {"format": 1, "seed": seed, "energy": {"edges": ENERGY_EDGES, "log10": True}}
    settings |= {"posterior": {"engine": "fast"}, "validation": {"toys": 0}}
    one_cut = len(classes) == 2 and (column == "predicted" or rng.random() < 0.7)
    if one_cut:
        settings["limit"] = {"signal": SIGNAL, "method": str(rng.choice(METHODS)), "exposure": 100.0}
        if column == "score":
            cuts = rng.uniform(-separation / 2, 0, len(ENERGY_EDGES) - 1).round(2).tolist()
            per = str(rng.choice(["bin", "threshold"]))
            settings["score"] = [{"cut": cuts[0]}, {"cut": cuts, "per": per}, {"cut": "median", "per": per}][seed % 3]
        if rng.random() < 0.5:
            settings["energy"]["edges"] = [*ENERGY_EDGES[:-1], np.inf]

    def with_events(simulation, data, **changes):
        columns = {column: column, "energy": "energy"}
        response = {"events": simulation, "true": "true", "weight": "weight", **columns}
        return settings | {"response": response, "data": {"events": data, **columns}} | changes

    plain = bu.run_analysis(with_events(simulation, data))
    require_printable(plain)

    scale = weight_scale(rng)
    changes = {
        "reordering classes": with_events(simulation, data, classes=rng.permutation(classes).tolist()),
        "shuffling events": with_events(*(events.sample(frac=1, random_state=rng) for events in (simulation, data))),
        f"scaling weights by {scale:.3g}": with_events(simulation.assign(weight=scale * simulation.weight), data),
    }
    for change, changed in changes.items():
        _require_same_analysis(change, plain, changed)

    names = new_names(rng, classes)
    renamed = with_events(*(events.replace({"true": names, "predicted": names}) for events in (simulation, data)))
    if one_cut:
        renamed["limit"] = settings["limit"] | {"signal": names[SIGNAL]}
    _require_same_analysis("renaming", plain, renamed, names)

    with TemporaryDirectory() as name:
        folder = Path(name)
        write_events(rng, simulation, folder, "simulation", parts=4)
        write_events(rng, data, folder, "data", parts=2)
        path = write_analysis(with_events("simulation_*", "data_*"), folder)
        path.write_text(path.read_text(encoding="utf-8").replace("Infinity", "inf"), encoding="utf-8")
        from_file = _require_same_analysis("an analysis file, on split files", plain, path)
        if seed % REPORT_EVERY == 0:
            with must_answer(change := "the command line"):
                printed = command("run", path, output=folder / "results")
            for part in ("composition", "fluxes", "search"):
                assert printed[part] == from_file.to_dict()[part], f"{change} gives other {part}"


def _require_same_analysis(change, plain, analysis, names=None):
    names = names or {}
    with must_answer(change):
        changed = bu.run_analysis(analysis)
    require_printable(changed)
    (first_bins,), (second_bins,) = plain.solved.values(), changed.solved.values()
    for first, second in zip(first_bins, second_bins, strict=True):
        where = f"{change}, in bin {first.bin}"
        assert bool(first.error) == bool(second.error), f"{where}: the error {first.error} became {second.error}"
        if first.posterior:
            order = [second.posterior.classes.index(names.get(name, name)) for name in first.posterior.classes]
            require_same(f"{where} (data)", np.sort(first.posterior.observed), np.sort(second.posterior.observed), 0)
            require_same_means(where, first.posterior.draws, second.posterior.draws[..., order])
        if first.limit:
            require_same_limit(where, first.limit, second.limit)
    require_same(f"{change} (fluxes)", _fluxes(plain), _fluxes(changed), ROOT_FINDING)
    return changed


def _fluxes(result):
    return [value for flux in result.fluxes for value in astuple(flux) if isinstance(value, float)]
