"""The still figures of lesson 02."""

import numpy as np
from numpy.typing import NDArray

from course import ops
from course.explore import Drawing, column, grid, picture, row, text

EDGE = np.array([[-1.0, 0, 1]] * 3)


def apply(x: NDArray, kernel: NDArray) -> NDArray:
    """One filter over one channel, with stride 1 and no padding."""
    return ops.conv(x[None, :, :, None], kernel[:, :, None, None])[0, :, :, 0]


def three_filters(photo: NDArray) -> Drawing:
    """A grey photograph [H, W], and what three kernels make of it."""
    panels = [picture(photo, "a photograph", size=180)]
    for title, kernel in {"filter A": EDGE, "filter B": EDGE.T, "filter C": np.full((3, 3), 1 / 9)}.items():
        signed = bool(kernel.min() < 0)
        output = picture(apply(photo, kernel), title, signed=signed, limit=1, size=180)
        panels.append(column(output, grid(kernel, labels=None if signed else "1/9", limit=1, cell=34), gap=10))
    return row(*panels, gap=14)


def bank(kernel: NDArray, y: NDArray) -> Drawing:
    """Each filter of a kernel [KH, KW, 3, F], above its channel of y [OH, OW, F]."""
    panels = [
        column(
            picture(y[:, :, f], f"y[:, :, {f}]", signed=True, size=180),
            row(*(grid(kernel[:, :, c, f], limit=abs(kernel).max(), cell=16) for c in range(3)), gap=8),
            text("red, green, blue", size=13),
            gap=8,
        )
        for f in range(kernel.shape[-1])
    ]
    return row(*panels, gap=14)
