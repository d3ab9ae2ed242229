"""From a model, methods and data to a questionnaire."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from sketchexplain.analysis.sampling import places_in_class, sampled_rows
from sketchexplain.analysis.study.files import KEY, LONGEST_ANSWER, PARTS, QUESTIONNAIRE, Key, Question
from sketchexplain.analysis.study.options import StudyOptions
from sketchexplain.analysis.study.part_list import write_part_list
from sketchexplain.analysis.study.pictures import own_picture, shaded_picture
from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike, results_folder
from sketchexplain.common.labels import class_number
from sketchexplain.common.options import configured
from sketchexplain.common.safe_text import encodable
from sketchexplain.drawing.encoding import data_address
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.inference.held_out import HeldOut, held_out
from sketchexplain.methods.controls import Control, installed_controls
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.explaining import explain
from sketchexplain.methods.suitability import Method, find_explainer
from sketchexplain.models.acceptance import with_strokes
from sketchexplain.models.batching import all_logits
from sketchexplain.models.loading import default_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_USUAL_CLASS_COUNT = 7  # as in the paper
_MOST_QUESTIONS = 500
_TRIES_FOR_EACH_DRAWING = 50
_TEMPLATE = Path(__file__).with_name("questionnaire.html")
_log = logging.getLogger("sketchexplain")


@dataclass(frozen=True)
class Study:
    """A questionnaire's `pictures`, the `key` to what each shows, and each class's `parts` that the data names."""

    key: Key
    pictures: Sequence[Image.Image] = field(repr=False)
    parts: Mapping[str, Sequence[str]] = field(repr=False)

    def save(self, out: PathLike | None = None) -> Path:
        """Writes `questionnaire.html` to send out, and `key.json` and `parts.csv` to keep. Returns their folder.

        That is `out`, or a numbered folder inside it if it holds anything already.
        """
        folder = results_folder(out)
        (folder / KEY).write_text(self.key.model_dump_json(indent=1), encoding="utf-8")
        write_part_list(folder / PARTS, self.parts)
        (folder / QUESTIONNAIRE).write_text(self._page(), encoding="utf-8")
        return folder

    def _page(self) -> str:
        questions = [
            {"className": question.class_name, "picture": data_address(picture)}
            for question, picture in zip(self.key.questions, self.pictures, strict=True)
        ]
        template = jinja2.Environment(autoescape=True).from_string(_TEMPLATE.read_text("utf-8"))
        return template.render(study=self.key.study, questions=questions, longest_answer=LONGEST_ANSWER)


def make_study(
    data: PathLike | Sequence[Sketch],
    methods: Sequence[Method],
    model: Classifier | PathLike | None = None,
    *,
    classes: Sequence[str] | None = None,
    include_seen: bool = False,
    seed: int = 0,
    on_bad: OnBad = refuse,
    **options: Any,
) -> Study:
    """A questionnaire that asks readers to name the parts that each method, and each control, highlights.

    It follows the user study of the BagNet sketch paper. The drawings are a seeded sample of those that the model has
    not seen and gets right. Without `classes`, seven are drawn at random. `options` are the fields of `StudyOptions`.

        sx.make_study("quickdraw", ["grad-cam", "segment-shapley"], classes=["car", "face"]).save("study")
    """
    settings = configured(StudyOptions(), options, "study make")
    explainers = _with_controls([methods] if isinstance(methods, str) else methods)
    held = held_out(
        data,
        [] if model is None else [model],
        classes=classes,
        include_seen=include_seen,
        defaults=lambda pictures: [default_model(pictures, explainers[0], _needs_of(explainers))],
        on_bad=on_bad,
    )
    for note in held.notes():
        _log.warning(note)
    (classifier,) = held.models
    AnswerTally(classifier).try_on(held.data, held.rows).log_warning()
    drawings = _drawings(held, classes, settings.per_class, seed)
    if (count := len(drawings) * len(explainers)) > _MOST_QUESTIONS:
        raise SketchExplainError(
            f"that makes {count:,} questions, and the limit is {_MOST_QUESTIONS}; lower --per-class, or give --classes"
        )

    asked = [pair for each in explainers for pair in _questions(drawings, each, classifier, settings, seed)]
    # The page shuffles again for each reader. This shuffle keeps the order in its source from giving a method away.
    shuffled = [asked[place] for place in np.random.default_rng(seed).permutation(len(asked))]
    questions, pictures = [question for question, _ in shuffled], [picture for _, picture in shuffled]
    key = Key(
        version=1,
        study=_digest(questions, pictures),
        model=encodable(classifier.info.name),
        options=asdict(settings) | {"seed": seed, "methods": {each.name: asdict(each) for each in explainers}},
        questions=questions,
    )
    return Study(key, pictures, _named_parts(drawings, classifier))


def _with_controls(methods: Sequence[Method]) -> list[Explainer]:
    asked = [find_explainer(method) for method in methods]
    names = [explainer.name for explainer in asked]
    if not names or len(set(names)) < len(names):
        raise SketchExplainError("name at least one method, and each only once")
    return asked + [control for control in installed_controls() if control.name not in names]


def _needs_of(explainers: Sequence[Explainer]) -> list[Any]:
    return [protocol for explainer in explainers for protocol in explainer.needs]


def _drawings(held: HeldOut, classes: Sequence[str] | None, per_class: int, seed: int) -> SketchSet:
    """Up to `per_class` correctly predicted drawings of each class."""
    (model,) = held.models
    labels = held.data.class_numbers(model.classes)[held.rows]
    if classes is None:
        wanted = np.random.default_rng(seed).permutation(np.unique(labels))[:_USUAL_CLASS_COUNT]
    else:
        wanted = np.unique([class_number(name, model.classes) for name in classes])
    rows = sampled_rows(labels, _TRIES_FOR_EACH_DRAWING * per_class, seed)
    rows = rows[np.isin(labels[rows], wanted)]
    rows = rows[all_logits(model, held.data[held.rows[rows]]).argmax(1) == labels[rows]]
    rows = rows[places_in_class(labels[rows]) < per_class]
    if not len(rows):
        raise SketchExplainError(f"{model.info.name} gets none of the drawings right, so there is nothing to ask about")
    for label in wanted:
        if (found := np.count_nonzero(labels[rows] == label)) < per_class:
            _log.warning(f"Only {found} correctly predicted drawings of {model.classes[label]} were found.")
    return held.data[held.rows[rows]]


def _questions(
    drawings: SketchSet, explainer: Explainer, model: Classifier, settings: StudyOptions, seed: int
) -> list[tuple[Question, Image.Image]]:
    """One method's question and picture for each drawing."""
    is_control, is_shaded = isinstance(explainer, Control), settings.look == "shaded"
    if is_shaded and is_control:
        drawings = with_strokes(drawings)  # a control must rate the lines that are shaded, not a picture's pixels
    asked = []
    explanations = explain(drawings, explainer, model, seed=seed)
    for explanation, label in zip(explanations, drawings.class_numbers(model.classes), strict=True):
        question = Question(
            class_name=encodable(model.classes[label]),
            method=explainer.name,
            is_control=is_control,
            source=encodable(explanation.sketch.source),
        )
        picture = shaded_picture(explanation, settings.shaded_share, seed) if is_shaded else own_picture(explanation)
        asked.append((question, picture))
    return asked


def _named_parts(drawings: SketchSet, model: Classifier) -> dict[str, list[str]]:
    parts: dict[str, set[str]] = {}
    for drawing, label in zip(drawings, drawings.class_numbers(model.classes), strict=True):
        parts.setdefault(encodable(model.classes[label]), set()).update(drawing.parts or ())
    return {name: sorted(known) for name, known in parts.items()}


def _digest(questions: Sequence[Question], pictures: Sequence[Image.Image]) -> str:
    """The same for a study that is made again, and different for any other."""
    digest = hashlib.sha256(json.dumps([(each.class_name, each.method) for each in questions]).encode())
    for picture in pictures:
        digest.update(picture.tobytes())
    return digest.hexdigest()[:16]
