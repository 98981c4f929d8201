"""The exercises of lesson 14, with their cases and known mistakes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from course.exercises import Case, Mistake, register
from course.lessons.conventions.frameworks import pool


def torch_average(x: NDArray, k: int, stride: int, pad: int) -> NDArray:
    return average(x, k, stride, pad)


def average(
    x: NDArray, k: int, stride: int, pad: int, size: str = "up", drop: str = "right", divisor: str = "padded"
) -> NDArray:
    """Right by default. Each option picks one of the rules in the table of its name."""
    n, room = len(x), len(x) + 2 * pad - k
    sizes = {"up": -(-room // stride), "down": room // stride, "extra": room // stride + 1}
    drops = {"right": n + pad, "never": np.inf, "late": n + pad + 1, "early": n, "past padding": n + 2 * pad}
    padded, real, y = np.pad(x, pad), np.pad(np.ones(n), pad), []
    starts = [i * stride for i in range(sizes[size] + 1)]
    for start in starts[:-1] if starts[-1] >= drops[drop] else starts:
        window = padded[start : start + k]
        divisors = {"padded": len(window), "k": k, "real": real[start : start + k].sum(), "none": 1}
        y.append(window.sum() / divisors[divisor])
    return np.array(y)


def signal_case(note: str, x: ArrayLike, k: int, stride: int, pad: int) -> Case:
    return Case(note, x=np.array(x, dtype=float), k=k, stride=stride, pad=pad)


def random_signal(rng: np.random.Generator) -> Case:
    k, stride = (int(size) for size in rng.integers(1, (6, 4)))
    return signal_case("", rng.integers(-9, 10, k + rng.integers(2, 8)) / 2, k, stride, int(rng.integers(k // 2 + 1)))


BY_K = "dividing every window by `k`, as MXNet does"
DROP = "Counted along the padded signal, where does the real input end?"

register(
    "torch_average",
    torch_average,
    cases=[
        signal_case("the windows fit exactly", [2, 4, 9, 1], 2, 2, 0),
        signal_case("an overhang, with no padding", [2, 4, 9], 2, 2, 0),
        signal_case("padding, with no overhang", [3, 6, -9, 12], 3, 1, 1),
        signal_case("padding and an overhang", [3, 9, 6, 12], 3, 2, 1),
        signal_case("a last window that starts in the padding", [2, 4, 8, 6, 10], 2, 2, 1),
        signal_case("a last window that starts past the end", [2, 4, 8, 6, 10, 1], 2, 3, 0),
        signal_case("a last window that starts on the second cell of padding", [5, 10, 20, 15, 30], 4, 4, 2),
        signal_case("a stride of 3 and one cell left over", [3, 9, 6, 12], 3, 3, 0),
        signal_case("one window", [3, 9, 6], 3, 2, 0),
    ],
    random=random_signal,
    mistakes=[
        Mistake("divides_by_k", BY_K, "Does PyTorch count the overhang?", partial(average, divisor="k")),
        Mistake(
            "real_cells",
            "dividing by the real cells alone, as Keras does",
            "Does PyTorch count the padding?",
            partial(average, divisor="real"),
        ),
        Mistake("sums", "summing each window", "What is the divisor?", partial(average, divisor="none")),
        Mistake(
            "rounds_down",
            "rounding the size down",
            "What should become of the cells after the last whole window?",
            partial(average, size="down"),
        ),
        Mistake(
            "one_more",
            "always adding one more window",
            "When the windows fit exactly, what does rounding up add?",
            partial(average, size="extra"),
        ),
        Mistake(
            "keeps_last",
            "keeping a last window that holds no real cell",
            "Where does your last window start?",
            partial(average, drop="never"),
        ),
        Mistake(
            "mxnet",
            f"keeping every window and {BY_K}",
            "In which two ways does PyTorch differ?",
            partial(average, drop="never", divisor="k"),
        ),
        Mistake("drops_late", "keeping a window that starts just after the input", DROP, partial(average, drop="late")),
        Mistake("drops_early", "comparing a window's start with `len(x)`", DROP, partial(average, drop="early")),
        Mistake(
            "drops_past_padding",
            "dropping a window only if it starts past the padding",
            DROP,
            partial(average, drop="past padding"),
        ),
        Mistake(
            "ignores_pad",
            "leaving out the padding",
            "Where does the first window start?",
            lambda x, k, stride, pad: average(x, k, stride, 0),
        ),
    ],
    hints=[
        "Start from `mxnet_average`. Two things change: which windows exist, and what each is divided by.",
        "`starts` counts along the padded signal. At which index of that does the padding on the right begin?",
        "A slice that runs past the end of an array is just shorter. How long is the slice of an overhanging window?",
    ],
)


def legacy_max_backward(x: NDArray, dy: NDArray, k: int, stride: int, pad: int) -> NDArray:
    return unpool(x, dy, k, stride, pad)


def unpool(
    x: NDArray,
    dy: NDArray,
    k: int,
    stride: int,
    pad: int,
    shares: Callable[[NDArray], NDArray] = lambda window: window == window.max(),
    fill: float = 0,
    assign: bool = False,
    crop: Callable[[int, int], slice] = lambda n, pad: slice(pad, pad + n),
) -> NDArray:
    """Right by default. `shares` gives the part of a window's gradient that each of its cells gets."""
    padded = np.pad(x, pad, constant_values=fill)
    dx = np.zeros(padded.shape)
    for (i, j), gradient in np.ndenumerate(dy):
        window = np.s_[i * stride : i * stride + k, j * stride : j * stride + k]
        if assign:
            dx[window] = 0
        dx[window] += shares(padded[window]) * gradient
    return dx[crop(x.shape[0], pad), crop(x.shape[1], pad)]


def image_case(note: str, x: ArrayLike, dy: ArrayLike, k: int, stride: int, pad: int) -> Case:
    return Case(note, x=np.array(x, dtype=float), dy=np.array(dy, dtype=float), k=k, stride=stride, pad=pad)


def random_image(rng: np.random.Generator) -> Case:
    k, stride, pad = (int(size) for size in rng.integers((1, 1, 0), (4, 4, 3)))
    shape = rng.integers(k + 1, k + 5, 2)
    dy = rng.integers(-9, 10, (shape + 2 * pad - k) // stride + 1) / 2
    return image_case("", rng.integers(-5, 3, shape) / 2, dy, k, stride, pad)


register(
    "legacy_max_backward",
    legacy_max_backward,
    cases=[
        image_case("one window, with no padding", [[1, 7], [3, 2]], [[5]], 2, 2, 0),
        image_case("a tie", [[1, 4], [4, 1]], [[6]], 2, 2, 0),
        image_case("all negative, with no padding", [[-3, -4], [-1, -2]], [[2]], 2, 2, 0),
        image_case("a near tie", [[2, 2 + 1e-9], [1.5, 1]], [[3]], 2, 2, 0),
        image_case("the padding wins, ties and loses", [[-1, 0], [2, 3]], [[1, 2], [4, 8]], 2, 2, 1),
        image_case("overlapping windows", [[1, 5, 2], [2, 3, 4]], [[1, 10]], 2, 1, 0),
        image_case("a winner that loses next door", [[1, 5, 9], [2, 3, 4]], [[1, 10]], 2, 1, 0),
        image_case("padding two cells wide", [[1, -2, 3], [4, 5, -6]], [[1, 2, 3], [4, 5, 6]], 3, 2, 2),
    ],
    random=random_image,
    mistakes=[
        Mistake(
            "first_only",
            "rewarding only the first of the tied cells",
            "That is the rule of lesson 06. What does a comparison with the maximum select?",
            partial(unpool, shares=lambda w: np.arange(w.size).reshape(w.shape) == w.argmax()),
        ),
        Mistake(
            "splits",
            "sharing the gradient among tied cells",
            "How much does legacy MXNet give to each?",
            partial(unpool, shares=lambda w: (w == w.max()) / (w == w.max()).sum()),
        ),
        Mistake(
            "nearly_equal",
            "counting nearly equal cells as tied",
            "The maximum is a copy of a cell. Is a tolerance needed?",
            partial(unpool, shares=lambda w: np.isclose(w, w.max())),
        ),
        Mistake(
            "virtual_padding",
            "never letting the padding win",
            "What is the maximum of a window of negative cells and padding?",
            partial(unpool, fill=-np.inf),
        ),
        Mistake(
            "assigns",
            "overwriting a window of `dx` at a time",
            "What becomes of the gradient that an earlier window left there?",
            partial(unpool, assign=True),
        ),
        Mistake(
            "no_crop",
            "returning the gradient of the padded image",
            "What is the backward pass of padding?",
            partial(unpool, crop=lambda n, pad: slice(None)),
        ),
        Mistake(
            "empty_crop",
            "cropping with `pad:-pad`",
            "What does that slice hold when `pad` is 0?",
            partial(unpool, crop=lambda n, pad: slice(pad, -pad)),
        ),
        Mistake(
            "crops_corner",
            "cropping from the top left corner",
            "Where in the padded image is `x[0, 0]`?",
            partial(unpool, crop=lambda n, pad: slice(n)),
        ),
        Mistake(
            "crops_front",
            "cropping only the top and the left",
            "How many sides were padded?",
            partial(unpool, crop=lambda n, pad: slice(pad, None)),
        ),
        Mistake(
            "ignores_stride",
            "moving the window one cell at a time",
            "Where does the second window start when the stride is 2?",
            lambda x, dy, k, stride, pad: unpool(x, dy, k, 1, pad),
        ),
        Mistake(
            "ignores_dy",
            "sending 1 to each winner",
            "What does the chain rule multiply the local slope by?",
            lambda x, dy, k, stride, pad: unpool(x, np.ones_like(dy), k, stride, pad),
        ),
    ],
    hints=[
        "Three steps: pad `x`, fill a `dx` of the padded shape, and cut the middle out of it.",
        "Visit each `(i, j)` of `dy`. Its window starts at `(i * stride, j * stride)` in the padded image.",
        "Compare the window with its own maximum, and add. Try your crop in your head with `pad = 0`.",
    ],
)


def judge_signal(signal: ArrayLike) -> bool | str:
    x = np.asarray(signal, dtype=float)
    if x.shape != (6,) or not np.isfinite(x).all():
        return "Return a 1D array of 6 finite numbers."
    ported, original = (pool(name, "max", x, 3, 2, 1).dx for name in ("PyTorch", "MXNet"))
    if np.array_equal(ported, original):
        return "agree"
    return True if original.sum() == ported.sum() else "too_much" if original.sum() > ported.sum() else "too_little"


register(
    "fools_the_total",
    lambda: np.array([-1.0, -2, 3, 1, 5, 5]),
    cases=[Case()],
    judge=judge_signal,
    mistakes=[
        Mistake(
            "agree",
            "choosing a signal on which the two gradients are equal",
            "Which two rules of max pooling differ between the frameworks?",
            lambda: [1, 2, 3, 4, 5, 6],
        ),
        Mistake(
            "too_much",
            "making MXNet's total larger than PyTorch's",
            "A tie adds gradient. Where could just as much be lost?",
            lambda: [1, 2, 3, 4, 5, 5],
        ),
        Mistake(
            "too_little",
            "making MXNet's total smaller than PyTorch's",
            "The padding swallows gradient. What could add just as much?",
            lambda: [-1, -2, 3, 4, 5, 6],
        ),
    ],
    hints=[
        "Write down which cells each of the three windows covers. Only one touches the padding.",
        "One of MXNet's rules loses gradient, and another creates it.",
        "Let one window lose its gradient, and another hand its gradient out twice.",
    ],
)
