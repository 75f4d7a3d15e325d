"""Write docs/formulas.md and its figures."""

from pathlib import Path

import numpy as np

import bayes_unfold as bu
from bayes_unfold.plots.canvas import file_axes, save
from benchmarks.shapes import neighbours

DOCS = Path(__file__).parent.parent / "docs"
TOYS, SEED = 2000, 2027
METHODS = ["raw", "inverse-data-only", "inverse", "clipped", "dagostini", "fit", "posterior"]
CASES = {
    "Large test set": ([4, 3, 2, 1], 1_000_000, 20_000),
    "Small test set": ([4, 3, 2, 1], 2000, 20_000),
    "Few data": ([4, 3, 2, 1], 1_000_000, 200),
    "Protons only": ([1, 0, 0, 0], 10_000, 5000),
}
PAGE = """\
# When each formula holds

Written by `./run python -m studies.formulas`. To get these tables for your own analysis, see
[validation](validation.md).

| Formula | It holds when | Otherwise use |
|---|---|---|
| Eq. 7 | the test set is ten or more times the data, and the signal far below the background | the full error |
| Eq. 6 with the full error | five or more data events and test background events pass | a limit, and the exact test |
| Q⁻¹ with the data's error alone | each class's test set far outnumbers its data | the full covariance |
| Q⁻¹ with the full covariance | no sparse cell matters, and a negative fraction is acceptable | the posterior |
| Raw counts | the classifier is as good as perfect | Q⁻¹ |
| Clipping and renormalising | nothing is clipped | the posterior |
| D'Agostini's iteration, stopped early | the truth is close to its starting composition | Q⁻¹ or the posterior |

## Eq. 7

A cut passes 1e-4 of the background and half of the signal, measured on 20,000 test photons. The data have a million
events. Each cell is the coverage of the 68.3% interval in 20,000 toys: Eq. 7 for the realised count, then the full
error for the expected count.

{eq7}

![Coverage of Eq. 7 against the size of the test set](figures/eq7.png)

## False discoveries

The same cut, with no signal and so few test protons that often none passes. Each cell is the share of {toys:,} toys
that claim photons at the 95% level. An interval may do so in 2.5% of toys, and the one-sided significance in 5%.

{discoveries}

## Compositions

Four classes whose neighbours are confused. Each cell is the worst class's coverage of the 68.3% interval in {toys:,}
toys, with a binomial error of 1%. D'Agostini takes four steps from equal shares. The clipped and fitted fractions are
given Q⁻¹'s errors, as is common.

{compositions}

## The determinant

A larger det Q tends to give a smaller error, but for a rare class the false-positive rate matters far more. This is
the error on a signal fraction of 1e-4, with a million data events and a million test events per class.
{exceptions}

{determinant}

![The error against the determinant](figures/determinant.png)
"""


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def discoveries():
    methods, rows = ["eq7", "inverse-data-only", "eq6", "posterior", "interval", "significance"], []
    for protons in (10_000, 20_000):
        response = bu.Response.from_probabilities([[0.5, 0.5], [1e-4, 1 - 1e-4]], "true", [20_000, protons])
        found = bu.validate(response, [0, 1], 10**6, TOYS, SEED, signal=0, methods=methods)
        rows.append([f"{protons:,}", *(f"{found.discoveries(method)[0]:.1%}" for method in methods)])
    return markdown(["test protons", *methods], rows)


def compositions():
    rows = []
    for name, (shares, test_size, events) in CASES.items():
        response = bu.Response.from_probabilities(neighbours(4, 4), "predicted", test_size)
        found = bu.validate(response, shares, events, TOYS, SEED, methods=METHODS, level=0.6827)
        worst = [f"{np.min(found.coverage(method)):.0%}" for method in METHODS]
        rows.append([name, f"{test_size:,}", f"{events:,}", *worst])
    return markdown(["case", "test events per class", "data", *METHODS], rows)


def main():
    eq7, determinant = bu.scan_eq7(seed=SEED), bu.scan_determinant()
    (DOCS / "figures").mkdir(exist_ok=True)
    save(bu.plots.plot_eq7_scan(eq7, file_axes()).figure, DOCS / "figures" / "eq7.png")
    save(bu.plots.plot_determinant_scan(determinant, file_axes()).figure, DOCS / "figures" / "determinant.png")
    scans = {name: scan.tables()[0].cells() for name, scan in {"eq7": eq7, "determinant": determinant}.items()}
    tables = {name: markdown(cells[0], cells[1:]) for name, cells in scans.items()}
    tables |= {"discoveries": discoveries(), "compositions": compositions()}
    (DOCS / "formulas.md").write_text(PAGE.format(toys=TOYS, exceptions=determinant.notes()[0], **tables), "utf-8")


if __name__ == "__main__":
    main()
