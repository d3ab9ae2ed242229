"""Writing files without losing what is there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sketchexplain.common.errors import SketchExplainError

PathLike = str | os.PathLike[str]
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
