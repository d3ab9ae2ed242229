"""Writing files without losing what is there."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sketchexplain.common import distributed
from sketchexplain.common.errors import SketchExplainError

PathLike = str | os.PathLike[str]
RUN = "run.json"
RESULTS_MARK = ".sketchexplain-results"  # a file in each folder of results, so that none is ever read as data
BUNDLED = Path(__file__).parents[1] / "bundled"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` if the block succeeds, so no reader sees half a file."""
    scratch = path.with_name(f".{path.name}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def results_folder(wanted: PathLike | None) -> Path:
    """A folder for new results: `wanted`, or a numbered one inside it if it holds anything already.

    With None, it is a numbered folder in `sketchexplain-results`.
    """
    parent = Path(wanted or "sketchexplain-results")
    if parent.exists() and not parent.is_dir():
        raise SketchExplainError(f"{parent}: this is a file, and results need a folder")
    parent.mkdir(parents=True, exist_ok=True)
    folder = parent if wanted and not any(parent.iterdir()) else _new_numbered_folder(parent)
    (folder / RESULTS_MARK).touch()
    return folder


def _new_numbered_folder(parent: Path) -> Path:
    number = 1
    while True:
        folder = parent / f"run-{number:03}"
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            number += 1


def claim_run(folder: Path, run: dict[str, Any]) -> None:
    """Records what decides a resumable run's result, and refuses to go on with one in which it differed."""
    path, run = folder / RUN, json.loads(json.dumps(run))
    resuming = distributed.gathered(path.exists())[0]
    if resuming:
        try:
            earlier = json.loads(path.read_bytes())
        except ValueError:
            raise SketchExplainError(f"{path}: damaged; not valid JSON") from None
        for key, value in run.items():
            if earlier.get(key, value) != value:
                change = "" if isinstance(value, list) else f" ({earlier[key]}, now {value})"
                raise SketchExplainError(f"{folder}: cannot resume; the run began with other {key}{change}")
    elif distributed.is_main():
        folder.mkdir(parents=True, exist_ok=True)
        with atomically(path) as scratch:
            scratch.write_text(json.dumps(run, indent=1), encoding="utf-8")
    distributed.gathered(None)


def safe_name(text: str) -> str:
    """Any label as a short, harmless piece of a file name."""
    return re.sub(r"[^\w+]+", "-", text).strip("-")[:40] or "sketch"


def spreadsheet_safe(cell: object) -> object:
    """A CSV cell that no spreadsheet takes for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
