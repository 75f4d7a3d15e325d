"""Opening an analysis's files and frames, and the record of where its numbers came from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, Protocol

from .._support.display import plain
from .._support.errors import UnfoldError
from .._support.safety import about, real_path
from ..io import events
from ..version import __version__
from . import designs
from .settings import Common
from .spectra.schema import Analysis as SpectraAnalysis


class EventSource(Protocol):
    """A section that names tables of events."""

    @property
    def events(self) -> Sequence[Any] | None:
        """Paths, globs and frames."""

    @property
    def tree(self) -> str | None:
        """One of several tables in a file."""

    @property
    def columns(self) -> dict[str, str]:
        """The heading of the column that plays each role."""


@dataclass
class Sources:
    """Finds inputs from the folder `base`, and notes each one."""

    base: Path
    files: list[Path] = field(default_factory=list)
    frame_hashes: dict[str, str] = field(default_factory=dict)

    def paths(self, names: list[Any]) -> list[Path]:
        """The files of these names."""
        if not all(isinstance(name, str | Path) for name in names):
            raise UnfoldError(f"file must be a path or a list of paths, not {names!r:.60}")
        paths = [self.base / name for name in names]
        self.files += paths
        return paths

    def events(self, source: EventSource, classes: list[str] | None) -> events.Events:
        """A section's table of events."""
        found = events.sources_of(source.events or [], self.base)
        table = events.Events(found, source.columns, source.tree, declared=classes or ())
        for item in found:
            if isinstance(item, Path):
                self.files.append(item)
            else:
                self.frame_hashes[f"data frame {len(self.frame_hashes) + 1}"] = events.checksum(table, item)
        return table

    def provenance(self, analysis: Common | SpectraAnalysis, seed: int) -> dict[str, Any]:
        """The version, seed, design and settings, and the SHA-256 of each input by its path from the analysis file."""
        hashes = {}
        for path in self.files:
            with about(path), path.open("rb") as file:
                name = path.relative_to(self.base) if path.is_relative_to(self.base) else path
                hashes[name.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
        return {
            "version": __version__,
            "seed": seed,
            "sampled": designs.assumed(analysis.responses) if isinstance(analysis, Common) else "true",
            "settings": plain(analysis.model_dump(exclude_none=True)),
            "input_sha256": hashes | self.frame_hashes,
        }


def identities(table: events.Events) -> list[Any]:
    """For each of a table's files and frames, a value that is equal wherever the same one is named."""
    return [(real_path(item), table.tree) if isinstance(item, Path) else id(item) for item in table.sources]


def overlap(first: events.Events, second: events.Events) -> bool:
    """Whether two tables have a file or a frame in common."""
    return not set(identities(first)).isdisjoint(identities(second))


def shared_files(analysis: Common, base: Path) -> list[str]:
    """Refuse data that two data sets would both count, and warn of a simulation that they share."""

    def tables(sections: Sequence[Any]) -> list[events.Events]:
        given = [(source.events or source.file, source) for source in sections]
        return [events.Events(events.sources_of(files, base), own.columns, own.tree) for files, own in given if files]

    def share(first: Sequence[Any], second: Sequence[Any]) -> bool:
        return any(overlap(one, other) for one in tables(first) for other in tables(second))

    warnings = []
    for (name, part), (other_name, other) in combinations(analysis.parts.items(), 2):
        if analysis.limit and share([part.data], [other.data]):
            raise UnfoldError(f"data: {name!r} and {other_name!r} read the same events, which would count twice")
        if analysis.limit and share(part.response, other.response):
            warnings.append(
                f"{name} and {other_name} share a simulation, but its statistical error is taken as independent in "
                "each, which understates it. Give each its own events, or make them one data set."
            )
    return warnings
