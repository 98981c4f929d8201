"""The exercises of lesson 16, with their cases and known mistakes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from course.exercises import Case, Mistake, register
from course.layers import Layer, ReLU


class Suspect(Layer):
    """y = x * kernel. `keeps` is how much of the old dW stays, and `noise` is added to the new one.

    With `strikes`, the noise comes in that backward pass alone, counting from 1.
    """

    def __init__(self, keeps: float = 0, noise: Any = 0, in_place: bool = True, strikes: int | None = None) -> None:
        self.keeps, self.noise, self.in_place, self.strikes = keeps, noise, in_place, strikes
        self.passes = 0

    def build(self, input_shape: Any, dtype: Any = np.float32, rng: Any = None) -> None:
        self.params["kernel"] = np.full(input_shape[-1], 2.0)

    def forward(self, x: NDArray) -> NDArray:
        self.cache.x = x
        return x * self.params["kernel"]

    def backward(self, dy: NDArray) -> NDArray:
        self.passes += 1
        old, noise = self.grads["kernel"], self.noise if self.strikes in (None, self.passes) else 0
        new = self.keeps * old + (dy * self.cache.x).sum(axis=0) + noise * self.rng.normal(size=old.shape)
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


def trend(a: NDArray, b: NDArray, c: NDArray, *, same: Callable[..., Any] = np.allclose) -> str:
    return "steady" if same(a, b) and same(b, c) else "grows" if same(c - b, b - a) else "varies"


def repeat_test(layer: Layer, x: NDArray, dy: NDArray) -> str:
    return trend(*three_passes(layer, x, dy))


def unless_steady(rule: Callable[..., Any]) -> Callable[..., str]:
    """An answer that knows a steady layer, and says "grows" when `rule` holds for the three gradients."""

    def answer(layer: Layer, x: NDArray, dy: NDArray) -> str:
        a, b, c = three_passes(layer, x, dy)
        return "steady" if trend(a, b, c) == "steady" else "grows" if rule(a, b, c) else "varies"

    return answer


def steady_by_two(layer: Layer, x: NDArray, dy: NDArray, pair: tuple[int, int]) -> str:
    seen = three_passes(layer, x, dy)
    return "steady" if np.allclose(seen[pair[0]], seen[pair[1]]) else trend(*seen)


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
        *(trial(f"a race in pass {i} alone", Suspect(noise=1, in_place=False, strikes=i)) for i in (1, 2, 3)),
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
        *(
            Mistake(
                name,
                f'saying "steady" as soon as the {which} gradients agree',
                "A race need not strike every time. How many of the three must agree?",
                partial(steady_by_two, pair=pair),
            )
            for name, which, pair in [
                ("first_two", "first two", (0, 1)),
                ("last_two", "last two", (1, 2)),
                ("outer_two", "first and last", (0, 2)),
            ]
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


class Stage(Layer):
    """y = x * kernel, with one entry of `wrong` ("y", "dx", "kernel" or "bias") off by `by`. "zero y" zeroes all y."""

    def __init__(self, weight: float, wrong: str = "", by: float = 1) -> None:
        self.weight, self.wrong, self.by = weight, wrong, by

    def build(self, input_shape: Any, dtype: Any = np.float32, rng: Any = None) -> None:
        self.params.update(kernel=np.full(input_shape[-1], float(self.weight)), bias=np.zeros(input_shape[-1]))

    def forward(self, x: NDArray) -> NDArray:
        self.cache.x = x
        return self._spoilt("y", x * self.params["kernel"] + self.params["bias"], x)

    def backward(self, dy: NDArray) -> NDArray:
        self.grads["kernel"] = self._spoilt("kernel", (dy * self.cache.x).sum(axis=0), dy)
        self.grads["bias"] = self._spoilt("bias", dy.sum(axis=0), dy)
        return self._spoilt("dx", dy * self.params["kernel"], dy)

    def _spoilt(self, name: str, value: NDArray, source: NDArray) -> NDArray:
        value.flat[-1] += self.by * source.flat[-1] * (name == self.wrong)
        return np.zeros_like(value) if self.wrong == f"zero {name}" else value


def compare_twins(
    suspects: list[Layer],
    trusted: list[Layer],
    x: NDArray,
    dy: NDArray,
    *,
    parts: tuple[str, ...] = ("y", "dx", "kernel", "bias"),
    drifts: tuple[str, ...] = (),
    follows: tuple[str, ...] = (),
    same: Callable[..., Any] = np.allclose,
) -> list[bool]:
    """Right by default. The suspect neighbour feeds the suspect in the passes in `drifts`, and both in `follows`."""
    found: list[dict[str, Any]] = [{} for _ in trusted]
    pairs, theirs = list(zip(suspects, trusted, found, strict=True)), x
    for suspect, twin, results in pairs:
        theirs, x = results["y"] = suspect.forward(theirs if "forward" in drifts else x), twin.forward(x)
        x = theirs if "forward" in follows else x
    theirs = dy
    for suspect, twin, results in reversed(pairs):
        theirs, dy = results["dx"] = suspect.backward(theirs if "backward" in drifts else dy), twin.backward(dy)
        dy = theirs if "backward" in follows else dy
        results.update({key: (suspect.grads[key], twin.grads[key]) for key in twin.grads})
    return [not all(same(*results[part]) for part in parts if part in results) for results in found]


def twin_test(suspects: list[Layer], trusted: list[Layer], x: NDArray, dy: NDArray) -> list[bool]:
    return compare_twins(suspects, trusted, x, dy)


def twins(note: str, *faults: str, by: float = 1) -> Case:
    """The faults of a chain of stages. "relu" is a sound layer without parameters."""
    suspects, trusted = (
        [ReLU() if fault == "relu" else Stage(i + 2, fault * sick, by) for i, fault in enumerate(faults)]
        for sick in (True, False)
    )
    return Case(note, suspects=suspects, trusted=trusted, x=np.array([[-1.0, 2]]), dy=np.array([[3.0, -4]]))


def random_twins(rng: np.random.Generator) -> Case:
    return twins("", *rng.choice(["", "", "relu", "y", "dx", "kernel", "bias"], rng.integers(1, 5)).tolist())


BLAMELESS = "Is a layer to blame for what it was handed?"

register(
    "twin_test",
    twin_test,
    cases=[
        twins("all are sound", "", "relu"),
        twins("layer 0 has a wrong output", "y", "", ""),
        twins("layer 2 has a wrong dx", "", "", "dx"),
        twins("layer 1 has a wrong dW", "", "kernel", "relu"),
        twins("layer 0 has a wrong bias gradient", "bias", ""),
        twins("two faults", "dx", "", "y"),
        twins("layer 0 returns zeros, and layer 1 has a wrong output", "zero y", "y"),
        twins("layer 1 sends back zeros, and layer 0 has a wrong dW", "kernel", "zero dx"),
        twins("only rounding differs", "y", "dx", by=1e-12),
    ],
    random=random_twins,
    mistakes=[
        Mistake(
            "own_chain",
            "running the suspects in a chain of their own",
            BLAMELESS,
            partial(compare_twins, drifts=("forward", "backward")),
        ),
        Mistake(
            "own_inputs",
            "feeding each suspect the previous suspect's output",
            BLAMELESS,
            partial(compare_twins, drifts=("forward",)),
        ),
        Mistake(
            "own_gradients",
            "handing each suspect the next suspect's `dx`",
            BLAMELESS,
            partial(compare_twins, drifts=("backward",)),
        ),
        *(
            Mistake(
                name,
                f"handing both layers of a pair the neighbouring suspect's {what}",
                "If that suspect gives only zeros, can the next fault still show?",
                partial(compare_twins, follows=passes),
            )
            for name, what, passes in [
                ("suspect_inputs", "output", ("forward",)),
                ("suspect_gradients", "`dx`", ("backward",)),
                ("suspect_both", "output and `dx`", ("forward", "backward")),
            ]
        ),
        Mistake(
            "forward_only",
            "comparing the outputs alone",
            "What about the other pass?",
            partial(compare_twins, parts=("y",)),
        ),
        Mistake(
            "no_outputs",
            "leaving the outputs out of the verdict",
            "Can `forward` alone be wrong? If you did compare them, does the backward pass overwrite what you found?",
            partial(compare_twins, parts=("dx", "kernel", "bias")),
        ),
        Mistake(
            "no_dx",
            "never comparing `dx`",
            "What does `backward` return?",
            partial(compare_twins, parts=("y", "kernel", "bias")),
        ),
        Mistake(
            "no_grads",
            "never comparing `grads`",
            "What else does `backward` make?",
            partial(compare_twins, parts=("y", "dx")),
        ),
        Mistake(
            "no_bias",
            "comparing only the kernel's gradient",
            "What else is in `grads`?",
            partial(compare_twins, parts=("y", "dx", "kernel")),
        ),
        Mistake(
            "exact",
            "comparing to the last bit",
            "Must two right layers round alike?",
            partial(compare_twins, same=np.array_equal),
        ),
        Mistake(
            "reversed",
            "listing the layers from the last to the first",
            "In which order does the backward pass meet them?",
            lambda *arguments: twin_test(*arguments)[::-1],
        ),
        Mistake(
            "inverted",
            "marking the layers that agree",
            "What should True mean?",
            lambda *arguments: np.logical_not(twin_test(*arguments)),
        ),
    ],
    hints=[
        "Walk forward through the pairs. Which of the two outputs should both layers of the next pair get?",
        "Then walk backward in the same way, starting from `dy`.",
        "A layer is at fault if any comparison fails: its output, its `dx`, or any array in its `grads`.",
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
