"""Test sets that were not sampled by true class: coverage, widths beside PPI++'s, and how often we ask in vain.

Takes a part (audits, random, limits or question) and a number of toys. The part "random" needs the package ppi-python.
"""

import itertools
import sys

import numpy as np
from scipy import special

import bayes_unfold as bu
from bayes_unfold.response.design import looks_sampled_by_outcome
from benchmarks.harness import show

LEVEL = 0.95
OLOFSSON = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
PIXELS = np.array([200_000, 150_000, 3_200_000, 6_450_000])
ITEMS = 10_000
METRICS_EVERY = 5  # toys, as metrics take longer than the posterior


def confused(classes, accuracy, rng):
    """Rates with `accuracy` on the diagonal, and the rest of each row spread unevenly."""
    mistakes = rng.dirichlet(np.full(classes, 0.5), classes) * (1 - np.eye(classes))
    return accuracy * np.eye(classes) + (1 - accuracy) * mistakes / mistakes.sum(1, keepdims=True)


def audit_cases(rng):
    """P(class | outcome), the data's counts, and the number audited in each outcome."""
    falling = np.round(1e6 * 0.6 ** np.arange(10))
    return {
        "Olofsson et al.": (OLOFSSON / OLOFSSON.sum(1, keepdims=True), PIXELS, OLOFSSON.sum(1)),
        "two classes, 500 each": ([[0.9, 0.1], [0.05, 0.95]], [200_000, 800_000], [500, 500]),
        "rare class, 0.3 missed in the audit": ([[0.8, 0.2], [0.003, 0.997]], [10_000, 990_000], [100, 100]),
        "rare class, 2.7 missed in the audit": ([[0.8, 0.2], [0.027, 0.973]], [10_000, 990_000], [100, 100]),
        "ten classes, 50 each": (confused(10, 0.85, rng), falling, [50] * 10),
        "ten classes, 5 each": (confused(10, 0.6, rng), falling, [5] * 10),
        "one outcome not audited": (confused(4, 0.8, rng), [5000, 3000, 1500, 500], [50, 50, 50, 0]),
    }


def redrawn_audits(mix, observed, sizes, toys, rng):
    """Responses, and data whose total is that of `observed`."""
    for _ in range(toys):
        response = bu.Response.from_counts(rng.multinomial(sizes, mix), "predicted", sampled="predicted")
        yield response, rng.multinomial(int(sum(observed)), np.divide(observed, sum(observed)))


def audits(toys):
    rng, rows = np.random.default_rng(1), []
    for name, (mix, observed, sizes) in audit_cases(rng).items():
        truth = np.divide(observed, sum(observed)) @ mix
        recall = np.divide(observed, sum(observed)) * np.diag(mix) / truth
        posterior, closed_form, recalls = [], [], []
        for response, data in redrawn_audits(mix, observed, sizes, toys, rng):
            found = bu.unfold(response, data, seed=rng)
            low, high = found.interval(LEVEL)
            if len(posterior) % METRICS_EVERY == 0:
                ends = [by_name["recall"] for by_name in bu.metrics(response, composition=found).per_class.values()]
                recalls.append(
                    [not (end.low > true or end.high < true) for end, true in zip(ends, recall, strict=True)]
                )
            posterior.append((low <= truth) & (truth <= high))
            if all(sizes):
                estimate = bu.invert(response, data)
                closed_form.append(abs(estimate.fractions - truth) <= special.ndtri((1 + LEVEL) / 2) * estimate.errors)
        covered = np.mean(posterior, 0)
        worst_closed = f"{np.mean(closed_form, 0).min():.1%}" if closed_form else "refused"
        rows.append([name, f"{covered.min():.1%}", f"{covered.mean():.1%}", worst_closed, f"{np.mean(recalls):.1%}"])
    header = ["audit", "posterior, worst class", "posterior, mean", "closed form, worst class", "recall, mean"]
    show(f"Coverage at 95%, {toys:,} toys", header, rows)


def limits(toys):
    rng, rows = np.random.default_rng(2), []
    for missed in (0.5, 2.9, 3.2, 5, 20):  # just above 3, a count of 0 first gives too low a limit
        mix, observed = np.array([[0.8, 0.2], [missed / 200, 1 - missed / 200]]), [10_000, 990_000]
        truth = np.divide(observed, sum(observed)) @ mix[:, 0]
        cases = redrawn_audits(mix, observed, [50, 200], toys, rng)
        found = np.array([bu.unfold(response, data, seed=rng).upper_limit(0, LEVEL) for response, data in cases])
        rows.append([missed, f"{np.mean(found >= truth):.1%}"])
    show(
        f"One-sided 95% limits, {toys:,} toys", ["labels of the class expected in the large outcome", "coverage"], rows
    )


def judged_items(prevalence, accuracy, rng):
    """True labels, and a judge's verdicts and calibrated probabilities. It is right equally often on both classes."""
    true = rng.random(ITEMS) < prevalence
    separation = 2 * special.ndtri(accuracy)
    evidence = rng.standard_normal(ITEMS) + separation * (true - 0.5)
    return (
        true.astype(int),
        (evidence > 0).astype(int),
        special.expit(separation * evidence + special.logit(prevalence)),
    )


def random_labels(toys):
    from ppi_py import ppi_mean_ci

    rng, rows = np.random.default_rng(3), []
    design = {"classes": [0, 1], "sampled": "random"}
    for labelled, prevalence, accuracy in itertools.product((100, 200, 1000), (0.1, 0.7), (0.7, 0.9)):
        ends = np.empty((toys, 2, 2, 2))  # toy, verdicts or scores, ours or PPI++'s, low or high
        for toy in range(toys):
            true, verdicts, scores = judged_items(prevalence, accuracy, rng)
            known = true[:labelled]
            from_verdicts = bu.Response.from_labels(true=known, predicted=verdicts[:labelled], **design)
            from_scores = bu.Response.from_scores(true=known, scores=scores[:labelled], **design)
            for kind, (response, output) in enumerate([(from_verdicts, verdicts), (from_scores, scores)]):
                low, high = bu.unfold(response, response.count(output), seed=rng).interval(LEVEL)
                theirs = ppi_mean_ci(1.0 * known, 1.0 * output[:labelled], 1.0 * output[labelled:], alpha=1 - LEVEL)
                ends[toy, kind] = (low[1], high[1]), np.ravel(theirs)
        widths = np.diff(ends)[..., 0].mean(0)
        covered = ((ends[..., 0] <= prevalence) & (prevalence <= ends[..., 1])).mean(0)
        row = [labelled, prevalence, accuracy]
        for (ours, theirs), (we_cover, they_cover) in zip(widths, covered, strict=True):
            row += [f"{ours / theirs:.3f}", f"{we_cover:.1%} / {they_cover:.1%}"]
        rows.append(row)
    columns = [f"{kind}: {figure}" for kind in ("verdicts", "scores") for figure in ("width ratio", "coverage")]
    show(f"Ours against PPI++ at 95%, {toys:,} toys", ["labels", "prevalence", "accuracy", *columns], rows)


def true_totals(kind, classes, size, rng):
    """Test events of each class, about `size` on average."""
    if kind == "equal":
        return np.full(classes, size)
    if kind == "round":
        return size * rng.integers(1, 6, classes) // 2
    if kind == "random":
        return rng.integers(size // 2, 3 * size // 2, classes)
    shares = rng.dirichlet(np.full(classes, 2)) if kind == "random, with a round sum" else np.full(classes, 1 / classes)
    return rng.multinomial(size * classes, shares)


def question(toys):
    rng, rows = np.random.default_rng(4), []
    numbers, sizes = (2, 3, 4, 6, 10), (20, 50, 100, 500, 5000)
    for kind in ("equal", "round", "random", "random, with a round sum", "even odds, with a round sum"):
        asked = np.zeros((len(numbers), len(sizes)))
        for (i, classes), (j, size) in itertools.product(enumerate(numbers), enumerate(sizes)):
            for _ in range(toys):
                q = confused(classes, rng.uniform(0.6, 0.98, classes)[:, None], rng)
                asked[i, j] += looks_sampled_by_outcome(rng.multinomial(true_totals(kind, classes, size, rng), q).T)
        asked /= toys
        i, j = np.unravel_index(asked.argmax(), asked.shape)
        worst = f"{asked.max():.1%} ({numbers[i]} classes of {sizes[j]})" if asked.any() else "0"
        rows.append([kind, f"{asked.mean():.2%}", f"{asked[0].mean():.2%}", worst])
    show(
        f"Honest simulations that are asked, {toys:,} of each size",
        ["true totals", "all", "two classes", "worst"],
        rows,
    )


PARTS = {"audits": audits, "random": random_labels, "limits": limits, "question": question}

if __name__ == "__main__":
    PARTS[sys.argv[1]](int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
