"""timm's networks as sketch classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.options import option
from sketchexplain.common.watching import watching
from sketchexplain.models.raster.classifier import Colours, ConvClassifier, RasterClassifier, RasterSettings


@dataclass(frozen=True)
class TimmSettings(RasterSettings):
    variant: str = option("", "The timm name, from --arch timm:NAME.")
    mlp_ratio: float | None = option(None, "timm's setting of that name, for VGG and ViT.", minimum=0.01, maximum=16)


class TimmClassifier(RasterClassifier):
    """Its declared layer is the output of timm's `forward_features`."""

    network: Any
    feature_layer: str | None = "forward_features"

    def _halves(self) -> tuple[Any, Any] | None:
        return self.network.forward_features, self.network.forward_head


class TimmConvClassifier(TimmClassifier, ConvClassifier):
    smallest_input = 33


class TimmVitClassifier(RasterClassifier):
    network: Any

    def patch_attention(self, ink: Tensor) -> tuple[Tensor, int]:
        layers = [block.attn for block in self.network.blocks]
        weights: list[Tensor] = []

        def note(attention: Any, inputs: Any, _: Any) -> None:
            # The fused kernel never holds the weights, so they are worked out beside it.
            query, key, _ = attention.qkv(inputs[0]).unflatten(2, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)
            weights.append((attention.q_norm(query) @ attention.k_norm(key).mT * attention.scale).softmax(-1))

        with torch.no_grad(), watching(layers, note):
            self.pixel_logits(ink)
        return torch.stack(weights, 1), self.network.num_prefix_tokens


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
    from timm.layers import Attention
    from timm.models import VisionTransformer

    resized = {"mlp_ratio": settings.mlp_ratio} if settings.mlp_ratio else {}
    network = create_network(settings.variant, settings.image_size, num_classes=len(classes), **resized)
    colours = Colours.black_on_white(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
    model: RasterClassifier
    if hasattr(network, "num_prefix_tokens") and hasattr(network, "blocks"):
        plain = isinstance(network, VisionTransformer) and all(
            type(getattr(b, "attn", None)) is Attention for b in network.blocks
        )
        model = (TimmVitClassifier if plain else RasterClassifier)(network, classes, settings, colours)
        # Only [CLS] is read after the last block, so its patches have no gradient; those before it do.
        model.feature_layer = f"blocks.{len(network.blocks) - 1}.norm1"
    else:
        fixed_size = network.pretrained_cfg.get("fixed_input_size", False)
        model = (TimmClassifier if fixed_size else TimmConvClassifier)(network, classes, settings, colours)
    model.channels_last = getattr(network, "output_fmt", "") == "NHWC"
    return model
