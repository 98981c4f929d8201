"""The pictures of lesson 12."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from course import ShapeError, ops
from course.explore import Cell, Drawing, Explorer, Pick, choice, column, figure, grid, number, picture, row, slider
from course.explore.colours import FORWARD, INK, MUTED, NEGATIVE, POSITIVE, WRONG, rgb
from course.explore.svg import as_image
from course.lessons.upsampling.exercises import centres, lanczos, matrix

KERNELS = ["nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"]
STEP = np.repeat([0.0, 1.0], 6)
PATCH = 40  # pixels a side in the part of a photograph that is enlarged
ROUNDING = 0.5 / 255  # a value this close to the range still rounds to a byte


def word(letters: str) -> NDArray:
    """Black letters on white, as [H, W] zeros and ones."""
    font = ImageFont.load_default_imagefont()
    _, _, width, height = font.getbbox(letters)
    page = Image.new("L", (int(width) + 6, int(height) + 4), 255)
    ImageDraw.Draw(page).text((3, 1), letters, 0, font)
    return np.asarray(page) / 255


def kernel_explorer() -> Explorer:
    """One output's weights, and where they put it on a step."""
    return Explorer(_kernel, kernel=choice(KERNELS, "bilinear"), position=slider(3, 8, 6.4, step=0.2))


def _kernel(kernel: str, position: float) -> tuple[Drawing, str]:
    inputs, position = np.arange(len(STEP)), round(position, 1)
    weights = _library_matrix(kernel, len(STEP), 5)[round(5 * position) + 2]  # at factor 5, outputs lie 0.2 apart
    shape = _library_matrix(kernel, 23, 32)[:, 11]  # a single 1, enlarged, draws the kernel
    y, read = weights @ STEP, weights != 0
    page, (left, right) = figure(2, height=250)
    _lobes(left, position + centres(23, 32) - 11, shape, "input position")
    left.set_xlim(-0.5, len(STEP) - 0.5)
    left.vlines(inputs[read], 0, weights[read], color=FORWARD, linewidth=2)
    left.plot(inputs[read], weights[read], "o", color=FORWARD)
    _trace(right, STEP, centres(len(STEP), 32), _library_matrix(kernel, len(STEP), 32) @ STEP)
    right.plot(position, y, "D", color=FORWARD, markersize=9)
    sums = column(grid(STEP, "inputs", faded=~read, cell=46), grid(weights.round(3), "weights", faded=~read, cell=46))
    negative = weights.clip(max=0).sum()
    share = f"The negative ones add up to {number(negative)}." if negative else "None is negative."
    return column(page, sums), f"The output at {position} is {number(y, 4)}. Its weights sum to 1. {share}"


def photo_explorer(photo: ArrayLike, lanczos_matrix: Any) -> Explorer:
    """A grey photograph, enlarged wherever it is clicked. `lanczos_matrix` is what `working` returned."""
    image = as_image(photo)
    if image.ndim != 2 or min(image.shape) < PATCH:
        raise ShapeError(f"Expected a grey image of at least {PATCH} pixels a side, but got shape {image.shape}.")

    @cache
    def weights(kernel: str, factor: int) -> tuple[NDArray, str]:
        if kernel.startswith("lanczos"):
            return np.asarray(lanczos_matrix(PATCH, factor, int(kernel[-1]))), lanczos_matrix.label
        return _library_matrix(kernel, PATCH, factor), "the library"

    return Explorer(
        partial(_photo, image, weights),
        kernel=choice(KERNELS, "bilinear"),
        factor=slider(2, 8, 6),
        centre=Pick("photo", start=(round(0.33 * image.shape[0]), round(0.46 * image.shape[1]))),
    )


def _photo(image: NDArray, weights: Callable, kernel: str, factor: int, centre: Cell) -> tuple[Drawing, str]:
    top, left = (int(i) for i in np.clip(np.subtract(centre.at, PATCH // 2), 0, np.subtract(image.shape, PATCH)))
    x = image[top : top + PATCH, left : left + PATCH]
    table, source = weights(kernel, factor)
    y = table @ x @ table.T
    outside = _outside(y)
    marked = np.where(outside[:, :, None], np.divide(rgb(WRONG), 255), 0.35 + 0.6 * y[:, :, None])
    scene = row(
        picture(image, "click to move the patch", name="photo", size=240),
        picture(y, f"{kernel}, ×{factor}", size=240),
        picture(marked, "red: outside 0 to 1", size=240),
        gap=20,
    )
    scene.outline(("photo", top, left), PATCH, FORWARD)
    page, ax = figure(width=760, height=200)
    line = x[centre.row - top]
    _trace(ax, line, centres(PATCH, factor), table @ line)
    ax.set_xlabel("the picked row of the patch (dots), enlarged (line)")
    low, high = (number(round(value, 3), 4) for value in (y.min(), y.max()))
    caption = f"The outputs run from {low} to {high}, and {outside.mean():.1%} are outside 0 to 1. Weights: {source}."
    return column(scene, page), caption


def lobe_explorer() -> Explorer:
    """Lanczos-3 with its side lobes scaled by a slider."""
    return Explorer(partial(_damped, word("Ring")), lobes=slider(0, 1.5, 1.0, step=0.1, label="side lobes ×"))


def _damped(x: NDArray, lobes: float) -> tuple[Drawing, str]:
    def kernel(d: NDArray, radius: int) -> NDArray:
        return lanczos(d, radius) * np.where(abs(d) > 1, lobes, 1)

    def table(n: int) -> NDArray:
        return matrix(n, 8, 3, kernel=kernel)

    page, (left, right) = figure(2, height=230)
    distances, edge = np.linspace(-3, 3, 241), table(len(STEP)) @ STEP
    _lobes(left, distances, kernel(distances, 3), "distance in pixels")
    _trace(right, STEP, centres(len(STEP), 8), edge)
    stripes = table(30) @ np.sin(np.pi / 2 * (np.arange(30) + 0.5))  # every peak lies between two samples
    contrast = stripes[40:-40].max()
    letters = table(x.shape[0]) @ x @ table(x.shape[1]).T
    pictures = row(
        picture(0.15 + 0.6 * letters, "on grey, where halos show", size=320),
        picture(np.tile(0.5 + 0.5 * stripes, (120, 1)), "stripes, 4 pixels apart", size=320),
    )
    caption = f"Overshoot at the step: {abs(edge.max() - 1):.1%}. The stripes keep {contrast:.0%} of their contrast."
    return column(page, pictures), caption


def _library_matrix(kernel: str, n: int, factor: int) -> NDArray:
    """Channel i holds a single 1 at input i, so it comes out as column i."""
    return ops.upsample(np.eye(n)[None], factor, kernel)[0]


def _outside(y: NDArray) -> NDArray:
    return (y < -ROUNDING) | (y > 1 + ROUNDING)


def _lobes(ax: Axes, places: NDArray, weights: NDArray, xlabel: str) -> None:
    ax.fill_between(places, weights.clip(min=0), color=POSITIVE, alpha=0.45, linewidth=0)
    ax.fill_between(places, weights.clip(max=0), color=NEGATIVE, alpha=0.7, linewidth=0)
    ax.plot(places, weights, color=MUTED, linewidth=1)
    ax.set(xlabel=xlabel, ylabel="weight", ylim=(-0.3, 1.1))


def _trace(ax: Axes, x: NDArray, positions: NDArray, y: NDArray) -> None:
    """Inputs as dots and outputs as a line, filled in red where it leaves 0 to 1."""
    ax.hlines([0, 1], -0.5, len(x) - 0.5, color=MUTED, linestyle=":", linewidth=1)
    ax.fill_between(positions, y, y.clip(0, 1), color=WRONG, linewidth=0)
    ax.plot(positions, y, color=MUTED, linewidth=1.5)
    ax.plot(x, "o", color=INK, markersize=4)
    ax.set(xlabel="position", ylabel="brightness", ylim=(-0.25, 1.25), yticks=[0, 0.5, 1])
