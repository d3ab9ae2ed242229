"""The researcher's list of each class's parts, and sorting readers' labels into it."""

import csv
import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sketchexplain.analysis.study.tables import write_table
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.labels import class_numbers

_COLUMNS = ("class", "part", "synonyms", "descriptions")
_BETWEEN_LABELS = re.compile(r"[\n\r,;]")
_ARTICLES = {"a", "an", "the"}
_WORDS_OF_A_DESCRIPTION = 3
_log = logging.getLogger("sketchexplain")

Words = tuple[str, ...]


@dataclass(frozen=True)
class Meaning:
    """The `part` that a label stands for, or None. `is_matched` is false until the list says what the label is."""

    part: str | None
    is_description: bool
    is_matched: bool = True


def labels_in(text: str) -> list[str]:
    """The labels in an answer or a cell, each once. Line ends, commas and semicolons divide them."""
    labels: dict[Words, str] = {}
    for label in _BETWEEN_LABELS.split(text):
        labels.setdefault(words_of(label), label.strip())
    return [label for words, label in labels.items() if words]


def words_of(label: str) -> Words:
    """What the spellings of a label have in common: its words without case, punctuation, articles or a final s."""
    text = re.sub(r"['\u2019]", "", unicodedata.normalize("NFKC", label).casefold())
    words = "".join(" " if unicodedata.category(letter)[0] in "PC" else letter for letter in text).split()
    return tuple(word.removesuffix("s") or word for word in words if word not in _ARTICLES or len(words) == 1)


class PartList:
    """What the labels of each of `classes` mean. It is read from a CSV file with a row for each part."""

    def __init__(self, path: Path, classes: Sequence[str]) -> None:
        self._meanings: dict[str, dict[Words, Meaning]] = {name: {} for name in classes}
        for line, row in _rows(path):
            # A class such as -1 was written with an apostrophe, to keep it from becoming a formula.
            place = max(class_numbers([row["class"], row["class"].removeprefix("'")], classes))
            if place >= 0:
                self._add(self._meanings[classes[place]], row, f"{path}:{line}")
            else:
                _log.warning(f"{path}: the study has no class {row['class']!r}, so its parts are not used.")

    def parts_of(self, class_name: str) -> set[str]:
        return {meaning.part for meaning in self._meanings[class_name].values() if meaning.part}

    def meaning_of(self, label: str, class_name: str) -> Meaning:
        """The label must be listed, but may add the class's name, as "cup handle" and "handle of the cup" do.

        Nothing looser is matched, since "the bit under the handle" is no handle.
        """
        meanings, words = self._meanings[class_name], words_of(label)
        if words in meanings:
            return meanings[words]
        name = words_of(class_name)
        for term, meaning in meanings.items():
            if words == (*name, *term):
                return meaning
            if words == (*term, "of", *name):
                return Meaning(meaning.part, is_description=True)
        return Meaning(None, is_description=len(words) >= _WORDS_OF_A_DESCRIPTION, is_matched=False)

    @staticmethod
    def _add(meanings: dict[Words, Meaning], row: Mapping[str, str], where: str) -> None:
        part = row["part"] or None
        names = [row["part"], *labels_in(row["synonyms"])] if part else labels_in(row["synonyms"])
        for terms, is_description in ((names, False), (labels_in(row["descriptions"]), True)):
            meaning = Meaning(part, is_description)
            for term in terms:
                if meanings.setdefault(words_of(term), meaning) != meaning:
                    raise SketchExplainError(f"{where}: {term!r} has two meanings in the class {row['class']!r}")


def write_part_list(path: Path, parts: Mapping[str, Sequence[str]]) -> None:
    """A list to fill in, from the parts that are known of each class. A class without any gets an empty row."""
    rows = [{"class": name, "part": part} for name, known in parts.items() for part in known or [""]]
    write_table(path, _COLUMNS, rows)


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Each row that is not blank, with the number of its line."""
    rows = []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file)
            if not {"class", "part"} <= set(reader.fieldnames or ()):
                raise SketchExplainError(f"{path}: the first line must be {','.join(_COLUMNS)}")
            for row in reader:
                if None in row:
                    raise SketchExplainError(f"{path}:{reader.line_num}: too many cells; put semicolons between terms")
                cells = {column: (row.get(column) or "").strip() for column in _COLUMNS}
                if any(cells.values()):
                    rows.append((reader.line_num, cells))
    except OSError as error:
        raise SketchExplainError(f"{path}: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error) as error:
        raise SketchExplainError(f"{path}: not a CSV file in UTF-8 ({error})") from None
    return rows
