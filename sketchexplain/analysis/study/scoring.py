"""From readers' answers to the paper's two figures."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.analysis.study.figures import Counts, StudyFigures, figures_of
from sketchexplain.analysis.study.files import PARTS, Key, Question, Returns, read_answers, read_key
from sketchexplain.analysis.study.part_list import Meaning, PartList, Words, labels_in, words_of
from sketchexplain.analysis.study.tables import write_table
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike, results_folder

_LABEL_COLUMNS = ("file", "question", "class", "method", "label", "part", "description", "matched")
_UNMATCHED_COLUMNS = ("class", "label", "count")


@dataclass(frozen=True)
class Label:
    """One thing that a reader wrote under one picture. `number` is the question's."""

    file: Path
    number: int
    question: Question
    text: str
    meaning: Meaning

    def summary(self) -> dict[str, Any]:
        asked = (str(self.file), self.number, self.question.class_name, self.question.method)
        answered = (self.text, self.meaning.part, self.meaning.is_description, self.meaning.is_matched)
        return dict(zip(_LABEL_COLUMNS, asked + answered, strict=True))


@dataclass(frozen=True)
class StudyScores:
    """The `figures` of each method, first over all classes and then for each, from the answers of `readers` people.

    `labels` is all that they wrote. `refused` names each file that was not counted, and why. `classes_without_parts`
    have no part in the list, and so no share of parts identified.
    """

    figures: Sequence[StudyFigures] = field(repr=False)
    labels: Sequence[Label] = field(repr=False)
    readers: int
    refused: Sequence[str]
    classes_without_parts: Sequence[str]

    def unmatched(self) -> list[dict[str, Any]]:
        """The `class`, `label` and `count` of what the list does not know yet, the commonest first.

        The method is left out, so that whoever sorts them cannot favour one.
        """
        spellings: dict[tuple[str, Words], str] = {}
        counts: Counter[tuple[str, str]] = Counter()
        for label in self.labels:
            if not label.meaning.is_matched:
                name = label.question.class_name
                counts[name, spellings.setdefault((name, words_of(label.text)), label.text)] += 1
        ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        return [dict(zip(_UNMATCHED_COLUMNS, (name, text, count), strict=True)) for (name, text), count in ranked]

    def save(self, out: PathLike | None = None) -> Path:
        """Writes `scores.csv`, `unmatched.csv` and `labels.csv`. Returns their folder.

        That is `out`, or a numbered folder inside it if it holds anything already.
        """
        folder, rows = results_folder(out), [each.summary() for each in self.figures]
        write_table(folder / "scores.csv", list(rows[0]), rows)
        write_table(folder / "unmatched.csv", _UNMATCHED_COLUMNS, self.unmatched())
        write_table(folder / "labels.csv", _LABEL_COLUMNS, (label.summary() for label in self.labels))
        return folder


def score_study(
    study: PathLike, answers: PathLike | Iterable[PathLike], *, parts: PathLike | None = None, seed: int = 0
) -> StudyScores:
    """Scores the answer files, or folders of them, to the study in the folder that `Study.save` wrote.

    `parts` is the list of each class's parts, by default that folder's `parts.csv`. `seed` draws the resamples.

        scores = sx.score_study("study", "answers")
        print([(each.method, each.identified.value) for each in scores.figures if each.class_name is None])
    """
    key = read_key(Path(study))
    part_list = PartList(Path(parts or Path(study, PARTS)), key.classes)
    returns = read_answers([answers] if isinstance(answers, str | os.PathLike) else answers, key)
    if not returns.sheets:
        raise SketchExplainError("; ".join(["there is no file of answers to count", *returns.refused[:5]]))
    labels = _sorted_labels(returns, key, part_list)
    counts = _counts(labels, list(returns.sheets), key, part_list)
    without_parts = [name for name in key.classes if not part_list.parts_of(name)]
    return StudyScores(figures_of(counts, key, seed), labels, len(returns.sheets), returns.refused, without_parts)


def _sorted_labels(returns: Returns, key: Key, part_list: PartList) -> list[Label]:
    labels = []
    for file, sheet in returns.sheets.items():
        for answer in sheet.answers:
            question = key.questions[answer.question]
            for text in labels_in(answer.text):
                meaning = part_list.meaning_of(text, question.class_name)
                labels.append(Label(file, answer.question, question, text, meaning))
    return labels


def _counts(labels: Sequence[Label], files: Sequence[Path], key: Key, part_list: PartList) -> Counts:
    readers = {file: number for number, file in enumerate(files)}
    written, descriptions, unmatched, identified = np.zeros((4, len(files), len(key.questions)), int)
    for label in labels:
        cell = readers[label.file], label.number
        written[cell] += 1
        descriptions[cell] += label.meaning.is_description
        unmatched[cell] += not label.meaning.is_matched
    # A part counts once under a picture, however many labels name it.
    for file, number, _ in {(each.file, each.number, each.meaning.part) for each in labels if each.meaning.part}:
        identified[readers[file], number] += 1
    listed = np.array([len(part_list.parts_of(question.class_name)) for question in key.questions])
    return Counts(written, descriptions, unmatched, identified, listed)
