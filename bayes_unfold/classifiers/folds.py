"""Training a scikit-learn classifier so that every labelled item is held out from the model that scores it."""

import numbers
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable  # the first is public, despite its name
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array


class Fold(NamedTuple):
    """A fitted classifier, the positions of the labelled items that it never saw, and their features."""

    model: Any
    held_out: Array
    features: Any


class Labelled(NamedTuple):
    """What `Quantifier.fit` was given."""

    features: Any
    true: Array
    weights: Array | None
    groups: Any


def fitted_folds(classifier: Any, data: Labelled, cv: Any, random_state: Any) -> list[Fold]:
    """One fold for a classifier that is already fitted, and otherwise one for each split."""
    if isinstance(classifier, type) or not hasattr(classifier, "fit"):
        raise UnfoldError(f"classifier must be an estimator, such as LogisticRegression(), not {classifier!r}")
    try:
        features, _, groups = indexable(data.features, data.true, data.groups)
    except (TypeError, ValueError) as error:
        raise UnfoldError(f"X, y and any groups need one entry for each item ({error})") from None
    if isinstance(classifier, FrozenEstimator) or (isinstance(cv, str) and cv == "prefit"):
        _check_fitted(classifier, data.true)
        return [Fold(classifier, np.arange(len(data.true)), features)]
    if hasattr(classifier, "__sklearn_tags__") and get_tags(classifier).input_tags.pairwise:
        raise UnfoldError(
            "a classifier that takes a precomputed kernel must be fitted first, and given with cv='prefit'"
        )
    splits = _splits(cv, features, data.true, groups, random_state)
    weight_name = None if data.weights is None else _weight_argument(classifier)
    folds = []
    for train, held_out in splits:
        options = {} if weight_name is None or data.weights is None else {weight_name: data.weights[train]}
        model = clone(classifier)
        with config_context(enable_metadata_routing=False if options else None):  # the argument is named in full
            model.fit(_safe_indexing(features, train), data.true[train], **options)
        folds.append(Fold(model, held_out, _safe_indexing(features, held_out)))
    return folds


def _check_fitted(classifier: Any, true: Array) -> None:
    try:
        if not hasattr(classifier, "classes_"):
            check_is_fitted(classifier)
    except NotFittedError:
        raise UnfoldError(
            "cv='prefit' needs a fitted classifier. clone forgets a fit, unless it is wrapped in FrozenEstimator"
        ) from None
    present = np.unique(true).tolist()
    known = np.asarray(getattr(classifier, "classes_", present)).tolist()
    if len(known) != len(present) or None in labels.find(known, tuple(present)):
        raise UnfoldError(
            f"the classifier knows the classes {labels.listed(known)}, but y has {labels.listed(present)}"
        )


def _splits(cv: Any, features: Any, true: Array, groups: Any, random_state: Any) -> list[tuple[Array, Array]]:
    """The positions to train on and to hold out, checked so that held-out items can serve as a test set."""
    classes, codes, sizes = np.unique(true, return_inverse=True, return_counts=True)
    if isinstance(cv, numbers.Real):
        number = checks.whole(cv, "cv", 2)
        if sizes.min() < number:
            raise UnfoldError(
                f"cv={number} needs at least {number} items of each class, but {classes.tolist()[sizes.argmin()]!r} "
                f"has {sizes.min()}"
            )
        splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
        cv = splitter(number, shuffle=True, random_state=random_state)
    try:
        positions = np.arange(len(true))
        given = check_cv(cv, true, classifier=True).split(features, true, groups)
        splits = [(positions[train], positions[held_out]) for train, held_out in given]
    except (TypeError, ValueError, IndexError) as error:
        raise UnfoldError(f"cv must be a number of folds, 'prefit' or a splitter that fits X and y ({error})") from None
    times_held_out = np.zeros(len(true), int)
    for train, held_out in splits:
        np.add.at(times_held_out, held_out, 1)
        if np.isin(held_out, train).any():
            raise UnfoldError("cv holds out items that it also trains on, so the classifier would look too good")
        _require_every_class(classes, codes[train], "the training part of one split")
    if times_held_out.max() > 1:
        raise UnfoldError("cv holds some items out more than once, so intervals would be too narrow. Use k folds")
    _require_every_class(classes, codes[times_held_out > 0], "what it holds out")
    return splits


def _require_every_class(classes: Array, codes: Array, where: str) -> None:
    missing = np.delete(classes, codes).tolist()
    if missing:
        raise UnfoldError(f"cv leaves no item of class {labels.listed(missing)} in {where}")


def _weight_argument(classifier: Any) -> str | None:
    """The name under which `fit` takes weights; for a pipeline, those of its last step."""
    if isinstance(classifier, Pipeline):
        step, last = classifier.steps[-1]
        name = _weight_argument(last)
        return None if name is None else f"{step}__{name}"
    if has_fit_parameter(classifier, "sample_weight"):
        return "sample_weight"
    warnings.warn(
        f"{type(classifier).__name__}.fit takes no sample_weight, so it is trained without. The response is weighted "
        "all the same, so the composition stays right.",
        stacklevel=2,
    )
    return None
