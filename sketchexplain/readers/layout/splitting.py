"""Deciding which folders and files are a data set's splits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.readers.layout.class_names import ClassNames, split_in_name
from sketchexplain.readers.layout.walking import FoundFile
from sketchexplain.readers.reader import split_named

_SHARD_NUMBER = re.compile(r"\d+([_-]of[_-]\d+)?")


class AmbiguousSplits(SketchExplainError):
    """The names allow more than one reading."""


@dataclass
class Splitting:
    """Files by what is known of their split. A split's own name is gone from the `folders` or `stem` of its files."""

    in_splits: list[FoundFile] = field(default_factory=list)
    beside_splits: list[FoundFile] = field(default_factory=list)
    elsewhere: list[FoundFile] = field(default_factory=list)


@dataclass(frozen=True)
class _Folder:
    """What one folder holds: the files below each of its subfolders, and those that lie loose in it."""

    path: Path
    depth: int
    subfolders: dict[str, list[FoundFile]]
    loose: list[FoundFile]

    @classmethod
    def of(cls, path: Path, depth: int, files: Sequence[FoundFile]) -> "_Folder":
        folder = cls(path, depth, {}, [])
        for file in files:
            if len(file.folders) > depth:
                folder.subfolders.setdefault(file.folders[depth], []).append(file)
            else:
                folder.loose.append(file)
        return folder

    def child(self, name: str) -> "_Folder":
        return _Folder.of(self.path / name, self.depth + 1, self.subfolders[name])

    def names(self, classes: ClassNames) -> list[str]:
        """The names in this folder that could be classes."""
        return [*self.subfolders, *(classes.in_file_name(file) or "" for file in self.loose if file.holds_many)]

    def holds_classes(self, classes: ClassNames) -> bool:
        drawings = [classes.in_file_name(file) or file.stem for file in self.loose if not file.holds_many]
        named = sum(classes.is_known(name) and not split_named(name) and not name.isdigit() for name in drawings)
        return classes.are_classes(self.names(classes)) or 2 * named > len(drawings)


def find_splits(root: Path, files: Sequence[FoundFile], classes: ClassNames) -> Splitting:
    """Splits may be at the top, inside a wrapping folder, or inside each class's folder."""
    splitting = Splitting()
    _search(_Folder.of(root, 0, files), classes, splitting, is_top=True)
    return splitting


def _search(folder: _Folder, classes: ClassNames, found: Splitting, is_top: bool) -> None:
    """`is_top` holds for the root and for a folder that only wraps the data. Below, one split alone does not count."""
    folder = _with_plain_split_names(folder, classes)
    if splits := _split_folders(folder, classes, is_top):
        _assign_split_folders(folder, splits, found)
    elif split_files := _split_files(folder, classes):
        found.in_splits += split_files.values()
        found.beside_splits += [file for file in folder.loose if file.path not in split_files]
        found.beside_splits += [file for files in folder.subfolders.values() for file in files]
    elif is_top and (set_aside := _files_set_aside(folder)):
        others = [*folder.loose, *(file for files in folder.subfolders.values() for file in files)]
        found.in_splits += set_aside.values()
        found.in_splits += [replace(file, split="train") for file in others if file.path not in set_aside]
    else:
        found.elsewhere += folder.loose
        for name in folder.subfolders:
            _search(folder.child(name), classes, found, is_top and len(folder.subfolders) == 1)


def _with_plain_split_names(folder: _Folder, classes: ClassNames) -> _Folder:
    """Reads `sketches_test/` as `test/`, and `sun_test/` as `test/sun/`.

    Such a name is a split's only if it pairs with another or holds classes, since `blood_test/` may be a class.
    """
    words = {name: split_in_name(name) for name in folder.subfolders if not classes.is_known(name)}
    words = {name: (split, rest) for name, (split, rest) in words.items() if split and rest}
    rests = [rest for _, rest in set(words.values())]
    words = {
        name: (split, rest)
        for name, (split, rest) in words.items()
        if rests.count(rest) > 1 or folder.child(name).holds_classes(classes)
    }
    if not words:
        return folder
    rests_differ = len({rest for _, rest in words.values()}) > 1
    files = list(folder.loose)
    for name, inside in folder.subfolders.items():
        split, rest = words.get(name, (None, ""))
        plain = [split or name]
        if rest and (rests_differ or classes.is_known(rest)):
            plain.append(rest)
        for file in inside:
            above, below = file.folders[: folder.depth], file.folders[folder.depth + 1 :]
            files.append(replace(file, folders=(*above, *plain, *below)))
    return _Folder.of(folder.path, folder.depth, files)


def _assign_split_folders(folder: _Folder, splits: dict[str, str], found: Splitting) -> None:
    for name, split in splits.items():
        for file in folder.subfolders[name]:
            folders = file.folders[: folder.depth] + file.folders[folder.depth + 1 :]
            found.in_splits.append(replace(file, folders=folders, split=split))
    others = [file for name, files in folder.subfolders.items() if name not in splits for file in files]
    has_other_data = bool(others) or any(file.holds_many for file in folder.loose)
    others += folder.loose
    if has_other_data and "train" not in splits.values():  # what was not set aside for testing is for training
        found.in_splits += [replace(file, split="train") for file in others]
    else:
        found.beside_splits += others


def _split_folders(folder: _Folder, classes: ClassNames, is_top: bool) -> dict[str, str]:
    """The split of each subfolder that is one."""
    splits = {name: split for name in folder.subfolders if (split := split_named(name))}
    if list(splits.values()).count("valid") > 1:
        splits = {name: split for name, split in splits.items() if name.lower() != "dev"}
    if not splits:
        return {}
    if len(set(splits.values())) < len(splits):
        raise AmbiguousSplits(f"{folder.path}: two of {', '.join(splits)} name the same split; join or rename them")
    if len(splits) == 1 and not is_top:
        return {}
    if any(folder.child(name).holds_classes(classes) for name in splits):
        return splits
    if [name.lower() for name in splits] == ["train"]:
        return splits if _train_is_a_split(folder, next(iter(splits)), classes) else {}
    if all(map(classes.is_asked_for, splits)):
        return {}
    if "train" in splits.values() and classes.are_classes(folder.subfolders):
        raise AmbiguousSplits(
            f"{folder.path}: {' and '.join(splits)} could be splits or classes, since class folders lie beside them; "
            "move the classes into the splits, or rename the folders"
        )
    return splits


def _train_is_a_split(folder: _Folder, name: str, classes: ClassNames) -> bool:
    """`train` is one of QuickDraw's classes too. Here no other split lies beside it, and no known class inside it."""
    inside = folder.subfolders[name]
    beside = [file for other, files in folder.subfolders.items() if other != name for file in files]
    if classes.are_classes(folder.names(classes)):
        return False
    holds_drawings = all(len(file.folders) == folder.depth + 1 and not file.holds_many for file in inside)
    if holds_drawings and (beside or folder.loose or not all(map(classes.in_file_name, inside))):
        return False
    if _depth(inside) > _depth(beside):  # it has a level more than a class would
        return True
    if classes.is_asked_for(name):
        return False
    raise AmbiguousSplits(
        f"{folder.path}: the folder {name} could be a split or a class; name the classes with --classes, "
        "or move the folders beside it away"
    )


def _depth(files: Sequence[FoundFile]) -> int:
    return max((len(file.folders) for file in files), default=0)


def _split_files(folder: _Folder, classes: ClassNames) -> dict[Path, FoundFile]:
    """As `train.csv` and `test.csv`, or `sun_train.bin` and `sun_test.bin`.

    Alone, or among other classes, `train.bin` is QuickDraw's class.
    """
    split_files, others = {}, []
    for file in folder.loose:
        split, rest = split_in_name(file.stem)
        if _SHARD_NUMBER.fullmatch(rest) and file.stem.endswith(rest) and not classes.is_asked_for(rest):
            rest = ""  # `train_1` is the first shard, while `1_train` holds the class 1
        if split and (file.holds_many or file.reader.has_labels):
            split_files[file.path] = replace(file, split=split, stem=rest)
        else:
            others.append(file)
    files = split_files.values()
    has_pair = len({(file.stem, file.split) for file in files}) > len({file.stem for file in files})
    if not has_pair or classes.are_classes(replace(folder, loose=others).names(classes)):
        return {}
    return split_files


def _files_set_aside(folder: _Folder) -> dict[Path, FoundFile]:
    """As `test.csv` or `sun_test.bin` beside `sun.bin`: files for testing, beside data whose name says no split."""
    collections = [file for file in folder.loose if file.holds_many]
    stems = {file.stem for file in collections}
    set_aside = {}
    for file in collections:
        split, rest = split_in_name(file.stem)
        can_be_labelled = rest in stems if rest else file.reader.has_labels
        if split in ("valid", "test") and can_be_labelled:
            set_aside[file.path] = replace(file, split=split, stem=rest)
    has_other_data = len(collections) > len(set_aside) or bool(folder.subfolders)
    return set_aside if has_other_data else {}
