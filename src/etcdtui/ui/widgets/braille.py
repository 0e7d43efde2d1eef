"""Charts in braille letters, each of which has two dots across and four up."""

import numpy as np

from etcdtui.index.storage.columns import Column, Mask
from etcdtui.report.axis import DOTS_ACROSS, DOTS_UP
from etcdtui.ui.theme import BRAILLE

_DOT_BITS = np.array([[0x40, 0x80], [0x04, 0x20], [0x02, 0x10], [0x01, 0x08]])  # lowest first


def letters(dots: Mask) -> list[str]:
    """Return rows of text, the top one first, for dots whose first row is the lowest."""
    rows, cells = dots.shape[0] // DOTS_UP, dots.shape[1] // DOTS_ACROSS
    by_cell = dots.reshape(rows, DOTS_UP, cells, DOTS_ACROSS)
    patterns = (by_cell * _DOT_BITS[None, :, None, :]).sum(axis=(1, 3))
    return [
        "".join(chr(BRAILLE + pattern) if pattern else " " for pattern in row)
        for row in patterns[::-1].tolist()
    ]


def dots_of(shares: Column, rows: int, is_filled: bool) -> Mask:
    """Return a line through these shares of the height, or columns up to them. NaN is a gap."""
    levels = np.arange(rows * DOTS_UP)[:, None]
    heights = np.rint(shares.clip(0, 1) * (rows * DOTS_UP - 1))
    before = np.concatenate([heights[:1], heights[:-1]])
    lowest = np.zeros_like(heights) if is_filled else np.fmin(heights, before + 1)
    highest = heights if is_filled else np.fmax(heights, before - 1)
    dots: Mask = (levels >= lowest) & (levels <= highest) & ~np.isnan(heights)
    return dots
