"""Telling the name of a class from that of a person, a batch or a shard."""

import re
from collections.abc import Iterable, Sequence

from sketchexplain.common.labels import label_key, quickdraw_classes
from sketchexplain.readers.layout.walking import FoundFile
from sketchexplain.readers.reader import split_named

_SERIAL_NUMBER = re.compile(r"[\s_-]*\(?\d+\)?$")
_SEPARATE_NUMBER = re.compile(r"(?<=[^\s_-])[\s_-]+\(?\d+\)?$")
_SAYS_NOTHING = re.compile(
    r"(part|shard|chunk|batch|data|dataset|all|drawings?|sketch|sketches|records?|samples?|export|untitled"
    r"|unlabell?ed|img|image|images|scan|session|participant|subject|trial)([\s_-]*\(?\d+\)?|[\s_-]+of)*|0\d+",
    re.IGNORECASE,
)
_SPLIT_AND_REST = [
    re.compile(r"(?P<rest>.+)[ ._-](?P<split>\w+)"),
    re.compile(r"(?P<split>[a-zA-Z]+)[ ._-](?P<rest>.+)"),
]


class ClassNames:
    """The classes that were asked for (a model's, or `--classes`), and QuickDraw's as weaker evidence."""

    def __init__(self, asked_for: Sequence[str]) -> None:
        self._asked_for = set(map(label_key, asked_for))
        self._known = self._asked_for | set(map(label_key, quickdraw_classes()))

    def is_asked_for(self, name: str) -> bool:
        return label_key(name) in self._asked_for

    def is_known(self, name: str) -> bool:
        return label_key(name) in self._known

    def are_classes(self, names: Iterable[str]) -> bool:
        """Whether any name was asked for, or at least half are known. `train` and numbers prove nothing."""
        telling = {name for name in names if not split_named(name) and not name.isdigit()}
        known = sum(map(self.is_known, telling))
        return any(map(self.is_asked_for, telling)) or 2 * known >= len(telling) > 0

    def in_file_name(self, file: FoundFile) -> str | None:
        """The class that a file's name gives: `sun` for `sun.bin` or `sun_07.png`, and None for `part-3.ndjson`."""
        if self.is_known(file.stem):
            return file.stem
        without_number = _SERIAL_NUMBER.sub("", file.stem)
        for shorter in (without_number, split_in_name(file.stem)[1]):
            if self.is_known(shorter) and not split_named(shorter):
                return shorter
        says_nothing = _SAYS_NOTHING.fullmatch(file.stem) or split_named(without_number)
        if says_nothing or (file.stem.isdigit() and not file.holds_many):
            return None
        return (file.stem if file.holds_many else _SEPARATE_NUMBER.sub("", file.stem)) or None


def differ_in_number_only(names: Iterable[str]) -> bool:
    """As `p01` and `p02`, but not `1` and `2`."""
    beginnings = {_SERIAL_NUMBER.sub("", name) for name in names}
    return len(beginnings) == 1 and "" not in beginnings


def split_in_name(stem: str) -> tuple[str | None, str]:
    """The split that is all of a file's name, its last word or its first, and the rest of the name."""
    if split := split_named(stem):
        return split, ""
    for pattern in _SPLIT_AND_REST:
        words = pattern.fullmatch(stem)
        if words and (split := split_named(words["split"])):
            return split, words["rest"]
    return None, stem
