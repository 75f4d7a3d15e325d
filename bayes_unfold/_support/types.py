"""The types that signatures share."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type Names = tuple[Hashable, ...]
type GivenNames = Iterable[Hashable] | None
type Seed = int | np.random.SeedSequence | np.random.Generator | None

type Rows = Literal["predicted", "true"]
"""What the rows of a matrix are."""

type Matrix = ArrayLike
"""Nested lists, an array, a pandas or Polars frame, an xarray array, or a histogram with two axes."""

type ByName = ArrayLike | Mapping[Any, float]
"""A number for each class or outcome: a list in their order, or anything that names them, such as a mapping."""

type ByEvent = ArrayLike
"""A label, score or weight for each event: a list, an array, or a pandas or Polars column."""

type Bins = int | ArrayLike | None
"""A number of score bins, or their edges. None leaves the choice to us."""
