"""timm's networks as sketch classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.options import option
from sketchexplain.models.raster.abilities import ConvClassifier, Half, VitClassifier, WithFeatureMaps
from sketchexplain.models.raster.classifier import Colours, RasterClassifier, RasterSettings


@dataclass(frozen=True)
class TimmSettings(RasterSettings):
    variant: str = option("", "The timm name, from --arch timm:NAME.")
    mlp_ratio: float | None = option(None, "timm's setting of that name, for VGG and ViT.", minimum=0.01, maximum=16)


class TimmClassifier(WithFeatureMaps):
    """Any timm network."""

    network: Any

    def heads(self) -> list[str]:
        names = self.network.pretrained_cfg["classifier"]
        return [names] if isinstance(names, str) else list(names)


class TimmHalvesClassifier(TimmClassifier):
    """Its layer for CAM is the output of timm's `forward_features`."""

    feature_layer: str | None = "forward_features"

    def halves(self) -> tuple[Half, Half] | None:
        return self.network.forward_features, self.network.forward_head


class TimmConvClassifier(TimmHalvesClassifier, ConvClassifier):
    smallest_input = (33, 33)


class TimmVitClassifier(TimmClassifier, VitClassifier):
    pass


def create_network(variant: str, image_size: int | None = None, **arguments: Any) -> Any:
    import timm

    # timm also takes hub ids and folders here; a model's configuration must not be able to name those.
    if ":" in variant or not timm.is_model(variant):
        raise unknown_name("timm model", variant, timm.list_models())
    try:
        if image_size and getattr(timm.models.get_pretrained_cfg(variant), "fixed_input_size", False):
            arguments["img_size"] = image_size
        return timm.create_model(variant, **arguments)
    except Exception as error:  # timm and the hub client raise many types, for names, sizes and the network
        doing = "download the pretrained weights of" if arguments.get("pretrained") else "build"
        raise SketchExplainError(f"timm could not {doing} {variant}: {str(error).splitlines()[0]}") from None


def build_timm(classes: Sequence[str], settings: TimmSettings) -> RasterClassifier:
    from timm.models import VisionTransformer

    resized = {"mlp_ratio": settings.mlp_ratio} if settings.mlp_ratio else {}
    network = create_network(settings.variant, settings.image_size, num_classes=len(classes), **resized)
    kind: type[TimmClassifier]
    if isinstance(network, VisionTransformer):
        kind = TimmVitClassifier
    elif hasattr(network, "num_prefix_tokens"):
        kind = TimmClassifier  # only [CLS] is read of its last features, so its layer for CAM is an earlier one
    elif network.pretrained_cfg.get("fixed_input_size", False):
        kind = TimmHalvesClassifier
    else:
        kind = TimmConvClassifier
    colours = Colours.black_on_white(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
    model = kind(network, classes, settings, colours)
    model.channels_last = getattr(network, "output_fmt", "") == "NHWC"
    return model
