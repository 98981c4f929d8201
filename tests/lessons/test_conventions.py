"""What lesson 14 says of PyTorch is tried on PyTorch itself."""

import itertools

import numpy as np
import pytest

from course import CourseError, ops
from course.explore import Cell
from course.lessons import conventions as lesson
from course.lessons.conventions.explorers import SIGNALS

SETTINGS = list(itertools.product(["max", "average"], SIGNALS.values(), [2, 3, 4], [1, 2, 3], [0, 1], [False, True]))


def test_the_explorer_shows_each_frameworks_working():
    explorer = lesson.rules_explorer()
    assert explorer.caption.splitlines()[0] == "Keras: `y[2]` = (5 + 6) / 2 = 5.5"
    explorer.controls["cell"].value = Cell("MXNet", 0, 3)
    assert explorer.caption.splitlines() == [
        "Keras has no `y[3]`.",
        "PyTorch: `y[3]` = (6 + 0) / 2 = 3",
        "MXNet: `y[3]` = (6 + 0) / 3 = 2",
    ]


def test_the_working_in_every_caption_comes_to_the_layers_result():
    for kind, x, k, stride, pad, up in SETTINGS:
        for place in (0, len(lesson.pool("MXNet", kind, x, k, stride, pad, up).y) - 1):
            _, caption = lesson.explorers._rules(kind, x, k, stride, pad, up, Cell("MXNet", 0, place))
            for line in caption.replace("−", "-").splitlines():
                if line.count("=") == 2:
                    _, working, result = line.split(" = ")
                    assert eval(working, {"max": lambda *cells: max(cells)}) == pytest.approx(float(result), rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("torch", "max", [1, 2], 2, 1), "PyTorch"),
        (("Keras", "avg", [1, 2], 2, 1), "average"),
        (("Keras", "max", [[1, 2]], 2, 1), "1D"),
        (("PyTorch", "max", [1, 2, 3], 3, 1, 2), "half a window"),
    ],
)
def test_pool_explains_what_it_refuses(arguments, words):
    with pytest.raises(CourseError, match=words):
        lesson.pool(*arguments)


def in_torch(kind, x, k, stride, pad=0, up=False):
    import torch

    signal = torch.tensor(np.array([[x]], dtype=float), requires_grad=True)
    y = (torch.nn.MaxPool1d if kind == "max" else torch.nn.AvgPool1d)(k, stride, pad, ceil_mode=up)(signal)
    y.sum().backward()
    return y.detach().numpy().ravel(), signal.grad.numpy().ravel()


@pytest.mark.slow
def test_pytorchs_rules_hold_at_every_setting_of_the_explorer():
    for setting in SETTINGS:
        for ours, theirs in zip(lesson.pool("PyTorch", *setting), in_torch(*setting), strict=True):
            np.testing.assert_allclose(ours, theirs, err_msg=str(setting), strict=True)


@pytest.mark.slow
def test_the_exercise_asks_for_what_pytorch_does():
    rng = np.random.default_rng(0)
    for _ in range(300):
        arguments = lesson.exercises.random_signal(rng).arguments
        expected, _ = in_torch("average", **arguments, up=True)
        np.testing.assert_allclose(lesson.exercises.torch_average(**arguments), expected, atol=1e-12, strict=True)


@pytest.mark.slow
def test_pytorch_rounds_down_by_default_and_refuses_what_the_lesson_says():
    import torch

    assert torch.nn.AvgPool1d(3, 2, 1)(torch.ones(1, 1, 6)).shape == (1, 1, 3)
    with pytest.raises(ValueError, match="strided"):
        torch.nn.Conv2d(1, 1, 3, stride=2, padding="same")
    with pytest.raises(RuntimeError, match="half"):
        in_torch("max", [1, 2, 3], 3, 1, 2)


@pytest.mark.slow
def test_the_pictures_of_a_digit_are_pytorchs():
    import torch
    from torch.nn import functional

    from course import data, layers

    digit, kernel = data.digits().x[:1].astype(float), np.random.default_rng(0).normal(size=(3, 3, 1, 1))
    image, weights = torch.tensor(ops.to_nchw(digit), requires_grad=True), torch.tensor(ops.to_oihw(kernel))
    ported = functional.conv2d(image, weights, stride=2, padding=1)
    by_hand = functional.conv2d(functional.pad(image, (0, 1, 0, 1)), weights, stride=2)
    for theirs, padding in [(ported, 1), (by_hand, "same")]:
        np.testing.assert_allclose(theirs.detach(), ops.to_nchw(ops.conv(digit, kernel, None, 2, padding)), atol=1e-12)

    layer = layers.MaxPooling2D(3, 2, 1)
    functional.max_pool2d(image, 3, 2, 1).sum().backward()
    np.testing.assert_array_equal(image.grad, ops.to_nchw(layer.backward(np.ones_like(layer.forward(digit)))))


@pytest.mark.slow
def test_pytorch_keeps_nan_and_routes_to_the_last():
    y, dx = in_torch("max", [1, np.nan, 9, np.nan], 4, 4)
    assert np.isnan(y).all() and dx.tolist() == [0, 0, 0, 1]


@pytest.mark.slow
def test_pytorch_adds_to_a_gradient_until_it_is_cleared():
    import torch

    weight, seen = torch.nn.Parameter(torch.ones(1)), []
    for clear in (False, False, True):
        if clear:
            torch.optim.SGD([weight]).zero_grad()
        (3 * weight).sum().backward()
        seen.append(weight.grad.item())
    assert seen == [3, 6, 3]
