"""The choice of a cut, in Python and on the command line."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bayes_unfold as bu

from .files import command, write_events
from .problems import BACKGROUNDS, SIGNAL, new_names, scored_events, weight_scale
from .verdicts import ROOT_FINDING, must_answer, require_printable, require_same

COSTS = {"fp": 3.0, "fn": 1.0}


def check(seed):
    rng = np.random.default_rng([seed, 3])
    classes = [SIGNAL, *BACKGROUNDS[: rng.integers(1, 4)]]
    events = scored_events(rng, classes, int(10 ** rng.uniform(1.5, 4.5)), rng.uniform(0.3, 6))
    settings = {
        "events": int(10 ** rng.uniform(1, 8)),
        "objective": str(rng.choice(["limit", "eq7", "discovery", "cost"])),
        "holdout": float(rng.choice([0, 0.3, 0.5])),
        "seed": seed,
    }
    costs = {"outcome_weights": COSTS, "kind": "costs"} if settings["objective"] == "cost" else {}

    def choose(events, signal=SIGNAL):
        columns = {"true": events.true, "scores": events.score, "weights": events.weight}
        choice = bu.choose_cut(**columns, signal=signal, **settings, **costs)
        require_printable(choice)
        return _numbers(choice.to_dict())

    plain = choose(events)
    assert np.isfinite(plain).all(), f"the cut has {plain}"
    names, scale = new_names(rng, classes), weight_scale(rng)
    changes = {
        "renaming": (events.assign(true=events.true.map(names)), names[SIGNAL]),
        f"scaling weights by {scale:.3g}": (events.assign(weight=scale * events.weight), SIGNAL),
    }
    if not settings["holdout"]:  # otherwise the order decides which events are held out
        changes["shuffling events"] = events.sample(frac=1, random_state=rng), SIGNAL
    for change, (changed, signal) in changes.items():
        with must_answer(change):
            require_same(change, plain, choose(changed, signal), ROOT_FINDING)

    with TemporaryDirectory() as folder, must_answer(change := "the command line, on split files"):
        files = write_events(rng, events, Path(folder), "events", parts=3)
        options = settings | {"signal": SIGNAL, "weight": "weight"}
        if costs:
            options["costs"] = ",".join(f"{outcome}={cost}" for outcome, cost in COSTS.items())
        require_same(change, plain, _numbers(command("cut", *files, **options)), ROOT_FINDING)


def _numbers(choice):
    return [choice["threshold"], choice["efficiency"], choice["false_positive_rate"], choice["expected"]["median"]]
