"""Splitting a table that is wider than the page into several that fit."""

from ..._support.display import Table, text_width

LONGEST_UNBROKEN = 28
"""A cell of more characters is wrapped. Shorter ones, such as an interval, stay on one line."""

_PAGE_CHARACTERS = 132
"""How many characters of a wide font fit across a window of 1,200 pixels."""
_PADDING_CHARACTERS = 2
_MOST_NAMING_COLUMNS = 3


def is_long(text: str) -> bool:
    """Whether a cell, or a word of a heading, may be broken over lines."""
    return text_width(text) > LONGEST_UNBROKEN


def parts(table: Table) -> list[Table]:
    """The table as text, in as many parts as it needs. Each repeats the columns that name the rows."""
    header, *rows = table.cells()
    widths = [_column_width(heading, [row[i] for row in rows]) for i, heading in enumerate(header)]
    naming = list(range(_naming_columns(rows)))
    groups = [list(naming)]
    for column in range(len(naming), len(header)):
        if sum(widths[i] for i in groups[-1]) + widths[column] > _PAGE_CHARACTERS:
            groups.append(list(naming))
        groups[-1].append(column)
    titles = [table.title, *[f"{table.title} (continued)".strip()] * (len(groups) - 1)]
    return [
        Table(title, [header[i] for i in group], [[row[i] for i in group] for row in rows])
        for title, group in zip(titles, groups, strict=True)
    ]


def _column_width(heading: str, cells: list[str]) -> int:
    """Headings wrap between words."""
    longest = max(map(text_width, [*heading.split(), *cells]), default=0)
    return min(longest, LONGEST_UNBROKEN) + _PADDING_CHARACTERS


def _naming_columns(rows: list[list[str]]) -> int:
    """How many of the first columns it takes to tell the rows apart."""
    for count in range(1, _MOST_NAMING_COLUMNS + 1):
        if len({tuple(row[:count]) for row in rows}) == len(rows):
            return count
    return 1
