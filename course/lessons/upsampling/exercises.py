"""The exercises of lesson 12, with their cases and known mistakes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from course.exercises import Case, Mistake, register


def lanczos(d: NDArray, radius: int) -> NDArray:
    return np.sinc(d) * np.sinc(d / radius) * (abs(d) < radius)


def centres(n: int, factor: int) -> NDArray:
    return (np.arange(n * factor) + 0.5) / factor - 0.5


def normalised(weights: NDArray, axis: int = 1) -> NDArray:
    return weights / weights.sum(axis=axis, keepdims=True)


def matrix(
    n: int, factor: int, radius: int, place: Callable = centres, kernel: Callable = lanczos, tidy: Callable = normalised
) -> NDArray:
    """Right by default. Each mistake replaces one of the three steps."""
    return tidy(kernel(place(n, factor)[:, None] - np.arange(n), radius))


def lanczos_matrix(n: int, factor: int, radius: int) -> NDArray:
    return matrix(n, factor, radius)


def repeat_edge(n: int, factor: int, radius: int) -> NDArray:
    sources = np.arange(-radius, n + radius)
    return normalised(lanczos(centres(n, factor)[:, None] - sources, radius) @ np.eye(n)[sources.clip(0, n - 1)])


def drop_after_dividing(n: int, factor: int, radius: int) -> NDArray:
    sources = np.arange(-radius, n + radius)
    return normalised(lanczos(centres(n, factor)[:, None] - sources, radius))[:, radius:-radius]


register(
    "lanczos_matrix",
    lanczos_matrix,
    cases=[
        Case("two pixels become four", n=2, factor=2, radius=2),
        Case("factor 1 copies", n=3, factor=1, radius=3),
        Case("some outputs land on an input", n=3, factor=3, radius=2),
        Case("some inputs are out of reach", n=5, factor=2, radius=2),
        Case("a single lobe", n=3, factor=4, radius=1),
        Case("a single pixel", n=1, factor=2, radius=3),
        Case("the middle rows lose no weight", n=8, factor=2, radius=3),
        Case("five lobes", n=12, factor=3, radius=5),
    ],
    random=lambda rng: Case(n=int(rng.integers(1, 12)), factor=int(rng.integers(1, 6)), radius=int(rng.integers(1, 6))),
    mistakes=[
        Mistake(
            "no_half_pixel",
            "reading output `j` at `j / factor`",
            "At factor 2, two outputs share input 0's square. Where are their centres?",
            partial(matrix, place=lambda n, factor: np.arange(n * factor) / factor),
        ),
        Mistake(
            "one_half_pixel",
            "adding half a pixel and never taking it off again",
            "At factor 1, which position should output 0 read?",
            partial(matrix, place=lambda n, factor: centres(n, factor) + 0.5),
        ),
        Mistake(
            "halves_swapped",
            "subtracting the half that should be added, and adding the other",
            "At factor 2, does output 0 lie to the left of input 0's centre, or to the right?",
            partial(matrix, place=lambda n, factor: (np.arange(n * factor) - 0.5) / factor + 0.5),
        ),
        Mistake(
            "aligned_corners",
            "putting the first and last outputs on the first and last inputs",
            "How far apart should two neighbouring outputs be, in input pixels?",
            partial(matrix, place=lambda n, factor: np.linspace(0, n - 1, n * factor)),
        ),
        Mistake(
            "not_normalised",
            "leaving the rows as the kernel gives them",
            "What would your matrix make of a signal of ones?",
            partial(matrix, tidy=lambda weights: weights),
        ),
        Mistake(
            "columns_normalised",
            "dividing each column by its sum",
            "Which weights go into one output: a row, or a column?",
            partial(matrix, tidy=partial(normalised, axis=0)),
        ),
        Mistake(
            "normalised_too_soon",
            "dividing by a sum that includes the weights of missing inputs",
            "What does your first row add up to?",
            drop_after_dividing,
        ),
        Mistake(
            "absolute_sum",
            "dividing each row by the sum of its absolute values",
            "What would your matrix make of a signal of ones?",
            partial(matrix, tidy=lambda weights: weights / abs(weights).sum(axis=1, keepdims=True)),
        ),
        Mistake(
            "output_distances",
            "measuring distances in output pixels",
            "The kernel is 0 at a distance of 1. Which pixels must be 1 apart?",
            lambda n, factor, radius: matrix(n, factor, radius, kernel=lambda d, r: lanczos(d * factor, r)),
        ),
        Mistake(
            "fixed_radius",
            "using a radius of 3, whatever was asked for",
            "Where does your kernel use `radius`?",
            lambda n, factor, radius: matrix(n, factor, 3),
        ),
        Mistake(
            "window_times_radius",
            "using `sinc(d * radius)` as the second factor",
            "That factor should first reach 0 at the radius. Where does yours?",
            partial(matrix, kernel=lambda d, radius: np.sinc(d) * np.sinc(d * radius) * (abs(d) < radius)),
        ),
        Mistake(
            "no_pi",
            "taking sinc to be `sin(d) / d`",
            "The kernel must be 0 at a distance of 1. Is yours?",
            partial(matrix, kernel=lambda d, r: np.sinc(d / np.pi) * np.sinc(d / np.pi / r) * (abs(d) < r)),
        ),
        Mistake(
            "no_cutoff",
            "letting the kernel run on past its radius",
            "Is the product of the two sincs zero out there?",
            partial(matrix, kernel=lambda d, radius: np.sinc(d) * np.sinc(d / radius)),
        ),
        Mistake(
            "one_sided_cutoff",
            "cutting the kernel off on one side only",
            "What sign has the distance to an input on the right?",
            partial(matrix, kernel=lambda d, radius: np.sinc(d) * np.sinc(d / radius) * (d < radius)),
        ),
        Mistake(
            "no_window",
            "using `sinc(d)` alone",
            "What fades the lobes out towards the radius?",
            partial(matrix, kernel=lambda d, radius: np.sinc(d) * (abs(d) < radius)),
        ),
        Mistake(
            "pi_twice",
            "multiplying by pi before calling `np.sinc`",
            "The kernel must be 0 at a distance of 1. What is `np.sinc(1)`, and what is `np.sinc(np.pi)`?",
            partial(matrix, kernel=lambda d, r: np.sinc(np.pi * d) * np.sinc(np.pi * d / r) * (abs(d) < r)),
        ),
        Mistake(
            "zero_over_zero",
            "dividing 0 by 0 where an output lands on an input",
            "What does sin(t) / t approach as t goes to 0?",
            partial(matrix, kernel=lambda d, radius: np.where(d == 0, np.nan, lanczos(d, radius))),
        ),
        Mistake(
            "no_negatives",
            "setting the negative weights to 0",
            "They look odd, but what makes this kernel sharp?",
            partial(matrix, kernel=lambda d, radius: lanczos(d, radius).clip(0)),
        ),
        Mistake(
            "repeats_edge",
            "giving the weights of missing inputs to the edge pixel",
            "Some libraries do that. What does this exercise do with them?",
            repeat_edge,
        ),
        Mistake(
            "transposed",
            "giving each input a row",
            "For `matrix @ x` to work, how many columns must there be?",
            partial(matrix, tidy=lambda weights: normalised(weights).T),
        ),
    ],
    hints=[
        "Build one row first. Which position does output `j` read, and how far is that from each of the `n` inputs?",
        "A column of positions minus a row of input indices is the whole table of distances. Print it for `n=2`.",
        "Apply the kernel to that table, zero what is out of reach on either side, and only then take each row's sum. "
        "Inputs outside the signal have no column, so they are dropped already.",
    ],
)


def brightest_input(weights: NDArray) -> NDArray:
    return (weights > 0) * 1.0


def brightest_pixel(weights: NDArray) -> NDArray:
    return np.eye(len(weights))[weights.argmax()]


def is_brightest(result: ArrayLike, weights: NDArray) -> bool | str:
    x = np.asarray(result, dtype=float)
    if x.shape != weights.shape:
        return f"Return one pixel for each of the {len(weights)} weights."
    if not np.all((x >= 0) & (x <= 1)):
        return "signs" if np.array_equal(x, np.sign(weights)) else "Every pixel must lie between 0 and 1."
    if np.isclose(weights @ x, weights.clip(0).sum()):
        return True
    known = {"all_white": np.ones(len(x)), "darkest": weights < 0, "one_pixel": brightest_pixel(weights)}
    known["copies_weights"] = weights.clip(0, 1)
    complaint = f"Your pixels give {weights @ x:.4g}, and others give more."
    return next((name for name, pixels in known.items() if np.array_equal(x, pixels)), complaint)


register(
    "brightest_input",
    brightest_input,
    cases=[
        Case("bicubic, halfway", weights=np.array([-1, 9, 9, -1]) / 16),
        Case("a small outer lobe", weights=np.array([0.02, -0.13, 0.61, 0.61, -0.13, 0.02])),
        Case("a lopsided row", weights=np.array([1.2, -0.25, 0.05, 0])),
    ],
    random=lambda rng: Case(weights=rng.integers(-4, 9, rng.integers(2, 8)) / 8),
    judge=is_brightest,
    mistakes=[
        Mistake("all_white", "making every pixel white", "Does every pixel add to the output?", np.ones_like),
        Mistake(
            "darkest",
            "lighting the pixels with negative weights",
            "Which way does each of those move the output?",
            lambda weights: (weights < 0) * 1.0,
        ),
        Mistake(
            "one_pixel",
            "lighting only the pixel with the largest weight",
            "Would a second white pixel add anything?",
            brightest_pixel,
        ),
        Mistake("signs", "taking the sign of each weight", "How dark can a pixel be?", np.sign),
        Mistake(
            "copies_weights",
            "making each pixel as bright as its weight",
            "Does a pixel with a small positive weight add more when it is grey, or when it is white?",
            lambda weights: weights.clip(0, 1),
        ),
    ],
    hints=[
        "The output is a sum of separate terms, so each pixel can be chosen alone.",
        "What does brightening one pixel do to the output if its weight is positive? And if it is negative?",
        "No pixel needs to be grey.",
    ],
)


def enlarge_backward(dy: NDArray, down: NDArray, across: NDArray) -> NDArray:
    return down.T @ dy @ across


def random_enlargement(rng: np.random.Generator) -> Case:
    (height, width), factor = rng.integers(1, 4, 2), int(rng.integers(2, 4))
    down, across = (rng.integers(-2, 5, (n * factor, n)) / 4 for n in (height, width))
    return Case(dy=rng.integers(-9, 10, (len(down), len(across))) * 1.0, down=down, across=across)


NEAREST, BILINEAR = np.eye(2).repeat(2, axis=0), np.array([[4, 0], [3, 1], [1, 3], [0, 4]]) / 4

register(
    "enlarge_backward",
    enlarge_backward,
    cases=[
        Case(
            "one pixel was copied four times",
            dy=np.array([[1.0, 2], [4, 8]]),
            down=np.ones((2, 1)),
            across=np.ones((2, 1)),
        ),
        Case("each axis has its own kernel", dy=np.arange(16.0).reshape(4, 4) % 7, down=NEAREST, across=BILINEAR),
    ],
    random=random_enlargement,
    mistakes=[
        Mistake(
            "averages",
            "averaging the gradients that reach a pixel",
            "If one pixel is copied four times and you nudge it, how many outputs move, and how far?",
            lambda dy, down, across: enlarge_backward(dy, down, across) * down.shape[1] * across.shape[1] / dy.size,
        ),
        Mistake(
            "inverts",
            "undoing the enlargement with an inverse",
            "That recovers `x` from `y`. But with what weight did output `j` read input `i`?",
            lambda dy, down, across: np.linalg.pinv(down) @ dy @ np.linalg.pinv(across).T,
        ),
        Mistake(
            "swapped_axes",
            "using each matrix on the other's axis",
            "Which of the two mixed the rows of `x`?",
            lambda dy, down, across: enlarge_backward(dy, across, down),
        ),
        Mistake(
            "transposed_result",
            "returning `dx` on its side",
            "What shape has `x`?",
            lambda dy, down, across: enlarge_backward(dy, down, across).T,
        ),
        Mistake(
            "samples",
            "keeping one gradient from each block of `dy`",
            "How many outputs read each input?",
            lambda dy, down, across: dy[:: len(down) // down.shape[1], :: len(across) // across.shape[1]],
        ),
        Mistake(
            "sums_blocks",
            "summing each block of `dy`",
            "That is right for nearest. What if an output read two inputs, with weights 0.75 and 0.25?",
            lambda dy, down, across: dy.reshape(down.shape[1], -1, across.shape[1], len(across) // across.shape[1]).sum(
                axis=(1, 3)
            ),
        ),
        Mistake(
            "one_axis",
            "going back through `down` alone",
            "How many products did the forward pass take?",
            lambda dy, down, across: down.T @ dy,
        ),
    ],
    hints=[
        "The forward pass is two steps: `t = down @ x`, then `y = t @ across.T`. Go back through the second first.",
        "Each step is a dense layer with no bias. What did lesson 01 multiply `dy` by?",
        "Write down the shapes. Only one way of multiplying `dy` by both matrices gives `[H, W]` for every size.",
    ],
)
