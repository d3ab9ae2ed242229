"""Class evidence of the patch around each pixel (Brendel and Bethge, 2019), for any convolutional network."""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional

_PATCH_PIXELS_PER_BATCH = 64 * 33 * 33


def padded_for_patches(ink: Tensor, patch: int) -> Tensor:
    """Blank paper around the pictures, so that every pixel has a whole patch."""
    return functional.pad(ink, [patch // 2, (patch - 1) // 2] * 2)


def evidence_patch_by_patch(
    logits_of: Callable[[Tensor], Tensor],
    ink: Tensor,
    targets: Tensor,
    patch: int,
    stride: int,
    smallest: tuple[int, int],
) -> Tensor:
    """[sketches, rows, columns]. Patches are centred on blank paper of at least `smallest` rows and columns."""
    windows = padded_for_patches(ink, patch)[:, 0].unfold(1, patch, stride).unfold(2, patch, stride)
    rows, columns = (max(patch, side) for side in smallest)
    top, left = (rows - patch) // 2, (columns - patch) // 2

    def logits(patches: Tensor) -> Tensor:
        return logits_of(functional.pad(patches[:, None], [left, columns - patch - left, top, rows - patch - top]))

    # Most patches of a sketch are blank, and they all give one answer.
    evidence = logits(ink.new_zeros(1, patch, patch))[0, targets, None, None].repeat(1, *windows.shape[1:3])
    inked = windows.amax((3, 4)).nonzero()
    if not len(inked):
        return evidence
    for places in inked.split(max(1, _PATCH_PIXELS_PER_BATCH // (rows * columns))):
        where = places.unbind(1)
        evidence[where] = logits(windows[where]).gather(1, targets[where[0], None])[:, 0]
    return evidence
