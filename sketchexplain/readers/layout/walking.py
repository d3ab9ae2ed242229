"""Finding the sketch files below a folder, and naming all else that lies there."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sketchexplain.common.safe_text import encodable
from sketchexplain.readers.layout import own_output
from sketchexplain.readers.reader import Reader
from sketchexplain.readers.sketch_rnn import is_result_file

UNKNOWN_KIND = "not a known kind of sketch file"
_DOWNLOAD_AFFIXES = re.compile(r"^(full_(simplified|raw|binary|numpy_bitmap)_|sketchrnn_)|\.full$", re.IGNORECASE)


@dataclass(frozen=True)
class Skipped:
    """A file or folder that is not read, and why."""

    path: Path
    reason: str


@dataclass(frozen=True)
class FoundFile:
    """A sketch file. `folders` lead to it from the data set's root, and `stem` is its name without affixes."""

    path: Path
    reader: Reader
    folders: tuple[str, ...]
    stem: str
    split: str | None = None

    @property
    def holds_many(self) -> bool:
        return not self.reader.one_per_file


def found_file(path: Path, folders: tuple[str, ...], readers: Mapping[str, Reader]) -> FoundFile | None:
    """The file, if one of the `readers`, which are listed by suffix, takes it."""
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    reader = readers.get(plain.suffix.lower())
    if reader is None:
        return None
    return FoundFile(path, reader, folders, encodable(_DOWNLOAD_AFFIXES.sub("", plain.stem)))


def walk(root: Path, readers: Mapping[str, Reader]) -> tuple[list[FoundFile], list[Skipped]]:
    """Everything below `root`, in order of name."""
    entries = list(_Walk(root, readers).below(root, ()))
    files = [entry for entry in entries if isinstance(entry, FoundFile)]
    return files, [entry for entry in entries if isinstance(entry, Skipped)]


class _Walk:
    def __init__(self, root: Path, readers: Mapping[str, Reader]) -> None:
        self.readers = readers
        self.visited = set(root.resolve().parents)  # a link that leads above the root would take in its neighbours

    def below(self, folder: Path, folders: tuple[str, ...]) -> Iterator[FoundFile | Skipped]:
        if folder.resolve() in self.visited:
            yield Skipped(folder, "reached twice, through a link")
            return
        self.visited.add(folder.resolve())
        try:
            with os.scandir(folder) as listing:
                is_folder = {entry.name: entry.is_dir() for entry in listing}
        except OSError as error:
            yield Skipped(folder, f"cannot be opened ({error.strerror})")
            return
        if kind := own_output.kind_of_own_folder(is_folder):
            yield Skipped(folder, kind)
            return
        ours = own_output.own_entries(is_folder) | _saved_results(folder, list(is_folder))
        ours |= own_output.own_figures(folder, is_folder)
        for name in sorted(is_folder):
            path = folder / name
            file = None if is_folder[name] else found_file(path, folders, self.readers)
            if name in ours:
                yield Skipped(path, own_output.RESULTS)
            elif name.startswith(".") or name == "__MACOSX":
                if file or is_folder[name]:  # nobody misses a `.DS_Store`
                    yield Skipped(path, "hidden")
            elif is_folder[name]:
                yield from self.below(path, (*folders, encodable(name)))
            else:
                yield file or Skipped(path, UNKNOWN_KIND)


def _saved_results(folder: Path, names: list[str]) -> set[str]:
    """What `Explanation.save` wrote, which may be in any folder: `STEM.npz`, and pictures called `STEM-...`."""
    results = {name for name in names if name.endswith(".npz") and is_result_file(folder / name)}
    stems = {name.removesuffix(".npz") for name in results}
    pictures = {name for name in names if stems and name.endswith((".png", ".gif")) and stems & _beginnings(name)}
    return results | pictures


def _beginnings(name: str) -> set[str]:
    """`a` and `a-b` for `a-b-c.png`."""
    return {name[:place] for place, character in enumerate(name) if character == "-"}
