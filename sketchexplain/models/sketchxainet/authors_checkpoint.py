"""The SketchXAI authors' checkpoints, read into our own SketchXAINet."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sketchexplain.common.device import seeded
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import BUNDLED
from sketchexplain.models.architecture import TrainableModel, build_model
from sketchexplain.models.sketchxainet.shape_encoder import LAYERS
from sketchexplain.models.store import CONFIG, WEIGHTS, read_weights, set_weights

PICKLED_WEIGHTS = "pytorch_model.bin"
CLASS_NAMES = "classes.txt"
_PLAIN_LAYERS = {"location": "embeddings.location_embeddings", "norm": "layernorm", "head": "fc"}
_BLOCK_LAYERS = {
    "norm1": "layernorm_before",
    "proj": "attention.output.dense",
    "norm2": "layernorm_after",
    "fc1": "intermediate.dense",
    "fc2": "output.dense",
}


def is_authors_config(config: dict[str, Any]) -> bool:
    return config.get("architectures") == ["ViTForSketchClassification"]


def read_authors_model(folder: Path, config: dict[str, Any]) -> TrainableModel:
    path = folder / (WEIGHTS if (folder / WEIGHTS).exists() else PICKLED_WEIGHTS)
    theirs = {name.removeprefix("vit."): value for name, value in read_weights(path).items()}
    try:
        settings = {
            "width": config["hidden_size"],
            "depth": config["num_hidden_layers"],
            "heads": config["num_attention_heads"],
            "mlp_ratio": config["intermediate_size"] // config["hidden_size"],
            "norm_epsilon": config["layer_norm_eps"],
            "max_strokes": len(theirs["embeddings.order_embeddings.weight"]),
            "padded": True,
        }
        weights = _renamed(theirs, config["num_hidden_layers"])
    except (KeyError, TypeError, ZeroDivisionError) as error:
        raise SketchExplainError(f"{folder}: damaged SketchXAI checkpoint; it lacks a valid {error}") from None
    if config.get("hidden_act", "gelu") != "gelu":
        raise SketchExplainError(f"{folder / CONFIG}: only the gelu activation is supported")
    architecture = "sketchxainet-base" if settings["width"] == 768 else "sketchxainet-tiny"
    with seeded(0):
        model = build_model(architecture, _class_names(folder, len(weights["head.bias"])), settings)
    model.info.training = {"loss": "plain"}
    set_weights(model, weights, path)
    return model


def _class_names(folder: Path, count: int) -> list[str]:
    """The checkpoints hold no names. The published ones use QuickDraw's, sorted without regard to case."""
    for path in (folder / CLASS_NAMES, BUNDLED / f"quickdraw{count}.txt"):
        if path.exists():
            names = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
            if len(names) != count:
                raise SketchExplainError(f"{path}: {len(names)} names for a model of {count} classes")
            return names
    raise SketchExplainError(f"{folder}: list the checkpoint's {count} classes, one per line, in {CLASS_NAMES}")


def _renamed(theirs: dict[str, Tensor], depth: int) -> dict[str, Tensor]:
    ours = {"cls": theirs["embeddings.cls_token"][0], "order.weight": theirs["embeddings.order_embeddings.weight"]}
    for kind in ("weight", "bias"):
        ours |= {f"{our}.{kind}": theirs[f"{their}.{kind}"] for our, their in _PLAIN_LAYERS.items()}
        for block in range(depth):
            prefix = f"encoder.layer.{block}"
            ours |= {f"blocks.{block}.{o}.{kind}": theirs[f"{prefix}.{t}.{kind}"] for o, t in _BLOCK_LAYERS.items()}
            three = [theirs[f"{prefix}.attention.attention.{name}.{kind}"] for name in ("query", "key", "value")]
            ours[f"blocks.{block}.qkv.{kind}"] = torch.cat(three)
        for layer in range(LAYERS):
            for gates in ("ih", "hh"):
                name = f"embeddings.stroke_embeddings.{kind}_{gates}_l{layer}"
                ours[f"shape.ahead.{layer}.{kind}_{gates}_l0"] = theirs[name]
                ours[f"shape.back.{layer}.{kind}_{gates}_l0"] = theirs[f"{name}_reverse"]
    return ours
