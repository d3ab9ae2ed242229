"""Figures 6 and 14 of SketchXAI: how well each class's strokes can be moved into every other class."""

import csv
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common import distributed, ragged
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import atomically, claim_run, spreadsheet_safe
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.drawing.plots import chart, class_matrix
from sketchexplain.methods.inversion import OPTIMIZERS, invert_locations
from sketchexplain.models.protocols import LayoutModel
from sketchexplain.sketches.sketchset import SketchSet

_RUNS_AT_ONCE = 1200
_EXAMPLES, _EXTREMES = 6, 3


def transfer_map(
    sketches: SketchSet,
    model: LayoutModel,
    folder: Path,
    optimizer: str = "adam",
    steps: int = 100,
    on_progress: Callable[[int], object] = lambda done: None,
) -> dict[str, Any]:
    """Transfers every sketch to every class that `sketches` holds. Finished source classes are kept on disk."""
    labels = sketches.class_numbers(model.classes)
    targets = np.unique(labels)
    if len(targets) < 2:
        raise SketchExplainError("a transfer map needs sketches of at least two classes")
    names = [model.classes[target] for target in targets]
    probe = model.logits(sketches[:1]).cpu().numpy().astype(float).round(2).tolist()
    claim_run(
        folder,
        {"data": [f"{int(sketches.fingerprints().sum()):x}"], "model": probe, "optimizer": optimizer, "steps": steps},
    )
    (folder / "sources").mkdir(exist_ok=True)
    paths = [folder / "sources" / f"{source}.npz" for source in targets]
    for source, path in list(zip(targets, paths, strict=True))[distributed.rank() :: distributed.size()]:
        if not path.exists():
            _transfer_class(sketches[labels == source], model, targets, optimizer, steps, path)
        on_progress(1)
    distributed.gathered(None)

    confidence = np.stack([_stored(path, "confidence").mean(0) for path in paths])
    from_others = (confidence.sum(0) - confidence.diagonal()) / (len(targets) - 1)
    ranking = np.argsort(-from_others, kind="stable")
    result = {
        "model": model.info.name,
        "loss": model.info.training.get("loss"),
        "optimizer": optimizer,
        "steps": steps,
        "count": len(sketches),
        "classes": names,
        "confidence": confidence.astype(float).round(4).tolist(),
        "targets": {names[target]: round(float(from_others[target]), 4) for target in ranking},
    }
    if distributed.is_main():
        _write_tables(result, folder)
        _plot(confidence, names, ranking, folder / "transfer-map.png")
        firsts = sketches[np.unique(labels, return_index=True)[1]]
        _draw_examples(firsts, paths, names, ranking).save(folder / "examples.png")
    return result


def _transfer_class(
    sketches: SketchSet, model: LayoutModel, targets: np.ndarray, optimizer: str, steps: int, path: Path
) -> None:
    """Stores the final confidence, [sketches, targets], and the first sketch's final layouts."""
    pairs = np.arange(len(sketches) * len(targets))
    confidence, layouts = [], []
    for chunk in ragged.filling(np.full(len(pairs), 1 / _RUNS_AT_ONCE)):
        copies, watched = sketches[chunk // len(targets)], targets[chunk % len(targets), None]
        for pair, run in zip(
            chunk, invert_locations(model, copies, copies.locations, watched, steps, OPTIMIZERS[optimizer]), strict=True
        ):
            confidence.append(np.exp(run.log_probabilities[-1, 0]))
            if pair < len(targets):
                layouts.append(run.locations[-1].copy())
    with atomically(path) as scratch, scratch.open("wb") as file:
        np.savez(file, confidence=np.reshape(confidence, (len(sketches), -1)), layouts=layouts)


def _stored(path: Path, name: str) -> np.ndarray:
    with np.load(path) as archive:
        return archive[name]


def _write_tables(result: dict[str, Any], folder: Path) -> None:
    (folder / "transfer-map.json").write_text(json.dumps(result), encoding="utf-8")
    names = [spreadsheet_safe(name) for name in result["classes"]]
    with (folder / "transfer-map.csv").open("w", newline="", encoding="utf-8") as file:
        rows = ([name, *row] for name, row in zip(names, result["confidence"], strict=True))
        csv.writer(file).writerows([["source", *names], *rows])


def _plot(confidence: np.ndarray, names: Sequence[str], ranking: np.ndarray, path: Path) -> None:
    side = min(12, 3.5 + 0.16 * len(names))
    with chart(path, side + 1, side) as figure:
        axes, ranked = figure.subplots(), [names[target] for target in ranking]
        image = class_matrix(axes, confidence[ranking][:, ranking].T, ranked, ranked, cmap="viridis", vmin=0, vmax=1)
        axes.set(xlabel="source class", ylabel="target class, easiest first")
        figure.colorbar(image, label="mean confidence in the target after transfer", shrink=0.7)


def _draw_examples(firsts: SketchSet, paths: Sequence[Path], names: Sequence[str], ranking: np.ndarray) -> Any:
    """For the easiest and hardest targets: a drawing of that class, then transfers from evenly spread sources."""
    extremes = dict.fromkeys(ranking[-_EXTREMES:], "hard")
    extremes |= dict.fromkeys(ranking[: min(_EXTREMES, len(names) // 2)], "easy")
    tiles = []
    for target in filter(extremes.__contains__, ranking):
        tiles.append(Panel(130).sketch(firsts[int(target)]).finish(f"{extremes[target]}: {names[target]}", "as drawn"))
        others = np.delete(np.arange(len(names)), target)
        for source in others[:: max(1, len(others) // _EXAMPLES)][:_EXAMPLES].tolist():
            moved = firsts[source].moved_to(_stored(paths[source], "layouts")[target])
            caption = f"{_stored(paths[source], 'confidence')[0, target]:.0%} {names[target]}"
            tiles.append(Panel(130).sketch(moved).mark_departures(moved).finish(f"from {names[source]}", caption))
    return sheet(tiles, 1 + min(_EXAMPLES, len(names) - 1), "The easiest and hardest targets")
