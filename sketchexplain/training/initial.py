"""Where training starts: random weights, another model, a state dict, or ImageNet."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor

from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.labels import class_numbers
from sketchexplain.models.architecture import ImageNetHeir, TrainableModel, build_model, find_architecture
from sketchexplain.models.loading import format_of, load_model
from sketchexplain.models.protocols import PixelModel
from sketchexplain.models.raster.timm_models import create_network
from sketchexplain.models.seen import Seen
from sketchexplain.models.store import CONFIG, WEIGHTS, read_seen, read_weights
from sketchexplain.training.plan import TrainingPlan

_TIMM = "timm:"


def initial_model(
    architecture: str, classes: Sequence[str], settings: Mapping[str, Any], plan: TrainingPlan
) -> TrainableModel:
    """The model before its first step. Its record holds what the model that it starts from has seen."""
    init = _imagenet_start(architecture, plan) if plan.pretrained else plan.init
    if init is None:
        model = build_model(architecture, classes, settings)
    elif init.startswith(_TIMM):
        model = build_model(architecture, classes, settings)
        _start_from_imagenet(model, init)
    elif _is_state_dict(Path(init)):
        model = build_model(architecture, classes, settings)
        _copy_body(model, read_weights(Path(init)), init)
        model.seen = _record_beside(Path(init))
    else:
        model = _continuing(load_model(init, "cpu"), architecture, classes, settings)
    if plan.unfreeze:
        _unfreeze_only(model, [name.strip() for name in plan.unfreeze.split(",")])
    return model


def _imagenet_start(architecture: str, plan: TrainingPlan) -> str:
    network = find_architecture(architecture).imagenet
    if plan.init or not (network or architecture.startswith(_TIMM)):
        raise SketchExplainError("--pretrained suits timm models and SketchXAINet Tiny and Base, without --init")
    return _TIMM + network if network else architecture


def _is_state_dict(path: Path) -> bool:
    return path.is_file() and path.suffix != ".py" and not format_of(path)


def _record_beside(weights: Path) -> Seen:
    """The weights file of one of our own folders has learnt what that folder's model has."""
    is_ours = weights.name == WEIGHTS and weights.with_name(CONFIG).is_file()
    try:
        return read_seen(weights.parent) if is_ours else Seen()
    except SketchExplainError:  # another program's folder
        return Seen()


def _copy_body(model: TrainableModel, weights: Mapping[str, Tensor], source: str) -> None:
    """Takes every weight but the heads', whose classes are not ours."""
    heads = tuple(f"{name}." for name in model.heads())
    wanted = model.network.state_dict()
    body = [name for name in wanted if not name.startswith(heads) and not name.endswith("num_batches_tracked")]
    for name in body:
        if name not in weights or weights[name].shape != wanted[name].shape:
            raise SketchExplainError(f"{source}: its weights do not fit {model.architecture}, starting at {name!r}")
    model.network.load_state_dict({name: weights[name] for name in body}, strict=False)


def _continuing(
    source: TrainableModel, architecture: str, classes: Sequence[str], settings: Mapping[str, Any]
) -> TrainableModel:
    """A model of the source's size, with its weights, and its heads' rows for the classes they share."""
    if not isinstance(source, TrainableModel):
        raise SketchExplainError(f"{source.info.name}: it shows no weights to start from")
    same_family = type(find_architecture(architecture).settings) is type(source.settings)
    inherited = asdict(source.settings) if same_family else {}
    model = build_model(architecture, classes, {**inherited, **settings})
    old_weights = source.network.state_dict()
    _copy_body(model, old_weights, source.info.name)
    shared = [(new, old) for new, old in enumerate(class_numbers(classes, source.classes)) if old >= 0]
    for head in model.heads():
        for name, ours in model.network.get_submodule(head).named_parameters(prefix=head):
            theirs = old_weights.get(name)
            if theirs is not None and theirs.shape == (len(source.classes), *ours.shape[1:]):
                for new, old in shared:
                    ours.data[new] = theirs[old]
    model.seen = source.seen
    return model


def _start_from_imagenet(model: TrainableModel, init: str) -> None:
    image_size = model.image_size if isinstance(model, PixelModel) else None
    network = create_network(init.removeprefix(_TIMM), image_size, pretrained=True)
    try:
        weights = model.weights_from_imagenet(network) if isinstance(model, ImageNetHeir) else network.state_dict()
    except SketchExplainError as error:
        raise SketchExplainError(f"{init}: {error}") from None
    _copy_body(model, weights, init)


def _unfreeze_only(model: TrainableModel, layers: Sequence[str]) -> None:
    modules = dict(model.network.named_modules())
    model.network.requires_grad_(False)
    for name in (*layers, *model.heads()):
        if name not in modules:
            raise unknown_name("layer", name, filter(None, modules))
        modules[name].requires_grad_(True)
