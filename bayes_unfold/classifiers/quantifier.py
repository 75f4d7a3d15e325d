"""A scikit-learn estimator of the composition of unlabelled items."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .._support import labels
from .._support.errors import UnfoldError
from .._support.types import Array, Bins, ByEvent, ByName, Seed
from ..composition.posterior import Posterior
from ..composition.unfolding import unfold
from ..response import counting
from ..response.response import Response
from .outputs import OutputReader
from .soft_counts import SoftResponse

if TYPE_CHECKING:
    from sklearn.model_selection import BaseCrossValidator
    from sklearn.utils import Tags

try:
    from sklearn.base import BaseEstimator
except ImportError:

    class BaseEstimator:  # type: ignore[no-redef]
        """Stands in, so that `help(bu)` and `from bayes_unfold import *` work without scikit-learn."""

        def __new__(cls, *_: object, **__: object) -> Self:
            """Refuse, and say what to install."""
            raise UnfoldError("Quantifier needs scikit-learn, an optional extra: pip install '.[sklearn]'")


type Splits = int | Literal["prefit"] | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]


class Quantifier(BaseEstimator):
    """Estimates the share of each class among unlabelled items, whose mix may differ from that of the labelled ones.

    The response is measured by cross-validation. The classifier is never refitted on all the data, since it would
    then behave otherwise than was measured: new items go to the models of the folds.

    Parameters
    ----------
    classifier : estimator
        A classifier or a pipeline, with `predict_proba` or else `decision_function` or `predict`.
    cv : int, splitter or "prefit"
        The number of shuffled, stratified folds, or a splitter that holds no item out twice. With "prefit", or a
        `FrozenEstimator`, the classifier is used as it is, and `fit` takes a test set that it was not trained on.
    bins : int or list, optional
        The response's outcomes, as in `Response.from_scores`. They affect `posterior`, but not `predict`.
    random_state : int or None
        The seed that shuffles the folds.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted. Every result is in this order.
    response_ : Response
        How the classifier treated the held-out items.
    classifiers_ : list
        The fitted classifier of each fold.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = [[x] for x in [*range(20), *range(40, 60)]], ["p"] * 20 + ["Fe"] * 20
    >>> quantifier = bu.Quantifier(GaussianNB()).fit(X, y)
    >>> quantifier.classes_.tolist(), quantifier.predict([[3], [8], [15], [50]]).round(2).tolist()
    (['Fe', 'p'], [0.25, 0.75])
    """

    def __init__(
        self, classifier: BaseEstimator, *, cv: Splits = 5, bins: Bins = None, random_state: int | None = 0
    ) -> None:
        self.classifier = classifier
        self.cv = cv
        self.bins = bins
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ByEvent, sample_weight: ByEvent | None = None, groups: ByEvent | None = None
    ) -> Self:
        """Train the classifier, and measure its response on items that were held out.

        Parameters
        ----------
        X : array, frame or sparse matrix
            The labelled items, in any form that the classifier takes.
        y : list, array or column
            Each item's true class.
        sample_weight : list, array or column, optional
            A weight for each item, for both training and the response.
        groups : list, array or column, optional
            Items of one group stay in one fold.

        Returns
        -------
        Quantifier
            This one, fitted.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = [[x] for x in [*range(20), *range(40, 60)]], ["p"] * 20 + ["Fe"] * 20
        >>> bu.Quantifier(GaussianNB()).fit(X, y).response_.test_sizes.tolist()
        [20.0, 20.0]
        """
        from .folds import Labelled, fitted_folds

        true = _true_labels(y)
        classes, codes = np.unique(true, return_inverse=True)
        weights = counting.event_weights(sample_weight, len(true))
        weightless = classes[np.bincount(codes, weights) <= 0].tolist()
        if weightless:
            raise UnfoldError(f"sample_weight leaves class {labels.listed(weightless)} with no weight")
        folds = fitted_folds(self.classifier, Labelled(X, true, weights, groups), self.cv, self.random_state)
        models = [fold.model for fold in folds]
        held_out = np.concatenate([fold.held_out for fold in folds])
        codes, weights = codes[held_out], None if weights is None else weights[held_out]

        reader = OutputReader.for_models(models, tuple(classes.tolist()))
        outputs = np.concatenate([reader.outputs(fold.model, fold.features) for fold in folds])
        reader = reader.scaled_to(outputs, codes, weights)
        probabilities = reader.probabilities(outputs)
        response = self._response(reader, true[held_out], probabilities, weights)
        soft_response = SoftResponse.of(probabilities, codes, weights, reader.classes)

        self.classes_, self.classifiers_, self.response_ = classes, models, response
        self._reader, self._soft_response = reader, soft_response
        self._fold_shares = np.array([len(fold.held_out) for fold in folds]) / len(held_out)
        return self

    def _response(self, reader: OutputReader, true: Array, probabilities: Array, weights: Array | None) -> Response:
        classes = reader.classes
        if reader.method != "predict":
            return Response.from_scores(
                true=true, scores=probabilities, weights=weights, classes=classes, bins=self.bins, sampled="true"
            )
        if self.bins is not None:
            raise UnfoldError("bins are for scores, and this classifier gives only labels")
        predicted = np.array(classes, dtype=object)[probabilities.argmax(1)]
        return Response.from_labels(
            true=true, predicted=predicted, weights=weights, classes=classes, outcomes=classes, sampled="true"
        )

    def predict(self, X: ArrayLike) -> Array:
        """The best estimate of each class's share of these items. It uses no bins and no prior on the shares.

        Parameters
        ----------
        X : array, frame or sparse matrix
            The unlabelled items.

        Returns
        -------
        ndarray
            One fraction for each of `classes_`, not a label for each item.

        Raises
        ------
        SingularResponseError
            If the classifier treats some classes exactly alike.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = [[x] for x in [*range(20), *range(40, 60)]], ["p"] * 20 + ["Fe"] * 20
        >>> bu.Quantifier(GaussianNB()).fit(X, y).predict([[3], [50]]).round(2).tolist()
        [0.5, 0.5]
        """
        by_fold = self._probabilities(X)
        weights = np.repeat(self._fold_shares, len(by_fold[0]))
        return self._soft_response.estimate(np.concatenate(by_fold), weights)

    def count(self, X: ArrayLike) -> Array:
        """Count items by outcome, for any function that takes `response_` and observed counts.

        Parameters
        ----------
        X : array, frame or sparse matrix
            The unlabelled items.

        Returns
        -------
        ndarray
            The mean of the fold models' counts, rounded so that they sum to the number of items.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = [[x] for x in [*range(20), *range(40, 60)]], ["p"] * 20 + ["Fe"] * 20
        >>> int(bu.Quantifier(GaussianNB()).fit(X, y).count([[3], [8], [50]]).sum())
        3
        """
        by_fold = self._probabilities(X)
        if self.response_.bins is None:
            counts = [rows.sum(0) for rows in by_fold]  # a hard label is a row with a single 1
        else:
            counts = [self.response_.count(rows) for rows in by_fold]
        return _rounded(self._fold_shares @ np.array(counts))

    def posterior(
        self, X: ArrayLike, *, prior: ByName | None = None, seed: Seed = None, min_ess: float = 1000
    ) -> Posterior:
        """The posterior of the composition. Its intervals include the error of the response.

        Parameters
        ----------
        X : array, frame or sparse matrix
            The unlabelled items.
        prior, seed, min_ess
            As in `unfold`.

        Returns
        -------
        Posterior

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = [[x] for x in [*range(20), *range(40, 60)]], ["p"] * 20 + ["Fe"] * 20
        >>> bu.Quantifier(GaussianNB()).fit(X, y).posterior(X, seed=1).mean.round(1).tolist()
        [0.5, 0.5]
        """
        observed = self.count(X)
        return unfold(self.response_, observed, prior=prior, seed=seed, min_ess=min_ess)

    def _probabilities(self, X: ArrayLike) -> list[Array]:
        """Each fold model's rows. Averaging the rows would make a better classifier than the one that was measured."""
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(self)
        return [self._reader.probabilities(self._reader.outputs(model, X)) for model in self.classifiers_]

    @property
    def n_features_in_(self) -> int:
        """The number of features that the classifier saw."""
        return self.classifiers_[0].n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        """The names of the features that the classifier saw, if they had any."""
        return self.classifiers_[0].feature_names_in_

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import get_tags

        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if hasattr(self.classifier, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.classifier).input_tags
        return tags


def _true_labels(y: ByEvent) -> Array:
    """The labels as an array, checked before any time goes into training."""
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import column_or_1d

    try:
        true = column_or_1d(y)
        counting.encode(y if np.ndim(y) == 1 else true, "y")  # NumPy would spell a NaN among text as "nan"
        check_classification_targets(true)
    except UnfoldError:
        raise
    except (TypeError, ValueError) as error:
        raise UnfoldError(f"y must hold one class for each item ({error})") from None
    classes = np.unique(true).tolist()
    if len(classes) < 2:
        raise UnfoldError(f"y needs at least two classes, but has only {labels.listed(classes)}")
    return true


def _rounded(counts: Array) -> Array:
    """Whole counts. Running totals are rounded, so that an item spread over neighbouring outcomes is not lost."""
    return np.diff(np.rint(np.cumsum(counts)), prepend=0).astype(np.int64)
