"""What `explain` prints and saves."""

from __future__ import annotations

import json
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import Any

import sketchexplain as sx
from sketchexplain_cli import console
from sketchexplain_cli.score_table import say_scores
from sketchexplain_cli.web.report import RunPage

# Drawing pictures takes longer than most methods, so a long run shares it out. A short one would only wait for that.
_SAVED_BEFORE_SHARING, _MOST_WORKERS, _MOST_WAITING = 24, 4, 64


class Report:
    """Prints explanations and saves them, in order. The folder is made only once there is something to put in it."""

    def __init__(
        self,
        out: Path | None,
        as_json: bool,
        inputs: Sequence[str],
        models: Sequence[sx.Classifier],
        names_models: bool,
    ) -> None:
        self.folder: Path | None = None
        self._out, self._as_json, self._inputs, self._models = out, as_json, inputs, models
        self._model_tags = _model_tags(models) if names_models else {}
        self._page: RunPage | None = None
        self._saved_count = 0
        self._workers: ProcessPoolExecutor | None = None
        self._waiting: deque[tuple[int, sx.Explanation, Future[list[str]]]] = deque()

    def __enter__(self) -> Report:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._finish_all_but(0)
            if self._page:
                self._page.finish()
        finally:
            if self._workers:
                self._workers.shutdown(cancel_futures=True)

    def add(self, number: int, explanations: Sequence[sx.Explanation]) -> None:
        """The explanations of one sketch, which is the run's `number`th."""
        if self._as_json and not self._out:
            for explanation in explanations:
                self._record(explanation.summary())
            return
        if not self.folder:
            self.folder = sx.results_folder(self._out)
            self._page = RunPage(self.folder, self._inputs, self._models)
        sketch_name = f"{number:04}-{sx.safe_name(explanations[0].source_class)}"
        # Where some method saw the picture's own ink, that shows more of the reading than the traced strokes do.
        sketch = max((explanation.sketch for explanation in explanations), key=lambda sketch: sketch.from_image)
        if sketch.from_image or sketch.traced:
            sx.reading_picture(sketch).save(self.folder / f"{sketch_name}-read.png")
        for explanation in explanations:
            name = f"{sketch_name}-{sx.safe_name(explanation.method)}{self._model_tags.get(explanation.model, '')}"
            self._save(number, explanation, self.folder / name)

    def add_scores(self, scores: Sequence[sx.Score]) -> None:
        """A method's closing score, then the controls'."""
        self._finish_all_but(0)
        own, *controls = scores
        if own.count:
            if self._page:
                self._page.add_scores(scores)
            self._record(own.summary() | {"controls": {control.method: control.summary() for control in controls}})
            if not self._as_json:
                say_scores(scores)

    def add_warning(self, text: str) -> None:
        """Something that a reader of the page must know about the whole run."""
        if self._page:
            self._page.add_warning(text)

    def _save(self, number: int, explanation: sx.Explanation, stem: Path) -> None:
        self._saved_count += 1
        if self._saved_count <= _SAVED_BEFORE_SHARING or not _travels(explanation):
            self._finish_all_but(0)
            self._announce(number, explanation, _saved(explanation, stem))
        else:
            self._workers = self._workers or _started_workers()
            self._waiting.append((number, explanation, self._workers.submit(_saved, explanation, stem)))
            self._finish_all_but(_MOST_WAITING)

    def _finish_all_but(self, count: int) -> None:
        while self._waiting and (len(self._waiting) > count or self._waiting[0][2].done()):
            number, explanation, files = self._waiting.popleft()
            self._announce(number, explanation, files.result())

    def _announce(self, number: int, explanation: sx.Explanation, files: list[str]) -> None:
        assert self._page
        self._page.add(number, explanation, files)
        self._record(explanation.summary() | {"files": files})
        if not self._as_json:
            console.say("  ".join(_description(explanation, names_model=bool(self._model_tags))))

    def _record(self, summary: dict[str, Any]) -> None:
        if self.folder:
            with (self.folder / "results.ndjson").open("a", encoding="utf-8") as results:
                results.write(json.dumps(summary) + "\n")
        if self._as_json:
            console.say_json(summary)


def _saved(explanation: sx.Explanation, stem: Path) -> list[str]:
    return [path.name for path in explanation.save(stem)]


def _started_workers() -> ProcessPoolExecutor:
    # They are spawned, since a fork of a process that runs torch's threads may hang. Ctrl-C is the parent's to handle.
    return ProcessPoolExecutor(
        min(_MOST_WORKERS, os.cpu_count() or 1),
        multiprocessing.get_context("spawn"),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )


def _travels(explanation: sx.Explanation) -> bool:
    """Whether a worker can rebuild its parts, which it can for the kinds that a plugin offers."""
    return all(part.kind in sx.installed().entries("parts") for part in explanation.parts)


def _model_tags(models: Sequence[sx.Classifier]) -> dict[str, str]:
    """For each model, the piece of a file's name that tells it from the others."""
    names = [sx.safe_name(Path(model.info.name).name) for model in models]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{name}-{place}" for place, name in enumerate(names, 1)]
    return {model.info.name: f"-{name}" for model, name in zip(models, names, strict=True)}


def _description(explanation: sx.Explanation, names_model: bool) -> Iterator[str]:
    yield explanation.sketch.source
    if names_model:
        yield explanation.model
    if not explanation.has_target:
        yield explanation.method
    else:
        rival = "" if explanation.against is None else f" against {explanation.against}"
        yield f"{explanation.method} for {explanation.target}{rival}"
    if trajectory := explanation.find(sx.Trajectory):
        yield f"confidence {trajectory.confidence[0, 0]:.1%} -> {trajectory.confidence[0, -1]:.1%}"
    else:
        yield f"predicted {explanation.prediction}"
    if explanation.right is False:
        yield f"(labelled {explanation.sketch.label})"
    yield from explanation.notes
