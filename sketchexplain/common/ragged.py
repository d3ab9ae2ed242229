"""Index arithmetic for rows of different lengths stored end to end."""

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each row starts, then the total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners(lengths: np.ndarray) -> np.ndarray:
    """The row of each element."""
    return np.repeat(np.arange(len(lengths)), lengths)


def ranges(starts: np.ndarray | int, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for every row, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def split(values: np.ndarray, lengths: np.ndarray, axis: int = 0) -> list[np.ndarray]:
    return np.split(values, np.cumsum(lengths)[:-1], axis=axis) if len(lengths) else []


def filling(shares: np.ndarray) -> list[np.ndarray]:
    """Indices in groups whose `shares` add up to about 1, the smallest shares first."""
    order = np.argsort(shares, kind="stable")
    filled = np.cumsum(shares[order]) - shares[order]
    return split(order, np.unique((filled + 1e-9).astype(int), return_counts=True)[1])
