"""`find_wrapping`: from a bare model and a few labelled sketches to the settings that it reads best with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, get_args

import numpy as np
import torch

from sketchexplain.common.errors import OnBad, SketchExplainError, refuse, unknown_name
from sketchexplain.common.files import PathLike
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.inference.held_out import held_out
from sketchexplain.inference.wrap_search.contest import Contest, Entry
from sketchexplain.inference.wrap_search.pictures import PictureSpace
from sketchexplain.inference.wrap_search.sequences import SequenceSpace
from sketchexplain.inference.wrap_search.space import Settings, Space
from sketchexplain.models.batching import all_logits
from sketchexplain.models.protocols import Classifier, ModelInfo
from sketchexplain.models.vector.rows import RowFormat
from sketchexplain.models.wrapping.black_box import BlackBox
from sketchexplain.models.wrapping.class_list import class_list
from sketchexplain.models.wrapping.forms import Held, held_model
from sketchexplain.models.wrapping.outputs import WrongOutput
from sketchexplain.models.wrapping.raster import PictureLayout
from sketchexplain.models.wrapping.settings import PictureFormat
from sketchexplain.models.wrapping.vector import RowLayout
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_EITHER_KEYWORDS = {"layout", "output"}
_PICTURE_KEYWORDS = {each.name for each in fields(PictureFormat)} | {"image_size", "mean", "std", "layer"}
_ROW_KEYWORDS = {each.name for each in fields(RowFormat)} | {"pass_lengths", "pass_mask"}
_READING_WELL, _MORE_THAN_GUESSING = 0.5, 0.15


@dataclass(frozen=True)
class Wrapping:
    """What `find_wrapping` found: the wrapped `model`, and the `settings` for `function` that make it.

    `accuracy` is measured on the `count` sketches that chose the settings, so it is a little too good.
    `classes_were_sorted` says that the model's scores are in alphabetical order, and not in the order given.
    `warning` is set, and logged, if the model is near chance even so.
    """

    model: Classifier
    function: str
    settings: dict[str, Any]
    accuracy: float
    count: int
    tried: int
    classes_were_sorted: bool
    warning: str | None

    def code(self, network: str = "network", classes: str = "classes") -> str:
        """The line that wraps the model, for variables of these names."""
        if self.classes_were_sorted:
            by_case = list(self.model.classes) == sorted(self.model.classes)
            classes = f"sorted({classes})" if by_case else f"sorted({classes}, key=str.casefold)"
        keywords = [f"{name}={value!r}".replace("'", '"') for name, value in self.settings.items()]
        return f"model = sx.{self.function}({', '.join([network, classes, *keywords])})"

    def summary(self) -> dict[str, Any]:
        """What `sketchexplain wrap --json` prints."""
        keys = ("function", "settings", "accuracy", "count", "tried", "classes_were_sorted", "warning")
        return {key: getattr(self, key) for key in keys} | {"classes": list(self.model.classes), "code": self.code()}

    def __str__(self) -> str:
        return f"# {self.accuracy:.1%} right on {self.count:,} sketches\n{self.code()}"


@torch.inference_mode(False)
def find_wrapping(
    network: Any,
    classes: Sequence[str],
    data: PathLike | Sequence[Sketch],
    *,
    limit: int = 300,
    seed: int = 0,
    on_bad: OnBad = refuse,
    on_progress: Callable[[int], object] = lambda tried: None,
    **fixed: Any,
) -> Wrapping:
    """Searches for the preprocessing that a model was trained with, by how well it reads labelled sketches.

    `network` is anything that `wrap_raster` or `wrap_vector` takes; which of the two suits it is found too. At most
    `limit` sketches of `data` are used, from its `valid` split if it has one. Settings that you know can be `fixed`.

    Example:
        found = find_wrapping(network, classes, "doodles", image_size=28)
        print(found)  # its accuracy, and the line to paste
        explain("cat.png", "sli", found.model)
    """
    classes = class_list(classes)
    held = held_model(network, classes)
    spaces = _spaces(held, classes, fixed)
    sketches = _sample(data, classes, held.name, limit, seed, on_bad)
    orders = [list(classes), sorted(classes), sorted(classes, key=str.casefold)]
    contest = Contest(sketches, [sketches.class_numbers(order) for order in orders], on_progress)

    start = _best_start(contest, spaces, chance=1 / len(classes))
    if start is None:
        raise _nothing_runs(held.name, spaces)
    best = contest.improved(start)
    settings = best.space.tidied(best.settings)
    model = best.space.wrap(network, orders[contest.order], **settings)
    accuracy = float((all_logits(model, sketches).argmax(1) == contest.labels).mean())
    warning = AnswerTally(model).try_on(sketches).log_warning()
    function, were_sorted = best.space.wrap.__name__, contest.order > 0
    return Wrapping(model, function, settings, accuracy, len(sketches), contest.entry_count, were_sorted, warning)


def _spaces(held: Held, classes: Sequence[str], fixed: Settings) -> list[Space]:
    """Those that have all the settings which the user fixed."""
    for name in fixed.keys() - _PICTURE_KEYWORDS - _ROW_KEYWORDS - _EITHER_KEYWORDS:
        raise unknown_name("setting", name, _PICTURE_KEYWORDS | _ROW_KEYWORDS | _EITHER_KEYWORDS)
    spaces: list[Space] = []
    if fixed.keys() <= _PICTURE_KEYWORDS | _EITHER_KEYWORDS and fixed.get("layout") in (None, *get_args(PictureLayout)):
        spaces.append(PictureSpace(held, classes, fixed))
    if fixed.keys() <= _ROW_KEYWORDS | _EITHER_KEYWORDS and fixed.get("layout") in (None, *get_args(RowLayout)):
        spaces.append(SequenceSpace(held, classes, fixed))
    if not spaces:
        raise SketchExplainError(f"neither wrap_raster nor wrap_vector takes all of the settings {fixed}")
    return spaces


def _sample(
    data: PathLike | Sequence[Sketch], classes: Sequence[str], name: str, limit: int, seed: int, on_bad: OnBad
) -> SketchSet:
    """In random order, so that the first few already stand for all."""
    if limit < 1:
        raise SketchExplainError(f"the limit must be at least 1, not {limit}")
    takes_anything = BlackBox(classes, ModelInfo(name, reads_images=True), lambda sketches: torch.empty(0))
    splits = ("valid", "train", "test")
    sketches = held_out(data, [takes_anything], splits=splits, per_class=limit, on_bad=on_bad).sketches
    return sketches[np.random.default_rng(seed).permutation(len(sketches))[:limit]]


def _best_start(contest: Contest, spaces: list[Space], chance: float) -> Entry | None:
    """Stops at a group of starts that already reads well. The slow scans are for a model that so far only guesses."""
    usual = ((space, starts) for space in spaces for starts in space.usual_starts())
    worth_scanning = (space for space in spaces if not any(other.has_run for other in spaces if other is not space))
    unusual = ((space, starts) for space in worth_scanning for starts in space.unusual_starts())
    best, skill = None, 0.0  # skill is the share of the way from chance to no mistakes
    for groups in (usual, unusual):
        for space, starts in groups:
            entries = [contest.entry(space, settings) for settings in starts]
            best = contest.best_of([*entries, best] if best else entries)
            skill = (contest.accuracy(best) - chance) / (1 - chance)
            if skill > _READING_WELL:
                break
        if skill > _MORE_THAN_GUESSING:
            break
    return best if best and best.model else None


def _nothing_runs(name: str, spaces: list[Space]) -> SketchExplainError:
    failures = [space.failure for space in spaces if space.failure]
    for failure in failures:
        if isinstance(failure, WrongOutput):
            return failure
    return SketchExplainError(
        f"{name} takes none of the pictures or sequences that were tried. Give its image_size (rows, columns) or "
        f"pad_to, or use wrap_function. For example, {failures[0]}"
    )
