"""What an analysis is given: the model, the sketches that it may use, and a folder for its files."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sketchexplain.analysis.progress import OnStep, reporting
from sketchexplain.analysis.sampling import sample_per_class
from sketchexplain.common import distributed
from sketchexplain.common.errors import OnBad
from sketchexplain.common.files import PathLike, results_folder
from sketchexplain.common.runs import RUN
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.inference.held_out import held_out
from sketchexplain.models.acceptance import with_strokes
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

T = TypeVar("T")


@dataclass
class AnalysisJob:
    """One run of an analysis on `model`, which has the protocols that the analysis needs.

    `seed` seeds all sampling. After a call to `sketches`, `left_out`
    counts the sketches that were dropped because the model has seen them.
    """

    model: Any
    data: PathLike | Sequence[Sketch]
    classes: Sequence[str] | None
    seed: int
    include_seen: bool
    out: PathLike | None
    resume: bool
    shared: bool  # whether every process of a torchrun runs this job
    on_bad: OnBad
    on_step: OnStep
    left_out: int = field(default=0, init=False)
    made_folder: Path | None = field(default=None, init=False)

    def sketches(self, per_class: int | None = None) -> SketchSet:
        """The sketches to measure on: those of the test split, or of all the data, that the model has not seen.

        `per_class` takes a seeded sample of each class. Pictures are traced into strokes.
        """
        held = held_out(
            self.data, [self.model], classes=self.classes, include_seen=self.include_seen, on_bad=self.on_bad
        )
        self.left_out = held.left_out
        for note in held.notes():
            self.tell(note)
        AnswerTally(self.model).try_on(held.sketches).log_warning()
        if per_class is None:
            return with_strokes(held.sketches)
        return with_strokes(sample_per_class(held.sketches, self.model.classes, per_class, self.seed))

    def training_sketches(self) -> SketchSet:
        """The training split, or all the data, seen or not. Fit things on these, and measure nothing."""
        held = held_out(
            self.data, [self.model], classes=self.classes, splits=("train",), include_seen=True, on_bad=self.on_bad
        )
        return with_strokes(held.sketches)

    @property
    def folder(self) -> Path:
        """Where to write. It is made on first use, and is empty unless a run is being resumed."""
        if self.made_folder is None:
            folder = self._chosen_folder() if distributed.is_main() else Path()
            self.made_folder = distributed.gathered(folder)[0] if self.shared else folder
        return self.made_folder

    def progress(self, items: Sequence[T], doing: str) -> Iterator[T]:
        """Loops over `items` under a progress bar that is labelled `doing`."""
        return reporting(items, doing, self.on_step)

    def tell(self, text: str) -> None:
        """Tells the user something, through the logger `sketchexplain`, which the command line prints."""
        logging.getLogger("sketchexplain").info("%s", text)

    def _chosen_folder(self) -> Path:
        if self.resume and self.out and (Path(self.out) / RUN).exists():
            return Path(self.out)
        return results_folder(self.out)
