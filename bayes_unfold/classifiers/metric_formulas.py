"""The formulas of the classification metrics. An undefined metric is NaN.

Each takes the margins of the joint table of outcome and class, with any leading axes such as one for draws.
`own_outcomes` has the position of the outcome named after each class.
"""

from typing import NamedTuple

import numpy as np

from .._support.types import Array

_ROUNDING = 1e-15
"""A share below this is what rounding leaves of 0."""


class Margins(NamedTuple):
    """Each class's `recall` and `share` of events (..., class), and each outcome's share (..., outcome)."""

    recall: Array
    share: Array
    predicted: Array


class _Confusion(NamedTuple):
    """Shares of true positives, false negatives, false positives and true negatives."""

    tp: Array
    fn: Array
    fp: Array
    tn: Array


def margins_of(joint: Array, own_outcomes: Array) -> Margins:
    """The margins of a table (outcome, class) of shares. A class with no share has no recall."""
    share = joint.sum(0)
    return Margins(_ratio(joint[own_outcomes, np.arange(len(share))], share), share, predicted=joint.sum(1))


def per_class(margins: Margins, own_outcomes: Array, beta: float) -> dict[str, Array]:
    """The metrics of each class against the rest. Recall stays defined for a class with no share."""
    return _two_class_metrics(_against_the_rest(margins, own_outcomes), margins.recall, beta)


def averages(margins: Margins, own_outcomes: Array, beta: float) -> dict[str, dict[str, Array]]:
    """The macro, weighted and micro averages of the metrics of `per_class`."""
    confusion = _against_the_rest(margins, own_outcomes)
    by_class = _two_class_metrics(confusion, margins.recall, beta)
    summed = _Confusion(*(shares.sum(-1) for shares in confusion))
    present = margins.share > 0  # an absent class's undefined metric must not spoil the weighted average
    return {
        "macro": {name: values.mean(-1) for name, values in by_class.items()},
        "weighted": {name: np.where(present, values * margins.share, 0).sum(-1) for name, values in by_class.items()},
        "micro": _two_class_metrics(summed, _ratio(summed.tp, summed.tp + summed.fn), beta),
    }


def overall(margins: Margins, own_outcomes: Array) -> dict[str, Array]:
    """Accuracy, balanced accuracy, Matthews' correlation and Cohen's kappa."""
    recall, share, predicted = margins
    accuracy = _true_positives(margins).sum(-1)
    chance = np.vecdot(share, predicted[..., own_outcomes])
    true_variance = 1 - np.vecdot(share, share)
    predicted_variance = 1 - np.vecdot(predicted, predicted)
    both_vary = (true_variance > _ROUNDING) & (predicted_variance > _ROUNDING)
    return {
        "accuracy": accuracy,
        "balanced_accuracy": recall.mean(-1),
        "mcc": _ratio(accuracy - chance, np.sqrt(np.where(both_vary, true_variance * predicted_variance, 0))),
        "kappa": _ratio(accuracy - chance, 1 - chance),
    }


def _true_positives(margins: Margins) -> Array:
    return np.where(margins.share > 0, margins.recall * margins.share, 0)


def _against_the_rest(margins: Margins, own_outcomes: Array) -> _Confusion:
    tp = _true_positives(margins)
    fp = np.maximum(margins.predicted[..., own_outcomes] - tp, 0)
    return _Confusion(tp=tp, fn=margins.share - tp, fp=fp, tn=np.maximum(1 - margins.share - fp, 0))


def _two_class_metrics(confusion: _Confusion, recall: Array, beta: float) -> dict[str, Array]:
    tp, fn, fp, tn = confusion
    # F-beta is the harmonic mean of recall and precision, weighted beta² to 1. This form never overflows.
    norm = np.hypot(1, beta)
    errors = (beta / norm) ** 2 * fn + (1 / norm) ** 2 * fp
    return {
        "recall": recall,
        "sensitivity": recall,
        "specificity": _ratio(tn, tn + fp),
        "false_negative_rate": 1 - recall,
        "false_positive_rate": _ratio(fp, tn + fp),
        "precision": _ratio(tp, tp + fp),
        "f_measure": _ratio(2 * tp, 2 * tp + fp + fn),
        "f_beta": _ratio(tp, np.where(tp > 0, tp + errors, fn + fp)),
    }


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > _ROUNDING, bottom, np.nan)
