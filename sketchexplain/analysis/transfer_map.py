"""Figures 6 and 14 of SketchXAI: how well each class's strokes can be moved into every other class."""

import csv
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sketchexplain.analysis.analysis import AnalysisResult
from sketchexplain.analysis.job import AnalysisJob
from sketchexplain.common import distributed
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import atomically
from sketchexplain.common.runs import claim_run
from sketchexplain.common.safe_text import spreadsheet_safe
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.drawing.plots import chart, class_matrix
from sketchexplain.explanations.parts.trajectory import Trajectory
from sketchexplain.methods.explainer import Explainer
from sketchexplain.methods.findings import explain_batch
from sketchexplain.methods.suitability import check_support, find_explainer
from sketchexplain.models.batching import all_logits
from sketchexplain.sketches.canvas import ink_kept
from sketchexplain.sketches.sketchset import SketchSet

_RUNS_AT_ONCE = 300
_EXAMPLES, _EXTREMES = 6, 3


@dataclass(frozen=True)
class _Transfers:
    """How the transfers from one source class ended."""

    confidence: np.ndarray  # in the target, [sketches, targets]
    ink_kept: np.ndarray  # [sketches, targets]
    layouts: np.ndarray  # the first sketch's locations, [targets, strokes, 2]
    steps: np.ndarray  # one number: how many SLI took, which it chooses for itself by default


def transfer_map(job: AnalysisJob, per_class: int, sli_options: Mapping[str, Any]) -> AnalysisResult:
    """Transfers every sketch to every class that the data holds. Finished source classes are kept on disk."""
    model, sli = job.model, find_explainer("sli", sli_options).resolved(target_given=True)
    check_support(sli, model)
    sketches = job.sketches(per_class)
    labels = sketches.class_numbers(model.classes)
    targets = np.unique(labels)
    if len(targets) < 2:
        raise SketchExplainError("a transfer map needs sketches of at least two classes")
    folder, settings = job.folder, asdict(sli)
    identity = {
        "data": [f"{int(sketches.fingerprints().sum()):x}"],
        "model": all_logits(model, sketches[:1]).astype(float).round(2).tolist(),
    }
    claim_run(folder, identity | settings | {"seed": job.seed})
    job.tell(f"Working in {folder}; if this is stopped, go on with --out {folder} --resume")

    (folder / "sources").mkdir(exist_ok=True)
    paths = {source: folder / "sources" / f"{source}.npz" for source in targets.tolist()}
    for source in job.progress(list(paths)[distributed.rank() :: distributed.size()], "transferring each class"):
        of_class = sketches[labels == source]
        if not _is_finished(paths[source], of_class, len(targets)):
            if paths[source].exists():
                job.tell(f"{paths[source]} is damaged or outdated, so its transfers are run again.")
            _save(_transfer_class(job, sli, of_class, targets), paths[source])
    distributed.gathered(None)  # wait until every process has saved its classes
    sources = [_load(path) for path in paths.values()]

    names = [model.classes[target] for target in targets]
    confidence = np.stack([source.confidence.mean(0) for source in sources])
    from_others = (confidence.sum(0) - confidence.diagonal()) / (len(targets) - 1)
    ranking = np.argsort(-from_others, kind="stable")
    record = {
        "model": model.info.name,
        "loss": model.info.training.get("loss"),
        "optimizer": settings["optimizer"],
        "steps": int(sources[0].steps),
        "count": len(sketches),
        "left_out": job.left_out,
        "ink_kept": round(float(np.concatenate([source.ink_kept for source in sources]).mean()), 4),
        "classes": names,
        "confidence": confidence.astype(float).round(4).tolist(),
        "targets": {names[target]: round(float(from_others[target]), 4) for target in ranking},
    }
    if distributed.is_main():
        _write_tables(record, folder)
        _plot(confidence, names, ranking, folder / "transfer-map.png")
        firsts = sketches[np.unique(labels, return_index=True)[1]]
        _draw_examples(firsts, sources, names, ranking).save(folder / "examples.png")
    rows = [(name, f"{value:.1%}") for name, value in record["targets"].items()]
    return AnalysisResult([record], ("target", "mean confidence from other classes"), rows)


def _transfer_class(job: AnalysisJob, sli: Explainer, sketches: SketchSet, targets: np.ndarray) -> _Transfers:
    shape = (len(sketches), len(targets))
    confidence, ink, layouts = np.zeros(shape), np.zeros(shape), []
    pairs = np.argwhere(np.ones(shape))
    for start in range(0, len(pairs), _RUNS_AT_ONCE):
        rows, columns = pairs[start : start + _RUNS_AT_ONCE].T
        explanations = explain_batch(sketches[rows], sli, job.model, targets[columns], job.seed)
        for row, column, explanation in zip(rows, columns, explanations, strict=True):
            run = explanation.part(Trajectory)
            final = run.sketch_at(explanation.sketch)
            confidence[row, column], ink[row, column] = run.confidence[0, -1], ink_kept(final)
            if row == 0:
                layouts.append(final.locations)
    return _Transfers(confidence, ink, np.stack(layouts), np.array(explanations[0].summary()["steps"]))


def _save(transfers: _Transfers, path: Path) -> None:
    with atomically(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **vars(transfers))


def _load(path: Path) -> _Transfers:
    with path.open("rb") as file, np.load(file) as archive:
        names = [field.name for field in fields(_Transfers)]
        return _Transfers(*(archive[name].astype(float) for name in names))


def _is_finished(path: Path, sketches: SketchSet, target_count: int) -> bool:
    """Whether the file holds sound results for these sketches."""
    try:
        found = _load(path)
    except (OSError, ValueError, KeyError, TypeError, EOFError, NotImplementedError, zipfile.BadZipFile):
        return False
    return (
        found.confidence.shape == found.ink_kept.shape == (len(sketches), target_count)
        and found.layouts.shape == (target_count, sketches[0].stroke_count, 2)
        and found.steps.shape == ()
        and all(np.isfinite(values).all() for values in vars(found).values())
    )


def _write_tables(record: dict[str, Any], folder: Path) -> None:
    (folder / "transfer-map.json").write_text(json.dumps(record), encoding="utf-8")
    names = [spreadsheet_safe(name) for name in record["classes"]]
    with (folder / "transfer-map.csv").open("w", newline="", encoding="utf-8") as file:
        rows = ([name, *row] for name, row in zip(names, record["confidence"], strict=True))
        csv.writer(file).writerows([["source", *names], *rows])


def _plot(confidence: np.ndarray, names: Sequence[str], ranking: np.ndarray, path: Path) -> None:
    side = min(12, 3.5 + 0.16 * len(names))
    with chart(path, side + 1, side) as figure:
        axes, ranked = figure.subplots(), [names[target] for target in ranking]
        image = class_matrix(axes, confidence[ranking][:, ranking].T, ranked, ranked, cmap="viridis", vmin=0, vmax=1)
        axes.set(xlabel="source class", ylabel="target class, easiest first")
        figure.colorbar(image, label="mean confidence in the target after transfer", shrink=0.7)


def _draw_examples(
    firsts: SketchSet, sources: Sequence[_Transfers], names: Sequence[str], ranking: np.ndarray
) -> Image.Image:
    """For the easiest and hardest targets: a drawing of that class, then transfers from evenly spread sources."""
    extremes = dict.fromkeys(ranking[-_EXTREMES:], "hard")
    extremes |= dict.fromkeys(ranking[: min(_EXTREMES, len(names) // 2)], "easy")
    tiles = []
    for target in [target for target in ranking if target in extremes]:
        tiles.append(Panel(130).sketch(firsts[int(target)]).finish(f"{extremes[target]}: {names[target]}", "as drawn"))
        others = np.delete(np.arange(len(names)), target)
        for source in others[:: max(1, len(others) // _EXAMPLES)][:_EXAMPLES].tolist():
            moved = firsts[source].moved_to(sources[source].layouts[target])
            caption = f"{sources[source].confidence[0, target]:.0%} {names[target]}"
            tiles.append(Panel(130).sketch(moved).mark_departures(moved).finish(f"from {names[source]}", caption))
    return sheet(tiles, 1 + min(_EXAMPLES, len(names) - 1), "The easiest and hardest targets")
