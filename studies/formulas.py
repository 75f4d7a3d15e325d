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
PAGE = r"""# When each formula holds

Simple error formulas are quick and familiar, but each leaves something out. Can you use one for your analysis? This
page tests them on pseudo-experiments (toys). The measure is [coverage](concepts.md#coverage): the share of toys in
which an interval holds the truth. An estimate plus or minus one error should cover 68.3%.

`./run python -m studies.formulas` writes this page. [Validation](validation.md) makes such tables for your own
analysis.

## The formulas

For a composition, Q⁻¹ is the inverse of the response applied to the observed shares. Its
[full covariance](method.md#closed-forms) has one term from the data and one from the test set.

In a search, a cut passes a share $\varepsilon_\gamma$ of the signal and $\varepsilon_\mathrm{{FP}}$ of the background.
With $N_\gamma$ signal and $N_p$ background events, it should leave
$n = \varepsilon_\mathrm{{FP}} N_p + \varepsilon_\gamma N_\gamma$ candidates. Solving for the signal gives the
**rare-event estimate**, and the Poisson noise of the passing background gives the **background-only error**:

$$
N_\gamma = \frac{{n - \varepsilon_\mathrm{{FP}} N_p}}{{\varepsilon_\gamma}}, \qquad
\sigma = \frac{{\sqrt{{\varepsilon_\mathrm{{FP}} N_p}}}}{{\varepsilon_\gamma}}.
$$

The **full error** adds three more terms in quadrature: the signal's own noise, and the errors with which the test set
measures each of the two rates.

In G. Rubtsov's 2019 note on the confusion matrix, folding is Eq. 2, its inverse is Eq. 3, the candidates are Eq. 4 and
5, the rare-event estimate is Eq. 6, and the background-only error is Eq. 7. The output uses those numbers as short
names: `eq6` is the estimate with its full error, and `eq7` is the estimate with the background-only error.

| Formula | It holds when | Otherwise use |
|---|---|---|
| Background-only error | The test set is 10 or more times the data, and signal is far below background | Full error |
| Full error | Five or more data events pass, and five or more test background events | A limit, and the exact test |
| Q⁻¹ with the data's error alone | Each class's test set far outnumbers its data | The full covariance |
| Q⁻¹ with the full covariance | No nearly empty cell matters, and a negative fraction is acceptable | The posterior |
| Raw counts | The classifier is as good as perfect | Q⁻¹ |
| Setting negative fractions to 0 (clipping), and renormalising | Nothing is clipped | The posterior |
| D'Agostini's iteration, stopped early | The truth is close to its starting composition | Q⁻¹ or the posterior |

## The background-only error

A cut passes 1e-4 of the background, and half of the signal as measured on 20,000 test photons. The data have a million
events, so about 100 background events pass. Each cell gives two coverages of the 68.3% interval, from 20,000 toys. The
first is for the background-only error, and the second for the full error. Each is judged against
[the count](concepts.md#counts-exposure-and-flux) that it claims to describe: the realised one, and the expected one.

{eq7}

The background-only error is too small on the left, where the test set measures the background poorly, and at the
bottom, where the signal's own noise matters.

![Coverage of the background-only error against the size of the test set](figures/eq7.png)

## False discoveries

Take the same cut with no signal, and with so few test protons that often none passes. A formula that reads this as zero
background takes every candidate for a photon. Each cell is the share of {toys:,} toys that claim photons at the 95%
level. An interval may do so in 2.5% of toys, and the one-sided significance in 5%. The columns are
[the methods of `validate`](validation.md#methods).

{discoveries}

## Compositions

Here there are four classes, and neighbours are confused. Each cell is the worst class's coverage of the 68.3% interval
in {toys:,} toys, with a binomial error of 1%. D'Agostini's iteration takes four steps from equal shares. The clipped
and fitted fractions are given Q⁻¹'s errors, as is common.

{compositions}

Raw counts and the iteration miss because they are biased, and the data's error alone fails with a small test set. The
posterior's default interval errs on the wide side where data are few or classes are absent.

## The determinant

Is the classifier with the larger determinant of $Q$ the better one? For two classes, the determinant is the efficiency
minus the false-positive rate. A larger one tends to give a smaller error, but for a rare class the false-positive rate
matters far more. The table has the error on a signal fraction of 1e-4, with a million data events and a million test
events per class.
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
