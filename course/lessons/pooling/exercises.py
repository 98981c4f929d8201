"""The exercises of lesson 05, with their cases and known mistakes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from course.exercises import Case, Mistake, register

REDUCE: dict[str, Callable] = {"max": np.max, "average": np.mean, "sum": np.sum}


def windows(x: NDArray, k: int, stride: int) -> NDArray:
    """[OH, OW, ..., k, k]: every whole window of the first two axes."""
    return sliding_window_view(x, (k, k), axis=(0, 1))[::stride, ::stride]


def pool_image(x: NDArray, k: int, stride: int, mode: str) -> NDArray:
    return REDUCE[mode](windows(x, k, stride), axis=(-2, -1))


def mix_channels(x: NDArray, k: int, stride: int, mode: str) -> NDArray:
    return REDUCE[mode](pool_image(x, k, stride, mode), axis=2, keepdims=True).repeat(x.shape[2], axis=2)


def forget_stride(x: NDArray, k: int, stride: int, mode: str) -> NDArray:
    height, width, _ = pool_image(x, k, stride, mode).shape
    return pool_image(x, k, 1, mode)[:height, :width]


def sliced(x: NDArray, k: int, stride: int, mode: str, starts: Callable) -> NDArray:
    tops, lefts = (starts(n, k, stride) for n in x.shape[:2])
    cells = [REDUCE[mode](x[i : i + k, j : j + k], axis=(0, 1)) for i in tops for j in lefts]
    return np.reshape(cells, (len(tops), len(lefts), x.shape[2]))


def random_image(rng: np.random.Generator) -> Case:
    k, stride, channels = (int(size) for size in rng.integers(1, 4, 3))
    x = rng.integers(-9, 7, (*rng.integers(k, k + 5, 2), channels)) / 2
    return Case(x=x, k=k, stride=stride, mode=str(rng.choice(list(REDUCE))))


GRID = np.array([[1.0, 4, 2, 0, 9], [3, 8, 5, 6, 1], [0, 2, 7, 3, 4]])[:, :, None]

register(
    "pool_image",
    pool_image,
    cases=[
        *(Case("a row and a column left over", x=GRID, k=2, stride=2, mode=mode) for mode in REDUCE),
        Case("all negative", x=-1 - GRID[:2, :2], k=2, stride=2, mode="max"),
        Case("two channels", x=np.dstack([GRID[:2, :2], 10 * GRID[1:, 3:]]), k=2, stride=2, mode="max"),
        Case("windows overlap", x=GRID, k=2, stride=1, mode="sum"),
        Case("a window of 3", x=GRID, k=3, stride=2, mode="average"),
    ],
    random=random_image,
    mistakes=[
        Mistake(
            "mixes_channels",
            "reducing over the channels as well",
            "Should red's output depend on green? Which axes does a window span?",
            mix_channels,
        ),
        Mistake(
            "zero_start",
            "starting the search for the maximum from 0",
            "What is the largest of four negative numbers?",
            lambda x, k, stride, mode: pool_image(x.clip(0) if mode == "max" else x, k, stride, mode),
        ),
        Mistake(
            "divides_by_k",
            "dividing a window's sum by `k`",
            "How many cells does a window hold?",
            lambda x, k, stride, mode: pool_image(x, k, stride, mode) * (k if mode == "average" else 1),
        ),
        Mistake(
            "steps_by_k",
            "moving the window by its own size",
            "Which argument says how far the window moves?",
            lambda x, k, stride, mode: pool_image(x, k, k, mode),
        ),
        Mistake(
            "corner_without_stride",
            "starting the window of output `(i, j)` at `x[i, j]`",
            "Where does the second window start when the stride is 2?",
            forget_stride,
        ),
        Mistake(
            "window_is_stride",
            "making each window `stride` cells wide",
            "Which argument says how large a window is, and which how far it moves?",
            lambda x, k, stride, mode: pool_image(x, stride, stride, mode),
        ),
        Mistake(
            "partial_windows",
            "keeping windows that hang over the edge",
            "A slice that runs past the end is silently cut short. Where does the last whole window start?",
            partial(sliced, starts=lambda n, k, stride: range(0, n, stride)),
        ),
        Mistake(
            "size_by_stride",
            "making the output `H // stride` cells high",
            "That holds when the stride equals `k`. How many windows of 2 fit into 3 cells at stride 1?",
            partial(sliced, starts=lambda n, k, stride: range(0, n // stride * stride, stride)),
        ),
        Mistake(
            "range_stops_early",
            "stopping the windows' starts before `H - k`",
            "Does a window that starts at `H - k` fit? Does `range` include its end?",
            partial(sliced, starts=lambda n, k, stride: range(0, n - k, stride)),
        ),
        Mistake(
            "drops_channel_axis",
            "reducing each window to a single number",
            "How many numbers should a window of `C` channels give?",
            lambda x, k, stride, mode: mix_channels(x, k, stride, mode)[:, :, 0],
        ),
        Mistake(
            "always_max",
            "taking the maximum in every mode",
            "Where does your function use `mode`?",
            lambda x, k, stride, mode: pool_image(x, k, stride, "max"),
        ),
        Mistake(
            "whole_numbers",
            "storing the outputs as integers",
            "What is the average of 1 and 2?",
            lambda x, k, stride, mode: np.trunc(pool_image(x, k, stride, mode)),
        ),
        Mistake(
            "one_window_short",
            "leaving out the last row and column of windows",
            "How many windows fit when the input is exactly `k` wide?",
            lambda x, k, stride, mode: pool_image(x, k, stride, mode)[:-1, :-1],
        ),
    ],
    hints=[
        "Work out the output's height and width first, as for a convolution. What happens to the channels?",
        "Visit each output `(i, j)`, and slice its window out of `x`. The slice has the shape `[k, k, C]`.",
        "A window must become `C` numbers. NumPy's reductions take a tuple as their `axis`.",
    ],
)


def fragile_signal(k: int) -> NDArray:
    return (np.arange(4 * k) % (2 * k) == k - 1) * 1.0


def flips_every_output(result: ArrayLike, k: int) -> bool | str:
    x = np.asarray(result, dtype=float)
    if x.shape != (4 * k,) or not np.isin(x, (0, 1)).all():
        return f"Return {4 * k} numbers, each 0 or 1."
    before, after = (signal.reshape(4, k).max(axis=1).astype(int) for signal in (x, np.roll(x, 1)))
    if np.all(before != after):
        return True
    if before.all():
        return "no_empty_window"
    if x.any() and not x[k - 1 :: k].any():
        return "stays_inside"
    if x.reshape(4, k)[:, :-1].any():
        return "some_stay"
    return f"It pools to {before}, and after the shift to {after}. Every output must change."


register(
    "fragile_signal",
    fragile_signal,
    cases=[Case(k=k) for k in (2, 3, 4, 5)],
    judge=flips_every_output,
    mistakes=[
        Mistake(
            "no_empty_window",
            "putting a 1 in every window",
            "Then every output must fall to 0. Where would the ones go?",
            lambda k: np.tile(np.eye(k)[-1], 4),
        ),
        Mistake(
            "stays_inside",
            "placing ones that stay in their windows",
            "From which cell of a window does one step to the right lead into the next?",
            lambda k: np.tile(np.eye(2 * k)[0], 2),
        ),
        Mistake(
            "some_stay",
            "including a 1 that stays in its window",
            "That window gives 1 both before and after. Which of your ones could you do without?",
            lambda k: np.repeat([1, 0, 1, 0], k),
        ),
    ],
    hints=[
        "Start with `k = 2` on paper: eight cells, in four boxes.",
        "Try a single 1 in each place in turn. When does the output change at all?",
        "A 1 that crosses a boundary can change two outputs at once.",
    ],
)


def padded_average(x: NDArray, k: int, stride: int, pad: int) -> NDArray:
    return padded_sum(x, k, stride, pad) / padded_sum(np.ones(x.shape), k, stride, pad)


def padded_sum(x: NDArray, k: int, stride: int, pad: int, fill: Callable = np.pad) -> NDArray:
    return pool_image(fill(x, pad), k, stride, "sum")


def slide_inside(x: NDArray, k: int, stride: int, pad: int) -> NDArray:
    tops, lefts = (np.arange(-pad, n + pad - k + 1, stride).clip(0) for n in x.shape)
    return np.array([[x[i : i + k, j : j + k].mean() for j in lefts] for i in tops])


def random_padded(rng: np.random.Generator) -> Case:
    k = int(rng.integers(2, 5))
    x = rng.integers(-4, 9, rng.integers(k, k + 4, 2)) * 1.0
    return Case(x=x, k=k, stride=int(rng.integers(1, 4)), pad=int(rng.integers(k)))


register(
    "padded_average",
    padded_average,
    cases=[
        Case("a flat image", x=np.full((2, 2), 9.0), k=3, stride=1, pad=1),
        Case("a real 0 counts", x=np.array([[0.0, 6], [2, 4]]), k=2, stride=1, pad=1),
        Case("stride and padding", x=GRID[:, :, 0], k=3, stride=2, pad=1),
        Case("no padding", x=GRID[:, :, 0], k=2, stride=2, pad=0),
    ],
    random=random_padded,
    mistakes=[
        Mistake(
            "counts_padding",
            "dividing every window by `k * k`",
            "How many real cells does a corner window hold?",
            lambda x, k, stride, pad: padded_sum(x, k, stride, pad) / k**2,
        ),
        Mistake(
            "counts_nonzero",
            "counting the cells that are not 0",
            "Is a black pixel padding?",
            lambda x, k, stride, pad: padded_sum(x, k, stride, pad) / padded_sum(x != 0, k, stride, pad),
        ),
        Mistake(
            "repeats_edge",
            "padding with copies of the edge",
            "A flat image stays flat that way, but how often is a corner pixel counted?",
            lambda x, k, stride, pad: padded_sum(x, k, stride, pad, partial(np.pad, mode="edge")) / k**2,
        ),
        Mistake(
            "slides_inside",
            "moving a window's start up to 0, and then taking `k` cells from there",
            "A window that starts in the padding loses cells. Should its end move too?",
            slide_inside,
        ),
        Mistake(
            "no_division",
            "returning each window's sum",
            "What should a flat image of nines give?",
            padded_sum,
        ),
        Mistake(
            "pads_one_side",
            "padding the bottom and the right alone",
            "Where does the first window start?",
            lambda x, k, stride, pad: padded_average(x, k, stride, (0, pad)),  # type: ignore[arg-type]
        ),
        Mistake(
            "no_padding",
            "ignoring `pad`",
            "Where does the first window start?",
            lambda x, k, stride, pad: padded_average(x, k, stride, 0),
        ),
    ],
    hints=[
        "Zeros add nothing to a sum, so the sums are easy. The divisor is what varies.",
        "The divisor depends on where a window lies, and not on the values in `x`.",
        "Either clip each window to the image, or find an image whose padded sums are the counts that you need.",
    ],
)


def field(stack: list[tuple[int, int]], spacing: Callable[[int, int], int]) -> int:
    width, jump = 1, 1
    for k, stride in stack:
        width, jump = width + (k - 1) * jump, spacing(jump, stride)
    return width


def receptive_field(stack: list[tuple[int, int]]) -> int:
    return field(stack, lambda jump, stride: jump * stride)


register(
    "receptive_field",
    receptive_field,
    cases=[
        Case("one layer", stack=[(3, 2)]),
        Case("two convolutions", stack=[(3, 1), (3, 1)]),
        Case("pooling, then a convolution", stack=[(2, 2), (3, 1)]),
        Case("three strides", stack=[(2, 2), (3, 3), (2, 2), (5, 1)]),
    ],
    random=lambda rng: Case(stack=[(int(k), int(s)) for k, s in rng.integers(1, (6, 4), (rng.integers(1, 5), 2))]),
    mistakes=[
        Mistake(
            "ignores_strides",
            "adding `k - 1` for each layer, whatever came before",
            "After a stride of 2, how many input pixels apart are two neighbours?",
            partial(field, spacing=lambda jump, stride: 1),
        ),
        Mistake(
            "last_stride_only",
            "remembering only the latest stride",
            "How far apart are neighbours after two poolings?",
            partial(field, spacing=lambda jump, stride: stride),
        ),
        Mistake(
            "own_stride",
            "applying a layer's stride to its own window",
            "Does the stride of a single layer change how much one output reads?",
            lambda stack: receptive_field([step for k, stride in stack for step in [(1, stride), (k, 1)]]),
        ),
        Mistake(
            "multiplies_windows",
            "multiplying the windows' sizes",
            "Two neighbouring windows of 3 at stride 1 overlap. How many cells do they cover?",
            lambda stack: int(np.prod([k for k, _ in stack])),
        ),
        Mistake(
            "adds_windows",
            "adding the windows' sizes",
            "How much wider does a window of 1 make the field?",
            lambda stack: sum(k for k, _ in stack),
        ),
        Mistake(
            "adds_strides",
            "adding the strides up",
            "After strides of 2 and 3, how many input pixels apart are two neighbours?",
            partial(field, spacing=lambda jump, stride: jump + stride - 1),
        ),
        Mistake(
            "starts_from_zero",
            "counting the gaps between the inputs, and not the inputs",
            "How wide is the field of a single window of 1?",
            lambda stack: receptive_field(stack) - 1,
        ),
        Mistake(
            "reversed",
            "taking the layers in the opposite order",
            "Which layer touches the image?",
            lambda stack: receptive_field(stack[::-1]),
        ),
    ],
    hints=[
        "Follow two numbers up the stack: how wide a cell's field is, and how many input pixels apart neighbours are.",
        "A window of `k` cells spans `k - 1` gaps between neighbours. How wide is each gap?",
        "A layer's stride changes the gaps for the layers after it, and not for itself.",
    ],
)
