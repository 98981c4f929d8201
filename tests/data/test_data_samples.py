import subprocess
import sys

import numpy as np
import pytest

from course import data
from course.errors import ArgumentError


@pytest.mark.parametrize("load", [data.digits, data.fashion])
def test_a_sample_is_balanced_shuffled_and_labelled_truly(load):
    x, y, classes = load()
    assert (x.shape, x.dtype, y.dtype, len(classes)) == ((5000, 28, 28, 1), np.float32, np.int64, 10)
    assert (x.min(), x.max()) == (0, 1)
    assert np.bincount(y).tolist() == [500] * 10
    assert len(set(y[:100])) == len(set(y[-100:])) == 10
    means = np.stack([x[:4000][y[:4000] == label].mean(axis=0) for label in range(10)])
    nearest_mean = np.square(x[4000:, None] - means).sum(axis=(2, 3, 4)).argmin(axis=1)
    assert (nearest_mean == y[4000:]).mean() > 0.6


def test_editing_a_sample_does_not_change_the_next_one():
    data.digits().x[:] = 0
    assert data.digits().x.any()


@pytest.mark.parametrize(
    "name, shape", [("camera", (512, 512, 1)), ("chelsea", (300, 451, 3)), ("coffee", (400, 600, 3))]
)
def test_photos(name, shape):
    photo = data.photo(name)
    assert (photo.shape, photo.dtype) == (shape, np.float32)
    assert 0 <= photo.min() < 0.1 and 0.9 < photo.max() <= 1


def test_an_unknown_photo_lists_the_known_ones():
    with pytest.raises(ArgumentError, match="chelsea"):
        data.photo("cat")


def test_the_digits_need_neither_pillow_nor_pooch():
    code = "import sys, course.data; course.data.digits(); print({'PIL', 'pooch', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
