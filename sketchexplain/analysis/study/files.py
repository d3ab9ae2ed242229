"""The study's two JSON formats: the key that the researcher keeps, and the answers that a reader sends back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike

KEY, PARTS, QUESTIONNAIRE = "key.json", "parts.csv", "questionnaire.html"
LONGEST_ANSWER = 1000
_LARGEST_FILE = 10_000_000
Format = TypeVar("Format", bound=BaseModel)


class Question(BaseModel, strict=True):
    """What one picture of the questionnaire shows. `source` names the drawing."""

    class_name: str
    method: str
    is_control: bool
    source: str


class Key(BaseModel, strict=True):
    """What the questionnaire hides. `study` tells its answers from another study's; they count `questions` from 0."""

    version: Literal[1]
    study: str
    model: str
    options: dict[str, object]
    questions: list[Question] = Field(min_length=1)

    @property
    def classes(self) -> list[str]:
        return sorted({question.class_name for question in self.questions})


class Answer(BaseModel, strict=True):
    question: int
    text: str = Field(max_length=LONGEST_ANSWER)


class AnswerSheet(BaseModel, strict=True):
    """One reader's answers, in the order in which they were asked. `reader` is random, and `save` counts from 1."""

    version: Literal[1]
    study: str
    reader: str
    save: int
    answers: list[Answer]


@dataclass(frozen=True)
class Returns:
    """The answer sheets that count, by file, and a sentence for each file that does not."""

    sheets: dict[Path, AnswerSheet]
    refused: list[str]


def read_key(folder: Path) -> Key:
    if not (folder / KEY).is_file():
        raise SketchExplainError(f"{folder}: not a folder that `study make` wrote; it has no {KEY}")
    return _read(folder / KEY, Key, "a study's key")


def read_answers(paths: Iterable[PathLike], key: Key) -> Returns:
    """Of several files from one reader, the one that was saved last counts."""
    found: list[tuple[Path, AnswerSheet]] = []
    refused = []
    for path in _files(paths):
        try:
            found.append((path, _read_sheet(path, key)))
        except SketchExplainError as error:
            refused.append(str(error))
    counted: dict[str, Path] = {}
    sheets = {}
    for path, sheet in sorted(found, key=lambda pair: -pair[1].save):
        if sheet.reader in counted:
            refused.append(f"{path}: repeated; it is from the same reader as {counted[sheet.reader]}")
        else:
            counted[sheet.reader], sheets[path] = path, sheet
    return Returns(dict(sorted(sheets.items())), refused)


def _files(paths: Iterable[PathLike]) -> Iterator[Path]:
    for path in map(Path, paths):
        if not path.exists():
            raise SketchExplainError(f"{path}: no such file or folder")
        inside: Sequence[Path] = sorted(path.rglob("[!.]*.json")) if path.is_dir() else [path]
        yield from (each for each in inside if each.name != KEY)


def _read_sheet(path: Path, key: Key) -> AnswerSheet:
    sheet = _read(path, AnswerSheet, "a file of answers")
    if sheet.study != key.study:
        raise SketchExplainError(f"{path}: it answers another study's questionnaire")
    if sorted(answer.question for answer in sheet.answers) != list(range(len(key.questions))):
        raise SketchExplainError(f"{path}: damaged; it must answer each of the {len(key.questions)} questions once")
    return sheet


def _read(path: Path, form: type[Format], noun: str) -> Format:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise SketchExplainError(f"{path}: over {_LARGEST_FILE // 10**6} MB, so it is not {noun}")
        return form.model_validate_json(path.read_bytes())
    except OSError as error:
        raise SketchExplainError(f"{path}: {error.strerror}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise SketchExplainError(f"{path}: damaged, or not {noun} ({cause})") from None
