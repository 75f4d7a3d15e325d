"""Tables as CSV, in which names stay text."""

import csv
import io
import math
from typing import Any

from .._support.display import Table, printable


def as_csv(table: Table) -> str:
    """Numbers keep full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else ""
        if value is None or isinstance(value, int):
            return value
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text

    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(cell, row) for row in (table.header, *table.rows))
    return buffer.getvalue()
