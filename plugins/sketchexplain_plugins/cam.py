"""Class activation maps. Each variant is only its rule for turning a layer's maps into one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sketchexplain as sx

if TYPE_CHECKING:
    from torch import Tensor

_CELLS = (2, 3)
_ABLATED_VALUES_PER_PASS = 2_000_000


@dataclass(frozen=True)
class Cam(sx.Explainer):
    needs = (sx.FeatureMapModel,)

    layer: str | None = sx.option(None, "The layer to explain, if not the one that the model declares.")

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        """Terms whose sum over channels is the map: [sketches, channels, rows, columns]."""
        raise NotImplementedError

    def terms(self, features: sx.FeatureMaps, targets: Tensor) -> Tensor:
        import torch

        maps = features.maps.detach().requires_grad_()
        scores = features.logits_from(maps).gather(1, targets[:, None])
        return self.rule(features.maps, torch.autograd.grad(scores.sum(), maps, materialize_grads=True)[0])

    def explain(self, batch: sx.Batch) -> Iterator[list[Any]]:
        ink = batch.model.render(batch.sketches)
        features = batch.model.feature_maps(ink, self.layer)
        cells = self.terms(features, batch.target_tensor).detach().sum(1).relu()
        for heat in features.enlarged(cells, ink.shape[-1]):
            yield [sx.Heatmap.normalised(heat), {"layer": features.layer}]


@dataclass(frozen=True)
class GradCam(Cam):
    name = "grad-cam"
    summary = "Feature maps weighted by their mean gradient (Selvaraju et al., 2017)."

    def terms(self, features: sx.FeatureMaps, targets: Tensor) -> Tensor:
        from captum.attr import LayerGradCam
        from torch.nn import Identity

        # captum hooks a layer and reads dimension 1 as channels; this stand-in gives it just that.
        layer = Identity()
        method = LayerGradCam(lambda maps: features.logits_from(layer(maps)), layer)
        return method.attribute(features.maps.detach().requires_grad_(), target=targets)


@dataclass(frozen=True)
class GradCamPlusPlus(Cam):
    name = "grad-cam++"
    summary = "Grad-CAM with positive gradients weighted cell by cell (Chattopadhay et al., 2018)."

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        alpha = gradients**2 / (2 * gradients**2 + maps.sum(_CELLS, keepdim=True) * gradients**3 + 1e-6)
        return maps * (alpha * gradients.relu()).nan_to_num(0, 0, 0).sum(_CELLS, keepdim=True)


@dataclass(frozen=True)
class XGradCam(Cam):
    name = "xgrad-cam"
    summary = "Grad-CAM with gradients weighted by activation (Fu et al., 2020)."

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        return maps * (gradients * maps).sum(_CELLS, keepdim=True) / (maps.sum(_CELLS, keepdim=True) + 1e-7)


@dataclass(frozen=True)
class LayerCam(Cam):
    name = "layer-cam"
    summary = "Each activation times its own positive gradient (Jiang et al., 2021)."

    def rule(self, maps: Tensor, gradients: Tensor) -> Tensor:
        return maps * gradients.relu()


@dataclass(frozen=True)
class EigenGradCam(Cam):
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
    name = "ablation-cam"
    summary = "Feature maps weighted by the fall in the class score without them (Desai and Ramaswamy, 2020)."

    def terms(self, features: sx.FeatureMaps, targets: Tensor) -> Tensor:
        import torch
        from captum.attr import FeatureAblation

        maps = features.maps

        def logits_with(switches: Tensor) -> Tensor:
            return features.logits_from((switches.view(-1, *maps.shape[:2], 1, 1) * maps).flatten(0, 1))

        # The paper divides by the score too, which only scales the map, or inverts it if the score is negative.
        falls = FeatureAblation(logits_with).attribute(
            torch.ones_like(maps[:, :, 0, 0]),
            target=targets,
            perturbations_per_eval=max(1, min(features.copies_per_pass, _ABLATED_VALUES_PER_PASS // maps.numel())),
        )
        return maps * falls[:, :, None, None]


@sx.hookimpl
def sketchexplain_explainers() -> list[type[sx.Explainer]]:
    return [GradCam, GradCamPlusPlus, XGradCam, AblationCam, EigenGradCam, LayerCam]
