"""The pictures of lesson 09."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from course import Sequential, data, layers, losses, optimizers
from course.explore import Drawing, Explorer, column, curves, figure, grid, images, number, slider
from course.explore.colours import FORWARD, MUTED, NEGATIVE


def templates(digits: data.Dataset) -> Drawing:
    """The weights of a one-layer classifier as ten images, at three moments of its training."""
    dense = layers.Dense(10, kernel_initializer=lambda shape, rng: rng.normal(0, 0.01, shape))
    model = Sequential([layers.Flatten(), dense])
    model.compile(optimizers.SGD(0.1), losses.SoftmaxCrossEntropy())
    rng, rows = np.random.default_rng(0), []
    for step in range(301):
        if step in (0, 5, 300):
            title = f"after {step} steps: loss {model.evaluate(digits.x, digits.y).loss:.2f}"
            weights = dense.params["kernel"].T.reshape(10, 28, 28).copy()
            limit = 0.7 * np.abs(weights).max()
            rows.append(images(weights, digits.classes, title=title, signed=True, limit=limit, columns=10, bar=False))
        batch = rng.integers(len(digits.y), size=32)
        model.train_step(digits.x[batch], digits.y[batch])
    return column(*rows)


def valley_explorer(descend: Callable[[float, float], NDArray]) -> Explorer:
    """The path that `descend(rate, momentum)` takes on the loss (a² + 25 b²) / 2."""

    def loss(a: NDArray, b: NDArray) -> NDArray:
        return (a**2 + 25 * b**2) / 2

    def draw(rate: float, momentum: float) -> tuple[Figure, str]:
        path = descend(rate, momentum)
        heights = loss(*path.T)
        page, (left, right) = figure(2, width_ratios=[3, 2])
        a, b = np.meshgrid(np.linspace(-11, 5, 50), np.linspace(-4, 4, 50))
        left.contour(a, b, loss(a, b), [2, 10, 25, 50, 100, 170], colors=MUTED, linewidths=0.7)
        left.plot(*path.clip(-50, 50).T, ".-", color=NEGATIVE, linewidth=1)
        left.plot(0, 0, "*", color=FORWARD, markersize=14)
        left.set(xlim=(-11, 5), ylim=(-4, 4), aspect="equal", xlabel="weight a", ylabel="weight b")
        curves({"loss": heights}, xlabel="step", ylabel="loss", log="y", ax=right)
        right.set(ylim=(1e-6, 1e3), yticks=[1e-6, 1e-3, 1, 1e3])
        caption = f"In {len(path) - 1} steps the loss goes from {number(heights[0])} to {number(heights[-1])}."
        if heights[-1] > heights[0]:
            caption += " Each step across the valley overshoots by more than the last."
        return page, f"{caption}\nThe grey rings are lines of equal loss, and the star is the bottom."

    return Explorer(draw, rate=slider(0.005, 0.12, 0.02, step=0.005), momentum=slider(0, 0.95, 0, step=0.05))


def confusion_grid(counts: NDArray) -> Drawing:
    """A confusion matrix, with the classes written above its columns and beside its rows."""
    framed = np.pad(counts, (1, 0))
    labels = np.where(framed == 0, "", framed.astype(int).astype(str))
    labels[0, 1:] = labels[1:, 0] = np.arange(len(counts))
    return grid(framed, "rows: the true digit; columns: the guess", labels=labels, faded=framed == 0, limit=8, cell=36)
