import numpy as np
import pytest

from course.lessons import gradient_checking as lesson


@pytest.mark.parametrize(
    ("alarm", "passes_at"),
    [("1", {-8, -6}), ("2", set()), ("3", set()), ("4", set())],
    ids=["kink nearby", "bug", "rounding", "on a kink"],
)
def test_a_smaller_nudge_cures_only_the_nearby_kink(alarm, passes_at):
    explorer = lesson.zoom_explorer()
    explorer.controls["alarm"].value = alarm
    for power in (-4, -6, -8):
        explorer.controls["power"].value = power
        assert ("passes" in explorer.caption) == (power in passes_at)


def test_the_planted_bug_is_a_col2im_that_assigns():
    rng = np.random.default_rng(0)
    layer = lesson.network(bug=True).astype(np.float64).layers[2]
    x, dy = rng.normal(size=(1, 5, 6, 8)), rng.normal(size=(1, 3, 4, 16))
    dz = dy * (layer.forward(x) > 0)
    expected = np.zeros(x.shape)
    for i, j in np.ndindex(3, 4):
        expected[0, i : i + 3, j : j + 3] = layer.params["kernel"] @ dz[0, i, j]
    np.testing.assert_allclose(layer.backward(dy), expected, atol=1e-12)
