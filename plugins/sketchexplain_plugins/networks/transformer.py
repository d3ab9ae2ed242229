"""Post-norm transformer layers.

torch's own would not do. Their fast path takes any mask for a hard one, so no point could be faded, and on a CPU their
attention is several times slower in bfloat16 than in float32.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEED_FORWARD_FACTOR = 4


class Attention(nn.Module):
    """Attention, its shortcut and its norm."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.queries, self.keys, self.values, self.mixing = (nn.Linear(width, width) for _ in range(4))
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(width)
        # Keys start equal to queries, so a token first attends to those like it, such as its neighbours.
        nn.init.normal_(self.queries.weight, std=width**-0.5)
        self.keys.load_state_dict(self.queries.state_dict())

    def forward(self, tokens: Tensor, sources: Tensor, bias: Tensor) -> Tensor:
        """`tokens` attend to `sources`. Both are [sketches, rows, width].

        `bias` broadcasts to [sketches, heads, rows, rows], and is added before the softmax.
        """
        projections = self.queries(tokens), self.keys(sources), self.values(sources)
        queries, keys, values = (each.float().unflatten(2, (self.heads, -1)).transpose(1, 2) for each in projections)
        with torch.autocast("cpu", enabled=False):
            attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return self.norm(tokens + self.dropout(self.mixing(attended.transpose(1, 2).flatten(2))))


class FeedForward(nn.Module):
    """Two linear layers, their shortcut and its norm."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        hidden = _FEED_FORWARD_FACTOR * width
        self.layers = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width), nn.Dropout(dropout))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm(tokens + self.layers(tokens))


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(width, heads, dropout), FeedForward(width, dropout)

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        return self.feed_forward(self.attention(tokens, tokens, bias))


class DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention, self.memory_attention = Attention(width, heads, dropout), Attention(width, heads, dropout)
        self.feed_forward = FeedForward(width, dropout)

    def forward(self, tokens: Tensor, bias: Tensor, memory: Tensor, memory_bias: Tensor) -> Tensor:
        tokens = self.attention(tokens, tokens, bias)
        return self.feed_forward(self.memory_attention(tokens, memory, memory_bias))
