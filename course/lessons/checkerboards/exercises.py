"""The exercises of lesson 13, with their cases and known mistakes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from course.exercises import Case, Mistake, register


def stamps(x: NDArray, kernel: NDArray, stride: int, *, assign: bool = False) -> NDArray:
    """The whole canvas, before it is cropped."""
    (height, width), (kh, kw) = x.shape, kernel.shape
    y = np.zeros(((height - 1) * stride + kh, (width - 1) * stride + kw))
    for (i, j), value in np.ndenumerate(x):
        place = np.s_[i * stride : i * stride + kh, j * stride : j * stride + kw]
        y[place] = value * kernel + (0 if assign else y[place])
    return y


def crop(y: NDArray, pad: int) -> NDArray:
    return y[pad : y.shape[0] - pad, pad : y.shape[1] - pad]


def transposed_conv(x: NDArray, kernel: NDArray, stride: int, pad: int) -> NDArray:
    return crop(stamps(x, kernel, stride), pad)


def fit(y: NDArray, shape: tuple[int, ...]) -> NDArray:
    """y in the top left corner of a canvas of another shape."""
    return np.pad(y, (0, max(shape)))[: shape[0], : shape[1]]


def forget_stride(x: NDArray, kernel: NDArray, stride: int, pad: int) -> NDArray:
    return crop(fit(stamps(x, kernel, 1), stamps(x, kernel, stride).shape), pad)


def average_overlaps(x: NDArray, kernel: NDArray, stride: int, pad: int) -> NDArray:
    counts = stamps(np.ones(x.shape), np.ones(kernel.shape), stride)
    return crop(stamps(x, kernel, stride) / counts.clip(1), pad)


def recropped(cut: Callable[[NDArray, int], NDArray]) -> Callable:
    return lambda x, kernel, stride, pad: cut(stamps(x, kernel, stride), pad)


def random_layer(rng: np.random.Generator) -> tuple[NDArray, NDArray, int]:
    x, kernel = rng.integers(-4, 6, rng.integers(1, 5, 2)), rng.integers(-3, 5, rng.integers(1, 5, 2))
    return x / 2, kernel * 1.0, int(rng.integers(1, 4))


def random_forward(rng: np.random.Generator) -> Case:
    x, kernel, stride = random_layer(rng)
    return Case(x=x, kernel=kernel, stride=stride, pad=int(rng.integers((min(kernel.shape) + 1) // 2)))


X, KERNEL = np.array([[1.0, 10], [-2, 0.5]]), np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 9]])

register(
    "transposed_conv",
    transposed_conv,
    cases=[
        Case("a single stamp", x=np.array([[2.0]]), kernel=KERNEL[:2], stride=2, pad=0),
        Case("two stamps overlap", x=X[:1], kernel=KERNEL[:1], stride=2, pad=0),
        Case("four stamps overlap", x=X, kernel=KERNEL, stride=2, pad=0),
        Case("a ring is cropped", x=X, kernel=KERNEL, stride=2, pad=1),
        Case("gaps between the stamps", x=X, kernel=KERNEL[:2, :2], stride=3, pad=0),
        Case("two rings are cropped", x=KERNEL - 4, kernel=KERNEL, stride=2, pad=2),
    ],
    random=random_forward,
    mistakes=[
        Mistake(
            "assigns",
            "letting each stamp overwrite the ones before it",
            "What should a cell under two stamps hold?",
            lambda x, kernel, stride, pad: crop(stamps(x, kernel, stride, assign=True), pad),
        ),
        Mistake(
            "flips",
            "stamping the kernel upside down and back to front",
            "What should a single 1 leave on the canvas? Sliding a kernel over spaced-out inputs reverses it.",
            lambda x, kernel, stride, pad: transposed_conv(x, kernel[::-1, ::-1], stride, pad),
        ),
        Mistake(
            "transposes_kernel",
            "stamping `kernel.T`",
            "Which matrix does the layer's name refer to: the kernel, or the one that maps all inputs to all outputs?",
            lambda x, kernel, stride, pad: transposed_conv(x, kernel.T, stride, pad),
        ),
        Mistake(
            "averages",
            "dividing each cell by the number of stamps on it",
            "That evens out the overlap, but does a convolution's backward pass do it?",
            average_overlaps,
        ),
        Mistake(
            "corner_without_stride",
            "putting the stamp of `x[i, j]` at `y[i, j]`",
            "Where does the second stamp start when the stride is 2?",
            forget_stride,
        ),
        Mistake(
            "ignores_x",
            "stamping the bare kernel",
            "What should an input of 0 add to the canvas?",
            lambda x, kernel, stride, pad: transposed_conv(np.ones(x.shape), kernel, stride, pad),
        ),
        Mistake(
            "canvas_too_large",
            "making the canvas a whole stride too long",
            "With `n` inputs, where does the last stamp start?",
            lambda x, kernel, stride, pad: crop(np.pad(stamps(x, kernel, stride), (0, stride)), pad),
        ),
        Mistake(
            "whole_numbers",
            "adding up the stamps on a canvas of integers",
            "What becomes of half a stamp?",
            lambda x, kernel, stride, pad: np.trunc(transposed_conv(x, kernel, stride, pad)),
        ),
        Mistake("no_crop", "ignoring `pad`", "Which cells of the canvas stand for padding?", recropped(lambda y, _: y)),
        Mistake(
            "pads_output",
            "adding a border of zeros",
            "A convolution adds padding on its way forward. What does it do with that border on its way back?",
            recropped(np.pad),
        ),
        Mistake(
            "pads_input",
            "padding `x`",
            "The padding belongs to the convolution's input. Is that this layer's input, or its output?",
            lambda x, kernel, stride, pad: stamps(np.pad(x, pad), kernel, stride),
        ),
        Mistake(
            "minus_zero",
            "cropping with `pad:-pad`",
            "What does that slice hold when `pad` is 0?",
            recropped(lambda y, pad: y[pad:-pad, pad:-pad]),
        ),
        Mistake(
            "crops_one_side",
            "cropping the top and the left alone",
            "On how many sides does a convolution pad?",
            recropped(lambda y, pad: y[pad:, pad:]),
        ),
        Mistake(
            "crops_the_end",
            "taking the whole crop off the bottom and the right",
            "The size is right. Where does the first real cell lie in a padded image?",
            recropped(lambda y, pad: y[: y.shape[0] - 2 * pad, : y.shape[1] - 2 * pad]),
        ),
    ],
    hints=[
        "Leave `pad` until last. How tall and how wide must the canvas be to hold the last stamp?",
        "Visit each input `(i, j)`. Its stamp covers the slice that a convolution's output `(i, j)` would read.",
        "Add each stamp to what is there. Then slice off `pad` cells a side, in a way that also works for 0.",
    ],
)


def folded_kernel(w: NDArray, factor: int) -> NDArray:
    return np.convolve(w, np.ones(factor))


register(
    "folded_kernel",
    folded_kernel,
    cases=[
        Case("the example in the text", w=np.array([1.0, 10, 100]), factor=2),
        Case("a single weight", w=np.array([5.0]), factor=3),
        Case("three copies", w=np.array([1.0, 10, 100]), factor=3),
        Case("no enlargement", w=np.array([0.5, -2]), factor=1),
    ],
    random=lambda rng: Case(w=rng.integers(-9, 10, rng.integers(1, 6)) / 2, factor=int(rng.integers(1, 5))),
    mistakes=[
        Mistake(
            "repeats_weights",
            "repeating each weight",
            "It is the input that is repeated. How far apart do the stamps of its copies land?",
            lambda w, factor: w.repeat(factor),
        ),
        Mistake(
            "tiles_weights",
            "laying copies of the kernel end to end",
            "The copies of an input are neighbours. Do their stamps overlap?",
            lambda w, factor: np.tile(w, factor),
        ),
        Mistake(
            "averages",
            "averaging the shifted kernels",
            "Does nearest upsampling share a value among its copies, or give each the whole of it?",
            lambda w, factor: folded_kernel(w, factor) / factor,
        ),
        Mistake(
            "flips",
            "reversing the kernel",
            "With a factor of 1, what should come back?",
            lambda w, factor: folded_kernel(w[::-1], factor),
        ),
        Mistake(
            "always_two",
            "adding two shifted kernels, whatever the factor",
            "How many copies of each input are there?",
            lambda w, factor: folded_kernel(w, 2),
        ),
        Mistake(
            "shifts_by_factor",
            "placing the shifted kernels `factor` cells apart",
            "After the resize, what is the stride of the convolution?",
            lambda w, factor: stamps(np.ones((1, factor)), w[None], factor)[0],
        ),
        Mistake(
            "cut_short",
            "keeping only `len(w)` weights",
            "Where does the stamp of the last copy end?",
            lambda w, factor: folded_kernel(w, factor)[: len(w)],
        ),
        Mistake(
            "same_mode",
            "keeping only the middle of the sum, as the mode `same` does",
            "Where does the first copy's stamp begin, and where does the last one's end?",
            lambda w, factor: np.convolve(w, np.ones(factor), "same"),
        ),
    ],
    hints=[
        "Both sides are linear, so it is enough to make them agree on the input `[1]`.",
        "What does `np.repeat` make of `[1]`? What does each of those cells stamp, and where?",
        "The result has `len(w) + factor - 1` weights, and is a sum of shifted copies of `w`.",
    ],
)


class Gradients(NamedTuple):
    dx: NDArray
    dkernel: NDArray


def transposed_conv_backward(dy: NDArray, x: NDArray, kernel: NDArray, stride: int) -> Gradients:
    patches = sliding_window_view(dy, kernel.shape)[::stride, ::stride][: x.shape[0], : x.shape[1]]
    return Gradients(np.einsum("ijab,ab->ij", patches, kernel), np.einsum("ijab,ij->ab", patches, x))


def altered(change: Callable, dy: NDArray, x: NDArray, kernel: NDArray, stride: int) -> Gradients:
    """The right gradients for the wrong x, kernel and stride."""
    return transposed_conv_backward(dy, *change(x, kernel, stride))


def last_input_only(x: NDArray) -> NDArray:
    return x * (np.arange(x.size) == x.size - 1).reshape(x.shape)


def random_backward(rng: np.random.Generator) -> Case:
    x, kernel, stride = random_layer(rng)
    return Case(dy=rng.integers(-5, 6, stamps(x, kernel, stride).shape) / 2, x=x, kernel=kernel, stride=stride)


register(
    "transposed_conv_backward",
    transposed_conv_backward,
    cases=[
        Case("a single stamp", dy=np.array([[1.0, 10]]), x=np.array([[3.0]]), kernel=KERNEL[:1, :2], stride=1),
        Case("two stamps overlap", dy=np.array([[1.0, 0, 2, -1, 3]]), x=X[:1], kernel=KERNEL[:1], stride=2),
        Case("both axes", dy=np.arange(20.0).reshape(4, 5) % 7, x=X, kernel=KERNEL[:2], stride=2),
    ],
    random=random_backward,
    mistakes=[
        Mistake(
            "flips",
            "flipping the kernel for `dx`",
            "Which weight carried `x[0, 0]` to `y[0, 0]`?",
            partial(altered, lambda x, kernel, stride: (x, kernel[::-1, ::-1], stride)),
        ),
        Mistake(
            "corner_without_stride",
            "reading the patch of `x[i, j]` at `dy[i, j]`",
            "Where did that input put its stamp?",
            partial(altered, lambda x, kernel, stride: (x, kernel, 1)),
        ),
        Mistake(
            "assigns",
            "keeping only the last input's share of `dkernel`",
            "How many stamps used each weight?",
            partial(altered, lambda x, kernel, stride: (last_input_only(x), kernel, stride)),
        ),
        Mistake(
            "ignores_x",
            "adding up the patches of `dy` without weighting them",
            "If an input is 0, does a change of the kernel alter its stamp?",
            partial(altered, lambda x, kernel, stride: (np.ones(x.shape), kernel, stride)),
        ),
        Mistake(
            "ignores_kernel",
            "summing each patch of `dy` without the kernel",
            "When an input is nudged, do all the cells under its stamp move equally far?",
            partial(altered, lambda x, kernel, stride: (x, np.ones(kernel.shape), stride)),
        ),
        Mistake(
            "averages",
            "averaging `dkernel` over the inputs",
            "A weight is used once for each input. What do branches do to a gradient?",
            partial(altered, lambda x, kernel, stride: (x / x.size, kernel, stride)),
        ),
        Mistake(
            "swapped_results",
            "returning `dkernel` first",
            "Which order does the docstring ask for?",
            lambda dy, x, kernel, stride: transposed_conv_backward(dy, x, kernel, stride)[::-1],
        ),
    ],
    hints=[
        "Keep the forward pass's loop. Which patch of `dy` lies under the stamp of `x[i, j]`?",
        "A stamp is a product of two factors. The gradient of each is the patch times the other factor.",
        "One factor is a single number, so its gradient sums over the patch. The other is shared by every stamp.",
    ],
)
