"""Max pooling that rewards every cell that ties for a maximum, where the usual rule rewards only the first."""

import math

import numpy as np

from course.arguments import Array, Shape
from course.geometry import Window, join
from course.ops.columns import gather, scatter
from course.ops.pooling import Maxima


def winners(x: Array, maxima: Maxima, window: Window) -> Array:
    """[batch, positions, taps, channels]: which taps hold their window's maximum. A NaN ties with nothing."""
    values = gather(x, window).reshape(len(x), -1, math.prod(window.size), x.shape[-1])
    across = window.routes(x.shape).across
    cells = join(window.routes(x.shape).rows, across.cells(), across.length)[:, :, None]
    y, argmax = (array.reshape(len(x), -1, 1, x.shape[-1]) for array in maxima)
    return ((values == y) & (cells >= 0)) | (cells == argmax)


def reward(dy: Array, winners: Array, input_shape: Shape, window: Window, split: bool) -> Array:
    """Give each winner its window's whole gradient, or an equal share of it."""
    dy = dy.reshape(len(dy), -1, 1, dy.shape[-1])
    if split:
        dy = dy / winners.sum(axis=2, keepdims=True, dtype=dy.dtype)
    cols = np.where(winners, dy, 0)
    return scatter(cols.reshape(-1, cols.shape[2] * cols.shape[3]), input_shape, window)
