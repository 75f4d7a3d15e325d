"""The population behind toys and plans, for a test set that is drawn from the data's own population."""

import math

import numpy as np

from .._support import checks, labels
from .._support.errors import MethodError, UnfoldError
from .._support.types import Array, ByName
from ..composition import linear
from ..composition.posterior import Posterior
from ..composition.stratified_posterior import StratifiedPosterior
from ..response.response import Response


def require_shares(composition: ByName | Posterior) -> ByName:
    """The composition for a test set sampled by true class, which is given as shares."""
    if isinstance(composition, Posterior):
        raise UnfoldError("for a test set sampled by true class, give composition as shares, such as posterior.mean")
    return composition


def joint_shares(response: Response, composition: ByName | Posterior) -> Array:
    """The population's share in each outcome and class: as a posterior measured it, or from Q and given shares."""
    if response.weighted:
        raise MethodError("toys and plans cannot redraw a weighted audit or random sample; invert gives its errors")
    if isinstance(composition, Posterior):
        return StratifiedPosterior.of(response, composition).strata.joint
    return response.matrix * response.composition(composition)


def with_unseen_labels(response: Response, joint: Array) -> Array:
    """`joint` to plan another test set with. An empty cell has no measured share, but that does not make it 0.

    Each class's empty cell that matters most is given the 68% upper limit of its count.
    """
    shares, labelled = joint.sum(1), response.counts.sum(1)
    one_label = np.where(joint == 0, (shares / np.maximum(labelled, 1))[:, None], 0)
    worst = np.arange(len(shares))[:, None] == one_label.argmax(0)
    raised = joint + np.where(worst, math.sqrt(linear.EMPTY_VARIANCE) * one_label, 0)
    return _class_given_outcome(raised) * shares[:, None]


def expected_labels(response: Response, joint: Array, test_sizes: ByName | None = None) -> Array:
    """The counts to expect of a test set: `test_sizes` in each outcome for an audit, and in all for a random sample."""
    if response.sampled == "random":
        total = response.counts.sum() if test_sizes is None else test_sizes
        return joint * checks.number(total, "test_sizes, the size of a random sample,", 1, checks.MAX_COUNT)
    sizes = response.counts.sum(1)
    if test_sizes is not None:
        sizes = labels.broadcast(test_sizes, response.outcomes, "test_sizes")
        for size in sizes.tolist():
            checks.number(size, "test_sizes", 1, checks.MAX_COUNT)
    return _class_given_outcome(joint) * sizes[:, None]


def _class_given_outcome(joint: Array) -> Array:
    shares = joint.sum(1, keepdims=True)
    return np.divide(joint, shares, out=np.zeros(joint.shape), where=shares > 0)
