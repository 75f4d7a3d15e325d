"""Every public function at two sizes, on shapes that nothing was tuned to. It has no peer: look for outliers."""

import tempfile
from pathlib import Path

import numpy as np

import bayes_unfold as bu

from .harness import process, show, timed
from .shapes import scattered
from .startup import COMMAND


def jobs(scale, seed, folder):
    """Calls by name. Events, toys and response cells all grow by `scale`."""
    rng, classes, events = np.random.default_rng(seed), round(6 * scale**0.5), 10**5 * scale
    q, mix = scattered(classes, 0.7, seed), rng.dirichlet(np.ones(classes))
    response = bu.Response.from_counts(rng.multinomial(3000 * scale, q.T), "true")
    observed, weights = rng.multinomial(events, q @ mix), rng.random(q.shape)
    cut = bu.Response.from_counts([[10**6 * scale, 400], [7 * scale, 600]], "predicted"), [events, scale], 1
    true = rng.integers(2, size=events)
    scores = rng.normal(2.5 * true)
    guesses = {t: (scores > t).astype(int) for t in (1, 1.5)}
    posterior = bu.unfold(response, observed, seed=seed)

    paths = {name: Path(folder, f"{name}.csv") for name in ("response", "observed", "cut", "candidates", "scores")}
    for name, values in zip(paths, (response.counts, observed, cut[0].counts, cut[1]), strict=False):
        np.savetxt(paths[name], values, "%d", ",")
    np.savetxt(paths["scores"], np.c_[true, scores], "%d,%.6f", header="true,score", comments="")
    source = {"events": str(paths["scores"]), "score": "score"}
    analysis = {"format": 1, "data": source, "response": source | {"true": "true"}}
    rows = "--rows", "predicted"
    shares = ",".join(map(str, mix))
    return {
        "from_scores": lambda: bu.Response.from_scores(true=true, scores=scores),
        "invert": lambda: bu.invert(response, observed),
        "fit": lambda: bu.fit(response, observed),
        "dagostini": lambda: bu.dagostini(response, observed, 10),
        "unfold": lambda: bu.unfold(response, observed),
        "compare, printed": lambda: repr(bu.compare(response, observed)),
        "save_posterior": lambda: bu.save_posterior(posterior, Path(folder, "posterior.nc")),
        "rare_estimate": lambda: bu.rare_estimate(*cut),
        "poisson_interval": lambda: bu.poisson_interval(30 * scale, 28 * scale),
        "search, one cut": lambda: bu.search(*cut),
        "upper_limit, many classes": lambda: bu.upper_limit(response, observed, 0),
        "expected_limit, many classes": lambda: bu.expected_limit(response, observed, 0),
        "significance, many classes": lambda: bu.significance(response, observed, 0),
        "validate, inverse": lambda: bu.validate(response, mix, events, 10**4, methods="inverse"),
        "validate, one cut, all methods": lambda: repr(bu.validate(cut[0], [1, 0], events, 100 * scale, signal=1)),
        "calibrate": lambda: bu.calibrate(response, events, 50),
        "events_needed": lambda: bu.events_needed(response, mix, 0, vary="data", error=0.02),
        "metrics": lambda: bu.metrics(response),
        "expected_weight": lambda: bu.expected_weight(response, weights, "true"),
        "rank_predictions": lambda: bu.rank_predictions(
            true=true, predicted=guesses, weights=np.eye(2), rows="true", kind="gains"
        ),
        "choose_cut": lambda: bu.choose_cut(true=true, scores=scores, signal=1, events=events),
        "run_analysis, with its report": lambda: bu.run_analysis(analysis, Path(folder, "results")),
        "command unfold": lambda: process(COMMAND, "unfold", paths["response"], paths["observed"], *rows),
        "command limit": lambda: process(COMMAND, "limit", paths["cut"], paths["candidates"], *rows, "--signal", 1),
        "command validate": lambda: process(
            COMMAND, "validate", paths["response"], *rows, "--composition", shares, "--events", events, "--toys", 100
        ),
        "command metrics": lambda: process(COMMAND, "metrics", paths["response"], *rows),
        "command cut": lambda: process(COMMAND, "cut", paths["scores"], "--signal", 1, "--events", events),
    }


def scaling(seed):
    times = []
    for scale in (1, 1, 10):  # the first pass imports and compiles
        with tempfile.TemporaryDirectory() as folder:
            times.append({name: timed(job)[0] for name, job in jobs(scale, seed, folder).items()})
    rows = [[name, f"{1e3 * times[1][name]:,.1f}", f"{1e3 * times[2][name]:,.1f}"] for name in times[0]]
    show("Milliseconds", ["job", "6 classes, 1e5 events", "19 classes, 1e6 events"], rows)
