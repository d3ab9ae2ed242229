"""Finding sketch files, their readers, their splits and the labels that their paths imply."""

import io
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.labels import class_numbers
from sketchexplain.readers.reader import SPLIT_SPELLINGS, SPLITS, Reader
from sketchexplain.readers.unpacking import gunzipped
from sketchexplain.registry import installed

STANDARD_INPUT = Path("-")
_DOWNLOAD_AFFIXES = re.compile(r"^(full_(simplified|raw|binary)_|sketchrnn_)|\.full$", re.IGNORECASE)
# Standard input has no name, so its first bytes choose the reader.
_BEGINNINGS = {
    rb"\x89PNG|\xff\xd8\xff": ".png",
    rb"PK\x03\x04": ".npz",
    rb"(?s).{0,16}\0": ".bin",
    rb"<": ".svg",
    rb"[\[{]|$": ".json",
}


@dataclass(frozen=True)
class SketchFile:
    path: Path
    reader: Reader
    label: str | None
    split: str | None = None  # set if only one split of the file is meant
    in_folder: bool = False

    @property
    def name(self) -> str:
        return "stdin" if self.path == STANDARD_INPUT else str(self.path)

    def open(self) -> Any:
        return _standard_input(sys.stdin.buffer) if self.path == STANDARD_INPUT else self.path.open("rb")


def readers_by_suffix() -> dict[str, Reader]:
    return {suffix: reader for reader in reversed(installed().all("readers")) for suffix in reader.suffixes}


def find_files(root: Path, classes: Sequence[str] = ()) -> list[SketchFile]:
    """The file `root`, or the readable files below it in order of name.

    `classes` decides whether a folder's or a file's name is the label, where either could be.
    """
    readers = readers_by_suffix()
    if root == STANDARD_INPUT:
        head = _standard_input(sys.stdin.buffer).peek(64).removeprefix(b"\xef\xbb\xbf").lstrip()
        suffix = next((suffix for pattern, suffix in _BEGINNINGS.items() if re.match(pattern, head)), ".csv")
        return [SketchFile(root, readers[suffix], None)]
    if not root.exists():
        raise SketchExplainError(f"{root}: no such file or folder")
    files = []
    for path in _files_below(root, set()) if root.is_dir() else [root]:
        plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
        if reader := readers.get(plain.suffix.lower()):
            files.append(SketchFile(path, reader, _implied_label(plain, root, classes), in_folder=path != root))
    if not files:
        problem = "the folder holds no sketch files" if root.is_dir() else "not a known kind of sketch file"
        raise SketchExplainError(f"{root}: {problem} ({', '.join(sorted(readers))})")
    return files


def find_splits(root: Path, classes: Sequence[str] = ()) -> dict[str, list[SketchFile]]:
    """The files of each split that `root` has, as folders or within every one of its files."""
    folders = sorted(child for child in root.iterdir() if child.is_dir()) if root.is_dir() else []
    named = {split: folder for folder in folders if (split := SPLIT_SPELLINGS.get(folder.name.lower()))}
    if named:
        return {split: find_files(named[split], classes) for split in SPLITS if split in named}
    splits: dict[str, list[SketchFile]] = {}
    for file in find_files(root, classes):
        parts = file.reader.splits(file.path) if file.reader.splits else {}
        if not parts:
            return {}
        for split, read in parts.items():
            splits.setdefault(split, []).append(replace(file, reader=replace(file.reader, read=read), split=split))
    return {split: splits[split] for split in SPLITS if split in splits}


def split_or_whole(root: Path, wanted: Sequence[str], classes: Sequence[str] = ()) -> list[SketchFile]:
    """The files of the first of the `wanted` splits that `root` has, or else all of its files."""
    splits = find_splits(root, classes)
    return next((splits[split] for split in wanted if split in splits), None) or find_files(root, classes)


def unpacked(stream: io.BufferedReader, name: str) -> io.BufferedReader:
    return gunzipped(stream, name) if stream.peek(3).startswith(b"\x1f\x8b\x08") else stream


@cache
def _standard_input(raw: Any) -> io.BufferedReader:
    return unpacked(io.BufferedReader(raw), "stdin")


def _files_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    for child in sorted(folder.iterdir()):
        if child.name.startswith(".") or child.name == "__MACOSX":
            continue
        if not child.is_dir():
            yield child
        elif child.resolve() not in seen:
            yield from _files_below(child, seen)


def _implied_label(path: Path, root: Path, classes: Sequence[str]) -> str:
    name, folder = _DOWNLOAD_AFFIXES.sub("", path.stem), path.absolute().parent.name
    if folder.lower() in SPLIT_SPELLINGS and class_numbers([folder], classes)[0] < 0 and path.parent.parent == root:
        return name
    below_root = root.is_dir() and path.parent != root
    candidates = (folder, name) if below_root or name.isdigit() else (name, folder)
    known = [text for text, number in zip(candidates, class_numbers(candidates, classes), strict=True) if number >= 0]
    return next((text for text in known if text.lower() not in SPLIT_SPELLINGS or text == name), candidates[0])
