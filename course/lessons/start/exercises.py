"""The exercise of lesson 00, with its cases and known mistakes."""

import math

import numpy as np
from numpy.typing import NDArray

from course.exercises import Case, Mistake, register


def channels_first(x: NDArray) -> NDArray:
    return np.moveaxis(x, -1, 1)


def counting(note: str, *shape: int) -> Case:
    return Case(note, x=np.arange(float(math.prod(shape))).reshape(shape))


def reordering(name: str, order: tuple[int, ...], question: str) -> Mistake:
    axes = ", ".join("NHWC"[axis] for axis in order)
    return Mistake(name, f"putting the axes in the order [{axes}]", question, lambda x: x.transpose(order))


register(
    "channels_first",
    channels_first,
    cases=[
        counting("one image with two channels", 1, 3, 4, 2),
        counting("a square colour image", 1, 4, 4, 3),
        counting("two grey images", 2, 3, 4, 1),
        counting("every axis has its own length", 2, 4, 5, 3),
    ],
    random=lambda rng: Case(x=rng.integers(-9, 10, rng.integers((1, 4, 4, 2), (4, 7, 7, 4))) / 2),
    mistakes=[
        Mistake(
            "reshapes",
            "reshaping, which gives the right shape but leaves the numbers in their old order",
            "Which operation moves an axis, and takes its numbers along?",
            lambda x: x.reshape(channels_first(x).shape),
        ),
        Mistake("unchanged", "returning `x` as it came", "Did you return the result of your call?", lambda x: x),
        reordering("swaps", (0, 3, 2, 1), "Swapping two axes displaces the rows too. Which comes first, H or W?"),
        reordering("inverse", (0, 2, 3, 1), "`transpose` lists the old axes in their new order. Which comes second?"),
        reordering("reverses", (3, 2, 1, 0), "`.T` reverses every axis. Where should the batch stay?"),
        reordering("before_batch", (3, 0, 1, 2), "The channels come first within each image. What comes before them?"),
        reordering("batch_for_channels", (3, 1, 2, 0), "Where should the batch stay?"),
        reordering("one_step", (0, 1, 3, 2), "The channels have passed the columns. What else must they pass?"),
        reordering("turns_image", (0, 2, 1, 3), "That swaps rows and columns. Which axis holds the channels?"),
        reordering("counts_from_image", (2, 0, 1, 3), "With a batch axis in front, what is the channels' number?"),
        Mistake(
            "first_image",
            "converting the first image alone",
            "How many axes should the result have?",
            lambda x: channels_first(x)[0],
        ),
    ],
    hints=[
        "Number the axes of `x`: N is 0, H is 1, W is 2 and C is 3.",
        "`x.transpose(...)` takes four axis numbers: the old axes, in the order in which you want them.",
        "Write N, C, H, W on paper, and under each letter its old number. Remember to `return` the result.",
    ],
)
