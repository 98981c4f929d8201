"""A window over numbers, a kernel to edit, and the sizes that stride, padding and dilation give."""

import numpy as np
from numpy.typing import NDArray

from course.errors import ShapeError
from course.explore import (
    Cell,
    Drawing,
    Explorer,
    Pick,
    choice,
    column,
    editable,
    grid,
    number,
    picture,
    row,
    slider,
)
from course.lessons.convolution.figures import EDGE, apply

BLOCK = np.pad(np.full((4, 3), 5.0), [(3, 0), (3, 2)], constant_values=1)
KERNELS = {"vertical edge": EDGE, "horizontal edge": EDGE.T, "sum": np.ones((3, 3))}


def window_explorer() -> Explorer:
    """Click an output to see its window, the nine products and their sum."""
    return Explorer(_draw_window, kernel=choice(KERNELS), cell=Pick("y", start=(2, 1)))


def _draw_window(kernel: NDArray, cell: Cell) -> tuple[Drawing, str]:
    y, window = apply(BLOCK, kernel), BLOCK[cell.row : cell.row + 3, cell.column : cell.column + 3]
    products = window * kernel
    above = row(grid(BLOCK, "x", name="x", limit=8, cell=32), grid(y, "y", name="y", cell=42), gap=70)
    below = row(
        grid(window, "window", name="window", limit=8, cell=32),
        "×",
        grid(kernel, "kernel", limit=2, cell=32),
        "=",
        grid(products, "products", limit=8, cell=32),
        f"sum {number(y[cell.at])}",
        gap=20,
    )
    scene = column(above, below).outline(("x", *cell.at), 3).outline(("window", 0, 0), 3)
    scene.arrow(("x", cell.row, cell.column + 2), cell)
    rows, columns = (f"{start}:{start + 3}" for start in cell.at)
    return scene, f"`y[{cell.row}, {cell.column}] = (x[{rows}, {columns}] * kernel).sum()` = {number(y[cell.at])}."


def kernel_explorer(photo: NDArray) -> Explorer:
    """Type a 3 by 3 kernel, and see what it makes of a grey photograph [H, W]."""

    def draw(kernel: NDArray, divide_by: int) -> tuple[Drawing, str]:
        y, total = apply(photo, kernel / divide_by), round(kernel.sum() / divide_by, 9)
        signed = total <= 0
        scale = "blue at −1, orange at 1" if signed else "black at 0, white at 1"
        scene = row(picture(photo, "x", size=340), picture(y, f"y: {scale}", signed=signed, limit=1, size=340))
        return scene, (
            f"The weights sum to {number(total)}, so a flat patch comes out multiplied by {number(total)}. "
            f"`y` runs from {number(y.min(), 2)} to {number(y.max(), 2)}."
        )

    return Explorer(draw, kernel=editable(np.pad([[1.0]], 1)), divide_by=slider(1, 16, 1))


def size_explorer(*, dilation: bool = False) -> Explorer:
    """Which pixels each output reads, and which no output does. With `dilation`, that has a slider too."""
    controls = {"n": slider(3, 9, 7), "k": slider(1, 5, 3), "stride": slider(1, 4, 1), "pad": slider(0, 2, 0)}
    if dilation:
        controls["dilation"] = slider(1, 3, 2)
    return Explorer(_draw_sizes, stage_height=340, large_type=None, **controls, cell=Pick("y"))


def _draw_sizes(n: int, k: int, stride: int, pad: int, cell: Cell, dilation: int = 1) -> tuple[Drawing, str]:
    span, side = (k - 1) * dilation + 1, n + 2 * pad
    if span > side:
        raise ShapeError(f"The window spans {span} cells, but the padded image has {side}. Add padding, or lower k.")
    taps = np.arange(0, side - span + 1, stride)[:, None] + dilation * np.arange(k)  # [outputs, k], along one axis
    is_read = np.isin(np.arange(side), taps)
    x = np.pad(np.ones((n, n)), pad)
    unread = (x == 1) & ~np.outer(is_read, is_read)
    y = x[taps][:, :, taps].sum(axis=(1, 3))
    size = min(36, 310 / side)
    labels = np.where(unread, "×", np.where(x, "1", "0"))
    image = grid(x, "x, padded" if pad else "x", name="x", labels=labels, faded=labels != "1", limit=3, cell=size)
    scene = row(image, grid(y, f"y, {len(y)} by {len(y)}", name="y", limit=k * k, cell=size), gap=60)
    rows, columns = taps[cell.row], taps[cell.column]
    for i, j in np.ndindex(k, k) if dilation > 1 else [(0, 0)]:
        scene.outline(("x", rows[i], columns[j]), 1 if dilation > 1 else k)
    scene.arrow(("x", rows[0], columns[-1]), cell)
    formula = f"`({n} + 2*{pad} - {span}) // {stride} + 1` = {len(y)}"
    dropped = f"Pixels that no window reads, marked ×: {unread.sum()}." if unread.any() else "Every pixel is read."
    return scene, f"The window spans {span}, and {formula}. {dropped}"
