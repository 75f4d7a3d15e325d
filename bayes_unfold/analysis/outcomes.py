"""How scores become outcomes: by one rule at all energies, or by a cut for each bin or threshold."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._support.types import Array, Names
from ..io.tally import Tally
from ..response.binning import ScoreBins

_OF_A_CUT = ("fails the cut", "passes the cut")


@dataclass(frozen=True)
class Outcomes:
    """The rule of each energy bin, and the names of the outcomes, which all bins share."""

    rules: Sequence[ScoreBins]
    names: Names

    @classmethod
    def of_rule(cls, rule: ScoreBins, bins: int) -> Self:
        """One rule for all bins."""
        return cls([rule] * bins, rule.names)

    @classmethod
    def of_cuts(cls, cuts: Sequence[float]) -> Self:
        """A cut for each bin."""
        return cls([ScoreBins((np.array([cut]),)) for cut in cuts], _OF_A_CUT)

    @classmethod
    def of_thresholds(cls, cuts: Sequence[float], first_bins: list[int], bins: int) -> Self:
        """Each bin takes the cut of the highest threshold at or below it, or else that of the lowest."""
        return cls.of_cuts([cuts[max(bisect_right(first_bins, i) - 1, 0)] for i in range(bins)])

    @property
    def edges(self) -> Array:
        """Every score at which a rule of some bin has an edge."""
        return np.unique(np.concatenate([rule.edges[0] for rule in self.rules]))

    def cut(self, index: int) -> float | None:
        """A bin's cut; None if its scores are in more than two bins."""
        edges = self.rules[index].edges[0]
        return float(edges[0]) if len(edges) == 1 else None

    def label(self, counted: Tally, tallied_edges: Array) -> Tally:
        """Give their outcomes to events whose scores are in bins at least as fine as any rule's.

        Events outside the energy bins follow the nearest bin.
        """
        lowest_scores = np.append(-np.inf, tallied_edges)
        outcome = np.array([np.searchsorted(rule.edges[0], lowest_scores, side="right") for rule in self.rules])
        bins = np.clip(counted.cells.get("energy", 1) - np.intp(1), 0, len(self.rules) - 1)
        predicted = np.array(self.names, object)[outcome[bins, counted.cells["score"]]]
        return replace(counted, cells=counted.cells | {"predicted": predicted})
