"""The papers' procedures, written the obvious way. The benchmarks time them and the tests compare with them."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import rnn

PLACES = 196


class AuthorsNet(nn.Module):
    """SketchXAINet as its authors run it: the LSTM on every call, and 197 tokens for every sketch."""

    def __init__(self, class_count, width=192, depth=12, heads=3):
        super().__init__()
        self.lstm = nn.LSTM(4, width // 2, 2, batch_first=True, bidirectional=True)
        self.location, self.order = nn.Linear(2, width), nn.Embedding(PLACES, width)
        self.cls = nn.Parameter(torch.zeros(1, width))
        self.blocks = nn.ModuleList(_Block(width, heads) for _ in range(depth))
        self.norm, self.head = nn.LayerNorm(width, 1e-12), nn.Linear(width, class_count)

    @classmethod
    def copy_of(cls, network):
        settings = network.settings
        copy = cls(network.head.out_features, settings.width, settings.depth, settings.heads)
        weights = {}
        for name, value in network.state_dict().items():
            if name.startswith("shape."):
                _, direction, layer, kind = name.split(".")
                name = f"lstm.{kind[:-1]}{layer}{'_reverse' * (direction == 'back')}"
            weights[name] = value
        copy.load_state_dict(weights)
        return copy.eval()

    def forward(self, strokes, counts, locations):
        outputs = self.lstm(rnn.pack_sequence(strokes, enforce_sorted=False))[0]
        shapes = rnn.pad_packed_sequence(outputs, batch_first=True)[0].sum(1)

        def padded(rows):
            return torch.stack([functional.pad(own, (0, 0, 0, PLACES - len(own))) for own in rows.split(counts)])

        tokens = padded(shapes) + self.location(padded(locations)) + self.order.weight
        x = functional.dropout(torch.cat([self.cls.expand(len(counts), 1, -1), tokens], 1), 0.1, self.training)
        for block in self.blocks:
            x = block(x)
        return self.head(self.norm(x)[:, 0])


class _Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.drop = heads, nn.Dropout(0.1)
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        query, key, value = self.qkv(self.norm1(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1)
        x = x + self.drop(self.proj((weights @ value).transpose(1, 2).flatten(2)))
        return x + self.drop(self.fc2(functional.gelu(self.fc1(self.norm2(x)))))


def authors_inputs(sketches):
    def rows(stroke):
        last = np.arange(len(stroke)) == len(stroke) - 1
        return torch.tensor(np.column_stack([np.diff(stroke, axis=0, prepend=stroke[:1]), ~last, last]))

    strokes = [rows(stroke) for sketch in sketches for stroke in sketch.strokes]
    locations = torch.tensor(np.concatenate([sketch.locations for sketch in sketches]))
    return strokes, [sketch.stroke_count for sketch in sketches], locations


def authors_sli(network, sketch, target, steps=100):
    """The final locations. Only they get a gradient, which spares this baseline the weights' own."""
    network.requires_grad_(False)
    strokes, counts, locations = authors_inputs([sketch])
    optimizer = torch.optim.SGD([locations.requires_grad_()], lr=10)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps, 1e-5)
    for _ in range(steps):
        optimizer.zero_grad()
        functional.cross_entropy(network(strokes, counts, locations), torch.tensor([target])).backward()
        nn.utils.clip_grad_norm_(locations, 0.5 / schedule.get_last_lr()[0])
        optimizer.step()
        schedule.step()
    return locations.detach().numpy()


def authors_training_step(network, optimizer, sketches, labels):
    optimizer.zero_grad()
    functional.cross_entropy(network(*authors_inputs(sketches)), torch.tensor(labels)).backward()
    optimizer.step()


@torch.no_grad()
def patch_by_patch(model, ink, target, patch=33, chosen=slice(None)):
    """The target's logit for each `chosen` pixel's patch of one picture, in reading order."""
    padded = functional.pad(ink, [patch // 2, (patch - 1) // 2] * 2)
    patches = functional.unfold(padded, patch)[0].T.reshape(-1, 1, patch, patch)[chosen]
    return torch.cat([model.pixel_logits(batch)[:, target] for batch in patches.split(100)])
