"""Deciding, for a whole data set, which part of a file's path is its label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sketchexplain.common.labels import label_key
from sketchexplain.common.safe_text import encodable
from sketchexplain.readers.layout.class_names import ClassNames, differ_in_number_only
from sketchexplain.readers.layout.walking import FoundFile
from sketchexplain.readers.reader import split_named

# For each file, the name of its folder at one level, or None if it does not lie that deep.
Level = tuple[str | None, ...]


@dataclass(frozen=True)
class PathLabels:
    """Each file's label, and in words their `origin`. If that is ambiguous, `problem` says why."""

    labels: Sequence[str | None]
    origin: str
    problem: str | None = None


@dataclass(frozen=True, order=True)
class _Evidence:
    """That a level of folders holds the classes. The first count weighs most."""

    names_asked_for: int
    names_known: int
    files_in_known: int


_NO_EVIDENCE = _Evidence(0, 0, 0)


def path_labels(root: Path, files: Sequence[FoundFile], classes: ClassNames) -> PathLabels:
    """`root` is the folder that holds the `files`. Only a level of folders whose names differ can hold the classes."""
    levels = [level for level in _levels(files) if len(_names(level)) > 1]
    file_names = [classes.in_file_name(file) for file in files]

    evidence = [_evidence(level, classes) for level in levels]
    strongest = max(evidence, default=_NO_EVIDENCE)
    if strongest > _NO_EVIDENCE:
        best = [level for level, its in zip(levels, evidence, strict=True) if its == strongest]
        return _from_folders(best, files, classes)
    if levels and _are_named_after(classes.is_asked_for, files, file_names):
        return PathLabels(file_names, "file names")

    outer = _outer_names(root)
    if not levels or any(map(classes.is_asked_for, _shared_folders(files, outer))):
        return _without_class_folders(files, file_names, outer, classes)
    if _file_names_rival_folders(files, file_names, classes) or _may_be_people(levels[0], file_names, classes):
        return _ambiguous([levels[0], tuple(file_names)])
    if _most_hold_no_folders(files):
        return _from_folders(levels[:1], files, classes)
    return _from_folders(levels, files, classes)


def _levels(files: Sequence[FoundFile]) -> list[Level]:
    """Each depth from the top, and then each file's own folder. Levels that are alike are given once."""
    depths = range(max((len(file.folders) for file in files), default=0))
    levels = [tuple(file.folders[depth] if depth < len(file.folders) else None for file in files) for depth in depths]
    own_folders = tuple(file.folders[-1] if file.folders else None for file in files)
    return list(dict.fromkeys([*levels, own_folders]))


def _names(level: Level) -> list[str]:
    return [name for name in dict.fromkeys(level) if name is not None]


def _evidence(level: Level, classes: ClassNames) -> _Evidence:
    names = _names(level)
    asked_for = sum(map(classes.is_asked_for, names))
    if not asked_for and not classes.are_classes(names):
        return _NO_EVIDENCE
    known = set(filter(classes.is_known, names))
    return _Evidence(asked_for, len(known), sum(name in known for name in level))


def _are_named_after(
    is_class: Callable[[str], bool], files: Sequence[FoundFile], file_names: Sequence[str | None]
) -> bool:
    """One file of many drawings is proof enough. One picture that happens to be called `cat.png` is not."""
    named = [
        file
        for file, name in zip(files, file_names, strict=True)
        if name and is_class(name) and (file.holds_many or not name.isdigit())
    ]
    return any(file.holds_many for file in named) or 2 * len(named) > len(files)


def _file_names_rival_folders(
    files: Sequence[FoundFile], file_names: Sequence[str | None], classes: ClassNames
) -> bool:
    """Whether files of many drawings are named like classes, or like such files that lie outside the folders."""
    named = [(file, name) for file, name in zip(files, file_names, strict=True) if name and file.holds_many]
    inside = {name for file, name in named if file.folders}
    outside = {name for file, name in named if not file.folders}
    return bool(inside & outside) or (len(inside) > 1 and classes.are_classes(inside))


def _may_be_people(level: Level, file_names: Sequence[str | None], classes: ClassNames) -> bool:
    """Whether the folders repeat the same few file names, as when each person drew every class."""
    names = {name for name in file_names if name}
    named = [(folder, name) for folder, name in zip(level, file_names, strict=True) if name]
    names_recur = 1 < len(names) < len(set(named)) and 2 * len(named) > len(file_names)
    return names_recur and (classes.are_classes(names) or differ_in_number_only(_names(level)))


def _most_hold_no_folders(files: Sequence[FoundFile]) -> bool:
    """Whether most folders at the top hold only files, so that the few deeper ones can only subdivide a class."""
    tops = {file.folders[0] for file in files if file.folders}
    with_subfolders = {file.folders[0] for file in files if len(file.folders) > 1}
    return 2 * len(with_subfolders) < len(tops)


def _from_folders(candidates: Sequence[Level], files: Sequence[FoundFile], classes: ClassNames) -> PathLabels:
    level = candidates[0]
    for rival in candidates[1:]:
        if any(name and other and name != other for name, other in zip(level, rival, strict=True)):
            return _ambiguous([level, rival])
    folders = set(map(label_key, _names(level)))
    loose_collections = sum(name is None and file.holds_many for name, file in zip(level, files, strict=True))

    def label_outside_folders(file: FoundFile) -> str | None:
        for name in filter(None, [*file.folders, classes.in_file_name(file)]):
            if classes.is_known(name) or label_key(name) in folders:
                return name
        return classes.in_file_name(file) if file.holds_many and loose_collections >= len(folders) else None

    labels = [name or label_outside_folders(file) for name, file in zip(level, files, strict=True)]
    return PathLabels(labels, "class folders")


def _ambiguous(rivals: Sequence[Level]) -> PathLabels:
    one, other = (", ".join(_names(level)[:3]) for level in rivals)
    problem = (
        f"the classes could be ({one}) or ({other}); name them with --classes, "
        "or put each class's files straight into one folder"
    )
    return PathLabels([None] * len(rivals[0]), "nowhere", problem)


def _outer_names(root: Path) -> list[str]:
    """The root's own name, and the one before it if that was typed: they label `sun/` and `sun/alice/` read alone."""
    folders = [root.resolve()] if root.name in ("", "..") else [root, root.parent]
    return [encodable(folder.name) for folder in folders if folder.name and not _is_split(folder)]


def _is_split(folder: Path) -> bool:
    """A folder called `train` is QuickDraw's class, unless another split lies beside it."""
    if folder.name.lower() != "train":
        return split_named(folder.name) is not None
    return any(split_named(sibling.name) in ("valid", "test") for sibling in folder.parent.glob("*"))


def _shared_folders(files: Sequence[FoundFile], outer: Sequence[str]) -> list[str]:
    """The folders that hold every one of the files."""
    shared = [name for name in files[0].folders if all(name in file.folders for file in files)]
    return [name for name in (*shared, *outer) if not split_named(name)]


def _without_class_folders(
    files: Sequence[FoundFile], file_names: Sequence[str | None], outer: Sequence[str], classes: ClassNames
) -> PathLabels:
    """Files named after their classes, or the files of one class in a folder named after it."""
    if len(files) > 1 and _are_named_after(classes.is_asked_for, files, file_names):
        outer = []  # the folder around several classes is none of them
    has_collections = any(file.holds_many for file in files)
    labels = [
        _name_asked_for(file, name, outer, classes) or _likeliest_name(file, name, outer, classes, has_collections)
        for file, name in zip(files, file_names, strict=True)
    ]
    return PathLabels(labels, "file names" if labels == list(file_names) else "folder and file names")


def _name_asked_for(file: FoundFile, name: str | None, outer: Sequence[str], classes: ClassNames) -> str | None:
    """In `3/7.png` the file's name is a serial number, even if 7 is a class too."""
    if name is None or name.isdigit():
        in_order = [*reversed(file.folders), *outer, name]
    else:
        in_order = [*reversed(file.folders), name, *(each for each in outer if not split_named(each))]
    return next((each for each in in_order if each and classes.is_asked_for(each)), None)


def _likeliest_name(
    file: FoundFile, name: str | None, outer: Sequence[str], classes: ClassNames, has_collections: bool
) -> str | None:
    """`name` is the class in the file's name. `has_collections` says whether any file holds many drawings."""
    if file.folders and not file.holds_many:
        return file.folders[-1]
    if name and classes.is_known(name):
        return name
    is_serial = name is None or name.isdigit()
    folder = next(iter([*reversed(file.folders), *outer]), None)
    if folder and classes.is_known(folder) and (is_serial or file.folders):
        return folder
    if file.stem.isdigit() and not file.holds_many:  # a class's folder, read by itself
        return None if file.split or has_collections else folder
    is_stray_picture = file.reader.reads_images and not file.holds_many and has_collections
    return None if is_stray_picture else name
