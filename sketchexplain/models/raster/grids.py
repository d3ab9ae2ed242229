"""A layer's output as channels-first maps, whatever its own layout."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def token_grid(tokens: int, picture: Sequence[int]) -> tuple[int, int]:
    """The rows and columns of patches among so many tokens. The tokens left over, such as [CLS], come first."""
    rows, columns = picture
    return math.isqrt(tokens * rows // columns), math.isqrt(tokens * columns // rows)


def as_maps(output: Tensor, picture: Sequence[int], channels_last: bool) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Maps or tokens as [count, channels, rows, columns], and the function that undoes this.

    The rows and columns are the two dimensions whose proportion is nearer to the picture's; `channels_last` settles
    a tie. The function also takes several batches of maps end to end.
    """
    if output.ndim == 3:
        return _tokens_as_maps(output, picture)
    shape = output.shape
    if_first, if_last = _misfit(shape[2:], picture), _misfit(shape[1:3], picture)
    if if_last < if_first or (if_last == if_first and channels_last):
        return output.permute(0, 3, 1, 2), lambda maps: maps.permute(0, 2, 3, 1)
    return output, lambda maps: maps


def _misfit(grid: Sequence[int], picture: Sequence[int]) -> float:
    """How many columns the grid is off the picture's proportion, beyond what the rounding of strides explains."""
    rounding = 0 if picture[0] == picture[1] else 4
    return max(0.0, abs(grid[1] - grid[0] * picture[1] / picture[0]) - rounding)


def _tokens_as_maps(tokens: Tensor, picture: Sequence[int]) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    rows, columns = token_grid(tokens.shape[1], picture)
    leading, patches = tokens.split([tokens.shape[1] - rows * columns, rows * columns], dim=1)

    def as_tokens(maps: Tensor) -> Tensor:
        return torch.cat([leading.repeat(len(maps) // len(tokens), 1, 1), maps.flatten(2).mT], dim=1)

    return patches.mT.unflatten(2, (rows, columns)), as_tokens
