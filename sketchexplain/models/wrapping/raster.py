"""Wrapping a model that reads pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor, nn

from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.watching import hookable_layers, watching
from sketchexplain.models.raster.abilities import WithBiases, WithFeatureMaps, WithPatchAttention, WithPatchEvidence
from sketchexplain.models.raster.classifier import Colours, RasterClassifier, RasterSettings
from sketchexplain.models.raster.frame import Frame
from sketchexplain.models.wrapping.black_box import BlackBox
from sketchexplain.models.wrapping.calling import Arrangement, Caller, passes_gradients, succeeds, working_caller
from sketchexplain.models.wrapping.class_list import class_list
from sketchexplain.models.wrapping.forms import Held, held_model
from sketchexplain.models.wrapping.outputs import Output
from sketchexplain.models.wrapping.own_renderer import OwnRenderer, WithOwnRenderer
from sketchexplain.models.wrapping.settings import PICTURE_PRESETS, ImageSize, PictureFormat, checked, with_preset
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.rendering import Renderer

PictureLayout = Literal["channels-first", "channels-last", "no-channel", "flat"]
_LAYOUTS: dict[str, Arrangement] = {
    "channels-first": lambda images: (images.contiguous(),),
    "channels-last": lambda images: (images.permute(0, 2, 3, 1).contiguous(),),
    "no-channel": lambda images: (images.squeeze(1).contiguous(),),
    "flat": lambda images: (images.flatten(1).contiguous(),),
}
_USUAL_PATCH = 33


@torch.inference_mode(False)
def wrap_raster(
    module: Any,
    classes: Sequence[str],
    image_size: ImageSize | None = None,
    *,
    preset: str | None = None,
    renderer: Callable[[list[Any]], Any] | None = None,
    layer: str | nn.Module | None = None,
    layout: PictureLayout | None = None,
    output: Output | None = None,
    **settings: Any,
) -> RasterClassifier | BlackBox:
    """A model that maps a batch of pictures to class scores, as a classifier. `find_wrapping` finds the settings.

    `module` is a torch module (plain, scripted or exported), an ONNX file or session, a scikit-learn classifier or a
    function. It is tried on the example sketches, and gets every ability that works. Without gradients it is a black
    box. `classes` are in the order of its scores, or numbered in a dict. `image_size` is one number or (rows, columns).

    The `settings` say how it was trained to see a drawing:

    - `channels` (1): the picture is repeated on each.
    - `ink` ("white"): the colour of lines; paper is the opposite.
    - `pixel_max` (1): the value of white, such as 255.
    - `mean`, `std` (0, 1): pixels then become `(pixel - mean) / std`; one number, or one for each channel.
    - `line_width` (2): in the network's pixels.
    - `fill` (0.74): the share of the picture that a drawing spans, to the nearest pixel.
    - `align` ("centre"): or "top-left", where QuickDraw's files put a drawing.
    - `stretch` (False): a square picture is squeezed into a shape that is not square.
    - `binary` (False): pixels are ink or paper, with no greys.

    `preset` is "google-bitmaps" or "imagenet". `renderer` replaces all the settings: it is your own function from one
    QuickDraw drawing, `[[xs, ys], ...]` from 0 to 255, to the model's input for it.

    Three things are found by trying, unless given: the `layer` for CAM; the `layout` of a batch, "channels-first",
    "channels-last", "no-channel" or "flat"; and whether the `output` is "logits", a "softmax" or a "sigmoid".

    Example: `model = wrap_raster(network, classes, preset="google-bitmaps", pixel_max=255)`.
    """
    classes = class_list(classes)
    held = held_model(module, classes)
    given = with_preset(PICTURE_PRESETS, preset, {"image_size": image_size, **settings})
    if renderer and given:
        raise SketchExplainError(f"a renderer draws the model's whole input, so leave out {', '.join(given)}")
    own = OwnRenderer(renderer) if renderer else None
    look = Look(own.frame, own.colours) if own else Look.of(given)
    caller = picture_caller(held, classes, look, layout, output)
    if own and not own.is_like_ours:
        return own.black_box(caller, classes)
    model = (_class_with(WithOwnRenderer) if own else WrappedRaster)(caller, classes, look, own)
    if held.has_no_values:
        return model
    ink = model.render(examples()[:2])
    if not held.is_torch or not passes_gradients(model.pixel_logits, ink):
        return BlackBox(classes, model.info, model.logits)
    return _with_its_abilities(model, ink, _layer_name(model.network, layer))


def _layer_name(network: nn.Module, layer: str | nn.Module | None) -> str | None:
    if layer is None or isinstance(layer, str):
        return layer
    for name, module in network.named_modules():
        if module is layer:
            return name
    raise SketchExplainError(f"layer must be a module of the network or its name, not this {type(layer).__name__}")


@dataclass(frozen=True)
class Look:
    """How a model sees a drawing."""

    frame: Frame
    colours: Colours

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Look":
        """From the settings of `wrap_raster`."""
        rest = dict(settings)
        image_size, mean, std = rest.pop("image_size", None), rest.pop("mean", 0.0), rest.pop("std", 1.0)
        form = checked(PictureFormat(), rest, "wrap_raster")
        return cls(form.frame(image_size), form.colours(mean, std))


def picture_caller(
    held: Held, classes: Sequence[str], look: Look, layout: str | None = None, output: Output | None = None
) -> Caller:
    """The way to call the model with images [batch, channels, rows, columns]."""
    if layout is not None and layout not in _LAYOUTS:
        raise unknown_name("layout", layout, _LAYOUTS)
    arrangements = [_LAYOUTS[layout]] if layout else list(_LAYOUTS.values())
    ink = Renderer(examples(), look.frame.canvas_size, look.frame.line_width)()
    return working_caller(held, classes, arrangements, [look.colours(look.frame.pictures(ink))], output)


class WrappedRaster(RasterClassifier):
    """A user's model, without the abilities that need a look inside."""

    def __init__(self, caller: Caller, classes: Sequence[str], look: Look, own: OwnRenderer | None = None) -> None:
        settings = RasterSettings(look.frame.canvas_size, look.frame.line_width)
        super().__init__(caller.network, classes, settings, look.colours, look.frame)
        self.caller, self.own_renderer, self.fixed_batch = caller, own, caller.fixed_batch
        self.info.name = caller.name
        self.info.reads_images = own is None

    def run_network(self, pictures: Tensor) -> Tensor:
        return self.caller(self.colours(pictures))


@cache
def _class_with(*abilities: type) -> Any:
    """The subclass of `WrappedRaster` that has just these abilities, so that `isinstance` tells the truth of it."""
    return type("WrappedRaster", (WrappedRaster, *abilities), {})


def _with_its_abilities(plain: WrappedRaster, ink: Tensor, layer: str | None) -> RasterClassifier:
    """Tries each way to look inside the model, and returns a classifier with those that work."""
    always = [WithOwnRenderer] if plain.own_renderer else []
    parts = (plain.caller, plain.classes, Look(plain.frame, plain.colours), plain.own_renderer)
    trial = _class_with(*always, WithFeatureMaps, WithPatchAttention)(*parts)
    if layer is not None:
        trial.feature_maps(ink, layer)  # so that a wrong name shows now
    abilities: list[type] = []
    if succeeds(lambda: _try_feature_maps(trial, ink, layer)):
        abilities.append(WithFeatureMaps)
    if WithFeatureMaps in abilities and trial.layers.has_attention and succeeds(lambda: trial.patch_attention(ink)):
        abilities.append(WithPatchAttention)
    is_convolutional = WithFeatureMaps in abilities and trial.layers.is_convolutional
    if is_convolutional:
        abilities.append(WithPatchEvidence)
    if is_convolutional and not plain.fixed_batch and _runs_hooked_convolutions(plain, ink):
        abilities.append(WithBiases)

    model = _class_with(*always, *abilities)(*parts)
    model.feature_layer = layer
    if is_convolutional:
        _set_patch_limits(model)
    return model


def _try_feature_maps(model: WithFeatureMaps, ink: Tensor, layer: str | None) -> None:
    features = model.feature_maps(ink, layer)
    if not passes_gradients(features.logits_from, features.maps):
        raise SketchExplainError(f"no gradient reaches the layer {features.layer!r}")


@torch.no_grad()
def _runs_hooked_convolutions(model: WrappedRaster, ink: Tensor) -> bool:
    """Scripted and exported networks, and those written with functions, have no convolution modules to watch."""
    convolutions = [layer for layer in hookable_layers(model.network).values() if isinstance(layer, nn.Conv2d)]
    ran: list[Any] = []
    with watching(convolutions, lambda layer, *_: ran.append(layer)):
        model.pixel_logits(ink[:1])
    return bool(ran)


@torch.no_grad()
def _set_patch_limits(model: Any) -> None:
    """A network with a linear head takes pictures of one size only, so its patches are laid on paper of that size."""
    shape = (model.frame.rows, model.frame.columns)
    patch, larger = (torch.zeros(1, 1, side, side, device=model.device) for side in (_USUAL_PATCH, max(shape) + 32))
    if succeeds(lambda: model.picture_logits(patch)) and succeeds(lambda: model.picture_logits(larger)):
        model.smallest_input = (_USUAL_PATCH, _USUAL_PATCH)
    else:
        model.smallest_input, model.info.max_patch = shape, min(shape)
