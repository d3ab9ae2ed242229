"""Section 4.3 of SketchXAI: cluster the shape embeddings, and see how much class survives in the clusters."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from sketchexplain.analysis.analysis import AnalysisResult
from sketchexplain.analysis.fixed_shapes import nearest_fixed_shapes, stretched_onto
from sketchexplain.analysis.job import AnalysisJob
from sketchexplain.analysis.sampling import sample_per_class
from sketchexplain.common import ragged
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.drawing.colours import INK, stroke_colour
from sketchexplain.drawing.panels import Panel, sheet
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


def analyze_primitives(job: AnalysisJob, ks: Sequence[int], stroke_budget: int, per_class: int) -> AnalysisResult:
    """Writes the pictures, the table, and the primitives for each number of clusters in `ks`.

    Every third class is unseen: none of its strokes shape the primitives, though the model knows it.
    """
    from sklearn.manifold import TSNE

    model, seed = job.model, job.seed
    if not ks:
        raise SketchExplainError("--k needs at least one number of primitives")
    train, test = _kept_apart(job.training_sketches(), job.sketches(per_class))
    unseen = np.unique(train.class_numbers(model.classes))[UNSEEN_EVERY - 1 :: UNSEEN_EVERY]
    clustered = _sample_to_cluster(train[~np.isin(train.class_numbers(model.classes), unseen)], job, stroke_budget)
    shapes = evenly_sampled(clustered)
    if len(shapes) <= max(ks):
        raise SketchExplainError(
            f"{len(shapes)} strokes are too few for {max(ks)} primitives; give more data or a lower --k"
        )
    job.on_step("embedding the strokes", 0, 1)
    plane = TSNE(perplexity=min(30, len(shapes) / 4), random_state=seed).fit_transform(_embed(model, clustered))

    drawn = evenly_sampled(test) + test.locations[:, None]
    versions = {"as drawn": test, "7 fixed, fitted": _redrawn(test, nearest_fixed_shapes(drawn))}
    clusterings = {}
    for k in job.progress(ks, "clustering"):
        clusterings[k] = _cluster(plane, shapes, k, seed)
        means = _with_primitives(test, model, clusterings[k].primitives)
        versions[f"{k} medoids"] = _with_primitives(test, model, clusterings[k].medoids)
        versions[f"{k} means"] = means
        versions[f"{k} means, fitted"] = _redrawn(test, stretched_onto(evenly_sampled(means), drawn))
        save_primitives(clusterings[k].primitives, job.folder / f"primitives-{k}.json")

    labels = test.class_numbers(model.classes)
    is_unseen = np.isin(labels, unseen)
    accuracy = [{"strokes": name} | _accuracy(model, version, is_unseen) for name, version in versions.items()]
    record = {
        "model": model.info.name,
        "count": len(test),
        "left_out": job.left_out,
        "unseen_classes": [model.classes[number] for number in unseen],
        "accuracy": accuracy,
    }
    (job.folder / "accuracy.json").write_text(json.dumps(record, indent=1), encoding="utf-8")
    k = min(ks, key=lambda k: abs(k - _SHOWN_K))
    _plot_plane(plane, clusterings[k], job.folder / "embedding.png")
    _draw_clusters(shapes, clusterings[k], seed).save(job.folder / "clusters.png")
    shown = {name: version for name, version in versions.items() if name.startswith(("as", "7 fixed", f"{k} "))}
    _draw_replacements(shown, labels, is_unseen, seed).save(job.folder / "replacements.png")
    rows = [
        (row["strokes"], *("-" if row[key] is None else f"{row[key]:.1%}" for key in ("seen", "unseen")))
        for row in accuracy
    ]
    return AnalysisResult([record], ("strokes", "seen classes", "unseen classes"), rows)


def _kept_apart(train: SketchSet, test: SketchSet) -> tuple[SketchSet, SketchSet]:
    """Unsplit data supplies both sets, and no sketch may be redrawn with primitives made from its own strokes."""
    fingerprints = train.fingerprints()
    if len(test) > 1 and np.isin(fingerprints, test.fingerprints()).mean() > 0.5:
        test = test[::2]
    apart = ~np.isin(fingerprints, test.fingerprints())
    if not apart.any():
        raise SketchExplainError("there are too few sketches to make primitives from some and try them on others")
    return train[apart], test


def _sample_to_cluster(sketches: SketchSet, job: AnalysisJob, stroke_budget: int) -> SketchSet:
    class_count = len(np.unique(sketches.class_numbers(job.model.classes)))
    per_class = max(1, round(stroke_budget / sketches.stroke_counts.mean() / class_count))
    return sample_per_class(sketches, job.model.classes, per_class, job.seed)


def _accuracy(model: ShapeModel, sketches: SketchSet, is_unseen: np.ndarray) -> dict[str, Any]:
    right = all_logits(model, sketches).argmax(1) == sketches.class_numbers(model.classes)
    groups = {"seen": right[~is_unseen], "unseen": right[is_unseen]}
    return {name: float(group.mean()) if len(group) else None for name, group in groups.items()}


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


def _draw_clusters(shapes: np.ndarray, clustering: Clustering, seed: int) -> Image.Image:
    rng, tiles = np.random.default_rng(seed), []
    for cluster in rng.permutation(len(clustering.centres))[:8].tolist():
        tiles.append(Panel(80).line(_centred(clustering.primitives[cluster].points), INK).finish(f"mean {cluster + 1}"))
        for member in np.resize(rng.permutation(np.flatnonzero(clustering.members == cluster)), 10):
            tiles.append(Panel(80).line(_centred(shapes[member]), stroke_colour(cluster)).finish(" "))
    return sheet(tiles, 11, "Clusters: the primitive, then strokes that belong to it")


def _draw_replacements(
    versions: dict[str, SketchSet], labels: np.ndarray, unseen: np.ndarray, seed: int
) -> Image.Image:
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    one_per_class = shuffled[np.sort(np.unique(labels[shuffled], return_index=True)[1])]
    shown = [*one_per_class[~unseen[one_per_class]][:5], *one_per_class[unseen[one_per_class]][:4]]

    def tile(name: str, sketch: Sketch, index: int) -> Image.Image:
        label = f"{sketch.label} (unseen)" if unseen[index] else str(sketch.label)
        return Panel(112).sketch(sketch).finish(label if name == "as drawn" else name)

    return sheet(
        [tile(name, version[int(i)], i) for name, version in versions.items() for i in shown],
        len(shown),
        "Every stroke replaced",
    )
