"""The exercises of lesson 16, with their cases and known mistakes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from course.exercises import Case, Mistake, register
from course.layers import Layer


class Suspect(Layer):
    """y = x * kernel. `keeps` is how much of the old dW stays, and `noise` is added to the new one."""

    def __init__(self, keeps: float = 0, noise: Any = 0, in_place: bool = True) -> None:
        self.keeps, self.noise, self.in_place = keeps, noise, in_place

    def build(self, input_shape: Any, dtype: Any = np.float32, rng: Any = None) -> None:
        self.params["kernel"] = np.full(input_shape[-1], 2.0)

    def forward(self, x: NDArray) -> NDArray:
        self.cache.x = x
        return x * self.params["kernel"]

    def backward(self, dy: NDArray) -> NDArray:
        old = self.grads["kernel"]
        new = self.keeps * old + (dy * self.cache.x).sum(axis=0) + self.noise * self.rng.normal(size=old.shape)
        self.grads["kernel"] = old if self.in_place else new
        self.grads["kernel"][...] = new
        return dy * self.params["kernel"]


def three_passes(layer: Layer, x: NDArray, dy: NDArray, copy: Callable[..., Any] = np.copy) -> list[NDArray]:
    seen = []
    for _ in range(3):
        layer.forward(x)
        layer.backward(dy)
        seen.append(copy(layer.grads["kernel"]))
    return seen


def trend(a: NDArray, b: NDArray, c: NDArray, same: Callable[..., Any] = np.allclose) -> str:
    return "steady" if same(a, b) and same(b, c) else "grows" if same(c - b, b - a) else "varies"


def repeat_test(layer: Layer, x: NDArray, dy: NDArray) -> str:
    return trend(*three_passes(layer, x, dy))


def unless_steady(rule: Callable[..., Any]) -> Callable[..., str]:
    """An answer that knows a steady layer, and says "grows" when `rule` holds for the three gradients."""

    def answer(layer: Layer, x: NDArray, dy: NDArray) -> str:
        a, b, c = three_passes(layer, x, dy)
        return "steady" if np.allclose(a, b) else "grows" if rule(a, b, c) else "varies"

    return answer


def trial(note: str, layer: Layer, x: Any = ((1, 2, 0),), dy: Any = ((3, -1, 2),), used: bool = False) -> Case:
    x, dy = np.array(x, float), np.array(dy, float)
    if used:
        layer.forward(x + 1)
        layer.backward(-7 * dy)
    return Case(note, layer=layer, x=x, dy=dy)


def random_trial(rng: np.random.Generator) -> Case:
    keeps, noise = [(0, 0), (1, 0), (0, 1)][rng.integers(3)]
    x, dy = rng.integers(1, 6, (2, 2, 3)) * rng.choice([-1, 1.1], (2, 2, 3))
    return trial("", Suspect(keeps, noise, bool(rng.integers(2))), x, dy, bool(rng.integers(2)))


register(
    "repeat_test",
    repeat_test,
    cases=[
        trial("a sound layer", Suspect(in_place=False)),
        trial("a sound layer that writes into its old array", Suspect()),
        trial("it adds, and makes a new array", Suspect(1, in_place=False)),
        trial("it adds with +=, into its old array", Suspect(1)),
        trial("it adds, and was used before", Suspect(1, in_place=False), used=True),
        trial("a race", Suspect(noise=1, in_place=False)),
        trial("a race over one entry", Suspect(noise=np.array([0, 1, 0]), in_place=False)),
        trial("a sound layer, with rounding in the last digits", Suspect(noise=1e-13, in_place=False)),
    ],
    random=random_trial,
    mistakes=[
        Mistake(
            "no_copy",
            "keeping the layer's own array, and not a copy of it",
            "If the layer writes into that array again, what do your three records hold?",
            lambda layer, x, dy: trend(*three_passes(layer, x, dy, np.asarray)),
        ),
        Mistake(
            "exact",
            "comparing to the last bit",
            "Sums taken in another order round differently. Is that a fault?",
            lambda layer, x, dy: trend(*three_passes(layer, x, dy), same=np.array_equal),
        ),
        Mistake(
            "any_entry",
            "calling two arrays equal when any one entry agrees",
            "A race may touch a single weight. How many entries must agree?",
            lambda layer, x, dy: trend(*three_passes(layer, x, dy), same=lambda a, b: np.isclose(a, b).any()),
        ),
        Mistake(
            "doubles",
            "expecting the second gradient to be twice the first",
            "What if `grads` was not zero when you began?",
            unless_steady(lambda a, b, c: np.allclose(b, 2 * a)),
        ),
        Mistake(
            "by_size",
            "asking whether the gradient gets larger",
            "A sum can shrink before it grows, and noise can rise twice. What stays the same from pass to pass?",
            unless_steady(lambda a, b, c: np.linalg.norm(a) < np.linalg.norm(b) < np.linalg.norm(c)),
        ),
        Mistake(
            "any_change_grows",
            'calling every change "grows"',
            "What tells a sum that piles up from one that is different at random?",
            unless_steady(lambda a, b, c: True),
        ),
        Mistake(
            "any_change_varies",
            'calling every change "varies"',
            "If nothing clears dW, how does the second change compare with the first?",
            unless_steady(lambda a, b, c: False),
        ),
        Mistake(
            "always_steady",
            "comparing something that never changes, such as `dx` or the kernel",
            "Where does a layer put the gradient of its kernel?",
            lambda layer, x, dy: "steady",
        ),
        Mistake(
            "grows_first",
            "testing for equal changes before testing for no change",
            "For a sound layer, what are the two changes?",
            lambda layer, x, dy: repeat_test(layer, x, dy).replace("steady", "grows"),
        ),
    ],
    hints=[
        'Call `forward(x)` and `backward(dy)` three times, and after each look at `layer.grads["kernel"]`.',
        "A name for an array is not a copy of it.",
        "Three gradients give two differences. When are both zero, and when are they equal?",
    ],
)


def seen_before(train: NDArray, validation: NDArray) -> NDArray:
    known = {image.tobytes() for image in train}
    return np.array([image.tobytes() in known for image in validation])


def matching(same: Callable[..., Any]) -> Callable[..., NDArray]:
    return lambda train, validation: np.array([any(same(a, b) for a in train) for b in validation])


def split(note: str, train: Any, validation: Any) -> Case:
    """Images of one row."""
    train, validation = (np.array(images, float)[:, None, :, None] for images in (train, validation))
    return Case(note, train=train, validation=validation)


def random_split(rng: np.random.Generator) -> Case:
    pool = rng.integers(0, 3, (6, 2, 2, rng.integers(1, 3))) / 2
    return Case(train=pool[rng.integers(0, 6, rng.integers(1, 6))], validation=pool[rng.integers(0, 6, 4)])


register(
    "seen_before",
    seen_before,
    cases=[
        split("one copy", [[1, 2]], [[3, 4], [1, 2]]),
        split("a shared black pixel", [[0, 2]], [[0, 5]]),
        split("the same pixels in another order", [[1, 2]], [[2, 1]]),
        split("each pixel from another image", [[1, 2], [3, 4]], [[1, 4]]),
        split("nearly a copy", [[1, 2]], [[1, 2 + 1e-9]]),
        split("a copy that was leaked twice", [[5, 6], [1, 2], [1, 2]], [[1, 2], [7, 8], [7, 8]]),
    ],
    random=random_split,
    mistakes=[
        Mistake(
            "any_pixel",
            "taking one equal pixel for a match, as `image in train` does",
            "How many pixels of two different digits are both black?",
            matching(lambda a, b: (a == b).any()),
        ),
        Mistake(
            "by_sum",
            "comparing the images' sums",
            "Can two different images have the same sum?",
            matching(lambda a, b: a.sum() == b.sum()),
        ),
        Mistake(
            "close", "accepting images that are merely close", "What counts as a copy here?", matching(np.allclose)
        ),
        Mistake(
            "by_values",
            "asking whether each pixel's value occurs somewhere, as `np.isin` does",
            "Must they not all be in one image, each in its place?",
            lambda train, validation: np.isin(validation, train).all(axis=(1, 2, 3)),
        ),
        Mistake(
            "any_before_all",
            "letting each pixel find its match in a different image",
            "Which comes first: `all` over the pixels, or `any` over the images?",
            lambda train, validation: (validation[:, None] == train).any(axis=1).all(axis=(1, 2, 3)),
        ),
        Mistake(
            "same_position",
            "comparing each image only with the training image of the same index",
            "After shuffling, where can a copy be?",
            lambda train, validation: [i < len(train) and (train[i] == v).all() for i, v in enumerate(validation)],
        ),
        Mistake(
            "swapped",
            "marking the training images",
            "Which set should have one answer for each image?",
            lambda train, validation: seen_before(validation, train),
        ),
        Mistake(
            "indices",
            "returning the indices of the copies",
            "What does the docstring ask for each validation image?",
            lambda train, validation: np.flatnonzero(seen_before(train, validation)),
        ),
        Mistake(
            "count",
            "counting the copies",
            "Which images are they? Give one answer for each.",
            lambda train, validation: seen_before(train, validation).sum(),
        ),
    ],
    hints=[
        "Take one validation image. It is a copy if all of its pixels equal those of any one training image.",
        "`train == image` broadcasts to `[N, H, W, C]`. Which axes take `all`, and which takes `any`?",
        "For speed, `image.tobytes()` can go into a set.",
    ],
)


def judge_convolution(settings: Any) -> bool | str:
    if np.shape(settings) != (4,) or np.asarray(settings).dtype.kind not in "iu":
        return "Return four whole numbers: (channels, k, stride, pad)."
    channels, k, stride, pad = settings
    if min(channels, k, stride) < 1 or pad < 0:
        return "channels, k and stride must be at least 1, and pad at least 0."
    hidden = {
        "one_tap": k == 1,
        "one_channel": channels == 1,
        "no_overlap": stride >= k,
        "stride_one": stride == 1,
        "no_padding": pad == 0,
    }
    return next((name for name, hides in hidden.items() if hides), True)


register(
    "revealing_convolution",
    lambda: (2, 3, 2, 1),
    cases=[Case()],
    judge=judge_convolution,
    mistakes=[
        Mistake(
            "one_tap",
            "choosing a 1 by 1 kernel",
            "Can such windows overlap, or be unfolded in two orders?",
            lambda: (2, 1, 2, 1),
        ),
        Mistake(
            "one_channel",
            "choosing one channel, which hides the column order",
            "Write out a window as `c, kh, kw` and as `kh, kw, c`. When do the lists differ?",
            lambda: (1, 3, 2, 1),
        ),
        Mistake(
            "no_overlap",
            "choosing windows that never overlap, which hides `=` in col2im",
            "When is a cell of `dx` written twice?",
            lambda: (2, 2, 2, 1),
        ),
        Mistake(
            "stride_one",
            "choosing stride 1, which hides the window offset",
            "What is the difference between `(oh - pad)*stride` and `oh*stride - pad`?",
            lambda: (2, 3, 1, 1),
        ),
        Mistake(
            "no_padding",
            "choosing no padding, which hides the window offset",
            "What is the difference between `(oh - pad)*stride` and `oh*stride - pad`?",
            lambda: (2, 3, 2, 0),
        ),
    ],
    hints=[
        "Take the faults one at a time, and find the settings under which each does no harm.",
        "One needs windows that overlap. Another needs a window with more than one channel.",
        "Subtract the two formulas for a window's start, and factorise.",
    ],
)
