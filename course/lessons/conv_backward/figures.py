"""The still figures of lesson 04."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from course import ops
from course.explore import Drawing, column, curves, figure, grid, images, picture, row

LETTER = np.array([[1.0, 1, 1, 1, 1], [1, 0, 0, 0, 0], [1, 1, 1, 1, 0], [1, 0, 0, 0, 0], [1, 0, 0, 0, 0]])


def stamps() -> Drawing:
    """A kernel shaped like an F, an upstream gradient with four entries, and the dx that they give."""
    dy = np.zeros((9, 10))
    dy[0, 0], dy[1, 9], dy[6, 2], dy[8, 4] = 1, -2, 1, 3
    dx = ops.conv_backward(dy[None, :, :, None], np.zeros((1, 13, 14, 1)), LETTER[:, :, None, None]).dx[0, :, :, 0]
    panels = {"kernel": LETTER, "dy arrives": dy, "dx is sent back": dx}
    return row(*(grid(values, title, faded=values == 0, limit=3, cell=24) for title, values in panels.items()))


def there_and_back(x: NDArray, back: ArrayLike) -> Drawing:
    """A grey image [H, W, 1] without zeros, what came back from its 3 by 3 windows, and their ratio."""
    back = np.asarray(back)
    return row(
        picture(x, "x"),
        picture(back, "back again (white is 9)", limit=9),
        grid((back / x)[:6, :6, 0], "back / x, top left corner", cell=37),
    )


def hidden_filter() -> NDArray:
    """One filter [5, 5, 3], which looks like a pink F on teal when its weights are drawn as colours."""
    return np.where(LETTER[:, :, None], [1.0, 0.6, 0.7], [0.0, 0.35, 0.4])


def learning(runs: dict[str, tuple[list[float], NDArray]]) -> Drawing:
    """For each named run (its losses, its 75 weights): the curve, and the weights read in kh, kw, c order."""
    _, ax = figure(width=620, height=250)
    losses = {name: loss for name, (loss, _) in runs.items()}
    chart = curves(losses, xlabel="step", ylabel="mean squared error", log="y", ax=ax)
    kernels = {name: weights.reshape(5, 5, 3) for name, (_, weights) in runs.items()}
    return column(chart, images({"the hidden filter": hidden_filter(), **kernels}, size=130))
