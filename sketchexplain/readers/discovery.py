"""Finding sketch files, their readers and the labels that their paths imply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sketchexplain.errors import SketchExplainError
from sketchexplain.labels import class_numbers
from sketchexplain.readers.reader import Reader
from sketchexplain.registry import installed

SPLITS = ("train", "valid", "test")
_SPLIT_SPELLINGS = {"val": "valid", "validation": "valid"} | {split: split for split in SPLITS}
_DOWNLOAD_PREFIXES = ("full_simplified_", "full_raw_", "full_binary_", "sketchrnn_")


@dataclass(frozen=True)
class SketchFile:
    path: Path
    reader: Reader
    label: str


def split_folders(root: Path) -> dict[str, Path]:
    """The `train`, `valid` and `test` folders that `root` has."""
    folders = sorted(child for child in root.iterdir() if child.is_dir()) if root.is_dir() else []
    return {split: folder for folder in folders if (split := _SPLIT_SPELLINGS.get(folder.name.lower()))}


def split_or_whole(root: Path, splits: Sequence[str]) -> Path:
    """The first of `splits` that `root` has, or else `root` itself."""
    folders = split_folders(root)
    return next((folders[split] for split in splits if split in folders), root)


def find_files(root: Path, classes: Sequence[str] = ()) -> Iterator[SketchFile]:
    """The file `root`, or the readable files below it in order of name."""
    readers = {suffix: reader for reader in reversed(installed().all("readers")) for suffix in reader.suffixes}
    if not root.exists():
        raise SketchExplainError(f"{root}: no such file or folder")
    found = False
    for path in _files_below(root, set()) if root.is_dir() else [root]:
        if reader := readers.get(path.suffix.lower()):
            found = True
            yield SketchFile(path, reader, _implied_label(path, root, classes))
    if not found:
        problem = "the folder holds no sketch files" if root.is_dir() else "not a known kind of sketch file"
        raise SketchExplainError(f"{root}: {problem} ({', '.join(sorted(readers))})")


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
    name, folder = path.stem, path.absolute().parent.name
    for prefix in _DOWNLOAD_PREFIXES:
        name = name.removeprefix(prefix)
    if folder.lower() in _SPLIT_SPELLINGS and path.parent != root.parent and not name.isdigit():
        folder = name
    for candidate, number in zip((folder, name), class_numbers([folder, name], classes), strict=True):
        if number >= 0:
            return candidate
    in_class_folder = root not in (path, path.parent) or name.isdigit()
    return folder if in_class_folder else name
