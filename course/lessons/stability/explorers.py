"""The pictures of lesson 10."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from course import History, Sequential, layers, optimizers
from course.explore import Drawing, Explorer, choice, column, curves, figure, images, number, slider, toggle
from course.explore.colours import BACKWARD, FORWARD, MUTED

WIDTH, DEPTH = 128, 20


def size(x: NDArray) -> float:
    return float(np.sqrt(np.mean(np.square(x, dtype=float))))


def fade_and_flood(image: NDArray) -> Drawing:
    """An [H, W, 1] image through eight random convolutions, with the same weights at three scales."""
    stack = Sequential([layers.Conv2D(32, 3, padding="same", activation="relu") for _ in range(8)])
    stack.build((None, *image.shape))
    rows = []
    for scale, title in [(0.5, "weights halved"), (1, "the library's starting weights"), (2, "weights doubled")]:
        x, maps = image[None], {}
        for depth, layer in enumerate(stack.layers, 1):
            x = layer.predict(scale * x)  # with no bias, the same as scaling the kernel
            maps[f"{depth}: {number(size(x), 2)}"] = np.sqrt(np.mean(x[0] ** 2, axis=-1))
        rows.append(images(maps, title=title))
    return column(*rows)


def depth_explorer() -> Explorer:
    """The sizes of the activations and their gradients in a deep stack of dense layers."""
    return Explorer(
        _depth,
        gain=slider(0.25, 4, 1, step=0.25, label="variance × n"),
        activation=choice(["relu", "tanh", "sigmoid"]),
        batch_norm=toggle(),
    )


def _depth(gain: float, activation: str, batch_norm: bool) -> tuple[Figure, str]:
    rng = np.random.default_rng(0)
    x, dy = rng.normal(size=(2, 64, WIDTH))
    blocks, forward, backward = [], [size(x)], [size(dy)]
    for _ in range(DEPTH):
        dense = layers.Dense(WIDTH, kernel_initializer=lambda shape, _: rng.normal(0, np.sqrt(gain / WIDTH), shape))
        block = [dense, *([layers.BatchNormalization()] if batch_norm else []), layers.Activation(activation)]
        for layer in block:
            x = layer.forward(x)
        blocks.append(block)
        forward.append(size(x))
    for block in reversed(blocks):
        for layer in reversed(block):
            dy = layer.backward(dy)
        backward.insert(0, size(dy))
    page, ax = figure(width=700)
    curves({"activations →": forward, "← gradients": backward}, xlabel="layer", ylabel="size", log="y", ax=ax)
    for line, colour in zip(ax.lines, (FORWARD, BACKWARD), strict=True):
        line.set_color(colour)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(ylim=(1e-13, 1e4), xticks=range(0, DEPTH + 1, 5), yticks=[1e-12, 1e-9, 1e-6, 1e-3, 1, 1e3])
    return page, (
        f"An input of size 1 leaves layer {DEPTH} with size {number(forward[-1])}.\n"
        f"A gradient of size 1 sent back from there reaches the input with size {number(backward[0])}."
    )


def stalled_runs(network: Callable[..., Sequential], trained: Callable[..., Sequential]) -> dict[str, Sequential]:
    """Three runs to diagnose. They are made here so that the notebook does not show what is wrong with them."""
    return {
        "A": trained(network(lambda shape, rng: rng.normal(0, 0.001, shape))),
        "B": trained(network(), optimizers.SGD(0.00008, momentum=0.9)),
        "C": trained(network(), optimizers.SGD(1, momentum=0.9)),
    }


def logs(runs: Mapping[str, History]) -> Figure:
    """The loss and the gradient norm at every step of some runs."""
    page, (left, right) = figure(2)
    curves({name: run.batch_loss for name, run in runs.items()}, xlabel="step", ylabel="loss", log="y", ax=left)
    norms = {name: run.gradient_norm for name, run in runs.items()}
    curves(norms, xlabel="step", ylabel="gradient norm", log="y", ax=right)
    left.axhline(np.log(10), color=MUTED, linewidth=1, label="ln 10", zorder=0)
    for ax in (left, right):
        ax.legend().remove()
        for line in ax.lines:
            line.set_linewidth(1.4)
    page.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return page


def noise_chart(norms: Mapping[str, ArrayLike], sizes: NDArray) -> Figure:
    """Norms against the batch size, on logarithmic axes whose ticks are plain numbers."""
    page, ax = figure()
    curves(norms, sizes, xlabel="batch size B", ylabel="norm", log="xy", marker="o", ax=ax)
    ax.minorticks_off()
    ax.set_xticks(sizes, [str(b) for b in sizes])
    ax.set_yticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4"])
    return page
