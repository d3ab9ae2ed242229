"""Where training starts: random weights, another model, a state dict, or ImageNet."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.labels import class_numbers
from sketchexplain.models.architecture import TrainableModel, build_model, find_architecture
from sketchexplain.models.loading import load_model
from sketchexplain.models.raster.timm_models import create_network
from sketchexplain.models.sketchxainet.classifier import VectorClassifier
from sketchexplain.models.store import read_weights
from sketchexplain.training.plan import TrainingPlan

_IMAGENET_VITS = {"sketchxainet-tiny": "timm:vit_tiny_patch16_224", "sketchxainet-base": "timm:vit_base_patch16_224"}


def initial_model(
    architecture: str, classes: Sequence[str], settings: Mapping[str, Any], plan: TrainingPlan
) -> TrainableModel:
    init = plan.init
    if plan.pretrained:
        if init or not (architecture in _IMAGENET_VITS or architecture.startswith("timm:")):
            raise SketchExplainError("--pretrained suits timm models and SketchXAINet Tiny and Base, without --init")
        init = _IMAGENET_VITS.get(architecture, architecture)
    if init is None:
        model = build_model(architecture, classes, settings)
    elif init.startswith("timm:"):
        model = build_model(architecture, classes, settings)
        _start_from_imagenet(model, init)
    elif Path(init).is_file():
        model = build_model(architecture, classes, settings)
        _copy_body(model, read_weights(Path(init)), init)
    else:
        model = _continuing(load_model(init, "cpu"), architecture, classes, settings)
    if plan.unfreeze:
        _unfreeze_only(model, [name.strip() for name in plan.unfreeze.split(",")])
    return model


def _head_name(model: TrainableModel) -> str:
    """The last layer with one output per class."""
    layers = [
        (name, module) for name, module in model.network.named_modules() if isinstance(module, nn.Linear | nn.Conv2d)
    ]
    return [name for name, module in layers if len(module.weight) == len(model.classes)][-1]


def _copy_body(model: TrainableModel, weights: Mapping[str, Tensor], source: str) -> None:
    """Takes every weight but the head's, whose classes are not ours."""
    head = _head_name(model) + "."
    wanted = model.network.state_dict()
    body = [name for name in wanted if not name.startswith(head) and not name.endswith("num_batches_tracked")]
    for name in body:
        if name not in weights or weights[name].shape != wanted[name].shape:
            raise SketchExplainError(f"{source}: its weights do not fit {model.architecture}, starting at {name!r}")
    model.network.load_state_dict({name: weights[name] for name in body}, strict=False)


def _continuing(
    source: TrainableModel, architecture: str, classes: Sequence[str], settings: Mapping[str, Any]
) -> TrainableModel:
    """A model of the source's size, with its weights, and its head's rows for the classes they share."""
    same_family = type(find_architecture(architecture).settings) is type(source.settings)
    inherited = asdict(source.settings) if same_family else {}
    model = build_model(architecture, classes, {**inherited, **settings})
    _copy_body(model, source.network.state_dict(), source.info.name)
    old, new = (each.network.get_submodule(_head_name(model)) for each in (source, model))
    for place, old_place in enumerate(class_numbers(classes, source.classes)):
        for theirs, ours in zip(old.parameters(), new.parameters(), strict=True) if old_place >= 0 else ():
            ours.data[place] = theirs[old_place]
    return model


def _start_from_imagenet(model: TrainableModel, init: str) -> None:
    network = create_network(init.removeprefix("timm:"), getattr(model, "image_size", None), pretrained=True)
    weights = network.state_dict()
    if isinstance(model, VectorClassifier):
        encoder = {
            name.replace(".attn.", ".").replace(".mlp.", "."): value
            for name, value in weights.items()
            if name.startswith(("blocks.", "norm."))
        }
        if "cls_token" not in weights or len(network.blocks) != model.settings.depth:
            raise SketchExplainError(f"{init}: not a ViT of {model.settings.depth} layers, as {model.architecture} is")
        weights = model.network.state_dict() | encoder | {"cls": weights["cls_token"][0]}
    _copy_body(model, weights, init)


def _unfreeze_only(model: TrainableModel, layers: Sequence[str]) -> None:
    modules = dict(model.network.named_modules())
    model.network.requires_grad_(False)
    for name in (*layers, _head_name(model)):
        if name not in modules:
            raise unknown_name("layer", name, filter(None, modules))
        modules[name].requires_grad_(True)
