import re

import numpy as np
import pytest

from course import gradient_check
from course.explore import Cell
from course.explore.shapes import Raster
from course.lessons import backprop as lesson


@pytest.mark.parametrize(("w", "backward", "measured"), [(3, 12, 12), (1.5, 0, 0), (1, 0, "−4"), (0, 0, 0)])
def test_backward_and_a_nudge_differ_only_on_the_corner(w, backward, measured):
    explorer = lesson.neuron_explorer()
    explorer.controls["w"].value = w
    assert f"`dw` = {backward}," in explorer.caption and f"measures {measured}." in explorer.caption


@pytest.mark.parametrize(("name", "shape"), [("x", (2, 3)), ("dW", (3, 2)), ("b", (1, 2))])
def test_every_sum_in_the_dense_explorer_adds_up(name, shape):
    explorer = lesson.dense_explorer()
    for at in np.ndindex(shape):
        explorer.controls["cell"].value = Cell(name, *at)
        a, b, c, d, total, measured = map(int, re.findall(r"-?\d+", explorer.caption.replace("−", "-"))[-6:])
        assert a * b + c * d == total == measured


def test_the_opening_maps_are_the_same_and_not_blank():
    shapes = lesson.two_ways(*lesson.threes_and_eights()).shapes
    _, nudged, backward = [np.asarray(shape.pixels, float) for shape in shapes if isinstance(shape, Raster)]
    assert abs(nudged - backward).max() <= 2 and backward.std() > 20


def test_the_reference_prelu_agrees_with_nudges():
    assert gradient_check(lesson.exercises.PReLU(), np.random.default_rng(0).normal(size=(4, 3))).passed


@pytest.mark.slow
def test_the_reference_skip_connection_agrees_with_pytorch():
    import torch

    dy, x, weights = np.random.default_rng(0).normal(size=(3, 4, 4))
    leaf = torch.tensor(x, requires_grad=True)
    (leaf + torch.relu(leaf @ torch.tensor(weights))).backward(torch.tensor(dy))
    np.testing.assert_allclose(lesson.exercises.skip_backward(dy, x, weights), leaf.grad)
