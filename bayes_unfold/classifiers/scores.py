"""Classification metrics from the margins of a joint table. An undefined metric is NaN."""

from typing import NamedTuple

import numpy as np

from .._support.types import Array


class Margins(NamedTuple):
    """Each class's `recall` and `share` of events (..., class), and each outcome's share (..., outcome)."""

    recall: Array
    share: Array
    predicted: Array


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 1e-15, bottom, np.nan)


def confusion(margins: Margins, own: Array) -> Array:
    """Shares of true positives, false negatives, false positives and true negatives, each class against the rest."""
    hits = margins.recall * margins.share
    false_alarms = np.maximum(margins.predicted[..., own] - hits, 0)
    return np.array([hits, margins.share - hits, false_alarms, np.maximum(1 - margins.share - false_alarms, 0)])


def per_class(table: Array, beta: float, recall: Array | None = None) -> dict[str, Array]:
    """From `confusion`. A `recall` given here stays defined for a class with no share."""
    tp, fn, fp, tn = table
    recall = _ratio(tp, tp + fn) if recall is None else recall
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


def averages(margins: Margins, own: Array, beta: float) -> dict[str, dict[str, Array]]:
    table = confusion(margins, own)
    each = per_class(table, beta, margins.recall)
    return {
        "macro": {name: values.mean(-1) for name, values in each.items()},
        "weighted": {name: np.where(margins.share > 0, v * margins.share, 0).sum(-1) for name, v in each.items()},
        "micro": per_class(table.sum(-1), beta),
    }


def overall(margins: Margins, own: Array) -> dict[str, Array]:
    recall, share, predicted = margins
    accuracy, chance = np.vecdot(recall, share), np.vecdot(share, predicted[..., own])
    spreads = np.maximum([1 - np.vecdot(share, share), 1 - np.vecdot(predicted, predicted)], 0)
    return {
        "accuracy": accuracy,
        "balanced_accuracy": recall.mean(-1),
        "mcc": _ratio(accuracy - chance, np.sqrt(spreads.prod(0)) * (spreads.min(0) > 1e-15)),
        "kappa": _ratio(accuracy - chance, 1 - chance),
    }
