"""Section 4.3 of SketchXAI: cluster the shape embeddings, and see how much class survives in the clusters."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sketchexplain.analysis.fixed_shapes import nearest_fixed_shapes, stretched_onto
from sketchexplain.analysis.sampling import sample_per_class
from sketchexplain.common import ragged
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.drawing.panels import INK, Panel, sheet, stroke_colour
from sketchexplain.drawing.plots import chart
from sketchexplain.models.batching import all_logits
from sketchexplain.models.protocols import ShapeModel
from sketchexplain.sketches.primitives import as_stroke, evenly_sampled, save_primitives
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

UNSEEN_EVERY = 3
_SHOWN_K = 100


@dataclass(frozen=True)
class Clustering:
    primitives: SketchSet  # each cluster's mean shape, as a sketch of one stroke
    medoids: SketchSet  # the real stroke nearest each centre, which is the paper's primitive
    members: np.ndarray  # the cluster of each stroke
    centres: np.ndarray  # in the t-SNE plane


def analyze_primitives(
    train: SketchSet,
    test: SketchSet,
    model: ShapeModel,
    folder: Path,
    ks: Sequence[int],
    stroke_budget: int,
    seed: int,
    on_progress: Callable[[int], object] = lambda done: None,
) -> list[dict[str, Any]]:
    """Writes the pictures, the table and the primitives; returns the table's rows.

    Every third class is unseen: none of its strokes shape the primitives, though the model knows it.
    """
    from sklearn.manifold import TSNE

    present = np.unique(train.class_numbers(model.classes))
    unseen = present[UNSEEN_EVERY - 1 :: UNSEEN_EVERY]
    seen = train[~np.isin(train.class_numbers(model.classes), unseen)]
    per_class = max(1, round(stroke_budget / seen.stroke_counts.mean() / (len(present) - len(unseen))))
    seen = sample_per_class(seen, model.classes, per_class, seed)
    shapes = evenly_sampled(seen)
    if len(shapes) <= max(ks):
        raise SketchExplainError(
            f"{len(shapes)} strokes are too few for {max(ks)} primitives; give more data or a lower --k"
        )
    plane = TSNE(perplexity=min(30, len(shapes) / 4), random_state=seed).fit_transform(_embed(model, seen))
    on_progress(1)

    clusterings = {k: _cluster(plane, shapes, k, seed) for k in ks}
    drawn = evenly_sampled(test) + test.locations[:, None]
    versions = {"as drawn": test, "7 fixed, fitted": _redrawn(test, nearest_fixed_shapes(drawn))}
    for k, clustering in clusterings.items():
        versions[f"{k} medoids"] = _with_primitives(test, model, clustering.medoids)
        means = versions[f"{k} means"] = _with_primitives(test, model, clustering.primitives)
        versions[f"{k} means, fitted"] = _redrawn(test, stretched_onto(evenly_sampled(means), drawn))
        save_primitives(clustering.primitives, folder / f"primitives-{k}.json")
        on_progress(1)
    labels = test.class_numbers(model.classes)
    groups = {"seen": ~np.isin(labels, unseen), "unseen": np.isin(labels, unseen)}
    rows = []
    for name, version in versions.items():
        right = all_logits(model, version).argmax(1) == labels
        rows.append(
            {"strokes": name}
            | {group: float(right[mask].mean()) if mask.any() else None for group, mask in groups.items()}
        )

    table = {
        "model": model.info.name,
        "count": len(test),
        "unseen_classes": [model.classes[c] for c in unseen],
        "accuracy": rows,
    }
    (folder / "accuracy.json").write_text(json.dumps(table, indent=1), encoding="utf-8")
    k = min(ks, key=lambda k: abs(k - _SHOWN_K))
    _plot_plane(plane, clusterings[k], folder / "embedding.png")
    _draw_clusters(shapes, clusterings[k], seed).save(folder / "clusters.png")
    shown = {name: version for name, version in versions.items() if name.startswith(("as", "7 fixed", f"{k} "))}
    _draw_replacements(shown, labels, groups["unseen"], seed).save(folder / "replacements.png")
    return rows


def _embed(model: ShapeModel, sketches: SketchSet) -> np.ndarray:
    return np.concatenate([model.shape_embeddings(batch).cpu().numpy() for batch in sketches.batches(512)])


def _cluster(plane: np.ndarray, shapes: np.ndarray, k: int, seed: int) -> Clustering:
    from sklearn.cluster import KMeans

    kmeans = KMeans(k, n_init=3, random_state=seed).fit(plane)
    used, members = np.unique(kmeans.labels_, return_inverse=True)
    means = SketchSet.of(as_stroke(shapes[members == cluster].mean(0)) for cluster in range(len(used)))
    medoids = SketchSet.of(as_stroke(shapes[nearest]) for nearest in kmeans.transform(plane)[:, used].argmin(0))
    return Clustering(means, medoids, members, kmeans.cluster_centers_[used])


def _with_primitives(sketches: SketchSet, model: ShapeModel, primitives: SketchSet) -> SketchSet:
    """Each stroke replaced by the primitive whose embedding is nearest, with its centre of ink kept."""
    table = model.shape_embeddings(primitives)
    nearest = [torch.cdist(model.shape_embeddings(batch), table).argmin(1) for batch in sketches.batches(512)]
    strokes = primitives[torch.cat(nearest).cpu().numpy()]
    starts = sketches.locations + evenly_sampled(sketches).mean(1) - evenly_sampled(strokes).mean(1)
    placed = strokes.shapes + np.repeat(starts, strokes.stroke_lengths, axis=0)
    return _regrouped(replace(strokes, points=placed), sketches)


def _redrawn(sketches: SketchSet, strokes: np.ndarray) -> SketchSet:
    return _regrouped(SketchSet.of(map(as_stroke, strokes)), sketches)


def _regrouped(strokes: SketchSet, sketches: SketchSet) -> SketchSet:
    offsets = strokes.offsets[ragged.offsets_of(sketches.stroke_counts)]
    return replace(sketches, points=strokes.points, pen_up=strokes.pen_up, offsets=offsets)


def _plot_plane(plane: np.ndarray, clustering: Clustering, path: Path) -> None:
    scale = np.ptp(plane, axis=0).max() / 22
    with chart(path, 8, 8) as figure:
        axes = figure.subplots()
        axes.scatter(plane[:, 0], plane[:, 1], s=5, c=clustering.members % 20, cmap="tab20", alpha=0.3, linewidths=0)
        for centre, primitive in zip(clustering.centres, clustering.primitives, strict=True):
            axes.plot(
                *(centre + scale * _centred(primitive.points)).T, color="black", linewidth=1.3, solid_capstyle="round"
            )
        axes.set(title=f"t-SNE of {len(plane):,} shape embeddings, with each cluster's mean shape", aspect="equal")
        axes.invert_yaxis()
        axes.set_axis_off()


def _centred(points: np.ndarray) -> np.ndarray:
    return points - (points.min(0) + points.max(0)) / 2


def _draw_clusters(shapes: np.ndarray, clustering: Clustering, seed: int) -> Any:
    rng, tiles = np.random.default_rng(seed), []
    for cluster in rng.permutation(len(clustering.centres))[:8].tolist():
        tiles.append(Panel(80).line(_centred(clustering.primitives[cluster].points), INK).finish(f"mean {cluster + 1}"))
        for member in np.resize(rng.permutation(np.flatnonzero(clustering.members == cluster)), 10):
            tiles.append(Panel(80).line(_centred(shapes[member]), stroke_colour(cluster)).finish(" "))
    return sheet(tiles, 11, "Clusters: the primitive, then strokes that belong to it")


def _draw_replacements(versions: dict[str, SketchSet], labels: np.ndarray, unseen: np.ndarray, seed: int) -> Any:
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    one_per_class = shuffled[np.sort(np.unique(labels[shuffled], return_index=True)[1])]
    shown = [*one_per_class[~unseen[one_per_class]][:5], *one_per_class[unseen[one_per_class]][:4]]

    def tile(name: str, sketch: Sketch, index: int) -> Any:
        return (
            Panel(112)
            .sketch(sketch)
            .finish(f"{sketch.label}{' (unseen)' * int(unseen[index])}" if name == "as drawn" else name)
        )

    return sheet(
        [tile(name, version[int(i)], i) for name, version in versions.items() for i in shown],
        len(shown),
        "Every stroke replaced",
    )
