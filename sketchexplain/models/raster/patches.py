"""Class evidence of the patch around each pixel (Brendel and Bethge, 2019), for any convolutional network."""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional

_PATCH_PIXELS_PER_BATCH = 64 * 33 * 33


def padded_for_patches(ink: Tensor, patch: int) -> Tensor:
    """Blank paper around the pictures, so that every pixel has a whole patch."""
    return functional.pad(ink, [patch // 2, (patch - 1) // 2] * 2)


def evidence_patch_by_patch(
    logits_of: Callable[[Tensor], Tensor], ink: Tensor, targets: Tensor, patch: int, stride: int, smallest: int
) -> Tensor:
    """[sketches, rows, columns]. Patches below `smallest` pixels are centred on blank paper of that size."""
    windows = padded_for_patches(ink, patch)[:, 0].unfold(1, patch, stride).unfold(2, patch, stride)
    margin = max(0, smallest - patch)

    def logits(patches: Tensor) -> Tensor:
        return logits_of(functional.pad(patches[:, None], [margin // 2, margin - margin // 2] * 2))

    # Most patches of a sketch are blank, and they all give one answer.
    evidence = logits(ink.new_zeros(1, patch, patch))[0, targets, None, None].repeat(1, *windows.shape[1:3])
    inked = windows.amax((3, 4)).nonzero()
    for places in inked.split(max(1, _PATCH_PIXELS_PER_BATCH // (patch + margin) ** 2)) if len(inked) else ():
        where = places.unbind(1)
        evidence[where] = logits(windows[where]).gather(1, targets[where[0], None])[:, 0]
    return evidence
