"""Turning per-event labels into counts."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._support import checks, labels
from .._support.containers import Axis, LabelledTable
from .._support.errors import UnfoldError
from .._support.types import Array, GivenNames, Names
from .tables import extra_outcome_warning, refuse_missing_truth

_BLOCK = 1 << 16  # events counted at a time, so that temporaries stay in cache
_SAMPLE = 10_000  # events enough to meet all but the rarest labels
_SAFE_WEIGHT = 1e100  # weights from 1/this to this can be squared and summed as they are


def encode(values: Any, what: str) -> tuple[Array, list[Any]]:
    """An integer for each event, and the label that each integer stands for. Some labels may go unused.

    Spellings such as 22 and "22" share an integer. Names that differ in letter case do not, since they may be two
    classes: `labels.unify` settles that.
    """
    try:
        return _merge_spellings(*_encode(values, what))
    except UnfoldError:
        raise
    except (TypeError, ValueError) as error:
        raise UnfoldError(f"{what} must hold one label, such as text or a number, for each event ({error})") from None


def _merge_spellings(codes: Array, found: list[Any]) -> tuple[Array, list[Any]]:
    if len(found) > checks.MAX_OUTCOMES or not any(isinstance(name, str) for name in found):
        return codes, found  # too many labels are refused where they are counted; numbers have one spelling each
    spellings: dict[str, list[Any]] = {}
    for name in found:
        spellings.setdefault(labels.identity(name), []).append(name)
    if len(spellings) == len(found):
        return codes, found
    code_of = {identity: code for code, identity in enumerate(spellings)}
    new_codes = np.array([code_of[labels.identity(name)] for name in found])
    return new_codes[codes], [labels.plainest(alike) for alike in spellings.values()]


def _encode(values: Any, what: str) -> tuple[Array, list[Any]]:
    if isinstance(values, list | tuple) and values and isinstance(values[0], str):
        values = np.array(values, dtype=object)
    elif type(values).__module__.startswith("polars"):
        values = values.to_pandas()
    elif not hasattr(values, "iloc"):
        array = np.asarray(values)
        made_text = array.dtype.kind == "U" and isinstance(values, list | tuple)  # NumPy spells NaN as "nan"
        values = np.array(values, dtype=object) if made_text and (array == "nan").any() else array
    if values.ndim != 1 or len(values) == 0:
        raise UnfoldError(f"{what} must be a list with one label for each event, but has shape {values.shape}")
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu":
        array = np.asarray(values)
        low, high = int(array.min()), int(array.max())
        if high - low < checks.MAX_CLASSES:
            return (array.astype(np.intp) - low if low else array), list(range(low, high + 1))
    if values.dtype.kind in "US" and isinstance(values, np.ndarray):
        return _encode_fixed_width(values)
    import pandas as pd

    codes, found = pd.factorize(values)
    if codes.min() < 0:
        raise UnfoldError(f"{what}: the label of event {codes.argmin()} is missing")
    return codes, found.tolist()


def _encode_fixed_width(values: Array) -> tuple[Array, list[Any]]:
    """Look strings up among those seen in a sample, which spares sorting or hashing them all."""
    found = np.unique(values[:: max(1, len(values) // _SAMPLE)])
    codes = np.searchsorted(found, values).clip(max=len(found) - 1)
    unseen = found[codes] != values
    if unseen.any():
        more, codes[unseen] = np.unique(values[unseen], return_inverse=True)
        codes[unseen] += len(found)
        found = np.append(found, more)
    return codes, found.astype(str).tolist()


def event_weights(weights: Any, events: int) -> Array | None:
    """A finite weight for each event, or None for unweighted events."""
    if weights is None:
        return None
    array = checks.numbers_of(weights, "weights", ndim=1)
    if len(array) != events:
        raise UnfoldError(f"weights has {len(array):,} values for {events:,} events")
    if not np.isfinite(array).all():
        raise UnfoldError(f"weights: the weight of event {np.isfinite(array).argmin()} is not a finite number")
    return array


def tabulate(rows: Array, columns: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """Sum `weights`, or count events, in each (row, column)."""
    if len(rows) != len(columns):
        raise UnfoldError(f"there are {len(columns):,} true labels but {len(rows):,} predictions")
    checks.size(*shape)
    cells = shape[0] * shape[1]
    sums, block = np.zeros(cells), max(_BLOCK, 4 * cells)
    for start in range(0, len(rows), block):
        part = slice(start, start + block)
        index = rows[part].astype(np.intp) * shape[1] + columns[part].astype(np.intp, copy=False)
        sums += np.bincount(index, None if weights is None else weights[part], cells)
    return sums.reshape(shape)


def weighted_table(rows: Array, columns: Array, shape: tuple[int, int], weights: Any) -> tuple[Array, Array]:
    """Summed weights and summed squared weights of each cell."""
    weights = event_weights(weights, len(columns))
    sums = tabulate(rows, columns, shape, weights)
    if weights is None:
        return sums, sums
    largest = np.abs(weights).max()
    if largest and not 1 / _SAFE_WEIGHT < largest < _SAFE_WEIGHT:  # only the ratios of weights matter
        return weighted_table(rows, columns, shape, weights / largest)
    return sums, tabulate(rows, columns, shape, weights**2)


def tally(codes: Array, names: list[Any], true_codes: Array, true_names: list[Any], weights: Any) -> LabelledTable:
    """Encoded events as a table, with a column for each true label that occurs, even if only with weight zero."""
    sums, squares = weighted_table(codes, true_codes, (len(names), len(true_names)), weights)
    occurs = squares.any(0)
    if weights is not None and not occurs.all():
        occurs = np.bincount(true_codes.astype(np.intp, copy=False), minlength=len(occurs)) > 0
    classes = [name for name, used in zip(true_names, occurs, strict=True) if used]
    return LabelledTable(sums[:, occurs], Axis(names), Axis(classes), variances=squares[:, occurs])


def tallied_table(
    tally: LabelledTable, classes: GivenNames, outcomes: GivenNames, *, may_lack_classes: bool = False
) -> LabelledTable:
    """Gather events, tallied under the labels that they carry, into a row for each outcome and a column for each class.

    Names that are not given come from the labels: the classes sorted, and then any further outcomes.

    A sample from the population `may_lack_classes`. Left out, such a class would silently have a share of 0, so if
    some predictions name classes, then all are taken to.
    """
    sums, squares = tally.values, tally.values if tally.variances is None else tally.variances
    true, predicted = list(tally.columns.names or ()), list(tally.rows.names or ())
    seen = [name for name, used in zip(predicted, squares.any(1), strict=True) if used]
    warnings = []
    classes_from_labels = classes is None
    if classes is None:
        checks.size(0, len(true))
        try:
            classes = labels.in_order(set(labels.unify(true, seen).values()))
        except UnfoldError as doubt:  # "b" and "B" can be two classes, and the classifier treats them so
            classes = labels.in_order(true)
            warnings.append(f"The names {doubt}.")
        if may_lack_classes:
            classes = with_unlabelled_classes(classes, seen)
    classes = labels.names_of(classes, None, "classes")
    if outcomes is None:
        extra = labels.in_order(name for name, b in zip(seen, labels.find(seen, classes), strict=True) if b is None)
        outcomes = extra if len(extra) == len(seen) else classes + extra
        if 0 < len(extra) < len(seen):
            warnings.append(extra_outcome_warning(extra))
    outcomes = labels.names_of(outcomes, None, "outcomes")

    def gathered(table: Array) -> Array:
        by_class = regroup(table.T, true, classes, "true").T
        return regroup(by_class, predicted, outcomes, "predicted")

    table = LabelledTable(
        gathered(sums), Axis(outcomes), Axis(classes), variances=gathered(squares), warnings=tuple(warnings)
    )
    if classes_from_labels:
        refuse_missing_truth(table)
    return table


def with_unlabelled_classes(classes: Iterable[Any], predicted: list[Any]) -> list[Any]:
    """`classes`, and then the `predicted` labels that are not among them, unless none is."""
    known = tuple(classes)
    others = [name for name, b in zip(predicted, labels.find(predicted, known), strict=True) if b is None]
    return list(known) if len(others) == len(predicted) else [*known, *labels.in_order(others)]


def regroup(table: Array, found: list[Any], known: Names, what: str) -> Array:
    """Add the rows of `table`, labelled `found`, into one row for each known name."""
    used = np.flatnonzero(table.reshape(len(table), -1).any(1))
    result = np.zeros((len(known), *table.shape[1:]))
    np.add.at(result, labels.positions([found[i] for i in used], known, what), table[used])
    return result


def positions(values: Any, known: Names, what: str) -> Array:
    """Each event's label as a position in `known`."""
    codes, found = encode(values, what)
    codes = codes.astype(np.intp, copy=False)
    used = np.flatnonzero(np.bincount(codes))
    lookup = np.zeros(len(found), dtype=np.intp)
    lookup[used] = labels.positions([found[i] for i in used], known, what)
    return lookup[codes]
