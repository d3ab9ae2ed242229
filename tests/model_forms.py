"""Tiny models in the forms in which people hold them. Most are the same few weights, so they must agree."""

import copy
import warnings
from functools import cache
from types import SimpleNamespace

import numpy as np
import torch
from helpers import CLASSES
from torch import nn
from torch.nn import functional

import sketchexplain as sx

SIZE = 20


class Through(nn.Module):
    """`after(network(before(x)))`."""

    def __init__(self, network, before=lambda x: x, after=lambda scores: scores):
        super().__init__()
        self.network, self.before, self.after = network, before, after

    def forward(self, x):
        return self.after(self.network(self.before(x)))


class WithModules(nn.Module):
    def __init__(self, cells=25, outputs=3):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 4, 3, padding=1), nn.Conv2d(4, 6, 3, padding=1)
        self.fc1, self.fc2 = nn.Linear(6 * cells, 12), nn.Linear(12, outputs)
        self.relu1, self.relu2, self.relu3, self.pool = nn.ReLU(), nn.ReLU(), nn.ReLU(), nn.MaxPool2d(2)
        for layer in (self.conv1, self.conv2, self.fc1, self.fc2):
            nn.init.kaiming_normal_(layer.weight)
        self.fc1.weight.data += 0.03  # so that ink counts for the second class, and its Grad-CAM is not blank
        self.fc2.weight.data[1:2].abs_()

    def forward(self, x):
        x = self.pool(self.relu2(self.conv2(self.pool(self.relu1(self.conv1(x))))))
        return self.fc2(self.relu3(self.fc1(x.flatten(1))))


class WithFunctions(WithModules):
    def forward(self, x):
        x = functional.max_pool2d(torch.relu(self.conv1(x)), 2)
        x = functional.max_pool2d(functional.relu(self.conv2(x), inplace=True), 2)
        return self.fc2(self.fc1(x.view(x.size(0), -1)).relu())


class WithOneRelu(WithModules):
    def forward(self, x):
        x = self.pool(self.relu1(self.conv2(self.pool(self.relu1(self.conv1(x))))))
        return self.fc2(self.relu1(self.fc1(x.flatten(1))))


def seeded(build, *arguments, **keywords):
    with sx.seeded(0):
        return build(*arguments, **keywords).eval()


def cnn(kind=WithModules, **keywords):
    return seeded(kind, **keywords)


def raster(network, size=SIZE, **settings):
    return sx.wrap_raster(network, CLASSES, size, **settings)


def ending(after):
    return raster(Through(cnn(), after=after))


def quietly(function, *arguments):
    """TorchScript is deprecated, and people hold it all the same."""
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments)


def exported(network, batch, free_batch=False):
    shapes = [{0: torch.export.Dim("batch")}] if free_batch else None
    return torch.export.export(network, (torch.zeros(batch, 1, SIZE, SIZE),), dynamic_shapes=shapes)


def made_under_inference_mode():
    with torch.inference_mode():
        return raster(cnn())


def linear():
    return seeded(nn.Linear, SIZE * SIZE, 3)


def write_onnx(path, network, batch="batch"):
    """A linear `network` with a final softmax, that takes its pictures channels last."""
    import onnx
    from onnx import helper, numpy_helper

    nodes = [
        helper.make_node("Flatten", ["image"], ["pixels"]),
        helper.make_node("Gemm", ["pixels", "weight", "bias"], ["logits"], transB=1),
        helper.make_node("Softmax", ["logits"], ["probabilities"]),
    ]
    side = int(network.in_features**0.5)
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [batch, side, side, 1])
    scores = helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, [batch, 3])
    weights = [numpy_helper.from_array(value.numpy(), name) for name, value in network.state_dict().items()]
    graph = helper.make_graph(nodes, "linear", [image], [scores], weights)
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def estimator(kind, **keywords):
    """Fitted on class names, in another order than `CLASSES`."""
    pixels = sx.render(sx.examples(), SIZE).flatten(1).numpy()
    return kind(**keywords).fit(pixels, CLASSES[::-1] * 2)


def forest():
    from sklearn.ensemble import RandomForestClassifier

    return raster(estimator(RandomForestClassifier, n_estimators=3, random_state=0))


def support_vectors():
    from sklearn.svm import LinearSVC

    return raster(estimator(LinearSVC))


def timm_vit():
    import timm

    return seeded(timm.create_model, "test_vit", num_classes=3, img_size=(32, 48), depth=2, in_chans=1)


def transformers_vit():
    from transformers import ViTConfig, ViTForImageClassification

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = ViTConfig(**sizes, image_size=16, patch_size=4, num_channels=1, num_labels=3, initializer_range=0.5)
    return seeded(ViTForImageClassification, config)


class TutorialVit(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.cls = nn.Conv2d(1, 8, 5, 5), nn.Parameter(torch.randn(1, 1, 8))
        self.places = nn.Parameter(torch.randn(17, 8))
        layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
        self.encoder, self.head = nn.TransformerEncoder(layer, 2), nn.Linear(8, 3)

    def forward(self, x):
        tokens = torch.cat([self.cls.expand(len(x), -1, -1), self.patches(x).flatten(2).mT], dim=1)
        return self.head(self.encoder(tokens + self.places)[:, 0])


def pillow_picture(drawing):
    """As tutorials draw: black on white, from the top left corner, shrunk afterwards."""
    from PIL import Image, ImageDraw

    page = Image.new("L", (256, 256), 255)
    for xs, ys in drawing:
        ImageDraw.Draw(page).line(list(zip(xs, ys, strict=True)), fill=0, width=16)
    return np.array(page.resize((SIZE, SIZE), Image.Resampling.BILINEAR)) / 255


class Sequences(nn.Module):
    """One GRU, called in any of the ways in which people call it."""

    def __init__(self, columns=3):
        super().__init__()
        self.gru, self.head = nn.GRU(columns, 6, batch_first=True), nn.Linear(6, 3)

    def forward(self, rows):
        return self.head(self.gru(rows)[1][0])


class PacksItself(Sequences):
    def forward(self, rows, lengths):
        return super().forward(nn.utils.rnn.pack_padded_sequence(rows, lengths, batch_first=True))


class TakesPacked(Sequences):
    def forward(self, packed):
        return super().forward(packed._replace(data=packed.data.float()))


class TimeFirst(Sequences):
    def forward(self, rows):
        return super().forward(rows.transpose(0, 1))


class Masked(Sequences):
    def forward(self, rows, padding):
        return self.head(self.gru(rows)[0][torch.arange(len(rows)), (~padding).sum(1) - 1])


class UnpaddedConvolutions(nn.Module):
    """Fails on a sequence of fewer than 9 rows."""

    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Sequential(nn.Conv1d(3, 4, 5), nn.Tanh(), nn.Conv1d(4, 4, 5)), nn.Linear(4, 3)

    def forward(self, rows):
        return self.head(self.body(rows).mean(2))


def vector(network, **settings):
    return sx.wrap_vector(network, CLASSES, **settings)


def without_gradients(network):
    return Through(nn.Identity(), after=torch.no_grad()(copy.deepcopy(network)))


def counting_strokes(sketches):
    """Fails on a sketch with no strokes."""
    return [[np.concatenate(sketch.strokes)[:, 0].std(), sketch.stroke_count / 9, -0.5] for sketch in sketches]


SAME_CNN = {
    "modules": lambda: raster(cnn()),
    "functions": lambda: raster(cnn(WithFunctions)),
    "one ReLU used thrice": lambda: raster(cnn(WithOneRelu)),
    "tuple": lambda: ending(lambda scores: (scores.repeat(1, 2), scores)),
    "dict": lambda: ending(lambda scores: {"other": -scores, "logits": scores}),
    "object": lambda: ending(lambda scores: SimpleNamespace(logits=scores)),
    "softmax": lambda: ending(lambda scores: scores.softmax(1)),
    "log-softmax": lambda: ending(lambda scores: scores.log_softmax(1)),
    "sigmoid": lambda: ending(torch.sigmoid),
    "squeezed": lambda: ending(lambda scores: scores.squeeze().softmax(1)),
    "scripted": lambda: raster(quietly(torch.jit.script, nn.Sequential(cnn(WithFunctions), nn.Softmax(1)))),
    "traced": lambda: raster(quietly(torch.jit.trace, cnn(), torch.zeros(1, 1, SIZE, SIZE))),
    "exported": lambda: raster(exported(cnn(), 2, free_batch=True)),
    "exported for one batch": lambda: raster(exported(cnn(WithFunctions), 4)),
    "inference mode": made_under_inference_mode,
    "channels last": lambda: raster(Through(cnn(), lambda x: x.permute(0, 3, 1, 2))),
    "0 to 255": lambda: raster(Through(cnn(), lambda x: 1 - x / 255), ink="black", pixel_max=255),
}
OTHER_CNNS = {
    "double": lambda: raster(cnn().double()),
    "half": lambda: raster(cnn().half()),
    "bfloat16": lambda: raster(cnn().bfloat16()),
    "one logit": lambda: sx.wrap_raster(Through(cnn(outputs=1), after=torch.sigmoid), CLASSES[:2], SIZE),
    "not square": lambda: raster(cnn(cells=35), (20, 28), fill=0.9),
    "top left": lambda: raster(cnn(), fill=1, align="top-left", binary=True),
    "own renderer": lambda: sx.wrap_raster(cnn(), CLASSES, renderer=pillow_picture),
}
VITS = {
    "timm ViT": lambda: raster(timm_vit(), (32, 48)),
    "transformers ViT": lambda: raster(transformers_vit(), 16),
    "tutorial ViT": lambda: raster(seeded(TutorialVit)),
}
SAME_GRU = {
    "batch first": lambda: vector(seeded(Sequences)),
    "packs itself": lambda: vector(seeded(PacksItself), pass_lengths=True),
    "packed": lambda: vector(seeded(TakesPacked)),
    "time first": lambda: vector(seeded(TimeFirst)),
    "masked": lambda: vector(seeded(Masked), pass_mask="padding"),
    "scripted GRU": lambda: vector(quietly(torch.jit.script, seeded(Sequences))),
}
OTHER_DIFFERENTIABLE = {
    "flat MLP": lambda: raster(linear()),
    "cut short": lambda: vector(seeded(Sequences, 5), encoding="stroke-5", pad_to=6, truncate=True, pad_side="before"),
    "unpadded Conv1d": lambda: vector(seeded(UnpaddedConvolutions), preset="sketch-rnn", stretch=True),
}
BLACK_BOXES = {
    "no_grad inside": lambda: raster(without_gradients(cnn())),
    "rounded input": lambda: raster(Through(cnn(), torch.round)),
    "GRU with no_grad": lambda: vector(without_gradients(seeded(Sequences)), pad_to=12, truncate=True),
    "NumPy function": lambda: raster(lambda images: images[:, 0, 8:11].mean(2) - 0.1),
    "function of sketches": lambda: sx.wrap_function(counting_strokes, CLASSES),
    "ONNX": lambda: raster(write_onnx("model.onnx", linear())),
    "ONNX for one picture": lambda: raster(write_onnx("single.onnx", linear(), batch=1)),
    "forest": forest,
    "support vectors": support_vectors,
}
FORMS = SAME_CNN | OTHER_CNNS | VITS | SAME_GRU | OTHER_DIFFERENTIABLE | BLACK_BOXES


@cache
def wrapped(form):
    return FORMS[form]()
