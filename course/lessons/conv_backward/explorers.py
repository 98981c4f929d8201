"""Follow a gradient from an output to its window, and count the windows that cover a pixel."""

import numpy as np
from numpy.typing import NDArray

from course.exercises.student import Working
from course.explore import Cell, Drawing, Explorer, Pick, choice, colours, grid, number, row, slider
from course.lessons.conv_backward.exercises import numbered, outputs, scatter

SIDE = 5
UPSTREAM = np.resize([1.0, 2, 3, 1, 3, 1, 2], (6, 6))


def scatter_explorer() -> Explorer:
    """Click dy to see where its gradient lands, or dx to see what it collects, under `+=` or `=`."""
    return Explorer(
        _draw_scatter,
        k=slider(2, 3, 2),
        stride=slider(1, 3, 1),
        pad=slider(0, 1, 0),
        assign=choice({"+=": False, "=": True}, label="col2im uses"),
        cell=Pick("dy", "dx", start=(1, 2)),
        stage_height=260,
    )


def _draw_scatter(k: int, stride: int, pad: int, assign: bool, cell: Cell) -> tuple[Drawing, str]:
    count, padded = outputs(SIDE, k, stride, pad), (SIDE + 2 * pad, SIDE + 2 * pad, 1)
    kernel, dy = numbered(k, k), UPSTREAM[:count, :count]
    dcols = np.outer(dy, kernel)
    right, dx = (scatter(dcols, padded, k, stride, 0, assign=each)[:, :, 0] for each in (False, assign))
    border, size = np.pad(np.zeros((SIDE, SIDE), bool), pad, constant_values=True), 32 if pad else 40
    wrong = {(int(i), int(j)): colours.WRONG for i, j in np.argwhere((dx != right) & ~border)}
    windows = [cell.at] if cell.grid == "dy" else _covering(cell, count, k, stride)
    i, j = windows[-1] if windows else (0, 0)
    scene = row(
        grid(dy, "dy", name="dy", limit=right.max(), cell=size),
        grid(kernel, "kernel", name="kernel", limit=right.max(), cell=size),
        grid(dy[i, j] * kernel, f"dcols[{i * count + j}]", name="stamp", limit=right.max(), cell=size),
        grid(dx, "dx, padded" if pad else "dx", name="dx", faded=border, marks=wrong, limit=right.max(), cell=size),
        gap=36,
    )
    if cell.grid == "dy":
        scene.outline(("stamp", 0, 0), k, colours.BACKWARD).outline(("dx", i * stride, j * stride), k, colours.BACKWARD)
        scene.arrow(("stamp", 0, k - 1), ("dx", i * stride, j * stride + k - 1), colours.BACKWARD)
        caption = (
            f"Row {i * count + j} of `dcols` is `dy[{i}, {j}]` = {number(dy[i, j])} times the kernel. Folded into a "
            f"square, it {'overwrites' if assign else 'is added to'} the window that this output read."
        )
    else:
        caption = _collect(scene, cell, windows, dy, kernel, stride, assign)
        caption += " This cell is padding, so it is cropped away." if border[cell.at] else ""
    return scene, caption + (f" Wrong, in red: {len(wrong)} of {SIDE**2} pixels." if wrong else "")


def _covering(cell: Cell, count: int, k: int, stride: int) -> list[tuple[int, int]]:
    """The outputs whose windows hold this cell, in the order in which col2im visits them."""
    down, across = ([i for i in range(count) if 0 <= index - i * stride < k] for index in cell.at)
    return [(i, j) for i in down for j in across]


def _collect(
    scene: Drawing, cell: Cell, windows: list[tuple[int, int]], dy: NDArray, kernel: NDArray, stride: int, assign: bool
) -> str:
    if not windows:
        return "No window covers this cell, so it has no effect on the loss and its gradient is 0."
    terms = []
    for i, j in windows:
        tap = cell.row - i * stride, cell.column - j * stride
        colour = colours.WRONG if assign and (i, j) != windows[-1] else colours.BACKWARD
        scene.outline(("dy", i, j), colour=colour).outline(("kernel", *tap), colour=colour)
        terms.append((dy[i, j], kernel[tap]))
    scene.outline(("stamp", *tap), colour=colours.BACKWARD).arrow(("stamp", *tap), cell, colours.BACKWARD)
    products = " + ".join(f"{number(upstream)}×{number(weight)}" for upstream, weight in terms)
    total = f"Each window that covers it sends `dy` × weight: {products} = {number(np.prod(terms, axis=1).sum())}."
    return total + (f" `=` keeps only the last, {number(np.prod(terms[-1]))}." if assign and len(terms) > 1 else "")


def coverage_explorer(fold: Working) -> Explorer:
    """col2im of a matrix of ones, on an image of 10 by 14 pixels."""

    def draw(k: int, stride: int, pad: int) -> tuple[Drawing, str]:
        ones = np.ones((outputs(10, k, stride, pad) * outputs(14, k, stride, pad), k * k))
        counts = np.asarray(fold(ones, (10, 14, 1), k, stride, pad))[:, :, 0]
        caption = f"From {fold.label}. Fewest windows: {counts.min():.0f}. Most: {counts.max():.0f}. "
        unread = f"Pixels that no window reads, and that get no gradient: {(counts == 0).sum()}."
        return grid(counts, "windows that cover each pixel", cell=28), caption + unread

    return Explorer(draw, k=slider(1, 5, 2), stride=slider(1, 4, 1), pad=slider(0, 2, 0))
