"""`inspector`: the filters, feature maps and gradient maps of any model."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from course import Sequential, layers, losses
from course.errors import ShapeError
from course.explore.colours import MUTED, largest
from course.explore.controls import choice, slider
from course.explore.drawing import Drawing
from course.explore.frame import Explorer
from course.explore.svg import column, grid, number, picture, row, text

MAX_IMAGES = 100
MAX_SIDE = 256  # longer maps are cut to their first rows and columns
PER_PAGE = 8
TILE = 72


class Trace(NamedTuple):
    """One image's way through a model: the input and then each layer's output, and the gradient at each."""

    values: list[NDArray]
    gradients: list[NDArray]


def inspector(
    model: Sequential, x: ArrayLike, labels: ArrayLike | None = None, classes: Sequence[str] | None = None
) -> Explorer:
    """Pick one of the first 100 images of x and a layer. It shows a copy of the model, in inference mode.

    Gradients are those of the cross-entropy if there are `labels`, and otherwise those of the largest output.
    """
    images = np.array(np.atleast_1d(x)[:MAX_IMAGES], dtype=float)
    targets = None if labels is None else np.atleast_1d(labels)[:MAX_IMAGES].copy()
    if targets is not None and targets.shape != (len(images),):
        raise ShapeError(f"Expected one whole-number label for each image, but got labels of shape {targets.shape}.")
    model = model.astype(np.float64)
    model.predict(images[:1])  # builds the copy if need be, and explains a wrong shape
    steps = _leaves(model)
    trace_of = lru_cache(2)(lambda i: trace(steps, images[i : i + 1], None if targets is None else targets[i : i + 1]))

    def draw(layer: int = 0, image: int = 0, first_channel: int = 0, input_channel: int = 0) -> tuple[Drawing, str]:
        values, gradients = trace_of(image)
        source = column(_input(values[0]), picture(_maps(gradients[0])[0], "its gradient", signed=True, size=120))
        sheets = column(
            _filters(steps[layer], first_channel, input_channel),
            _strip("feature maps", _maps(values[layer + 1]), first_channel),
            _strip("gradient maps", _maps(gradients[layer + 1]), first_channel),
        )
        label = None if targets is None else int(targets[image])
        return row(source, sheets, gap=20), _caption(values[layer + 1], values[-1], label, classes)

    controls = {}
    if len(steps) > 1:
        controls["layer"] = choice({f"{i} {step.name}": i for i, step in enumerate(steps)})
    if len(images) > 1:
        controls["image"] = slider(0, len(images) - 1)
    channels = max(len(_maps(value)) for value in trace_of(0).values[1:])
    if channels > PER_PAGE:
        controls["first_channel"] = slider(0, (channels - 1) // PER_PAGE * PER_PAGE, step=PER_PAGE)
    depth = max(_kernel(step).shape[0] for step in steps)
    if depth > 1:
        controls["input_channel"] = slider(0, depth - 1, label="filters' input channel")
    return Explorer(draw, stage_height=3 * (TILE + 28) + 2 * 16, **controls)


def trace(steps: Sequence[layers.Layer], x: NDArray, label: NDArray | None) -> Trace:
    """In inference, dropout and batch norm only scale and shift each number, so their slope is f(1) - f(0)."""
    frozen = layers.Dropout | layers.BatchNormalization
    values = [x]
    for step in steps:
        values.append(
            np.array(step.predict(values[-1]) if isinstance(step, frozen) else step.forward(values[-1].copy()))
        )
    y = values[-1]
    top = (np.arange(y.size) == y.argmax()).reshape(y.shape).astype(float)
    gradients = [top if label is None else losses.SoftmaxCrossEntropy()(y, label)[1]]
    for step in reversed(steps):
        dy = gradients[0]
        if isinstance(step, frozen):
            gradients.insert(0, dy * (step.predict(np.ones_like(dy)) - step.predict(np.zeros_like(dy))))
        else:
            gradients.insert(0, np.array(step.backward(dy.copy())))
    return Trace(values, gradients)


def _leaves(layer: layers.Layer) -> list[layers.Layer]:
    return [leaf for inner in layer.layers for leaf in _leaves(inner)] if isinstance(layer, Sequential) else [layer]


def _maps(batch: NDArray) -> NDArray:
    """The first sample as [channels, rows, columns]. A volume gives its middle slice; features fold into one map."""
    sample = batch[0]
    if sample.ndim == 1:
        columns = sample.size if sample.size <= 16 else int(np.ceil(np.sqrt(8 * sample.size)))
        sample = np.pad(sample, (0, -sample.size % columns)).reshape(-1, columns, 1)
    while sample.ndim > 3:
        sample = sample[len(sample) // 2]
    return np.moveaxis(sample.reshape(-1, *sample.shape[-2:]), -1, 0)


def _kernel(layer: layers.Layer) -> NDArray:
    """[in, out, rows, columns] for a convolution; [1, 1, out, in] for a dense layer; no filters if it has no kernel."""
    kernel = layer.params.get("kernel", np.empty(0))
    if kernel.ndim < 3:
        return kernel.T[None, None] if kernel.ndim == 2 else np.empty((1, 0, 1, 1))
    if isinstance(layer, layers.Conv1DTranspose | layers.Conv2DTranspose | layers.Conv3DTranspose):
        kernel = kernel.swapaxes(-1, -2)
    return np.stack([_maps(kernel[None, ..., i, :]) for i in range(kernel.shape[-2])])


def _input(batch: NDArray) -> Drawing:
    maps = _maps(batch)
    shown = np.moveaxis(maps, 0, -1) if len(maps) == 3 else maps[0]
    low = shown[np.isfinite(shown)].min(initial=0)  # normalised images go below zero
    return picture(shown - low, "input", limit=largest(shown - low), size=120)


def _filters(layer: layers.Layer, first: int, input_channel: int) -> Drawing:
    kernel = _kernel(layer)
    channel = min(input_channel, len(kernel) - 1)
    return _strip(f"filters on input channel {channel}" if len(kernel) > 1 else "filters", kernel[channel], first)


def _strip(title: str, maps: NDArray, first: int) -> Drawing:
    """Up to eight maps on one colour scale, in a box of a fixed size."""
    strip = Drawing(PER_PAGE * (TILE + 6), TILE + 28)
    if len(maps):
        first = min(first, (len(maps) - 1) // PER_PAGE * PER_PAGE)
        shown, limit = maps[first : first + PER_PAGE, :MAX_SIDE, :MAX_SIDE], largest(maps)
        rows, columns = shown.shape[1:]
        size = min(strip.width, TILE * max(columns / rows, 1)) if len(maps) == 1 else TILE
        span = f", {first} to {first + len(shown) - 1} of {len(maps)}" * (len(maps) > 1)
        span += f", cut to {rows} × {columns}" * (shown.shape[1:] != maps.shape[1:])
        scale = f"colours to ±{number(limit, 2)}" if maps.any() else "all zero"
        tiles = [picture(one, signed=True, limit=limit, size=size) for one in shown]
        if len(maps) == rows == 1 and columns <= 16:
            tiles = [grid(shown[0], cell=min(52, strip.width / columns), digits=2)]
        content = row(*tiles, title=f"{title}{span} ({scale})", gap=6)
    else:
        content = text(f"This layer has no {title}.", colour=MUTED)
    strip.place(content, (strip.width - content.width) / 2, 0 if len(maps) else TILE / 2)
    return strip


def _caption(output: NDArray, scores: NDArray, label: int | None, classes: Sequence[str] | None) -> str:
    def called(index: int) -> str:
        return str(classes[index] if classes is not None and index < len(classes) else index)

    words = f"This layer's output has shape {list(output.shape[1:])}; blue is negative and orange positive. "
    if scores.ndim == 2:
        words += f"The model says {called(int(scores.argmax()))}"
        words += ". " if label is None else f", and the label is {called(label)}. "
    return f"{words}Gradients are those of the {'largest output' if label is None else 'cross-entropy loss'}."
