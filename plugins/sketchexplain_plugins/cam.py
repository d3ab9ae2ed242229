"""Class activation maps. Each variant is only its rule for turning a layer's maps into one.

In the formulas, A_k is the layer's k-th map, y is the target's logit (less that of `--against`), and G_k is dy/dA_k.
Every map is then cut off at 0, spread over the canvas, and scaled to a peak of 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor

_CELLS = (2, 3)
_ABLATED_VALUES_PER_PASS = 2_000_000


@dataclass(frozen=True)
class _Pass:
    """One pass through the model: `logits` are differentiable in `maps`, a copy of the layer's."""

    features: sx.FeatureMaps
    maps: Tensor
    logits: Tensor


@dataclass(frozen=True)
class Cam(sx.Explainer):
    """The steps that all variants share."""

    needs = (sx.CamModel,)
    contrasts = True

    layer: str | None = sx.option(None, "The layer to explain, if not the one that the model declares.")

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        """Terms whose sum over channels is the map. All three are [sketches, channels, rows, columns]."""
        raise NotImplementedError

    def first_look(self, model: sx.CamModel, sketches: sx.SketchSet) -> sx.FirstLook:
        features = model.maps_of(sketches, self.layer)
        maps, logits = features.differentiable()
        return sx.FirstLook(logits, _Pass(features, maps, logits))

    def terms(self, run: _Pass, batch: sx.Batch[sx.CamModel]) -> Tensor:
        import torch

        (gradients,) = torch.autograd.grad(batch.evidence(run.logits).sum(), run.maps, materialize_grads=True)
        return self.rule(run.features.maps, gradients)

    def explain(self, batch: sx.Batch[sx.CamModel]) -> Iterator[list[Any]]:
        run: _Pass = batch.work or self.first_look(batch.model, batch.sketches).work
        features = run.features
        cells = self.terms(run, batch).detach().sum(1).relu()
        for heat in features.enlarged(cells, batch.model.image_size):
            yield [sx.Heatmap.normalised(heat), {"layer": features.layer}]


@dataclass(frozen=True)
class GradCam(Cam):
    """Selvaraju et al., "Grad-CAM: Visual Explanations from Deep Networks via Gradient-based Localization", 2017.

    map = sum over k of mean(G_k) * A_k

    Example: `sx.explain("cat.png", "grad-cam", against="dog")`.
    """

    name = "grad-cam"
    summary = "Feature maps weighted by their mean gradient (Selvaraju et al., 2017)."

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        return maps * gradients.mean(_CELLS, keepdim=True)


@dataclass(frozen=True)
class GradCamPlusPlus(Cam):
    """Chattopadhay et al., "Grad-CAM++: Generalized Gradient-based Visual Explanations", 2018.

    map = sum over k of sum(alpha_k * max(G_k, 0)) * A_k
    alpha_k = G_k^2 / (2 G_k^2 + sum(A_k) G_k^3), cell by cell

    Example: `sx.explain("cat.png", "grad-cam++")`.
    """

    name = "grad-cam++"
    summary = "Grad-CAM with positive gradients weighted cell by cell (Chattopadhay et al., 2018)."

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        alpha = gradients**2 / (2 * gradients**2 + maps.sum(_CELLS, keepdim=True) * gradients**3 + 1e-6)
        return maps * (alpha * gradients.relu()).nan_to_num(0, 0, 0).sum(_CELLS, keepdim=True)


@dataclass(frozen=True)
class XGradCam(Cam):
    """Fu et al., "Axiom-based Grad-CAM: Towards Accurate Visualization and Explanation of CNNs", 2020.

    map = sum over k of sum(G_k * A_k) / sum(A_k) * A_k

    Example: `sx.explain("cat.png", "xgrad-cam")`.
    """

    name = "xgrad-cam"
    summary = "Grad-CAM with gradients weighted by activation (Fu et al., 2020)."

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        return maps * ((gradients * maps).sum(_CELLS, keepdim=True) / (maps.sum(_CELLS, keepdim=True) + 1e-7))


@dataclass(frozen=True)
class LayerCam(Cam):
    """Jiang et al., "LayerCAM: Exploring Hierarchical Class Activation Maps for Localization", 2021.

    map = sum over k of max(G_k, 0) * A_k, cell by cell, so it also suits early layers, whose maps are finer.

    Example: `sx.explain("cat.png", "layer-cam", layer="features.2")`.
    """

    name = "layer-cam"
    summary = "Each activation times its own positive gradient (Jiang et al., 2021)."

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        return maps * gradients.relu()


@dataclass(frozen=True)
class EigenGradCam(Cam):
    """Muhammad and Yeasin, "Eigen-CAM: Class Activation Map using Principal Components", 2020, applied to G * A.

    map = P v, where P [cells, channels] is G * A less its mean over the cells, and v is P's first right singular vector

    Example: `sx.explain("cat.png", "eigengrad-cam")`.
    """

    name = "eigengrad-cam"
    summary = "The first principal component of activation times gradient (Muhammad and Yeasin, 2020)."

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        import torch

        products = (maps * gradients).flatten(2).mT
        products = products - products.mean(1, keepdim=True)
        component = products @ torch.linalg.svd(products, full_matrices=False).Vh[:, :1].mT
        # A component's sign is arbitrary; take the one that agrees with the evidence for the class.
        agrees = (component * products.sum(2, keepdim=True)).sum(1, keepdim=True) >= 0
        return component.where(agrees, -component).reshape_as(maps[:, :1])


@dataclass(frozen=True)
class AblationCam(Cam):
    """Desai and Ramaswamy, "Ablation-CAM: Visual Explanations via Gradient-free Localization", 2020.

    map = sum over k of (y - y with A_k set to 0) * A_k

    The paper divides by y too, which only scales the map, or inverts it if y is negative.

    Example: `sx.explain("cat.png", "ablation-cam")`.
    """

    name = "ablation-cam"
    summary = "Feature maps weighted by the fall in the class score without them (Desai and Ramaswamy, 2020)."

    def terms(self, run: _Pass, batch: sx.Batch[sx.CamModel]) -> Tensor:
        import torch

        features, maps = run.features, run.features.maps
        count, channels = maps.shape[:2]

        def evidence_with(switches: Tensor) -> Tensor:
            """[copies, channels] of 0 and 1 to [copies, sketches]."""
            logits = features.logits_from((switches[:, None, :, None, None] * maps).flatten(0, 1))
            return batch.evidence(logits, np.tile(np.arange(count), len(switches))).view(-1, count)

        copies = max(1, min(features.copies_per_pass, _ABLATED_VALUES_PER_PASS // maps.numel()))
        all_but_one = 1 - torch.eye(channels, device=maps.device)
        with torch.no_grad():
            whole = batch.evidence(run.logits)
            without = torch.cat([evidence_with(switches) for switches in all_but_one.split(copies)])
        return maps * (whole - without).T[:, :, None, None]


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [GradCam, GradCamPlusPlus, XGradCam, AblationCam, EigenGradCam, LayerCam]
