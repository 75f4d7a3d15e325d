"""Writing an analysis's output folder, whole or not at all."""

import json
import tempfile
from pathlib import Path

from ..analysis.result import AnalysisResult
from ..display import Table
from ..errors import UnfoldError
from ..files import tables
from ..files.safety import about, refuse_overwriting

RESULTS = "results.json"


def check(folder: Path, inputs: list[Path]) -> None:
    """Refuse a folder that holds anything but the files of an earlier run."""
    refuse_overwriting(folder, inputs)
    with about(folder):
        if not folder.exists():
            return
        try:
            ours = set(json.loads((folder / RESULTS).read_text(encoding="utf-8"))["files"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            ours = set()
        ours |= {Path(name).parent.as_posix() for name in ours}
        for path in folder.rglob("*"):
            if (name := path.relative_to(folder).as_posix()) not in ours:
                raise UnfoldError(f"{folder} holds {name}, which no analysis wrote; choose another output, or move it")


def write(result: AnalysisResult, folder: Path) -> None:
    """Build the folder beside its place, then swap it in."""
    target = folder.resolve()
    with about(folder):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            _fill(result, new)
            check(folder, result.input_files)
            try:
                if target.exists():
                    target.rename(old)
                new.rename(target)
            finally:
                if old.exists() and not target.exists():
                    old.rename(target)


def _fill(result: AnalysisResult, folder: Path) -> None:
    from ..files.netcdf import save_posterior
    from ..plots.canvas import save
    from .figures import headline_figures
    from .page import render

    def place(name: str) -> Path:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    provenance, pictures = json.dumps(result.provenance), {}
    for name, ax in headline_figures(result):
        save(ax.figure, place(f"figures/{name}.pdf"), metadata={"Subject": provenance})
        save(ax.figure, place(f"figures/{name}.png"), metadata={"Description": provenance})
        pictures[name] = place(f"figures/{name}.png").read_bytes()

    texts = {f"tables/{name}.tex": tables.as_latex(table, provenance) for name, table in result.named_tables().items()}
    stamp = {key: result.provenance[key] for key in ("version", "seed")}
    for name, table in result.named_tables(full_precision=True).items():
        stamped = Table(table.title, [*table.header, *stamp], [[*row, *stamp.values()] for row in table.rows])
        texts[f"tables/{name}.csv"] = tables.as_csv(stamped)
    record = [
        *stamp.items(),
        ("settings", json.dumps(result.provenance["settings"])),
        *result.provenance["input_sha256"].items(),
    ]
    texts["tables/provenance.csv"] = tables.as_csv(Table("Provenance", ["item", "value or SHA-256"], record))
    texts["report.html"] = render(result, pictures)
    for name, text in texts.items():
        place(name).write_text(text, encoding="utf-8")

    for i, models in enumerate(result.bins, 1):
        for m, found in enumerate(models, 1):
            if found.posterior:
                attributes = {"bin": found.bin, "model": found.model, "provenance": provenance}
                save_posterior(found.posterior, place(f"draws/bin{i}_model{m}.nc"), attributes)

    files = sorted([RESULTS, *(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))])
    place(RESULTS).write_text(
        json.dumps(result.to_dict() | {"files": files}, indent=1, allow_nan=False), encoding="utf-8"
    )
