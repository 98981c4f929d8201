"""The course's one colour scheme. Each colour has one meaning; the hues stay apart for colour-blind readers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["BACKWARD", "FORWARD", "INK", "MUTED", "NEGATIVE", "PAPER", "POSITIVE", "SERIES", "WRONG"]

NEGATIVE = "#2b83cf"  # a value below zero
POSITIVE = "#e69f00"  # a value above zero
FORWARD = "#009e73"  # what a forward pass reads; also "right"
BACKWARD = "#b455d0"  # where a gradient goes
WRONG = "#e0431f"  # a fault; always dashed or worded too, so that colour is never the only sign
MUTED = "#8a8f98"  # padding, guide lines, whatever takes no part
INK = "#000000"  # text and the picked cell; in SVG it follows the page's theme
PAPER = "#ffffff"  # the background, likewise
SERIES = (NEGATIVE, POSITIVE, FORWARD, BACKWARD, WRONG, MUTED)  # for curves that are merely different
DIVERGING = ("#0b3d6e", NEGATIVE, "#f7f7f7", POSITIVE, "#7a3b00")


def largest(values: ArrayLike) -> float:
    """The largest finite magnitude, or 1 if there is none: where a colour scale ends."""
    sizes = np.abs(np.asarray(values, dtype=float))
    return float(sizes[np.isfinite(sizes)].max(initial=0)) or 1.0


def rgb(colour: str) -> tuple[int, ...]:
    """The three bytes of "#rrggbb"."""
    return tuple(bytes.fromhex(colour[1:]))


def diverging(values: NDArray, limit: float) -> NDArray:
    """[H, W] values as [H, W, 3] colours in [0, 1]: blue at -limit, white at zero, orange at +limit."""
    stops = np.linspace(-limit, limit, len(DIVERGING))
    channels = np.array([rgb(colour) for colour in DIVERGING]).T / 255
    return np.stack([np.interp(values, stops, channel) for channel in channels], axis=-1)
