"""What lesson 10 tells students to find in its explorer, and its references against measurements."""

import numpy as np
import pytest

from course import ops
from course.lessons import stability as lesson


def sizes(**settings):
    """The size of the last activation and of the first gradient, read from the caption."""
    explorer = lesson.depth_explorer()
    for name, value in settings.items():
        explorer.controls[name].value = value
    return [float(line.split()[-1].rstrip(".").replace("−", "-")) for line in explorer.caption.splitlines()]


def test_relu_is_level_at_hes_variance_alone():
    assert all(0.2 < size < 5 for size in sizes(gain=2))
    assert max(sizes()) < 0.01 and min(sizes(gain=4)) > 100


def test_bounded_activations_say_nothing_of_the_gradient():
    forward, backward = sizes(activation="tanh", gain=4)
    assert forward < 1 and backward > 5
    forward, backward = sizes(activation="sigmoid")
    assert forward > 0.3 and backward < 1e-9


def test_batch_norm_undoes_the_scale_of_the_weights():
    assert sizes(batch_norm=True, gain=0.25) == pytest.approx(sizes(batch_norm=True, gain=4), rel=0.05)


def test_the_leaky_rule_keeps_the_mean_square():
    rng, shape = np.random.default_rng(0), (3, 2, 20, 200)
    kernel = rng.normal(0, lesson.exercises.deviation(shape, 0.6), shape)
    z = rng.normal(size=(200, 120)) @ kernel.reshape(120, 200)
    assert np.mean(np.maximum(z, 0.6 * z) ** 2) == pytest.approx(1, abs=0.05)


def test_batch_norms_gradients_are_the_librarys():
    (x, dy), gamma = np.random.default_rng(0).normal(size=(2, 3, 2, 4, 2)), np.array([2, -0.5])
    expected = ops.batch_norm_backward(dy, ops.batch_norm(x, gamma, np.zeros(2), 0.1)[1], gamma)
    for ours, theirs in zip(lesson.exercises.norm_backward(x, dy, gamma, 0.1), expected, strict=True):
        np.testing.assert_allclose(ours, theirs)
