"""What a path names: a file, one record of a file, standard input, or the files below a folder."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.safe_text import encodable
from sketchexplain.readers.layout.class_names import ClassNames
from sketchexplain.readers.layout.path_labels import path_labels
from sketchexplain.readers.layout.splitting import AmbiguousSplits, Splitting, find_splits
from sketchexplain.readers.layout.walking import UNKNOWN_KIND, Skipped, found_file, walk
from sketchexplain.readers.reader import Reader
from sketchexplain.readers.sketch_file import STANDARD_INPUT, SketchFile, suffix_of_standard_input
from sketchexplain.registry import installed

log = logging.getLogger("sketchexplain")
_RECORD_NAMES = [re.compile(r"(.+):(\d{1,9})", re.DOTALL), re.compile(r"(.+):([^:]+:\d{1,9})", re.DOTALL)]
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")
_MOST_LISTED = 8


@dataclass(frozen=True)
class Survey:
    """Every sketch file at a path, with its label and split, from names alone.

    Nothing is refused here, since `predict` and `explain` need neither labels nor splits. The two problems say what
    is ambiguous, for those who do need them. `beside_splits` are the files next to split folders, but in none.
    """

    files: list[SketchFile]
    labels_from: str = "file names"
    skipped: list[Skipped] = field(default_factory=list)
    beside_splits: frozenset[Path] = frozenset()
    split_problem: str | None = None
    label_problem: str | None = None


def survey(path: Path, classes: Sequence[str] = ()) -> Survey:
    """`classes` are the names that are expected. They show which folders or files are named after classes."""
    readers = _readers_by_suffix()
    if path == STANDARD_INPUT:
        return Survey([SketchFile(path, readers[suffix_of_standard_input()])])
    path, record = _file_and_record(path)
    if path.is_dir():
        return _survey_folder(path, readers, ClassNames(classes))
    file = found_file(path, (), readers)
    if file is None:
        raise SketchExplainError(f"{path}: {UNKNOWN_KIND} ({', '.join(sorted(readers))})")
    found = path_labels(path.parent, [file], ClassNames(classes))
    return Survey([SketchFile(path, file.reader, found.labels[0], record=record)], found.origin)


def log_skipped(skipped: Iterable[Skipped]) -> None:
    """One line for each reason, with a count and the first names."""
    by_reason: dict[str, list[str]] = {}
    for entry in skipped:
        by_reason.setdefault(entry.reason, []).append(encodable(str(entry.path)))
    for reason, paths in by_reason.items():
        log.warning("Skipped %s (%s): %s", f"{len(paths):,}", reason, listed(paths))


def listed(names: Sequence[str], most: int = _MOST_LISTED) -> str:
    """The first names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _readers_by_suffix() -> dict[str, Reader]:
    return {suffix: reader for reader in reversed(installed().all("readers")) for suffix in reader.suffixes}


def _file_and_record(path: Path) -> tuple[Path, str | None]:
    """`sun.ndjson:3` is a record of a file, unless there is a file of that very name."""
    # Our output escapes the bytes of a name that is not UTF-8, and may be given back to us.
    unescaped = _ESCAPED_BYTE.sub(lambda escape: chr(int(escape[1], 16)), str(path))
    for text in (str(path), unescaped):
        if os.path.exists(text):  # noqa: PTH110, since Path.exists raises for a name that is too long
            return Path(text), None
        for pattern in _RECORD_NAMES:
            named = pattern.fullmatch(text)
            if named and os.path.isfile(named[1]):  # noqa: PTH113
                return Path(named[1]), named[2]
    raise SketchExplainError(f"{path}: no such file or folder")


def _survey_folder(root: Path, readers: dict[str, Reader], classes: ClassNames) -> Survey:
    files, skipped = walk(root, readers)
    if not files:
        raise SketchExplainError(f"{root}: {_why_empty(root, skipped, readers)}")
    split_problem = None
    try:
        splitting = find_splits(root, files, classes)
    except AmbiguousSplits as error:
        splitting, split_problem = Splitting(elsewhere=files), str(error)

    # Files outside the splits must not sway how those inside are labelled.
    groups = [group for group in (splitting.in_splits, splitting.elsewhere, splitting.beside_splits) if group]
    decisions = [path_labels(root, group, classes) for group in groups]
    labelled = {
        file.path: SketchFile(file.path, file.reader, label, file.split)
        for group, decision in zip(groups, decisions, strict=True)
        for file, label in zip(group, decision.labels, strict=True)
    }
    problem = decisions[0].problem
    return Survey(
        [labelled[file.path] for file in files],
        decisions[0].origin,
        skipped,
        frozenset(file.path for file in splitting.beside_splits),
        split_problem,
        f"{root}: {problem}" if problem else None,
    )


def _why_empty(root: Path, skipped: Sequence[Skipped], readers: dict[str, Reader]) -> str:
    reasons = list(dict.fromkeys(entry.reason for entry in skipped))
    if skipped and skipped[0].path == root:
        return f"the folder is not read as data ({reasons[0]}); name the files or folders in it that you mean"
    passed_over = f"; it holds only what is {' or '.join(reasons)}" if reasons else ""
    return f"the folder holds no sketch files ({', '.join(sorted(readers))}){passed_over}"
