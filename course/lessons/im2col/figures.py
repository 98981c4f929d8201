"""The filters and still figures of lesson 03."""

import numpy as np
from numpy.typing import NDArray

from course import ops
from course.explore import Drawing, column, grid, picture, row, text

FILTERS = ("vertical edges", "horizontal edges", "spots", "red − green")


def filter_bank() -> NDArray:
    """A kernel [3, 3, 3, 4]: three filters that treat all colours alike, and one that compares two of them."""
    sobel = np.outer([1, 2, 1], [-1, 0, 1])
    spot = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]])
    colour_blind = [np.dstack([pattern / 3] * 3) for pattern in (sobel, sobel.T, spot)]
    return np.stack([*colour_blind, np.ones((3, 3, 1)) * [1, -1, 0] / 9], axis=-1)


def filtered(y: NDArray, title: str = "") -> Drawing:
    """The outputs [OH, OW, 4] of `filter_bank`, each on a colour scale of its own."""
    panels = [
        picture(plane, name, signed=True, limit=np.percentile(abs(plane), 99), size=180)
        for name, plane in zip(FILTERS, np.moveaxis(y, -1, 0), strict=True)
    ]
    return row(*panels, title=title, gap=14)


def channels(x: NDArray) -> Drawing:
    """The numbers of x [H, W, C], a grid for each channel."""
    return row(*(grid(x[:, :, c], f"channel {c}", limit=abs(x).max()) for c in range(x.shape[2])))


def overview(photo: NDArray) -> Drawing:
    """A colour photograph, some evenly spaced rows of its product with `filter_bank`, and the four results."""
    cols, weights = ops.im2col(photo[None], 3, 1, 1), filter_bank().reshape(27, 4)
    y, some = cols @ weights, slice(None, None, len(cols) // 40)
    product = row(
        picture(photo, "a photograph", size=225),
        "→",
        picture(cols[some], f"cols {list(cols.shape)}", size=150),
        "@",
        picture(weights, f"W {list(weights.shape)}", signed=True, size=100),
        "=",
        picture(y[some], f"y {list(y.shape)}", signed=True, size=150),
        gap=14,
    )
    note = text(f"One row in {some.step} is drawn. Each of the four columns of y becomes a picture:", size=14)
    return column(product, note, filtered(y.reshape(*photo.shape[:2], -1)))
